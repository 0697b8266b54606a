"""Profile likelihoods, for any reported quantity of any surface.

A stiff spring pulls the quantity towards a target while all else is optimised. Wherever it comes to rest is
exactly on the profile, so the quantity need not be an axis of the optimiser's space.
"""

import warnings
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.constraints import Constraint, angle, wrap
from movejax.inference.surface import Summit, Surface

STIFFNESS = 100  # relative to the likelihood's own
FARTHEST_LINK = 40  # a logarithm or logit that moves this far has reached the end of its range
FARTHEST_ERRORS = 1000
MOST_CLIMBS = 3
SETTLED = 1e-4


class Magnitude(Constraint):
    """The size of a coefficient in which the likelihood is even."""

    def constrain(self, link: Any) -> Any:
        return np.abs(link)


class _Rest(NamedTuple):
    """Where the spring came to rest."""

    point: np.ndarray
    link: float
    loglik: float  # NaN if it did not come to rest


@dataclass(frozen=True)
class _Sprung:
    likelihood: Any  # with or without random effects

    def __call__(self, coefficients: Array, *arguments: Any) -> tuple[Array, Array]:
        *effects, (data, chosen, (target, stiffness, is_angle)) = arguments
        loglik, _ = self.likelihood(coefficients, *effects, data)
        stretch = jnp.where(chosen, self.reported(coefficients), 0).sum() - target
        stretch = jnp.where(is_angle, wrap(stretch), stretch)
        return loglik - stiffness * stretch**2 / 2, stretch[None]

    def reported(self, coefficients: Array) -> Array:
        return self.likelihood.reported(coefficients)


class Profile:
    """Of the quantity at `position` in `summit.reported`."""

    def __init__(self, surface: Surface, summit: Summit, position: int, constraint: Constraint) -> None:
        self._surface, self._constraint, self._loglik = surface, constraint, summit.climb.loglik
        self._chosen, self._link = np.arange(len(summit.reported)) == position, summit.reported[position]
        slopes = summit.curvature.directions @ summit.reported_spread.moves[position]
        image = summit.curvature.inverse @ slopes
        variance = slopes @ image
        self._scale = min(np.sqrt(variance), 1 if constraint.has_boundary or constraint == angle else np.inf)
        self._stiffness = STIFFNESS / self._scale**2
        self._inverse = summit.curvature.inverse - np.outer(image, image) / (variance + 1 / self._stiffness)
        self._rests = {0.0: _Rest(summit.climb.point, self._link, self._loglik)}
        self._undetermined = summit.reported_spread.undetermined[position]
        self._ends, self._lost = [0.0, 0.0], False

    def interval(self, level: float) -> np.ndarray:
        """The estimate, the lower end and the upper end, on the natural scale."""
        z = NormalDist().inv_cdf((1 + level) / 2)
        links = np.array([self._link, self._end(0, z), self._end(1, z)])
        if isinstance(self._constraint, Magnitude):
            links[1:] = np.sort(np.abs(links[1:]))
        if (gain := max(rest.loglik for rest in self._rests.values()) - self._loglik) > 0.01:
            message = f"The profile found a log-likelihood higher by {gain:.3g}. Fit again with more starts."
            warnings.warn(message, stacklevel=3)
        if self._lost:
            message = (
                "The profile's ridge could not be followed, so the interval runs to the end of the range."
            )
            warnings.warn(message, stacklevel=3)
        if self._constraint == angle:
            return wrap(links) if np.isfinite(links).all() else np.array([wrap(self._link), -np.pi, np.pi])
        with np.errstate(all="ignore"):
            values = self._constraint.constrain(links)
        return np.where((links == np.inf) & (values > 1e40), np.inf, values)

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Values and log-likelihoods across the last `interval`."""
        rests = [self._rest(shift) for shift in np.unique(np.outer(self._ends, np.linspace(0, 1, 11)))]
        links, logliks = np.array([(rest.link, rest.loglik) for rest in rests]).T
        return self._constraint.constrain(links), logliks

    def _end(self, side: int, z: float) -> float:
        """Infinite if the likelihood never falls far enough, as far as its ridge can be followed."""
        from scipy.optimize import brentq

        def excess(shift: float) -> float:
            return np.sqrt(2 * np.clip(self._loglik - self._rest(shift).loglik, 0, 100)) - z

        def is_flat() -> bool:
            """Then the end of the range is the answer, however far the ridge was followed."""
            return self._undetermined and excess(sign * inner) < 0.1

        farthest = FARTHEST_LINK if self._constraint.has_boundary else FARTHEST_ERRORS * self._scale
        farthest = np.pi if self._constraint == angle else farthest
        sign = 2 * side - 1
        towards_zero = isinstance(self._constraint, Magnitude) and (sign > 0) != (self._link > 0)
        farthest = abs(self._link) if towards_zero else farthest
        inner, outer = 0.0, min(z * self._scale, farthest)
        while not excess(sign * outer) >= 0:
            if outer >= farthest or np.isnan(excess(sign * outer)):
                self._ends[side] = sign * outer
                self._lost |= bool(np.isnan(excess(sign * outer))) and not is_flat()
                return 0.0 if towards_zero else sign * np.inf
            # Short strides on a log or logit scale, where the fall may come suddenly after a long flat.
            stride = min(outer / 2, 2) if self._constraint.has_boundary else outer / 2
            inner, outer = outer, min(outer + stride, farthest)
        self._ends[side] = brentq(
            lambda shift: np.nan_to_num(excess(shift), nan=-z),
            sign * inner,
            sign * outer,
            xtol=1e-5 * self._scale,
        )
        # A jump is no crossing: there the optimiser fell off the ridge.
        crosses = abs(excess(self._ends[side])) < 0.1
        self._lost |= not (crosses or is_flat())
        return self._rest(self._ends[side]).link if crosses else sign * np.inf

    def _rest(self, shift: float) -> _Rest:
        """Starting from the farthest rest on the way there, so as to follow one ridge."""
        if shift not in self._rests:
            known = max((own for own in self._rests if 0 <= own / shift < 1), key=abs)
            spring = np.array([self._link + shift, self._stiffness, self._constraint == angle])
            likelihood, data = _Sprung(self._surface.likelihood), (self._surface.data, self._chosen, spring)
            sprung = replace(self._surface, likelihood=likelihood, data=data)
            climb = sprung.climb(self._rests[known].point, "bfgs", self._inverse)
            # Far from the summit its curvature misleads, so the climb is repeated until it gains nothing.
            for _ in range(MOST_CLIMBS):
                climb, before = sprung.climb(climb.point), climb.loglik
                if not climb.loglik > before + SETTLED:
                    break
            else:
                climb = climb._replace(loglik=np.nan)
            stretch = np.nan_to_num(climb.extra[0])
            loglik = climb.loglik + self._stiffness * stretch**2 / 2
            self._rests[shift] = _Rest(climb.point, self._link + shift + stretch, loglik)
        return self._rests[shift]
