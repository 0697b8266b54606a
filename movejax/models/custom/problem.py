"""A custom model and its data as a surface to climb, checked before anything long is compiled."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from movejax.errors import InputError
from movejax.inference.compiling import compiled
from movejax.inference.constraints import Ordered, real
from movejax.inference.coordinates import Coordinates
from movejax.inference.laplace.marginal import MarginalSurface
from movejax.inference.surface import Summit, Surface
from movejax.models.custom.data import snapshot, split
from movejax.models.custom.joint import CustomJoint
from movejax.models.custom.model import Custom
from movejax.models.custom.surface import CustomSurface
from movejax.models.surroundings import surroundings
from movejax.models.user_code import explained
from movejax.tracks.wording import listed

# A real number has no natural unit. It is given the one that makes the curvature along it this large.
CURVATURE = 1e4


class CustomProblem:
    """Holds no result, so the same model and data always give the same problem.

    Attributes:
        given: The data as the user gave them; `data` are their arrays, which `joint` takes.
        start, effects_start: The coefficients and effects to start from.
        units: The natural unit of each coefficient.
    """

    def __init__(self, model: Custom, data: Any, start: Mapping[str, Any] | None = None) -> None:
        self.model, self.parameters, self.given = model, model.parameters, snapshot(data)
        self.start, self.effects_start = model.start(start or {})
        self.fixed = {int(position): self.start[position] for position in np.flatnonzero(~model.free)}
        skeleton, arrays = split(data)
        # A callable object need not be hashable; its method is, by identity.
        self.joint = CustomJoint(model.loglik.__call__, surroundings(model.loglik), self.parameters, skeleton)
        self.data = jax.device_put(arrays)
        self.has_unit = np.zeros(len(self.start), bool)
        for slot in self.parameters.estimated:
            first_of_ordered = (
                isinstance(slot.constraint, Ordered) and np.indices(slot.shape)[-1].ravel() == 0
            )
            self.has_unit[slot.span] = (slot.constraint == real) | first_of_ordered
        self._check_start()
        elsewhere = self._near_start()
        self._check_codes(elsewhere, arrays)
        self._check_use(elsewhere)
        self.units, information = self._geometry()
        geometry = self._coordinates(), information[model.free]
        self.surface: Surface = CustomSurface(self.joint, self.data, *geometry)
        if len(self.effects_start):
            from movejax.models.custom.structure import Detector

            self._detector = Detector(self.parameters)
            structure = self._detector.structure(self._times_hessian(elsewhere))
            loops = self.joint.uses({"scan", "while"}, self.start, self.effects_start, self.data)
            self.surface = MarginalSurface(
                self.joint, self.data, *geometry, structure, self.effects_start, in_pieces=loops
            )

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
        direction = np.zeros(len(at)) if direction is None else direction
        return np.asarray(compiled(CustomJoint.derivatives, self.joint)(at, direction, self.data))

    def _times_hessian(self, at: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        size = len(self.start)
        return lambda vector: self._derivatives(at, np.concatenate([np.zeros(size), vector]))[1, size:]

    def _check_start(self) -> None:
        with explained("The log-likelihood"):
            error = self.joint.index_error(self.start, self.effects_start, self.data)
        if error:
            raise InputError(
                f"The log-likelihood has an index out of bounds: {error}. JAX would silently use another "
                "entry. Count groups from 0, and give the parameter an entry for each."
            )
        gradient, _, values = self._derivatives(self._start)
        if not np.isfinite(value := values[0]):
            remedy = "Start where the data are possible, and declare each range, as with mj.positive."
            if any(np.isnan(np.asarray(array)).any() for array in self.data):
                remedy = (
                    "The data hold NaN: drop those rows, or fill them and mask their terms with jnp.where."
                )
            raise InputError(
                f"The log-likelihood is {'NaN' if np.isnan(value) else value} at the starting values. "
                + remedy
            )
        if names := self._where(~np.isfinite(gradient), any):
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

    def _check_codes(self, at: np.ndarray, arrays: tuple[np.ndarray, ...]) -> None:
        """pandas codes a missing label as −1, which as an index is the last group."""
        evaluate = compiled(CustomJoint.derivatives, self.joint)
        for place, codes in enumerate(arrays):
            if codes.dtype.kind != "i" or codes.min(initial=0) != -1 or codes.max() < 1:
                continue
            missing, first, last, beyond = (
                (
                    *self.data[:place],
                    jax.device_put(np.where(codes < 0, code, codes)),
                    *self.data[place + 1 :],
                )
                for code in (-1, 0, codes.max(), 2**30)
            )
            values = [float(evaluate(at, 0 * at, own)[2, 0]) for own in (missing, first, last)]
            if values[0] == values[2] != values[1] and self.joint.index_error(
                self.start, self.effects_start, beyond
            ):
                raise InputError(
                    "The log-likelihood indexes by codes that hold -1, which pandas gives a missing label. "
                    f"Those rows would silently join the last group, {codes.max()}. Drop them, or give them "
                    "a code of their own."
                )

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
                self._derivatives(start, 1.0 * (np.arange(len(start)) == axis))[:2, axis]
            )
        with np.errstate(all="ignore"):
            units = np.maximum(np.sqrt(CURVATURE / bends), slopes / bends)
        units = np.where(np.isfinite(units) & (units > 0), units, np.maximum(np.abs(self.start), 1))
        units = np.where(self.has_unit, units, 1)
        return units, np.fmax(np.fmax(bends * units**2, slopes * units), 1)
