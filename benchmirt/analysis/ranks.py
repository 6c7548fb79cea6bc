"""Abilities and ranks, with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmirt.analysis.kinship import connected_groups
from benchmirt.analysis.statistics import cluster_sums
from benchmirt.arrays import Z95, Array, evenly_spaced, ratio, resample_counts
from benchmirt.fitted import Fitted
from benchmirt.posterior import SOFTENING

OVERALL, OVERALL_LABEL = "overall", "mean benchmark score"
N_DRAWS = 400
MIN_EVIDENCE = 0.25  # A model's share of the suite's evidence on a dimension, below which the figure is a guess.
MAX_ITEMS = 500  # Enough to average a benchmark's slope over.


@dataclass(frozen=True, eq=False)
class Estimates:
    """`value` and `se` are (models, columns); `draws` (draws, models, columns) keeps the pairing between models."""

    value: Array
    se: Array
    draws: Array


def ability_estimates(fitted: Fitted) -> Estimates:
    """The spread of the resamples, but never less than the posterior's."""
    posterior, resampled, rng = fitted.posterior, fitted.resamples.ability, np.random.default_rng(fitted.record.seed)
    variance = posterior.ability_cov.diagonal(axis1=1, axis2=2)
    draws, resampled_variance = np.zeros((N_DRAWS, *variance.shape)), np.zeros_like(variance)
    if resampled is not None:
        # Random blends of the few resamples are as many draws as needed, with the same correlations.
        deviations = (resampled - resampled.mean(0)) / np.sqrt(len(resampled) - 1)
        draws, resampled_variance = (
            np.tensordot(rng.normal(size=(N_DRAWS, len(deviations))), deviations, 1),
            (deviations**2).sum(0),
        )
    draws += np.sqrt((variance - resampled_variance).clip(min=0)) * rng.normal(size=draws.shape)
    return Estimates(posterior.ability, np.sqrt(np.maximum(variance, resampled_variance)), posterior.ability + draws)


def _prediction_variance(fitted: Fitted, n: int) -> Array:
    """Of each model's predicted mean on a benchmark, from what is unsure of the model."""
    posterior, span = fitted.posterior, fitted.responses.spans[n]
    within = evenly_spaced(span.stop - span.start, MAX_ITEMS)
    slope = posterior.slope[span].mean(0)
    variance = slope @ posterior.ability_cov @ slope + posterior.specific_var[:, n]
    mean, spread = posterior.logits(n, span.start + within, slice(None))
    step, curve = np.sqrt(variance * (1 + SOFTENING * variance)).astype(np.float32), posterior.curves[n].take(within)
    return np.asarray(((curve.expected(mean + step, spread) - curve.expected(mean - step, spread)).mean(0) / 2) ** 2)


def benchmark_estimates(fitted: Fitted) -> Estimates:
    """Each model's 0-1 mean on each benchmark, with unrun items predicted. Draws resample the items."""
    responses, rng = fitted.responses, np.random.default_rng(fitted.record.seed)
    value = np.empty(responses.answered.shape)
    draws = np.empty((N_DRAWS, *value.shape), np.float32)
    for n, (block, span) in enumerate(zip(responses.blocks, responses.spans, strict=True)):
        filled, ran = block.unit(), responses.answered[:, n]
        unsure = np.zeros(len(ran))
        if (ran < len(block.items)).any():
            filled = fitted.posterior.expected(n, span)
            filled[:, block.rows] = np.where(np.isnan(block.scores), filled[:, block.rows], block.unit())
            unsure = (1 - ran / len(block.items)) * np.sqrt(_prediction_variance(fitted, n))
        sizes = np.bincount(pd.factorize(block.clusters, sort=True)[0])
        counts = resample_counts(np.arange(len(sizes)), N_DRAWS, rng)
        value[:, n] = filled.mean(0, dtype=float)
        draws[..., n] = (
            counts @ cluster_sums(filled.astype(np.float32, copy=False), block.clusters) / (counts @ sizes)[:, None]
        )
        draws[..., n] += unsure * rng.normal(size=(N_DRAWS, len(ran)))
    return Estimates(value, draws.std(0, dtype=float), draws)


def overall_weights(fitted: Fitted, groups: Array) -> Array:
    """(models, benchmarks): equal weights on the benchmarks that the model's group ran."""
    ran = pd.DataFrame(fitted.responses.answered > 0).groupby(groups).transform("any").to_numpy()
    weights = ran * fitted.responses.judge_shares
    return np.asarray(weights / weights.sum(1, keepdims=True))


def overall_estimates(benchmarks: Estimates, weights: Array) -> Estimates:
    draws = np.einsum("smb,mb->sm", benchmarks.draws, weights)[..., None]
    return Estimates((benchmarks.value * weights).sum(1, keepdims=True), draws.std(0), draws)


def evidence_shares(fitted: Fitted, coverage: Array) -> Array:
    """(models, dims + 1): how much of what the suite tells about each dimension, then overall, the models ran.

    `coverage` (models, benchmarks) is the share of each benchmark that they ran.
    """
    responses = fitted.responses
    strength = np.stack([fitted.posterior.slope[span].mean(0) ** 2 for span in responses.spans])
    strength = np.column_stack([strength, np.ones(len(strength))]) * responses.judge_shares[:, None]
    return ratio(coverage @ strength, strength.sum(0), 1.0)


def _ranks(values: Array, draws: Array) -> tuple[Array, Array, Array]:
    rank = np.searchsorted(np.sort(-values.round(12)), -values.round(12)) + 1
    drawn = np.argsort(np.argsort(-draws, axis=1), axis=1) + 1
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0, method="nearest")
    return rank, np.minimum(low, rank), np.maximum(high, rank)


def rank_table(fitted: Fitted, abilities: Estimates, benchmarks: Estimates) -> pd.DataFrame:
    responses, groups = fitted.responses, connected_groups(fitted.responses)
    overall = overall_estimates(benchmarks, overall_weights(fitted, groups))
    shares = evidence_shares(fitted, responses.coverage().to_numpy())
    shares[:, -1] /= pd.Series(shares[:, -1]).groupby(groups).transform("max").to_numpy()  # Overall is a group's own.
    columns = [(OVERALL, OVERALL_LABEL, overall, 0, -1)]
    columns += [(name, fitted.record.labels[n], abilities, n, n) for n, name in enumerate(fitted.dimensions)]
    tables = []
    for name, label, estimates, column, evidence in columns:
        value, se = estimates.value[:, column], estimates.se[:, column]
        ranks = np.empty((3, len(value)), int)
        for group in range(groups.max() + 1):
            members = groups == group
            ranks[:, members] = _ranks(value[members], estimates.draws[:, members, column])
        bounds = (0, 1) if name == OVERALL else (-np.inf, np.inf)
        table = pd.DataFrame(
            {"model": responses.models.astype(str), "dimension": name, "label": label, "ability": value, "se": se}
        )
        table = table.assign(low=(value - Z95 * se).clip(*bounds), high=(value + Z95 * se).clip(*bounds))
        table = table.assign(rank=ranks[0], rank_low=ranks[1], rank_high=ranks[2], n_items=responses.answered.sum(1))
        table = table.assign(flags=np.where(shares[:, evidence] < MIN_EVIDENCE, "extrapolated", ""), group=groups + 1)
        tables.append(table.sort_values(["group", "rank", "model"]))
    return pd.concat(tables, ignore_index=True)


def interval_note(fitted: Fitted) -> str:
    if (resampled := fitted.resamples.ability) is not None:
        return (
            f"Intervals are 95%, from {len(resampled)} refits on resampled items: they cover where a model would stand "
            "on other items from these benchmarks, not on other benchmarks or prompts."
        )
    return (
        "Ability intervals are the 95% posterior ones. They take these items and the IRT model as given, and are "
        "narrower than those from resampling items."
    )
