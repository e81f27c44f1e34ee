"""Every number that steers a field's fit, with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    # Modes.
    max_modes: int = 20
    max_leftover_modes: int = 4  # What a flow leaves is mostly noise beyond these.
    # A smooth process is too sure towards the corners, where no held-out run lies, and
    # all amplitudes err there together. Without this, 90% intervals held about 80%.
    mode_widening: float = 1.5
    least_mode: float = 1e-5  # Of the first mode's size; a table's rounding lies below.

    # Judging.
    held_out_share: float = 0.2
    max_held_out: int = 20
    judged_cells: int = 3000
    judged_points: int = 12_000  # Of all held-out runs, if each has its own.
    settled_error: float = 2e-3  # In stds. Modes that good have no front to smear.
    margin: float = 1.1  # The factor by which a richer model must lower the error.

    # Pairs of a run and a cell.
    pool: int = 40_000  # The most whose residuals are looked at in each round.
    first_pairs: int = 400
    pairs: int = 3000
    landmarks: int = 300
    even_share: float = 0.3  # Of each draw, so that quiet regions are seen too.

    # Guards between the cells at a jump.
    guard_pool: int = 6000  # Tried in all runs together,
    guards: int = 800  # and trained on.
    jump_slack: float = 0.25  # The most that a jump's sides may vary, over its step.
    least_jump: float = 0.1  # Of a run's greatest step; a steep tail is no jump.
    guard_reach: float = 0.005  # Of the step. Those just within would slip out again.
    guard_weight: float = 4.0  # Beside a typical pair's.

    # The flow.
    n_layers: int = 8
    length: float = 1.6  # The kernel's length scale over the pairs' spread.
    readout_scale: float = 2.0
    input_rate: float = 0.4  # Over a coordinate's, since runs are sparser than cells.
    alignment: float = 0.7  # The power of the gradients' covariance; 1 trusts it fully.
    alignment_margin: float = 1.25  # A few held-out runs cannot tell a smaller gain.
    first_ridges: tuple[float, ...] = (1e-1, 1e-2, 1e-3)
    ridges: tuple[float, ...] = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
    steps_per_round: int = 4
    round_gain: float = 1.03  # The factor by which a round must lower the error,
    patience: int = 2  # within this many rounds.
    last_rounds: int = 3  # Repeated with the held-out runs.

    # Error bars.
    runs_per_input: int = 4  # Fewer, with one input to spare, cannot test the bars.
    level: float = 0.9
    front_level: float = 0.95  # Higher, since the same runs chose the flow.
    front_share: float = 0.05  # Of the cells, which count as near a front.
    steep_share: float = 0.3  # Of a run's greatest roughness; such cells count too.
