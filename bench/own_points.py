"""Fields whose runs each have their own points, beside the same runs on one mesh."""

import time

import numpy as np
from scipy.stats import norm, qmc

from kerode import Campaign, FieldRegressor, goals
from kerode.validation.peers import ModalProcess
from measure import duration, one_cpu, peak_megabytes, summary, table
from moving_fronts import DEVELOPMENT, HELD_OUT, Case, blast, line, scattered

FRONTS = "burgers", "nozzle", "crossing", "dam_break", "wedge", "blast"
UNSEEN_FRONTS = "detonation", "flood", "bow_shock"
CAMPAIGNS = "burgers", "dam_break", "fin", "flood", "plate"
SMOOTH = "fin", "plate"


def discharge(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A cell's voltage by current, resistance and capacity, until it falls to 2.5."""
    current = 1 + 1.5 * x[:, :1]
    left = np.maximum(1 - current * s / (0.8 + 0.2 * x[:, 2:]), 1e-9)
    volts = 3.6 + 0.6 * left**2 - 0.05 / left - current * (0.05 + 0.1 * x[:, 1:2])
    return np.where(volts >= 2.5, volts, np.nan)


def remeshed(case: Case, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Within a fifth as many points as the common mesh: uneven steps, or a cloud."""
    count = round(len(case.coordinates) * rng.uniform(0.8, 1.2))
    if case.coordinates.ndim == 2:
        return qmc.Halton(case.coordinates.shape[1], seed=rng).random(count)
    if case.simulate is discharge:  # A solver that stops at the event itself.
        fine = np.linspace(0, 1, 200_001)
        end = fine[~np.isnan(discharge(x[None], fine)[0])].max()
        count = round(count * end)
        return end * np.r_[0, np.sort(rng.uniform(size=count - 2)), 1]
    return (np.arange(count) + rng.uniform(size=count)) / count


def own_runs(case: Case, x: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    rng = np.random.default_rng(0)
    points = [remeshed(case, each, rng) for each in x]
    return [
        case.simulate(a[None], s)[0] for a, s in zip(x, points, strict=True)
    ], points


def figures(case: Case) -> list[float]:
    x, y, x_test, truth = case.runs(0)
    (values, points), mesh = own_runs(case, x), case.coordinates
    own = FieldRegressor().fit(x, values, coordinates=points)
    mean, std = own.predict(x_test, True, coordinates=mesh)
    common = FieldRegressor(mesh).fit(x, y).predict(x_test)
    peer = ModalProcess().fit(x, values, points).predict(x_test, coordinates=mesh)
    errors = [np.sqrt(np.nanmean((each - truth) ** 2)) for each in (mean, common, peer)]
    average, doubt = own.scalar(np.nanmean, coordinates=mesh).predict(x_test, True)
    reach, is_known = norm.ppf(0.95), ~np.isnan(mean + truth)
    return [
        errors[0] / errors[1],
        errors[2] / errors[0],
        100 * np.mean((np.abs(mean - truth) <= reach * std)[is_known]),
        100 * np.mean(np.abs(average - np.nanmean(truth, axis=1)) <= reach * doubt),
    ]


def campaign_gain(case: Case, seed: int) -> float:
    """The error of a Sobol design over that of a campaign with as many runs."""
    names, mesh = [f"x{j}" for j in range(case.n_inputs)], case.coordinates
    goal, (_, _, x_test, truth) = goals.FieldAccuracy("u"), case.runs(seed, 200)

    def simulate(**inputs: float) -> dict[str, np.ndarray]:
        return {"u": case.simulate(np.array([[*inputs.values()]]), mesh)[0]}

    budget = 8 * case.n_inputs + 20
    campaign = Campaign(dict.fromkeys(names, (0, 1)), goal, random_state=seed)
    chosen = campaign.run(simulate, budget, 4, progress=False).runs[names].to_numpy()
    even = qmc.Sobol(case.n_inputs, seed=seed).random(64)[:budget]
    errors = [
        FieldRegressor(mesh).fit(x, case.simulate(x, mesh)).predict(x_test) - truth
        for x in (even, chosen)
    ]
    return float(np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]))


def growth(n_points: int) -> list[str]:
    case = Case(blast, 2, 30, scattered(n_points, 2))
    x = qmc.Halton(2, seed=0).random(case.n_runs)
    (values, points), start = own_runs(case, x), time.process_time()
    field = FieldRegressor()
    megabytes = peak_megabytes(lambda: field.fit(x, values, coordinates=points))
    seconds = time.process_time() - start
    return [f"{n_points:,}", duration(seconds), f"{megabytes:.0f} MB"]


def run(quick: bool = False) -> str:
    cases = DEVELOPMENT | HELD_OUT | {"discharge": Case(discharge, 3, 30, line(200))}
    groups = {"Fronts": FRONTS[:2]} if quick else {"Fronts": FRONTS}
    groups |= {"Fronts †": UNSEEN_FRONTS, "Smooth": SMOOTH} if not quick else {}
    groups["Discharge"] = ("discharge",)
    with one_cpu():
        found = {
            title: {name: figures(cases[name]) for name in names}
            for title, names in groups.items()
        }
        gains = {
            name: [campaign_gain(cases[name], seed) for seed in range(2)]
            for name in CAMPAIGNS[: 1 if quick else None]
        }
        sizes = [growth(n) for n in ((1000,) if quick else (10_000, 100_000))]
    header = ["Error / one mesh's", "Peer's / ours", "Cells held, %", "Means held, %"]
    cost = table(["Points a run", "Fit", "Added memory"], sizes)
    means = [f"{np.sqrt(np.prod(each)):.2g}" for each in gains.values()]
    chosen = table(["", *gains], [["Sobol's error / a campaign's", *means]])
    return f"{summary(header, found)}\n\n{chosen}\n\n{cost}"
