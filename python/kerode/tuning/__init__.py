"""How the estimator tunes itself; docs/method.md gives the reasons."""

from kerode.tuning.fitting import fit_outputs
from kerode.tuning.settings import Settings
from kerode.tuning.surrogate import Surrogate

__all__ = ["Settings", "Surrogate", "fit_outputs"]
