"""An observation model that is the user's own function of parameters and data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Normal
from movejax.errors import InputError
from movejax.inference.constraints import Parameter, real
from movejax.models.observations.base import Cumulative, HostValues, Observation, Observed, filled
from movejax.models.observations.streams import Stream
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.row_function import Column, RowFunction, block_of, check_parameters
from movejax.models.rows import CLOCK, Rows
from movejax.models.user_code import Named
from movejax.tracks.wording import listed

ByOutcome = Mapping[Column, Callable[..., Any]]


@dataclass(frozen=True)
class FunctionObservation(Observation):
    """`function(parameters, data)` is the log density of one row in one state; both are dicts of numbers.

    `data["step", -1]` is that column one row earlier. A row is missing if anything that the function reads
    is missing, or lies in another segment.

    A density does not say which of its columns are outcomes and which are given. `samplers` and `cdfs` do.
    """

    function: RowFunction
    parameters: Mapping[str, Parameter] = field(compare=False)
    samplers: ByOutcome = field(compare=False, default_factory=dict)
    cdfs: ByOutcome = field(compare=False, default_factory=dict)

    @classmethod
    def of(cls, function: Callable[..., Array], parameters: Mapping[str, Parameter]) -> Self:
        parameters = check_parameters(parameters)
        traced = RowFunction.of(function, dict.fromkeys(parameters, ()), "The function in observe")
        if traced.shape or not traced.columns:
            raise InputError(
                "The function must read columns as data['name'] and return one row's log density."
            )
        return cls(traced, parameters)

    def with_outcomes(self, samplers: Any, cdfs: Any) -> Self:
        for option, given in {"sample": samplers, "cdf": cdfs}.items():
            named = isinstance(given, Mapping) and {*given} <= {*self.function.columns}
            if not (named and all(map(callable, given.values()))):
                raise InputError(
                    f"{option} is a dict with a function for each outcome, under the key by which the "
                    f"density reads it: {listed(map(repr, self.function.columns))}."
                )
        return replace(self, samplers=dict(samplers), cdfs=dict(cdfs))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_parts(column)[0] for column in self.function.columns))

    @property
    def outcomes(self) -> tuple[str, ...]:
        if not self.samplers:
            raise _undetermined("simulated", "sample={'step': lambda rng, p, data: ...}")
        return tuple(dict.fromkeys(_parts(column)[0] for column in self.samplers))

    @property
    def conditions(self) -> tuple[str, ...]:
        """Where the function reaches to other rows, the outcomes need values to start from."""
        reaches = any(_parts(column)[1] for column in self.function.columns)
        outcomes = self.outcomes
        return tuple(name for name in self.columns if reaches or name not in outcomes)

    def adapted(self, rows: Rows) -> Self:
        return self.of(self.function.function, self.parameters).with_outcomes(self.samplers, self.cdfs)

    def blocks(self, states: Axis) -> list[Block]:
        if wrong := [
            n for n, p in self.parameters.items() if p.start.shape not in ((), (len(states.labels),))
        ]:
            raise InputError(f"{wrong[0]} must start at one number, or at one for each state.")
        self.function.check_reads(self.parameters)
        return [block_of(name, own, states) for name, own in self.parameters.items()]

    def observe(self, rows: Rows) -> Observed:
        columns = {}
        for column in self.function.columns:
            name, shift = _parts(column)
            columns[_label(column)] = np.roll(Stream(name, Normal()).observe(rows), -shift)
        missing = np.isnan(list(columns.values())).any(0) | ~self._within_segments(rows)
        return {name: np.where(missing, np.nan, values) for name, values in columns.items()}

    def _within_segments(self, rows: Rows) -> np.ndarray:
        """The rows from which the function reaches into no other segment."""
        others = np.arange(len(rows)) + np.array([[_parts(column)[1]] for column in self.function.columns])
        segments = np.cumsum(rows.starts)
        return (np.pad(segments, 1).take(others + 1, mode="clip") == segments).all(0)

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

    def cumulative(self, values: HostValues, observed: Observed) -> dict[str, Cumulative]:
        if not self.cdfs:
            raise _undetermined("checked by residuals", "cdf={'step': lambda p, data: ...}")
        arrays, cumulatives = self.arrays(observed), {}
        parameters = Named({name: values[name] for name in self.parameters}, "parameter")
        columns: dict[Any, Any] = dict(zip(self.function.columns, arrays["columns"], strict=True))
        for column, cdf in self.cdfs.items():
            result = cdf(parameters, Named(columns, "column"))
            up_to, at = result if isinstance(result, tuple) else (result, 0.0)
            cumulatives[_label(column)] = Cumulative(
                np.where(arrays["columns seen"], up_to, np.nan), np.asarray(at)
            )
        return cumulatives

    def sample(self, rng: np.random.Generator, values: HostValues, rows: Rows) -> dict[str, np.ndarray]:
        """Row by row, as each may depend on those before. What the density takes as given stays."""
        series = {name: [np.nan] * len(rows) for name in self.columns}
        for name in self.conditions:
            if name not in rows.frame and name not in CLOCK:
                raise InputError(f"Simulation needs {name!r}, or its first value. Give it in covariates=.")
            given = rows.frame[name] if name in rows.frame else rows.column(name)
            series[name] = given.astype(float).tolist()
        places: dict[Any, tuple[str, int]] = {column: _parts(column) for column in self.function.columns}
        for row in np.flatnonzero(self._within_segments(rows)).tolist():
            parameters = Named({name: own[row] for name, own in values.items()}, "parameter")
            known = {key: series[name][row + shift] for key, (name, shift) in places.items()}
            data = Named({key: own for key, own in known.items() if key not in self.samplers}, "given column")
            for column, sampler in self.samplers.items():
                name, shift = places[column]
                series[name][row + shift] = data[column] = float(sampler(rng, parameters, data))
        return {name: np.array(series[name]) for name in self.outcomes}


def _undetermined(use: str, example: str) -> InputError:
    return InputError(
        "A log density does not say which of its columns are outcomes, nor whether they are counts, so "
        f"alone it cannot be {use}. Give the model {example}, with a function for each outcome."
    )


def _label(column: Column) -> str:
    name, shift = _parts(column)
    return f"{name}[{shift:+}]" if shift else name


def _parts(column: Column) -> tuple[str, int]:
    return (column, 0) if isinstance(column, str) else column
