"""The dimensions' names, and their table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from benchmirt.analysis.rotation import standardised, variance_shares
from benchmirt.fitted import Fitted
from benchmirt.posterior import Posterior
from benchmirt.responses.parts import natural_parts, part_means
from benchmirt.responses.table import Responses

CLAIM_SHARE = 0.6  # A claim names a dimension when its benchmarks carry most of it.
SALIENT = 0.5  # Of a benchmark's largest loading; a smaller one is a side effect.
N_NAMES = 2


def _leading_claims(weights: dict[str, float]) -> str:
    ranked = sorted(filter(None, weights), key=lambda claim: -weights[claim])
    for n in range(1, N_NAMES + 1):
        if sum(weights[claim] for claim in ranked[:n]) >= CLAIM_SHARE * sum(weights.values()):
            return " + ".join(ranked[:n])
    return ""


def label_dimensions(posterior: Posterior, responses: Responses) -> list[str]:
    """From the claims of the benchmarks that carry each dimension, or else from their names."""
    claimed = {block.claims for block in responses.blocks}
    if posterior.n_dims == 1:
        return [(claimed.pop() if len(claimed) == 1 else "") or "general"]
    parts = natural_parts(responses, 2)
    if len(parts) == 1:
        return [f"{parts[0].name}, pattern {n + 1}" for n in range(posterior.n_dims)]
    loadings = standardised(part_means(posterior.slope, parts), posterior.ability_spread())
    salient = loadings >= SALIENT * np.abs(loadings).max(1, keepdims=True)
    claims, names = [], []
    for column, carries in zip(loadings.T, salient.T, strict=True):
        carriers = [n for n in np.argsort(-column) if carries[n]]
        blocks = [responses.blocks[parts[n].block] for n in carriers]
        if len(responses.blocks) == 1 or len({block.benchmark for block in blocks}) > 1:
            weights: dict[str, float] = defaultdict(float)
            for n, block in zip(carriers, blocks, strict=True):
                weights[block.claims] += column[n] ** 2
            claim = _leading_claims(weights) if len(claimed) > 1 else ""
            named = [parts[n].name for n in carriers]
            name = " + ".join(
                named if len(named) <= N_NAMES + 1 else [*named[:N_NAMES], f"{len(named) - N_NAMES} more"]
            )
        else:
            claim, name = "", f"{blocks[0].benchmark}'s own" if blocks else ""
        claims.append(claim)
        names.append(name or f"part of {parts[int(np.abs(column).argmax())].name}")
    labels = [
        claim if claims.count(claim) == 1 and claim else f"{claim}: {name}" if claim else name
        for claim, name in zip(claims, names, strict=True)
    ]
    return [
        label if labels.count(label) == 1 else f"{label} ({labels[: n + 1].count(label)})"
        for n, label in enumerate(labels)
    ]


def dimension_table(fitted: Fitted) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "dimension": fitted.dimensions,
            "label": fitted.record.labels,
            "variance": variance_shares(fitted.posterior, fitted.responses),
            "replication": fitted.record.replication,
        }
    )
    return table.assign(
        **{f"correlation_{d}": row for d, row in zip(fitted.dimensions, fitted.correlation, strict=True)}
    )
