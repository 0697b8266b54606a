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


def add_all(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def largest(terms: Iterable[Array]) -> Array:
    return functools.reduce(jnp.maximum, terms)


def log_add_all(terms: Iterable[Array]) -> Array:
    terms = list(terms)
    top = lax.stop_gradient(largest(terms))
    return top + jnp.log(add_all(jnp.exp(term - top) for term in terms))


def safe_log(probability: Array) -> Array:
    possible = probability != 0
    return jnp.where(possible, jnp.log(jnp.where(possible, probability, 1)), IMPOSSIBLE)


PROBABILITIES = Algebra(0.0, 1.0, operator.mul, operator.truediv, add_all)
LOGARITHMS = Algebra(IMPOSSIBLE, 0.0, operator.add, operator.sub, log_add_all)
BEST_PATH = Algebra(IMPOSSIBLE, 0.0, operator.add, operator.sub, largest)
