"""A custom model's function, in the form that the optimisers and the Laplace approximation take."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify
from jax.extend.core import Jaxpr, subjaxprs

from movejax.errors import InputError
from movejax.inference.parameters import Parameters
from movejax.models.custom.data import Skeleton
from movejax.models.user_code import Named


@dataclass(frozen=True)
class CustomJoint:
    """The user's function, of flat vectors. It serves as a `Joint`, and without effects as a `Likelihood`."""

    function: Callable[..., Any]
    surroundings: bytes
    parameters: Parameters
    skeleton: Skeleton

    def __call__(self, coefficients: Array, *arguments: Any) -> tuple[Array, Array]:
        effects, arrays = (jnp.zeros(0), *arguments)[-2:]
        return _traced_once(self)(coefficients, effects, arrays), jnp.zeros(0)

    def reported(self, coefficients: Array) -> Array:
        return self.parameters.reported(coefficients)

    def derivatives(self, at: Array, direction: Array, arrays: tuple[Array, ...]) -> Array:
        """By coefficients and effects: the gradient, the Hessian times a direction, and the value."""

        def loglik(at: Array) -> Array:
            return self(at[: self.parameters.size], at[self.parameters.size :], arrays)[0]

        (value, gradient), (_, product) = jax.jvp(jax.value_and_grad(loglik), (at,), (direction,))
        return jnp.stack([gradient, product, jnp.full_like(at, value)])

    def uses(self, operations: set[str], *arguments: Any) -> bool:
        """Whether the function comes down to any of these primitives of JAX."""
        return not operations.isdisjoint(_operations(_traced_once(self).trace(*arguments).jaxpr.jaxpr))

    def index_error(
        self, coefficients: np.ndarray, effects: np.ndarray, arrays: tuple[Array, ...]
    ) -> str | None:
        """What JAX would pass over in silence. The check is slow to compile, so it needs a reason."""
        indexes = self.uses({"gather"}, coefficients, effects, arrays)
        if not (indexes or any(array.dtype.kind in "iu" for array in arrays)):
            return None
        error = _index_checked(self)(coefficients, effects, arrays).get()
        return error and error.partition(": ")[2].rstrip(". ")


@functools.lru_cache(maxsize=256)
def _traced_once(joint: CustomJoint) -> Any:
    @jax.jit
    def loglik(coefficients: Array, effects: Array, arrays: tuple[Array, ...]) -> Array:
        values = Named(joint.parameters.values(coefficients, effects), "parameter")
        result = joint.function(values, joint.skeleton.filled(arrays))
        if not isinstance(result, jax.Array | np.ndarray | np.generic | float | int):
            raise InputError(
                f"The log-likelihood returns {type(result).__name__}. It must return one number."
            )
        if np.shape(result):
            raise InputError(
                f"The log-likelihood returns a vector or array, of shape {np.shape(result)}. It must return "
                "one number: add up the terms with .sum()."
            )
        return jnp.asarray(result, float)

    return loglik


@functools.lru_cache(maxsize=256)
def _operations(program: Jaxpr) -> set[str]:
    return {step.primitive.name for step in program.eqns}.union(*map(_operations, subjaxprs(program)))


@functools.lru_cache(maxsize=256)
def _index_checked(joint: CustomJoint) -> Callable[..., Any]:
    """Only the error is returned, so little but the indexing is compiled."""
    return jax.jit(lambda *arguments: checkify.checkify(joint, checkify.index_checks)(*arguments)[0])
