"""The likelihood of long data, a panel at a time: time then grows with the rows, and memory does not."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.kernels import panels
from movejax.kernels.lanes import padded_length, weave
from movejax.kernels.markov import Chain
from movejax.models.likelihood import Arrays, Likelihood, occupancy_of, padded

PANEL_ROWS = 49 * 64  # not a power of two, whose rows would compete for the same lines of cache
# Rows times states, past which a gradient's arrays outgrow the cache by more than panels cost.
PANELS_FROM = 250_000


@dataclass(frozen=True)
class Panelled:
    """Equal to `likelihood` in value and derivatives."""

    likelihood: Likelihood

    def __call__(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
        return _with_own_gradient(self, coefficients, arrays)

    def reported(self, coefficients: Array) -> Array:
        return self.likelihood.reported(coefficients)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """With a first axis of panels."""
        count = -(-padded_length(len(arrays["starts"])) // PANEL_ROWS)
        lanes = self.likelihood.process.lanes(PANEL_ROWS, self.likelihood.states)
        return {
            name: weave(np.moveaxis(array.reshape(*array.shape[:-1], count, PANEL_ROWS), -2, 0), lanes)
            for name, array in padded(arrays, count * PANEL_ROWS).items()
        }

    def evaluate(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array, Array]:
        """The log-likelihood, the occupancy and the gradient."""

        def across(panel: Arrays) -> Array:
            chain, log_density, _ = self.likelihood.parts(coefficients, panel)
            assert isinstance(chain, Chain)
            return panels.across(chain, log_density)

        def between(coefficients: Array, panel: Arrays, before: Array, after: Array) -> tuple[Array, Array]:
            chain, log_density, values = self.likelihood.parts(coefficients, panel)
            assert isinstance(chain, Chain)
            loglik, probabilities = panels.between(chain, log_density, before, after)
            return loglik, self.likelihood.tally(values, panel, log_density, probabilities)

        before, after, counted_twice = panels.edges(lax.map(across, arrays))
        each = partial(jax.value_and_grad(between, has_aux=True), coefficients)
        (logliks, tallies), gradients = lax.map(lambda parts: each(*parts), (arrays, before, after))
        return logliks.sum() - counted_twice, occupancy_of(tallies.sum(0)), gradients.sum(0)


def suited(likelihood: Likelihood, rows: int) -> Likelihood | Panelled:
    """The faster way to evaluate this likelihood on so many rows."""
    is_long = rows * likelihood.states > PANELS_FROM and jax.default_backend() == "cpu"
    return (
        Panelled(likelihood) if is_long and likelihood.process.mixes(likelihood.layout.blocks) else likelihood
    )


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_own_gradient(panelled: Panelled, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
    return panelled.evaluate(coefficients, arrays)[:2]


@_with_own_gradient.defjvp
def _slope(panelled: Panelled, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    loglik, occupancy, gradient = panelled.evaluate(*primals)
    return (loglik, occupancy), ((gradient * tangents[0]).sum(), jnp.zeros_like(occupancy))
