"""Where data with measurement error take their own way to a model. All other data pass unchanged."""

import os
import warnings
from dataclasses import replace
from typing import overload

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.measurement import positions
from movejax.fitting.seeds import generator
from movejax.inference.surface import ROUGHLY, Climb
from movejax.models.formulas.syntax import Parsed, parse
from movejax.models.model import Model
from movejax.models.observations.latent_walk import MOST_STATES, LatentWalk, is_latent
from movejax.models.presets import HMMM
from movejax.models.problem import Problem
from movejax.models.processes.markov import Markov
from movejax.models.rows import GEOMETRY, Rows
from movejax.models.specification import Data, Series, Specification, as_rows
from movejax.tracks import Tracks, read_tracks
from movejax.tracks.durations import Duration
from movejax.tracks.fix_errors import ErrorOption, checked_option, has_argos_errors, without_errors
from movejax.tracks.latent import finer_step, latent_tracks

ROWS_FOR_TWO_STATES = 100


def rows_for(model: Model, data: Data, step: Duration | None = None, latent: bool = True) -> Rows:
    """As `as_rows`, but with latent positions where the model can have them, or else corrected ones."""
    data = _read(model, data, step)
    if not (isinstance(data, Tracks) and has_errors(model, data)):
        rows = as_rows(model, data, step)
        if model.error is None and isinstance(data, Tracks) and _uses_positions(model) and _is_argos(data):
            rows.notes += ("Argos fixes taken as exact, as error=None asks",)
        return rows
    assert model.error is not None
    if latent and data.fixes is None and _takes_latent_positions(model):
        tracks = latent_tracks(data, model.error, step or data.step)
    else:
        tracks = correct(data, step, error=model.error)
    rows = Rows.of_tracks(tracks)
    if latent and tracks.corrected and _takes_latent_positions(model):
        rows.notes += (
            "corrected positions understate sigma: for its true size, fit the raw fixes with step=",
        )
    if step is None and not data.is_even:
        warnings.warn(
            f"The model needs even steps, so a step of {rows.step_text} was chosen from the data.",
            stacklevel=2,
        )
    return rows


def series_for(specification: Specification, data: Data) -> Series:
    """As `Specification.new_series`, with errors treated as the fit treated them."""
    model, step = specification.model, specification.training.step
    data = _read(model, data, None)
    if isinstance(data, Tracks) and has_errors(model, data):
        assert model.error is not None
        if is_latent(specification.training):
            data = latent_tracks(_raw(data), model.error, step)
        else:
            data = correct(data, None if data.fixes is not None else step, error=model.error)
    return specification.new_series(data)


def has_errors(model: Model, tracks: Tracks) -> bool:
    """Whether this model may not take these positions as they stand."""
    if model.error is None or tracks.errors is not None or tracks.corrected:
        return False
    return model.error != "auto" or (_is_argos(tracks) and _uses_positions(model))


@overload
def correct(
    data: Data,
    step: Duration | None = None,
    *,
    error: ErrorOption = "auto",
    draws: None = None,
    seed: int = 0,
) -> Tracks: ...
@overload
def correct(
    data: Data, step: Duration | None = None, *, error: ErrorOption = "auto", draws: int, seed: int = 0
) -> list[Tracks]: ...
def correct(
    data: Data,
    step: Duration | None = None,
    *,
    error: ErrorOption = "auto",
    draws: int | None = None,
    seed: int = 0,
) -> Tracks | list[Tracks]:
    """Even tracks with the errors of their fixes taken out, for any model. Gaps stay, as in `regularize`.

    Positions come from an HMMM with error, fitted to all the tracks together. `sd_x` and `sd_y` are added.

    Args:
        data: Raw fixes, or tracks from `regularize`, which keep their rows.
        step: As for `regularize`.
        error: As for `HMMM`.
        draws: Return a list of so many tracks, drawn given the fixes, in place of their mean.
    """
    if (error := checked_option(error)) is None:
        raise InputError("error=None leaves nothing to correct. Use regularize.")
    positions.check_draws(draws)
    rng, tracks = generator(seed), data if isinstance(data, Tracks) else read_tracks(data)
    regular = tracks if tracks.step is not None and step is None else tracks.regularize(step)
    assert regular.step is not None
    # Straight lines between few rows overshoot, so the fixes may be likelier on a finer grid.
    raw = _raw(tracks)
    grids = [latent_tracks(raw, error, regular.step, regular)]
    if (finer := finer_step(raw, regular.step)) < regular.step:
        grids.append(latent_tracks(raw, error, finer, regular))
    problem, best = max((_fitted(grid, rng) for grid in grids), key=lambda pair: pair[1].loglik)
    onto = replace(regular, notes=(*regular.notes, *problem.series.rows.notes[len(tracks.notes) :]))
    return positions.corrected(problem.specification, best.coefficients, problem.series, draws, seed, onto)


def corrected_fixes(tracks: Tracks, error: ErrorOption) -> Tracks:
    """Each fix moved onto the estimated path, for models that take fixes as they come."""
    if checked_option(error) is None or tracks.corrected or (error == "auto" and not _is_argos(tracks)):
        return tracks
    grid = latent_tracks(tracks, str(error), None)
    assert grid.errors is not None
    problem, best = _fitted(grid, generator(0))
    fixes = positions.fixes(problem.specification, best.coefficients, problem.series)
    moved = fixes.astype({"id": str}).set_index(["id", "time"])[["corrected_x", "corrected_y"]]
    x, y = (
        moved.reindex(pd.MultiIndex.from_frame(tracks.frame[["id", "time"]].astype({"id": str}))).to_numpy().T
    )
    return replace(tracks, frame=without_errors(tracks.frame, grid.errors).assign(x=x, y=y), corrected=True)


def _fitted(grid: Tracks, rng: np.random.Generator) -> tuple[Problem, Climb]:
    """States that differ in σ too let a resting animal stay put, and a fast one turn."""
    model = HMMM(2, sigma="state") if len(grid) >= ROWS_FOR_TWO_STATES else HMMM(1, theta=0)
    try:
        problem = Problem(model, Rows.of_tracks(grid))
    except InputError as cause:
        raise InputError(
            f"Cannot correct the positions. {cause} To take them as exact, give error=None."
        ) from None
    starts = problem.first_start({}), *problem.random_starts(rng, 1)
    climbs = [problem.surface.climb(start, tolerance=ROUGHLY) for start in starts]
    return problem, max(climbs, key=lambda climb: climb.loglik)


def _read(model: Model, data: Data, step: Duration | None) -> Data:
    """Tracks, unless the model takes this table as it stands."""
    if isinstance(data, pd.DataFrame):
        return read_tracks(data) if step is not None or model.observation.needs_tracks(data.columns) else data
    return read_tracks(data) if isinstance(data, str | os.PathLike | list) else data


def _raw(tracks: Tracks) -> Tracks:
    if tracks.fixes is None:
        return tracks
    fixes = tracks.fixes[tracks.fixes["id"].isin(tracks.ids)]
    return replace(tracks, frame=fixes if len(fixes) else tracks.fixes, step=None, fixes=None)


def _is_argos(tracks: Tracks) -> bool:
    return has_argos_errors(tracks.frame if tracks.fixes is None else tracks.fixes)


def _formulas(model: Model) -> list[Parsed]:
    walk = model.observation.blocks(model.states) if isinstance(model.observation, LatentWalk) else []
    blocks = [*walk, *model.process.blocks(model.states, model.fixed)]
    return [parse(formula) for block in blocks for formula in block.formulas if formula]


def _uses_positions(model: Model) -> bool:
    observation = model.observation
    return (
        observation.needs_tracks(())
        or bool({"x", "y"} & {*observation.columns})
        or _formulas_use_positions(model)
    )


def _formulas_use_positions(model: Model) -> bool:
    return any({"x", "y", *GEOMETRY} & {*formula.covariates} for formula in _formulas(model))


def _takes_latent_positions(model: Model) -> bool:
    """The filter needs Markov states, and parameters that depend on nothing latent."""
    return (
        isinstance(model.observation, LatentWalk)
        and isinstance(model.process, Markov)
        and len(model.states.labels) <= MOST_STATES
        and not (_formulas_use_positions(model) or any(formula.random for formula in _formulas(model)))
    )
