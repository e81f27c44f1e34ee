"""The tuner's stages. Each trains what the candidates known so far suggest.

``known`` grows as a stage yields, so a stage also sees its own candidates.
"""

from collections.abc import Callable, Iterator, Sequence

from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.stages.gradients import gradients
from kerode.tuning.stages.levels import placed
from kerode.tuning.stages.more_rows import more_rows
from kerode.tuning.stages.processes import processes
from kerode.tuning.stages.warps import deeper, scout, unfolded, warps

Stage = Callable[[Job, Sequence[Candidate]], Iterator[Candidate]]

OPENING: tuple[tuple[Stage, ...], ...] = (processes, placed), (scout,)
SEARCH: tuple[Stage, ...] = (warps, deeper, unfolded, more_rows, gradients)
