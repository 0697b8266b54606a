"""An observation model that is the user's own function of parameters and data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Normal
from movejax.errors import InputError
from movejax.inference.constraints import Parameter, real
from movejax.models.observations.base import Observation, Observed, filled
from movejax.models.observations.streams import Stream
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.row_function import Column, RowFunction, block_of, check_parameters
from movejax.models.rows import Rows


@dataclass(frozen=True)
class FunctionObservation(Observation):
    """`function(parameters, data)` is the log density of one row in one state; both are dicts of numbers.

    `data["step", -1]` is that column one row earlier. A row is missing if anything that the function reads
    is missing, or lies in another segment.
    """

    function: RowFunction
    parameters: Mapping[str, Parameter] = field(compare=False)

    @classmethod
    def of(cls, function: Callable[..., Array], parameters: Mapping[str, Parameter]) -> Self:
        parameters = check_parameters(parameters)
        traced = RowFunction.of(function, dict.fromkeys(parameters, ()), "The function in observe")
        if traced.shape or not traced.columns:
            raise InputError(
                "The function must read columns as data['name'] and return one row's log density."
            )
        return cls(traced, parameters)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_parts(column)[0] for column in self.function.columns))

    def adapted(self, rows: Rows) -> Self:
        return self.of(self.function.function, self.parameters)

    def blocks(self, states: Axis) -> list[Block]:
        if wrong := [
            n for n, p in self.parameters.items() if p.start.shape not in ((), (len(states.labels),))
        ]:
            raise InputError(f"{wrong[0]} must start at one number, or at one for each state.")
        self.function.check_reads(self.parameters)
        return [block_of(name, own, states) for name, own in self.parameters.items()]

    def observe(self, rows: Rows) -> Observed:
        segments, columns = np.cumsum(rows.starts), {}
        for name, shift in map(_parts, self.function.columns):
            other = np.arange(len(rows)) + shift
            within = (other >= 0) & (other < len(rows)) & (segments.take(other, mode="clip") == segments)
            values = Stream(name, Normal()).observe(rows).take(other, mode="clip")
            columns[f"{name}[{shift:+}]" if shift else name] = np.where(within, values, np.nan)
        missing = np.isnan(list(columns.values())).any(0)
        return {name: np.where(missing, np.nan, values) for name, values in columns.items()}

    def arrays(self, observed: Observed) -> dict[str, np.ndarray]:
        seen = ~np.isnan(next(iter(observed.values())))
        return {"columns": np.array([filled(y, seen, 0.5) for y in observed.values()]), "columns seen": seen}

    def log_density(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        return jnp.where(
            arrays["columns seen"], self._everywhere(self.function, values, arrays["columns"]), 0
        )

    def _everywhere(self, function: Callable[..., Array], values: Mapping[str, Any], columns: Any) -> Array:
        def of_numbers(*numbers: Array) -> Array:
            return function(
                dict(zip(self.parameters, numbers, strict=False)), numbers[len(self.parameters) :]
            )

        return jnp.vectorize(of_numbers)(*(values[name] for name in self.parameters), *columns)

    def level(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        return jnp.where(arrays["columns seen"], arrays["columns"][0], jnp.nan)

    def features(self, observed: Observed) -> np.ndarray:
        return np.array(list(observed.values()))

    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    def scales(self, observed: Observed) -> dict[str, float]:
        """The change that moves a typical row's log density by one, in the state that suits it."""
        values = {name: parameter.start[..., None] for name, parameter in self.parameters.items()}
        columns = self.arrays(observed)["columns"][:, :2000]
        scales = {}
        for name in (name for name, parameter in self.parameters.items() if parameter.constraint == real):
            slopes = self._everywhere(
                lambda p, d, name=name: jax.grad(self.function)(p, d)[name], values, columns
            )
            typical = np.median(np.abs(np.atleast_2d(slopes)).min(0))
            scales[name] = 1 / typical if 0 < typical < np.inf else 1.0
        return scales


def _parts(column: Column) -> tuple[str, int]:
    return (column, 0) if isinstance(column, str) else column
