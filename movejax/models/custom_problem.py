"""A custom model and its data as a surface to climb, checked before anything long is compiled."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from movejax.errors import InputError
from movejax.inference.compiling import compiled
from movejax.inference.constraints import Ordered, real
from movejax.inference.coordinates import Coordinates
from movejax.inference.marginal import MarginalSurface
from movejax.inference.parameters import Parameters
from movejax.inference.surface import Summit, Surface
from movejax.models.custom import Custom
from movejax.models.custom_data import Skeleton, split
from movejax.models.user_code import Named, explained, surroundings
from movejax.tracks.wording import listed

# A real number has no natural unit. It is given the one that makes the curvature along it this large.
CURVATURE = 1e4


@dataclass(frozen=True)
class CustomJoint:
    """The user's function, of flat vectors. It serves as a `Joint`, and without effects as a `Likelihood`."""

    function: Callable[..., Any]
    surroundings: bytes
    parameters: Parameters
    skeleton: Skeleton

    def __call__(self, coefficients: Array, *arguments: Any) -> tuple[Array, Array]:
        effects, arrays = (jnp.zeros(0), *arguments)[-2:]
        return _traced_once(self)(coefficients, effects, arrays), jnp.zeros(0)

    def reported(self, coefficients: Array) -> Array:
        return self.parameters.reported(coefficients)


class CustomProblem:
    """Holds no result, so the same model and data always give the same problem.

    Attributes:
        given: The data as the user gave them; `data` are their arrays, which `joint` takes.
        start, effects_start: The coefficients and effects to start from.
        units: The natural unit of each coefficient.
    """

    def __init__(self, model: Custom, data: Any, start: Mapping[str, Any] | None = None) -> None:
        self.model, self.parameters, self.given = model, model.parameters, data
        self.start, self.effects_start = model.start(start or {})
        self.fixed = {int(position): self.start[position] for position in np.flatnonzero(~model.free)}
        skeleton, arrays = split(data)
        self.joint = CustomJoint(
            _hashable(model.loglik), surroundings(model.loglik), self.parameters, skeleton
        )
        self.data = jax.device_put(arrays)
        self.has_unit = np.zeros(len(self.start), bool)
        for slot in self.parameters.estimated:
            first_of_ordered = (
                isinstance(slot.constraint, Ordered) and np.indices(slot.shape)[-1].ravel() == 0
            )
            self.has_unit[slot.span] = (slot.constraint == real) | first_of_ordered
        self._check_start()
        elsewhere = self._near_start()
        self._check_use(elsewhere)
        self.units, information = self._geometry()
        geometry = self._coordinates(), information[model.free]
        self.surface = Surface(self.joint, self.data, *geometry)
        if len(self.effects_start):
            from movejax.models.custom_structure import Detector

            self._detector = Detector(self.parameters)
            structure = self._detector.structure(self._times_hessian(elsewhere))
            self.surface = MarginalSurface(self.joint, self.data, *geometry, structure, self.effects_start)

    def rescale(self, units: np.ndarray) -> None:
        """Go on in other units, which suit the curvature."""
        changed = (units != self.units)[self.model.free]
        self.units, information = units, np.where(changed, CURVATURE, self.surface.information)
        self.surface = replace(self.surface, coordinates=self._coordinates(), information=information)

    def restructure(self, summit: Summit) -> bool:
        """Whether effects interact at the summit that did not near the start. If so, allow for that."""
        if not isinstance(self.surface, MarginalSurface) or not np.isfinite(summit.climb.loglik):
            return False
        at = np.concatenate([summit.climb.coefficients, summit.effects.mode])
        structure = self._detector.structure(self._times_hessian(at))
        if structure is self.surface.structure:
            return False
        self.surface = replace(self.surface, structure=structure)
        return True

    def _coordinates(self) -> Coordinates:
        return Coordinates(np.diag(1 / self.units), self.fixed)

    @property
    def _start(self) -> np.ndarray:
        return np.concatenate([self.start, self.effects_start])

    def _derivatives(self, at: np.ndarray, direction: np.ndarray | None = None) -> np.ndarray:
        """By coefficients and effects: the gradient, and the Hessian times a direction."""
        direction = np.zeros(len(at)) if direction is None else direction
        return np.asarray(compiled(_derivatives, self.joint)(at, direction, self.data))

    def _times_hessian(self, at: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        size = len(self.start)
        return lambda vector: self._derivatives(at, np.concatenate([np.zeros(size), vector]))[1, size:]

    def _check_start(self) -> None:
        with explained("The log-likelihood"):
            error, (value, _) = _index_checked(self.joint)(self.start, self.effects_start, self.data)
        if problem := error.get():
            raise InputError(
                f"The log-likelihood has an index out of bounds: {problem.partition(': ')[2].rstrip('. ')}. "
                "JAX would silently use another entry. Count groups from 0, and give the parameter an entry "
                "for each."
            )
        if not np.isfinite(value):
            has_gaps = any(np.isnan(np.asarray(array)).any() for array in self.data)
            raise InputError(
                f"The log-likelihood is {str(float(value)).replace('nan', 'NaN')} at the starting values. "
                + "The data hold NaN: drop those rows, or fill them and mask their terms with jnp.where. "
                * has_gaps
                + "Start where the data are possible, and declare each parameter's range, as with "
                "mj.positive."
            )
        if names := self._where(~np.isfinite(self._derivatives(self._start)[0]), any):
            raise InputError(
                f"The gradient by {listed(names)} is NaN or infinite at the starting values. Start away from "
                "the zero of a sqrt or log, and keep both branches of a jnp.where finite: fill NaN data "
                "first."
            )

    def _near_start(self) -> np.ndarray:
        """A point in general position, since terms vanish at round starting values such as zero."""
        moves = np.concatenate([self.model.free, np.ones(len(self.effects_start))])
        shift = moves * np.random.default_rng(0).uniform(0.5, 1, len(moves))
        points = (self._start + size * shift for size in (0.1, 1e-3, -1e-3, 1e-6, 1e-12))
        return next((at for at in points if np.isfinite(self._derivatives(at, moves)).all()), self._start)

    def _check_use(self, elsewhere: np.ndarray) -> None:
        still = (self._derivatives(self._start)[0] == 0) & (self._derivatives(elsewhere)[0] == 0)
        if names := self._where(still, all):
            raise InputError(
                f"The log-likelihood ignores {listed(names)}: its value does not change with it. Use it or "
                "remove it. If it is used, JAX sees no slope: avoid rounding and comparing it, and start "
                "nearer."
            )

    def _where(self, flags: np.ndarray, quantifier: Callable[[np.ndarray], bool]) -> list[str]:
        """The parameters of which any or all free entries are flagged."""
        own = {slot.name: flags[slot.span][self.model.free[slot.span]] for slot in self.parameters.estimated}
        own |= {slot.name: flags[len(self.start) :][slot.span] for slot in self.parameters.random}
        return [name for name, entries in own.items() if entries.any() and quantifier(entries)]

    def _geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """Each coefficient's unit, at least the length of its Newton step; and the curvature in that unit."""
        slopes, bends, start = np.zeros(len(self.start)), np.zeros(len(self.start)), self._start
        for axis in np.flatnonzero(self.model.free):
            slopes[axis], bends[axis] = np.abs(
                self._derivatives(start, 1.0 * (np.arange(len(start)) == axis))[:, axis]
            )
        with np.errstate(all="ignore"):
            units = np.maximum(np.sqrt(CURVATURE / bends), slopes / bends)
        units = np.where(
            self.has_unit & np.isfinite(units) & (units > 0),
            units,
            np.where(self.has_unit, np.maximum(np.abs(self.start), 1), 1),
        )
        return units, np.fmax(np.fmax(bends * units**2, slopes * units), 1)


def _hashable(function: Callable[..., Any]) -> Callable[..., Any]:
    """A callable object need not be hashable; its method is, by identity."""
    return function.__call__


@functools.lru_cache(maxsize=256)
def _traced_once(joint: CustomJoint) -> Callable[..., Array]:
    @jax.jit
    def loglik(coefficients: Array, effects: Array, arrays: tuple[Array, ...]) -> Array:
        values = Named(joint.parameters.values(coefficients, effects), "parameter")
        result = joint.function(values, joint.skeleton.filled(arrays))
        if not isinstance(result, jax.Array | np.ndarray | np.generic | float | int):
            raise InputError(
                f"The log-likelihood returns {type(result).__name__}. It must return one number."
            )
        if np.shape(result):
            raise InputError(
                f"The log-likelihood returns a vector or array, of shape {np.shape(result)}. It must return "
                "one number: add up the terms with .sum()."
            )
        return jnp.asarray(result, float)

    return loglik


@functools.lru_cache(maxsize=256)
def _index_checked(joint: CustomJoint) -> Callable[..., Any]:
    return jax.jit(checkify.checkify(joint, checkify.index_checks))


def _derivatives(joint: CustomJoint, at: Array, direction: Array, arrays: tuple[Array, ...]) -> Array:
    def loglik(at: Array) -> Array:
        return joint(at[: joint.parameters.size], at[joint.parameters.size :], arrays)[0]

    (value, gradient), (_, product) = jax.jvp(jax.value_and_grad(loglik), (at,), (direction,))
    return jnp.where(jnp.isfinite(value), jnp.stack([gradient, product]), jnp.nan)
