"""Small benchmarks, or parts of them, laid end to end, so that one array operation serves them all."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from benchmirt.common.arrays import Array, evenly_spaced, products_by_span
from benchmirt.common.grids import Grid
from benchmirt.common.workers import in_threads
from benchmirt.data.blocks import EVERY, Block, Positions
from benchmirt.data.parts import Part, divide
from benchmirt.data.responses import Responses

BATCH_CELLS = 2**17  # The working arrays then stay in a CPU's cache.

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Batch:
    """`parts` of some `blocks`, which have the same models and scale. `numbers` places them among all the parts.

    A part that is large or sparse, a total, or made of conversations is a batch by itself.
    """

    parts: list[Part]
    blocks: list[Block]
    numbers: list[int]

    @classmethod
    def of_block(cls, responses: Responses, n: int) -> "Batch":
        return cls([divide(responses)[n]], [responses.blocks[n]], [n])

    @property
    def block(self) -> Block:
        """For what they have in common."""
        return self.blocks[0]

    @cached_property
    def benchmarks(self) -> Array:
        return np.array([part.block for part in self.parts])

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(part.items) for part in self.parts])

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise([0, *self.sizes.cumsum().tolist()])]

    @cached_property
    def items(self) -> Array:
        """Among all the items."""
        return np.concatenate([part.items for part in self.parts])

    @property
    def clusters(self) -> Array:
        return self.block.clusters[self.parts[0].within] if len(self.parts) == 1 else np.arange(len(self.items))

    def joined(self, values_of: Callable[[Block], Grid]) -> Grid:
        """Of an array that each block has a row of per item. May be that array itself."""
        pieces = [
            values_of(block) if len(part.within) == len(block.scores) else values_of(block)[part.within]
            for part, block in zip(self.parts, self.blocks, strict=True)
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    @cached_property
    def scores(self) -> Grid:
        return self.joined(lambda block: block.scores)

    def grid(self, columns: Positions = EVERY) -> Grid:
        """As `Block.grid`."""
        every = isinstance(columns, slice) or len(columns) == len(self.block.rows)
        return self.block.scale.to_unit(self.scores if every else self.scores[:, columns])

    def sums(self, values: Grid, dtype: type | None = None) -> Array:
        """(parts, ...), from a row per item."""
        if len(self.parts) == 1:
            return np.asarray(values.sum(0, dtype=dtype))[None]
        return np.add.reduceat(values, self.sizes.cumsum() - self.sizes, dtype=dtype)

    def means(self, values: Array) -> Array:
        return np.asarray((self.sums(values, float).T / self.sizes).T)

    def quantiles(self, values: Array, shares: Sequence[float]) -> Array:
        """(parts, shares), from a value per item."""
        ordered = values[np.lexsort((values, np.repeat(np.arange(len(self.parts)), self.sizes)))]
        places = (self.sizes.cumsum() - self.sizes)[:, None] + np.outer(self.sizes - 1, shares)
        return np.asarray(np.interp(places, np.arange(len(ordered)), ordered))

    def each(self, values: Array) -> Array:
        """From a row per part, what broadcasts to a row per item."""
        return values if len(self.parts) == 1 else np.repeat(values, self.sizes, 0)

    def products(self, of_items: Array, of_models: Array) -> Array:
        """(items, models): the dot products of each item's row and its part's rows in (parts, models, n)."""
        return products_by_span(of_items, self.spans, of_models.mT)

    def sample(self, most: int) -> "Batch":
        """With at most so many items of each part."""
        if self.sizes.max() <= most:
            return self
        return replace(self, parts=[part.take(evenly_spaced(len(part.items), most)) for part in self.parts])

    def chunks(self) -> Iterator["Batch"]:
        """A large part, in pieces."""
        n_chunks = min(1 + self.block.n_cells // BATCH_CELLS, len(self.items)) if len(self.parts) == 1 else 1
        for start, end in pairwise([*evenly_spaced(len(self.items), n_chunks), len(self.items)]):
            yield replace(self, parts=[self.parts[0].take(slice(start, end))]) if n_chunks > 1 else self


def batched(responses: Responses, parts: Sequence[Part], kinds: Sequence[Hashable] = ()) -> list[Batch]:
    """Only blocks of equal `kinds` share a batch."""
    room, batches = BATCH_CELLS // len(responses.models), list[list[int]]()
    filling: dict[Hashable, tuple[list[int], int]] = {}
    for n, part in enumerate(parts):
        block = responses.blocks[part.block]
        alone = block.is_sparse or block.is_total or "conversation" in block.item_info
        key = n if alone else (block.rows.tobytes(), block.scale, kinds[part.block] if kinds else None)
        numbers, n_items = filling.get(key, ([], 0))
        if not numbers or n_items + len(part.items) > room:
            numbers, n_items = [], 0
            batches.append(numbers)
        numbers.append(n)
        filling[key] = numbers, n_items + len(part.items)
    return [Batch([parts[n] for n in own], [responses.blocks[parts[n].block] for n in own], own) for own in batches]


def _over_batches(job: Callable[[Batch], Result], batches: Sequence[Batch], cells: float = 0) -> Iterator[Result]:
    """Each job gets a copy, so that the scores that it joins are let go. By default, `cells` counts those scores."""
    cells = cells or sum(len(batch.items) * len(batch.block.rows) for batch in batches) / max(len(batches), 1)
    return in_threads(lambda batch: job(replace(batch)), batches, cells)


def per_part(job: Callable[[Batch], Sequence[Result]], batches: Sequence[Batch], cells: float = 0) -> list[Result]:
    """From a `job` that has a result for each part of a batch, those of all the parts in order."""
    found: dict[int, Result] = {}
    for batch, results in zip(batches, _over_batches(job, batches, cells), strict=True):
        found.update(zip(batch.numbers, results, strict=True))
    return [found[n] for n in sorted(found)]


def per_item(job: Callable[[Batch], dict[str, Array]], batches: Sequence[Batch]) -> dict[str, Array]:
    """From a `job` that has columns for a batch's items, those of all the items in order."""
    found, order = list(_over_batches(job, batches)), np.argsort(np.concatenate([batch.items for batch in batches]))
    return {name: np.concatenate([columns[name] for columns in found])[order] for name in found[0]}
