"""What some of a benchmark's items measure together: the level, plus what their own pattern adds to it."""

from dataclasses import dataclass

import numpy as np

from benchmirt.common.arrays import Array, covariance
from benchmirt.posterior.levels import Levels
from benchmirt.posterior.parameters import Posterior
from benchmirt.posterior.solution import Solution


def _own_pattern(posterior: Posterior, benchmark: int, items: Array) -> Array:
    """How the slopes of their average item differ from the whole benchmark's."""
    span = posterior.spans[benchmark]
    if len(items) == span.stop - span.start:
        return np.zeros(posterior.item.shape[1] - 1)
    return np.asarray(posterior.average(items) - posterior.average(np.arange(span.start, span.stop)))[:-1]


def _part_level(posterior: Posterior, benchmark: int, own: Array) -> Array:
    """Its posterior means (models,), given the part's `own` pattern."""
    return np.asarray(posterior.levels.level[:, benchmark] + posterior.regressors[0][:, benchmark] @ own)


def _part_gradient(levels: Levels, benchmark: int, own: Array) -> Array:
    """Of that level (models, 1 + styles), in base and style."""
    ones = np.ones((len(levels.tilt), 1))
    return np.asarray(own + np.hstack([ones, -levels.tilt[:, benchmark]]) / levels.stretch[:, benchmark, None])


def part_correlations(solution: Solution, benchmark: int, parts: list[Array]) -> Array:
    """Between the true levels on some parts of a benchmark, among the models that ran it."""
    posterior, rows = solution.posterior, solution.sound.blocks[benchmark].rows
    patterns = [_own_pattern(posterior, benchmark, items) for items in parts]
    means = np.stack([_part_level(posterior, benchmark, own)[rows] for own in patterns], 1)
    gradients = np.stack([_part_gradient(posterior.levels, benchmark, own)[rows] for own in patterns], 1)
    spread = covariance(means) + (gradients @ posterior.regressors[1][rows, benchmark] @ gradients.mT).mean(0)
    return np.asarray(spread / np.sqrt(np.outer(spread.diagonal(), spread.diagonal())))


@dataclass(frozen=True, eq=False)
class Line:
    """The models' `places` on it, in standard deviations; and each item's `slope` along it, that slope's `variance`,
    and its logit at 0."""

    places: Array
    slope: Array
    variance: Array
    intercept: Array

    @classmethod
    def of(cls, solution: Solution, benchmark: int, items: Array) -> "Line":
        """`items` counts among all the items. Suspect runs are placed, but do not set the scale."""
        posterior, rows = solution.sound_posterior, solution.has_sound_run
        own = _own_pattern(posterior, benchmark, items)
        level, gradient = (
            _part_level(posterior, benchmark, own)[rows],
            _part_gradient(posterior.levels, benchmark, own)[rows],
        )
        item, (mean, cov) = posterior.item[items], (moment[rows, benchmark] for moment in posterior.regressors)
        unsure, centre = np.einsum("mab,mb->ma", cov, gradient), mean.mean(0)
        sd = max(np.sqrt(level.var() + (unsure * gradient).sum(1).mean()), 1e-9)
        toward = ((mean - centre).T @ level / len(level) + unsure.mean(0)) / sd
        places = (_part_level(solution.posterior, benchmark, own) - level.mean()) / sd
        variance = (posterior.item_cov[items, :-1, :-1] @ toward @ toward).clip(min=1e-12)
        return cls(places, item[:, :-1] @ toward, variance, item[:, :-1] @ centre + item[:, -1])
