"""A model and its training data as a surface to climb, with places to start from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.inference.differences import DifferencedSurface
from movejax.inference.surface import Surface
from movejax.models.inspection import Inspector
from movejax.models.model import Model
from movejax.models.multicore import surface_of
from movejax.models.observations.base import Observed
from movejax.models.panels import suited
from movejax.models.parameters.geometry import geometry_of, plain_geometry, ties_of
from movejax.models.parameters.naming import given_links
from movejax.models.rows import Rows
from movejax.models.specification import Specification
from movejax.models.starts import RUN, Guess, Sample, predictors, runs
from movejax.tracks.wording import counted

MOST_PARAMETERS = 2000
PREVIEW_ROWS = 27_000


class Problem:
    def __init__(self, model: Model, rows: Rows) -> None:
        self.specification, designs = Specification.learn(model, rows, model.observation.adapted(rows))
        self.series = self.specification.series(rows, designs)
        self._likelihood = self.specification.likelihood
        layout, observation = self._likelihood.layout, self._likelihood.observation
        ties = ties_of(model, layout)
        self.observations = self.count_observations(
            self.series.observed, self.series.arrays["seen"], ties.free
        )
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

    def count_observations(self, observed: Observed, seen: np.ndarray, parameters: int) -> int:
        """Raises InputError if they cannot determine so many parameters."""
        observations = int(np.count_nonzero(seen))
        if parameters > MOST_PARAMETERS:
            raise InputError(f"The model has {parameters:,} parameters; the limit is {MOST_PARAMETERS:,}.")
        if observations < 2 * parameters:
            raise InputError(
                f"The data are too short to fit: {counted(observations, 'usable step')} in "
                f"{counted(len(seen), 'row')}, where {parameters} parameters need at least "
                f"{2 * parameters}. Pool more tracks, use fewer states, "
                "or choose a step near the time between fixes."
            )
        if parameters:
            self._likelihood.observation.check_variation(observed)
        return observations

    def adopt(self, wider: Specification) -> None:
        """Go on with the same model at a longer horizon."""
        self.specification, self._likelihood = wider, wider.likelihood
        self.surface = replace(self.surface, likelihood=wider.likelihood)

    def preview(self) -> Surface | None:
        """The surface of a part of very long data, on which to try starts."""
        rows = len(self.series.rows)
        if rows < 3 * PREVIEW_ROWS:
            return None
        picks = runs(rows, PREVIEW_ROWS, 10 * RUN)
        arrays = {name: array[..., picks] for name, array in self.series.arrays.items()}
        arrays["starts"][:: 10 * RUN] = True
        surface = self._surface(arrays, self.surface.information * PREVIEW_ROWS / rows)
        # Its Hessian only guides the climb on all rows, and is not worth compiling.
        return surface if self._likelihood.observation.kinked else DifferencedSurface(**vars(surface))

    def first_start(self, given: Mapping[str, Any]) -> np.ndarray:
        """From a plain guess at the states; then whatever the user gave."""
        return self.points([self._sample.first_guess()], given)[0]

    def random_starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        points = self.points(self._sample.random_guesses(rng, count), {})
        # What a row says little about, such as the transitions, is shaken hardest.
        spread = np.sqrt(self.observations / self._likelihood.states / self.surface.information)
        return points + rng.choice([0.05, 0.2, 0.6], (count, 1)) * spread * rng.standard_normal(points.shape)

    def points(self, guesses: Sequence[Guess], given: Mapping[str, Any]) -> np.ndarray:
        coefficients = predictors(self._likelihood, guesses) * self.geometry.constants
        for position, value in given_links(self._likelihood.layout, given, self.geometry.constants).items():
            coefficients[:, position] = value
        return self.geometry.coordinates.point(coefficients)

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self._likelihood, self.series.observed, self.series.arrays)
