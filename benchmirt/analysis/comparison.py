"""Paired differences between two models."""

import numpy as np
import pandas as pd

from benchmirt.analysis.kinship import connected_groups
from benchmirt.analysis.ranks import OVERALL, Estimates, overall_estimates, overall_weights
from benchmirt.analysis.statistics import cluster_sums
from benchmirt.arrays import Z95, Array, ratio
from benchmirt.errors import InputError
from benchmirt.fitted import Fitted
from benchmirt.phrases import nearest
from benchmirt.responses.table import Block


def find_pair(fitted: Fitted, names: tuple[str, str]) -> list[int]:
    models = fitted.responses.models
    for name in names:
        if name not in models:
            raise InputError(f"The fit has no model named {name}. {nearest(name, models)}")
    rows = [int(models.get_loc(name)) for name in names]
    if len(set(connected_groups(fitted.responses)[rows])) > 1:
        raise InputError(
            f"No items link {names[0]} and {names[1]}, even through other models. Run both on one benchmark."
        )
    return rows


def _gaps(block: Block, rows: list[int]) -> Array:
    """The first model's 0-1 scores less the second's; NaN unless both ran the item."""
    if not np.isin(rows, block.rows).all():
        return np.full(len(block.items), np.nan)
    unit = block.scale.to_unit(block.scores[:, np.searchsorted(block.rows, rows)]).astype(float)
    return np.asarray(unit[:, 0] - unit[:, 1])


def _paired(block: Block, rows: list[int]) -> tuple[float, float, int, int]:
    """The mean gap, its standard error, the items behind it and the degrees of freedom."""
    gaps = _gaps(block, rows)
    both = ~np.isnan(gaps)
    if not both.any():
        return np.nan, np.nan, 0, 1
    mean, sums = gaps[both].mean(), cluster_sums(gaps[both] - gaps[both].mean(), block.clusters[both])
    # One made-up disagreement, so that two or three real ones are not taken for proof.
    variance = ratio(((sums**2).sum() + np.abs(gaps[both]).max() ** 2) * len(sums), both.sum() ** 2 * (len(sums) - 1))
    return mean, float(np.sqrt(variance)), int(both.sum()), max(len(sums) - 1, 1)


def comparison_table(fitted: Fitted, abilities: Estimates, benchmarks: Estimates, rows: list[int]) -> pd.DataFrame:
    from scipy.special import stdtr, stdtrit

    overall = overall_estimates(benchmarks, overall_weights(fitted, connected_groups(fitted.responses)))
    lines = []
    for estimates, names in ((overall, [OVERALL]), (abilities, fitted.dimensions)):
        gaps = estimates.value[rows[0]] - estimates.value[rows[1]]
        errors = (estimates.draws[:, rows[0]] - estimates.draws[:, rows[1]]).std(0)
        lines += [("dimension", *line, 1.0, np.inf, pd.NA) for line in zip(names, gaps, errors, strict=True)]
    for block in fitted.responses.blocks:
        mean, se, n, freedom = _paired(block, rows)
        lines.append(
            (
                "benchmark",
                block.name,
                mean,
                se,
                block.scale.span * (-1 if block.scale.lower_is_better else 1),
                freedom,
                n,
            )
        )
    table = pd.DataFrame(lines, columns=["kind", "name", "gap", "se", "unit", "freedom", "n_items"])
    reach = np.where(np.isinf(table.freedom), Z95, stdtrit(table.freedom, 0.975)) * table.se * table.unit.abs()
    difference = table.gap * table.unit
    ahead = stdtr(table.freedom, table.gap / table.se.clip(lower=1e-12))
    table = table.assign(
        difference=difference, low=difference - reach, high=difference + reach, probability_ahead=ahead
    )
    return table.astype({"n_items": "Int64"})[
        ["kind", "name", "difference", "low", "high", "probability_ahead", "n_items"]
    ]


def separating_items(fitted: Fitted, rows: list[int]) -> pd.DataFrame:
    """The items on which the two differ, first those where the fit also expects the gap, so that it is least luck."""
    tables = []
    for n, (block, span) in enumerate(zip(fitted.responses.blocks, fitted.responses.spans, strict=True)):
        gaps = _gaps(block, rows)
        differ = np.flatnonzero(np.nan_to_num(gaps))
        expected = fitted.posterior.expected(n, span, np.array(rows))[differ]
        scores = block.scores[differ][:, np.searchsorted(block.rows, rows).clip(max=len(block.rows) - 1)]
        table = pd.DataFrame({"benchmark": block.name, "item": block.items[differ].astype(str)})
        table = table.assign(
            score_a=scores[:, 0], score_b=scores[:, 1], separation=gaps[differ] * (expected[:, 0] - expected[:, 1])
        )
        tables.append(table.assign(text=block.item_info["text"].array[differ]) if "text" in block.item_info else table)
    return pd.concat(tables).sort_values("separation", ascending=False, kind="stable", ignore_index=True)
