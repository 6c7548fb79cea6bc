"""All that a fit leaves behind, as plain data: what is saved, and what every query starts from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from benchmirt.arrays import Array
from benchmirt.posterior import Axes, Posterior
from benchmirt.responses.table import Responses
from benchmirt.specs import Spec

MANIFEST = "benchmirt.json"  # Marks a folder as a saved fit.
MIN_REPLICATION = 0.9  # Two halves that correlate less do not rank the models alike.


@dataclass(frozen=True)
class Doubt:
    """A row of the `warnings` table."""

    kind: str
    model: str
    benchmark: str
    message: str


@dataclass(frozen=True)
class Trial:
    """One number of dimensions, tried on two halves of the items.

    `replication` is the weakest canonical correlation between the halves' abilities. `explained` is the share of the
    variance of one half's scores that the other's abilities explain.
    """

    dims: int
    replication: float
    explained: float


@dataclass(frozen=True)
class Record:
    """How the fit was made, and the evidence for its choices. `diagnostics` holds Pyro's ELBO or the sampler's."""

    method: str
    seed: int
    converged: bool
    trace: list[float]
    diagnostics: dict[str, float]
    dims_chosen: bool
    trials: list[Trial]
    replication: list[float]
    labels: list[str]
    versions: dict[str, str]
    doubts: list[Doubt] = field(default_factory=list)
    command: str = ""


@dataclass(frozen=True, eq=False)
class Resamples:
    """Refits on the fit's own axes.

    `ability` (resamples, models, dims) comes from other draws of items. `loadings` comes from other draws of models,
    and has (resamples, parts, dims) for each item column that divides benchmarks into parts; "" stands for none.
    """

    ability: Array | None = None
    loadings: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Fitted:
    """`posterior` is on the reported axes, to which `axes` leads from those of `guide`, the optimiser's parameters.

    `kin` (models,) gives one code to twins and to a family. `draws` holds NUTS's, on the reported axes.
    """

    responses: Responses
    spec: Spec
    posterior: Posterior
    axes: Axes
    guide: dict[str, Array]
    kin: Array
    record: Record
    resamples: Resamples = field(default_factory=Resamples)
    draws: dict[str, Array] = field(default_factory=dict)

    @property
    def dimensions(self) -> list[str]:
        return [f"d{n + 1}" for n in range(self.posterior.n_dims)]

    @cached_property
    def correlation(self) -> Array:
        """Of the dimensions, whose variances are 1."""
        return self.posterior.ability_spread()

    @cached_property
    def independent_per_block(self) -> Array:
        """The number of unrelated models that ran each block."""
        return np.array([len(np.unique(self.kin[block.rows])) for block in self.responses.blocks])

    @property
    def n_independent(self) -> int:
        return len(np.unique(self.kin))
