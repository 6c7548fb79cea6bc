"""Specs: which IRT model to fit, and what that means for a given set of responses."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmirt.arrays import Array
from benchmirt.errors import InputError
from benchmirt.phrases import listing, nearest
from benchmirt.responses.settings import lookup, matches
from benchmirt.responses.table import Responses

Structure = Literal["exploratory", "rasch", "2pl", "confirmatory", "bifactor"]
TEXTBOOK = ("rasch", "2pl")
NAMED = ("confirmatory", "bifactor")


@dataclass(frozen=True, kw_only=True)
class Spec:
    """Which IRT model to fit.

    Attributes:
        name: What `validate` and the report call it; a file's stem by default.
        structure: `exploratory`, `rasch`, `2pl`, `confirmatory` or `bifactor`.
        dims: The number of exploratory dimensions; `None` chooses it from the data.
        dimensions: For `confirmatory` and `bifactor`, each dimension's benchmarks (names or globs). By default
            there is one dimension per claim.
        guessing: The chance of a right answer by luck, per benchmark (name or glob).
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str = ""
    structure: Structure = "exploratory"
    dims: int | None = None
    dimensions: dict[str, list[str]] = field(default_factory=dict)
    guessing: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.structure not in ("exploratory", *TEXTBOOK, *NAMED):
            raise InputError(
                f"structure {self.structure} is unknown; choose exploratory, {', '.join(TEXTBOOK + NAMED)}"
            )
        if self.dims is not None and (self.structure != "exploratory" or self.dims < 1):
            raise InputError("`dims` must be 1 or more, and only the exploratory structure takes it")
        if self.dimensions and self.structure not in NAMED:
            raise InputError("only the confirmatory and bifactor structures take `dimensions`")
        if not all(0 <= floor < 1 for floor in self.guessing.values()):
            raise InputError("a `guessing` floor must be at least 0 and below 1")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Spec":
        """Read a TOML spec."""
        from benchmirt.toml_files import read_toml

        spec = read_toml(Path(path), cls, "docs/specs.md")
        named: dict[str, Any] = {**vars(spec), "name": spec.name or Path(path).stem}
        return cls(**named)


@dataclass(frozen=True, eq=False)
class Design:
    """A spec worked out for one set of responses.

    `free` (benchmarks, dims) marks the slopes that are estimated. `weights` scales large benchmarks down, and
    `floors` holds each benchmark's guessing floor. `labels` is empty unless the spec names the dimensions.
    """

    structure: Structure
    free: Array
    weights: Array
    floors: Array
    labels: tuple[str, ...] = ()

    @property
    def n_dims(self) -> int:
        return int(self.free.shape[1])

    @property
    def textbook(self) -> bool:
        """One item prior for all benchmarks, no scaling and no specific term."""
        return self.structure in TEXTBOOK

    @property
    def learns_ability_spread(self) -> bool:
        """Rasch fixes its slopes, and a confirmatory model its zeros, so their abilities cannot be N(0, I)."""
        return self.structure in ("rasch", "confirmatory")

    def unweighted(self) -> "Design":
        """For a sampler, which would take a scaled-down item prior for a wider one."""
        return replace(self, weights=np.ones_like(self.weights))

    def exploratory(self, n_dims: int) -> "Design":
        return Design("exploratory", np.ones((len(self.free), n_dims), bool), self.weights, self.floors)


def make_design(spec: Spec, responses: Responses, n_dims: int = 1) -> Design:
    """`n_dims` counts only for the exploratory structure."""
    sizes = np.array([len(block.items) for block in responses.blocks])
    shares = responses.judge_shares
    weights = shares if spec.structure in TEXTBOOK else shares * np.minimum(1, responses.median_size / sizes)
    labels: tuple[str, ...] = ()
    if spec.structure in NAMED:
        labels, free = _named_dimensions(spec, responses)
    else:
        free = np.full((len(sizes), 1 if spec.structure in TEXTBOOK else n_dims), spec.structure != "rasch")
    return Design(spec.structure, free, weights, _floors(spec, responses), labels)


def _require_match(spec: Spec, key: str, pattern: str, names: list[str]) -> None:
    if not any(matches(name, [pattern]) for name in names):
        raise InputError(f"Spec {spec.name}: no benchmark matches {pattern} in `{key}`. {nearest(pattern, names)}")


def _named_dimensions(spec: Spec, responses: Responses) -> tuple[tuple[str, ...], Array]:
    names = [block.benchmark for block in responses.blocks]
    if spec.dimensions:
        for patterns in spec.dimensions.values():
            for pattern in patterns or ["(nothing)"]:
                _require_match(spec, "dimensions", pattern, names)
        labels = tuple(spec.dimensions)
        free = np.array([[matches(name, spec.dimensions[label]) for label in labels] for name in names])
    else:
        labels = tuple(sorted({block.claims for block in responses.blocks} - {""}))
        free = np.array([[block.claims == label for label in labels] for block in responses.blocks], bool)
    remedy = "Give --claims BENCHMARK=VALUE, or list the benchmarks under [dimensions] in the spec."
    if spec.structure == "bifactor":
        if not labels or free.all(0).any():
            raise InputError(f"A bifactor spec needs groups of benchmarks, each smaller than the suite. {remedy}")
        return ("general", *labels), np.column_stack([np.ones(len(names), bool), free])
    if homeless := [name for name, row in zip(names, free, strict=True) if not row.any()]:
        raise InputError(f"A confirmatory spec needs a dimension for {listing(homeless)}. {remedy}")
    return labels, free


def _floors(spec: Spec, responses: Responses) -> Array:
    names = [block.benchmark for block in responses.blocks]
    for pattern in spec.guessing:
        _require_match(spec, "guessing", pattern, names)
    as_text = {pattern: str(floor) for pattern, floor in spec.guessing.items()}
    floors = np.array([float(lookup(as_text, name) or 0) for name in names])
    for block, floor in zip(responses.blocks, floors, strict=True):
        if floor and block.scale.likelihood != "bernoulli":
            raise InputError(
                f"Spec {spec.name}: a guessing floor needs right-or-wrong scores, and {block.name} has "
                f"{block.scale.describe()}. Set its floor to 0 under [guessing]."
            )
    return floors
