"""Which models are not independent evidence, and which cannot be compared at all."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmirt.arrays import Array, evenly_spaced
from benchmirt.posterior import Posterior
from benchmirt.responses.table import Responses

TWIN_DISTANCE = 0.05  # Of the disagreement expected between two unrelated models of that level.
MIN_SURPRISES = 15  # Answers that ability does not predict; by chance two models share them all once in millions.
MAX_ITEMS = 1500
WINDOW = 384  # Twins have nearly the same mean, so each model is compared with its neighbours by mean.
MIN_KIN_GROUPS = 5  # Resampling fewer groups than this tells nothing.


@dataclass(frozen=True, eq=False)
class Twins:
    """Pairs (n, 2) of models that answer alike beyond chance, and on which benchmarks (n, benchmarks)."""

    pairs: Array
    on: Array


def components(n: int, links: Iterable[tuple[int, int]]) -> Array:
    """A code per node, shared by those that are linked."""
    parent = list(range(n))

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = node = parent[parent[node]]
        return node

    for one, other in links:
        parent[root(one)] = root(other)
    return np.asarray(pd.factorize(np.array([root(node) for node in range(n)]))[0])


def _twins_on(responses: Responses, posterior: Posterior, n: int) -> Array:
    block = responses.blocks[n]
    within = evenly_spaced(len(block.items), MAX_ITEMS)
    expected = posterior.expected(n, responses.spans[n], block.rows, within)
    unit = block.scale.to_unit(block.scores[within]).astype(np.float32)
    unit = np.where(np.isnan(unit), expected, unit)
    squares = (unit - expected) ** 2
    chance = 2 * squares.sum(0)
    surprises = np.minimum(squares.sum(0) ** 2 / np.maximum((squares**2).sum(0), 1e-12), (squares > 0.01).sum(0))
    varied = (unit != np.median(unit, 0)).sum(0) >= MIN_SURPRISES
    order = np.argsort(unit.mean(0), kind="stable")
    order = order[((surprises >= MIN_SURPRISES) & varied)[order]]
    unit, chance = unit.T[order], chance[order]
    lengths = (unit**2).sum(1)
    found = [np.empty((0, 2), int)]
    for start in range(0, len(order), WINDOW):
        these, near = slice(start, start + WINDOW), slice(start, start + 2 * WINDOW)
        distance = lengths[these, None] + lengths[near] - 2 * unit[these] @ unit[near].T
        close = np.triu(distance <= TWIN_DISTANCE * np.minimum(chance[these, None], chance[near]), 1)
        found.append(block.rows[order[start + np.argwhere(close)]])
    return np.sort(np.concatenate(found), axis=1)


def find_twins(responses: Responses, posterior: Posterior) -> Twins:
    found = [_twins_on(responses, posterior, n) for n in range(len(responses.blocks))]
    pairs, which = np.unique(np.concatenate(found), axis=0, return_inverse=True)
    on = np.zeros((len(pairs), len(found)), bool)
    on[which.ravel(), np.repeat(np.arange(len(found)), [len(part) for part in found])] = True
    return Twins(pairs, on)


def kin_codes(responses: Responses, twins: Twins) -> Array:
    """One code for a `family`, and for models that are twins on at least half of the items that both ran."""
    shared = np.minimum(*responses.answered[twins.pairs.T])
    links = twins.pairs[2 * (shared * twins.on).sum(1) >= shared.sum(1)].tolist()
    if "family" in responses.model_info:
        for members in responses.model_info.groupby("family").indices.values():
            links += [(members[0], member) for member in members[1:]]
    return components(len(responses.models), links)


def resampling_units(kin: Array) -> Array:
    return kin if kin.max() + 1 >= MIN_KIN_GROUPS else np.arange(len(kin))


def connected_groups(responses: Responses) -> Array:
    """A code per model, shared by those that common items link; 0 for the largest group."""
    links: set[tuple[int, int]] = set()
    for block in responses.blocks:
        if not block.has_gaps:
            links.update((block.rows[0], row) for row in block.rows)
            continue
        known = ~np.isnan(block.scores)
        first = known.argmax(1)
        for column in np.unique(first):
            links.update((int(block.rows[column]), row) for row in block.rows[known[first == column].any(0)])
    codes = components(len(responses.models), links)
    return np.asarray(np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes])
