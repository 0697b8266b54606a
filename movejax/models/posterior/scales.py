"""Random effects in formulas, as the sampler moves through them.

In the places of each root's entries it has log standard deviations and partial correlations, which priors
can name. Its noise is the effects' departure from what a normal stand-in for the likelihood expects.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.compiling import compiled
from movejax.inference.sampling.latent import Latent
from movejax.models.mixed.effects import Component
from movejax.models.parameters.layout import Layout

DIFFERENCE = 1e-5
STRONGEST = 0.95  # of the correlations to start from


@dataclass(frozen=True)
class Scales:
    layout: Layout

    def coefficients(self, own: Array) -> Array:
        """The layout's, from the sampler's."""
        roots = [entry for part in self.layout.effects.components for entry in _root(part, own)]
        return jnp.append(own[: self.layout.effects.scales.start], jnp.stack(roots))

    def reported(self, own: Array) -> Array:
        return self.layout.reported(self.coefficients(own))

    def own(self, coefficients: np.ndarray, least: np.ndarray, is_fixed: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`, with no deviation below `least` and no free correlation near 1."""
        own = coefficients.copy()
        for part in self.layout.effects.components:
            for positions in part.root(np.arange(len(own))):
                row = coefficients[positions]
                lengths = np.sqrt(np.cumsum(row**2)) + 1e-300
                strongest = np.where(is_fixed[positions], 1 - 1e-12, STRONGEST)
                own[positions] = np.arctanh((row / lengths).clip(-strongest, strongest))
                own[positions[0]] = np.log(max(lengths[-1], least[positions[0]]))
        return own


def correlations_jacobian(scales: Scales, own: Array) -> Array:
    """Of the correlations' links by the partial correlations' links."""
    total, coefficients = jnp.zeros(()), scales.coefficients(own)
    for part in scales.layout.effects.components:
        for row, links in enumerate(part.root(own)):
            for column, link in enumerate(links[1:], row + 1):
                total -= (column + 1) * jnp.log(jnp.cosh(link))
        total += sum(
            2 * jnp.log(jnp.cosh(link)) for link in part.reported(coefficients)[len(part.extent.scaled) :]
        )
    return total


def _root(part: Component, own: Array) -> list[Array]:
    entries = []
    for log_deviation, *links in part.root(own):
        left, row = jnp.exp(log_deviation), []
        for link in links[::-1]:
            left, row = left / jnp.cosh(link), [left * jnp.tanh(link), *row]
        entries += [left, *row]
    return entries


@dataclass(frozen=True)
class PartlyCentred:
    """Effects of which the data say much hold still as their variance changes; the others scale with it."""

    joint: Any
    scales: Scales

    def __call__(self, own: Array, noise: Array, data: Any) -> tuple[Array, Array]:
        (arrays, stand_ins), coefficients = data, self.scales.coefficients(own)
        layout, effects, log_determinant = self.scales.layout, [], jnp.zeros(())
        for part, (information, score) in zip(layout.effects.components, stand_ins, strict=True):
            root = _square(part, coefficients)
            precision = jnp.einsum("ai,abl,bj->ijl", root, information, root) + jnp.eye(len(root))[..., None]
            some = noise[part.noise.start - layout.size : part.noise.stop - layout.size].reshape(
                len(root), -1
            )
            drawn, pivots = _normal(precision, (root[..., None] * score[:, None]).sum(0), some)
            effects, log_determinant = (
                effects + drawn,
                log_determinant - sum(jnp.log(p).sum() for p in pivots) / 2,
            )
        whole = jnp.concatenate([coefficients, *effects])
        return self.joint(coefficients, whole[layout.size :], arrays)[0] + log_determinant, whole


def partly_centred(joint: Any, arrays: Any, scales: Scales, own: np.ndarray, fitted: np.ndarray) -> Latent:
    """With the likelihood's slope and curvature at the `fitted` coefficients and effects, level by level."""
    layout, stand_ins = scales.layout, []
    coefficients, parts = np.asarray(compiled(Scales.coefficients, scales)(own)), layout.effects.components
    roots = [np.asarray(_square(part, coefficients)) for part in parts]
    values = [
        np.reshape(part.values(fitted), (len(root), -1)) for part, root in zip(parts, roots, strict=True)
    ]
    effects = np.concatenate([np.linalg.lstsq(*pair)[0].ravel() for pair in zip(roots, values, strict=True)])

    def slope(shift: Any) -> np.ndarray:
        """Of the likelihood alone."""
        return (
            np.asarray(compiled(_by_effects, joint)(coefficients, effects + shift, arrays)) + effects + shift
        )

    for part, root, value in zip(parts, roots, values, strict=True):
        columns = np.reshape(part.noise, (len(part.extent.columns), -1)) - layout.size
        probes = (DIFFERENCE * np.isin(np.arange(len(effects)), column) for column in columns)
        bends = np.array([(slope(0) - slope(probe))[columns] for probe in probes]) / DIFFERENCE
        bends = bends if part.extent.factor else np.diagonal(bends).reshape(1, 1, -1)
        sizes, directions = np.linalg.eigh(bends.T)
        inverse = np.linalg.pinv(root)
        information = np.einsum(
            "ia,lik,lk,ljk,jb->abl", inverse, directions, sizes.clip(0), directions, inverse
        )
        score = inverse.T @ slope(0)[columns].reshape(value.shape) + (information * value).sum(1)
        stand_ins.append((information, score))
    return Latent(PartlyCentred(joint, scales), (arrays, stand_ins), len(effects))


def _by_effects(joint: Any, coefficients: Array, effects: Array, arrays: Any) -> Array:
    return jax.grad(lambda at: joint(coefficients, at, arrays)[0])(effects)


def _square(part: Component, coefficients: Any) -> Any:
    xp = coefficients.__array_namespace__()
    return xp.stack([xp.stack([0 * row[0]] * at + row) for at, row in enumerate(part.root(coefficients))])


def _normal(precision: Array, score: Array, noise: Array) -> tuple[list[Array], list[Array]]:
    """For each level on the last axis, a draw with mean precision⁻¹ score; and the precision's pivots."""
    if not len(noise):
        return [], []
    pivot, ratios = precision[0, 0], precision[0, 1:] / precision[0, 0]
    rest = precision[1:, 1:] - ratios[:, None] * precision[0, 1:]
    later, pivots = _normal(rest, score[1:] - ratios * score[0], noise[1:])
    first = (
        score[0] / pivot + noise[0] / jnp.sqrt(pivot) - sum(ratios[at] * own for at, own in enumerate(later))
    )
    return [first, *later], [pivot, *pivots]
