"""What a ``Campaign`` chooses its runs for."""

from kerode.campaigns.choosing.goals import Accuracy, Threshold
from kerode.campaigns.choosing.optimum import Maximize, Minimize, Pareto
from kerode.campaigns.fields import FieldAccuracy

__all__ = ["Accuracy", "FieldAccuracy", "Maximize", "Minimize", "Pareto", "Threshold"]
