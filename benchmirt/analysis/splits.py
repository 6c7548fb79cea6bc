"""Benchmarks whose items fall into two camps, found without any category."""

from dataclasses import dataclass

import numpy as np

from benchmirt.analysis.scores import MIN_RELIABILITY, mean_and_noise
from benchmirt.analysis.statistics import correlations, spearman
from benchmirt.arrays import Z95, Array, evenly_spaced, known_mean, ratio

MIN_SHARE, MIN_ITEMS = 0.15, 10  # A smaller camp is a few faulty items.
MIN_MODELS = 20
MAX_MODELS, MAX_ITEMS = 400, 1500
MAX_AGREEMENT = 0.5  # Camps that surely correlate less, noise allowed for, share under a quarter of their variance.
MIN_CAMP_RELIABILITY = 0.6
ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Split:
    """`minority` is true for the smaller camp's items. `agreement` is the correlation between the camps' scores."""

    minority: Array
    agreement: float


def _patterns(unit: Array) -> Array:
    """Each item's scores, centred and of unit length; zero if constant."""
    centred = np.nan_to_num(unit - known_mean(unit, 1)[:, None]).astype(np.float32)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6))


def _camps(patterns: Array) -> Array:
    """Two directions (2, models) that the items' patterns gather round: the better of two starts."""
    leading = np.linalg.eigh(patterns.T @ patterns)[1][:, :-3:-1].T
    best = leading
    for centres in (
        leading[:1] * [[1], [-1]],
        leading[0] * np.sign((patterns @ leading[0]).sum()) + leading[1] * [[1], [-1]],
    ):
        for _ in range(ROUNDS):
            side = (patterns @ centres.T).argmax(1)
            centres = np.eye(2, dtype=np.float32)[side].T @ patterns
            centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-6)
        if best is leading or (patterns @ centres.T).max(1).sum() > (patterns @ best.T).max(1).sum():
            best = centres
    return np.asarray(best)


def _agreement(unit: Array, second: Array, clusters: Array) -> tuple[float, float]:
    """The camps' correlation, and the lesser of their reliabilities."""
    (one, one_noise, _), (other, other_noise, _) = (
        mean_and_noise(unit[camp], clusters[camp]) for camp in (~second, second)
    )
    shares = [
        1 - float(ratio(known_mean(n, 0), known_mean((m - known_mean(m, 0)) ** 2, 0), 1))
        for m, n in ((one, one_noise), (other, other_noise))
    ]
    # Easy and hard items of one ability lie on a curve, which ranks see through.
    agreement = np.fmax(correlations(one, other[:, None])[0], spearman(one, other))
    noisy = np.sqrt(np.prod(np.fmax(shares, MIN_RELIABILITY)))
    return float(np.clip(agreement / noisy, -0.999, 0.999)), float(np.min(shares))


def find_split(unit: Array, clusters: Array) -> Split | None:
    """Camps are found on half of the models and judged on the rest, both ways round, so that chance makes none."""
    if unit.shape[1] < MIN_MODELS or len(unit) < 2 * MIN_ITEMS:
        return None
    by_level = np.argsort(known_mean(unit, 0), kind="stable")
    unit = unit[:, by_level[evenly_spaced(len(by_level), MAX_MODELS)]]
    within = evenly_spaced(len(unit), MAX_ITEMS)
    within = within[_patterns(unit[within]).any(1)]
    sample, found = unit[within], []
    for train, test in ((sample[:, 0::2], sample[:, 1::2]), (sample[:, 1::2], sample[:, 0::2])):
        patterns = _patterns(train)
        second = (patterns @ _camps(patterns).T).argmax(1) == 1
        if min(second.sum(), (~second).sum()) < max(MIN_ITEMS, MIN_SHARE * len(second)):
            return None
        found.append(_agreement(test, second, clusters[within]))
    agreement, reliability = np.mean(found, 0)
    upper = np.tanh(np.arctanh(agreement) + Z95 / np.sqrt(unit.shape[1] - 6))
    if not (upper < MAX_AGREEMENT and reliability >= MIN_CAMP_RELIABILITY):
        return None
    lean = _patterns(unit) @ np.subtract(*_camps(_patterns(sample)))
    minority = lean > 0 if (lean > 0).sum() < (lean < 0).sum() else lean < 0
    return Split(minority, float(agreement)) if minority.sum() >= MIN_SHARE * np.count_nonzero(lean) else None
