"""Logit means and variances of a tile, as two matrix products."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from benchmirt.irt import batched
from benchmirt.irt.problem import Problem
from benchmirt.irt.state import State
from benchmirt.posterior import SOFTENING


@dataclass(frozen=True, eq=False)
class Panel:
    """What the items need to know of the models that ran them, with a column per model.

    `ability` ends in a row of ones. `moments` stacks its packed second moments on the packed ability covariances, and
    `spreading` is the same in units of inflation.
    """

    weight: Tensor
    ability: Tensor
    moments: Tensor
    spreading: Tensor

    def logits(self, item: Tensor, item_cov: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and inflation (items, models)."""
        features = torch.cat([batched.pack(item_cov), batched.pack(batched.outer(item[:-1]))])
        features[len(item) * (len(item) + 1) // 2 - 1] += 1 / SOFTENING  # Meets the row of ones: inflation's 1.
        return item.T @ self.ability, features.T @ self.spreading


def make_panels(problem: Problem, state: State) -> list[Panel]:
    n_dims = len(state.ability)
    ability = pad(state.ability, (0, 0, 0, 1), value=1.0)
    second = batched.outer(ability)
    second[:-1, :-1] += state.ability_cov
    moments = torch.cat([batched.pack(second), batched.pack(state.ability_cov)])
    counts = torch.cat([batched.multiplicity(size, problem.device) for size in (n_dims + 1, n_dims)])
    whole = (problem.model_weight, ability, moments, moments * (SOFTENING * counts))
    return [
        Panel(*(whole if len(rows) == ability.shape[1] else (values[..., rows] for values in whole)))
        for rows in problem.panels
    ]
