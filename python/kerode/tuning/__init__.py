"""How the estimator tunes itself; docs/method.md gives the reasons."""

from kerode.tuning.observations import Observations
from kerode.tuning.outputs import fit_outputs
from kerode.tuning.policy import Policy
from kerode.tuning.settings import Settings
from kerode.tuning.tuned import Tuned

__all__ = ["Observations", "Policy", "Settings", "Tuned", "fit_outputs"]
