"""A model as pure JAX functions of its coefficients and the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.kernels.algebra import IMPOSSIBLE
from movejax.kernels.lanes import padded_length, unweave, weave
from movejax.models.observations.base import Observation
from movejax.models.parameters.layout import Layout, Values
from movejax.models.processes.base import Kernel, Process

Arrays = Mapping[str, Array]


class Occupancy(NamedTuple):
    """What each state's own rows are like."""

    rows: np.ndarray  # the expected number with an observation
    level: np.ndarray  # their mean of `Observation.level`
    dense_rows: np.ndarray  # the expected number without a zero that has a mass
    log_density: np.ndarray  # their mean in that state, given that they have no such zero


@dataclass(frozen=True)
class Likelihood:
    """Equal likelihoods share compiled code. Their methods take the arrays that `pack` returns."""

    observation: Observation
    process: Process
    layout: Layout
    states: int

    is_costly: ClassVar[bool] = False  # so much so that a search should try few starts

    @property
    def comes_apart(self) -> bool:
        """Whether long data can be evaluated in panels."""
        return self.process.mixes(self.layout.blocks)

    @property
    def penalties(self) -> dict[str, float]:
        """By parameter, the value near which a penalty of half its squared log ratio holds it."""
        return {}

    def unpenalised(self) -> Self:
        return self

    def __call__(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
        """The log-likelihood, and the fields of an `Occupancy`, stacked."""
        kernel, log_density, values = self.parts(coefficients, arrays)
        loglik, probabilities = kernel.loglik(log_density)
        return loglik, occupancy_of(self.tally(values, arrays, log_density, probabilities))

    def tally(self, values: Values, arrays: Arrays, log_density: Array, probabilities: Array) -> Array:
        """The sums over rows that an `Occupancy` comes from."""
        level = self.observation.level(values, arrays)
        # The trace of weight gives an empty state a level too.
        weights = jnp.where(arrays["seen"], probabilities + 1e-100, 0)
        ranked = jnp.where(jnp.isnan(level), 0, weights)
        dense = jnp.where(arrays["dense"], weights, 0) if "dense" in arrays else weights
        terms = (
            weights,
            ranked,
            ranked * jnp.nan_to_num(level),
            dense,
            dense * jnp.maximum(log_density, IMPOSSIBLE),
        )
        return lax.stop_gradient(jnp.stack([term.sum(1) for term in terms]))

    def reported(self, coefficients: Array) -> Array:
        return self.layout.reported(coefficients)

    def decode(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array, Array]:
        """The log-likelihood, the state probabilities and the Viterbi path."""
        kernel, log_density, _ = self.parts(coefficients, arrays)
        return *kernel.smooth(log_density), kernel.viterbi(log_density)

    def forecast(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Values]:
        """Each row's state probabilities given the earlier rows, and the parameters."""
        kernel, log_density, values = self.parts(coefficients, arrays)
        return kernel.forecast(log_density), values

    def draw_states(self, coefficients: Array, arrays: Arrays, key: Array) -> tuple[Array, Values]:
        """A path from the state process alone, and the parameters."""
        values = self.layout.values(coefficients, arrays.get("design"))
        nothing_seen = jnp.zeros((self.states, len(arrays["starts"])))
        return self._kernel(values, arrays).sample(nothing_seen, key), values

    def overreaches(self, coefficients: Array, arrays: Arrays) -> Array | bool:
        return self.process.overreaches(self.layout.values(coefficients, arrays.get("design")))

    def parts(self, coefficients: Array, arrays: Arrays) -> tuple[Kernel, Array, Values]:
        """The state process, the log densities with known states imposed, and the parameters."""
        values = self.layout.values(coefficients, arrays.get("design"))
        log_density = self.observation.log_density(values, arrays)
        if "barred" in arrays:
            log_density = jnp.where(arrays["barred"], IMPOSSIBLE, log_density)
        shape = (self.states, len(arrays["starts"]))
        return self._kernel(values, arrays), jnp.broadcast_to(log_density, shape), values

    def _kernel(self, values: Values, arrays: Arrays) -> Kernel:
        lanes = self.process.lanes(len(arrays["starts"]), self.states)
        return self.process.kernel(self.layout.blocks, values, arrays, lanes)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Padded to one of a few lengths, and woven."""
        length = padded_length(len(arrays["starts"]))
        lanes = self.process.lanes(length, self.states)
        return {name: weave(array, lanes) for name, array in padded(arrays, length).items()}

    def unpack(self, packed: Array, rows: int) -> np.ndarray:
        """A result by row, back in order. One that is the same for all rows keeps its axis of length 1."""
        array = np.asarray(packed)
        if array.shape[-1] == 1:
            return array
        return unweave(array, self.process.lanes(array.shape[-1], self.states))[..., :rows]


def occupancy_of(tally: Array) -> Array:
    rows, ranked_rows, levels, dense_rows, log_densities = tally
    return jnp.stack(
        [rows, levels / ranked_rows, dense_rows, log_densities / dense_rows - jnp.log(dense_rows / rows)]
    )


def padded(arrays: Mapping[str, np.ndarray], length: int) -> dict[str, np.ndarray]:
    """Each added row is a segment in which nothing is seen."""
    rows, longer = len(arrays["starts"]), {}
    for name, array in arrays.items():
        longer[name] = np.empty((*array.shape[:-1], length), array.dtype)
        longer[name][..., :rows] = array
        longer[name][..., rows:] = name == "starts" if array.dtype == bool else array[..., -1:]
    return longer
