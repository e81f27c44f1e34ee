"""Figure 3.4: stochastic Riemannian descent with more and more batches."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kerode.diagnostics import kernel_condition
from kerode.solvers.driver import solve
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
)

_LINEAR, _RICH = Setting("arctan", 1, "V¹", 20), Setting("arctan", 1, "V²", 60)


def _run(setting: Setting, batches: int, epochs: int) -> tuple[pd.DataFrame, ...]:
    """A table by epoch and a table by layer."""
    iterates: list[Iterate] = []
    result = solve(
        setting.problem(validation=setting.test_x),
        StochasticRiemannianGradient(batch_size=setting.n // batches),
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
    return tuple(table.assign(batches=batches, head=setting.head) for table in tables)


def _jobs(quick: bool) -> Jobs:
    return {
        (setting, batches): partial(_run, setting, batches, 5 if quick else 1000)
        for setting, counts in [(_LINEAR, [1, 2, 4, 5]), (_RICH, [1, 5])]
        for batches in counts
    }


def _conclude(outcomes: dict[Any, tuple[pd.DataFrame, ...]]) -> Findings:
    all_epochs = pd.concat(by_epoch for by_epoch, _ in outcomes.values())
    all_layers = pd.concat(by_layer for _, by_layer in outcomes.values())
    epochs, layers = (t[t["head"] == "V¹"] for t in (all_epochs, all_layers))
    spans = layers.assign(time=(np.floor(50 * layers.time) + 0.5) / 50)
    medians = spans.groupby(["batches", "time"]).median(numeric_only=True).reset_index()
    figure, axes = panels(2, 2)
    for ax, y in zip(axes[0], ["test_error", "train_error"], strict=True):
        draw_curves(ax, epochs, "iteration", y, "batches")
    for ax, y in zip(axes[1], ["condition", "gradient_norm"], strict=True):
        draw_curves(ax, medians, "time", y, "batches")
        ax.set_title("running median")

    label = "B = {}:".format
    final = all_epochs.groupby(["head", "batches"]).last().rename(label, level=1)
    linear, rich = final.train_error["V¹"], final.test_error["V²"]
    typical = layers.groupby("batches").median(numeric_only=True).rename(label)
    claims = [
        Claim(
            "Fig. 3.4",
            "With V¹, more batches train faster.",
            f"final train error: {listing(linear)}",
            linear.is_monotonic_decreasing,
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
    "arctan(10x) on N = 20 points, for 1,000 epochs of B batches and one seed.",
    _jobs,
    _conclude,
)
