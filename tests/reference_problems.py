"""Five control problems whose minima two independent solvers agree on."""

from typing import NamedTuple

import kerode
from kerode import datasets

LINEAR = kerode.Polynomial(degree=1)
RICH = kerode.Polynomial(degree=10, axes=[-1])


def arctan_problem(d, n, n_layers, gamma, head=LINEAR, **options):
    x = datasets.halton(n, d)
    options.setdefault("kernel", kerode.Gaussian(rate=5.0))
    return kerode.ControlProblem(
        x, datasets.arctan(x), head=head, gamma=gamma, n_layers=n_layers, **options
    )


class Row(NamedTuple):
    settings: tuple
    objective: float
    test_error: float

    def problem(self):
        return arctan_problem(*self.settings)


ROWS = [
    Row((1, 10, 25, 1e-4, LINEAR), 4.552060866e-5, 1.3953e-2),
    Row((1, 20, 25, 1e-4, RICH), 5.585029573e-6, 2.0281e-2),
    Row((1, 10, 15, 1e-5, LINEAR), 5.055647033e-6, 6.8470e-3),
    Row((2, 100, 6, 1e-6, LINEAR), 1.689199117e-6, 8.3325e-3),
    Row((2, 100, 6, 1e-6, RICH), 2.224853014e-7, 8.3406e-3),
]
