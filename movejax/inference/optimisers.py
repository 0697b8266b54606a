"""Quasi-Newton minimisers that run wholly inside compiled code."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

# A function of a point that returns the value to minimise, and anything else to keep from the last point.
# Given a `memory`, it also takes what it kept at the best point so far (at first `memory`), as a warm start.
Objective = Callable[..., tuple[Array, Any]]

MOST_EVALUATIONS = 1000
LONGEST_STEP = 2.0


class Minimum(NamedTuple):
    """Where a minimiser stopped. Whether that is a minimum is for the Hessian to say."""

    point: Float[Array, " size"]
    value: Any  # infinite if the objective was not finite at the start
    extra: Any
    evaluations: Any


class Descent(NamedTuple):
    """The state of BFGS, from which it can resume."""

    best: Minimum
    gradient: Any
    inverse: Any
    direction: Any
    length: Any
    done: Any

    @classmethod
    def begin(cls, start: Any, inverse: Any) -> Self:
        """Leading axes of `start` make a stack of descents."""
        zero, zeros = np.zeros(start.shape[:-1]), np.zeros(start.shape)
        nowhere = Minimum(start, zero + np.inf, None, zero.astype(int))
        return cls(nowhere, zeros, inverse, zeros, zero, zero.astype(bool))

    @property
    def trial(self) -> Any:
        """The next point to evaluate."""
        return self.best.point + self.length * self.direction

    @property
    def unfinished(self) -> Any:
        return ~self.done & (self.best.evaluations < MOST_EVALUATIONS)

    def keeping(self, extra: Any) -> Self:
        return self._replace(best=self.best._replace(extra=extra))


def bfgs(
    objective: Objective,
    start: Array,
    inverse: Float[Array, "size size"],
    tolerance: Array,
    memory: Any = None,
) -> Minimum:
    """BFGS from a guess at the inverse Hessian, until the expected gain is below `tolerance`."""
    return descend(objective, Descent.begin(start, inverse), tolerance, MOST_EVALUATIONS, memory).best


def descend(
    objective: Objective, descent: Descent, tolerance: Array, evaluations: int, memory: Any = None
) -> Descent:
    """BFGS for at most so many further evaluations. `extra` is zero if none of them found a better point.

    Each pass is one trial step, kept or shortened, so the objective is compiled only once.
    """
    evaluate = jax.value_and_grad(jax.jit(objective), has_aux=True)

    def trial(search: Descent) -> Descent:
        best, step = search.best, search.length * search.direction
        (value, extra), gradient = evaluate(best.point + step, *([] if memory is None else [best.extra]))
        slope, first = (search.gradient * step).sum(), best.evaluations == 0
        rounding = 1e-15 * jnp.abs(best.value)
        keep = (value <= best.value + 1e-4 * slope + rounding) & jnp.isfinite(value + gradient.sum())

        updated = _update(search.inverse, step, gradient - search.gradient, -search.length * search.gradient)
        inverse = jnp.where(first, search.inverse, updated)
        direction = -(inverse * gradient).sum(1)
        kept = Descent(
            Minimum(best.point + step, value, extra, best.evaluations + 1),
            gradient,
            inverse,
            direction,
            jnp.minimum(1, LONGEST_STEP / jnp.abs(direction).max(initial=0)),
            ~(-(gradient * direction).sum() > tolerance),
        )
        # The lowest point of the parabola through what is known along the line.
        shrink = jnp.clip(jnp.nan_to_num(slope / (2 * (slope + best.value - value))), 0.1, 0.5)
        shortened = search._replace(
            best=best._replace(evaluations=best.evaluations + 1),
            length=shrink * search.length,
            done=-slope <= rounding,
        )
        return jax.tree.map(lambda new, old: jnp.where(keep, new, old), kept, shortened)

    best, last = descent.best, descent.best.evaluations + evaluations
    extra = (
        jax.tree.map(jnp.zeros_like, jax.eval_shape(evaluate, best.point)[0][1]) if memory is None else memory
    )
    return lax.while_loop(
        lambda own: own.unfinished & (own.best.evaluations < last), trial, descent.keeping(extra)
    )


def _update(inverse: Array, step: Array, change: Array, expected_change: Array) -> Array:
    """The BFGS update, with Powell's damping where the surface is flatter than expected, or concave."""
    curvature, expected = (step * change).sum(), (step * expected_change).sum()
    trust = jnp.where(curvature < 0.2 * expected, 0.8 * expected / (expected - curvature), 1)
    change = trust * change + (1 - trust) * expected_change
    curvature, image = (step * change).sum(), (inverse * change).sum(1)
    stretch = (curvature + (change * image).sum()) / curvature * step[:, None] * step
    return inverse + (stretch - image[:, None] * step - step[:, None] * image) / curvature


def lbfgs(
    objective: Objective,
    start: Array,
    inverse: Float[Array, "size size"],
    tolerance: Array,
    memory: Any = None,
) -> Minimum:
    """Optax's L-BFGS with a strong Wolfe line search, scaled by the diagonal of `inverse`."""
    import optax

    scale = jnp.sqrt((inverse * jnp.eye(len(start))).sum(1))
    objective = jax.jit(objective if memory is None else lambda point, warm=objective: warm(point, memory))

    def value(shift: Array) -> Array:
        return jnp.nan_to_num(objective(start + scale * shift)[0], nan=jnp.inf, posinf=jnp.inf)

    solver = optax.lbfgs(memory_size=20)
    evaluate = optax.value_and_grad_from_state(value)

    def iterate(search: tuple) -> tuple:
        shift, state, count, _ = search
        before, gradient = evaluate(shift, state=state)
        step, state = solver.update(gradient, state, shift, value=before, grad=gradient, value_fn=value)
        gain = before - optax.tree.get(state, "value")
        steep = (optax.tree.get(state, "grad") ** 2).sum() > tolerance
        count += optax.tree.get(state, "num_linesearch_steps")
        return (
            jnp.where(gain >= 0, shift + step, shift),
            state,
            count,
            (gain > 0) & (steep | (gain > tolerance)),
        )

    zeros = jnp.zeros_like(start)
    search = (zeros, solver.init(zeros), jnp.int64(0), jnp.bool(True))
    shift, _, count, _ = lax.while_loop(lambda s: s[3] & (s[2] < 3 * MOST_EVALUATIONS), iterate, search)
    lowest, extra = objective(start + scale * shift)
    return Minimum(start + scale * shift, jnp.where(jnp.isfinite(lowest), lowest, jnp.inf), extra, count)


OPTIMISERS = {"bfgs": bfgs, "lbfgs": lbfgs}
