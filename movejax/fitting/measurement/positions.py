"""What a fit with latent positions says of each row and fix. `coefficients` may be a matrix of draws."""

from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.measurement.paths import (
    IMPLAUSIBLE,
    THINNING,
    Smoothed,
    frames_of,
    likeliest_states,
    smoothed,
    sweeps,
)
from movejax.models.rows import Rows
from movejax.models.specification import Series, Specification
from movejax.tracks import Tracks
from movejax.tracks.fix_errors import without_errors
from movejax.tracks.latent import rows_at
from movejax.tracks.wording import counted

MOST_DRAWS = 10_000


def has_latent_positions(series: Series) -> bool:
    return "readings" in series.arrays


def states(
    specification: Specification, coefficients: np.ndarray, series: Series
) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities, shaped [states, rows], and the likeliest path."""
    pairs = smoothed(specification, coefficients, series).pairs
    return pairs.sum(0) / pairs.sum((0, 1)), likeliest_states(pairs, series.rows.starts)


def columns(specification: Specification, coefficients: np.ndarray, series: Series) -> dict[str, np.ndarray]:
    """For `decode`: corrected positions, their standard deviations, and counts of each step's fixes."""
    if not has_latent_positions(series):
        return {}
    frames, result = frames_of(specification, series), smoothed(specification, coefficients, series)
    x, y = frames.located(np.arange(len(series.rows)), result.positions)
    row, share = frames.places
    fixes, implausible = (
        np.bincount(row[which], minlength=len(x)) for which in (share >= 0, (share >= 0) & result.implausible)
    )
    return {
        "x": x,
        "y": y,
        "sd_x": result.sd[0],
        "sd_y": result.sd[1],
        "fixes": fixes,
        "implausible": implausible,
    }


def table(
    specification: Specification, coefficients: np.ndarray, series: Series, results: dict[str, Any]
) -> pd.DataFrame:
    """Results by row with the user's columns, and corrected positions in place of the guide's."""
    rows = series.rows
    if has_latent_positions(series):
        rows = replace(rows, frame=rows.frame.drop(columns=["x", "y"]))
    return rows.table(columns(specification, coefficients, series) | results, keep=True)


def fixes(specification: Specification, coefficients: np.ndarray, series: Series) -> pd.DataFrame:
    _check_latent(series)
    frames, result = frames_of(specification, series), smoothed(specification, coefficients, series)
    (row, share), errors = frames.places, frames.errors
    estimate = result.positions[row] + share * result.moves[row]
    x, y = frames.located(row, estimate)
    distance = np.abs(
        frames.seen_from(row, errors["x"].to_numpy() + 1j * errors["y"].to_numpy())[0] - estimate
    )
    table = errors[["id", "time", "x", "y", "kind"]]
    return table.assign(corrected_x=x, corrected_y=y, distance=distance, implausible=result.implausible)


def notes(specification: Specification, coefficients: np.ndarray, series: Series) -> tuple[str, ...]:
    return (_flagged(smoothed(specification, coefficients, series)),) if has_latent_positions(series) else ()


def _flagged(result: Smoothed) -> str:
    count = counted(int(result.implausible.sum()), "fix", "fixes")
    return f"{count} implausible: off by over {IMPLAUSIBLE} times the usual error"


def on_drawn_path(
    specification: Specification, coefficients: np.ndarray, series: Series, seed: int
) -> Series:
    """One draw of the true positions, as exact data. Its residuals are those of any HMMM."""
    if not has_latent_positions(series):
        return series
    assert series.rows.tracks is not None
    sweep = next(sweeps(specification, coefficients, series, 1, seed))
    x, y = frames_of(specification, series).located(np.arange(len(series.rows)), sweep.positions[:, 0])
    rows = Rows.of_tracks(replace(series.rows.tracks, frame=series.rows.frame.assign(x=x, y=y), errors=None))
    return specification.series(rows, specification.designs(rows))


def corrected(
    specification: Specification,
    coefficients: np.ndarray,
    series: Series,
    draws: int | None = None,
    seed: int = 0,
    onto: Tracks | None = None,
) -> Tracks | list[Tracks]:
    """The mean track or draws of it, with the rows and gaps of `onto`, or else of `regularize`."""
    _check_latent(series)
    check_draws(draws)
    frames, latent = frames_of(specification, series), series.rows.tracks
    assert latent is not None
    onto = _with_gaps(latent, frames.errors) if onto is None else onto
    row, gap = rows_at(latent.frame, onto.frame), np.where(onto.frame["x"].isna(), np.nan, 0)
    plain = without_errors(onto.frame, frames.errors)

    def tracks(positions: np.ndarray, note: str, **others: np.ndarray) -> Tracks:
        x, y = frames.located(row, positions[row])
        frame = plain.assign(x=x + gap, y=y + gap, **{name: own[row] + gap for name, own in others.items()})
        return replace(onto, frame=frame, notes=(*onto.notes, note), fixes=None, errors=None, corrected=True)

    if draws is None:
        result = smoothed(specification, coefficients, series, seed)
        note = f"positions corrected for error; {_flagged(result)}"
        return tracks(result.positions, note, sd_x=result.sd[0], sd_y=result.sd[1])
    thinned = islice(sweeps(specification, coefficients, series, draws * THINNING, seed), 0, None, THINNING)
    return [
        tracks(sweep.positions[:, 0], "positions drawn given the fixes and their errors") for sweep in thinned
    ]


def _with_gaps(latent: Tracks, fixes: pd.DataFrame) -> Tracks:
    """The rows that `regularize` would give these fixes, so that no bridge over a gap counts as data."""
    regular = Tracks(fixes[["id", "time", "x", "y"]], latent.geographic).regularize(latent.step).frame
    frame = latent.frame.iloc[rows_at(latent.frame, regular)].reset_index(drop=True)
    frame = frame.assign(x=regular["x"], y=regular["y"])[frame["time"] == regular["time"]]
    return replace(latent, frame=frame.reset_index(drop=True))


def check_draws(draws: int | None) -> None:
    if draws is not None and not (isinstance(draws, Integral) and 1 <= draws <= MOST_DRAWS):
        raise InputError(
            f"draws is a number from 1 to {MOST_DRAWS:,}, or None for the mean track; not {draws!r}."
        )


def _check_latent(series: Series) -> None:
    if not has_latent_positions(series):
        raise InputError(
            "These positions are not latent. Fit mj.HMMM(error=...) to the raw fixes, or use mj.correct."
        )
