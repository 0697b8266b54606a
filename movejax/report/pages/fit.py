"""The report of a maximum-likelihood fit of a model with states."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.effects import covariates_of, effects
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.residual_checks import ResidualCheck, check_residuals
from movejax.fitting.results.fit import Fit
from movejax.fitting.results.summary import likelihood_of
from movejax.report.pages.checks import residual_checks, reversal_checks, state_checks
from movejax.report.pages.states import StatesSubject
from movejax.report.pages.subject import Check, Level, Plots, Table
from movejax.report.panels import Panel
from movejax.report.plots.effects import effect_panel
from movejax.report.plots.estimates import individual_panels
from movejax.report.plots.residuals import residual_panels

ONE_SIGMA = (
    "The HMMM gives all states the same noise, which does not suit steps that differ this much in length. "
    "Try mj.StepTurn (--model step-turn)."
)
OTHER_SHAPES = "Try another state, or another distribution."


class FitSubject(StatesSubject):
    @property
    def fit(self) -> Fit:
        return self.result

    @cached_property
    def fitted(self) -> Fitted:
        return Fitted(*self.result.applied(self.data))

    @property
    def decoded(self) -> Decoded:
        return self.fitted.decoded

    @property
    def title(self) -> str:
        return repr(self.result.model)

    @cached_property
    def residuals(self) -> list[ResidualCheck]:
        starts = self.fitted.series.rows.starts
        by_name = self.fitted.residuals() if self.fitted.has_cdfs else {}
        return [
            check_residuals(name, own, starts) for name, own in by_name.items() if np.isfinite(own).sum() > 2
        ]

    def examine(self) -> list[Check]:
        walk = self.fitted.walk
        remedy = ONE_SIGMA if walk and not walk.sigma_by_state else OTHER_SHAPES
        return [
            self.convergence(),
            *state_checks(self.decoded, self.jitter),
            *(reversal_checks(self.decoded, self.jitter) if walk else []),
            *residual_checks(self.residuals, remedy),
        ]

    def convergence(self) -> Check:
        return convergence_check(self.result)

    @property
    def plots(self) -> Plots:
        plots = super().plots
        if covariates_of(self.fitted.specification):
            plots["effects"] = self._effects
        if len(self.random_effects):
            plots["individuals"] = lambda: individual_panels(self.random_effects, self.labels)
        if self.fitted.has_cdfs:
            plots["residuals"] = lambda: residual_panels(self.residuals)
        return plots

    @property
    def random_effects(self) -> pd.DataFrame:
        """Those whose standard deviation is not zero."""
        table = self.result.effects
        spreads = [f"{own.parameter}.sd({own.term}|{own.factor})" for own in table.itertuples()]
        return table[~np.isin(spreads, self.result.on_boundary)]

    @property
    def notes(self) -> Sequence[str]:
        return self.fit.notes

    def caption(self, kind: str) -> str:
        thin = " Thin lines are individuals." * (kind == "effects" and len(self.random_effects) > 0)
        return super().caption(kind) + thin

    def _effects(self) -> list[Panel]:
        specification = self.fit.specification
        found = effects(specification, self.result.predict)
        return [effect_panel(effect, self.labels, specification.unit) for effect in found]

    @property
    def units_note(self) -> str:
        unit = self.fitted.specification.unit
        note = f"Distances are in {unit}, angles in radians." if unit else ""
        wraps = (self.result.estimates["lower"] > self.result.estimates["upper"]).any()
        return note + " An angle's interval runs anticlockwise, so it may cross π." * bool(wraps)

    @property
    def tables(self) -> list[Table]:
        note = f"{likelihood_of(self.result)}. {self.units_note}"
        return [Table.of("Estimates", self.result.estimates, note), *self.shares_by_track()]


def convergence_check(fit: Any) -> Check:
    alone = fit.starts > 1 and fit.starts_reaching_best == 1
    level = Level.GOOD if fit.message == "Converged." else Level.NOTE
    level = Level.FAULT if not fit.converged else Level.CAUTION if fit.not_identified or alone else level
    reached = f" {fit.starts_reaching_best} of {fit.starts} starts reached this optimum."
    return Check(level, "Optimum", fit.message + reached * (fit.starts > 1))
