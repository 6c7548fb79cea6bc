"""How far the judges of one benchmark agree."""

from itertools import combinations

import numpy as np
import pandas as pd

from benchmirt.analysis.statistics import spearman
from benchmirt.arrays import known_mean
from benchmirt.responses.table import Responses

COLUMNS = ["benchmark", "judge_a", "judge_b", "n_models", "n_answers", "rank_correlation", "difference", "message"]


def judge_table(responses: Responses) -> pd.DataFrame:
    """On the answers that both judges graded. `difference` is the first's mean score less the second's."""
    rows = []
    for one, other in combinations(responses.blocks, 2):
        if one.benchmark != other.benchmark:
            continue
        items, models = one.items.intersection(other.items), np.intersect1d(one.rows, other.rows)
        a, b = (
            k.scores[np.ix_(k.items.get_indexer(items), np.searchsorted(k.rows, models))].astype(float)
            for k in (one, other)
        )
        both = ~np.isnan(a + b)
        agreement = spearman(*(known_mean(np.where(both, scores, np.nan), 0) for scores in (a, b)))
        gap, n_models = float(known_mean((a - b).ravel(), 0)), int(both.any(0).sum())
        names = one.judge or "no judge", other.judge or "no judge"
        message = (
            f"On {one.benchmark}, {names[0]} and {names[1]} graded no answer in common, so their scores cannot "
            "be compared."
        )
        if both.any():
            message = (
                f"On {one.benchmark}, {names[0]} scores the same answers {abs(gap):.2f} "
                f"{'higher' if gap > 0 else 'lower'} than {names[1]} on average"
            )
            message += (
                "."
                if np.isnan(agreement)
                else f", and they rank {n_models} models with a Spearman correlation of {agreement:.2f}."
            )
        rows.append((one.benchmark, *names, n_models, int(both.sum()), agreement, gap, message))
    return pd.DataFrame(rows, columns=COLUMNS)
