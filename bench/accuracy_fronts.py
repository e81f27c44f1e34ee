"""Accuracy and error bars of the default estimator on the fronts suite."""

from pathlib import Path

import numpy as np

from kerode import datasets
from measure import table
from scoring import geometric_mean, peer_runner, run_kerode, score


def variant(name: str, seed: int) -> datasets.Dataset:
    """The same function on a uniform random design."""
    front, rng = datasets.FRONTS[name], np.random.default_rng([seed, 1])
    x = rng.uniform(-1, 1, (front.n_train, front.dimension))
    y = front.function(x) + front.noise * rng.normal(size=len(x))
    return datasets.load_front(name, seed=seed)._replace(x=x, y=y)


def run(quick: bool = False, cache: Path | None = None) -> str:
    peer, names = peer_runner(cache), list(datasets.FRONTS)[: 2 if quick else None]
    rows, ratios, densities, misses, on_random = [], [], [], [], {}
    for name in names:
        x, y, x_test, truth = datasets.load_front(name)
        noise = datasets.FRONTS[name].noise
        observed = truth + noise * np.random.default_rng(1).normal(size=len(truth))
        prediction, estimator = run_kerode(x, y, x_test)
        ours = score(prediction, truth, observed)
        peers = (
            "gp-rbf",
            "gp-matern",
            "kriging-noisy" if noise else "kriging",
            "mlp",
            "boosting",
        )
        rbf, matern, *others = (
            score(peer(p, x, y, x_test), truth, observed) for p in peers
        )
        gp = min(rbf, matern)
        determinant = min(
            estimator.min_determinant_,
            estimator.models_[0].min_layer_determinant(x_test).min(),
        )
        returned = estimator.inverse_transform(estimator.transform(x_test))
        misses.append(np.max(np.abs(returned - x_test) / x_test.std(axis=0)))
        ratios.append(gp.rmse / ours.rmse)
        best_density = max(rbf.log_density, matern.log_density)
        densities.append([ours.log_density, best_density])
        rows.append(
            [
                name,
                *(f"{each.rmse / y.std():.1e}" for each in (ours, gp, *others)),
                _ratio(ratios[-1]),
                f"{ours.coverage:.0%}",
                f"{ours.log_density:.1f} / {best_density:.1f}",
                estimator.tuning_[0]["n_layers"],
                f"{determinant:.2f}",
            ]
        )

        x, y, x_test, truth = variant(name, seed=2026)
        errors = [
            score(p, truth, truth).rmse
            for p in (
                run_kerode(x, y, x_test)[0],
                *(peer(g, x, y, x_test) for g in peers[:2]),
            )
        ]
        on_random[name] = min(errors[1:]) / errors[0]

    header = [
        "Problem",
        "kerode",
        "GP",
        "Kriging",
        "MLP",
        "Boosting",
        "GP / kerode",
        "Coverage",
        "Log density, ours / GP",
        "Layers",
        "Least det",
    ]
    ours_density, gp_density = np.mean(densities, axis=0)
    losses = [f"{name} ({_ratio(r)})" for name, r in on_random.items() if r < 0.8]
    return (
        f"{table(header, rows)}\n\n"
        "- Geometric mean of the GP's error over ours: "
        f"**{geometric_mean(ratios):.1f}**; median {np.median(ratios):.1f}.\n"
        "- The same on uniform random designs: "
        f"{geometric_mean([*on_random.values()]):.1f}. "
        f"Worse than 1.25 times the GP's error there: {', '.join(losses) or 'none'}.\n"
        f"- Mean log predictive density: {ours_density:.2f}, against the GP's "
        f"{gp_density:.2f}.\n"
        f"- `inverse_transform(transform(X))` misses X by at most {max(misses):.0e} "
        "of its spread."
    )


def _ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    print(run())
