"""Simulated tracks as a tag would report them."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.seeds import generator
from movejax.models.observations.latent_walk import SIGMA
from movejax.models.rows import Rows
from movejax.models.specification import Specification
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration
from movejax.tracks.fix_errors import stated_columns
from movejax.tracks.noise import at_random_times, with_noise


def add_error(
    tracks: Tracks, error: str | float = "argos", *, every: Duration | None = None, seed: int = 0
) -> Tracks:
    """Fixes of true tracks, with heavy-tailed errors. The truth is kept as `true_x` and `true_y`.

    Args:
        error: "argos" adds location classes, and "ellipse" ellipses too, unless the tracks have them.
            Or one standard deviation, in the tracks' unit of distance; or a column of them.
        every: The mean time between fixes, which then come at random. By default each row is one fix.
    """
    if not isinstance(tracks, Tracks):
        raise InputError(
            f"add_error takes tracks, such as those of mj.simulate; not {type(tracks).__name__}."
        )
    if not (isinstance(error, str) or (isinstance(error, Real) and error > 0)):
        raise InputError(
            f"error is 'argos', 'ellipse', a column or a positive standard deviation; not {error!r}."
        )
    rng = generator(seed).spawn(2)[1]  # not the numbers that drew the track with the same seed
    fixes = tracks if every is None else at_random_times(tracks, every, rng)
    return (
        with_noise(fixes, error, {}, rng)
        if isinstance(error, str)
        else with_noise(fixes, "estimate", {SIGMA: error}, rng)
    )


def as_reported(
    specification: Specification,
    rows: Rows,
    frame: pd.DataFrame,
    values: Mapping[str, np.ndarray],
    rng: np.random.Generator,
) -> Tracks:
    """A simulation's tracks. Under an error model each row is a fix, of a quality like those fitted."""
    assert rows.tracks is not None
    tracks, error = (
        replace(rows.tracks, frame=frame, fixes=None, errors=None, corrected=False),
        specification.model.error,
    )
    fitted = rows.tracks.errors
    if error is None or (fitted is None and (error == "auto" or specification.training is not rows)):
        return tracks
    if fitted is not None:
        quality = fitted.dropna(subset="x")[stated_columns(fitted)].sample(
            len(frame), replace=True, random_state=rng
        )
        tracks = replace(tracks, frame=frame.assign(**quality.set_axis(frame.index)))
    return with_noise(tracks, error, values, rng)
