"""The experiments of the thesis's chapter 3, and one on lazy training."""

from kerode.studies.runner import STUDIES, reproduce

__all__ = ["STUDIES", "reproduce"]
