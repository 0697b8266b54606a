"""The Laplace approximation to a marginal likelihood, and its exact gradient, in compiled code.

With the energy E = −log p(data, effects), its minimum û and its Hessian H there, the negative marginal
log-likelihood is E(û) + ½ log det H − ½ n log 2π.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from movejax.inference.laplace.structure import Factor, Structure
from movejax.inference.pieces import piece

# Of the parameters and the effects: the energy, and an array of anything else to keep from the mode.
Energy = Callable[[Array, Array], tuple[Array, Array]]
Slopes = tuple[Array, Array]  # by the parameters and by the effects

MOST_HESSIANS = 100
MOST_TRIALS = 40  # with one Hessian
FEW_PROBES = 3  # for more, storing the work that they share repays its compiling
# Within this squared distance of the mode, in standard deviations, rounding may hide further progress.
NEAR = 1e-7


class Approximation(NamedTuple):
    """What goes with the value at one point of the parameters. It is the warm start for the next."""

    gradient: Array  # of the value by the parameters
    mode: Array
    factor: Factor
    variances: Array  # of the effects, given the parameters
    extra: Array


class _Descent(NamedTuple):
    effects: Array
    energy: Array
    extra: Array
    gradient: Array
    step: Array
    decrement: Array  # twice the fall in energy that the step promises


def approximate(
    energy: Energy, structure: Structure, parameters: Array, warm: Approximation, tolerance: Array
) -> tuple[Array, Approximation]:
    """The negative marginal log-likelihood; NaN where the effects have no strict mode.

    The search for the mode ends at a squared distance of `tolerance` standard deviations.
    """

    # With `jit`, each order of derivative is traced once. What a caller does not use is not compiled.
    @jax.jit
    def evaluate(effects: Array) -> tuple[tuple[Array, Array], Slopes]:
        return jax.value_and_grad(energy, (0, 1), has_aux=True)(parameters, effects)

    @jax.jit
    def bend(effects: Array, direction: Array) -> tuple[Slopes, Slopes]:
        return jax.jvp(lambda at: evaluate(at)[1], (effects,), (direction,))

    descent, factor, log_determinant = _newton(evaluate, bend, structure, warm, tolerance)
    weights, variances = piece(lambda: structure.weights(factor))

    def add_probe(total: Slopes, pair: tuple[Array, Array]) -> tuple[Slopes, None]:
        third = piece(lambda: jax.jvp(lambda at: bend(at, pair[0])[1], (descent.effects,), pair[1:])[1])
        return jax.tree.map(lambda so_far, more: so_far + more / 2, total, third), None

    # d log det H = tr(H⁻¹ dH) needs only the entries of H⁻¹ within the pattern, so one pass a probe.
    zeros = jnp.zeros_like(parameters), jnp.zeros_like(descent.effects)
    (by_parameters, by_effects), _ = lax.scan(add_probe, zeros, (structure.probes(), weights))
    # The mode moves with the parameters, by −H⁻¹ times the mixed derivative of the energy.
    adjoint = piece(lambda: structure.solve(factor, by_effects + descent.gradient))
    direct, through_mode = piece(lambda: [slopes[0] for slopes in bend(descent.effects, adjoint)])
    value = descent.energy + (log_determinant - len(adjoint) * math.log(2 * math.pi)) / 2
    # The step that is left, to first order, so that the value's error is that of its square.
    value += (by_effects * descent.step).sum() - descent.decrement / 2
    gradient, mode = direct + by_parameters - through_mode, descent.effects + descent.step
    found = Approximation(gradient, mode, factor, variances, descent.extra)
    return jnp.where(descent.decrement < NEAR, value, jnp.nan), found


def _newton(
    evaluate: Callable[[Array], tuple[tuple[Array, Array], Slopes]],
    bend: Callable[[Array, Array], tuple[Slopes, Slopes]],
    structure: Structure,
    warm: Approximation,
    tolerance: Array,
) -> tuple[_Descent, Factor, Array]:
    """Newton's method, keeping each Hessian while it serves. It ends with the Hessian of its last point."""
    probes = structure.probes()
    # The dearer a Hessian, the slower the progress that is worth having without a new one.
    slowest = min(0.3, 0.02 * len(probes))

    def aimed(descent: _Descent, factor: Factor) -> _Descent:
        step = -piece(lambda: structure.solve(factor, descent.gradient))
        return descent._replace(step=step, decrement=-(step * descent.gradient).sum())

    def by_effects(effects: Array) -> tuple[Array, Array, Array]:
        (value, extra), (_, gradient) = evaluate(effects)
        return value, extra, gradient

    def descend(descent: _Descent, factor: Factor) -> _Descent:
        def trial(state: tuple) -> tuple:
            last, length, count, _ = state
            effects = last.effects + length * last.step
            value, extra, gradient = piece(lambda: by_effects(effects))
            promised, rise = length * last.decrement, value - last.energy
            slack = jnp.where(last.decrement < 100 * NEAR, 100 * NEAR, -1e-4 * promised)
            keep = (rise <= slack) & jnp.isfinite(value + gradient.sum())
            new = aimed(_Descent(effects, value, extra, gradient, last.step, last.decrement), factor)
            quick = (length == 1) & (new.decrement < slowest * last.decrement) & (new.decrement > tolerance)
            shrink = jnp.clip(jnp.nan_to_num(promised / (2 * (promised + rise))), 0.1, 0.5)
            kept = jax.tree.map(lambda one, other: jnp.where(keep, one, other), new, last)
            go_on = jnp.where(keep, quick, jnp.isfinite(last.energy))
            return kept, jnp.where(keep, 1, shrink * length), count + 1, go_on

        state = (descent, jnp.float64(1), 0, jnp.bool(True))
        return lax.while_loop(lambda state: state[3] & (state[2] < MOST_TRIALS), trial, state)[0]

    def times_probes(effects: Array) -> Array:
        if len(probes) <= FEW_PROBES:
            return lax.map(lambda probe: bend(effects, probe)[1][1], probes)
        return lax.map(jax.linearize(lambda at: by_effects(at)[2], effects)[1], probes)

    def renew(state: tuple) -> tuple:
        last, factor, _, count, _ = state
        descent = descend(last, factor)
        products = piece(lambda: times_probes(descent.effects))
        factor, log_determinant = piece(lambda: structure.factorise(products))
        descent = aimed(descent, factor)
        gaining = jnp.where(
            descent.decrement < NEAR, descent.decrement < last.decrement / 4, descent.energy < last.energy
        )
        return descent, factor, log_determinant, count + 1, gaining & (descent.decrement > tolerance)

    zeros, infinity = jnp.zeros_like(warm.mode), jnp.float64(jnp.inf)
    nowhere = _Descent(warm.mode, infinity, warm.extra, zeros, zeros, infinity)
    state = (nowhere, warm.factor, infinity, 0, jnp.bool(True))
    return lax.while_loop(lambda state: state[4] & (state[3] < MOST_HESSIANS), renew, state)[:3]
