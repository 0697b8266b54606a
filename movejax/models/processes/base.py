"""What a state process must do. Any process goes with any observation model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from jax import Array

from movejax.kernels.likelihood import Smoothed
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.rows import Rows


class Kernel(Protocol):
    """A state process at given parameters, as `kernels.markov.Chain` describes."""

    def loglik(self, log_density: Array) -> Smoothed: ...
    def smooth(self, log_density: Array) -> Smoothed: ...
    def forecast(self, log_density: Array) -> Array: ...
    def viterbi(self, log_density: Array) -> Array: ...
    def sample(self, log_density: Array, key: Array) -> Array: ...


class Process(ABC):
    """How states follow one another. Must be hashable: equal processes share compiled code."""

    @property
    def horizon(self) -> int | None:
        """The longest bout whose probability is listed, if there is such a list."""
        return None

    @property
    def takes_uneven_rows(self) -> bool:
        return False

    def adapted(self, rows: Rows) -> Self:
        """With whatever the training data decide, such as the time that a row takes."""
        return self

    def widened(self) -> Self | None:
        """With a longer horizon; None if it has none, or the longest."""
        return None

    def overreaches(self, values: Values) -> Array | bool:
        """In JAX, whether a simulation would often have bouts that outlast the horizon."""
        return False

    def simpler(self) -> "Process | None":
        """A Markov process whose fit makes a good start."""
        return None

    def start_like(self, transition: np.ndarray) -> dict[str, np.ndarray]:
        """Starting values by block, from the transition matrix of that fit."""
        return {}

    def relabels(self, order: np.ndarray) -> bool:
        """Whether state `order[k]` could be state k, as far as the blocks do not tell."""
        return True

    @abstractmethod
    def blocks(self, states: Axis, fixed: Mapping[str, Any]) -> list[Block]:
        """Its parameters, given those that the user has fixed."""

    def arrays(self, rows: Rows) -> dict[str, np.ndarray]:
        """What the kernel needs of the data besides `starts`, with rows on the last axis."""
        return {}

    def mixes(self, blocks: Mapping[str, Block]) -> bool:
        """Whether the kernel is a Markov `Chain` in which every move is possible."""
        return False

    @abstractmethod
    def lanes(self, rows: int, states: int) -> int:
        """How the kernel wants its rows woven; 1 for the ordinary order."""

    @abstractmethod
    def kernel(
        self, blocks: Mapping[str, Block], values: Values, arrays: Mapping[str, Array], lanes: int
    ) -> Kernel:
        """In JAX."""

    @abstractmethod
    def start(self, blocks: Mapping[str, Block], path: np.ndarray) -> dict[str, np.ndarray]:
        """Starting values by block, from a rough and noisy guess at a stretch of states."""

    @abstractmethod
    def summaries(self, blocks: Mapping[str, Block], values: Values) -> tuple[Array, Array]:
        """In JAX, each state's long-run share and mean dwell in rows, were each row's values to last."""

    def cyclic_shares(self, values: Values, length: int) -> Array | None:
        """In JAX, the shares at the end of each run of `length` rows, were that run repeated for ever.

        None if the process cannot say.
        """
        return None
