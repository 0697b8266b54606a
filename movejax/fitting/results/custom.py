"""The result of fitting a custom model."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from jax import Array

from movejax.errors import InputError
from movejax.fitting.results import summary
from movejax.fitting.results.estimation import Estimation, Quantities
from movejax.fitting.results.tables import COLUMNS, group_by_range, usable_errors
from movejax.fitting.results.verdict import Verdict, judge_custom
from movejax.fitting.saving import Saveable, custom_fits
from movejax.inference.compiling import compiled
from movejax.inference.constraints import real
from movejax.inference.curvature import wald_table
from movejax.inference.parameters import Parameters
from movejax.inference.surface import Summit
from movejax.models.custom.problem import CustomProblem


class CustomFit(Estimation, Saveable, kind="custom fit"):
    """A `Custom` model at its maximum likelihood.

    Attributes:
        starts: How many starts were tried.
        starts_reaching_best: How many of them ended here.
    """

    def __init__(self, problem: CustomProblem, summit: Summit, starts: int, reached: int) -> None:
        self.problem, self.summit, self.model = problem, summit, problem.model
        self.loglik, self.converged = summit.climb.loglik, summit.curvature.is_maximum
        self.n_parameters = len(summit.climb.point)
        self.starts, self.starts_reaching_best = starts, reached

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Estimate, standard error and 95% interval of each parameter that is not random.

        A parameter that is fixed, on a boundary or not identified has an estimate alone.
        """
        names = pd.Index(list(self.quantities), name="parameter")
        errors = usable_errors(self.summit.reported_spread, self.summit)
        errors[[self.quantities[name][0] for name in self.on_boundary]] = np.nan
        ranges = group_by_range([constraint for _, constraint in self.quantities.values()])
        return pd.DataFrame(wald_table(self.summit.reported, errors, ranges), names, COLUMNS.copy())

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The likeliest random effects. Their errors include the uncertainty of the parameters."""
        names = pd.Index(self.model.parameters.effect_names, name="effect")
        errors = self.summit.effects.standard_errors if len(names) and self.converged else self._mode * np.nan
        return pd.DataFrame(wald_table(self._mode, errors, [(real, slice(None))]), names, COLUMNS.copy())

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """The estimates and the effects in their own shapes, as the log-likelihood takes them."""
        values = compiled(Parameters.values, self.model.parameters)(self._wrapped, self._mode)
        return {name: np.array(value)[()] for name, value in values.items()}

    @property
    def _mode(self) -> np.ndarray:
        return np.zeros(0) if self.summit.effects is None else self.summit.effects.mode

    @cached_property
    def _verdict(self) -> Verdict:
        return judge_custom(self.problem, self.summit, self.starts > 1 and self.starts_reaching_best == 1)

    @property
    def quantities(self) -> Quantities:
        return self.model.parameters.quantities

    def values_at(self, coefficients: Array, effects: Array) -> Mapping[str, Array]:
        return self.model.parameters.values(coefficients, effects)

    def decode(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "A Custom model is only a log-likelihood, with no states to decode and no way to draw data. "
            "Use fit.values."
        )

    simulate = decode

    def saved(self) -> dict[str, Any]:
        return custom_fits.write_custom(self)

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        return cls(*custom_fits.read_custom(content))

    def __repr__(self) -> str:
        return summary.describe_custom(self)
