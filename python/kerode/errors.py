"""The exceptions that kerode defines. Bad input raises ValueError or TypeError."""

from typing import Any


class TooLarge(ValueError):
    """The job was refused before it started, because it would not fit in memory."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during ``solve``; ``result`` holds the last iterate."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


class Stall(Exception):
    """A solver can find no better iterate. ``solve`` turns this into a status."""


class Diverged(Stall):
    """A solver's iterates are running away. ``solve`` turns this into a status."""


class NotPositiveDefinite(ArithmeticError):
    """A Cholesky factorisation failed. Solvers answer it with damping or a status."""


class OutOfTime(Exception):
    """The core was cancelled by a time limit. Whoever set the limit catches this."""


class Mishap(Exception):
    """A simulator raises it to have a run made again, at no cost in budget."""


class CampaignStopped(RuntimeError):
    """Runs keep failing, and their inputs do not explain it. They will be retried."""
