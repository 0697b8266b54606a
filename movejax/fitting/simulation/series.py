"""New series, at fitted or given parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.measurement.noise import as_reported
from movejax.fitting.seeds import generator
from movejax.fitting.simulation.drawing import draw, inputs, recorded
from movejax.fitting.simulation.schedule import schedule, with_frame, with_new_ids
from movejax.models.formulas.design import as_table
from movejax.models.formulas.design import covariates as covariate_table
from movejax.models.formulas.groupings import Grouping
from movejax.models.mixed.effects import Extent
from movejax.models.model import Model, by_name
from movejax.models.observations.latent_walk import is_latent
from movejax.models.parameters.restrictions import complete_coefficients
from movejax.models.rows import GEOMETRY, Rows
from movejax.models.specification import Specification
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration, as_timedelta, parse_duration

EPOCH = pd.Timestamp("2020-01-01", tz="UTC")


def simulate(
    model: Model,
    parameters: Mapping[str, Any],
    steps: int | None = None,
    tracks: int = 1,
    *,
    seed: int = 0,
    covariates: pd.DataFrame | None = None,
    step: Duration = "1h",
    lonlat: tuple[float, float] | None = None,
) -> Tracks | pd.DataFrame:
    """Draw `tracks` series of `steps` rows, with the true `state`. A movement model gives `Tracks`.

    Random effects and the wiggles of smooths are drawn too, with the standard deviations given.

    Args:
        parameters: Every parameter, named as in `fit.estimates` or as whole arrays:
            `{"gamma": [0.8, 0.05], "transition": [[0.9, 0.1], [0.2, 0.8]], ...}`.
        covariates: Columns for the formulas, repeated as needed. Its length is the default of `steps`.
        step: The time between rows, which begin on 1 January 2020.
        lonlat: Where tracks begin on the globe. Without it they are planar and begin at (0, 0).
    """
    if not isinstance(model, Model):
        raise InputError(
            "simulate takes a model of states, such as mj.HMMM(2). A Custom model is only a log-likelihood, "
            "which does not say how data arise."
        )
    parameters = by_name(parameters)
    x, y = lonlat or (0.0, 0.0)
    origin = pd.DataFrame({"id": pd.Categorical(["1"]), "time": [EPOCH], "x": [x], "y": [y]})
    duration = as_timedelta(parse_duration(step, "step"))
    moving = Tracks(origin, bool(lonlat), duration) if model.observation.needs_tracks(()) else None
    template = Rows(origin, np.ones(1, bool), moving, duration)
    rows = schedule(template, steps, tracks, covariates, model.observation.conditions)
    specification, _ = Specification.learn(model, rows, model.observation.for_parameters(parameters))
    coefficients = complete_coefficients(model, specification.layout, parameters)
    effects = generator(seed).spawn(1)[0].standard_normal(specification.layout.effects.size)
    error = None if model.error == "auto" else model.error
    return _series(specification, np.append(coefficients, effects), rows, error, seed)


def simulate_like(
    specification: Specification,
    coefficients: np.ndarray,
    steps: int | None,
    tracks: int,
    seed: int,
    covariates: pd.DataFrame | None,
) -> Tracks | pd.DataFrame:
    """Like the training data. Given a matrix of coefficients, each track takes a row of it at random."""
    training = replace(specification.training, step=specification.training.typical_step)
    if covariates is None:
        covariates = recorded(specification).assign(id=training.ids)
    rows = schedule(training, steps, tracks, covariates, inputs(specification))
    if "id" in specification.groups:
        rows = with_new_ids(rows, training, as_table(covariates))
    error = specification.model.error if is_latent(training) else None
    if coefficients.ndim == 1:
        return _series(specification, coefficients, rows, error, seed)
    rng, parts = generator(seed), []
    for first, last in rows.track_spans:
        track = replace(rows, starts=rows.starts[first:last])
        track = with_frame(track, rows.frame.iloc[first:last].reset_index(drop=True))
        parts.append(_series(specification, rng.choice(coefficients), track, error, int(rng.integers(2**63))))
    frame = pd.concat([part.frame if isinstance(part, Tracks) else part for part in parts], ignore_index=True)
    return replace(parts[0], frame=frame) if isinstance(parts[0], Tracks) else frame


def _series(
    specification: Specification, coefficients: np.ndarray, rows: Rows, error: str | None, seed: int
) -> Tracks | pd.DataFrame:
    rng = generator(seed)
    if specification.groups:
        specification, coefficients = _with_new_levels(specification, coefficients, rows, rng.spawn(1)[0])
    columns, states, values = draw(specification, coefficients, rows, rng)
    frame = rows.frame.assign(**columns, state=states)
    if rows.tracks is None:
        return frame
    read = {*inputs(specification)}
    if columns.keys().isdisjoint("xy"):
        return frame.drop(columns=[] if read & {"x", "y"} else ["x", "y"])
    frame = frame.drop(columns=list(read & {*GEOMETRY}))
    return as_reported(replace(rows.tracks, frame=frame, fixes=None), error, values, rng)


def _with_new_levels(
    specification: Specification, coefficients: np.ndarray, rows: Rows, rng: np.random.Generator
) -> tuple[Specification, np.ndarray]:
    """Individuals and other levels that the fit has not seen get effects drawn from their distribution."""
    table = covariate_table(rows, specification.groups, specification.model.tz)[0]
    random = {
        label: coding.extended(table) if isinstance(coding, Grouping) else coding
        for label, coding in specification.random.items()
    }
    known = specification.layout
    layout = known.with_levels({extent.factor: extent.levels for extent in map(Extent.of, random.values())})
    whole = np.append(coefficients[: known.size], rng.standard_normal(layout.effects.size))
    for old, new in zip(known.effects.components, layout.effects.components, strict=True):
        places = np.reshape(new.noise, (-1, new.extent.levels))[:, : old.extent.levels]
        whole[places.ravel()] = coefficients[old.noise]
    likelihood = replace(specification.likelihood, layout=layout)
    return replace(specification, likelihood=likelihood, random=random), whole
