"""Paired differences between two models."""

import math

import numpy as np
import pandas as pd

from benchmirt.analysis.experiments.paired import item_values, paired
from benchmirt.analysis.models.estimates import Estimates
from benchmirt.common.arrays import Z95, Array, known_mean, quantiles, ratio
from benchmirt.common.errors import InputError
from benchmirt.common.flags import Flagged
from benchmirt.common.phrases import listing, nearest
from benchmirt.data.blocks import Block
from benchmirt.data.parts import Part
from benchmirt.posterior.dimensions import OVERALL
from benchmirt.posterior.solution import Solution


def _find_model(models: pd.Index, name: str) -> int:
    """By its name, or by a part of it that no other has, in any letter case."""
    folded = models.str.casefold()
    for marks in (models == name, folded == name.casefold(), folded.str.contains(name.casefold(), regex=False)):
        if len(rows := np.flatnonzero(marks)) == 1:
            return int(rows[0])
        if len(rows):
            raise InputError(f"{name} could be {listing(models[rows], last='or')}. Give more of the name.")
    raise InputError(f"The fit has no model named {name}. {nearest(name, models)}")


def find_pair(solution: Solution, names: tuple[str, str]) -> list[int]:
    models = solution.responses.models
    rows = [_find_model(models, name) for name in names]
    if len(set(solution.groups[rows])) > 1:
        raise InputError(
            f"No items link {names[0]} and {names[1]}, even through other models. Run both on one benchmark."
        )
    return rows


def _gaps(block: Block, rows: list[int]) -> Array:
    """The first model's 0-1 scores less the second's; NaN unless both ran the item."""
    unit = block.scale.to_unit(block.of_models(np.array(rows))[0]).astype(float)
    return np.asarray(unit[:, 0] - unit[:, 1])


def _paired_error(squares: float, n_items: float, n_clusters: float, step: float) -> float:
    """With one made-up disagreement of the usual size, so that agreeing on a few items is not taken for proof."""
    return float(np.sqrt(ratio((squares + step**2) * n_clusters, n_items**2 * max(n_clusters - 1, 0))))


def smallest_gap(block: Block, part: Part, noise: Array, answered: Array) -> float:
    """Half the width of `compare`'s interval, in the block's units, for two models of the median sampling variance."""
    from scipy.special import stdtrit

    if block.is_total:
        return np.nan if block.errors is None else float(Z95 * np.sqrt(2) * np.nanmedian(block.errors))
    if np.isnan(noise).all() or len(noise) < 2:
        return np.nan
    n_items = float(quantiles(answered, 0.5))
    n_clusters = n_items * len(np.unique(block.clusters[part.within])) / len(part.within)
    squares = 2 * quantiles(noise, 0.5) * n_items**2 * (n_clusters - 1) / n_clusters
    return float(
        stdtrit(max(n_clusters - 1, 1), 0.975)
        * _paired_error(squares, n_items, n_clusters, block.step)
        * block.scale.span
    )


def comparison_table(
    solution: Solution, abilities: Estimates, overall: Estimates, rank: Flagged, rows: list[int]
) -> Flagged:
    """No winner is named from predictions alone."""
    from scipy.special import stdtr, stdtrit

    lines = []
    for estimates, names in ((overall, [OVERALL]), (abilities, solution.dimensions)):
        gaps = estimates.value[rows[0]] - estimates.value[rows[1]]
        errors = (estimates.draws[:, rows[0]] - estimates.draws[:, rows[1]]).std(0)
        lines += [("dimension", *line, 1.0, np.inf, pd.NA) for line in zip(names, gaps, errors, strict=True)]
    found = paired(solution.responses, np.array([rows]))
    for n, block in enumerate(solution.responses.blocks):
        if block.is_total:
            gap, variance = _gaps(block, rows)[0], np.zeros(len(solution.groups))
            variance[block.rows] = block.sampling_variance
            own = gap, np.sqrt(variance[rows].sum()) + 0 * gap, math.inf, int(not np.isnan(gap))
        else:
            own = found.value[n, 0], found.se[n, 0], found.freedom[n, 0], found.n_items[n, 0]
        lines.append(("benchmark", block.name, *own[:2], block.scale.signed_span, *own[2:]))
    if solution.responses.graded_shares[rows].min() == 1 and not solution.responses.n_totals:
        lines[0] = ("dimension", OVERALL, found.value[-1, 0], found.se[-1, 0], 1.0, found.freedom[-1, 0], pd.NA)
    table = pd.DataFrame(lines, columns=["kind", "name", "gap", "se", "unit", "freedom", "n_items"])
    reach = np.where(np.isinf(table.freedom), Z95, stdtrit(table.freedom, 0.975)) * table.se * table.unit.abs()
    difference = table.gap * table.unit
    ahead = stdtr(table.freedom, table.gap / table.se.clip(lower=1e-12))
    table = table.assign(
        difference=difference, low=difference - reach, high=difference + reach, probability_ahead=ahead
    )
    theirs = rank.rows["model"].isin(solution.responses.models[rows])
    flags = rank.flags.loc[theirs, ["imputed", "extrapolated"]].groupby(rank.rows["dimension"]).any()
    flags = flags.reindex(table["name"].where(table["kind"] == "dimension"), fill_value=False).reset_index(drop=True)
    unfounded = flags["extrapolated"] | (
        flags["imputed"] & ~(table.gap * table.gap[table.kind == "benchmark"].mean() > 0)
    )
    table = table.astype({"n_items": "Int64"}).assign(probability_ahead=table["probability_ahead"].mask(unfounded))
    scores = [overall.value[rows, 0], *abilities.value[rows].T]
    for n, block in enumerate(solution.responses.blocks):
        values = item_values(solution.responses, n, np.array(rows), block.clusters).values
        both = values[~np.isnan(values).any(1)]
        scores.append(block.scale.from_unit(known_mean(both if len(both) else values, 0)))
    table = table.assign(**dict(zip(("score_a", "score_b"), np.transpose(scores), strict=True)))
    columns = ["kind", "name", "difference", "low", "high", "probability_ahead", "n_items", "score_a", "score_b"]
    return Flagged(table[columns], flags)


def separating_items(solution: Solution, rows: list[int]) -> pd.DataFrame:
    """The largest gaps first, from each side in turn; among equal gaps, those that the fit expects."""
    tables = []
    for n, block in enumerate(solution.responses.blocks):
        gaps = _gaps(block, rows) * bool(solution.responses.score_shares[n])
        differ = np.flatnonzero(np.nan_to_num(gaps) * (not block.is_total))
        expected = solution.posterior.expected(n, np.array(rows))[differ]
        scores = block.of_models(np.array(rows), differ)[0]
        table = pd.DataFrame({"benchmark": block.name, "item": block.items[differ].astype(str)})
        table = table.assign(
            score_a=scores[:, 0], score_b=scores[:, 1], separation=gaps[differ] * (expected[:, 0] - expected[:, 1])
        )
        table = table.assign(gap=gaps[differ].round(6))
        tables.append(table.assign(text=block.item_info["text"].array[differ]) if "text" in block.item_info else table)
    table = pd.concat(tables).sort_values("separation", ascending=False, kind="stable", ignore_index=True)
    gap = table.pop("gap")
    return table.iloc[np.lexsort((-gap, gap.groupby(gap).cumcount(), -gap.abs()))].reset_index(drop=True)
