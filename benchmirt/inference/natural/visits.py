"""A visit to some tiles: their cells' sums between compiled loops over their items, for every kind of score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmirt.common.arrays import Array
from benchmirt.inference.natural import kernel
from benchmirt.inference.natural.logits import Panels, features_of, places, triangle
from benchmirt.model.likelihoods.base import PerCell, Terms
from benchmirt.model.observations import Tile
from benchmirt.model.problem import Problem
from benchmirt.model.state import State

F = np.float32
# The quadratic behind a step holds only so far: in any parameter, and in what that adds to any model's logit.
MAX_STEP, MAX_LOGIT_STEP = 2.0, 6.0
COVARIANCE_DAMPING = 0.8  # Undamped, a saturated item's mean and variance chase each other.


@dataclass(frozen=True, eq=False)
class Gathered:
    """From some tiles: their items' share of the objective; and per tile, its rows of `Round`'s sums.

    `stretch_sums` (tiles, parameters, 2) add up the diagonals of the cells' precision times an item's covariance, and
    of that precision alone. `auxiliary` is each tile's `Terms.auxiliary`.
    """

    value: float
    group_sums: Array
    stretch_sums: Array
    run_sums: list[Array]
    auxiliary: list[tuple[Array, Array] | None]


class _Cells(NamedTuple):
    """Per item, the sums of value, gradient, precision and any positive precision; and the terms of the cells.

    `taken` is what negative curvature took from the positive.
    """

    item_sums: Array
    terms: Terms
    taken: PerCell | None


class Visitor:
    """Moves `item` and `item_cov`, which start as copies of the state's. Visits to different batches may overlap."""

    def __init__(self, problem: Problem, state: State, panels: Panels, prior_table: Array, rate: float) -> None:
        self.state, self.panels, self.prior_table, self.moves = state, panels, prior_table.T, rate > 0
        self.item, self.item_cov = state.item.copy(), state.item_cov.copy()
        self.weights, self.place = problem.design.weights, places(len(self.item))
        self.limit = MAX_LOGIT_STEP / np.abs(panels.regressors).max(2).T.clip(min=MAX_LOGIT_STEP / MAX_STEP)
        self.mixed = not all(likelihood.concave for likelihood in problem.likelihoods)
        self.pull = problem.per_item(state.pull) * problem.item_share
        self.rate = F(rate) * (~problem.frozen.items if problem.frozen else np.ones(self.item.shape[1], F))

    def __call__(self, tiles: Sequence[Tile]) -> Gathered:
        """The tiles follow one another, so that all but their cells' work is done for them at once."""
        items, of_tile = slice(tiles[0].items.start, tiles[-1].items.stop), [tile.benchmark for tile in tiles]
        spans = [slice(tile.items.start - items.start, tile.items.stop - items.start) for tile in tiles]
        mean, cov = self.item[:, items].copy(), self.item_cov[..., items].copy()
        (size, count), sizes = mean.shape, np.array([tile.n_items for tile in tiles])
        features, prior = features_of(mean, cov), np.repeat(self.prior_table[:, of_tile], sizes, 1)
        cells = [self._cells(tile, mean[:, span], features[:, span]) for tile, span in zip(tiles, spans, strict=True)]
        sums, work = np.concatenate([own.item_sums for own in cells], 1), np.empty((2, count), F)
        value, gradient, totals = sums[0], sums[1 : 1 + size], sums[1 + size : 1 + size + len(features)]

        kernel.invert(cov.copy(), work)
        value += (np.log(work[0]) + (size - prior[-1])) / 2
        kernel.add_priors(mean, cov, prior, totals, gradient, value)
        moved, precision = np.zeros_like(mean), totals[self.place]
        if self.moves:
            target = metric = self._inverse(precision, prior, work)
            if len(positive := sums[1 + size + len(features) :]):
                metric = self._inverse(positive[self.place], prior, work)
                target = np.where((target.diagonal() < kernel.MAX_WIDENING * metric.diagonal()).all(1), target, metric)
            np.einsum("abn,bn->an", metric, gradient - self.pull[:, items], out=moved)
            moved *= self.rate[items] / (np.abs(moved) / np.repeat(self.limit[:, of_tile], sizes, 1)).max(0, initial=1)
            mean += moved
            target -= cov
            target *= COVARIANCE_DAMPING * self.rate[items]
            cov += target
            self.item[:, items], self.item_cov[..., items] = mean, cov

        n_packed, weights = size * (size - 1) // 2, self.weights[of_tile]
        share = np.repeat(weights.astype(F), sizes)
        stretching = np.stack([np.einsum("abn,abn->an", precision, cov), precision.diagonal().T])
        coupling = cov[:-1] + mean[:-1, None] * moved
        cov += mean[:, None] * mean  # From here on, the second moments.
        factors = np.concatenate([cov[triangle(size - 1)], coupling.reshape(-1, count)])
        factors *= share
        slopes, runs = mean[:-1] * share, []
        for tile, span, own in zip(tiles, spans, cells, strict=True):
            found = [tile.model_sums(slopes[:, span], own.terms.gradient)]
            found += [tile.model_sums(factors[:, span], own.terms.curvature)]
            found += [] if own.taken is None else [tile.model_sums(factors[:n_packed, span], own.taken)]
            runs.append(np.concatenate(found))
        starts = sizes.cumsum() - sizes
        moments = (np.add.reduceat(rows, starts, 1) for rows in (mean, cov.reshape(-1, count)))
        by_tile = (np.vstack([sizes, *moments]) * weights).T, (np.add.reduceat(stretching, starts, 2) * weights).T
        return Gathered(float(value.astype(float) @ share), *by_tile, runs, [own.terms.auxiliary for own in cells])

    def _cells(self, tile: Tile, mean: Array, features: Array) -> _Cells:
        terms, weighted, size = (
            self.panels.terms(tile, self.state, mean, features),
            self.panels.weighted(tile),
            len(mean),
        )
        sums = [tile.item_sums(weighted[size - 1 : size], terms.value), tile.item_sums(weighted[:size], terms.gradient)]
        sums.append(tile.item_sums(weighted[size:], terms.curvature))
        n_packed = size * (size + 1) // 2
        if tile.likelihood.concave:
            return _Cells(np.concatenate(sums + [sums[-1][:n_packed]] * self.mixed), terms, None)
        positive = terms.curvature.clip(min=0)
        sums.append(tile.item_sums(weighted[size : size + n_packed], positive))
        return _Cells(np.concatenate(sums), terms, positive - terms.curvature)

    def _inverse(self, precision: Array, prior: Array, work: Array) -> Array:
        """Of the cells' precision plus the prior's."""
        matrices = np.add(precision, prior[len(precision) : -1].reshape(precision.shape), order="C")
        kernel.invert(matrices, work)
        return np.asarray(matrices)
