"""What a ``Campaign`` chooses its runs for."""

from kerode.campaigns.choosing.goals import Accuracy, Threshold
from kerode.campaigns.choosing.optimum import Maximize, Minimize, Pareto

__all__ = ["Accuracy", "Maximize", "Minimize", "Pareto", "Threshold"]
