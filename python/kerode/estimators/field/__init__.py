"""Surrogates of whole fields; docs/fields.md gives the method."""

from kerode.estimators.field.regressor import FieldRegressor

__all__ = ["FieldRegressor"]
