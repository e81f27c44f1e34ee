"""The layer-by-layer solvers, for ``Problem``."""

__all__: list[str] = []
