"""Whether a second scale or a linear term would earn a place in the tuner."""

from kerode import Gaussian, datasets
from kerode.kernels import Linear
from measure import table
from scoring import geometric_mean, run_kerode, score

PLAIN = Gaussian(0.5)
CHOICES = {
    "A second, shorter scale": PLAIN + 0.01 * Gaussian(4.5),
    "A second, longer scale": PLAIN + 4 * Gaussian(0.05),
    "A linear term": PLAIN + Linear(),
}


def run(quick: bool = False) -> str:
    suite = [
        datasets.load_front(name)
        for name in list(datasets.FRONTS)[: 2 if quick else None]
    ]
    errors = {
        label: [
            score(run_kerode(x, y, t, kernel=kernel)[0], truth, truth).rmse
            for x, y, t, truth in suite
        ]
        for label, kernel in {"plain": PLAIN, **CHOICES}.items()
    }
    rows = []
    for label, kernel in CHOICES.items():
        ratios = [a / b for a, b in zip(errors[label], errors["plain"], strict=True)]
        better = f"{sum(ratio < 0.9 for ratio in ratios)} of {len(ratios)}"
        rows.append([label, f"`{kernel!r}`", f"{geometric_mean(ratios):.2f}", better])
    return table(
        ["Added", "Kernel", "Error over the plain Gaussian's", "Better by 10%"], rows
    )


if __name__ == "__main__":
    print(run())
