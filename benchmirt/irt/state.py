"""The parameters of the guide, which every variational method optimises."""

from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from benchmirt.arrays import Array
from benchmirt.irt.problem import Problem, Tile
from benchmirt.posterior import Posterior

Shape = TypeVar("Shape", Tensor, Array)


@dataclass(frozen=True, eq=False)
class State:
    """With K = dims + 1 parameters per item, and G item priors (one per benchmark, or one for all):

    `ability` (dims, models), `ability_cov` (dims, dims, models), `item` (K, items) and `item_cov` (K, K, items) are
    Gaussians. The rest are point estimates: `group_mean` (G, K), `group_cov` (G, K, K), `pooled_mean` (K,),
    `pooled_cov` (K, K), the abilities' prior covariance `spread`, and per benchmark its likelihood's shape, as a first
    row for the benchmark and, if items have their own, a row of offsets for each.
    """

    ability: Tensor
    ability_cov: Tensor
    item: Tensor
    item_cov: Tensor
    group_mean: Tensor
    group_cov: Tensor
    pooled_mean: Tensor
    pooled_cov: Tensor
    spread: Tensor
    shapes: tuple[Tensor, ...]

    def tensors(self) -> dict[str, Tensor]:
        named = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "shapes"}
        return named | {f"shape_{n}": shape for n, shape in enumerate(self.shapes)}

    @classmethod
    def from_tensors(cls, named: dict[str, Tensor]) -> "State":
        plain = {name: value for name, value in named.items() if not name.startswith("shape_")}
        return cls(**plain, shapes=tuple(named[f"shape_{n}"] for n in range(len(named) - len(plain))))

    def to_arrays(self) -> dict[str, Array]:
        return {name: value.detach().cpu().numpy() for name, value in self.tensors().items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], device: torch.device) -> "State":
        return cls.from_tensors({name: torch.tensor(value, device=device) for name, value in arrays.items()})

    def beyond(self, previous: "State", share: float) -> "State":
        """Further along the line from `previous` to here."""
        before = previous.tensors()
        return self.from_tensors(
            {name: now.lerp(before[name], -share) if now.numel() else now for name, now in self.tensors().items()}
        )

    def shape_for(self, tile: Tile) -> Tensor:
        shape: Tensor = item_shapes(self.shapes[tile.benchmarks.start], tile.within)
        return shape


def item_shapes(shape: Shape, items: slice = slice(None)) -> Shape:
    """A likelihood's parameters for some of its benchmark's items, or one row that serves them all."""
    own: Shape = shape if len(shape) == 1 else shape[:1] + shape[1:][items]
    return own


def to_numpy(values: Tensor) -> Array:
    """With the stacking axis first."""
    return np.ascontiguousarray(values.detach().movedim(-1, 0).cpu().numpy(), dtype=float)


def to_posterior(problem: Problem, state: State) -> Posterior:
    """Without specific terms."""
    item, item_cov = problem.in_force(state.item, state.item_cov)
    curves = tuple(
        likelihood.curve(item_shapes(shape).double().cpu().numpy())
        for likelihood, shape in zip(problem.likelihoods, state.shapes, strict=True)
    )
    nothing = np.zeros((len(problem.responses.models), len(curves)))
    ability, ability_cov = to_numpy(state.ability), to_numpy(state.ability_cov)
    return Posterior(ability, ability_cov, to_numpy(item), to_numpy(item_cov), nothing, nothing, nothing[0], curves)
