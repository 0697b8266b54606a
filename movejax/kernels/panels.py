"""A long Markov series in consecutive panels, so that the work on each stays in the processor's cache.

Given the messages at its two edges, a panel's likelihood has the same derivative as its part of the
whole. Each panel is a `Chain` that is mixing; its first row need not start a segment.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from movejax.kernels.algebra import IMPOSSIBLE, PROBABILITIES, add_all, largest, safe_log
from movejax.kernels.likelihood import Smoothed
from movejax.kernels.markov import Chain
from movejax.kernels.sweep import link_lanes, multiply_lanes


def across(chain: Chain, log_density: Float[Array, "states rows"]) -> Float[Array, "states states"]:
    """In proportion, the weight of going from each state before a panel to each at its last row."""
    log_weight = jnp.maximum(chain.log_weight(log_density), IMPOSSIBLE)
    weight = jnp.exp(log_weight - lax.stop_gradient(largest(log_weight)))
    products = multiply_lanes(PROBABILITIES, (chain.transition, weight, chain.starts), chain.lanes)

    def multiply(product: Array, lane: Array) -> tuple[Array, None]:
        product = add_all(product.T[..., None] * lane[:, None])
        return product / lax.stop_gradient(product.sum()), None

    return lax.scan(multiply, jnp.eye(len(weight)), jnp.moveaxis(products, -1, 0))[0]


def edges(products: Float[Array, "panels states states"]) -> tuple[Array, Array, Array]:
    """The messages before and after each panel, and the log-likelihood that the panels count twice."""
    before, after = link_lanes(PROBABILITIES, jnp.moveaxis(products, 0, -1))
    before, after = (before / before.sum(0)).T, (after / after.sum(0)).T
    return before, after, jnp.log(jnp.append((before[1:] * after[:-1]).sum(1), after[-1].mean())).sum()


def between(chain: Chain, log_density: Array, before: Array, after: Array) -> Smoothed:
    """One panel's likelihood and probabilities, given the messages at its edges."""
    position = jnp.arange(len(chain.starts))
    forecast = add_all(before[:, None, None] * chain.transition[..., :1])
    entering = jnp.where((position == 0) & ~chain.starts, safe_log(forecast), 0)
    leaving = jnp.where(position == position[-1], safe_log(after)[:, None], 0)
    alone = Chain(
        jnp.ones((len(before), 1)), chain.transition, chain.starts | (position == 0), chain.lanes, True
    )
    return alone.loglik(chain.log_weight(log_density) + entering + leaving)
