"""The second stage: a walk over warps around a Gaussian process, then more depth."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from math import inf

from kerode.tuning.candidate import Candidate
from kerode.tuning.gaussian_process import Process
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import score
from kerode.tuning.select import folds, ranked
from kerode.tuning.train import train_warp

Node = tuple[int, int]
_MOVES = [(0, -1), (1, 0), (-1, 0), (0, 1)]


def warps(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Climb around the first process, then try the other ones at the best node."""
    settings, policy = job.settings, job.policy
    if settings.n_layers == 1:
        return
    first, *others = (c.process for c in known if c.process)
    bar = min(score(c.marks) for c in known if not c.marks.n_refinements)
    bar += policy.head_start * job.search_is_final
    job, scores = job.on(job.search_rows), dict[Node, float]()

    def visit(node: Node) -> Generator[Candidate, None, float]:
        i, j = node
        node = i * (settings.input_map is None), j * (settings.readout_scale is None)
        if node not in scores and 0 <= i <= 4 and -2 <= j <= 3:
            found = train_warp(job, _recipe(job, first, node))
            scores[node] = score(found.marks) if found else inf
            yield from filter(None, [found])
        return scores.get(node, inf)

    starts = {}
    for node in policy.first_nodes:
        starts[node] = yield from visit(node)
    if settings.n_layers is None and min(starts.values()) > bar:
        return
    here, moves = min(starts, key=starts.__getitem__), list(_MOVES)
    while moves:
        (i, j), (di, dj) = here, moves.pop(0)
        wanted = (yield from visit(here)) - policy.worth_a_move
        if (yield from visit((i + di, j + dj))) < wanted:
            here, moves = (i + di, j + dj), list(_MOVES)

    i, j = min(scores, key=scores.__getitem__)
    for process in others:
        if not process.n_refinements or process.kernel == first.kernel:
            # A refined map has done part of the warp's work, so a milder warp suits it.
            node = (min(i, 1), min(j, 1)) if process.n_refinements else (i, j)
            yield from filter(None, [train_warp(job, _recipe(job, process, node))])


def deeper(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Retrain the leading warp twice as deep, and again while a leader folds."""
    policy, fixed, dropped = job.policy, job.settings.n_layers, list[Candidate]()
    for count in range(policy.max_deepenings):
        leader = next(c for c in ranked(known, policy, fixed) if c not in dropped)
        is_folded = folds(leader.marks, policy)
        is_due = is_folded or (job.search_is_final and count == 0)
        if not (leader.marks.is_warp and is_due):
            return
        depth = fixed or 2 * leader.recipe.n_layers
        if fixed or depth <= policy.max_layers:
            recipe = replace(leader.recipe, n_layers=depth, noise_ratio=1.0)
            found = train_warp(job.on(job.search_rows), recipe, polish=True)
            yield from filter(None, [found])
        if fixed:
            return
        dropped += [leader] * is_folded


def _recipe(job: Job, process: Process, node: Node) -> Recipe:
    return Recipe(
        process.kernel,
        process.metric.stretched(2.5 ** node[0]).input_map(),
        job.settings.readout_scale or 6 / 4.0 ** node[1],
        job.settings.n_layers or job.policy.search_layers,
    )
