"""Which random effects interact, and the algebra of a Hessian with that pattern.

One pattern covers them all: independent *lanes*, each a band, bordered by a few *shared* effects. Groups are
short lanes, a Markov chain is one long and narrow lane, and in a dense Hessian every effect is shared.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from movejax.inference.laplace import banded


class Factor(NamedTuple):
    """A Hessian [[A, B], [Bᵀ, C]] of lanes and shared effects, ready for solving."""

    band: Array  # A, factorised
    coupling: Array  # A⁻¹ B, [length, shared, lanes]
    corner: Array  # the inverse of C − Bᵀ A⁻¹ B

    def root(self) -> Self:
        """With square roots in place of the pivots and the corner. Not for compiled code."""
        band = np.array(self.band)
        band[:, 0] **= 0.5
        return self._make([band, self.coupling, np.linalg.cholesky(self.corner)])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Structure:
    """A pattern. Its Hessian is read off a few products with *probes*, which never hit two neighbours."""

    local: np.ndarray  # [length, lanes]: positions in the vector of effects, or -1 for padding
    shared: np.ndarray
    places: np.ndarray  # where each effect lies in `local`, flattened, followed by `shared`
    width: int = field(metadata={"static": True})  # in a lane, effects further apart do not interact

    @classmethod
    def of(cls, local: ArrayLike, shared: ArrayLike = (), width: int | None = None) -> Self:
        """Without a `width`, all the effects of a lane interact."""
        local = np.asarray(local, np.int32) if np.size(local) else np.full((1, 1), -1, np.int32)
        shared = np.asarray(shared, np.int32)
        places = np.argsort(np.concatenate([local.ravel(), shared]), kind="stable")[(local < 0).sum() :]
        width = len(local) - 1 if width is None else min(int(width), len(local) - 1)
        return cls(local, shared, places.astype(np.int32), width)

    @property
    def _colours(self) -> int:
        """How many probes the lanes need."""
        return min(len(self.local), 2 * self.width + 1) if len(self.places) > len(self.shared) else 0

    def probes(self) -> Array:
        """[probe, effect]"""
        length, lanes = self.local.shape
        colours = jnp.repeat(jnp.arange(length) % max(self._colours, 1), lanes)
        own = jnp.concatenate([colours, self._colours + jnp.arange(len(self.shared))])[self.places]
        return (own == jnp.arange(self._colours + len(self.shared))[:, None]).astype(float)

    def unknown(self) -> Factor:
        """A factor with which every step is zero."""
        (length, lanes), shared = self.local.shape, len(self.shared)
        shapes = (length, self.width + 1, lanes), (length, shared, lanes), (shared, shared)
        return Factor._make(np.zeros(shape) for shape in shapes)

    def factorise(self, products: Array) -> tuple[Factor, Array]:
        """From the Hessian times each probe. Also its log determinant: NaN unless it is positive definite."""
        local, shared = self._split(products)
        offsets, colours = jnp.arange(self.width + 1), self._colours
        columns = jnp.arange(len(local))[:, None, None] + offsets[:, None]
        band = jnp.take_along_axis(local, columns % max(colours, 1), 1, mode="clip")
        band = jnp.where(columns < len(local), band, 0)
        band, definite = banded.factorise(jnp.where(self.local[:, None] < 0, offsets[:, None] == 0, band))
        log_determinant, border, corner = -jnp.log(band[:, 0]).sum(), local[:, colours:], shared[colours:]
        if len(self.shared):
            coupling = banded.solve(band, border)
            corner, more, also = banded.invert(corner - jnp.einsum("til,tjl->ij", border, coupling))
            log_determinant, definite, border = log_determinant + more, definite & also, coupling
        return Factor(band, border, corner), jnp.where(definite, log_determinant, jnp.nan)

    def solve(self, factor: Factor, vector: Array) -> Array:
        """The inverse Hessian times a vector."""
        right, shared = self._split(vector[None])
        local = banded.solve(factor.band, right)
        if len(self.shared):
            shared = (factor.corner * (shared - (factor.coupling * right).sum((0, 2)))).sum(1)[None]
            local -= (factor.coupling * shared[..., None]).sum(1, keepdims=True)
        return self._join(local, shared)[0]

    def unwhiten(self, root: Factor, noise: Array) -> Array:
        """Standard normal noise, given the inverse Hessian as its covariance. `root` is `Factor.root()`."""
        local, shared = self._split(noise[None])
        local = banded.back_substitute(root.band, local * root.band[:, :1])
        if len(self.shared):
            shared = (root.corner * shared).sum(1)[None]
            local -= (root.coupling * shared[..., None]).sum(1, keepdims=True)
        return self._join(local, shared)[0]

    def weights(self, factor: Factor) -> tuple[Array, Array]:
        """The log determinant's derivative by the products with the probes; and the inverse's diagonal."""
        band, border = banded.inverse_band(factor.band), factor.coupling
        length, colours = len(band), self._colours
        if len(self.shared):
            border = -jnp.einsum("ij,tjl->til", factor.corner, factor.coupling)
            later = jnp.pad(factor.coupling, ((0, self.width), (0, 0), (0, 0)))
            band -= jnp.stack([(border * later[k : k + length]).sum(1) for k in range(self.width + 1)], 1)
        # An entry above the diagonal stands for its mirror image too.
        offsets = (jnp.arange(colours)[:, None] - jnp.arange(length)[:, None, None]) % max(colours, 1)
        local = jnp.take_along_axis(band, offsets, 1, mode="clip") * (1 + (offsets > 0))
        local = jnp.concatenate([jnp.where(offsets <= self.width, local, 0), 2 * border], 1)
        weights = self._join(local, jnp.pad(factor.corner, ((colours, 0), (0, 0))))
        return weights, self._join(band[:, :1], (factor.corner * jnp.eye(len(self.shared))).sum(0)[None])[0]

    def _split(self, vectors: Array) -> tuple[Array, Array]:
        """[vector, effect] as [length, vector, lanes] and [vector, shared]."""
        local = jnp.where(self.local < 0, 0, jnp.take(vectors, self.local, 1, mode="clip"))
        return local.swapaxes(0, 1), jnp.take(vectors, self.shared, 1, mode="clip")

    def _join(self, local: Array, shared: Array) -> Array:
        ordered = jnp.concatenate([local.swapaxes(0, 1).reshape(len(shared), -1), shared], 1)
        return jnp.take(ordered, self.places, 1, mode="clip")
