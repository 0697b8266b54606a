"""The three arithmetics in which one recursion runs: probabilities, their logarithms, and best paths."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

# Stands in for log 0: unlike -inf, it leaves no NaN in differences and derivatives.
IMPOSSIBLE = -1e30


class Algebra(NamedTuple):
    """How the weights of paths combine."""

    zero: float
    one: float
    times: Callable[[Array, Array], Array]
    over: Callable[[Array, Array], Array]
    # Takes a list, because XLA vectorises an unrolled sum over a few states but not a reduction.
    plus: Callable[[Iterable[Array]], Array]
    total: Callable[[Array], Array]  # `plus` over a long last axis
    from_log: Callable[[Array], Array]
    to_log: Callable[[Array], Array]
    to_probability: Callable[[Array], Array]
    log_product: Callable[[Array], Array]  # of a series of weights, none below 1e-75

    def inverse(self, weight: Array) -> Array:
        return self.over(jnp.float64(self.one), weight)

    def to_slope(self, weight: Array) -> Array:
        """That of a forbidden transition can overflow, and is then multiplied by a tangent of zero."""
        return self.to_probability(weight if self.zero == 0 else jnp.minimum(weight, 600))


def add_all(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def largest(terms: Iterable[Array]) -> Array:
    """Does not spread NaN as `jnp.maximum` does, and so takes one instruction instead of four."""
    return functools.reduce(lambda top, term: jnp.where(term > top, term, top), terms)


def best_state(scores: Array) -> Array:
    """`argmax` over the first axis, unrolled so that it vectorises."""
    top, index = scores[0], jnp.zeros(scores.shape[1:], jnp.int32)
    for state in range(1, len(scores)):
        top, index = largest([top, scores[state]]), jnp.where(scores[state] > top, state, index)
    return index


def log_add_all(terms: Iterable[Array]) -> Array:
    terms = list(terms)
    top = lax.stop_gradient(largest(terms))
    return top + jnp.log(add_all(jnp.exp(term - top) for term in terms))


def log_total(terms: Array) -> Array:
    top = lax.stop_gradient(terms.max(-1))
    return top + jnp.log(jnp.exp(terms - top[..., None]).sum(-1))


def safe_log(probability: Array) -> Array:
    possible = probability != 0
    return jnp.where(possible, jnp.log(jnp.where(possible, probability, 1)), IMPOSSIBLE)


def _log_product(factors: Array) -> Array:
    """Logarithms are slow, so each takes four factors."""
    quarters = jnp.pad(factors, (0, -len(factors) % 4), constant_values=1).reshape(4, -1)
    return jnp.log(quarters[0] * quarters[1] * quarters[2] * quarters[3]).sum()


PROBABILITIES = Algebra(
    0.0,
    1.0,
    operator.mul,
    operator.truediv,
    add_all,
    total=functools.partial(jnp.sum, axis=-1),
    from_log=jnp.exp,
    to_log=jnp.log,
    to_probability=jnp.asarray,
    log_product=_log_product,
)
LOGARITHMS = Algebra(
    IMPOSSIBLE,
    0.0,
    operator.add,
    operator.sub,
    log_add_all,
    total=log_total,
    from_log=jnp.asarray,
    to_log=jnp.asarray,
    to_probability=jnp.exp,
    log_product=jnp.sum,
)
BEST_PATH = LOGARITHMS._replace(plus=largest, total=functools.partial(jnp.max, axis=-1))
