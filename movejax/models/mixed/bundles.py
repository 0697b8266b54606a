"""The likelihood of many segments, a bundle of whole ones at a time, so that its derivatives stay in cache.

Unlike panels, bundles pass no messages, which would double the work of a third derivative.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from movejax.inference import devices
from movejax.kernels.lanes import padded_length
from movejax.models.likelihood import Arrays, Likelihood, occupancy_of, padded
from movejax.models.mixed.effects import Joined
from movejax.models.panels import Panelled, suited
from movejax.models.parameters.layout import Layout

BUNDLE_ROWS = 2600
BUNDLES_FROM = 40_000  # rows times states


@dataclass(frozen=True)
class Bundled:
    """Equal to `likelihood` in value and derivatives."""

    likelihood: Likelihood
    local: Likelihood  # with only as many levels as a bundle has, so that its work does not grow with theirs

    @classmethod
    def of(cls, likelihood: Likelihood, arrays: Mapping[str, np.ndarray]) -> Self:
        layout, bundles = likelihood.layout, _bundles(arrays["starts"])
        most = {
            name: max(len(np.unique(arrays["design"][row, rows])) for rows in bundles)
            for name, row in _factors(layout).items()
        }
        return cls(likelihood, replace(likelihood, layout=layout.with_levels(most)))

    def __call__(self, coefficients: Joined, arrays: Arrays) -> tuple[Array, Array]:
        noise = coefficients.noise.at[arrays["effects"]].get(mode="promise_in_bounds")
        return _with_own_gradient(self.local, coefficients.coefficients, noise, arrays)

    def reported(self, coefficients: Array) -> Array:
        return self.likelihood.reported(coefficients)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """With a first axis of bundles. Each counts its own levels, and lists where their effects lie."""
        layout, bundles, packed = self.likelihood.layout, _bundles(arrays["starts"]), []
        length = max(map(len, bundles))
        for rows in bundles:
            own = {name: array[..., rows] for name, array in arrays.items()}
            levels: dict[str | None, np.ndarray] = {None: np.zeros(1)}  # a smooth has one
            for name, row in _factors(layout).items():
                levels[name], own["design"][row] = np.unique(own["design"][row], return_inverse=True)
            positions = [
                np.arange(whole.noise.start, whole.noise.stop, whole.extent.levels)[:, None]
                + np.resize(levels[part.extent.factor].astype(int), part.extent.levels)
                for whole, part in zip(
                    layout.effects.components, self.local.layout.effects.components, strict=True
                )
            ]
            effects = np.concatenate(positions, axis=None) - layout.size
            packed.append(self.local.pack(padded(own, length)) | {"effects": effects})
        return {name: np.stack([bundle[name] for bundle in packed]) for name in packed[0]}


def suited_to_effects(
    likelihood: Likelihood, arrays: Mapping[str, np.ndarray]
) -> Likelihood | Bundled | Panelled:
    """The fastest way to take third derivatives of this likelihood, on these data."""
    rows = len(arrays["starts"])
    if rows * likelihood.states > BUNDLES_FROM and devices.on_cpu() and len(_bundles(arrays["starts"])) > 2:
        return Bundled.of(likelihood, arrays)
    # Panels are then worth their compiling only to save memory.
    return suited(likelihood, rows // 2)


def _factors(layout: Layout) -> dict[str | None, int]:
    """The row of the design that holds each factor's levels."""
    extents = (component.extent for component in layout.effects.components)
    return {own.factor: layout.design_columns.index(own.design_columns[-1]) for own in extents if own.factor}


def _bundles(starts: np.ndarray) -> list[np.ndarray]:
    """The rows of each."""
    segments = sorted(np.split(np.arange(len(starts)), np.flatnonzero(starts)[1:]), key=len, reverse=True)
    least = max(BUNDLE_ROWS, len(segments[0]))

    def filled(length: int) -> list[list[np.ndarray]]:
        bundles, room = [], 0
        for segment in segments:
            if len(segment) > room:
                bundles.append([])
                room = length
            bundles[-1].append(segment)
            room -= len(segment)
        return bundles

    lengths = sorted({padded_length(int(factor * least)) for factor in (1, 1.3, 1.7)})
    return list(map(np.concatenate, filled(min(lengths, key=lambda length: length * len(filled(length))))))


def _evaluate(likelihood: Likelihood, coefficients: Array, noise: Array, arrays: Arrays) -> tuple:
    """The log-likelihood, the occupancy, and the gradients by coefficients and by each bundle's effects."""

    def loglik(coefficients: Array, noise: Array, bundle: Arrays) -> tuple[Array, Array]:
        whole: Any = Joined(coefficients, noise)
        kernel, log_density, values = likelihood.parts(whole, bundle)
        loglik, probabilities = kernel.loglik(log_density)
        return loglik, likelihood.tally(values, bundle, log_density, probabilities)

    evaluate = jax.value_and_grad(loglik, (0, 1), has_aux=True)
    (values, tallies), slopes = lax.map(lambda own: evaluate(coefficients, *own), (noise, arrays))
    return values.sum(), occupancy_of(tallies.sum(0)), slopes[0].sum(0), slopes[1]


_redone = jax.custom_jvp(_evaluate, nondiff_argnums=(0,))


@partial(_redone.defjvp, symbolic_zeros=True)
def _curvature(likelihood: Likelihood, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """A linearised gradient redoes each bundle's work, where it would store that of all bundles.

    The checkpoint has to be set here, since one in `_evaluate` is lost in taking the gradient.
    """
    moving = {at: tangents[at] for at in (0, 1) if not isinstance(tangents[at], SymbolicZero)}

    @partial(jax.checkpoint, prevent_cse=False)
    def evaluate(moved: dict[int, Array]) -> tuple:
        return _evaluate(likelihood, *(moved.get(at, own) for at, own in enumerate(primals)))

    return jax.jvp(evaluate, ({at: primals[at] for at in moving},), (moving,))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_own_gradient(likelihood: Likelihood, coefficients: Array, noise: Array, arrays: Arrays) -> tuple:
    return _evaluate(likelihood, coefficients, noise, arrays)[:2]


@_with_own_gradient.defjvp
def _slope(likelihood: Likelihood, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    loglik, occupancy, by_coefficients, by_noise = _redone(likelihood, *primals)
    slope = (by_coefficients * tangents[0]).sum() + (by_noise * tangents[1]).sum()
    return (loglik, occupancy), (slope, jnp.zeros_like(occupancy))
