"""The levels of a factor with random effects, as one column of codes however many levels there are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.formulas.design import Coding, level_name
from movejax.models.formulas.random_syntax import Grouped

MOST_CORRELATED = 6


@dataclass(frozen=True)
class Grouping:
    """Its matrix holds the columns whose coefficients vary, and last each row's level, counted from 0.

    A level that the training data lack is counted as one past theirs, and has no effect.
    """

    term: Grouped
    slopes: Coding
    levels: tuple[str, ...]

    @classmethod
    def learn(cls, term: Grouped, table: pd.DataFrame) -> tuple[Self, np.ndarray]:
        slopes, columns = Coding.learn(term.formula, table)
        if len(columns) > MOST_CORRELATED:
            raise InputError(
                f"{term.label} has {len(columns)} correlated effects; the limit is {MOST_CORRELATED}. "
                "Use fewer, or write || for independent ones."
            )
        codes, levels = _coded(table, term.by)
        return cls(term, slopes, tuple(levels)), np.vstack([columns, codes])

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.slopes.columns, level_column(self.term))

    def extended(self, table: pd.DataFrame) -> Self:
        """With any further levels of this table after its own."""
        return replace(self, levels=tuple(dict.fromkeys([*self.levels, *_coded(table, self.term.by)[1]])))

    def apply(self, table: pd.DataFrame) -> np.ndarray:
        codes, levels = _coded(table, self.term.by)
        known = pd.Index(self.levels).get_indexer(levels) % (len(self.levels) + 1)
        return np.vstack([self.slopes.apply(table), np.append(known, len(self.levels))[codes]])


def level_column(term: Grouped) -> str:
    return f"| {':'.join(term.by)}"


def _coded(table: pd.DataFrame, by: tuple[str, ...]) -> tuple[np.ndarray, pd.Index]:
    """Each row's level in order of appearance, or -1 if it has none; and the levels as text."""
    codes, levels = np.zeros(len(table), int), [""]
    for name in by:
        own, values = pd.factorize(table[name])
        # A colon within a value must not pass for the one between two.
        texts = [level_name(value).replace(":", "::" if len(by) > 1 else ":") for value in values]
        pairs = np.where((own < 0) | (codes < 0), np.nan, codes * len(texts) + own)
        codes, found = pd.factorize(pairs)
        levels = [f"{levels[int(pair) // len(texts)]}:{texts[int(pair) % len(texts)]}" for pair in found]
    same, names = pd.factorize(pd.Index([level[1:] for level in levels]))
    return np.append(same, -1)[codes], pd.Index(names)
