"""Every table of one fit, each worked out once."""

from dataclasses import asdict
from functools import cached_property

import numpy as np
import pandas as pd

from benchmirt.analysis.associations import with_associations
from benchmirt.analysis.dimensions import dimension_table
from benchmirt.analysis.items import item_table
from benchmirt.analysis.judges import judge_table
from benchmirt.analysis.profiles import Profile, profile_parts
from benchmirt.analysis.ranks import OVERALL, Estimates, ability_estimates, benchmark_estimates, rank_table
from benchmirt.analysis.scores import part_scores
from benchmirt.analysis.splits import Split, find_split
from benchmirt.analysis.turns import follow_up_findings, turn_table
from benchmirt.analysis.verdicts import benchmark_table
from benchmirt.arrays import Array
from benchmirt.fitted import Fitted


class Audit:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self._profiles: dict[str, list[Profile]] = {}
        self._tables: dict[str, pd.DataFrame] = {}

    @cached_property
    def abilities(self) -> Estimates:
        return ability_estimates(self.fitted)

    @cached_property
    def benchmark_scores(self) -> Estimates:
        return benchmark_estimates(self.fitted)

    @cached_property
    def splits(self) -> list[Split | None]:
        return [find_split(block.unit(), block.clusters) for block in self.fitted.responses.blocks]

    @cached_property
    def dimensions(self) -> pd.DataFrame:
        return with_associations(dimension_table(self.fitted), self.fitted.responses, self.fitted.posterior.ability)

    @cached_property
    def rank(self) -> pd.DataFrame:
        return rank_table(self.fitted, self.abilities, self.benchmark_scores)

    @cached_property
    def overall(self) -> Array:
        """Each model's overall score, in the order of the models."""
        scores = self.rank[self.rank["dimension"] == OVERALL].set_index("model")["ability"]
        return np.asarray(scores.reindex(self.fitted.responses.models.astype(str)))

    @cached_property
    def items(self) -> pd.DataFrame:
        return item_table(self.fitted, self.splits)

    def profiles(self, column: str = "") -> list[Profile]:
        if column not in self._profiles:
            self._profiles[column] = profile_parts(self.fitted, column, self.items, self.splits)
        return self._profiles[column]

    def benchmarks(self, column: str = "") -> pd.DataFrame:
        if column not in self._tables:
            self._tables[column] = self._benchmark_table(column)
        return self._tables[column]

    def _benchmark_table(self, column: str) -> pd.DataFrame:
        profiles, responses = self.profiles(column), self.fitted.responses
        table = benchmark_table(self.fitted, profiles, self.items, column)
        if responses.model_info.columns.empty:
            return table
        scores = part_scores(responses, [profile.part for profile in profiles])
        return with_associations(table, responses, scores.mean, self.fitted.posterior.n_dims)

    @cached_property
    def turns(self) -> pd.DataFrame:
        return turn_table(self.fitted)

    @cached_property
    def follow_ups(self) -> list[str]:
        return list(follow_up_findings(self.fitted))

    @cached_property
    def judges(self) -> pd.DataFrame:
        return judge_table(self.fitted.responses)

    @cached_property
    def warnings(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.fitted.record.doubts), columns=["kind", "model", "benchmark", "message"])
