"""The results by which runs are ranked: as they came, or as the model sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from kerode.campaigns.space import Space
from kerode.data.runs import Runs
from kerode.estimators.regressor import KerODERegressor

_N_PAIRS = 5  # The closest, whose differences are nearly all noise.
_SHARE = 0.4  # Of the fitted noise, that they must show.


def judged(
    runs: Runs, space: Space, noise: Any, surrogate: Callable[[], KerODERegressor]
) -> pd.DataFrame:
    """A model also calls it noise when it cannot follow a rough, exact response. So an
    unstated noise counts only if the closest runs differ by about as much.
    """
    results = runs.truths
    if noise == 0 or results.count().max() < 2 * len(space.axes) + 4 or results.empty:
        return results
    model = surrogate()
    for name, output in zip(model.schema_.outputs, model.outputs_, strict=True):
        own = runs.table[results[name].notna()]
        x, y = model.schema_.coded(own), own[name].to_numpy()
        mean, std = (
            output.predictor.mean(x),
            np.median(output.predictor.noise_std_at(x)),
        )
        closest = np.argsort(pdist(space.features(space.unit(own))))[:_N_PAIRS]
        steps = pdist((y - mean)[:, None])[closest] / np.sqrt(2)
        is_seen = steps.size and std > 1e-3 * y.std() and steps.mean() > _SHARE * std
        if noise != "auto" or is_seen:
            results.loc[own.index, name] = mean
    return results
