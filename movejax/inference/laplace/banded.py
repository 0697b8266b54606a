"""Symmetric band matrices, many side by side, at a cost linear in their length and with no LAPACK call.

A band is [length, width + 1, lanes], and `band[t, k]` is the entry in row t and column t + k.
"""

import jax.numpy as jnp
import jax.scipy.linalg
from jax import Array, lax

# Beyond this size LAPACK gains more than the fused route does.
LARGEST_SWEPT = 64


def factorise(band: Array) -> tuple[Array, Array]:
    """L D Lᵀ as a band, with 1 / D in the place of L's unit diagonal; and whether it is positive definite.

    A pivot that is not positive is replaced, so that Newton's step still leads downhill.
    """

    def eliminate(pending: Array, row: Array) -> tuple[Array, tuple[Array, Array]]:
        left = row - pending[0]
        reciprocal = 1 / jnp.where(left[0] > 0, left[0], _stand_in(jnp.abs(left).sum(0) + jnp.abs(row[0])))
        multipliers = left * reciprocal
        pending = jnp.pad((pending + multipliers[:, None] * left)[1:, 1:], ((0, 1), (0, 1), (0, 0)))
        return pending, (jnp.concatenate([reciprocal[None], multipliers[1:]]), left[0])

    factor, pivots = lax.scan(eliminate, _square_window(band), band)[1]
    return factor, (pivots > 0).all()


def solve(factor: Array, right: Array) -> Array:
    """For right-hand sides [length, columns, lanes]."""
    if factor.shape[1] == 1:
        return factor * right

    def down(pending: Array, rows: tuple[Array, Array]) -> tuple[Array, Array]:
        row, left = rows[0], rows[1] - pending[0]
        return jnp.pad(pending[1:], ((0, 1), (0, 0), (0, 0))) + row[1:, None] * left, left * row[0]

    window = jnp.zeros((factor.shape[1] - 1, *right.shape[1:]))
    return back_substitute(factor, lax.scan(down, window, (factor, right))[1])


def back_substitute(factor: Array, right: Array) -> Array:
    """L⁻ᵀ times the right-hand sides."""

    def up(later: Array, rows: tuple[Array, Array]) -> tuple[Array, Array]:
        solved = rows[1] - (rows[0][1:, None] * later).sum(0)
        return jnp.concatenate([solved[None], later[:-1]]), solved

    window = jnp.zeros((factor.shape[1] - 1, *right.shape[1:]))
    return lax.scan(up, window, (factor, right), reverse=True)[1] if len(window) else right


def inverse_band(factor: Array) -> Array:
    """The entries of the inverse that lie within the band, by Takahashi's recursion."""

    def up(later: Array, row: Array) -> tuple[Array, Array]:
        later = later[:-1, :-1]
        beside = -(later * row[1:]).sum(1)
        first = jnp.concatenate([(row[0] - (row[1:] * beside).sum(0))[None], beside])
        return jnp.concatenate([first[None], jnp.concatenate([beside[:, None], later], 1)]), first

    return factor if factor.shape[1] == 1 else lax.scan(up, _square_window(factor), factor, reverse=True)[1]


def invert(matrix: Array) -> tuple[Array, Array, Array]:
    """Of one dense matrix: the inverse, the log determinant, and whether it is positive definite."""
    if len(matrix) > LARGEST_SWEPT:
        return _invert_large(matrix)

    def sweep(swept: Array, index: Array) -> tuple[Array, Array]:
        row, own = swept[index], jnp.arange(len(matrix)) == index
        ahead = jnp.where(jnp.arange(len(matrix)) >= index, jnp.abs(row), 0).sum()
        pivot = jnp.where(row[index] > 0, row[index], _stand_in(ahead + jnp.abs(matrix[index, index])))
        edge = jnp.where(own, -1, row)
        return jnp.where(own[:, None] | own, 0, swept) - edge[:, None] * edge / pivot, row[index]

    swept, pivots = lax.scan(sweep, matrix, jnp.arange(len(matrix)))
    return -swept, jnp.log(pivots).sum(), (pivots > 0).all()


def _invert_large(matrix: Array) -> tuple[Array, Array, Array]:
    def by_cholesky() -> Array:
        return jax.scipy.linalg.cho_solve((root, True), jnp.eye(len(matrix)))

    def made_definite() -> Array:
        values, vectors = jnp.linalg.eigh(matrix)
        return vectors / _stand_in(jnp.abs(values)) @ vectors.T

    root = jnp.linalg.cholesky(matrix)
    log_determinant = 2 * jnp.log(jnp.diag(root)).sum()
    definite = jnp.isfinite(log_determinant)
    return lax.cond(definite, by_cholesky, made_definite), log_determinant, definite


def _stand_in(size: Array) -> Array:
    return jnp.where(size > 0, size, 1)


def _square_window(band: Array) -> Array:
    return jnp.zeros((band.shape[1], *band.shape[1:]))
