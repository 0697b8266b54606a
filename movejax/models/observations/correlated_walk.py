"""The HMMM's observation model: each displacement is the last one, turned and shrunk, plus noise."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Normal
from movejax.errors import InputError
from movejax.inference.constraints import angle, positive, unit
from movejax.models.observations.base import Cumulative, HostValues, Observation, Observed
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.rows import Rows
from movejax.tracks.geometry import degree_displacements, walk

NOWHERE = complex(np.nan, np.nan)


@dataclass(frozen=True)
class CorrelatedWalk(Observation):
    """d[t] = γ T(θ) d[t−1] + N(0, diag σ²), where T turns anticlockwise.

    Displacements are complex numbers, so γ T(θ) is multiplication by γ e^(iθ).
    """

    sigma_by_state: bool
    in_degrees: bool
    scores_first_step: bool
    options: Mapping[str, Any] = field(compare=False)  # formulas and fixed values; they shape only the blocks

    def needs_tracks(self, columns: Collection[str]) -> bool:
        return True

    def blocks(self, states: Axis) -> list[Block]:
        options, sigma_axes = self.options, (states,) if self.sigma_by_state else ()
        # As a point in the plane, γ and θ are better determined than as a logit and an angle.
        up, across = (1, 0.5) if options["gamma"] is options["theta"] is None else (0.2, 0.2)
        return [
            Block.of("gamma", unit, (states,), options["gamma"], information=up),
            Block.of("theta", angle, (states,), options["theta"], information=across),
            *(Block.of(name, positive, sigma_axes, options[name], 1.7) for name in ("sigma_x", "sigma_y")),
        ]

    def polar(self) -> list[tuple[str, str]]:
        return [("theta", "gamma")]

    def observe(self, rows: Rows) -> Observed:
        in_degrees = self.in_degrees and rows.geographic
        move, previous = (
            degree_displacements(*rows.positions, rows.starts) if in_degrees else rows.displacements
        )
        unknown = np.isnan(previous)
        move, previous = move.copy(), previous.copy()
        if not self.scores_first_step:
            move[unknown] = NOWHERE
        previous[unknown] = 0
        previous[np.isnan(move)] = NOWHERE
        return {"move": move, "previous": previous}

    def unit(self, rows: Rows) -> str | None:
        return "degrees" if self.in_degrees and rows.geographic else rows.unit

    def check_variation(self, observed: Observed) -> None:
        east, north = (
            np.fmax.reduce(np.abs(part)) for part in (observed["move"].real, observed["move"].imag)
        )
        if east == north == 0:
            raise InputError(
                "The track is stationary: its position never changes, so there is no movement to model. "
                "Check the x and y columns, and leave out tags that were dropped or never deployed."
            )
        if min(east, north) < 1e-9 * max(east, north):
            raise InputError(
                f"The track never moves along {'x' if east < north else 'y'}, and the HMMM needs movement in "
                "two dimensions. Check the x and y columns, or model the step lengths with mj.HMM."
            )

    def arrays(self, observed: Observed) -> dict[str, np.ndarray]:
        seen = ~np.isnan(observed["move"])
        parts = _parts(observed)
        parts[:, (~seen).nonzero()[0]] = 0
        return {"moves": parts, "moves seen": seen}

    def log_density(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        east, north, last_east, last_north = arrays["moves"]
        cos, sin = values["gamma"] * jnp.cos(values["theta"]), values["gamma"] * jnp.sin(values["theta"])
        along_x = Normal().log_density(east, cos * last_east - sin * last_north, values["sigma_x"])
        along_y = Normal().log_density(north, sin * last_east + cos * last_north, values["sigma_y"])
        return jnp.where(arrays["moves seen"], along_x + along_y, 0)

    def level(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        return -values["gamma"]

    def features(self, observed: Observed) -> np.ndarray:
        move, previous = observed["move"], observed["previous"]
        size = (move * move.conj() + previous * previous.conj()).real
        seen = size[size >= 0]
        size = size + (0.2 * seen.sum() / max(len(seen), 1) + 1e-300)
        turn = move * previous.conj()
        return np.array(
            [-turn.real / size, turn.imag / size, *([np.log(size)] if self.sigma_by_state else [])]
        )

    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        parts = _parts(observed)
        if np.isnan(parts[0].sum()):
            parts, members = (own[:, ~np.isnan(parts[0])] for own in (parts, members))
        weights = members + 1e-6
        products = ((weights[:, None] * parts).reshape(4 * len(weights), -1) @ parts.T).reshape(-1, 4, 4)
        gamma, theta, *squares = np.array([_regression(*own) for own in products.tolist()]).T
        squares, counts = np.array(squares), weights.sum(1)
        sigma = np.sqrt(squares / counts if self.sigma_by_state else squares.sum(1) / counts.sum())
        return {"gamma": gamma, "theta": theta, "sigma_x": sigma[0], "sigma_y": sigma[1]}

    def cumulative(self, values: HostValues, observed: Observed) -> dict[str, Cumulative]:
        error = observed["move"] - _multiplier(values) * observed["previous"]
        return {
            f"d{axis}": Cumulative(Normal().cdf(part, np.zeros(1), values[f"sigma_{axis}"]), np.zeros(1))
            for axis, part in (("x", error.real), ("y", error.imag))
        }

    def sample(self, rng: np.random.Generator, values: HostValues, rows: Rows) -> dict[str, np.ndarray]:
        multipliers = _multiplier(values).tolist()
        noise = (rng.normal(0, values["sigma_x"]) + 1j * rng.normal(0, values["sigma_y"])).tolist()
        origin, geodesic = complex(*np.array(rows.positions)[:, 0]), rows.geographic and not self.in_degrees
        path = walk(origin, rows.starts, lambda row, last: multipliers[row] * last + noise[row], geodesic)
        return {"x": path.real, "y": path.imag}


def _multiplier(values: HostValues) -> np.ndarray:
    return values["gamma"] * np.exp(1j * values["theta"])


def _parts(observed: Observed) -> np.ndarray:
    move, previous = observed["move"], observed["previous"]
    return np.array([move.real, move.imag, previous.real, previous.imag])


def _regression(*products: list[float]) -> tuple[float, float, float, float]:
    """γ, θ and the squared errors along x and y, from the sums of products of the `_parts`."""
    (xx, _, xu, xv), (_, yy, yu, yv), (_, _, uu, uv), (_, _, _, vv) = products
    cos, sin = (xu + yv) / (uu + vv or math.nan), (yu - xv) / (uu + vv or math.nan)
    along_x = xx - 2 * (cos * xu - sin * xv) + cos * cos * uu - 2 * cos * sin * uv + sin * sin * vv
    along_y = yy - 2 * (sin * yu + cos * yv) + sin * sin * uu + 2 * cos * sin * uv + cos * cos * vv
    return min(max(math.hypot(cos, sin), 0.05), 0.85), math.atan2(sin, cos), along_x, along_y
