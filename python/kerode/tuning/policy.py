"""Every number that steers the tuner, with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A ratio is the noise's variance over the prior's: the estimator's ``ridge``."""

    # Screening.
    most_rows_screened: int = 20_000  # Beyond it a sample rarely holds both of a pair.
    copy_distance: float = 0.02  # In stds; it admits rounding to two digits.
    most_suspects: float = 0.2  # The share of rows that may be codes for a failure.
    suspect_gap: float = 30.0  # Over the range of the other rows.
    log_range: float = 3.0  # The least max / min at which a logarithm changes much.

    # Rows. A step costs N³, so the search sees a sample and its winners the rest.
    search_rows: int = 400
    search_rows_when_large: int = 800  # Affordable beside the passes that follow.
    max_exact_rows: int = 2000
    final_round_rows: int = 12_000  # The most on which a warp and a process meet.
    growth: int = 8  # Of the rows, from one round to the next.
    last_growth: int = 20  # A last round may be larger, to save one.
    worst_rows: int = 150  # Added to a noiseless sample in each of
    worst_row_rounds: int = 2  # these rounds, after which
    last_steps: int = 6  # at most this many steps see all rows.
    threaded_rows: int = 50
    slowest_flops: float = 2e10  # To foresee whether a first step ends in time.

    # The noise.
    rounding_per_row: float = 3e-16  # In the eigenvalues of a unit kernel matrix.
    log_rounding: float = 30.0  # On that, as exp magnifies the weights' rounding.
    most_ratio: float = 1e3
    repeatability: float = 1e-3  # The stds by which reruns may differ under noise=0.
    interpolating_ratio: float = 1e-10  # The most for noise=0.
    hopeless_ratio: float = 0.5  # A process this noisy may have missed the signal.
    first_noise_ratios: tuple[float, ...] = (1e-5, 3e-2)

    # Gaussian processes. A rate is the inverse of a length scale, in ranges.
    rate_factor: float = 3.0  # Between the scales that are scanned for a start.
    free_rate: float = 0.3  # A column is priced for its rate above about this,
    column_price: float = 0.5  # in nats for each factor e in its square.
    bend_price: float = 0.03  # Nats a row for κ², beyond the line and the logarithm.
    flat_gain: float = 0.3  # Nats that three iterations must gain,
    flat_gain_per_row: float = 2e-3  # or this for each row.
    plain_evaluations: int = 40
    refined_evaluations: int = 30
    refit_evaluations: int = 30
    refit_gain_per_row: float = 4e-4  # A refit is the final model, and no mere start.
    max_mixed_columns: int = 12  # A rotation has d² / 2 parameters.
    first_tilt: float = 0.3  # At first even a dropped column may tilt a direction.
    mixing_rounds: int = 4
    round_gain: float = 0.1  # Nats a row that earn another round.
    rows_per_parameter: int = 4  # A richer map would learn the rows by heart.
    refinement_price: float = 3.0  # In nats, on top of a price for each parameter.
    noiseless_ratio: float = 1e-8  # Below it, no column can hide in the noise.

    # Jumps along the axes.
    max_jumps: int = 12
    jump_rows: int = 20_000
    jump_gain: float = 0.5  # Cells must leave less than this of a process's error.

    # Warps. One recipe suits most responses, and the others lie along one line.
    warp_length: float = 1.6  # The kernel's length scale over the rows' spread.
    readout_scale: float = 2.0
    strong_warp: tuple[float, float] = (5.0, 0.45)  # Length and readout scale.
    mild_warp: tuple[float, float] = (2.5, 8.0)
    clear_lead: float = 0.6  # In surprise over the best process: a sharp front.
    resolved_error: float = 5e-3  # Only a front this well resolved gains by strength.
    close_transforms: float = 1.6  # The ratio of errors within which both go on.
    head_start: float = 1.0  # How far a warp may trail in score and be deepened.
    hopeless: float = 2.5  # How far it may trail and still be tried milder.
    alignment: float = 0.85  # A power of the gradients' covariance; 1 is full trust.
    least_rate: float = 5e-5  # A smaller coordinate drowns in the inverse's rounding.
    scout_layers: int = 4
    scout_ratio: float = 1e-4  # Where a scout stops, since only its gradients are used.
    search_layers: int = 6
    search_ratio: float = 1e-9  # By then the better input map has shown itself.
    final_layers: int = 12
    max_layers: int = 24
    close_score: float = 0.05  # How far a warp may trail and still get more rows.
    clear_score: float = 1.5  # How far a process must trail to get none.

    # The path down the noise ratios, by factors of 10.
    first_ratio: float = 0.1
    steps_per_stage: int = 4
    stage_gain: float = 0.05  # The share of the objective that a step must gain.
    polish_gain: float = 0.005
    polish_gain_when_tiny: float = 0.3  # There the objective falls in leaps or barely.
    evidence_gain: float = 0.003  # Nats an observation that a stage must gain.
    patient_ratio: float = 1e-5  # Above it the evidence may dip once and recover.
    tiny_ratio: float = 1e-7  # Below it weights are huge, and their rounding shows,
    evidence_gain_when_tiny: float = 0.05  # so a stage must gain more.

    # Gradients. Each derivative is a pair of particles, and a step costs their cube.
    max_gradient_rows: int = 1500
    max_particles: int = 1400
    least_pairs: int = 250
    ghost_step: float = 3e-3  # In stds: between truncation and the loss of digits in Θ.
    gradient_weight: float = 0.01  # Beside a value's, at first.
    gradient_factor: float = 30.0  # A move of that weight,
    gradient_moves: int = 6  # of which there may be this many,
    reweighting_gain: float = 0.05  # each gaining these nats an observation.
    resumed_ratio: float = 1e-3  # Rough gradients join the values' own warp at this,
    rough_margin: float = 1.7  # and must lower the product of two errors by this.
    gradient_ratio: float = 1e-9  # The least at which a process's scale is sought.
    gradient_spreads: tuple[float, ...] = (0.3, 0.8, 2.0)  # The scales that are tried.
    checked_neighbours: int = 3
    gradient_slack: float = 1.4  # The factor that curvature between rows may explain.
    unresolved_slack: float = 6.0  # The same, where the rows do not resolve a front,
    unresolved_share: float = 0.2  # which leaves this share of their rises unexplained.
    swap_gain: float = 0.6  # What may be left unexplained once two columns are swapped.
    gradient_doubt: float = 2.5  # The standard errors beyond that for a warning.

    # Fidelities, and uneven noise.
    fidelity_margin: float = 1.2  # Left-out errors of a few fine rows are rough.
    noise_rounds: int = 3
    quietest: float = 1e-4  # The least stated std, over the greatest.

    # Landmarks.
    landmark_pool: int = 3000
    process_landmarks: int = 2000  # The most at 10,000 rows; it falls as 1 / √rows,
    warp_landmarks: int = 1000
    least_landmark_budget: int = 300  # but not below this.
    least_landmarks: int = 100
    least_landmark_ratio: float = 1e-11  # The normal equations square the condition.
    max_landmark_steps: int = 30

    # Probes.
    probed_rows: int = 1000
    probe_entries: int = 250_000  # Each probe carries a d × d Jacobian.
    least_probes: int = 100
    n_nearby_probes: int = 256
    n_chord_probes: int = 512

    # Selection.
    fold_margin: float = 0.02  # Probes can miss the least determinant.
    optimism_per_parameter: float = 10.0  # In score, over the rows.
    veto_lead: float = 0.8  # In surprise; beyond it one bad row at a front is forgiven.
    warp_bonus: float = 1.0  # The most that a warp's lead counts for again.
    log_margin: float = 1.3  # A logarithm must lower the error by this factor.

    # Error bars.
    widening_per_column: float = 3.0  # Of the variance, over the rows.
    few_rows: int = 30  # Under this many, or this many for each column,
    few_rows_per_column: int = 4  # the tuning itself is cross-validated.
    n_folds: int = 5
    few_rows_margin: float = 1.3  # On the variance, for so few held-out errors.
    few_levels: int = 4  # More can show a curve, and test it too.
    bulge: float = 1.5  # In stds of y, midway between only two levels.
    cluster_margin: float = 1000.0  # A few far rows vouch for no gap beside a cluster.
    gap_rows: int = 1000
    gap_rate: float = 2.0  # Over all columns: the sceptic forgets in half a range.
    gap_ratio: float = 1e-6  # Keeps its factor sound on clustered rows.
    gap_amplitude: float = 4.0  # Far from the rows, y may be two stds away.
    gap_quantile: float = 0.98  # Of the rows' isolation, at which the fit was tested.
    gap_margin: float = 8.0  # On that variance; it is about 1.6 times the distance.

    retune_growth: float = 2.0  # Of the rows or y's spread, which ages a tuning.
