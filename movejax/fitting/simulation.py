"""Data drawn from a model, at fitted or given parameters."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count, islice
from numbers import Integral
from typing import Any

import jax
import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.fitting.measurement.noise import as_reported
from movejax.fitting.seeds import generator
from movejax.inference.compiling import compiled
from movejax.models.formulas.design import as_table, level_name
from movejax.models.formulas.design import covariates as covariate_table
from movejax.models.likelihood import Likelihood
from movejax.models.model import Model, by_name
from movejax.models.parameters.restrictions import complete_coefficients
from movejax.models.rows import CLOCK, GEOMETRY, Rows
from movejax.models.specification import Specification
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration, as_timedelta, parse_duration
from movejax.tracks.limits import check_rows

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
    parameters = by_name(parameters)
    movement = model.observation.needs_tracks(())
    x, y = lonlat or (0.0, 0.0)
    origin = pd.DataFrame({"id": pd.Categorical(["1"]), "time": [EPOCH], "x": [x], "y": [y]})
    duration = as_timedelta(parse_duration(step, "step"))
    template = Rows(
        origin, np.ones(1, bool), Tracks(origin, bool(lonlat), duration) if movement else None, duration
    )
    rows = _schedule(template, steps, tracks, covariates)
    specification, _ = Specification.learn(model, rows, model.observation.for_parameters(parameters))
    coefficients = complete_coefficients(model, specification.layout, parameters)
    effects = generator(seed).spawn(1)[0].standard_normal(specification.layout.effects.size)
    return _draw(specification, np.append(coefficients, effects), rows, seed)


def simulate_like(
    specification: Specification,
    coefficients: np.ndarray,
    steps: int | None,
    tracks: int,
    seed: int,
    covariates: pd.DataFrame | None,
) -> Tracks | pd.DataFrame:
    training = replace(specification.training, step=specification.training.typical_step)
    if covariates is None:
        recorded = [name for name in specification.variables if name not in CLOCK or name in training.frame]
        covariates = covariate_table(training, recorded, specification.model.tz)[0].assign(id=training.ids)
    rows = _schedule(training, steps, tracks, covariates)
    if "id" in specification.groups:
        rows = _with_new_ids(rows, training, as_table(covariates))
    return (_draw if coefficients.ndim == 1 else _draw_each)(specification, coefficients, rows, seed)


def _draw_each(
    specification: Specification, draws: np.ndarray, rows: Rows, seed: int
) -> Tracks | pd.DataFrame:
    """Each track at a row of coefficients of its own."""
    rng, parts = generator(seed), []
    for own in np.split(np.arange(len(rows)), np.flatnonzero(rows.starts)[1:]):
        frame = rows.frame.iloc[own].reset_index(drop=True)
        track = Rows(frame, rows.starts[own], rows.tracks and replace(rows.tracks, frame=frame), rows.step)
        parts.append(_draw(specification, rng.choice(draws), track, int(rng.integers(2**63))))
    frame = pd.concat([part.frame if isinstance(part, Tracks) else part for part in parts], ignore_index=True)
    return replace(parts[0], frame=frame) if isinstance(parts[0], Tracks) else frame


def simulate_again(
    specification: Specification, coefficients: np.ndarray, seed: int
) -> Tracks | pd.DataFrame:
    """On the training rows, for a parametric bootstrap: smooths stay, and each level is drawn anew."""
    rng, coefficients = generator(seed).spawn(1)[0], coefficients.copy()
    for component in specification.layout.effects.components:
        if component.extent.factor:
            coefficients[component.noise] = rng.standard_normal(len(component.noise))
    return _draw(specification, coefficients, specification.training, seed)


def _with_new_ids(rows: Rows, training: Rows, covariates: pd.DataFrame) -> Rows:
    """Tracks past those that the covariates name are new individuals, under names that no others have."""
    named = [*map(level_name, covariates["id"].unique())] if "id" in covariates else []
    tracks = len(rows.ids.categories)
    if tracks <= len(named):
        return rows
    taken = {*named, *map(level_name, training.ids.categories)}
    fresh = (name for number in count(1) if (name := f"new {number}") not in taken)
    names = [*named, *islice(fresh, tracks - len(named))]
    frame = rows.frame.assign(id=rows.ids.rename_categories(names))
    return Rows(frame, rows.starts, rows.tracks and replace(rows.tracks, frame=frame), rows.step)


def _schedule(template: Rows, steps: int | None, tracks: int, covariates: pd.DataFrame | None) -> Rows:
    """Rows with ids, times and covariates, all at the template's first position."""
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
        columns["time"] = pd.date_range(template.frame["time"].iloc[0], periods=steps, freq=template.step)[
            row
        ]
    if template.tracks is not None:
        first = np.isnan(template.positions[0]).argmin()
        columns |= {name: position[first] for name, position in zip("xy", template.positions, strict=True)}
    frame = pd.DataFrame(columns)
    if covariates is not None and len(covariates):
        repeated = _repeated(covariates, steps, tracks)
        frame = frame.assign(**{str(name): column for name, column in repeated.items() if name not in frame})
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


def _draw(
    specification: Specification, coefficients: np.ndarray, rows: Rows, seed: int
) -> Tracks | pd.DataFrame:
    likelihood, rng = specification.likelihood, generator(seed)
    if rows.tracks is not None and (own := {"x", "y", *GEOMETRY} & {*specification.variables}):
        raise InputError(
            f"Cannot simulate: a formula uses {min(own)}, which depends on the track being drawn."
        )
    if "id" in {*specification.variables} - {*specification.groups} and not {*rows.ids.categories} <= {
        *specification.training.ids.categories
    }:
        raise InputError("A formula uses id, so there can be no more simulated tracks than fitted ones.")
    arrays = likelihood.pack(specification.schedule(rows, specification.designs(rows)))
    likelihood = horizon.simulating(specification, coefficients, arrays).likelihood
    key = jax.random.key(rng.integers(2**63))
    path, values = compiled(Likelihood.draw_states, likelihood)(coefficients, arrays, key)
    path, in_state = likelihood.unpack(path, len(rows)), {}
    for block in likelihood.observation.blocks(specification.model.states):
        value = np.broadcast_to(likelihood.unpack(values[block.name], len(rows)), (*block.shape, len(rows)))
        in_state[block.name] = value[path, ..., np.arange(len(rows))].T if block.axes else value
    columns = likelihood.observation.sample(rng, in_state, rows)
    frame = rows.frame.assign(**columns, state=np.array(specification.model.states.labels)[path])
    if rows.tracks is not None and "x" in columns:
        return as_reported(specification, rows, frame, in_state, rng)
    return frame.drop(columns=["x", "y"] if rows.tracks is not None else [])
