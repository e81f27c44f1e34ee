"""The numbers that steer the tuner. bench/ablation.py measures what its rules gain."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A ratio is the noise's variance over the prior's: the estimator's ``ridge``."""

    # Screening.
    copy_distance: float = 0.02  # In stds; it admits rounding to two digits.
    log_range: float = 1.5  # The least max / min at which a logarithm changes much.

    # Rows. A step costs N³, so the search sees a sample and its winners the rest.
    search_rows: int = 400
    sample_rows: int = 800  # Stand for a large table, in its search and its probes.
    max_exact_rows: int = 2000
    round_rows: int = 12_000  # The most that rival models, or rows, are compared on.
    growth: int = 12  # The most by which the rows multiply from one round to the next.
    threaded_rows: int = 50  # On fewer, most of the time is the interpreter's.
    slowest_flops: float = 2e10  # To foresee whether a step ends in time.

    # The noise. A warp starts loud, and lowers it by factors of 10.
    loud_ratio: float = 0.1
    quiet_ratio: float = 1e-4  # By here a warp has found its shape,
    noiseless_ratio: float = 1e-9  # and by here its gradients are as good as they get.
    repeatability: float = 1e-3  # The stds by which reruns may differ under noise=0.
    steps_per_stage: int = 4
    step_gain: float = 0.05  # The share of the objective that earns another step.
    stage_gain: float = 0.01  # The nats an observation that earn another stage.

    # Gaussian processes. A rate is the inverse of a length scale, in ranges.
    rate_factor: float = 3.0  # Between the scales that are scanned for a start.
    bend_price: float = 0.08  # Nats a row for κ², beyond the line and the logarithm.
    flat_gain: float = 0.5  # Nats that three iterations must gain.
    max_evaluations: int = 35
    rows_per_parameter: int = 4  # A richer map would learn the rows by heart.
    many_levels: int = 20  # More are placed on a line.
    round_gain: float = 0.1  # Nats a row that earn a richer map another round.

    # Warps: the kernel's length scale over the rows' spread, and the readout scale.
    usual_warp: tuple[float, float] = (1.6, 2.0)
    strong_warp: tuple[float, float] = (5.0, 0.45)
    mild_warp: tuple[float, float] = (1.6, 8.0)
    resolved_error: float = 5e-3  # Only a front this well resolved gains by strength.
    noisy_ratio: float = 5e-3  # Above this, a richer warp finds nothing but noise.
    alignment: float = 0.85  # A power of the gradients' covariance; 1 is full trust.
    least_rate: float = 5e-5  # A smaller coordinate drowns in the inverse's rounding.
    scout_layers: int = 4
    search_layers: int = 6  # The last round of warps has twice as many.
    max_layers: int = 24

    # Choosing.
    log_price: float = 0.9  # In score: a logarithm must lower each error by a quarter.
    n_probes: int = 256
    fold_margin: float = 0.02  # Probes can miss the least determinant.
    tie: float = 1.3  # Left-out errors of unlike fits tell nothing within this factor.
    close_score: float = 1.0  # Within this, a warp or a transform runs level.
    clear_score: float = 2.5  # How far a kind of model must trail to be given up.
    retune_growth: float = 2.0  # Of the rows or y's spread, which ages a tuning.

    # Gradients. Each derivative is a pair of particles, and a step costs their cube.
    max_pairs: int = 500
    ghost_step: float = 3e-3  # In stds: between truncation and the loss of digits in Θ.
    gradient_weight: float = 0.01  # Beside a value's, at first.
    gradient_factor: float = 30.0  # A move of that weight.
    slip_gain: float = 0.3  # The share of the misses that a slip in them must explain,
    gradient_doubt: float = 2.5  # and by how many standard errors.

    noise_rounds: int = 3  # Of fitting, and learning how the noise varies.

    # Landmarks.
    warp_landmarks: int = 1000  # The most; a process may have max_exact_rows.
    least_landmarks: int = 200
    cell_unevenness: float = 0.1  # About thrice the share of information that is lost.
    max_landmark_steps: int = 30

    # Error bars.
    widening: float = 3.0  # For each parameter of the input map, over the rows.
    few_rows: int = 30  # Under this many, the tuning itself is cross-validated.
    scant_rows: int = 16  # Under this many, no test on them is fully trusted.
    n_folds: int = 5
    few_levels: int = 4  # More can show a curve, and test it too.
    gap_rate: float = 2.0  # Over all columns: the sceptic forgets in half a range.
    gap_std: float = 2.0  # In stds of y: how far it may stray where no row is near.
    gap_ratio: float = 1e-6  # Keeps its factor sound on clustered rows.
    gap_margin: float = 500.0  # On the median row's isolation, as a variance.
