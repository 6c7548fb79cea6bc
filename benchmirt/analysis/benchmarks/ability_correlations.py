"""A check on the loadings from plain scores: each part against the abilities that the other parts imply."""

from dataclasses import dataclass

import numpy as np

from benchmirt.analysis.plain_scores import MIN_RELIABILITY, Scores
from benchmirt.analysis.statistics import correlation_interval, correlations
from benchmirt.common.arrays import Array, covariance, matrix_power, ratio
from benchmirt.data.blocks import EVERY, Positions
from benchmirt.posterior.solution import Solution

MIN_UNIQUENESS = 0.02  # No benchmark's scores are taken for the ability itself.


@dataclass(frozen=True, eq=False)
class AbilityCorrelations:
    """One part's correlations (dims,) with the abilities that the others imply, and the share those explain."""

    correlation: Array
    low: Array
    high: Array
    shared: float


class FactorScores:
    """A linear factor model of the parts' scores on the fitted abilities, which can leave any part out."""

    def __init__(self, solution: Solution, scores: Scores) -> None:
        self.scores, self.spread, self.worth = scores, solution.correlation, solution.families.benchmark_weight
        ability = solution.posterior.ability
        self.known = ~np.isnan(scores.mean)
        self.slopes, self.centred = np.zeros((self.known.shape[1], ability.shape[1])), np.zeros(self.known.shape)
        self.weights = np.zeros(self.known.shape)
        for n, rows in enumerate(self.known.T):
            if rows.sum() > ability.shape[1] + 2 and scores.variance[n] > 1e-12:
                design = np.column_stack([ability[rows], np.ones(rows.sum())])
                coefficients = np.linalg.lstsq(design, scores.mean[rows, n], rcond=None)[0]
                residual = ((scores.mean[rows, n] - design @ coefficients) ** 2).sum() / (
                    rows.sum() - len(coefficients)
                )
                self.slopes[n], self.centred[rows, n] = coefficients[:-1], scores.mean[rows, n] - coefficients[-1]
                self.weights[rows, n] = 1 / np.fmax(
                    max(residual, MIN_UNIQUENESS * scores.variance[n]), scores.noise[rows, n]
                )
        self.outer = self.slopes[:, :, None] * self.slopes[:, None]
        self.totals = self._sums(EVERY)

    def _sums(self, parts: Positions) -> tuple[Array, Array, Array]:
        """Per model, over these parts: their number, their precision, and their precision-weighted estimate."""
        weights = self.weights[:, parts]
        pull = (weights * self.centred[:, parts]) @ self.slopes[parts]
        return np.count_nonzero(weights, 1), np.tensordot(weights, self.outer[parts], 1), pull

    def without(self, left_out: Array, n: int, counts: Array) -> AbilityCorrelations:
        """For part `n`, from the parts where `left_out` is false. `counts` (draws, models) resamples the models."""
        n_parts, precision, pull = map(np.subtract, self.totals, self._sums(np.flatnonzero(left_out)))
        rows = self.known[:, n] & (n_parts > 0)
        cov, own = np.linalg.inv(np.linalg.inv(self.spread) + precision[rows]), self.scores.mean[rows, n]
        ability = (cov @ pull[rows, :, None])[..., 0]
        found = correlations(own, ability)
        low, high = correlation_interval(found, correlations(own, ability, counts[:, rows]), self.worth @ rows)
        if np.isnan(found).any() or len(own) < len(found) + 3:
            return AbilityCorrelations(found, low, high, np.nan)
        # On these axes the estimates are uncorrelated, and each has its own reliability.
        spread = covariance(ability)
        whiten = matrix_power(spread + cov.mean(0), -0.5)
        reliability, axes = np.linalg.eigh(whiten @ spread @ whiten)
        squares = np.nan_to_num(correlations(own, ability @ whiten @ axes)) ** 2
        squares -= (1 - squares.sum()) / (len(own) - len(squares) - 1)
        return AbilityCorrelations(found, low, high, float(ratio(squares, reliability.clip(MIN_RELIABILITY, 1)).sum()))
