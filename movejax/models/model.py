"""A model as the user states it, before it has met any data."""

import inspect
import re
import zoneinfo
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, Self, TypedDict, Unpack

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.observations.base import Observation
from movejax.models.parameters.blocks import Axis
from movejax.models.processes.base import Process

MOST_STATES = 20

States = int | Sequence[str]


class Restrictions(TypedDict, total=False):
    """Keywords that every model takes.

    Attributes:
        fixed: Values that are not estimated, by name: `{"turn.mean[2]": 0, "sigma_x": 1.5}`.
        shared: Parameters that are equal. A name without a subscript (`"step.sd"`) ties all states;
            a list ties the names in it.
        forbid: Pairs (from, to) of states between which there is no move.
        known: A column that holds the state where it is known, and is empty elsewhere.
        tz: The time zone of `hour` and `day_of_year` in formulas. UTC by default.
    """

    fixed: Mapping[str, Any]
    shared: str | Iterable[str | Sequence[str]]
    forbid: Iterable[tuple[Hashable, Hashable]]
    known: str
    tz: str


class Stated:
    """An object that remembers the arguments that it was made with, from which a file can make it again."""

    stated: dict[str, Any]

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        self = super().__new__(cls)
        _, *names = inspect.signature(cls.__init__).parameters
        vars(self)["stated"] = _snapshot(dict(zip(names, positional, strict=False)) | named)
        return self

    def restated(self, **changes: Any) -> Self:
        """The same, but for these arguments."""
        return type(self)(**self.stated | changes)


def _snapshot(value: Any) -> Any:
    """A copy that later edits of the user's lists and dicts do not reach."""
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_snapshot, value))
    return value.copy() if isinstance(value, np.ndarray | pd.Series) else value


class Model(Stated):
    """Hidden states that follow `process`, seen through `observation`."""

    error: str | None = "auto"  # of the fixes; see `HMMM`

    def __init__(
        self, states: States, observation: Observation, process: Process, **restrictions: Unpack[Restrictions]
    ) -> None:
        if unknown := restrictions.keys() - Restrictions.__annotations__:
            raise InputError(f"{type(self).__name__} has no option {min(unknown)!r}.")
        for name, given in restrictions.items():
            if name in ("forbid", "shared") and not isinstance(given, str):  # an iterator runs only once
                items = sorted(given, key=str) if isinstance(given, Set) else list(given)  # ty: ignore
                restrictions[name] = items
                self.stated[name] = _snapshot(restrictions[name])
        self.states = state_axis(states)
        self.observation, self.process = observation, process
        self.fixed = by_name(restrictions.get("fixed", {}))
        for pair in restrictions.get("forbid", ()):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(f"forbid takes pairs of states, such as [(1, 3)]; not {pair!r}.")
            source, target = (self.states.labels[self.states.find(label)] for label in pair)
            self.fixed[f"transition[{source},{target}]"] = 0.0
        shared = restrictions.get("shared", ())
        groups = [shared] if isinstance(shared, str) else shared
        self.shared = [[_tidy(name) for name in ([g] if isinstance(g, str) else g)] for g in groups]
        self.known = restrictions.get("known")
        if not isinstance(self.known, str | None):
            raise InputError(
                "known is the name of a column. Put the known states in the data, empty elsewhere."
            )
        self.tz = restrictions.get("tz", "UTC")
        if self.tz != "UTC" and self.tz not in zoneinfo.available_timezones():
            raise InputError(f"There is no time zone {self.tz!r}. Give a name such as 'America/Halifax'.")

    def __repr__(self) -> str:
        count, bouts = len(self.states.labels), " and dwell times" if self.process.horizon else ""
        return f"{type(self).__name__} with {count} state{'s' * (count > 1)}{bouts}"


def by_name(values: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, Mapping | pd.Series):
        raise InputError(f"Give parameter values by name, such as {{'gamma[1]': 0.8}}; not {values!r}.")
    return {_tidy(name): value for name, value in values.items()}


def _tidy(name: str) -> str:
    """`transition[1, 2]` is `transition[1,2]`. Later brackets belong to a formula's term."""
    return re.sub(r"^[^(\[]*\[[^]]*\]", lambda head: head[0].replace(", ", ","), str(name))


def state_axis(states: States) -> Axis:
    if isinstance(states, Integral):
        count, labels = int(states), range(1, int(states) + 1)
    elif isinstance(states, list | tuple):
        count, labels = len(states), states
        if len(set(map(str, labels))) < count or any(mark in str(labels)[1:-1] for mark in "[]"):
            raise InputError(f"The states' names must differ and hold no square brackets; they are {labels}.")
    else:
        raise InputError(f"states is a number or a list of names, not {states!r}.")
    if not 1 <= count <= MOST_STATES:
        raise InputError(f"A model has 1 to {MOST_STATES} states, not {count}.")
    return Axis(tuple(labels), tuple(range(count)))
