"""A model and its training data as a surface to climb, with places to start from."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from movejax.errors import InputError
from movejax.inference.surface import Surface
from movejax.models.inspection import Inspector
from movejax.models.model import Model
from movejax.models.multicore import surface_of
from movejax.models.panels import suited
from movejax.models.parameters.geometry import geometry_of, plain_geometry, ties_of
from movejax.models.partitions import Partitions
from movejax.models.rows import Rows
from movejax.models.specification import Series, Specification
from movejax.tracks.wording import counted

MOST_PARAMETERS = 2000
STARTING_ROWS = 2000  # starting values come from runs of consecutive rows, this many in all
RUN = 50
PREVIEW_ROWS = 27_000


class Problem:
    def __init__(self, model: Model, rows: Rows) -> None:
        self.specification, designs = Specification.learn(model, rows, model.observation.adapted(rows))
        self.series = self.specification.series(rows, designs)
        self._likelihood = self.specification.likelihood
        layout, observation = self._likelihood.layout, self._likelihood.observation
        ties = ties_of(model, layout)
        self._check_data(ties.free)
        self.fixed = dict(ties.fixed)
        scales = observation.scales(self.series.observed)
        self._is_plain = not (scales or designs)
        self.geometry = (
            plain_geometry(layout, observation, ties)
            if self._is_plain
            else geometry_of(layout, observation, ties, scales, designs)
        )
        coordinates, barred = self.geometry.coordinates, self.series.arrays.get("barred")
        self.inspector = Inspector(self._likelihood, coordinates, self.fixed, designs, barred)
        self.surface = self._surface(self.series.arrays, self.geometry.information * self.observations)

    def _surface(self, arrays: Mapping[str, np.ndarray], information: np.ndarray) -> Surface:
        likelihood = suited(self._likelihood, len(arrays["starts"]))
        return surface_of(likelihood, likelihood.pack(arrays), self.geometry.coordinates, information)

    def splits(self) -> bool:
        """Whether each track alone would have this likelihood and geometry, as the data shaped neither."""
        model, likelihood = self.specification.model, self._likelihood
        return (
            (likelihood.observation, likelihood.process) == (model.observation, model.process)
            and self._is_plain
            and self.surface.coordinates.size > 0
        )

    def part(self, first: int, last: int) -> Self:
        """If it `splits`, the problem of one track, only for climbing: its `series.rows` stay whole."""
        part, (rows, observed, arrays) = copy.copy(self), self.series
        observed, arrays = ({k: v[..., first:last] for k, v in own.items()} for own in (observed, arrays))
        part.series = Series(rows, observed, arrays)
        part._check_data(self.surface.coordinates.size)
        part.surface = part._surface(arrays, self.geometry.information * part.observations)
        return part

    def _check_data(self, parameters: int) -> None:
        self.observations = int(np.count_nonzero(self.series.arrays["seen"]))
        if parameters > MOST_PARAMETERS:
            raise InputError(f"The model has {parameters:,} parameters; the limit is {MOST_PARAMETERS:,}.")
        if self.observations < 2 * parameters:
            raise InputError(
                f"The data are too short to fit: {counted(self.observations, 'usable step')} in "
                f"{counted(len(self.series.rows), 'row')}, where {parameters} parameters need at least "
                f"{2 * parameters}. Pool more tracks, use fewer states, "
                "or choose a step near the time between fixes."
            )
        if parameters:
            self._likelihood.observation.check_variation(self.series.observed)

    def adopt(self, wider: Specification) -> None:
        """Go on with the same model at a longer horizon."""
        self.specification, self._likelihood = wider, wider.likelihood
        self.surface = replace(self.surface, likelihood=wider.likelihood)

    def preview(self) -> Surface | None:
        """The surface of a part of very long data, on which to try starts."""
        rows = len(self.series.rows)
        if rows < 3 * PREVIEW_ROWS:
            return None
        picks = _runs(rows, PREVIEW_ROWS, 10 * RUN)
        arrays = {name: array[..., picks] for name, array in self.series.arrays.items()}
        arrays["starts"][:: 10 * RUN] = True
        return self._surface(arrays, self.surface.information * PREVIEW_ROWS / rows)

    def first_start(self, given: Mapping[str, Any]) -> np.ndarray:
        """From equal shares of the first variable, or the known states; then whatever the user gave."""
        coefficients = self._estimate(self._partitions.by_quantiles())
        for position, value in self._likelihood.layout.given(given, self.geometry.constants).items():
            coefficients[position] = value
        return self.surface.coordinates.point(coefficients)

    def random_start(self, rng: np.random.Generator) -> np.ndarray:
        point = self.surface.coordinates.point(self._estimate(self._partitions.at_random(rng)))
        # What a row says little about, such as the transitions, is shaken hardest.
        spread = np.sqrt(self.observations / self._likelihood.states / self.surface.information)
        return point + rng.choice([0.05, 0.2, 0.6]) * spread * rng.standard_normal(len(point))

    @cached_property
    def _sample(self) -> np.ndarray | slice:
        (rows,) = self.series.arrays["seen"].nonzero()
        if len(rows) > STARTING_ROWS:
            return rows[_runs(len(rows), STARTING_ROWS, RUN)]
        return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] < len(rows) else rows

    @cached_property
    def _observed(self) -> dict[str, np.ndarray]:
        return {name: values[self._sample] for name, values in self.series.observed.items()}

    @cached_property
    def _partitions(self) -> Partitions:
        return Partitions(self._likelihood.observation.features(self._observed), self._likelihood.states)

    def _estimate(self, path: np.ndarray) -> np.ndarray:
        layout, observation, states = (
            self._likelihood.layout,
            self._likelihood.observation,
            self._likelihood.states,
        )
        if "barred" in self.series.arrays:
            path = _agreeing(path, self.series.arrays["barred"][:, self._sample])
        process = self._likelihood.process.start(layout.blocks, path)
        with np.errstate(all="ignore"):
            links = layout.flatten(
                process | observation.start(self._observed, path == np.arange(states)[:, None])
            )
            if not np.isfinite(links).all():  # a state got too few rows, or identical ones
                everything = np.ones((states, len(self.series.arrays["seen"])), bool)
                pooled = layout.flatten(process | observation.start(self.series.observed, everything))
                links = np.where(np.isfinite(links), links, np.where(np.isfinite(pooled), pooled, 0))
        return links * self.geometry.constants


def _runs(rows: int, total: int, length: int) -> np.ndarray:
    """`total` row numbers, in evenly spread runs of `length`."""
    firsts = np.linspace(0, rows - length, total // length).astype(int)
    return (firsts[:, None] + np.arange(length)).ravel()


def _agreeing(path: np.ndarray, barred: np.ndarray) -> np.ndarray:
    """The path renamed to agree best with the known states, and set to them where they are known."""
    from scipy.optimize import linear_sum_assignment

    known, states = barred.any(0), barred.argmin(0)
    agreement = np.zeros((len(barred), len(barred)))
    np.add.at(agreement, (path[known], states[known]), 1)
    return np.where(known, states, linear_sum_assignment(agreement, maximize=True)[1][path])
