"""New models' abilities, with the items held at their posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from benchmirt.arrays import Array
from benchmirt.irt.likelihoods.base import Likelihood
from benchmirt.irt.state import item_shapes
from benchmirt.posterior import SOFTENING, Posterior

MAX_ROUNDS = 60
MAX_STEP = 1.0
TOLERANCE = 1e-3  # The longest step, in standard deviations of ability.


@dataclass(frozen=True, eq=False)
class Answers:
    """New models' 0-1 scores (items, models) on the items of one benchmark at positions `within`; NaN for a gap."""

    within: Array
    unit: Array
    trials: Array | None = None


@dataclass(frozen=True, eq=False)
class Bank:
    """Fitted items. `shapes` are the likelihoods' parameters, as in `State`."""

    posterior: Posterior
    shapes: Sequence[Array]
    likelihoods: Sequence[Likelihood]
    spans: Sequence[slice]

    def place(self, answers: Sequence[Answers], prior_cov: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """Mean (models, size) and covariance of the abilities, then of specific terms if `prior_cov` has room for them.

        `weights` (benchmarks, models) scales each benchmark's answers.
        """
        n_models, n_dims = answers[0].unit.shape[1], self.posterior.n_dims
        prior = np.linalg.inv(prior_cov)
        mean, cov = np.zeros((n_models, len(prior))), np.tile(0.1 * prior_cov, (n_models, 1, 1))
        rate, last = np.ones((n_models, 1)), np.zeros_like(mean)
        for _ in range(MAX_ROUNDS):
            gradient, precision = -mean @ prior, np.tile(prior, (n_models, 1, 1))
            for n, given in enumerate(answers):
                if len(given.within):
                    used = np.r_[:n_dims, n_dims + n] if len(prior) > n_dims else np.arange(n_dims)
                    pull, stiffness = self._site(n, given, mean[:, used], cov[:, used[:, None], used])
                    weight = np.ones(n_models) if weights is None else weights[n]
                    gradient[:, used] += weight[:, None] * pull
                    precision[:, used[:, None], used] += weight[:, None, None] * stiffness
            target = np.linalg.inv(precision)
            step, cov = (target @ gradient[..., None])[..., 0], 0.2 * cov + 0.8 * target
            rate = np.where((step * last).sum(1, keepdims=True) < 0, rate / 2, np.minimum(1.5 * rate, 1))
            mean, last = mean + rate * step / np.maximum(np.abs(step).max(1, keepdims=True) / MAX_STEP, 1), step
            if np.abs(step).max() < TOLERANCE:
                break
        return mean, target

    def _site(self, n: int, given: Answers, mean: Array, cov: Array) -> tuple[Array, Array]:
        """One benchmark's gradient (models, size) and precision; a specific term is a dimension with a slope of 1."""
        items, n_dims, size = self.spans[n].start + given.within, self.posterior.n_dims, mean.shape[1]
        item, item_cov = self.posterior.item[items], self.posterior.item_cov[items]
        slope = np.pad(item[:, :-1], ((0, 0), (0, size - n_dims)), constant_values=1)
        second = slope[:, :, None] * slope[:, None]
        second[:, :n_dims, :n_dims] += item_cov[:, :-1, :-1]
        second = second.reshape(len(items), -1)
        ability = np.pad(mean[:, :n_dims], ((0, 0), (0, 1)), constant_values=1)
        flat_cov = item_cov.reshape(len(items), -1)
        variance = flat_cov @ (ability[:, :, None] * ability[:, None]).reshape(len(mean), -1).T
        variance += second @ cov.reshape(len(mean), -1).T
        shape = item_shapes(torch.tensor(self.shapes[n]))
        data = self.likelihoods[n].encode(np.nan_to_num(given.unit), given.trials)
        cells = (torch.tensor(a, dtype=torch.float32) for a in (data, slope @ mean.T + item[:, -1:], 1 + SOFTENING * variance))
        terms = self.likelihoods[n].expect(*cells, shape if len(shape) == 1 else shape[given.within])  # type: ignore[call-arg]
        known = ~np.isnan(given.unit)
        gradient, curvature = terms.gradient.numpy() * known, terms.curvature.numpy() * known
        pull = gradient.T @ slope
        drag = (curvature.T @ flat_cov).reshape(len(mean), n_dims + 1, n_dims + 1)
        pull[:, :n_dims] -= (drag @ ability[..., None])[:, :-1, 0]
        return pull, (curvature.clip(min=0).T @ second).reshape(len(mean), size, size)
