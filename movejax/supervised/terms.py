"""A formula for the covariates, as columns of numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from movejax.errors import InputError
from movejax.models.formulas.design import INTERCEPT, Coding, covariates
from movejax.models.formulas.syntax import parse
from movejax.models.rows import Rows
from movejax.tracks import Tracks


@dataclass(frozen=True)
class Terms:
    """`training` holds the formula's variables on the labelled trips, which settle its levels and bases."""

    formula: str
    training: pd.DataFrame

    @classmethod
    def learn(cls, formula: str, tracks: Tracks) -> Self:
        if parse(formula).random:
            raise InputError(
                f"{formula!r} has a random effect or a smooth, whose variance only mj.fit estimates. "
                "Write a factor, cosinor(hour, 24) or a spline such as bs(depth, df=4) in its place."
            )
        return cls(formula, _variables(formula, tracks))

    @property
    def names(self) -> list[str]:
        return [name for name in self._coding.columns if name != INTERCEPT]

    def of(self, tracks: Tracks) -> dict[str, pd.Series]:
        """For each row of the tracks, by name."""
        columns = zip(self._coding.columns, self._coding.apply(_variables(self.formula, tracks)), strict=True)
        return {name: pd.Series(values, tracks.frame.index) for name, values in columns if name != INTERCEPT}

    @cached_property
    def _coding(self) -> Coding:
        return Coding.learn(self.formula, self.training)[0]


def _variables(formula: str, tracks: Tracks) -> pd.DataFrame:
    table = covariates(Rows.of_tracks(tracks), parse(formula).variables, "UTC")[0]
    return table.reindex(pd.RangeIndex(len(tracks)))  # a formula may have no variable
