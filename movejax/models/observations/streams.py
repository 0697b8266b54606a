"""Data streams that are independent given the state, each with its own distribution."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Categorical, Distribution
from movejax.distributions.base import ANGLES
from movejax.distributions.zero_mass import WithZeroMass
from movejax.errors import InputError
from movejax.inference.constraints import real, simplex, wrap
from movejax.kernels.algebra import add_all
from movejax.models.observations.base import Cumulative, HostValues, Observation, Observed, filled
from movejax.models.parameters.blocks import Axis, Block, SimplexBlock
from movejax.models.parameters.layout import Values
from movejax.models.rows import Rows
from movejax.tracks.wording import counted


@dataclass(frozen=True)
class Stream:
    """One column and its distribution."""

    column: str
    distribution: Distribution

    def adapted(self, rows: Rows) -> "Stream":
        values = rows.measured(self.column)
        declared = getattr(rows.frame.dtypes.get(self.column), "categories", None)
        if declared is not None and isinstance(self.distribution, Categorical):
            used = declared[declared.isin(values)]
            return Stream(
                self.column,
                Categorical(self.distribution.categories or used, **self.distribution.options).adapted(
                    values
                ),
            )
        stream = Stream(self.column, self.distribution.adapted(values))
        return stream.with_zero_mass((stream._numbers(rows) == 0).any())

    def with_zero_mass(self, needed: bool) -> "Stream":
        """Unless the user has said whether to have one."""
        asked = self.distribution.options.get("zero_mass")
        wanted = needed if asked is None else asked is not False
        if wanted and self.distribution.support.takes_zero_mass:
            return Stream(self.column, WithZeroMass(self.distribution))
        return self

    @property
    def locations(self) -> list[str]:
        """The parameters that are on the scale of the data."""
        parameters, unitless = self.distribution.parameters, self.distribution.unitless
        return [name for name, own in parameters.items() if own == real and name not in unitless]

    def blocks(self, states: Axis) -> list[Block]:
        blocks = []
        for parameter, constraint in self.distribution.parameters.items():
            name, option = f"{self.column}.{parameter}", self.distribution.options.get(parameter)
            if constraint == simplex and isinstance(self.distribution, Categorical):
                if not self.distribution.categories:
                    raise InputError(
                        f"With no data, name the categories of {self.column!r}: Categorical(['a', 'b'])."
                    )
                blocks.append(SimplexBlock.over(name, (states, Axis(self.distribution.categories)), option))
            else:
                information = 0.05 if parameter in ("zero_mass", "df", "size") else 1
                if parameter in self.locations:  # a state's spread is only part of that of all the data
                    information = 1.5 * len(states.labels) - 0.5
                blocks.append(Block.of(name, constraint, (states,), option, information))
        return blocks

    def parameters(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: values[f"{self.column}.{name}"] for name in self.distribution.parameters}

    def observe(self, rows: Rows) -> np.ndarray:
        y, distribution = self._numbers(rows), self.distribution
        wrong = ~(distribution.support.contains(y) | np.isnan(y))
        if not wrong.any():
            return y
        if (
            distribution.support.takes_zero_mass
            and "zero_mass" not in distribution.options
            and not y[wrong].any()
        ):
            warnings.warn(
                f"{counted(wrong.sum(), 'zero')} in {self.column!r} count as missing: "
                "the model was fitted to "
                "data without zeros, so it has no zero mass.",
                stacklevel=2,
            )
            return np.where(wrong, np.nan, y)
        raise InputError(
            f"{self.column!r} is {rows.measured(self.column)[wrong.argmax()]} in {rows.locate(wrong)}, but "
            f"{distribution!r} takes {distribution.support.description}. "
            f"Mend {counted(wrong.sum(), 'such value')}, or choose another distribution."
        )

    def _numbers(self, rows: Rows) -> np.ndarray:
        values = rows.measured(self.column)
        try:
            return self.distribution.encode(values)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{self.column!r} must hold numbers ({error}). Mend the column, or use mj.Categorical()."
            ) from None

    def start(self, y: np.ndarray, members: np.ndarray) -> dict[str, np.ndarray]:
        seen = ~np.isnan(y)
        samples = [y[own] if own.any() else y[seen] for own in members & seen]
        starts = [
            self.distribution.start(sample if len(sample) else np.full(1, np.nan)) for sample in samples
        ]
        if lacking := [name for name in self.distribution.parameters if name not in starts[0]]:
            raise InputError(f"{self.distribution.name}.start must also return {lacking[0]!r}.")
        return {
            f"{self.column}.{name}": np.array([start[name] for start in starts])
            for name in self.distribution.parameters
        }

    def point_masses(self, y: np.ndarray) -> int:
        if isinstance(self.distribution, WithZeroMass):
            return int((y == 0).sum())
        return int((~np.isnan(y)).sum()) if self.distribution.support.discrete else 0

    def safe(self, y: np.ndarray) -> np.ndarray:
        return filled(y, ~np.isnan(y), 0 if self.distribution.support.discrete else 0.5)

    def cumulative(self, values: HostValues, y: np.ndarray) -> Cumulative:
        parameters, safe = self.parameters(values), self.safe(y)
        up_to, at = self.distribution.cdf(safe, **parameters), self.distribution.jump(safe, **parameters)
        if self.distribution.support is ANGLES:
            # A reversal lies on the cut, where the CDF is 1: it takes the top place that the sample resolves.
            at = np.where(wrap(safe) == np.pi, 1 / len(y), at)
        return Cumulative(np.where(np.isnan(y), np.nan, up_to), at)


@dataclass(frozen=True)
class Streams(Observation):
    streams: tuple[Stream, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(stream.column for stream in self.streams)

    @property
    def kinked(self) -> bool:
        return any(stream.distribution.kinked for stream in self.streams)

    def adapted(self, rows: Rows) -> Self:
        return type(self)(tuple(stream.adapted(rows) for stream in self.streams))

    def for_parameters(self, parameters: Mapping[str, Any]) -> Self:
        def has_mass(stream: Stream) -> bool:
            return any(name.startswith(f"{stream.column}.zero_mass") for name in parameters)

        return type(self)(tuple(stream.with_zero_mass(has_mass(stream)) for stream in self.streams))

    def blocks(self, states: Axis) -> list[Block]:
        return [block for stream in self.streams for block in stream.blocks(states)]

    def polar(self) -> list[tuple[str, str]]:
        pairs = [(stream.column, stream.distribution.polar) for stream in self.streams]
        return [(f"{column}.{pair[0]}", f"{column}.{pair[1]}") for column, pair in pairs if pair]

    def tied_above(self) -> dict[str, float]:
        limits = ((stream.column, stream.distribution.tied_above) for stream in self.streams)
        return {f"{column}.{name}": limit for column, own in limits for name, limit in own.items()}

    def observe(self, rows: Rows) -> Observed:
        return {stream.column: stream.observe(rows) for stream in self.streams}

    def unit(self, rows: Rows) -> str | None:
        return rows.unit if "step" in self.columns else None

    def check_variation(self, observed: Observed) -> None:
        for column, y in observed.items():
            lowest, highest = np.fmin.reduce(y), np.fmax.reduce(y)
            if column == "step" and highest == 0:
                raise InputError(
                    "The track is stationary: every step is zero, so there is no movement to model. "
                    "Check the x and y columns, and leave out tags that were dropped or never deployed."
                )
            if not lowest < highest:
                fault = "has no values" if np.isnan(lowest) else "has the same value in every row"
                raise InputError(
                    f"{column!r} {fault}, so it says nothing of states. Leave it out of the model."
                )

    def arrays(self, observed: Observed) -> dict[str, np.ndarray]:
        arrays = {}
        for stream in self.streams:
            y = observed[stream.column]
            arrays[f"{stream.column} values"] = np.asarray(
                stream.distribution.statistics(stream.safe(y)), float
            )
            arrays[f"{stream.column} seen"] = ~np.isnan(y)
        return arrays

    def log_density(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        def of(stream: Stream) -> Array:
            y, seen = arrays[f"{stream.column} values"], arrays[f"{stream.column} seen"]
            return jnp.where(seen, stream.distribution.log_density(y, **stream.parameters(values)), 0)

        return add_all(map(of, self.streams))

    def level(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        first = self.streams[0]
        level = first.distribution.level(arrays[f"{first.column} values"], **first.parameters(values))
        return jnp.where(arrays[f"{first.column} seen"], level, jnp.nan)

    def features(self, observed: Observed) -> np.ndarray:
        pairs = ((stream, observed[stream.column]) for stream in self.streams)
        return np.vstack([np.where(np.isnan(y), np.nan, s.distribution.feature(s.safe(y))) for s, y in pairs])

    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        return {
            k: v for stream in self.streams for k, v in stream.start(observed[stream.column], members).items()
        }

    def scales(self, observed: Observed) -> dict[str, float]:
        scales = {}
        for stream in self.streams:
            if names := stream.locations:
                y = observed[stream.column]
                spread = _spread(stream.distribution.feature(y[~np.isnan(y)]))
                scales |= {f"{stream.column}.{name}": spread for name in names}
        return scales

    def zeros(self, observed: Observed) -> np.ndarray | None:
        masses = [stream.column for stream in self.streams if isinstance(stream.distribution, WithZeroMass)]
        return np.any([observed[column] == 0 for column in masses], 0) if masses else None

    def point_masses(self, observed: Observed) -> int:
        return sum(stream.point_masses(observed[stream.column]) for stream in self.streams)

    def cumulative(self, values: HostValues, observed: Observed) -> dict[str, Cumulative]:
        return {stream.column: stream.cumulative(values, observed[stream.column]) for stream in self.streams}

    def sample(self, rng: np.random.Generator, values: HostValues, rows: Rows) -> dict[str, np.ndarray]:
        return {
            stream.column: stream.distribution.decode(
                stream.distribution.sample(rng, **stream.parameters(values) or {"size": len(rows)})
            )
            for stream in self.streams
        }


def _spread(y: np.ndarray) -> float:
    """The standard deviation, unless a few outliers make up most of it."""
    low, high = np.percentile(y, [5, 95])
    return float(min(y.std(), high - low or np.inf) or 1)
