"""Surrogates of whole fields; docs/fields.md gives the method."""

from kerode.fields.regressor import FieldRegressor

__all__ = ["FieldRegressor"]
