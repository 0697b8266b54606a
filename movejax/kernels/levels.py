"""Give each row its level's value, with derivatives that stay on the fused route.

The transpose of indexing is a scatter, which cannot be fused. Here it is a loop of single updates.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float, Int

from movejax.kernels.lanes import NEVER_NEGATIVE, stored

_by_row, _by_level = Primitive("by_row"), Primitive("by_level")


def by_row(values: Float[Array, " levels"], codes: Int[Array, " rows"]) -> Float[Array, " rows"]:
    """`values[codes]`, for codes that are all in range."""
    return _by_row.bind(values, codes, size=len(codes))


def _take(values: Array, codes: Array, size: int) -> Array:
    return values.at[codes].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _take_apart(values: Array, codes: Array, size: int) -> Array:
    """Arithmetic that XLA fuses with a gather is not vectorised."""
    return stored(codes[0] >= 0, lambda: _take(values, codes, size))


def _sum(values: Array, codes: Array, size: int) -> Array:
    def add(row: Array, totals: Array) -> Array:
        level = lax.dynamic_index_in_dim(codes, row, keepdims=False, **NEVER_NEGATIVE)
        before = lax.dynamic_slice_in_dim(totals, level, 1, **NEVER_NEGATIVE)
        value = lax.dynamic_slice_in_dim(values, row, 1, **NEVER_NEGATIVE)
        return lax.dynamic_update_slice_in_dim(totals, before + value, level, 0, **NEVER_NEGATIVE)

    return lax.fori_loop(0, len(codes), add, jnp.zeros(size))


def _scatter(values: Array, codes: Array, size: int) -> Array:
    return jax.ops.segment_sum(values, codes, size)


def _define(primitive: Primitive, transpose: Primitive, ordinary: Any, on_cpu: Any) -> None:
    """Each is linear in its values, and is the other's transpose."""

    def transposed(cotangent: Array, values: Any, codes: Array, size: int) -> tuple[Array, None]:
        return transpose.bind(ad.instantiate_zeros(cotangent), codes, size=values.aval.shape[0]), None

    def batched(arguments: tuple, axes: tuple, size: int) -> tuple[Array, int]:
        return jax.vmap(lambda *each: ordinary(*each, size), axes)(*arguments), 0

    primitive.def_impl(ordinary)
    primitive.def_abstract_eval(lambda values, codes, size: values.update(shape=(size,)))
    mlir.register_lowering(primitive, mlir.lower_fun(ordinary, multiple_results=False))
    mlir.register_lowering(primitive, mlir.lower_fun(on_cpu, multiple_results=False), "cpu")
    ad.defjvp(primitive, lambda tangent, values, codes, size: primitive.bind(tangent, codes, size=size), None)
    ad.primitive_transposes[primitive] = transposed
    batching.primitive_batchers[primitive] = batched


_define(_by_row, _by_level, _take, _take_apart)
_define(_by_level, _by_row, _scatter, _sum)
