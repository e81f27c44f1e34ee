"""The estimator's checks of the targets, told by the file's rows and columns."""

import warnings
from typing import TYPE_CHECKING, Any

from kerode.cli.terminal import note

if TYPE_CHECKING:
    import pandas as pd


def check_targets(y: "pd.DataFrame", estimator: Any) -> None:
    """``y`` is indexed by row number, and NaN where a target is missing."""
    from kerode.tables.reader import listed
    from kerode.tuning import Policy
    from kerode.tuning.screening import suspect_rows

    for name in y.columns:
        values = y[name].dropna()
        if estimator.target_transform == "log" and len(bad := values[values <= 0]):
            raise ValueError(
                f"--target-transform log needs positive targets, but {name!r} is 0 or "
                f"less in {listed(bad.index.tolist())}, such as {bad.iloc[0]:g}. "
                "Empty those cells, or pass --target-transform none."
            )
        rows = suspect_rows(values.to_numpy(), values.notna().to_numpy(), Policy())
        if len(far := values.iloc[rows]):
            note(
                f"Warning: {name!r} is far from all its other values in "
                f"{listed(far.index.tolist())}, such as {far.iloc[0]:g}. They are "
                "trained on. If they mark failed runs, empty those cells."
            )
    # The estimator would say so again, counting the rows of an array or of a fold.
    warnings.filterwarnings("ignore", "y is far from all its other values")
