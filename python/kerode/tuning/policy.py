"""Every number that steers the tuner, with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    # Rows. A step costs N³, so the search sees a sample and its winners the rest.
    search_rows: int = 400
    search_rows_when_large: int = 800  # Affordable beside the passes that follow.
    max_exact_rows: int = 2000
    final_round_rows: int = 12_000  # The most on which a warp and a process meet.
    growth: int = 8  # Of the rows, from one round to the next.
    last_growth: int = 20  # A last round may be larger, to save one.

    # Gaussian processes.
    starts: tuple[tuple[float, float], ...] = ((1, 1e-2), (4, 1e-4), (0.3, 1e-4))
    """Factors on the rates, and ridges: the evidence has several maxima."""
    max_mixed_columns: int = 12  # A rotation has d² / 2 parameters.
    rows_per_parameter: int = 4  # A richer map would learn the rows by heart.
    refinement_price: float = 3.0  # In nats, on top of a price for each parameter.
    noiseless_ridge: float = 1e-8  # Below it, no column can hide in the noise.

    # Warps. Node (i, j) stretches the length scales by 2.5^i and reads out 6 / 4^j.
    first_nodes: tuple[tuple[int, int], ...] = ((2, 2), (1, 0))  # Strong, and mild.
    search_layers: int = 6
    max_layers: int = 24
    max_deepenings: int = 4
    worth_a_move: float = 0.02  # In score.
    head_start: float = 0.4  # How far a warp may trail and still be pursued.
    close_score: float = 0.05  # How far, where more rows make that dear.

    # The path down the ridges.
    steps_per_stage: int = 6
    stage_gain: float = 0.03  # The share of the objective that a step must gain.
    polish_gain: float = 0.003
    evidence_gain: float = 0.003  # Nats an observation that a stage must gain.
    tiny_ridge: float = 1e-7  # Below it weights are huge, and their rounding shows,
    evidence_gain_when_tiny: float = 0.1  # so a stage must gain more.

    # Landmarks.
    landmark_pool: int = 3000
    least_landmark_ridge: float = 1e-11  # The normal equations square the condition.
    max_landmark_steps: int = 30

    # Selection.
    fold_margin: float = 0.02  # Probes can miss the least determinant.
    optimism_per_parameter: float = 4.0  # Of leave-one-out, over the rows.
    optimism_of_a_warp: float = 3.0  # The same, over the root of the rows.
    widening_per_column: float = 3.0  # Of the variance, over the rows.

    retune_growth: float = 2.0  # Of the rows or y's spread, which ages a tuning.
