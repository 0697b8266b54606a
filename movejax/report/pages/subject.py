"""The parts of a report. Each kind of result fills them in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.description.measures import number, state_name
from movejax.fitting.description.portraits import Portrait
from movejax.fitting.results.summary import INTERVAL_HEADINGS
from movejax.report.captions import CAPTIONS
from movejax.report.panels import Panel

MOST_ROWS = 1000
MOST_UNFOLDED = 40
HEADINGS = {"se": "SE", "sd": "SD", "r_hat": "R-hat", "ess": "ESS", **INTERVAL_HEADINGS}

Plots = dict[str, Callable[[], list[Panel]]]


class Level(IntEnum):
    FAULT = 0
    CAUTION = 1
    NOTE = 2
    GOOD = 3


VERDICTS = {
    Level.FAULT: "Do not rely on this result",
    Level.CAUTION: "Use this result with care",
    Level.GOOD: "The checks found nothing wrong",
}


class Check(NamedTuple):
    level: Level
    topic: str
    text: str


class Table(NamedTuple):
    title: str
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int
    note: str

    @property
    def is_long(self) -> bool:
        return len(self.rows) > MOST_UNFOLDED

    @classmethod
    def of(
        cls, title: str, frame: pd.DataFrame, note: str = "", formats: Mapping[str, Callable] | None = None
    ) -> "Table":
        """The index makes the first columns."""
        shown = frame[:MOST_ROWS]
        keys = [shown.index.get_level_values(level) for level in range(shown.index.nlevels)]
        columns = [column for _, column in shown.items()]
        headings = [str(own.name or "") for own in (*keys, *columns)]
        cells = [list(map(str, own)) for own in keys]
        cells += [list(map((formats or {}).get(str(own.name), _cell), own)) for own in columns]
        numeric = [False] * len(keys) + [own.dtype.kind in "fiu" for own in columns]
        rows = [list(row) for row in zip(*cells, strict=True)]
        return cls(
            title, [HEADINGS.get(own, own) for own in headings], numeric, rows, len(frame) - len(shown), note
        )


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return number(value, 4) if isinstance(value, float) else str(value)


class Subject(ABC):
    """A result as the report sees it. `data` and `track` are as in `plot`."""

    overview: tuple[str, ...] = ()  # the kinds in `plot()`; by default all

    def __init__(self, result: Any, data: Any = None, track: Any = None) -> None:
        self.result, self.data, self.track = result, data, track

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def facts(self) -> list[str]:
        """A few phrases on the data, under the title."""

    @property
    def labels(self) -> Sequence[Hashable]:
        return ()

    @property
    def portraits(self) -> list[Portrait]:
        return []

    @abstractmethod
    def examine(self) -> list[Check]: ...

    @property
    @abstractmethod
    def plots(self) -> Plots:
        """By kind, a function that does the work."""

    @property
    @abstractmethod
    def tables(self) -> list[Table]:
        """The main one first."""

    @property
    def notes(self) -> Sequence[str]:
        """What was done to the data."""
        return ()

    def caption(self, kind: str) -> str:
        return CAPTIONS[kind].text

    @cached_property
    def checks(self) -> list[Check]:
        """The gravest first."""
        return sorted(self.examine(), key=lambda check: check.level)

    @property
    def level(self) -> Level:
        return self.checks[0].level if self.checks[0].level < Level.NOTE else Level.GOOD

    @property
    def grave_checks(self) -> list[Check]:
        """Those that decide the verdict."""
        return [check for check in self.checks if check.level == self.level < Level.NOTE]

    @property
    def other_checks(self) -> list[Check]:
        return self.checks[len(self.grave_checks) :]

    @property
    def verdict(self) -> str:
        return VERDICTS[self.level]

    @property
    def state_names(self) -> list[str]:
        return [state_name(label) for label in self.labels]


def refuse_choice(subject: Subject) -> None:
    if subject.data is not None or subject.track is not None:
        raise InputError("data= and track= choose rows to decode, and this result has none. Leave them out.")
