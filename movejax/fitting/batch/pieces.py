"""The data of a batch, cut into one piece for each fit."""

import os
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.measurement.correction import has_errors
from movejax.models.model import Model
from movejax.models.plain_table import grouped_rows
from movejax.models.rows import Rows
from movejax.tracks import Tracks, read_tracks
from movejax.tracks.durations import Duration, parse_duration
from movejax.tracks.timeline import microseconds

Pieces = dict[Hashable, Any]  # by id: a `Span`, a `Replica`, or data as `fit` takes them


@dataclass
class Span:
    """One of many tracks that are ready to fit. Cutting it out can wait, as that is slow."""

    whole: Rows
    first: int
    last: int

    def __len__(self) -> int:
        return self.last - self.first

    def rows(self) -> Rows:
        return self.whole.part(slice(self.first, self.last))


@dataclass
class Replica:
    """A piece that is simulated only when its turn comes, and is then forgotten."""

    draw: Callable[[int], Rows]
    seed: int
    length: int

    def __len__(self) -> int:
        return self.length

    def rows(self) -> Rows:
        return self.draw(self.seed)


def loaded(model: Any, data: Any, step: Duration | None) -> Tracks | pd.DataFrame | dict:
    """Files are read, and a list of data sets is numbered from 0."""
    is_model = isinstance(model, Model)
    if isinstance(data, list | tuple) and (
        not is_model or any(isinstance(own, Tracks | pd.DataFrame) for own in data)
    ):
        data = dict(enumerate(data))
    if isinstance(data, Mapping):
        return {name: _read(own) if is_model else own for name, own in data.items()}
    if isinstance(data, Tracks):
        return replace(data, frame=data.frame.copy(deep=False))  # the user may edit theirs later
    if isinstance(data, pd.DataFrame):
        is_plain = not is_model or (step is None and not model.observation.needs_tracks(data.columns))
        return data.copy(deep=False) if is_plain else read_tracks(data)
    if not is_model:
        raise InputError("Give a dict or a list with the data of each fit, or a DataFrame with a column id.")
    return read_tracks(data)


def _read(data: Any) -> Any:
    """At once, so that a checkpoint goes by what a file holds. One that cannot be read fails in its turn."""
    if isinstance(data, str | os.PathLike | list):
        with suppress(InputError):
            return read_tracks(data)
    return os.fspath(data) if isinstance(data, os.PathLike) else data


def split(model: Any, data: Tracks | pd.DataFrame | dict, step: Duration | None) -> Pieces:
    """Nothing is inferred from the whole, so each piece is as it would be on its own."""
    if isinstance(data, dict):
        return data
    if isinstance(data, pd.DataFrame):
        observed = model.observation.columns if isinstance(model, Model) else ()
        table = grouped_rows(data, observed).frame
        return dict(iter(table.groupby("id", sort=False, observed=True))) if "id" in table else {1: table}
    if isinstance(model, Model) and has_errors(model, data):
        return {name: replace(data.select(name), notes=(), files=()) for name in data.ids}
    raw = _spans(data)
    if step is None and data.is_even and isinstance(model, Model):
        return raw
    try:  # one grid for all is quicker; a track that it fails on or leaves out gets its own error later
        gridded = _spans(data.regularize(step)) if step is not None and _treats_alike(data.frame) else {}
    except InputError:
        gridded = {}
    return {name: gridded.get(name) or span.rows().tracks for name, span in raw.items()}


def _treats_alike(frame: pd.DataFrame) -> bool:
    """Whether a grid carries or interpolates each column as it would in every track on its own."""
    for name in frame.select_dtypes("floating").columns.difference(["x", "y"]):
        column = frame[name]
        may_be_counts = (column.isna() | (column % 1 == 0)).groupby(frame["id"], observed=True).all()
        if column.hasnans and may_be_counts.any():
            return False
    return True


def _spans(tracks: Tracks) -> Pieces:
    whole = Rows.of_tracks(tracks)
    names = whole.ids[whole.track_starts].tolist()
    return {name: Span(whole, *ends) for name, ends in zip(names, whole.track_spans, strict=True)}


def chosen(pieces: Pieces, names: list[Hashable]) -> Pieces:
    """Some of the pieces. Their spans make up rows of their own, so that they can travel alone."""
    some = {name: pieces[name] for name in names}
    if spans := {name: piece for name, piece in some.items() if isinstance(piece, Span)}:
        own = list(spans.values())
        adjoin = all(earlier.last == later.first for earlier, later in pairwise(own))
        rows = slice(own[0].first, own[-1].last) if adjoin else np.r_[*(slice(s.first, s.last) for s in own)]
        whole = own[0].whole.part(rows)
        edges = pairwise(accumulate(map(len, own), initial=0))
        some |= {name: Span(whole, *ends) for name, ends in zip(spans, edges, strict=True)}
    return some


def data_of(piece: Any) -> Any:
    """What `Method.fit` takes."""
    return piece.rows() if isinstance(piece, Span | Replica) else piece


def expected_rows(piece: Any, step: Duration | None) -> int:
    """Roughly, where the piece is yet to be put on a grid; 0 for data of any other kind."""
    if isinstance(piece, Tracks) and step is not None and piece.has_times:
        grid = np.ptp(microseconds(piece.frame["time"])) // parse_duration(step, "step") + 1
        return min(int(grid), 4 * len(piece))
    return len(piece) if isinstance(piece, Span | Replica | Tracks | pd.DataFrame) else 0
