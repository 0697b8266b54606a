"""Chains of blackjax's NUTS. A stretch of transitions is one native call; warm-up steers between calls."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference.compiling import compiled
from movejax.inference.devices import on_cores
from movejax.inference.sampling.density import WALL, Density, slope
from movejax.inference.sampling.whitening import Whitening

STRETCH = 50  # transitions in one call, at most
MOST_DOUBLINGS = 10
# Shares of the warm-up. The whitening is renewed after each but the last.
WINDOWS = (0.1, 0.2, 0.45, 0.25)
ACCEPTANCE, CAUTIOUS_ACCEPTANCE = 0.8, 0.95
STATISTICS = ("log_density", "energy", "acceptance", "steps", "step_size", "diverged")


class Chains(NamedTuple):
    """Arrays shaped [chain, draw, ...]."""

    coefficients: Any  # followed by any random effects
    reported: Any
    statistics: Any  # the last axis holds STATISTICS


class _Walker(NamedTuple):
    """One chain between stretches, in whitened coordinates."""

    position: Any
    log_density: Any
    gradient: Any
    tuning: Any  # blackjax's dual averaging of the step size


class _Stretch(NamedTuple):
    positions: Any
    gradients: Any
    kept: Chains


class Sampler:
    """Chains that share one whitening. Each has its own random numbers, so threads change nothing."""

    def __init__(
        self,
        density: Density,
        data: Any,
        whitening: Whitening,
        rng: np.random.Generator,
        advance: Callable[[int], Any],
    ) -> None:
        self._density, self._data, self._whitening = density, data, whitening
        self._rng, self._advance = rng, advance
        self._transitions = compiled(_transitions, density)

    def run(self, chains: int, warmup: int, draws: int, acceptance: float | None) -> Chains:
        """Without an `acceptance` to aim at, it rises if the warm-up diverges."""
        walkers, target = [self._scattered() for _ in range(chains)], acceptance or ACCEPTANCE
        self._walk(walkers[0], 0, 0, target, False)  # compiles once, not in each thread
        for window, share in enumerate(WINDOWS, 1):
            walkers, seen = self._together(walkers, round(share * warmup), target, False)
            diverged = seen.kept.statistics[:, seen.kept.statistics.shape[1] // 3 :, -1]
            if acceptance is None and window == len(WINDOWS) - 1 and diverged.mean() > 0.004:
                target = CAUTIOUS_ACCEPTANCE
            if window < len(WINDOWS):
                walkers = self._rewhitened(walkers, seen)
        return self._together(walkers, draws, 0.0, True)[1].kept

    def _scattered(self) -> _Walker:
        """A start that is further out than a typical draw, so that r_hat has something to find."""
        position = self._rng.standard_normal(self._whitening.size)
        spread = np.where(np.arange(len(position)) < len(self._whitening.root), 1.5, 1)
        top = self._walker(0 * position, 1).log_density
        for shrink in 0.5 ** np.arange(30):
            walker = self._walker(shrink * spread * position, len(position) ** -0.25)
            if walker.log_density > top - 100 - 5 * len(position):
                break
        return walker

    def _walker(self, position: np.ndarray, step_size: float) -> _Walker:
        value, gradient = slope(self._density, self._whitening.point(position), self._data)
        # Dual averaging's own start, but drawn towards this step size and not ten times it.
        log_step = np.log(step_size)
        tuning = (log_step, log_step, np.int64(1), np.float64(0), log_step)
        return _Walker(position, value, self._whitening.gradient(gradient), tuning)

    def _rewhitened(self, walkers: list[_Walker], seen: _Stretch) -> list[_Walker]:
        points = [self._whitening.point(walker.position) for walker in walkers]
        self._whitening = self._whitening.refined(*(np.concatenate(each) for each in seen[:2]))
        step_size = np.exp(np.mean([walker.tuning[1] for walker in walkers]))
        return [self._walker(self._whitening.position(point), step_size) for point in points]

    def _together(
        self, walkers: list[_Walker], count: int, target: float, keep: bool
    ) -> tuple[list[_Walker], _Stretch]:
        """All chains a stretch at a time, so that an interruption is soon heard."""
        whole = None
        for done in range(0, count, STRETCH):
            size, seeds = min(STRETCH, count - done), self._rng.integers(2**63, size=len(walkers))
            jobs = [
                partial(self._walk, *pair, size, target, keep) for pair in zip(walkers, seeds, strict=True)
            ]
            for chain, (walker, stretch) in enumerate(on_cores(jobs)):
                walkers[chain] = walker
                if whole is None:
                    whole = jax.tree.map(lambda a: np.empty((len(walkers), count, a.shape[1])), stretch)
                for into, part in zip(jax.tree.leaves(whole), jax.tree.leaves(stretch), strict=True):
                    into[chain, done : done + size] = part[:size]
                self._advance(size)
        assert whole is not None
        return walkers, whole

    def _walk(
        self, walker: _Walker, seed: int, count: int, target: float, keep: bool
    ) -> tuple[_Walker, _Stretch]:
        settings = np.int64(seed), np.int64(count), np.float64(target)
        result = self._transitions(walker, *settings, self._whitening, self._data)
        walker, stretch = jax.tree.map(np.asarray, result)
        if keep:
            return walker, stretch._replace(positions=None, gradients=None)
        return walker, stretch._replace(kept=stretch.kept._replace(coefficients=None))


def _transitions(
    density: Density,
    walker: _Walker,
    seed: Array,
    count: Array,
    target: Array,
    whitening: Whitening,
    data: Any,
) -> tuple[_Walker, _Stretch]:
    """`count` transitions. The step size is tuned to an acceptance rate of `target`, unless that is 0."""
    from blackjax.mcmc import hmc, nuts
    from blackjax.optimizers.dual_averaging import DualAveragingState, dual_averaging

    kernel, tune, key = nuts.build_kernel(), dual_averaging(gamma=0.1)[1], jax.random.key(seed)

    # Through `compiled`, the density is not traced and differentiated again.
    @jax.custom_jvp
    def at_point(point: Array) -> Array:
        return density(point, data)

    @at_point.defjvp
    def along(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        value, gradient = compiled(Density.with_gradient, density)(*primals, data)
        return value, (gradient * tangents[0]).sum()

    def log_density(position: Array) -> Array:
        return at_point(whitening.point(position))

    def record(state: Any, statistics: Array) -> _Stretch:
        kept = Chains(
            *compiled(Density.quantities, density)(whitening.point(state.position), data), statistics
        )
        return _Stretch(state.position, state.logdensity_grad, kept)

    def transition(index: Array, carry: tuple[_Walker, _Stretch]) -> tuple[_Walker, _Stretch]:
        (*state, tuning), stretch = carry
        step_size = jnp.exp(jnp.where(target > 0, tuning[0], tuning[1]))
        state, info = kernel(
            jax.random.fold_in(key, index),
            hmc.HMCState(*state),
            log_density,
            step_size,
            jnp.ones(whitening.size),
            MOST_DOUBLINGS,
        )
        tuned = tune(DualAveragingState(*tuning), target - info.acceptance_rate)
        tuning = tuple(jnp.where(target > 0, *pair) for pair in zip(tuned, tuning, strict=True))
        # A step through a wall ends the trajectory, as a divergence does, but is no fault of the integrator.
        ends = jnp.stack(
            [info.trajectory_leftmost_state.logdensity, info.trajectory_rightmost_state.logdensity]
        )
        walls = jnp.round((state.logdensity - ends) / WALL)
        walled = (
            (walls > 0) & (jnp.abs(ends + walls * WALL - state.logdensity) < 100 + whitening.size)
        ).any()
        statistics = (state.logdensity, info.energy, info.acceptance_rate, info.num_integration_steps)
        row = record(state, jnp.stack([*statistics, step_size, info.is_divergent & ~walled]))
        stretch = jax.tree.map(lambda a, b: lax.dynamic_update_index_in_dim(a, b, index, 0), stretch, row)
        return _Walker(*state, tuning), stretch

    shapes = jax.eval_shape(record, hmc.HMCState(*walker[:3]), jnp.zeros(len(STATISTICS)))
    empty = jax.tree.map(lambda row: jnp.zeros((STRETCH, *row.shape)), shapes)
    return lax.fori_loop(0, count, transition, (walker, empty))
