"""The estimator's checks of the targets, told by the file's rows and columns."""

import warnings
from typing import TYPE_CHECKING, Any

from kerode.cli.terminal import note

if TYPE_CHECKING:
    import pandas as pd


def check_targets(y: "pd.DataFrame", estimator: Any, ranks: Any = 0) -> None:
    """``y`` is indexed by row number, and NaN where a target is missing.

    Rows are compared only with others of their rank of fidelity.
    """
    from kerode.estimators.intake import suspects_by_rank
    from kerode.tables.reader import listed
    from kerode.tuning import Policy

    for name in y.columns:
        values = y[name].dropna()
        if estimator.target_transform == "log" and len(bad := values[values <= 0]):
            raise ValueError(
                f"--target-transform log needs positive targets, but {name!r} is 0 or "
                f"less in {listed(bad.index.tolist())}, such as {bad.iloc[0]:g}. "
                "Empty those cells, or pass --target-transform none."
            )
        own = y[name].fillna(0).to_numpy(), y[name].notna().to_numpy()
        if len(far := y[name].iloc[suspects_by_rank(*own, ranks, Policy())]):
            note(
                f"Warning: {name!r} is far from all its other values in "
                f"{listed(far.index.tolist())}, such as {far.iloc[0]:g}. They are "
                "trained on. If they mark failed runs, empty those cells."
            )
    # The estimator would say so again, counting the rows of an array or of a fold.
    warnings.filterwarnings("ignore", "y is far from all its other values")
