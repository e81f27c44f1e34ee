"""The experiments of the thesis's chapter 3, and some on methods from beyond it."""

from kerode.studies.runner import STUDIES, reproduce

__all__ = ["STUDIES", "reproduce"]
