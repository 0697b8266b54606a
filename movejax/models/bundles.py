"""The likelihood of many segments, a bundle of whole ones at a time, so that its derivatives stay in cache.

Unlike panels, bundles pass no messages, which would double the work of a third derivative.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference import devices
from movejax.kernels.lanes import padded_length
from movejax.models.likelihood import Arrays, Likelihood, occupancy_of, padded
from movejax.models.panels import Panelled, suited

BUNDLE_ROWS = 2600
BUNDLES_FROM = 40_000  # rows times states


@dataclass(frozen=True)
class Bundled:
    """Equal to `likelihood` in value and derivatives."""

    likelihood: Likelihood

    def __call__(self, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
        return _with_own_gradient(self.likelihood, coefficients, arrays)

    def reported(self, coefficients: Array) -> Array:
        return self.likelihood.reported(coefficients)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """With a first axis of bundles."""
        bundles = _bundles(arrays["starts"], self.likelihood.layout.effects.size)
        length = max(map(len, bundles))
        packed = [
            self.likelihood.pack(padded({name: own[..., rows] for name, own in arrays.items()}, length))
            for rows in bundles
        ]
        return {name: np.stack([bundle[name] for bundle in packed]) for name in arrays}


def suited_to_effects(likelihood: Likelihood, starts: np.ndarray) -> Likelihood | Bundled | Panelled:
    """The fastest way to take third derivatives of this likelihood, on segments with these starts."""
    is_long = len(starts) * likelihood.states > BUNDLES_FROM and devices.on_cpu()
    if is_long and len(_bundles(starts, likelihood.layout.effects.size)) > 2:
        return Bundled(likelihood)
    # Panels are then worth their compiling only to save memory.
    return suited(likelihood, len(starts) // 2)


def _bundles(starts: np.ndarray, effects: int) -> list[np.ndarray]:
    """The rows of each. Every bundle handles all the effects, so it has at least as many rows."""
    segments = sorted(np.split(np.arange(len(starts)), np.flatnonzero(starts)[1:]), key=len, reverse=True)
    least = max(BUNDLE_ROWS, len(segments[0]), effects)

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


def _evaluate(likelihood: Likelihood, coefficients: Array, arrays: Arrays) -> tuple[Array, Array, Array]:
    """The log-likelihood, the occupancy and the gradient."""

    def loglik(coefficients: Array, bundle: Arrays) -> tuple[Array, Array]:
        kernel, log_density, values = likelihood.parts(coefficients, bundle)
        loglik, probabilities = kernel.loglik(log_density)
        return loglik, likelihood.tally(values, bundle, log_density, probabilities)

    # Higher derivatives then redo a bundle's work, where they would store it for all bundles.
    evaluate = jax.checkpoint(jax.value_and_grad(loglik, has_aux=True), prevent_cse=False)

    def add(total: Any, bundle: Arrays) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, evaluate(coefficients, bundle)), None

    shapes = jax.eval_shape(evaluate, coefficients, {name: array[0] for name, array in arrays.items()})
    ((value, tally), gradient), _ = lax.scan(add, jax.tree.map(jnp.zeros_like, shapes), arrays)
    return value, occupancy_of(tally), gradient


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_own_gradient(likelihood: Likelihood, coefficients: Array, arrays: Arrays) -> tuple[Array, Array]:
    return _evaluate(likelihood, coefficients, arrays)[:2]


@_with_own_gradient.defjvp
def _slope(likelihood: Likelihood, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    loglik, occupancy, gradient = _evaluate(likelihood, *primals)
    slope = sum(jax.tree.leaves(jax.tree.map(jnp.vdot, gradient, tangents[0])))
    return (loglik, occupancy), (slope, jnp.zeros_like(occupancy))
