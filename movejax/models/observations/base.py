"""What an observation model must do. Any observation model goes with any state process."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from jax import Array

from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.rows import Rows, lacks_geometry

Observed = Mapping[str, np.ndarray]  # one value a row for each variable; NaN where missing
HostValues = Mapping[str, np.ndarray]  # as `Values`, in NumPy


class Cumulative(NamedTuple):
    """Where each observation falls in each state's distribution."""

    up_to: np.ndarray  # P(Y ≤ y)
    at: np.ndarray  # P(Y = y)


class Observation(ABC):
    """What is seen in each state. Must be hashable: equal observation models share compiled code."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it observes."""
        return ()

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The columns that `sample` draws."""
        return self.columns

    @property
    def conditions(self) -> tuple[str, ...]:
        """The columns that `sample` reads from its rows."""
        return ()

    @property
    def kinked(self) -> bool:
        """Whether its curvature is stated, so that differences of its gradient would miss it."""
        return False

    def needs_tracks(self, columns: Collection[str]) -> bool:
        """Whether a table with these columns must be read as tracks."""
        return lacks_geometry(self.columns, columns)

    def adapted(self, rows: Rows) -> Self:
        """With whatever the training data decide, such as a zero mass."""
        return self

    def for_parameters(self, parameters: Mapping[str, Any]) -> Self:
        """As `adapted`, where there are given parameters and no data."""
        return self

    @abstractmethod
    def blocks(self, states: Axis) -> list[Block]: ...

    def polar(self) -> list[tuple[str, str]]:
        """Pairs of blocks that are an angle and its strength."""
        return []

    def tied_above(self) -> dict[str, float]:
        """By block, the value past which a state has collapsed onto tied observations."""
        return {}

    @abstractmethod
    def observe(self, rows: Rows) -> Observed:
        """Raises InputError for values that the model cannot produce."""

    def unit(self, rows: Rows) -> str | None:
        """Of distances, if the model has any."""
        return None

    def check_variation(self, observed: Observed) -> None:  # noqa: B027
        """Raise InputError if there is nothing to estimate from."""

    @abstractmethod
    def arrays(self, observed: Observed) -> dict[str, np.ndarray]:
        """What `log_density` takes, with rows on the last axis.

        Missing rows hold safe numbers, and are false in a boolean mask: padding repeats the last number
        and extends a mask with false.
        """

    @abstractmethod
    def log_density(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        """In JAX, shaped [states, rows]; zero where nothing was seen."""

    @abstractmethod
    def level(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        """In JAX, broadcasting to [states, rows]. States are ordered by its mean over their own rows."""

    @abstractmethod
    def features(self, observed: Observed) -> np.ndarray:
        """Variables in which states may form clusters, shaped [features, rows]; the first follows `level`."""

    @abstractmethod
    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        """Starting values by block, if the rows of state k were those true in `members[k]`."""

    def scales(self, observed: Observed) -> dict[str, float]:
        """For blocks on the real line, the size of a large change."""
        return {}

    def zeros(self, observed: Observed) -> np.ndarray | None:
        """The rows in which a zero mass stands in for a density, if the model has one."""
        return None

    def point_masses(self, observed: Observed) -> int:
        """How many observations the likelihood gives a probability, not a density."""
        return 0

    @abstractmethod
    def cumulative(self, values: HostValues, observed: Observed) -> dict[str, Cumulative]: ...

    @abstractmethod
    def sample(self, rng: np.random.Generator, values: HostValues, rows: Rows) -> dict[str, np.ndarray]:
        """Columns drawn at `values`, which have no axis of states. Tracks begin at the first position."""


def filled(values: np.ndarray, seen: np.ndarray, otherwise: float) -> np.ndarray:
    """With the first value that was seen in place of those that were not."""
    first = seen.argmax()
    return np.where(seen, values, values[first] if seen[first] else otherwise)
