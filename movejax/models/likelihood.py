"""A model as pure JAX functions of its coefficients and the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.kernels.algebra import IMPOSSIBLE
from movejax.kernels.lanes import padded_length, unweave, weave
from movejax.models.layout import Layout, Values
from movejax.models.observation import Observation
from movejax.models.process import Kernel, Process

Arrays = Mapping[str, Array]


class Occupancy(NamedTuple):
    """What each state's own rows are like."""

    rows: np.ndarray  # the expected number with an observation
    log_density: np.ndarray  # their mean in that state
    level: np.ndarray  # the mean of `Observation.level`


@dataclass(frozen=True)
class Likelihood:
    """Equal likelihoods share compiled code. Their methods take the arrays that `pack` returns."""

    observation: Observation
    process: Process
    layout: Layout
    states: int

    def __call__(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
        """The log-likelihood, and the fields of an `Occupancy`, stacked."""
        kernel, log_density, values = self._parts(coefficients, arrays)
        loglik, probabilities = kernel.loglik(_with_known_states(log_density, arrays))
        level = self.observation.level(values, arrays)
        # The trace of weight gives an empty state a level too.
        weights = jnp.where(arrays["seen"], probabilities + 1e-100, 0)
        ranked = jnp.where(jnp.isnan(level), 0, weights)
        mean_density = (weights * jnp.maximum(log_density, IMPOSSIBLE)).sum(1) / weights.sum(1)
        mean_level = (ranked * jnp.nan_to_num(level)).sum(1) / ranked.sum(1)
        return loglik, lax.stop_gradient(jnp.stack([weights.sum(1), mean_density, mean_level]))

    def reported(self, coefficients: Array) -> Array:
        return self.layout.reported(coefficients)

    def decode(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array, Array]:
        """The log-likelihood, the state probabilities and the Viterbi path."""
        kernel, log_density, _ = self._parts(coefficients, arrays)
        log_density = _with_known_states(log_density, arrays)
        return *kernel.smooth(log_density), kernel.viterbi(log_density)

    def forecast(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Values]:
        """Each row's state probabilities given the earlier rows, and the parameters."""
        kernel, log_density, values = self._parts(coefficients, arrays)
        return kernel.forecast(_with_known_states(log_density, arrays)), values

    def draw_states(self, coefficients: Array, arrays: Arrays, key: Array) -> tuple[Array, Values]:
        """A path from the state process alone, and the parameters."""
        values = self.layout.values(coefficients, arrays.get("design"))
        nothing_seen = jnp.zeros((self.states, len(arrays["starts"])))
        return self._kernel(values, arrays).sample(nothing_seen, key), values

    def overreaches(self, coefficients: Array, arrays: Arrays) -> Array | bool:
        return self.process.overreaches(self.layout.values(coefficients, arrays.get("design")))

    def _parts(self, coefficients: Array, arrays: Arrays) -> tuple[Kernel, Array, Values]:
        values = self.layout.values(coefficients, arrays.get("design"))
        log_density = self.observation.log_density(values, arrays)
        shape = (self.states, len(arrays["starts"]))
        return self._kernel(values, arrays), jnp.broadcast_to(log_density, shape), values

    def _kernel(self, values: Values, arrays: Arrays) -> Kernel:
        lanes = self.process.lanes(len(arrays["starts"]), self.states)
        return self.process.kernel(self.layout.blocks, values, arrays, lanes)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Padded to one of a few lengths, and woven. Each added row is a segment in which nothing is seen."""
        rows = len(arrays["starts"])
        length = padded_length(rows)
        lanes, packed = self.process.lanes(length, self.states), {}
        for name, array in arrays.items():
            padded = np.empty((*array.shape[:-1], length), array.dtype)
            padded[..., :rows] = array
            padded[..., rows:] = name == "starts" if array.dtype == bool else array[..., -1:]
            packed[name] = weave(padded, lanes)
        return packed

    def unpack(self, packed: Array, rows: int) -> np.ndarray:
        """A result by row, back in order. One that is the same for all rows keeps its axis of length 1."""
        array = np.asarray(packed)
        if array.shape[-1] == 1:
            return array
        return unweave(array, self.process.lanes(array.shape[-1], self.states))[..., :rows]


def _with_known_states(log_density: Array, arrays: Arrays) -> Array:
    return jnp.where(arrays["barred"], IMPOSSIBLE, log_density) if "barred" in arrays else log_density
