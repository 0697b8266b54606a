"""What every maximum-likelihood result offers, with or without states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from jax import Array

from movejax.errors import InputError
from movejax.fitting.results.derivation import derive
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.results.tables import covariance_table
from movejax.fitting.results.verdict import Verdict
from movejax.inference.constraints import Constraint, angle, real, wrap
from movejax.inference.laplace.marginal import Effects
from movejax.inference.profile import Profile
from movejax.inference.surface import Summit
from movejax.tracks.wording import listed, suggestion

Quantities = Mapping[str, tuple[int, Constraint]]  # by name: the position in `Summit.reported`, and the range


class Estimation(Presentable, ABC):
    """A model at its maximum likelihood.

    Attributes:
        model: As it was given.
        loglik: With random effects, it is marginal: they are integrated out, and count as no parameters.
        converged: Whether the gradient vanishes at a maximum. See `message`.
        n_parameters: The free ones.
    """

    model: Any
    problem: Any  # the likelihood with its data
    summit: Summit  # its optimum, with the curvature there
    loglik: float
    converged: bool
    n_parameters: int

    @property
    @abstractmethod
    def estimates(self) -> pd.DataFrame: ...

    @property
    @abstractmethod
    def _verdict(self) -> Verdict: ...

    @property
    @abstractmethod
    def quantities(self) -> Quantities:
        """The rows of `estimates`, and whatever else can be profiled."""

    @abstractmethod
    def values_at(self, coefficients: Array, effects: Array) -> Mapping[str, Array]:
        """In JAX, what the user's function of the parameters receives."""

    @property
    def angles(self) -> list[str]:
        """The names of the quantities that lie on a circle."""
        return [name for name, (_, kind) in self.quantities.items() if kind == angle]

    @property
    def aic(self) -> float:
        """Akaike's criterion. Lower is better, among fits to the same observations in the same units."""
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def message(self) -> str:
        """Whether to trust the fit, and why."""
        return self._verdict.message

    @property
    def on_boundary(self) -> list[str]:
        """Parameters that ran to the end of their range."""
        return self._verdict.on_boundary

    @property
    def not_identified(self) -> list[str]:
        """Parameters that the data do not determine."""
        return self._verdict.not_identified

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """Of `estimates`, on the natural scale. Missing for a parameter with no standard error."""
        return covariance_table(self.estimates, self.quantities, self.summit)

    @cached_property
    def _wrapped(self) -> np.ndarray:
        """The coefficients, with angles as they are reported."""
        coefficients = self.summit.climb.coefficients.copy()
        angles = [self.quantities[name][0] for name in self.angles]
        coefficients[angles] = wrap(coefficients[angles])
        return coefficients

    @cached_property
    def _factorised(self) -> Effects:
        """The random effects with their whole Hessian, which a saved fit may not keep."""
        effects, surface = self.summit.effects, self.problem.surface
        if isinstance(effects, Effects):
            return effects
        found = surface.at(self.summit.climb.point)
        return Effects(
            effects.mode, np.asarray(found.variances), effects.spread, surface.structure, found.factor
        )

    def _profiled(self, name: str) -> tuple[int, Constraint]:
        return self.quantities[name]

    def derive(
        self, function: Callable[[Mapping[str, Array]], Any], *, within: Constraint = real
    ) -> pd.Series | pd.DataFrame:
        """Estimate, standard error and 95% interval of a JAX function of the parameters, by the delta method.

        Args:
            function: Of a dict of parameters by name. A number gives a Series; an array or a dict, a table.
            within: `positive` or `unit` keeps the interval within that range.
        """
        # An sd of 0 or a correlation of ±1 is a kink, where the delta method would make up an error.
        kinked, estimates = np.isnan(self.summit.reported_spread.moves.sum(1)), self.estimates["estimate"]
        ends = {name: value for name, value in estimates.items() if kinked[self.quantities[name][0]]}
        top = self.summit._replace(climb=self.summit.climb._replace(coefficients=self._wrapped))
        return derive(
            function, lambda *at: {**self.values_at(*at), **ends}, top, lambda: self._factorised, within
        )

    def profile(self, name: str, level: float = 0.95, *, curve: bool = False) -> pd.Series | pd.DataFrame:
        """The estimate and profile-likelihood interval of one parameter: `estimate`, `lower`, `upper`.

        An end that the likelihood never reaches is the end of the parameter's range.

        Args:
            curve: Return instead a table of `value` and `loglik` along the profile, from end to end.
        """
        if not isinstance(name, str) or name not in self.quantities:
            hint = suggestion(name, self.quantities)
            raise InputError(
                f"The fit has no parameter {name!r}. {hint}It has {listed(self.quantities, 30)}."
            )
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level lies between 0 and 1, such as 0.95; not {level!r}.")
        if not self.converged:
            raise InputError(f"A profile needs a maximum to start from. {self.message}")
        position, constraint = self._profiled(name)
        if np.isnan(self.summit.reported_spread.moves[position]).any():
            raise InputError(
                f"{name} is on the boundary of a covariance matrix, from where no profile can start."
            )
        if not self.summit.reported_spread.moves[position].any():
            raise InputError(f"{name} is fixed, so it has no profile.")
        profile = Profile(self.problem.surface, self.summit, position, constraint)
        ends = profile.interval(level)
        ends[0] = self.estimates["estimate"].get(name, ends[0])
        if curve:
            return pd.DataFrame(np.column_stack(profile.curve()), columns=["value", "loglik"])
        return pd.Series(ends, ["estimate", "lower", "upper"], name=name)
