"""What the commands do with a target of text or booleans."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import typer

import kerode
from kerode._base.checks import Array
from kerode.cli.terminal import as_text, note, print_table, shows_progress
from kerode.data.fitted import as_queries, input_names

if TYPE_CHECKING:
    from kerode.data.runs import Runs
    from kerode.estimators.classifier import KerODEClassifier

_FOR_NUMBERS = "target_transform", "kernel", "layers", "landmarks", "solver", "regimes"


def fit(context: typer.Context, runs: "Runs", output: Path) -> None:
    given, start = context.params, time.perf_counter()
    kerode.save(_classifier(context, runs).fit(runs), output)
    seconds = time.perf_counter() - start
    if given["max_time"] and given["max_time"] < 6 * seconds:
        note("No held-out error. The time limit leaves no time for it.")
    elif not given["without_cv"]:
        try:
            cv(context, runs, sys.stderr)
        except ValueError as error:  # Too few rows, in all or of a class.
            note(f"No held-out error. {error}")
    note(f"Saved {output} after {time.perf_counter() - start:.1f} s.")


def cv(context: typer.Context, runs: "Runs", file: TextIO) -> None:
    from kerode.validation import cross_validate_classes

    found = cross_validate_classes(
        _classifier(context, runs),
        runs,
        n_folds=context.params.get("folds", 5),
        compare=context.params.get("compare", False),
        random_state=context.params["seed"],
        progress=shows_progress(),
    )
    print_table(list(found.columns), found.itertuples(index=False), file)


def predictions(
    classifier: "KerODEClassifier", x: Array, gradient: bool
) -> dict[str, Any]:
    """The likeliest class, and each one's probability."""
    (target,), queries = classifier.schema_.outputs, as_queries(classifier, x)
    chances = classifier.predict_proba(queries)
    names = [f"{target}_p_{label}" for label in classifier.classes_]
    columns = {f"{target}_pred": classifier.classes_[chances.argmax(axis=1)]}
    columns |= dict(zip(names, chances.T, strict=True))
    if gradient:
        slopes = classifier.predict_proba_gradient(queries)
        for k, name in enumerate(names):
            for j, source in enumerate(input_names(classifier)):
                if j not in classifier.categories_:
                    columns[f"d_{name}_d_{source}"] = slopes[:, k, j]
    return columns


def describe(classifier: "KerODEClassifier") -> None:
    (target,), classes = classifier.schema_.outputs, classifier.classes_.tolist()
    print(as_text(f"{target} has the classes {str(classes)[1:-1]}."))
    print_table(None, enumerate(map(repr, classifier.gate_.boundaries), 1))


def _classifier(context: typer.Context, runs: "Runs") -> "KerODEClassifier":
    given = context.params
    for option in context.command.params:
        if option.name in _FOR_NUMBERS and given[option.name] != option.default:
            raise ValueError(
                f"{option.opts[0]} goes with a target of numbers, and "
                f"{runs.schema.outputs[0]!r} holds classes."
            )
    return kerode.KerODEClassifier(noise=given["noise"], max_time=given["max_time"])
