"""Accuracy and error bars of the default estimator on the fronts suite."""

from pathlib import Path

import numpy as np

from kerode import datasets
from measure import summary
from scoring import geometric_mean, peer_runner, run_kerode, score


def variant(name: str, seed: int) -> datasets.Dataset:
    """The same function on a uniform random design."""
    front, rng = datasets.FRONTS[name], np.random.default_rng([seed, 1])
    x = rng.uniform(-1, 1, (front.n_train, front.dimension))
    y = front.function(x) + front.noise * rng.normal(size=len(x))
    return datasets.load_front(name, seed=seed)._replace(x=x, y=y)


def run(quick: bool = False, cache: Path | None = None) -> str:
    peer, names = peer_runner(cache), list(datasets.FRONTS)[: 2 if quick else None]
    rows, densities, misses, determinants, on_random = {}, [], [], [], {}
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
        determinants.append(determinant)
        best_density = max(rbf.log_density, matern.log_density)
        densities.append([ours.log_density, best_density])
        rows[name] = [each.rmse / ours.rmse for each in (gp, *others)]
        rows[name].append(100 * ours.coverage)

        x, y, x_test, truth = variant(name, seed=2026)
        errors = [
            score(p, truth, truth).rmse
            for p in (
                run_kerode(x, y, x_test)[0],
                *(peer(g, x, y, x_test) for g in peers[:2]),
            )
        ]
        on_random[name] = min(errors[1:]) / errors[0]

    header = ["GP", "Kriging", "MLP", "Boosting", "Our coverage, %"]
    ours_density, gp_density = np.mean(densities, axis=0)
    return (
        f"{summary(header, {'RMSE over ours': rows})}\n\nOn uniform random designs the "
        f"GP has {geometric_mean([*on_random.values()]):.0f} times our error. The mean "
        f"log predictive density is {ours_density:.1f}, and the GP's {gp_density:.1f}. "
        f"No layer's determinant is under {min(determinants):.2f}, and "
        f"`inverse_transform` errs by at most {max(misses):.0e} of the inputs' spread."
    )


if __name__ == "__main__":
    print(run())
