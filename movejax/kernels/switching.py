"""A switching Kalman filter for a correlated walk that is seen with heavy-tailed error.

A row's continuous state is (position, move that leaves it): four numbers. The filter keeps one Gaussian
for each pair of states in the last two rows, and merges the rest by their moments (the generalised
pseudo-Bayes filter of order two). It runs over *readings*: each is one fix along one axis. A row's readings
are together, and a row without a fix has one blank reading.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import safe_log

TRACE = 1e-60  # of weight, so that an impossible state or reading leaves finite derivatives


class Walk(NamedTuple):
    """How each reading's row follows from the row before. Positions are in each row's own frame.

    position' = turn × (position + move) + shift, and move' = multiplier × turn × move + noise,
    where `turn` and `multiplier` are complex numbers.
    """

    starts: Bool[Array, " readings"]  # of a segment
    turn: Float[Array, "2 readings"]
    shift: Float[Array, "2 readings"]
    prior: Float[Array, "2 readings"]  # the variances of position and move at a start
    multiplier: Float[Array, "2 states #readings"]
    variance: Float[Array, "2 states #readings"]  # of the noise
    initial: Float[Array, " states #readings"]
    transition: Float[Array, "states states #readings"]
    allowed: Float[Array, " states #readings"]  # 0 for a state that the row is known not to be in


class Readings(NamedTuple):
    """value = loading · (position, move) + error, where the error is a mixture of centred normals."""

    opens: Bool[Array, " readings"]  # the first of its row
    seen: Bool[Array, " readings"]
    loading: Float[Array, "4 readings"]
    value: Float[Array, " readings"]
    variance: Float[Array, "states readings"]
    inflations: Float[Array, " components #readings"]  # of that variance
    weights: Float[Array, " components #readings"]


class Belief(NamedTuple):
    """A mixture of Gaussians, by the state in the row before and in this row."""

    weight: Float[Array, "states states"]
    mean: Float[Array, "4 states states"]
    covariance: Float[Array, "4 4 states states"]


def filtered(walk: Walk, readings: Readings) -> tuple[Float[Array, ""], Belief]:
    """The log-likelihood, and the belief after each reading, stacked on a first axis."""
    states = len(walk.initial)

    # Redoing a step costs less than storing what its gradient needs.
    @jax.checkpoint
    def step(belief: Belief, current: Any) -> tuple[Belief, Array]:
        row, reading = _complete((walk, readings), current)
        belief = lax.cond(reading.opens, _advance, lambda belief, _: belief, belief, row)
        return _absorb(belief, reading)

    def record(belief: Belief, current: Any) -> tuple[Belief, tuple[Array, Belief]]:
        belief, density = step(belief, current)
        return belief, (density, belief)

    pairs = (states, states)
    nothing = Belief(jnp.ones(pairs), jnp.zeros((4, *pairs)), jnp.zeros((4, 4, *pairs)))
    densities, beliefs = lax.scan(record, nothing, _varying((walk, readings)))[1]
    return jnp.log(densities).sum(), beliefs


def _varying(series: Any) -> Any:
    """For `scan`: readings first, and nothing for what is constant."""
    return jax.tree.map(lambda own: None if own.shape[-1] == 1 else jnp.moveaxis(own, -1, 0), series)


def _complete(series: Any, current: Any) -> Any:
    return jax.tree.map(lambda own, now: own[..., 0] if now is None else now, series, current)


def _merged(belief: Belief) -> Belief:
    """One Gaussian for each state of this row."""
    weight = belief.weight + TRACE
    total = weight.sum(0)
    shares = weight / total
    mean = (shares * belief.mean).sum(-2)
    apart = belief.mean - mean[:, None]
    spread = shares * (belief.covariance + apart[:, None] * apart)
    return Belief(total, mean, spread.sum(-2))


def _advance(belief: Belief, row: Walk) -> Belief:
    weight, mean, covariance = _merged(belief)
    dynamics = _dynamics(row)[:, :, None]
    mean = (dynamics * mean[..., None]).sum(1)
    half = (dynamics[:, :, None] * covariance[..., None]).sum(1)
    covariance = (half[:, None] * dynamics).sum(2)
    diagonal = np.eye(4)[..., None, None]
    noise = diagonal * jnp.pad(row.variance, ((2, 0), (0, 0)))[:, None]
    return Belief(
        row.allowed * jnp.where(row.starts, row.initial / len(weight), weight[:, None] * row.transition),
        jnp.where(row.starts, 0, mean + jnp.pad(row.shift, (0, 2))[:, None, None]),
        jnp.where(row.starts, diagonal * row.prior.repeat(2)[:, None, None], covariance) + noise,
    )


def _dynamics(row: Walk) -> Float[Array, "4 4 states"]:
    (cos, sin), (along, across) = row.turn, row.multiplier
    carried = _times(along * cos - across * sin, along * sin + across * cos)
    turned = _times(cos[None], sin[None])
    return _placed(turned, [[1, 1], [0, 0]]) + _placed(carried, [[0, 0], [0, 1]])


def _times(real: Array, imaginary: Array) -> Array:
    """Multiplication by a complex number, as a matrix repeated in the four blocks of a 4 × 4."""
    one, i = (jnp.tile(jnp.array(unit), (2, 2))[..., None] for unit in ([[1, 0], [0, 1]], [[0, -1], [1, 0]]))
    return one * real + i * imaginary


def _placed(blocks: Array, where: list[list[int]]) -> Array:
    return blocks * np.kron(where, np.ones((2, 2)))[..., None]


def _project(belief: Belief, loading: Array) -> tuple[Array, Array, Array]:
    """The mean and variance of loading · state, and its covariance with the state."""
    gain = jnp.tensordot(loading, belief.covariance, 1)
    return jnp.tensordot(loading, belief.mean, 1), jnp.tensordot(loading, gain, 1), gain


def _absorb(belief: Belief, reading: Readings) -> tuple[Belief, Array]:
    """The moments after a reading follow from the slope and the curvature of its log density."""
    expected, variance, gain = _project(belief, reading.loading)
    density, falling, bending = _mixture(
        reading.value - expected, variance, reading.variance, reading.inflations, reading.weights
    )
    density += TRACE
    slope = falling / density
    curvature = bending / density - slope**2
    weight = belief.weight * jnp.where(reading.seen, density / np.sqrt(2 * np.pi), 1)
    total = weight.sum()
    covariance = belief.covariance + gain[:, None] * gain * curvature
    return Belief(weight / total, belief.mean + gain * slope, covariance), total


def _terms(error: Array, shared: Array, own: Array, inflations: Array, weights: Array) -> list[Array]:
    """Each component's density times √(2π), and its first four derivatives by the mean."""
    error, precision = error[..., None], 1 / (shared[..., None] + own[:, None] * inflations)
    pull = error * precision
    terms = [weights * jnp.sqrt(precision) * jnp.exp(-0.5 * error * pull)]
    terms.append(terms[0] * pull)
    for order in range(1, 4):
        terms.append(terms[-1] * pull - order * precision * terms[-2])
    return terms


@jax.custom_jvp
def _mixture(error: Array, shared: Array, own: Array, inflations: Array, weights: Array) -> tuple[Array, ...]:
    """The first three `_terms`, summed. A component's variance is `shared + own × inflation`."""
    return tuple(term.sum(-1) for term in _terms(error, shared, own, inflations, weights)[:3])


@_mixture.defjvp
def _mixture_slope(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """By the heat equation: the slope by the variance is half the second derivative by the mean."""
    terms, (error, shared, own, *_) = _terms(*primals), tangents
    sums, inflated = [term.sum(-1) for term in terms], [(term * primals[3]).sum(-1) for term in terms[2:]]
    slopes = ((sums[n + 2] * shared + inflated[n] * own) / 2 - sums[n + 1] * error for n in range(3))
    return tuple(sums[:3]), tuple(slopes)


def backward_draws(
    walk: Walk,
    beliefs: Belief,
    last: Int[Array, " rows"],
    normal: Float[Array, "rows 6 draws"],
    gumbel: Float[Array, "rows states draws"],
) -> tuple[Int[Array, "rows draws"], Float[Array, "rows 4 draws"]]:
    """Paths of states, and of (position, move), given all readings. `last` is each row's last reading."""
    walk = jax.tree.map(lambda own: own if own.shape[-1] == 1 else own[..., jnp.roll(last, -1)], walk)

    def step(later: tuple[Array, Array], current: Any) -> tuple[Any, Any]:
        belief, row, noises = current
        draw = jax.vmap(_step_back, (None, None, -1, -1), -1)
        earlier = draw(_merged(belief), _complete(walk, row), later, noises)
        return earlier, earlier

    draws = normal.shape[-1]
    series = (jax.tree.map(lambda own: own[last], beliefs), _varying(walk), (normal, gumbel))
    return lax.scan(step, (jnp.zeros(draws, int), jnp.zeros((4, draws))), series, reverse=True)[1]


def _step_back(belief: Belief, following: Walk, later: Any, noises: Any) -> tuple[Array, Array]:
    """Condition on the four numbers of the following row, or draw them if a segment starts there."""
    (state, values), (normal, gumbel), free = later, noises, following.starts
    loadings = jnp.concatenate([_dynamics(following)[..., state], np.eye(4)[2:]])
    targets = jnp.pad(values - jnp.pad(following.shift, (0, 2)), (0, 2))
    noise = jnp.pad(following.variance[:, state], 2)

    def condition(belief: Belief, one: Any) -> tuple[Belief, None]:
        loading, target, noise, normal, drawn = one
        expected, variance, gain = _project(belief, loading)
        variance = jnp.maximum(variance + noise, TRACE)
        error = jnp.where(drawn, normal * jnp.sqrt(variance), target - expected)
        score = belief.weight - jnp.where(drawn, 0, error**2 / variance + jnp.log(variance)) / 2
        covariance = belief.covariance - gain[:, None] * gain / variance
        return Belief(score, belief.mean + gain * error / variance, covariance), None

    score = jnp.log(belief.weight) + jnp.where(free, 0, safe_log(following.transition[:, state]))
    steps = (loadings, targets, noise, normal, free | (np.arange(6) >= 4))
    score, mean, _ = lax.scan(condition, belief._replace(weight=score), steps)[0]
    chosen = (score + gumbel).argmax()
    return chosen, mean[:, chosen]
