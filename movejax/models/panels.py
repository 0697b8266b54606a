"""The likelihood of long data, a panel at a time: time then grows with the rows, and memory does not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference import devices
from movejax.inference.compiling import compiled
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

    def evaluate(self, coefficients: Any, arrays: Arrays, each: Callable[..., Any]) -> tuple[Any, Array, Any]:
        """The log-likelihood, the occupancy and the gradient. `each` applies a function to every panel."""
        before, after, counted_twice = compiled(panels.edges)(
            each(_across, self.likelihood, coefficients, arrays)
        )
        (logliks, tallies), gradients = each(_between, self.likelihood, coefficients, (arrays, before, after))
        return logliks.sum() - counted_twice, compiled(occupancy_of)(tallies.sum(0)), gradients.sum(0)


def _across(likelihood: Likelihood, coefficients: Array, panel: Arrays) -> Array:
    chain, log_density, _ = likelihood.parts(coefficients, panel)
    assert isinstance(chain, Chain)
    return panels.across(chain, log_density)


def _between(likelihood: Likelihood, coefficients: Array, edged: tuple[Arrays, Array, Array]) -> tuple:
    panel, before, after = edged

    def loglik(coefficients: Array) -> tuple[Array, Array]:
        chain, log_density, values = likelihood.parts(coefficients, panel)
        assert isinstance(chain, Chain)
        loglik, probabilities = panels.between(chain, log_density, before, after)
        return loglik, likelihood.tally(values, panel, log_density, probabilities)

    return jax.value_and_grad(loglik, has_aux=True)(coefficients)


def _in_turn(function: Callable[..., Any], likelihood: Likelihood, coefficients: Array, items: Any) -> Any:
    return lax.map(partial(function, likelihood, coefficients), items)


def suited(likelihood: Likelihood, rows: int) -> Likelihood | Panelled:
    """The faster way to evaluate this likelihood on so many rows."""
    is_long = rows * likelihood.states > PANELS_FROM and devices.on_cpu()
    return Panelled(likelihood) if is_long and likelihood.comes_apart else likelihood


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_own_gradient(panelled: Panelled, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
    return panelled.evaluate(coefficients, arrays, _in_turn)[:2]


@_with_own_gradient.defjvp
def _slope(panelled: Panelled, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    loglik, occupancy, gradient = panelled.evaluate(*primals, each=_in_turn)
    return (loglik, occupancy), ((gradient * tangents[0]).sum(), jnp.zeros_like(occupancy))
