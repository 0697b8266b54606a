"""The result of a fit. Its tables are built when they are first asked for."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from movejax.fitting import horizon, simulation
from movejax.fitting.measurement import positions
from movejax.fitting.measurement.correction import series_for
from movejax.fitting.results import decoding, modes, prediction, summary
from movejax.fitting.results.estimation import Estimation, Quantities
from movejax.fitting.results.tables import estimate_table
from movejax.fitting.results.verdict import Verdict, judge
from movejax.fitting.saving import Saveable, fits
from movejax.fitting.search import Search
from movejax.inference.constraints import Constraint, real
from movejax.inference.profile import Magnitude
from movejax.models.problem import Problem
from movejax.models.specification import Data, Series, Specification
from movejax.tracks import Tracks

if TYPE_CHECKING:
    from movejax.fitting.batch.bootstrap import Bootstrap


class Fit(Estimation, Saveable, kind="fit"):
    """A model with hidden states, at its maximum likelihood.

    Attributes:
        model: As it was given.
        loglik: With every constant, so it depends on the data's units.
        converged: Whether the gradient vanishes at a maximum in which no state has collapsed. See `message`.
        n_parameters: The free ones, less any that collinear covariates make redundant.
        n_observations: The rows in which something was observed.
        starts: How many starts were tried.
        starts_reaching_best: How many of them ended here.
    """

    def __init__(self, problem: Problem, search: Search) -> None:
        self.problem, self.summit = problem, search.summit
        self.specification, self.series = problem.specification, problem.series
        self.model = self.specification.model
        self.loglik = search.summit.climb.loglik
        self.converged = search.summit.curvature.is_maximum and not search.collapsed
        self.n_parameters, self.n_observations = int(problem.surface.coordinates.rank), problem.observations
        self.starts, self.starts_reaching_best = search.starts, search.reached
        self.search, self.occupancy = search, problem.inspector.occupancy(search.summit.climb)
        self._coefficients = modes.with_modes(search.summit)

    @property
    def bic(self) -> float:
        """As `aic`, with a penalty of log(`n_observations`) for each parameter."""
        return self.n_parameters * math.log(self.n_observations) - 2 * self.loglik

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Estimate, standard error and 95% interval of each parameter, on the natural scale.

        A parameter that is fixed, on a boundary or not identified has an estimate alone.
        """
        return estimate_table(self.specification.layout, "estimates", self.summit)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """As `estimates`, with probabilities as the logits that were fitted: `beta[1,2].intercept`."""
        return estimate_table(self.specification.layout, "coefficients", self.summit)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each random effect of the formulas with its error: a level's departure, on the link scale."""
        return modes.effects_table(self.specification, self.summit)

    @cached_property
    def _verdict(self) -> Verdict:
        return judge(self.specification, self.search, self.occupancy)

    @cached_property
    def quantities(self) -> Quantities:
        return self.specification.layout.coefficients | self.specification.layout.estimates

    def _profiled(self, name: str) -> tuple[int, Constraint]:
        """A random term's standard deviation is the size of a coefficient that is regular at zero."""
        layout = self.specification.layout
        if name in layout.coefficients and layout.coefficients[name].position in layout.effects.scales:
            return layout.coefficients[name].position, Magnitude() if name in layout.estimates else real
        return self.quantities[name]

    def values_at(self, coefficients: Array, effects: Array) -> Mapping[str, Array]:
        """Each row of `estimates` and `coefficients`; as arrays, parameters with no formula, and effects."""
        layout, reported = self.specification.layout, self.problem.surface.likelihood.reported(coefficients)
        constant = [block for block in layout.blocks.values() if not block.varies]
        arrays = {b.name: b.values(layout.predictors(b, coefficients, None))[..., 0] for b in constant}
        whole = jnp.concatenate([coefficients, effects])
        for own in layout.effects.components:
            if own.extent.factor:
                names = (own.name("effect", column) for column in own.extent.columns)
                arrays |= dict(zip(names, own.values(whole), strict=True))
        return {name: kind.constrain(reported[at]) for name, (at, kind) in self.quantities.items()} | arrays

    @property
    def shares(self) -> np.ndarray:
        """Each state's expected share of the observed rows."""
        return self.occupancy.rows / self.occupancy.rows.sum()

    @property
    def horizon(self) -> int | None:
        """Of a semi-Markov model: the rows beyond which a bout ends at a constant rate."""
        return self.specification.likelihood.process.horizon

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data on the way to the fit."""
        return self.series.rows.notes + positions.notes(*self.applied())

    def decode(
        self, data: Data | None = None, *, method: Literal["viterbi", "local"] = "viterbi"
    ) -> pd.DataFrame:
        """For each row its `state`, that of the step that leaves it, and the probabilities `p_1` … `p_K`.

        "viterbi" gives the likeliest whole path; "local" gives each row's likeliest state.
        Under an error model, x and y are corrected, and `sd_x` and `sd_y` are their uncertainty.
        """
        return decoding.decode(*self.applied(data), method)

    def fixes(self, data: Data | None = None) -> pd.DataFrame:
        """Under an error model: each raw fix, its corrected position, and whether it is `implausible`."""
        return positions.fixes(*self.applied(data))

    def corrected(
        self, data: Data | None = None, *, draws: int | None = None, seed: int = 0
    ) -> Tracks | list[Tracks]:
        """Under an error model: even tracks for any model, at the mean positions, or a list of `draws`."""
        return positions.corrected(*self.applied(data), draws, seed)

    def time_budget(self, data: Data | None = None, *, by_track: bool = False) -> pd.DataFrame:
        """Each state's share of the observed rows, and the number and mean length of its bouts."""
        return decoding.time_budget(*self.applied(data), by_track)

    def residuals(self, data: Data | None = None, *, seed: int = 0) -> pd.DataFrame:
        """One-step-ahead pseudo-residuals, which are standard normal if the model is right.

        A count or a zero gets a random place within its jump of the CDF, drawn with `seed`.
        """
        specification, coefficients, series = self.applied(data)
        return series.rows.table(decoding.residuals(specification, coefficients, series, seed))

    def score(self, data: Data | None = None) -> pd.Series:
        """The log-likelihood of each track at the fitted parameters: held out, if `data` are new."""
        return decoding.score(*self.applied(data))

    def predict(self, covariates: pd.DataFrame | Mapping[str, Any] | None = None) -> pd.DataFrame:
        """State parameters, transitions, long-run shares and mean dwell times, with intervals.

        One row for each row of `covariates` and each `parameter`. A covariate that is left out stays at
        its mean, or for a factor at its commonest level. With random effects, a known `id` gives that
        individual's values; a new one, or none, gives the population's.
        """
        return prediction.predict(self.specification, self.summit, covariates)

    def simulate(
        self,
        steps: int | None = None,
        tracks: int = 1,
        *,
        seed: int = 0,
        covariates: pd.DataFrame | None = None,
    ) -> Tracks | pd.DataFrame:
        """New data like those fitted, with the true `state`: `tracks` series of `steps` rows each.

        Each takes the covariates of one fitted track in turn, or those given, repeated as needed; `steps`
        defaults to their mean length. `hour` and its kin come from the simulated times.
        """
        return simulation.simulate_like(
            self.specification, self._coefficients, steps, tracks, seed, covariates
        )

    def bootstrap(self, n: int = 1000, *, seed: int = 0, starts: int | None = 1, **where: Any) -> "Bootstrap":
        """Simulate `n` data sets like the fitted one and refit them, each from this fit's estimates.

        Args:
            where: `device`, `workers` or `client`, as for `fit_each`.
        """
        from movejax.fitting.batch.bootstrap import bootstrap  # it refits, so it builds on this module

        return bootstrap(self, n, seed, starts, **where)

    def saved(self) -> dict[str, Any]:
        return fits.write_fit(self)

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        return cls(*fits.read_fit(content))

    def applied(
        self, data: Data | None = None, draws: np.ndarray | None = None
    ) -> tuple[Specification, np.ndarray, Series]:
        """What decoding takes: the model as learnt, its coefficients (or these `draws`), and the data."""
        coefficients = self._coefficients if draws is None else draws
        if data is None:
            return self.specification, coefficients, self.series
        series = series_for(self.specification, data)
        return horizon.decoding(self.specification, self._coefficients, series), coefficients, series

    def __repr__(self) -> str:
        return summary.describe(self)
