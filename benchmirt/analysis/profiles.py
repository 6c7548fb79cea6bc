"""The evidence about each benchmark, or each part of one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmirt.analysis.items import MODELS_TO_ACCUSE
from benchmirt.analysis.kinship import resampling_units
from benchmirt.analysis.precision import droppable_share, information_curve, informative_range
from benchmirt.analysis.rotation import LOGISTIC_VARIANCE, standardised
from benchmirt.analysis.scores import Scores, part_scores
from benchmirt.analysis.sharing import RELIABLE, ClaimTest, FactorScores, Neighbours, Sharing
from benchmirt.analysis.splits import MAX_AGREEMENT, Split, find_split
from benchmirt.analysis.statistics import correlation_interval, correlations
from benchmirt.arrays import Z95, Array, known_mean, resample_counts
from benchmirt.fitted import Fitted
from benchmirt.responses.parts import Part, divide, part_means

N_DRAWS = 200
MIN_LOADING = 0.1  # Explains 1% of an item's variance.
SECOND_LOADING = 0.5  # Of the largest; a smaller one does not make a benchmark mixed.
CEILING = 0.95  # Saturated once a quarter of the models are this near the top of the scale.


@dataclass(frozen=True, eq=False)
class Profile:
    """`measured` lists the dimensions that it surely loads on, strongest first; `unsure` those that it may."""

    part: Part
    claims: str
    n_models: int
    loading: Array
    loading_se: Array
    measured: list[int]
    unsure: list[int]
    sharing: Sharing
    separable: bool
    reliability: float
    top_quarter: float
    min_gap: float
    informative: tuple[float, float]
    droppable: float
    difficulty: float
    claim_test: ClaimTest | None
    similar: list[str]
    split: Split | None
    apart: float | None

    @property
    def shares(self) -> tuple[float, float, float]:
        """Shared, specific and noise."""
        shared = float(np.clip(self.sharing.shared, 0, self.reliability)) if self.separable else np.nan
        return shared, self.reliability - shared, 1 - self.reliability

    @property
    def flags(self) -> list[str]:
        backward = bool(self.measured) and (self.loading[self.measured] < 0).all()
        found = {
            "off_claim": self.claim_test is not None and self.claim_test.off,
            "reversed": backward and self.sharing.high[self.measured[0]] < 0 and self.n_models >= MODELS_TO_ACCUSE,
            "split": self.split is not None or self.apart is not None,
            "saturated": self.top_quarter >= CEILING,
            "unreliable": not self.reliability >= RELIABLE,
            "redundant": bool(self.similar),
        }
        return [name for name, holds in found.items() if holds]


def _loadings(fitted: Fitted, parts: list[Part], column: str) -> tuple[Array, Array]:
    """With their standard errors: the resamples', or else normal theory's; never below the posterior's."""
    posterior, correlation = fitted.posterior, fitted.correlation
    slopes = part_means(posterior.slope, parts)
    loadings, total = (
        standardised(slopes, correlation),
        ((slopes @ correlation) * slopes).sum(1, keepdims=True) + LOGISTIC_VARIANCE,
    )
    variance = part_means(posterior.item_cov.diagonal(axis1=1, axis2=2)[:, :-1], parts) / [
        [len(part.items)] for part in parts
    ]
    if column in fitted.resamples.loadings:
        return loadings, np.maximum(fitted.resamples.loadings[column].std(0, ddof=1), np.sqrt(variance / total))
    blocks = [part.block for part in parts]
    n_models = fitted.independent_per_block[blocks, None]
    sampling = posterior.specific_sd[blocks, None] ** 2 * np.linalg.inv(correlation).diagonal() + slopes**2 / 2
    return loadings, np.sqrt((variance + sampling * (slopes != 0) / n_models) / total)


def _measured(loading: Array, se: Array) -> tuple[list[int], list[int]]:
    size = np.abs(loading)
    salient = [int(n) for n in np.argsort(-size) if size[n] >= max(MIN_LOADING, SECOND_LOADING * size.max())]
    return [n for n in salient if size[n] > Z95 * se[n]], [n for n in salient if size[n] <= Z95 * se[n]]


def _apart(scores: Scores, n: int, siblings: Array, counts: Array) -> float | None:
    """The part's correlation with the rest of its benchmark, noise allowed for, if that is surely low."""
    if not siblings.any() or not scores.reliability[n] >= RELIABLE:
        return None
    answered = scores.answered[:, siblings]
    total = np.where(answered.sum(1), answered.sum(1), np.nan)
    centred = np.nan_to_num(scores.mean[:, siblings] - known_mean(scores.mean[:, siblings], 0))
    noise = (np.nan_to_num(scores.noise[:, siblings]) * answered**2).sum(1) / total**2
    rest = Scores(((centred * answered).sum(1) / total)[:, None], noise[:, None], total[:, None])
    found, draws = (correlations(scores.mean[:, n], rest.mean, weights) for weights in (None, counts))
    noisy = scores.attenuation[n] * rest.attenuation[0]
    high = correlation_interval(found, draws, int((scores.answered[:, n] > 0).sum()))[1][0]
    return float(np.clip(found[0] / noisy, -1, 1)) if high / noisy < MAX_AGREEMENT else None


def profile_parts(fitted: Fitted, column: str, items: pd.DataFrame, splits: list[Split | None]) -> list[Profile]:
    responses = fitted.responses
    parts = divide(responses, column)
    scores, (loadings, errors) = part_scores(responses, parts), _loadings(fitted, parts, column)
    factors = FactorScores(fitted, scores)
    counts = resample_counts(resampling_units(fitted.kin), N_DRAWS, np.random.default_rng(fitted.record.seed))
    blocks = [responses.blocks[part.block] for part in parts]
    claims, block_of = np.array([block.claims for block in blocks], object), np.array([part.block for part in parts])
    # One benchmark's judges grade the same answers, so they are left out together.
    sources = pd.factorize(np.array([f"{b.benchmark}\0{p.value}" for b, p in zip(blocks, parts, strict=True)], object))[
        0
    ]
    information, difficulty = items["information"].to_numpy(), items["difficulty"].to_numpy()
    profiles = []
    for n, (part, block) in enumerate(zip(parts, blocks, strict=True)):
        own = sources == sources[n]
        neighbours = Neighbours.of(scores, n, own, counts)
        whole = len(part.within) == len(block.items)
        split = (
            splits[part.block]
            if whole
            else find_split(block.scale.to_unit(block.scores[part.within]), block.clusters[part.within])
        )
        means = scores.mean[scores.answered[:, n] > 0, n]
        profiles.append(
            Profile(
                part,
                block.claims,
                int(fitted.independent_per_block[part.block]),
                loadings[n],
                errors[n],
                *_measured(loadings[n], errors[n]),
                sharing=factors.without(own, n, counts),
                separable=sources.max() + 1 >= fitted.posterior.n_dims + 2,
                reliability=float(scores.reliability[n]),
                top_quarter=float(np.quantile(means, 0.75)) if len(means) else np.nan,
                min_gap=float(Z95 * np.sqrt(2 * known_mean(scores.noise[:, n], 0)) * block.scale.span),
                informative=informative_range(information_curve(fitted, part)[0]),
                droppable=droppable_share(information[part.items]),
                difficulty=float(difficulty[part.items].mean()),
                claim_test=neighbours.test_claim(np.where(block_of == part.block, "", claims), block.claims),
                similar=[parts[other].name for other in neighbours.redundant_with()],
                split=split,
                apart=_apart(scores, n, (block_of == part.block) & ~own, counts),
            )
        )
    return profiles
