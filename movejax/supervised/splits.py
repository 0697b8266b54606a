"""Which trips each split of an evaluation tests on."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from movejax.errors import InputError
from movejax.supervised.labels import check_columns
from movejax.tracks.trips import trip_keys, trip_starts
from movejax.tracks.wording import listed

MOST_SPLITS = 1000

Splits = int | Sequence[Sequence[str]]


class Groups(NamedTuple):
    """Trips, or sets of them, that a split keeps whole."""

    rows: pd.Index  # the name of each row's group
    labelled: list[str]  # the names of those with labels, sorted


def split_groups(frame: pd.DataFrame, by: str, labelled: np.ndarray) -> Groups:
    """A trip is named by its id, or as "id/trip"."""
    starts, keys = trip_starts(frame), trip_keys(frame) if by == "trip" else [by]
    trip = np.cumsum(starts) - 1
    if by != "trip":
        check_columns(frame, [by], "by")
        if (frame[by].groupby(trip).nunique(dropna=False) > 1).any() or frame[by][labelled].hasnans:
            raise InputError(f"by={by!r} must have one value for each whole trip. Mend it, or split by trip.")
    names = pd.Index(["/".join(map(str, own)) for own in frame[keys][starts].to_numpy(object)])
    groups = Groups(names[trip], sorted(set(names[np.unique(trip[labelled])])))
    if len(groups.labelled) < 2:
        raise InputError(
            f"All the labels are in one {by}, {groups.labelled[0]!r}, and a split needs at least two. "
            + ("Name the column of trips with trip= (--trip)." if by == "trip" else "Split by trip.")
        )
    return groups


def draw_splits(groups: Groups, splits: Any, seed: int, by: str) -> list[frozenset[str]]:
    """Split s tests on the first half, rounded down, of `default_rng(seed + s).permutation(names)`."""
    names = groups.labelled
    if isinstance(splits, Integral) and 1 <= int(splits) <= MOST_SPLITS:
        orders = (np.random.default_rng(seed + at).permutation(names) for at in range(int(splits)))
        return [frozenset(order[: len(names) // 2].tolist()) for order in orders]
    if not (is_list_like(splits) and len(splits) and all(map(is_list_like, splits))):
        raise InputError(f"splits is a number from 1 to {MOST_SPLITS:,}, or lists of names; not {splits!r}.")
    given = [frozenset(map(str, own)) for own in splits]
    if unknown := sorted(frozenset().union(*given) - set(names)):
        raise InputError(f"There is no labelled {by} {listed(unknown)}. They are {listed(names)}.")
    if not all(0 < len(own) < len(names) for own in given):
        raise InputError(f"Each split must test on at least one {by}, and leave one to train on.")
    return given
