"""A model's assessment, as `fit` and `info` print it."""

from typing import TYPE_CHECKING, Any, TextIO

from kerode._base.text import printable
from kerode.cli.terminal import print_table
from kerode.data.fitted import input_names, target_names

if TYPE_CHECKING:
    from kerode.data.runs import Runs

_MOST_INPUTS = 10


def summary(runs: "Runs") -> str:
    outputs, inputs = ", ".join(runs.schema.outputs), ", ".join(runs.schema.names)
    return f"{outputs} from {inputs}: {len(runs) - runs.n_failed:,} rows"


def print_assessment(estimator: Any, file: TextIO) -> None:
    targets, assessment = target_names(estimator), estimator.assessment_
    checked = {t: e for t, e in zip(targets, assessment.errors, strict=True) if e}
    lines = [f"No held-out error. {why}"] if (why := assessment.why_untested) else []
    if checked:
        header = "target", "held-out rows", "RMSE", "max error", "R²", "95% coverage"
        rows = [
            [target, e.n_rows, e.rmse, e.max_error, e.r_squared, f"{e.coverage:.0%}"]
            for target, e in checked.items()
        ]
        print_table(header, rows, file)
    for target, effects in zip(targets, assessment.effects, strict=True):
        ranked = _ranked(input_names(estimator), effects)
        lines.append(f"What matters for {target}: {ranked}.")
    for target, errors in checked.items():
        lines += [f"Warning: for {target}, {doubt}." for doubt in errors.doubts()]
    print(printable("\n".join(lines)), file=file)


def _ranked(names: list[str], effects: list[float]) -> str:
    order = sorted(zip(effects, names, strict=True), reverse=True)
    strong = [f"{name} {effect:.0%}" for effect, name in order if effect >= 0.01]
    weak = [name for _, name in order[len(strong) :]]
    text = _few(strong) or "no input"
    return f"{text}; under 1%: {_few(weak)}" if weak else text


def _few(items: list[str]) -> str:
    n_more = len(items) - _MOST_INPUTS
    return ", ".join(items[:_MOST_INPUTS]) + (f" and {n_more} more" * (n_more > 0))
