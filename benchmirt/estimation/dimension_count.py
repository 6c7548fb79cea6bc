"""How many dimensions the data supports, judged on two halves of the items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmirt.analysis.dimensions.firmness import rests_on_a_pair
from benchmirt.analysis.plain_scores import part_scores
from benchmirt.analysis.statistics import correlations, explained_share
from benchmirt.common.arrays import Array, covariance, evenly_spaced, known_mean, matrix_power
from benchmirt.common.grids import Grid
from benchmirt.common.progress import track
from benchmirt.data.blocks import EVERY, Positions
from benchmirt.data.designs import MODELS_PER_DIMENSION
from benchmirt.data.parts import by_score, divide, natural_parts, plain_means
from benchmirt.data.responses import MOST_COPIES, Responses
from benchmirt.estimation.held_out_totals import choose_by_held_out_totals
from benchmirt.estimation.refits import refit_all
from benchmirt.inference.first_levels import first_levels
from benchmirt.inference.natural.level_step import LevelModel, climb_levels
from benchmirt.inference.start import sample_items, solve, solve_from, styled
from benchmirt.model.problem import Problem
from benchmirt.model.state import State, to_posterior
from benchmirt.posterior.findings import Finding
from benchmirt.posterior.parameters import Axes
from benchmirt.posterior.solution import MIN_RELIABILITY, MIN_REPLICATION, DimensionTest

# A dimension is worth a name if it explains half of one benchmark's variance, within these shares of all of theirs. The
# upper bound is lifted for the dimension that would leave the benchmarks nothing of their own.
BENCHMARK_GAIN, MIN_GAIN, ENOUGH_GAIN = 0.5, 0.02, 0.05
MIN_ITEM_GAIN = 0.1  # Without benchmarks or categories: of what fewer dimensions explain of single items.
CLOSE_REPLICATION, CLOSE_GAIN = 0.02, 0.25  # About how far these figures move with another halving of the items.
MAX_DIMS = 8
MIN_HALF_ITEMS = 4
SAMPLE_ITEMS = (1200, 8000)  # A dimension that replicates on the small sample needs no look at the large one.
SAMPLE_SAVING = 4  # A small sample that is a larger part of the whole than this saves too little to be tried.
SAMPLE_MODELS, SAMPLE_BENCHMARKS = 500, 250
TOLERANCE = 2e-5


@dataclass(frozen=True, eq=False)
class Halves:
    """The two halves' abilities (models, dims), for the models at `rows`."""

    rows: Array
    abilities: tuple[Array, Array]
    states: tuple[State, ...]
    test: DimensionTest


@dataclass(frozen=True, eq=False)
class Choice:
    """The halves in the chosen dimensions, if the items could be halved; every number tried; one that nearly won."""

    halves: Halves | None
    tests: list[DimensionTest]
    rival: int | None = None
    dims: int = 1

    def replication(self, ability: Array) -> list[float]:
        """For each reported dimension, the correlation between the two halves' versions of it."""
        if not self.halves:
            return [np.nan] * ability.shape[1]
        own = ability[self.halves.rows]
        return correlations_by_column(*(h @ np.linalg.lstsq(h, own, rcond=None)[0] for h in self.halves.abilities))

    def warnings(self) -> Iterator[Finding]:
        if self.halves and (test := self.halves.test).dims > 1 and test.replication < MIN_REPLICATION:
            n_weak = int((canonical_correlations(*self.halves.abilities) < MIN_REPLICATION).sum())
            figures = {"n_weak": n_weak, "n_dims": test.dims, "replication": test.replication}
            yield Finding("unsupported_dimension", figures)


def correlations_by_column(one: Array, other: Array) -> list[float]:
    return [float(correlations(column, other[:, [n]])[0]) for n, column in enumerate(one.T)]


def canonical_correlations(one: Array, other: Array) -> Array:
    return np.asarray(np.linalg.svd(np.linalg.qr(one)[0].T @ np.linalg.qr(other)[0], compute_uv=False))


def _split(problem: Problem, n_items: int) -> tuple[Array, list[Problem]]:
    """Halves by a hash of the scores, so that no seed, name or order has a say. A conversation stays whole."""
    if len(problem.responses.blocks) > SAMPLE_BENCHMARKS:
        ease = known_mean(plain_means(problem.responses, divide(problem.responses)), 0)
        problem = problem.of_benchmarks(
            np.sort(np.argsort(ease, kind="stable")[evenly_spaced(len(ease), SAMPLE_BENCHMARKS)])
        )
    responses = problem.responses
    if responses.copies is not None:  # Here they count as one: a dimension must matter beyond them.
        responses = replace(responses, copies=responses.copies * MOST_COPIES)
    keep = np.zeros(len(responses.models), bool)
    keep[by_score(responses)[evenly_spaced(len(keep), responses.sample_size(SAMPLE_MODELS))]] = True
    sizes = [len(block.items) for block in responses.blocks]
    sampled = sample_items(problem, n_items) if responses.n_items > n_items else [np.arange(n) for n in sizes]
    sampled, sides = [block.shuffled[at] for block, at in zip(responses.blocks, sampled, strict=True)], []
    for n, (block, within) in enumerate(zip(responses.blocks, sampled, strict=True)):
        sides.append((pd.factorize(block.clusters[within])[0] + n * block.is_total) % 2)
    described = any(len(block.item_info.columns) for block in responses.blocks)
    cut = responses.take_items if described else responses.bare_items
    halves = [cut([np.sort(w[s == side]) for w, s in zip(sampled, sides, strict=True)]) for side in (0, 1)]
    if min(half.n_items for half in halves) < max(MIN_HALF_ITEMS, problem.design.n_dims):
        return keep, []
    return keep, [problem.on(half.take_models(keep)) for half in halves]


class Targets(NamedTuple):
    """`scores` (n, models at `rows`) for the other half to explain, and whether they are single items'."""

    scores: Grid
    rows: Positions
    by_item: bool


def _targets(half: Responses) -> Targets:
    parts = [part for part in natural_parts(half, 3) if len(part.within)]
    if len(parts) > 1:
        return Targets(part_scores(half, parts).mean.T, EVERY, False)
    block = half.blocks[parts[0].block]
    return Targets(block.grid(np.sort(block.shuffled[:300])), block.rows, True)


def _fit_half(task: tuple[Problem, State | None], _: np.random.Generator) -> tuple[tuple[State, Array, float], bool]:
    """Its state, abilities and their least reliability. An `earlier` fit in one dimension saves most of the work."""
    half, earlier = task
    on_levels = 1 < half.design.n_benchmarks >= half.design.n_dims
    if earlier and on_levels:
        model, state = LevelModel.of(half), earlier
        levels = climb_levels(
            model, first_levels(model, state.levels.observed, state.levels.precision), TOLERANCE
        ).state
        axes = Axes.along(levels, np.eye(levels.n_abilities))
    else:  # Without style, free slopes would let the patterns into the levels.
        half = replace(half, design=replace(half.design, unit_slopes=on_levels))
        if earlier and half.design.n_benchmarks == 1:
            state = solve_from(half, styled(half, earlier, 0), TOLERANCE).state
        else:
            state = solve(half, TOLERANCE, most_styles=0).state
        levels, axes = state.levels, to_posterior(half, state).axes
    ability = axes.abilities(levels.latent)
    whiten = matrix_power(axes.matrix @ levels.latent_spread() @ axes.matrix.T, -0.5)
    return (state, ability, float(np.linalg.eigvalsh(whiten @ covariance(ability) @ whiten)[0])), True


def _try(keep: Array, halves: list[Problem], targets: Sequence[Targets], earlier: Halves | None = None) -> Halves:
    tasks = list(zip(halves, earlier.states if earlier else (None, None), strict=True))
    refits = refit_all("", tasks, _fit_half, cells=halves[0].usual_cells, on_gpu=halves[0].on_gpu)
    states, fits, reliabilities = zip(*refits.results, strict=True)
    both = np.all([half.responses.answered.sum(1) > 0 for half in halves], axis=0)
    both |= both.sum() <= fits[0].shape[1]
    one, other = (ability[both] - ability[both].mean(0) for ability in fits)
    shares = [explained_share(own[unseen.rows], unseen.scores) for own, unseen in zip(fits, targets[::-1], strict=True)]
    replication, explained = canonical_correlations(one, other)[-1], known_mean(np.concatenate(shares), 0)
    test = DimensionTest(
        one.shape[1],
        float(replication),
        float(explained),
        rests_on_a_pair(one) and rests_on_a_pair(other),
        max(reliabilities),
    )
    return Halves(np.flatnonzero(keep)[both], (one, other), states, test)


def _samples(problem: Problem, n_items: int) -> bool:
    return problem.responses.n_items > problem.responses.sample_size(n_items)


def _replicate(problem: Problem) -> Halves | None:
    """The problem's own dimensions on two halves; None if the items are too few to halve."""
    found, (small, large) = None, SAMPLE_ITEMS
    for n_items in (small, large) if _samples(problem, SAMPLE_SAVING * small) else (large,):
        keep, halves = _split(problem, n_items)
        found = _try(keep, halves, [_targets(half.responses) for half in halves]) if halves else None
        if not found or found.test.replication >= MIN_REPLICATION or not _samples(problem, n_items):
            break
    return found


def _judged(
    tests: list[DimensionTest], by_item: bool, n_benchmarks: int, leniency: float = 0.0
) -> tuple[int, list[DimensionTest]]:
    """The number that the rule keeps, and the tests with their gains. A `leniency` of ±1 moves the bars a little."""
    best, judged = tests[0], tests[:1]
    for test in tests[1:]:
        needed = BENCHMARK_GAIN / n_benchmarks
        needed = needed if test.dims == n_benchmarks else float(np.clip(needed, MIN_GAIN, ENOUGH_GAIN))
        needed = (MIN_ITEM_GAIN * best.explained if by_item else needed) * (test.dims - best.dims)
        judged.append(replace(test, gain=(gain := test.explained - best.explained), needed=needed))
        replicates = test.replication >= MIN_REPLICATION - leniency * CLOSE_REPLICATION
        real = not test.quirk and test.reliability >= MIN_RELIABILITY
        if replicates and real and gain >= needed * (1 - leniency * CLOSE_GAIN):
            best = test
    return best.dims, judged


def choose_dims(problem: Problem) -> Choice:
    if not problem.responses.itemised.blocks:
        dims, tests = choose_by_held_out_totals(problem, MAX_DIMS)
        return Choice(None, tests, dims=dims)
    keep, halves = _split(problem, SAMPLE_ITEMS[-1])
    if not halves:
        return Choice(None, [])
    targets = [_targets(half.responses) for half in halves]
    by_item = targets[0].by_item
    most = min(
        MAX_DIMS, len(problem.responses.models) // MODELS_PER_DIMENSION, halves[0].responses.n_items // MIN_HALF_ITEMS
    )
    tried: list[Halves] = []
    for n_dims in track(range(1, max(most, 1) + 1), "Choosing dimensions"):
        tried.append(_try(keep, [half.with_dims(n_dims) for half in halves], targets, tried[0] if tried else None))
        best, tests = _judged([found.test for found in tried], by_item, problem.design.n_benchmarks)
        if n_dims - best > 1:  # Look past one failure: two tied dimensions replicate only together.
            break
    rivals = [
        dims
        for leniency in (-1, 1)
        if (dims := _judged(tests, by_item, problem.design.n_benchmarks, leniency)[0]) != best
    ]
    return Choice(tried[best - 1], tests, rivals[0] if rivals else None, best)


def check_dims(problem: Problem) -> Choice:
    """For a number of dimensions that was asked for."""
    halves = _replicate(problem) if problem.responses.itemised.blocks else None
    return Choice(halves, [halves.test] if halves else [])
