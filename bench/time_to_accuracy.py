"""Every solver on one clock, beside L-BFGS on JAX's gradient.

The data are 100 Halton points in the square with y = arctan(10 x₂), for a Gaussian of
rate 5 and a linear head. The control problem has 6 layers and γ = 1e-6. Solvers use
their defaults and one thread; the clock is CPU time, without compiling or testing.
"""

import time
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.optimize import minimize

import kerode
from autodiff import with_jax
from kerode import datasets
from kerode._base.checks import Array
from kerode.solvers import SOLVERS
from measure import IMAGES, duration, one_cpu, race, require_agreement, table

OPTIMUM = 1.689199117e-6  # Gauss-Newton and Newton agree on these digits.
PEER = "L-BFGS on JAX"
X, GRID = datasets.halton(100, 2), datasets.midpoint_grid(100, 2)
DATA: dict[str, Any] = {
    "x": X,
    "y": datasets.arctan(X),
    "kernel": kerode.Gaussian(5.0),
    "head": kerode.Polynomial(1),
}
CONTROL = kerode.ControlProblem(**DATA, gamma=1e-6, n_layers=6)


class Run(NamedTuple):
    seconds: Array
    objectives: Array
    errors: Array  # Rows (seconds, test error), at a few of the iterates.
    ending: str

    def arrival(self) -> float:
        return self.seconds[self.objectives <= 1.01 * OPTIMUM].min(initial=np.inf)


class Recorder:
    """Notes each iterate's time, and keeps a few models to test after the run."""

    def __init__(self, cap: float) -> None:
        self.cap, self.points, self.kept = cap, [], []
        self.start = time.process_time()

    def note(self, objective: float, build_model: Any) -> bool:
        now = time.process_time() - self.start
        self.points.append((now, objective))
        self.last = now, build_model
        if not self.kept or now > 1.3 * self.kept[-1][0]:
            self.kept.append(self.last)
        return now > self.cap

    def finish(self, ending: str) -> Run:
        truth = datasets.arctan(GRID)
        errors = [
            (now, np.linalg.norm(build().predict(GRID) - truth) / np.linalg.norm(truth))
            for now, build in [*self.kept, self.last]
        ]
        return Run(*np.transpose(self.points), np.array(errors), ending)


def ours(solver: str, cap: float) -> Run:
    control = SOLVERS[solver].problem_type is kerode.ControlProblem
    problem = CONTROL if control else kerode.Problem(**DATA)
    kerode.solve(problem, solver, max_iter=1)
    recorder = Recorder(cap)
    result = kerode.solve(
        problem,
        solver,
        max_iter=10**6 if control else None,
        callback=lambda iterate: recorder.note(iterate.objective, iterate.build_model),
    )
    capped = result.status == kerode.Status.CALLBACK
    return recorder.finish("out of time" if capped else str(result.status))


def lbfgs(cap: float) -> Run:
    zeros = CONTROL.zero_weights()
    probe = np.random.default_rng(0).normal(size=zeros.shape) / 10
    forms = [with_jax(CONTROL, by_product=form, block=None) for form in (False, True)]
    times = race({form: partial(form, probe) for form in forms}, rounds=20)
    peer = min(forms, key=times.__getitem__)
    expected = CONTROL.sweep(probe).objective(CONTROL.gamma)
    require_agreement(PEER, peer(probe)[0], expected, 1e-11)

    def objective(flat: Array) -> tuple[float, Array]:
        value, gradient = peer(flat.reshape(zeros.shape))
        return value, gradient.ravel()

    def callback(intermediate_result: Any) -> None:
        value, x = intermediate_result.fun, intermediate_result.x.copy()
        late = recorder.note(
            value, lambda: CONTROL.model(CONTROL.sweep(x.reshape(zeros.shape)))
        )
        if late or value <= 1.01 * OPTIMUM:
            raise StopIteration

    recorder = Recorder(cap)
    options = {"maxcor": 30, "ftol": 0, "gtol": 0, "maxiter": 10**7, "maxfun": 10**7}
    minimize(
        objective, zeros.ravel(), jac=True, method="L-BFGS-B",
        callback=callback, options=options,
    )  # fmt: skip
    seconds, value = recorder.points[-1]
    early = "arrived" if value <= 1.01 * OPTIMUM else "stalled"
    return recorder.finish("out of time" if seconds > cap else early)


def draw(runs: dict[str, Run], control: list[str]) -> None:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    for index, (name, run) in enumerate(runs.items()):
        style = {
            "color": "black" if name == PEER else colormaps["tab10"](index % 10),
            "linestyle": "-" if name in control else "--",
        }
        right.loglog(*run.errors.T, label=name, **style)
        if name in control:
            left.loglog(
                run.seconds, np.maximum(run.objectives / OPTIMUM - 1, 1e-9), **style
            )
    left.axhline(0.01, color="grey", linewidth=0.8, linestyle=":")
    left.set(xlabel="CPU seconds", ylabel="J / J* - 1", ylim=(1e-6, 1e6))
    left.set_title("Distance from the control problem's optimum")
    right.set(xlabel="CPU seconds", ylabel="relative L² error", title="Test error")
    right.set_ylim(top=1)
    figure.legend(loc="outside right center", frameon=False)
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / "time-to-accuracy.png", dpi=110)


def run(quick: bool = False) -> str:
    cap, peer_cap = (0.5, 3) if quick else (5, 30)
    with one_cpu():
        runs = {solver: ours(solver, cap) for solver in SOLVERS}
        runs[PEER] = lbfgs(peer_cap)
    control = [n for n in runs if n == PEER or SOLVERS[n].problem_type is type(CONTROL)]
    draw(runs, control)

    def arrival(name: str) -> str:
        seconds = runs[name].arrival()
        return duration(seconds) if np.isfinite(seconds) else "never"

    rows = [
        [
            name if name == PEER else f"`{name}`",
            arrival(name) if name in control else "",
            f"{run.objectives[-1] / OPTIMUM:,.3f}" if name in control else "",
            f"{run.errors[-1, 1]:.1e}",
            f"{run.ending}, {duration(run.seconds[-1])}",
        ]
        for name, run in runs.items()
    ]
    header = ["Solver", "Within 1% of J*", "J/J*", "Test error", "Ending"]
    return (
        f"{table(header, rows)}\n\n"
        "![Objective and test error against time](../images/time-to-accuracy.png)"
    )


if __name__ == "__main__":
    print(run())
