"""Finding the column that tells the tracks apart."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import label
from movejax.tracks.columns import filled, in_doubt, is_declined, require
from movejax.tracks.meanings import ID_MEANINGS, MISSING_WORDS, meaning, words
from movejax.tracks.table import Table

_INSPECTED_ROWS = 2_000


@dataclass
class Ids:
    values: pd.Series  # categorical text
    column: str | None = None
    notes: list[str] = field(default_factory=list)


def read_ids(table: Table, wanted: str | None, fixes: pd.DataFrame) -> Ids:
    """`fixes` has x, y and, if there is one, time."""
    single = Ids(pd.Series(table.default_id, index=table.cells.index, dtype="category"))
    if is_declined(table, wanted):
        return single
    if wanted is not None:
        name = require(table, wanted, "id")
        return Ids(as_ids(table.cells[name]), name)

    candidates = {name: as_ids(table.cells[name]) for name in filled(table, *ID_MEANINGS)}
    for name in [name for name in candidates if _numbers_the_rows(name, candidates)]:
        del candidates[name]
    if candidates:
        return _choose(table, candidates, fixes)
    _check_one_track(table, fixes)
    return single


def in_natural_order(ids: pd.Index) -> list[str]:
    """seal2 before seal10."""
    return sorted(ids, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def as_ids(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    # "NA" may be somebody's initials.
    names = [label(cell) for cell in distinct.tolist()]
    ids = pd.Categorical(
        pd.array([None if name in MISSING_WORDS and name != "NA" else name for name in names], "str")
    )
    return pd.Series(ids.take(codes, allow_fill=True), index=column.index)


def _numbers_the_rows(name: str, candidates: dict[str, pd.Series]) -> bool:
    """A GIS or database gives each fix an `id` of its own, and a GPS unit a `name`."""
    ids = candidates[name]
    is_telling = len(ids) >= 10 or (len(ids) > 2 and len(candidates) > 1)
    return (
        meaning(name) in ("id", "name")
        and is_telling
        and len(ids.cat.categories) == ids.count() > 0.9 * len(ids)
    )


def _choose(table: Table, candidates: dict[str, pd.Series], fixes: pd.DataFrame) -> Ids:
    """The candidate with the surest meaning, unless the data speak against it or another is as sure."""
    best, *others = candidates
    differing = [name for name in others if not same_groups(candidates[best], candidates[name])]
    if differing and "time" in fixes:
        # One animal is in one place at a time.
        clashes = {
            name: fixes[["time"]].assign(id=ids).dropna().duplicated().mean()
            for name, ids in candidates.items()
        }
        best, *others = [name for name in candidates if not clashes[name] > min(clashes.values()) + 0.05]
        differing = [name for name in others if not same_groups(candidates[best], candidates[name])]

    finer = [name for name in differing if not _lies_within(candidates[best], candidates[name])]
    # A bare `id` that mixes individuals may be that of a study or a site.
    rivals = [name for name in finer if (meaning(best), meaning(name)) == ("id", "individual")]
    rivals += [name for name in differing if meaning(name) == meaning(best)]
    if rivals:
        raise in_doubt(table, [best, *rivals], "the id of a track", "id")
    unused = [name for name in finer if meaning(name) != "trip"]
    notes = [f"tracks follow {best!r}; to split them by {name!r}, give id= (--id)" for name in unused[:1]]
    return Ids(candidates[best], best, notes)


def _lies_within(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether no group of `inner` spans two of `outer`."""
    codes = outer.cat.codes.where(outer.notna()).groupby(inner.cat.codes.where(inner.notna()))
    return not (codes.max() > codes.min()).any()


def same_groups(first: pd.Series, second: pd.Series) -> bool:
    return _lies_within(first, second) and _lies_within(second, first)


def _check_one_track(table: Table, fixes: pd.DataFrame) -> None:
    """Refuse to join several animals under an id column whose name we do not know."""
    sample = fixes.dropna()
    if "time" in sample:
        sample = sample.sort_values("time", kind="stable")
    sample = sample.head(_INSPECTED_ROWS)
    position = sample[["x", "y"]].astype(float)
    shares_times = "time" in sample and sample["time"].duplicated().mean() > 0.25

    def separates(column: pd.Series) -> bool:
        groups = column[sample.index].astype(str)
        if groups.hasnans or not 2 <= groups.nunique() <= len(groups) / 3:
            return False
        if shares_times and not sample[["time"]].assign(id=groups).duplicated().any():
            return True
        alternates = (groups != groups.shift()).mean() > 0.25
        return alternates and _length(position.groupby(groups).diff()) < 0.1 * _length(position.diff())

    for name, column in table.cells.items():
        if meaning(name) or column.dtype.kind not in "Oi":
            continue
        if separates(column) or (words(name)[-1:] == ["id"] and 2 <= column.nunique() <= len(column) / 3):
            raise InputError(
                f"{table.name} seems to hold several tracks, told apart by column {name!r}. "
                f"Give id={name!r} (--id), or id='none' if the rows are one track."
            )


def _length(steps: pd.DataFrame) -> float:
    return float(np.nansum(np.hypot(steps["x"], steps["y"])))
