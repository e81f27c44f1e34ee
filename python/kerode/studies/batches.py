"""Figure 3.4: stochastic Riemannian descent with more and more batches."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kerode.diagnostics import kernel_condition
from kerode.solvers.driver import solve
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian import StochasticRiemannianGradient
from kerode.studies.base import (
    Claim,
    Findings,
    Jobs,
    Setting,
    Study,
    draw_curves,
    listing,
    panels,
    unless_open,
)

_LINEAR, _RICH = Setting("arctan", 1, "V¹", 20), Setting("arctan", 1, "V²", 60)
_STEPS = 1.0, 0.3, 0.1, 0.03  # The text does not give h. Our default comes first.


def _run(
    setting: Setting, batches: int, step: float, epochs: int
) -> tuple[pd.DataFrame, ...]:
    """A table by epoch and a table by layer."""
    iterates: list[Iterate] = []
    result = solve(
        setting.problem(validation=setting.test_x),
        StochasticRiemannianGradient(
            batch_size=setting.n // batches, line_search=Backtracking(first_step=step)
        ),
        max_iter=epochs,
        callback=iterates.append,
    )
    model = iterates[-1].model
    fields = [layer.stages[0] for layer in model.flow.layers]
    squares = [
        np.vdot(weights, model.flow.kernel.apply(centers, centers, weights))
        for centers, weights, _, _ in fields
    ]
    layers = pd.DataFrame(
        {
            "time": np.arange(len(fields)) / len(fields),
            "condition": kernel_condition(model),
            "gradient_norm": np.sqrt(np.abs(squares)),
        }
    )
    tables = setting.learning_curve(result), layers
    return tuple(
        table.assign(batches=batches, step=step, head=setting.head) for table in tables
    )


def _jobs(quick: bool) -> Jobs:
    cases = [
        *product([_LINEAR], [1, 2, 4, 5], _STEPS),
        *product([_RICH], [1, 5], [1.0]),
    ]
    epochs = 5 if quick else 1000
    return {
        (setting, batches, step): partial(_run, setting, batches, step, epochs)
        for setting, batches, step in cases
    }


def _conclude(outcomes: dict[Any, tuple[pd.DataFrame, ...]]) -> Findings:
    all_epochs = pd.concat(by_epoch for by_epoch, _ in outcomes.values())
    all_layers = pd.concat(by_layer for _, by_layer in outcomes.values())
    epochs, layers = (
        t[(t["head"] == "V¹") & (t.step == _STEPS[0])] for t in (all_epochs, all_layers)
    )
    spans = layers.assign(time=(np.floor(50 * layers.time) + 0.5) / 50)
    medians = spans.groupby(["batches", "time"]).median(numeric_only=True).reset_index()
    figure, axes = panels(2, 2)
    for ax, y in zip(axes[0], ["test_error", "train_error"], strict=True):
        draw_curves(ax, epochs, "iteration", y, "batches")
    for ax, y in zip(axes[1], ["condition", "gradient_norm"], strict=True):
        draw_curves(ax, medians, "time", y, "batches")
        ax.set_title("running median")

    label = "B = {}:".format
    final = (
        all_epochs.groupby(["head", "step", "batches"]).last().rename(label, level=2)
    )
    linear = [final.train_error["V¹", step] for step in _STEPS]
    faster = [errors.iloc[1:].max() < errors.iloc[0] for errors in linear]
    by_step = [
        f"h = {step:g}: {errors.iloc[-1] / errors.iloc[0]:.2f}"
        for step, errors in zip(_STEPS, linear, strict=True)
    ]
    rich = final.test_error["V²", 1.0]
    typical = layers.groupby("batches").median(numeric_only=True).rename(label)
    claims = [
        Claim(
            "Fig. 3.4",
            "With V¹, more batches train faster than one.",
            f"final train error of B = 5 over B = 1, at {', '.join(by_step)}",
            unless_open(faster[0], faster),
        ),
        Claim(
            "Fig. 3.4",
            "Smaller batches have better conditioned kernels and larger gradients.",
            f"median condition: {listing(typical.condition, '.0e')}; median norm: "
            f"{listing(typical.gradient_norm)}",
            typical.condition.is_monotonic_decreasing
            and typical.gradient_norm.iloc[1:].min() > typical.gradient_norm.iloc[0],
        ),
        Claim(
            "§3.2.1",
            "With a rich head, small batches are unstable.",
            f"final test error with V² and N = 60: {listing(rich)}",
            rich.iloc[-1] > 3 * rich.iloc[0],
        ),
    ]
    tables = {"batches-epochs": all_epochs, "batches-layers": all_layers}
    return Findings(claims, tables, {"batches": figure})


STUDY = Study(
    "Batches (Figure 3.4)",
    "arctan(10x) on N = 20 points, for 1,000 epochs of B batches and one seed. The "
    "text does not give the first step h; it is 1 unless stated.",
    _jobs,
    _conclude,
)
