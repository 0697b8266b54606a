"""A column of behaviours as states."""

import re
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.wording import listed

UNLABELLED = -1
UNOBSERVED = "unobserved"
MOST_STATES = 20
FEWEST_STEPS = 10


class TooFewLabels(InputError):
    """An evaluation skips a split that raises this."""


class Labels(NamedTuple):
    states: tuple[Any, ...]  # sorted
    codes: np.ndarray  # for each row, its position in `states`, or UNLABELLED
    notes: list[str]

    def on_steps(self, codes: np.ndarray) -> "Labels":
        """With these codes of steps for those of rows, and without any state that no step has."""
        counts = np.bincount(codes[codes >= 0], minlength=len(self.states))
        kept = tuple(compress(self.states, counts))
        if len(kept) < 2 or counts.sum() < FEWEST_STEPS:
            fault = (
                f"The steps have only one class, {kept[0]!r}"
                if len(kept) == 1
                else f"Training takes at least {FEWEST_STEPS} labelled steps, and there are {counts.sum()}"
            )
            raise TooFewLabels(
                f"{fault}. A step takes the label of its first fix, and none leaves a trip's last fix "
                "or crosses a gap. Label more fixes, or thin them less."
            )
        lost = [
            f"no step has the label {own!r}, so it is left out" for own in compress(self.states, counts == 0)
        ]
        return Labels(kept, np.append(np.cumsum(counts > 0) - 1, UNLABELLED)[codes], self.notes + lost)


def read_labels(frame: pd.DataFrame, column: str) -> Labels:
    """Labels that differ only in case or spacing are one state, under the commonest spelling."""
    check_columns(frame, [column], "labels")
    if column in ("id", "trip", "time", "x", "y"):
        raise InputError(
            f"Column {column!r} defines the tracks, so it cannot hold labels. Name that of the behaviours."
        )
    codes, distinct = pd.factorize(frame[column])
    values = [_plain(value) for value in distinct.tolist()]
    spellings: dict[str, list[Any]] = {}
    for position in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable"):
        spellings.setdefault(_key(values[position]), []).append(values[position])
    spellings.pop("", None)
    _check(spellings, column)

    names = {key: own[0].strip() if isinstance(own[0], str) else own[0] for key, own in spellings.items()}
    if any(isinstance(name, str) for name in names.values()):
        names = {key: str(name) for key, name in names.items()}
    keys = sorted(names, key=names.__getitem__)
    recoded = [keys.index(key) if key in names else UNLABELLED for key in map(_key, values)]
    notes = [
        f"the labels {listed(own)} differ only in case or spacing, and are all taken as {names[key]!r}"
        for key, own in spellings.items()
        if len(set(own)) > 1
    ]
    return Labels(tuple(names[key] for key in keys), np.array([*recoded, UNLABELLED])[codes], notes)


def check_columns(frame: pd.DataFrame, names: list[Any], option: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in frame:
            shown = repr(name) if isinstance(name, str) else f"named by a {type(name).__name__}"
            raise InputError(
                f"There is no column {shown} for {option}. Name one of {listed(frame.columns, 40)}."
            )


def _plain(value: Any) -> Any:
    """Whole numbers in a column with holes arrive as decimals."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def _key(value: Any) -> str:
    return re.sub(r"[\s_]+", "", str(value)).casefold()


def _check(spellings: dict[str, list[Any]], column: str) -> None:
    if len(spellings) < 2:
        found = (
            f"only one class, {listed(own[0] for own in spellings.values())}" if spellings else "no labels"
        )
        raise TooFewLabels(
            f"Column {column!r} has {found}, so there is nothing to tell apart. "
            "Label at least two behaviours. An empty cell counts as unknown, not as a behaviour."
        )
    if len(spellings) > MOST_STATES:
        raise InputError(
            f"Column {column!r} has {len(spellings):,} different labels; the limit is {MOST_STATES}. "
            "Check that it is the column of behaviours, or group them."
        )
    if UNOBSERVED in spellings:
        raise InputError(
            f"The label {UNOBSERVED!r} in {column!r} is kept for time in gaps. "
            "Rename it, or leave those cells empty."
        )
    for key, own in spellings.items():
        if len(key) == 1 and len({str(spelling).strip() for spelling in own}) > 1:
            raise InputError(
                f"The labels {listed(own)} in {column!r} differ only in case, and single letters may be "
                "different codes. Spell them alike, or give them different names."
            )
