"""The fitted function: input map → flow → head."""

from kerode.model.model import Model, by_chunks, positive_exp

__all__ = ["Model", "by_chunks", "positive_exp"]
