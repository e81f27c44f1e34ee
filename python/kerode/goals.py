"""What a ``Campaign`` chooses its runs for."""

from kerode.campaigns.choosing.goals import Accuracy, Minimize, Threshold

__all__ = ["Accuracy", "Minimize", "Threshold"]
