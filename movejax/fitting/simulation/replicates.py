"""The fitted rows drawn again, for a parametric bootstrap."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from movejax.fitting.measurement.noise import with_new_fixes
from movejax.fitting.seeds import generator
from movejax.fitting.simulation.drawing import draw, recorded
from movejax.fitting.simulation.schedule import with_frame
from movejax.models.observations.latent_walk import is_latent
from movejax.models.rows import GEOMETRY, Rows
from movejax.models.specification import Specification


@dataclass
class Replicates:
    """Draws data with the fitted tracks' times, covariates, missing values, fixes and rows of known state.

    Smooths stay, and each level of a random effect is drawn anew.
    """

    specification: Specification
    coefficients: np.ndarray

    def __call__(self, seed: int) -> Rows:
        rows, known, rng = self.specification.training, self.specification.model.known, generator(seed)
        coefficients, effects = self.coefficients.copy(), rng.spawn(1)[0]
        for component in self.specification.layout.effects.components:
            if component.extent.factor:
                coefficients[component.noise] = effects.standard_normal(len(component.noise))
        template, kept = self._template
        drawn, states, values = draw(self.specification, coefficients, template, rng)
        if is_latent(rows):
            rows = with_new_fixes(
                self.specification, with_frame(template, template.frame.assign(**drawn)), values, rng
            )
            columns = {}
        else:
            columns = {name: self._with_gaps(name, own) for name, own in drawn.items()}
        if known is not None:
            labels = rows.frame[known]
            columns[known] = pd.Series(states[kept], labels.index).where(labels.notna() & (labels != ""))
        # Tracks take steps and turns from their positions, so either without the other needs a plain table.
        is_plain = not columns.keys().isdisjoint(GEOMETRY)
        frame = template.frame if is_plain else rows.frame
        return with_frame(replace(rows, tracks=None) if is_plain else rows, frame.assign(**columns))

    @cached_property
    def _template(self) -> tuple[Rows, np.ndarray]:
        """The rows to draw on, and which of them are the fitted ones."""
        rows = self.specification.training
        given = recorded(self.specification).drop(columns="id", errors="ignore")
        frame = rows.frame.assign(**{str(name): column.array for name, column in given.items()})
        # A fix in a segment's last step lies on the way to one more position.
        picks = np.arange(len(rows)).repeat(1 + (np.roll(rows.starts, -1) & is_latent(rows)))
        kept = np.diff(picks, prepend=-1) > 0
        if not kept.all():
            frame = frame.iloc[picks].reset_index(drop=True)
            frame.loc[~kept, "time"] += rows.step
        return with_frame(replace(rows, starts=rows.starts[picks] & kept), frame), kept

    def _with_gaps(self, name: str, values: np.ndarray) -> pd.Series:
        rows = self.specification.training
        return pd.Series(values, rows.frame.index).mask(pd.isna(rows.measured(name)))
