"""How far to trust a model: its errors on runs that it has not seen."""

from kerode.estimators.assessment import Assessment, Errors
from kerode.validation.assessment import assess
from kerode.validation.classes import cross_validate_classes
from kerode.validation.comparison import cross_validate, cross_validate_field

__all__ = [
    "Assessment",
    "Errors",
    "assess",
    "cross_validate",
    "cross_validate_classes",
    "cross_validate_field",
]
