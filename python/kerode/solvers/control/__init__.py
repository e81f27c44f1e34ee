"""The thesis's fixed-depth solvers, for ``ControlProblem``."""

__all__: list[str] = []
