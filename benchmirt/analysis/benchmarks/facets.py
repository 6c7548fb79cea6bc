"""Facets: groups of a benchmark's items that measure something that the rest does not, from the scores alone.

Items are clustered by who does better on them than their level predicts. A division is found on half of the families
and judged on the rest, both ways round, so that neither chance nor a family's quirk makes one.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmirt.analysis.items.regressions import LEVEL_PRIOR, model_levels, regress_items, standard
from benchmirt.analysis.models.families import MIN_FAMILIES, NEAR_COPY, likeness
from benchmirt.analysis.plain_scores import MIN_RELIABILITY, mean_and_noise
from benchmirt.analysis.statistics import additive_residuals, cluster_sums, correlations, spearman
from benchmirt.common.arrays import Z95, Array, evenly_spaced, known_mean, ratio, rows_vary, zero_gaps
from benchmirt.common.clusters import k_means
from benchmirt.data.parts import Part, divide
from benchmirt.data.responses import Responses
from benchmirt.posterior.solution import Solution

MIN_SHARE, MIN_ITEMS = 0.1, 10  # A smaller group is a few faulty items.
MIN_MODELS = 20
MAX_MODELS, MAX_ITEMS = 400, 4000
MAX_FACETS = 4
RELIABLE_GAP = 0.8  # Of the gap between two facets' scores: the usual bar for reporting a score of its own.
MAX_AGREEMENT = 0.5  # Groups that surely correlate less, noise allowed for, share under a quarter of their variance.
DISTINCT = 0.85  # The usual bound on a corrected correlation for two scales to count as different (Henseler, 2015).
SAME = 0.98  # Groups that correlate this well measure one thing, however surely they can be told apart.
ROUGH_GAP = 0.6  # Enough for groups that correlate so little.
DIFFICULTY_BANDS = 5
ODD_SHARE = 0.03  # The models with the widest gaps do not count, so that a few odd runs make no facet.
COMPONENTS, RESTARTS = 3, 8


@dataclass(frozen=True, eq=False)
class Facets:
    """Per item: its facet's `codes`, 0 for the largest, and how `typical` of it the item is.

    `agreement` is the correlation across the main division, with noise allowed for, among models that did not find it.
    """

    codes: Array
    typical: Array
    agreement: float
    n_models: float

    @property
    def matter(self) -> bool:
        """Whether they surely rank the models differently enough to be reported apart."""
        return _at_most(self.agreement, self.n_models) < DISTINCT


@dataclass(frozen=True, eq=False)
class Division:
    """`lean` is positive for the items of one side and negative for the other's; 0 for a constant item."""

    lean: Array
    agreement: float
    far_apart: bool


def _at_most(agreement: float, n_models: float) -> float:
    return float(np.tanh(np.arctanh(agreement) + Z95 / np.sqrt(n_models - 6)))


def _witnesses(unit: Array) -> Array:
    """Columns of models from all levels, weakest first, without near copies, whose shared luck looks like a facet."""
    by_level = np.argsort(known_mean(unit, 0), kind="stable")
    columns = by_level[evenly_spaced(len(by_level), MAX_MODELS)]
    residuals = additive_residuals(unit[np.ix_(evenly_spaced(len(unit), MAX_ITEMS), columns)])
    alike = likeness(residuals, residuals) > NEAR_COPY
    kept = np.zeros(len(columns), bool)
    for n in range(len(columns)):
        kept[n] = not alike[n, kept].any()
    return np.asarray(columns[kept])


def _patterns(residuals: Array, level: Array) -> Array:
    """Of unit length, and free of any smooth trend in the level: a curve's misfit would tell easy items from hard."""
    rank = standard(pd.Series(level).rank().to_numpy())
    trends = np.linalg.qr(np.column_stack([np.ones(len(level)), level, rank**2, rank**3]))[0]
    patterns = residuals - residuals @ trends @ trends.T
    return np.asarray(patterns / np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-6))


def _leans(sample: Array, patterns: Array, n: int) -> list[Array]:
    """For each of `n` clusters of the `sample`, how much nearer each of the `patterns` is to it than to any other."""
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -COMPONENTS:]
    centres = k_means(sample @ axes, n, RESTARTS)
    nearness = patterns @ axes @ centres.T - (centres**2).sum(1) / 2
    return [nearness[:, own] - np.delete(nearness, own, 1).max(1) for own in range(n if n > 2 else 1)]


def _gap_reliability(patterns: Array, side: Array, bands: Array, clusters: Array) -> float:
    """Of the models' gaps between the two sides, among items of like difficulty."""
    contrast = side - pd.Series(side, dtype=float).groupby(bands).transform("mean").to_numpy()
    terms = cluster_sums(contrast[:, None] * patterns, clusters)
    squares, noise = terms.sum(0) ** 2, (terms**2).sum(0)
    usual = np.argsort(squares)[: -max(round(ODD_SHARE * len(squares)), 1)]
    return 1 - float(ratio(noise[usual].sum(), squares[usual].sum(), 1.0))


def _agreement(unit: Array, side: Array, clusters: Array) -> float:
    sides = [mean_and_noise(unit[items], clusters[items])[:2] for items in (side, ~side)]
    reliabilities = [1 - ratio(known_mean(n, 0), known_mean((m - known_mean(m, 0)) ** 2, 0), 1) for m, n in sides]
    (one, _), (other, _) = sides
    # Easy and hard items of one ability lie on a curve, which ranks see through.
    agreement = np.fmax(correlations(one, other[:, None])[0], spearman(one, other))
    return float(np.clip(agreement / np.sqrt(np.prod(np.fmax(reliabilities, MIN_RELIABILITY))), -0.999, 0.999))


def _misplaced(unit: Array, lean: Array) -> Array:
    """Items that go against their own side and with the other. Residuals hide that where the sides are opposed."""
    one, other = (correlations(known_mean(unit[side], 0), unit.T) for side in (lean > 0, lean < 0))
    return np.asarray((one * other < 0) & (one * lean < 0))


def _divide(unit: Array, clusters: Array, odd: Array, n_models: float) -> Division | None:
    """`odd` marks one half of the models."""
    varies = rows_vary(unit)
    within = np.flatnonzero(varies)[evenly_spaced(int(varies.sum()), MAX_ITEMS)]
    if len(within) < 2 * MIN_ITEMS:
        return None
    level = standard(model_levels(unit))
    design = np.column_stack([np.ones(len(level)), level])
    sample, least = unit[within], max(MIN_ITEMS, MIN_SHARE * len(within))
    residuals = np.nan_to_num(sample - regress_items(sample, design, *LEVEL_PRIOR).expected)
    bands = np.argsort(np.argsort(known_mean(sample, 1))) * DIFFICULTY_BANDS // len(sample)
    # Items that all of a half got right have the same residuals there, and would pass for a facet.
    halves = [
        (half, _patterns(residuals[:, half], level[half]) * rows_vary(sample[:, half])[:, None]) for half in (odd, ~odd)
    ]
    found = []
    for (_, train), (held_out, test) in (halves, halves[::-1]):
        # With three clusters, one can take up a quirk of these models and leave the others to the facets.
        sides = [lean > 0 for n in (2, 3) for lean in _leans(train, train, n)]
        sides = [side for side in sides if min(side.sum(), (~side).sum()) >= least]
        gaps = [_gap_reliability(test, side, bands, clusters[within]) for side in sides]
        if max(gaps, default=0) < ROUGH_GAP:
            return None
        found.append((max(gaps), _agreement(sample[:, held_out], sides[int(np.argmax(gaps))], clusters[within])))
    reliability, agreement = np.mean(found, 0)
    far_apart = _at_most(agreement, n_models) < MAX_AGREEMENT
    if agreement >= SAME or not (far_apart or reliability >= RELIABLE_GAP):
        return None
    patterns = whole = _patterns(residuals, level)
    if len(within) < varies.sum():
        whole = _patterns(
            np.nan_to_num(unit[varies] - regress_items(unit[varies], design, *LEVEL_PRIOR).expected), level
        )
    lean = np.zeros(len(unit))
    lean[varies] = _leans(patterns, whole, 2)[0]
    lean[_misplaced(unit, lean)] *= -1
    smaller = min((lean[within] > 0).sum(), (lean[within] < 0).sum())
    return Division(lean, float(agreement), far_apart) if smaller >= least else None


def find_facets(unit: Array, clusters: Array, families: Array, weights: Array) -> Facets | None:
    """`families` and `weights` give each column's family, and how much of an unrelated model it is worth.

    A facet is divided again only into parts that are far apart.
    """
    columns = _witnesses(unit)
    unit, own = unit[:, columns], pd.factorize(families[columns])[0]
    n_models = np.maximum(np.bincount(own, weights[columns]), 1).sum()
    odd = (own if own.max() + 1 >= MIN_FAMILIES else np.arange(len(own))) % 2 == 1
    if n_models < MIN_MODELS or min(odd.sum(), (~odd).sum()) < MIN_MODELS / 3:
        return None
    codes, typical, agreements, pending = np.zeros(len(unit), int), np.zeros(len(unit)), list[float](), [0]
    while pending and codes.max() + 1 < MAX_FACETS:
        items = np.flatnonzero(codes == (code := pending.pop(0)))
        division = _divide(unit[items], clusters[items], odd, n_models)
        if division and (division.far_apart or not agreements):
            lean = division.lean if (division.lean > 0).sum() < (division.lean < 0).sum() else -division.lean
            pending += [code, codes.max() + 1]
            codes[items[lean > 0]], typical[items] = pending[-1], np.abs(lean)
            agreements.append(division.agreement)
    by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return Facets(by_size[codes], typical, agreements[0], float(n_models)) if agreements else None


def facets_of(solution: Solution, part: Part) -> Facets | None:
    block, families = solution.sound.blocks[part.block], solution.families
    if block.is_sparse:  # No two items share enough models to be found alike.
        return None
    if len(block.rows) < MIN_MODELS or len(part.within) < 2 * MIN_ITEMS:
        return None
    # Items and models go in an order that their scores decide, so that no name has a say.
    order, unit = np.argsort(np.argsort(block.shuffled)[part.within]), block.unit(part.within)
    columns = np.lexsort((np.linspace(1, 2, len(order)) @ zero_gaps(unit[order]), known_mean(unit, 0).round(7)))
    unit, rows = unit[order][:, columns], block.rows[columns]
    found = find_facets(unit, block.clusters[part.within][order], families.codes[rows], families.item_weight[rows])
    return found and replace(found, codes=found.codes[np.argsort(order)], typical=found.typical[np.argsort(order)])


def facet_parts(responses: Responses, facets: list[Facets | None]) -> list[Part]:
    """Each benchmark's facets; or the whole of it, with an empty value."""
    parts = []
    for whole, found in zip(divide(responses), facets, strict=True):
        if found:
            codes = range(found.codes.max() + 1)
            parts += [replace(whole.take(found.codes == code), value=f"f{code + 1}") for code in codes]
        else:
            parts.append(replace(whole, value=""))
    return parts


def facet_column(responses: Responses) -> str:
    """A column of the user's own keeps its name."""
    return "found_facet" if any("facet" in block.item_info for block in responses.blocks) else "facet"


def with_facet_column(solution: Solution, facets: list[Facets | None]) -> Solution:
    column, responses = facet_column(solution.responses), solution.responses
    blocks = (
        replace(block, item_info=block.item_info.assign(**{column: [f"f{code + 1}" for code in found.codes]}))
        if found
        else block
        for block, found in zip(responses.blocks, facets, strict=True)
    )
    return replace(solution, responses=replace(responses, blocks=tuple(blocks)))
