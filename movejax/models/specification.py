"""A model adapted to its training data, which then turns any data into arrays in the same way."""

import functools
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from movejax.distributions.discrete import plain_label
from movejax.errors import InputError
from movejax.models.formulas.design import Coding, covariates
from movejax.models.formulas.groupings import Grouping
from movejax.models.formulas.random_syntax import Grouped
from movejax.models.formulas.splines import Spline
from movejax.models.formulas.syntax import parse
from movejax.models.likelihood import Likelihood
from movejax.models.mixed.effects import Extent
from movejax.models.model import Model
from movejax.models.observations.base import Observation, Observed
from movejax.models.observations.latent_walk import latent_arrays, likelihood_of
from movejax.models.parameters.blocks import Block, SimplexBlock
from movejax.models.parameters.layout import Layout, layout_of
from movejax.models.plain_table import rows_of_table
from movejax.models.rows import Rows
from movejax.tracks import Tracks, read_tracks
from movejax.tracks.durations import Duration
from movejax.tracks.meanings import named
from movejax.tracks.wording import listed

Data = Tracks | pd.DataFrame | str | os.PathLike


class Series(NamedTuple):
    """Data made ready for one specification."""

    rows: Rows
    observed: Observed
    arrays: dict[str, np.ndarray]  # in the rows' own order, not yet packed


def as_rows(model: Model, data: Data, step: Duration | None = None) -> Rows:
    """Uneven tracks are put on a grid, with a warning if movejax has to choose the step."""
    # Steps and turns depend on the time between fixes, so they need a grid under any state process.
    as_timed = step is None and model.process.takes_uneven_rows and not model.observation.needs_tracks(())
    if isinstance(data, pd.DataFrame) and step is None and not model.observation.needs_tracks(data.columns):
        rows = rows_of_table(data, model.observation.columns, even=not as_timed)
        return rows.in_real_time() if as_timed and rows.has_times else rows
    if not isinstance(data, Tracks | pd.DataFrame | str | os.PathLike | list):
        raise InputError(
            f"The data must be tracks from mj.read_tracks or a DataFrame, not {type(data).__name__}."
        )
    tracks = data if isinstance(data, Tracks) else read_tracks(data)
    if step is not None:
        tracks = tracks.regularize(step)
    elif not tracks.is_even:
        if as_timed:
            return Rows.of_tracks(tracks).in_real_time()
        earlier, tracks = len(tracks.notes), tracks.regularize()
        warnings.warn(f"The model needs even steps, so the tracks were {tracks.notes[earlier]}", stacklevel=3)
    return Rows.of_tracks(tracks)


@dataclass(frozen=True)
class Specification:
    model: Model
    likelihood: Likelihood
    codings: Mapping[str, Coding]
    training: Rows
    random: Mapping[str, Grouping | Spline]  # the codings of random terms, by label

    @classmethod
    def learn(cls, model: Model, rows: Rows, observation: Observation) -> tuple[Self, dict[str, np.ndarray]]:
        """The specification for an adapted `observation`, and each formula's columns on these rows."""
        blocks = _blocks(model, observation)
        codings, random, designs = {}, {}, {}
        if formulas := _formulas(blocks):
            table, notes = covariates(rows, _variables(formulas), model.tz)
            rows.notes += tuple(notes)
            for formula in formulas:
                codings[formula], designs[formula] = Coding.learn(formula, table)
            for term in dict.fromkeys(term for formula in formulas for term in parse(formula).random):
                random[term.label], designs[term.label] = (
                    Grouping.learn(term, table) if isinstance(term, Grouped) else Spline.learn(term, table)
                )
        terms = tuple((text, coding.columns) for text, coding in codings.items())
        layout = layout_of(blocks, terms, tuple(map(Extent.of, random.values())))
        likelihood = likelihood_of(model, observation, rows, layout)
        return cls(model, likelihood, codings, rows, random), designs

    def widened(self) -> Self | None:
        """With a longer horizon, if the state process has one to lengthen."""
        process = self.likelihood.process.widened()
        return (
            None if process is None else replace(self, likelihood=replace(self.likelihood, process=process))
        )

    @property
    def layout(self) -> Layout:
        return self.likelihood.layout

    @property
    def variables(self) -> list[str]:
        """The columns that the formulas use."""
        return _variables(self.codings)

    @property
    def groups(self) -> list[str]:
        """Those that only name levels of random effects, and so may take values that the fit has not seen."""
        others = {name for formula in self.codings for name in parse(formula).covariates}
        return [name for name in self.variables if name not in others]

    @property
    def unit(self) -> str | None:
        return self.likelihood.observation.unit(self.training)

    def designs(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each formula's columns on new rows."""
        if not self.codings:
            return {}
        # A table without ids is one new individual.
        absent = {"id"} & {*self.groups} - {*rows.frame}
        table, notes = covariates(rows, [n for n in self.variables if n not in absent], self.model.tz)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self.coded(table.reindex(range(len(rows))).assign(**dict.fromkeys(absent)))

    def coded(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        """The columns of each formula and random term, from a table of the variables."""
        return {key: coding.apply(table) for key, coding in {**self.codings, **self.random}.items()}

    def design(self, designs: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """The distinct columns of all formulas, as the rows of one matrix."""
        codings = {**self.codings, **self.random}
        columns = {
            name: column
            for text, matrix in designs.items()
            for name, column in zip(codings[text].columns, matrix, strict=True)
        }
        names = self.layout.design_columns  # none, if all that varies is a factor with one level
        return np.array([columns[name] for name in names]) if names else None

    def schedule(self, rows: Rows, designs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The arrays that hold no observation."""
        arrays = {"starts": rows.starts, **self.likelihood.process.arrays(rows)}
        design = self.design(designs)
        return arrays if design is None else arrays | {"design": design}

    def series(self, rows: Rows, designs: Mapping[str, np.ndarray]) -> Series:
        observed = self.likelihood.observation.observe(rows)
        arrays = self.schedule(rows, designs) | self.likelihood.observation.arrays(observed)
        arrays |= latent_arrays(self.likelihood.observation, rows)
        arrays["seen"] = ~functools.reduce(np.logical_and, map(np.isnan, observed.values()))
        if (zeros := self.likelihood.observation.zeros(observed)) is not None:
            arrays["dense"] = arrays["seen"] & ~zeros
        if self.model.known is not None and rows is self.training:
            arrays["barred"] = self._barred(rows, self.model.known)
        return Series(rows, observed, arrays)

    def new_series(self, data: Data) -> Series:
        """Other data, at the training data's step and in its units."""
        step, training = self.training.step, self.training.tracks
        # Where a model draws no positions, its simulations are plain tables.
        is_plain = isinstance(data, pd.DataFrame) and not (
            named(data.columns, "x", "longitude") or self.model.observation.needs_tracks(data.columns)
        )
        if training is not None and not (isinstance(data, Tracks) or is_plain):
            data = read_tracks(data)
        regrid = isinstance(data, Tracks) and not data.is_even and step is not None
        rows = as_rows(self.model, data, step if regrid else None)
        if step is not None and rows.step is not None and rows.step != step:
            raise InputError(
                f"The fit is for steps of {self.training.step_text}, but these data have {rows.step_text}. "
                f"Use regularize({self.training.step_text!r}) on the original fixes."
            )
        unit = self.likelihood.observation.unit(rows)
        other_kind = rows.tracks is not None and rows.geographic != self.training.geographic
        if unit != self.unit and (None not in (unit, self.unit) or other_kind):
            raise InputError(
                f"The fit measures distance in {self.unit or 'planar units'}, but these tracks in "
                f"{unit or 'planar units'}. Convert them to the coordinates of the fitted data, "
                "or give their system with crs= (--crs)."
            )
        return self.series(rows, self.designs(rows))

    def _barred(self, rows: Rows, column: str) -> np.ndarray:
        """True for the states that a row is known not to be in."""
        codes, labels = pd.factorize(rows.measured(column))
        states = np.full(len(labels) + 1, -1)
        for code, label in enumerate(labels):
            try:
                states[code] = -1 if label == "" else self.model.states.find(plain_label(label))
            except InputError as error:
                raise InputError(f"In the column {column!r}, {rows.locate(codes == code)}: {error}") from None
        return (states[codes] >= 0) & (states[codes] != np.arange(self.likelihood.states)[:, None])


@functools.lru_cache(maxsize=64)
def _blocks(model: Model, observation: Observation) -> tuple[Block, ...]:
    blocks = [*observation.blocks(model.states), *model.process.blocks(model.states, model.fixed)]
    blocks = [b.pinning(model.fixed) if isinstance(b, SimplexBlock) else b for b in blocks]
    if len({block.name for block in blocks}) < len(blocks):
        raise InputError(f"Two parameters have the same name: {listed(b.name for b in blocks)}. Rename one.")
    return tuple(blocks)


def _formulas(blocks: Iterable[Block]) -> list[str]:
    return list(dict.fromkeys(formula for block in blocks for formula in block.formulas if formula))


def _variables(formulas: Iterable[str]) -> list[str]:
    parsed = map(parse, formulas)
    return list(dict.fromkeys(name for each in parsed for name in (*each.covariates, *each.factors)))
