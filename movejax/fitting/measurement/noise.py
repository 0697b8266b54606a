"""Simulated tracks as a tag would report them."""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.seeds import generator
from movejax.models.observations.base import HostValues
from movejax.models.observations.latent_walk import SIGMA, LatentWalk, squared_scale
from movejax.models.rows import Rows
from movejax.models.specification import Specification
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration
from movejax.tracks.fix_errors import stated_columns
from movejax.tracks.latent import latent_tracks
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


def as_reported(true: Tracks, error: str | None, values: HostValues, rng: np.random.Generator) -> Tracks:
    """A simulation's tracks. With an `error` each row is a fix, of a quality like that of any fitted ones."""
    fitted, true = true.errors, replace(true, errors=None)
    if error is None:
        return true
    if fitted is not None:
        qualities = fitted.dropna(subset="x")[stated_columns(fitted)]
        quality = qualities.sample(len(true), replace=True, random_state=rng).set_axis(true.frame.index)
        true = replace(true, frame=true.frame.assign(**quality))
    return with_noise(true, error, values, rng)


def with_new_fixes(
    specification: Specification, true: Rows, values: HostValues, rng: np.random.Generator
) -> Rows:
    """The training rows, with each fix drawn anew at its own time and quality, and a guide from those.

    Args:
        true: The training rows at true positions, with one more at the end of each segment.
        values: The parameters in each of those rows.
    """
    observation, rows = specification.likelihood.observation, specification.training
    assert isinstance(observation, LatentWalk) and true.tracks is not None and rows.tracks is not None
    frames = observation.frames(true)
    used, (x, y) = frames.used, true.positions
    row, share = (part[used] for part in frames.places)

    def fixes_at(offsets: np.ndarray) -> pd.DataFrame:
        places = np.full((2, len(frames.errors)), np.nan)
        places[:, used] = frames.located(row, offsets)
        return frames.errors.assign(x=places[0], y=places[1])

    on_line = share * frames.seen_from(row, (x + 1j * y)[row + 1])[0]
    exact = replace(true, tracks=replace(true.tracks, errors=fixes_at(on_line)))
    fields, own = (
        observation.frames(exact).along_axes(),
        {name: by_row[row] for name, by_row in values.items()},
    )
    scale = np.sqrt(squared_scale(fields, own, [own["sigma_x"] ** 2, own["sigma_y"] ** 2]))
    axes = np.array([fields["axis_x"], fields["axis_y"]]).T
    east, north = np.linalg.solve(axes, (scale * rng.standard_t(fields["df"])).T[..., None])[..., 0].T
    errors = fixes_at(on_line + east + 1j * north)
    raw = Tracks(errors[["id", "time", "x", "y"]], rows.geographic)
    guide = latent_tracks(raw, "estimate", rows.step).frame
    frame = rows.frame.assign(x=guide["x"].to_numpy(), y=guide["y"].to_numpy())
    return replace(rows, frame=frame, tracks=replace(rows.tracks, frame=frame, errors=errors))
