"""The rows of a simulation before anything is drawn: their ids, times and covariates."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count, islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.formulas.design import as_table, level_name
from movejax.models.rows import Rows
from movejax.tracks.limits import check_rows


def schedule(
    template: Rows, steps: int | None, tracks: int, covariates: Any, read: Collection[str] = ()
) -> Rows:
    """From the template's first time, and at its first position unless that is among the columns `read`."""
    covariates = None if covariates is None else as_table(covariates)
    if covariates is not None and steps is None:
        steps = len(covariates) // (covariates["id"].nunique() if "id" in covariates else 1)
    if not (isinstance(steps, Integral) and isinstance(tracks, Integral) and steps > 0 and tracks > 0):
        raise InputError(f"steps and tracks must be positive whole numbers; they are {steps} and {tracks}.")
    check_rows(steps * tracks, "the simulation")
    row = np.tile(np.arange(steps), tracks)
    ids = pd.Categorical.from_codes(np.arange(tracks).repeat(steps), [str(n + 1) for n in range(tracks)])
    columns: dict[str, Any] = {"id": ids, "time": row}
    if template.has_times and template.step is not None:
        times = pd.date_range(template.frame["time"].iloc[0], periods=steps, freq=template.step)
        columns["time"] = times[row]
    if template.tracks is not None:
        first = np.isnan(template.positions[0]).argmin()
        columns |= {name: position[first] for name, position in zip("xy", template.positions, strict=True)}
    frame = pd.DataFrame(columns)
    if covariates is not None and len(covariates):
        repeated, taken = _repeated(covariates, steps, tracks), {*columns} - ({"x", "y"} & {*read})
        frame = frame.assign(**{str(name): column for name, column in repeated.items() if name not in taken})
        if "id" in repeated and tracks <= covariates["id"].nunique():
            frame["id"] = pd.Categorical(repeated["id"].astype(str) if template.tracks else repeated["id"])
    like = template.tracks and replace(template.tracks, frame=frame, step=template.step, notes=(), files=())
    return Rows(frame, row == 0, like, template.step)


def _repeated(covariates: pd.DataFrame, steps: int, tracks: int) -> pd.DataFrame:
    """With ids, each simulated track takes one id's rows, in turn. Without, the rows as they come."""
    if "id" not in covariates:
        return covariates.iloc[np.arange(steps * tracks) % len(covariates)].reset_index(drop=True)
    sources = list(covariates.groupby(pd.factorize(covariates["id"])[0]).indices.values())
    picks = [np.resize(sources[track % len(sources)], steps) for track in range(tracks)]
    return covariates.iloc[np.concatenate(picks)].reset_index(drop=True)


def with_new_ids(rows: Rows, training: Rows, covariates: pd.DataFrame) -> Rows:
    """Tracks past those that the covariates name are new individuals, under names that no others have."""
    named = [*map(level_name, covariates["id"].unique())] if "id" in covariates else []
    tracks = len(rows.ids.categories)
    if tracks <= len(named):
        return rows
    taken = {*named, *map(level_name, training.ids.categories)}
    fresh = (name for number in count(1) if (name := f"new {number}") not in taken)
    names = [*named, *islice(fresh, tracks - len(named))]
    return with_frame(rows, rows.frame.assign(id=rows.ids.rename_categories(names)))


def with_frame(rows: Rows, frame: pd.DataFrame) -> Rows:
    return replace(rows, frame=frame, tracks=rows.tracks and replace(rows.tracks, frame=frame))
