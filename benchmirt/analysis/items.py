"""Item parameters, flags and the review queue."""

import numpy as np
import pandas as pd

from benchmirt.analysis.splits import Split
from benchmirt.arrays import Array, evenly_spaced, known_mean, logit, normal_cdf, ratio
from benchmirt.fitted import Fitted

FLAT_SLOPE = 0.65  # Baker's bound for low discrimination: 16 points of score per standard deviation of ability.
SURE_FLAT, SURE_REVERSED = 0.9, 0.95
EXTREME = 0.05  # Ai2's study drops items that under 5% or over 95% of models solve.
OFF_TOPIC_CHANCE = 1e-3
MIN_MODELS = 10  # Fewer say nothing about one item.
MODELS_TO_ACCUSE = 20  # With fewer, even a perfect trend is not rare by chance among thousands of items.
MAX_MODELS = 300
TOP_SHARE = 0.05  # The best models, whose failure makes an item suspect.
FLAGS = ("reversed", "off_topic", "flat", "saturated", "unsolved", "too_few_models")


def direction(slopes: Array, correlation: Array) -> Array:
    """The change in abilities that goes with one standard deviation of what these items measure together."""
    mean = slopes.mean(0)
    length = np.sqrt(mean @ correlation @ mean)
    return np.asarray(correlation @ mean / length if length > 1e-9 else correlation[0])


def _directions(slopes: Array, correlation: Array, split: Split | None) -> Array:
    """(items, dims): each item's benchmark's direction, or its camp's."""
    if split is None:
        return np.broadcast_to(direction(slopes, correlation), slopes.shape)
    return np.where(
        split.minority[:, None], *(direction(slopes[c], correlation) for c in (split.minority, ~split.minority))
    )


def _suspicion(expected: Array, standing: Array, reversed_chance: Array, camp: Array) -> Array:
    """High where the best models are expected to fail, unless they fail most of the benchmark."""
    failure = np.empty(len(expected))
    for side in np.unique(camp):
        rows = camp == side
        best = np.argsort(-(standing @ np.eye(2)[int(side)]))[: max(int(TOP_SHARE * len(standing)), 1)]
        missed = 1 - expected[rows][:, best].mean(1)
        failure[rows] = missed * np.clip(2 * (1 - missed.mean()), 0, 1) ** 2
    return np.asarray(0.75 * failure + 0.25 * reversed_chance)


def _off_topic(slopes: Array, cov: Array, along: Array, toward: Array, correlation: Array) -> Array:
    """Whether the slopes' part across the benchmark's direction is sure, useful, and larger than that along it."""
    from scipy.special import chdtri

    n_dims = slopes.shape[1]
    if n_dims == 1:
        return np.zeros(len(slopes), bool)
    across = slopes - along[:, None] * (toward @ np.linalg.inv(correlation))
    size = np.sqrt(((across @ correlation) * across).sum(1).clip(min=0))
    unit = across @ correlation / np.maximum(size, 1e-9)[:, None]
    variance = np.einsum("ja,jab,jb->j", unit, cov, unit)
    sure = size**2 > chdtri(n_dims - 1, OFF_TOPIC_CHANCE) * variance
    return np.asarray(sure & (size - np.sqrt(variance) > np.maximum(np.abs(along), FLAT_SLOPE)))


def _block_table(fitted: Fitted, n: int, split: Split | None) -> pd.DataFrame:
    posterior, block, span = fitted.posterior, fitted.responses.blocks[n], fitted.responses.spans[n]
    slopes, correlation, curve = posterior.slope[span], fitted.correlation, posterior.curves[n]
    independent = len(np.unique(fitted.kin[block.rows])) / len(block.rows)
    cov = posterior.item_cov[span, :-1, :-1] / independent
    toward = _directions(slopes, correlation, split)
    along = (slopes * toward).sum(1)
    sd = np.sqrt(np.einsum("ja,jab,jb->j", toward, cov, toward).clip(min=1e-12))
    discrimination = np.sqrt(((slopes @ correlation) * slopes).sum(1).clip(min=0))
    n_all = len(posterior.ability)
    models = np.argsort(posterior.ability.sum(1), kind="stable")[
        evenly_spaced(n_all, MAX_MODELS) + n_all // (2 * MAX_MODELS)
    ]
    logits, variance = posterior.logits(n, span, models)
    expected = curve.expected(logits, variance)
    camp = np.zeros(len(slopes), bool) if split is None else split.minority
    standing = np.column_stack([known_mean(expected[rows], 0) if rows.any() else expected[0] for rows in (~camp, camp)])
    answers, unit_mean = (~np.isnan(block.scores)).sum(1), known_mean(block.unit(), 1)
    reversed_chance = normal_cdf(-along / sd)
    table = pd.DataFrame({"benchmark": block.name, "item": block.items.astype(str), "n": answers})
    table = table.assign(
        mean=known_mean(block.scores, 1),
        difficulty=-logit(expected.mean(1, dtype=float).clip(1e-6, 1 - 1e-6)),
        discrimination=discrimination,
        intercept=posterior.item[span, -1],
        **{f"slope_{name}": column for name, column in zip(fitted.dimensions, slopes.T, strict=True)},
        information=along**2 * curve.information(logits).mean(1),
    )
    flags = pd.DataFrame(
        {
            "reversed": reversed_chance >= SURE_REVERSED,
            "off_topic": _off_topic(slopes, cov, along, toward, correlation),
            "flat": (normal_cdf((FLAT_SLOPE - along) / sd) >= SURE_FLAT) & (discrimination < FLAT_SLOPE),
            "saturated": unit_mean >= 1 - EXTREME,
            "unsolved": unit_mean <= EXTREME,
        }
    )
    flags["flat"] &= ~flags[["reversed", "saturated", "unsolved"]].any(axis=1)
    flags["off_topic"] &= ~flags["reversed"]
    accusations, evidence = ["reversed", "off_topic", "flat"], answers * independent
    too_few = (evidence < MIN_MODELS) | ((evidence < MODELS_TO_ACCUSE) & flags[accusations].any(axis=1))
    flags.loc[too_few, accusations] = False
    flags.loc[answers < MIN_MODELS, ["saturated", "unsolved"]] = False
    flags["too_few_models"] = too_few
    table = table.assign(
        uninformative=flags[["flat", "saturated", "unsolved"]].any(axis=1),
        suspicion=_suspicion(expected, standing, reversed_chance, camp),
        flags=join_flags(flags),
        reason=_reasons(fitted, flags, table, ratio(np.floor(100 * reversed_chance).clip(max=99), 100)),
    )
    info = block.item_info
    return pd.concat([table, info.rename(columns={name: f"item_{name}" for name in info if name in table})], axis=1)


def join_flags(flags: pd.DataFrame) -> Array:
    codes = flags.to_numpy(bool) @ (1 << np.arange(flags.shape[1]))
    texts = [";".join(name for bit, name in enumerate(flags) if code >> bit & 1) for code in range(1 << flags.shape[1])]
    return np.asarray(np.array(texts, object)[codes])


def _reasons(fitted: Fitted, flags: pd.DataFrame, table: pd.DataFrame, reversed_chance: Array) -> list[str]:
    reasons = [""] * len(table)
    n, mean = table["n"].tolist(), table["mean"].tolist()
    leading = table[[f"slope_{name}" for name in fitted.dimensions]].abs().to_numpy().argmax(1)
    for row, column in np.argwhere(flags[list(FLAGS)].to_numpy()).tolist():
        reasons[row] += " " + {
            "reversed": f"Models that do better on its benchmark do worse on it ({reversed_chance[row]:.0%} sure): check its key.",
            "off_topic": f"It follows {fitted.record.labels[leading[row]]} more than what its benchmark measures.",
            "flat": "Strong and weak models score about the same on it.",
            "saturated": f"Nearly every model gets the best score (mean {mean[row]:.2f} over {n[row]} models).",
            "unsolved": f"Nearly every model gets the worst score (mean {mean[row]:.2f} over {n[row]} models): very hard, or wrongly keyed.",
            "too_few_models": f"Too little evidence to judge it from {n[row]} model{'s' * (n[row] != 1)}.",
        }[FLAGS[column]]  # fmt: skip
    return [reason.lstrip() for reason in reasons]


def item_table(fitted: Fitted, splits: list[Split | None]) -> pd.DataFrame:
    return pd.concat([_block_table(fitted, n, split) for n, split in enumerate(splits)], ignore_index=True)


def has_flag(table: pd.DataFrame, *flags: str) -> pd.Series:
    return table["flags"].astype(str).str.contains(f"(?:^|;)(?:{'|'.join(flags)})(?:;|$)")
