"""The HMMM seen through fixes with error. Its likelihood sums out the states and the true positions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.constraints import positive
from movejax.kernels import switching
from movejax.kernels.markov import Chain
from movejax.models.likelihood import Arrays, Likelihood, occupancy_of
from movejax.models.model import Model
from movejax.models.observations.base import Observation, Observed
from movejax.models.observations.correlated_walk import CorrelatedWalk
from movejax.models.observations.readings import FACTORS, INFLATIONS, Frames, packed_readings
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Layout, Values
from movejax.models.rows import Rows
from movejax.tracks.fix_errors import KINDS

MOST_STATES = 5  # the filter's cost grows with their square
SIGMA, WANDER = "error.sigma", "error.wander"
# Where the data say little, a penalty of half its squared log ratio holds a factor near this value.
USUAL = {**dict.fromkeys(FACTORS, 1.0), WANDER: 0.25}


def is_latent(rows: Rows) -> bool:
    return rows.tracks is not None and rows.tracks.errors is not None


@dataclass(frozen=True)
class LatentWalk(CorrelatedWalk):
    """A correlated walk. If its training rows have latent positions, it gains the errors' parameters.

    A fix is on the straight line between two true positions, but for its error and for wander: a
    departure from that line whose scale is `error.wander` × σ in mid-step, and zero at the ends.
    """

    errors: tuple[str, ...] = ()

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("x", "y")

    def adapted(self, rows: Rows) -> Self:
        if not is_latent(rows):
            return self
        frames = self.frames(rows)
        names = {
            name for kind in frames.errors["kind"].iloc[frames.used].unique() for name in KINDS[kind][1:]
        }
        names |= {WANDER} if frames.places[1][frames.used].any() else set()
        return replace(self, errors=tuple(name for name in USUAL if name in names))

    def for_parameters(self, parameters: Mapping[str, Any]) -> Self:
        return replace(self, errors=tuple(name for name in USUAL if name in parameters))

    def frames(self, rows: Rows) -> Frames:
        return Frames(rows, self.in_degrees)

    def blocks(self, states: Axis) -> list[Block]:
        return [*super().blocks(states), *(Block.of(name, positive, (), None, 0.3) for name in self.errors)]

    def observe(self, rows: Rows) -> Observed:
        """With latent positions, the guide's moves in the rows with fixes: they give starting values."""
        observed = super().observe(rows)
        if not is_latent(rows):
            return observed
        misses = self.frames(rows).misses.groupby(level=0).min().reindex(range(len(rows))).to_numpy()
        return {name: np.where(np.isnan(misses), np.nan, own) for name, own in observed.items()} | {
            "fixes": misses
        }

    def features(self, observed: Observed) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # a segment's first and last rows have fixes, but no turn
            return super().features(observed)

    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        values = {name: np.array(USUAL[name]) for name in self.errors}
        walk = super().start(observed, members)
        return walk | values | ({SIGMA: walk["sigma_x"].mean() / 2} if SIGMA in values else {})


@dataclass(frozen=True)
class Filtered(Likelihood):
    """On arrays with `readings`, the switching filter's likelihood. On others, that of exact positions."""

    penalised: tuple[str, ...] = ()

    is_costly = True
    comes_apart = False

    @property
    def penalties(self) -> dict[str, float]:
        return {name: USUAL[name] for name in self.penalised}

    def unpenalised(self) -> Self:
        return replace(self, penalised=())

    def __call__(self, coefficients: Array, arrays: Any) -> tuple[Array, Array]:
        if "opens" not in arrays:
            return super().__call__(coefficients, arrays)
        walk, readings, values = self._system(coefficients, arrays)
        loglik, beliefs = switching.filtered(walk, readings)
        penalty = sum(jnp.log(values[name][0] / usual) ** 2 / 2 for name, usual in self.penalties.items())
        # Errors bound the density, so no state is ever too sharp.
        probabilities = beliefs.weight.sum(1).T
        tally = self.tally(values, {"seen": arrays["counted"]}, jnp.zeros_like(probabilities), probabilities)
        return loglik - penalty, occupancy_of(tally)

    def pack(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return packed_readings(arrays) if "readings" in arrays else super().pack(arrays)

    def draw(
        self, coefficients: Array, arrays: Arrays, inflation: Array, last: Array, normal: Array, gumbel: Array
    ) -> tuple[Array, Array, Array]:
        """States and (position, move) by row, were the errors normal with these inflations of variance.

        Also each reading's error in the first draw, in units of its scale.
        """
        walk, readings, _ = self._system(coefficients, arrays)
        normal_errors = readings._replace(inflations=inflation[None], weights=jnp.ones((1, 1)))
        beliefs = switching.filtered(walk, normal_errors)[1]
        states, paths = switching.backward_draws(walk, beliefs, last, normal, gumbel)
        error = readings.value - (readings.loading * paths[arrays["row"], :, 0].T).sum(0)
        variance = jnp.take_along_axis(readings.variance, states[arrays["row"], :1].T, 0)[0]
        return states, paths, error / jnp.sqrt(variance)

    def _system(
        self, coefficients: Array, arrays: Arrays
    ) -> tuple[switching.Walk, switching.Readings, Values]:
        values = self.layout.values(coefficients, arrays.get("design"))
        chain = self.process.kernel(self.layout.blocks, values, arrays, 1)
        assert isinstance(chain, Chain) and isinstance(self.observation, LatentWalk)

        def pair(first: Array, second: Array) -> Array:
            return jnp.stack(jnp.broadcast_arrays(first, second, jnp.zeros((self.states, 1)))[:2])

        gamma, theta = values["gamma"], values["theta"]
        variance = pair(values["sigma_x"], values["sigma_y"]) ** 2
        walk = switching.Walk(
            arrays["starts"],
            jnp.stack([arrays["turn_x"], arrays["turn_y"]]),
            jnp.stack([arrays["shift_x"], arrays["shift_y"]]),
            jnp.stack(
                [arrays["position_prior"], arrays["move_prior"] * (not self.observation.scores_first_step)]
            ),
            pair(gamma * jnp.cos(theta), gamma * jnp.sin(theta)),
            variance,
            chain.initial,
            chain.transition,
            1.0 - arrays["barred"] if "barred" in arrays else jnp.ones((self.states, 1)),
        )
        axis = jnp.stack([arrays["axis_x"], arrays["axis_y"]])
        readings = switching.Readings(
            arrays["opens"],
            arrays["fix"] >= 0,
            jnp.concatenate([axis, arrays["share"] * axis]),
            arrays["value"],
            squared_scale(arrays, values, variance),
            jnp.asarray(INFLATIONS[:, None]),
            arrays["weights"],
        )
        return walk, readings, values


def squared_scale(fields: Mapping[str, Any], values: Mapping[str, Any], variance: Any) -> Any:
    """Of each reading's error, in NumPy or JAX. `variance` is that of the moves, east and north."""
    share, scale = fields["share"], fields["scale"]
    for name in filter(values.__contains__, FACTORS):
        scale = scale * share.__array_namespace__().where(
            fields["factor"] == FACTORS.index(name), values[name], 1
        )
    wander = values.get(WANDER, USUAL[WANDER]) ** 2 * 4 * share * (1 - share)
    return scale**2 + wander * (fields["axis_x"] ** 2 * variance[0] + fields["axis_y"] ** 2 * variance[1])


def likelihood_of(model: Model, observation: Observation, rows: Rows, layout: Layout) -> Likelihood:
    parts = (observation, model.process.adapted(rows), layout, len(model.states.labels))
    if not (isinstance(observation, LatentWalk) and is_latent(rows)):
        return Likelihood(*parts)
    return Filtered(
        *parts, tuple(name for name in observation.errors if name != SIGMA and name not in model.fixed)
    )


def latent_arrays(observation: Observation, rows: Rows) -> dict[str, np.ndarray]:
    if isinstance(observation, LatentWalk) and is_latent(rows):
        return {"readings": observation.frames(rows).readings()}
    return {}
