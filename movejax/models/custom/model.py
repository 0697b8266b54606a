"""A model that is the user's own log-likelihood."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.constraints import Fixed, Ordered, Parameter, Random, simplex
from movejax.inference.parameters import Parameters, Slot
from movejax.models.model import Stated, by_name
from movejax.models.user_code import Named
from movejax.tracks.wording import counted

MOST_PARAMETERS = 2000


class Custom(Stated):
    """Any log-likelihood, with its random effects integrated out by the Laplace approximation.

    Args:
        loglik: A pure JAX function of a dict of parameters and the data, which returns one number. It
            includes the log density of any random effects.
        parameters: Each one's range and start, a number or an array: `real`, `positive`, `unit`, `bounded`,
            `angle`, `simplex`, `ordered`, `random` or `fixed`. A bare number or array is fixed.
        fixed: Values that are not estimated after all, by name: `{"sigma": 1, "beta[2]": 0}`.
    """

    def __init__(
        self,
        loglik: Callable[[Mapping[str, Array], Any], Array],
        parameters: Mapping[str, Any],
        *,
        fixed: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(loglik) or not isinstance(parameters, Mapping) or not parameters:
            raise InputError(
                "Custom takes a function loglik(p, data), then its parameters: {'mu': mj.real(0.0), ...}."
            )
        self.loglik = loglik
        self._declared = {name: _checked(name, own) for name, own in parameters.items()}
        self.parameters = Parameters.of(self._declared)
        if self.parameters.size > MOST_PARAMETERS:
            raise InputError(
                f"The model has {self.parameters.size:,} parameters; the limit is {MOST_PARAMETERS:,}. "
                "Declare latent values with mj.random, and pass constants as data."
            )
        self._pinned = self._entries(by_name({} if fixed is None else fixed))
        self.free = np.ones(self.parameters.size, bool)
        for slot in self.parameters.estimated:
            self.free[slot.span] = self._is_free(slot).ravel()
        if random := [slot.name for slot in self.parameters.random if slot.name in self._pinned]:
            raise InputError(f"{random[0]} is random, so it cannot be fixed too. Declare it with mj.fixed.")
        self.start({})

    def start(self, given: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the effects at the declared values, or those given by name."""
        chosen = self._entries(given)

        def vector(slots: tuple[Slot, ...]) -> np.ndarray:
            return np.concatenate([np.zeros(0), *(self._coefficients(slot, chosen) for slot in slots)])

        return vector(self.parameters.estimated), vector(self.parameters.random)

    def _coefficients(self, slot: Slot, chosen: Mapping[str, np.ndarray]) -> np.ndarray:
        values = declared = self._declared[slot.name].start
        for source in () if isinstance(slot.constraint, Fixed) else (chosen, self._pinned):
            own = source.get(slot.name, declared * np.nan)
            values = np.where(np.isnan(own), values, own)
        coefficients = slot.coefficients(values)
        if slot.name in self._pinned:  # on the very end of its range, as nearly as derivatives allow
            at_end = np.isinf(coefficients) & ~np.isnan(self._pinned[slot.name].ravel())
            coefficients = np.where(
                at_end & slot.constraint.has_boundary, 30 * np.sign(coefficients), coefficients
            )
        if not np.isfinite(coefficients).all():
            ends = ", and not on an end of its range" * (slot.constraint.has_boundary)
            shown = np.array2string(values, threshold=10)
            raise InputError(f"{slot.name} must be {slot.constraint.description}{ends}; it is given {shown}.")
        return coefficients

    def _is_free(self, slot: Slot) -> np.ndarray:
        free = np.isnan(self._pinned.get(slot.name, np.full(slot.shape, np.nan)))
        if (slot.constraint == simplex or isinstance(slot.constraint, Ordered)) and (
            free.any(-1) != free.all(-1)
        ).any():
            raise InputError(f"The entries of {slot.name} depend on one another: fix all of them, or none.")
        if slot.constraint == simplex:
            free[..., 0] = False
        return free & (not isinstance(slot.constraint, Fixed))

    def _entries(self, given: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """By parameter, an array that is NaN where no value is given."""
        arrays: dict[str, np.ndarray] = {}
        for key, value in given.items():
            name, _, subscript = key.rstrip("]").partition("[")
            shape = Named(self._declared, "parameter")[name].start.shape
            try:
                index = tuple(int(count) - 1 for count in subscript.split(",")) if subscript else ()
                if min(index, default=0) < 0:
                    raise IndexError
                arrays.setdefault(name, np.full(shape, np.nan))[index] = value
            except (ValueError, TypeError, IndexError):
                raise InputError(
                    f"{key} cannot be {value!r}: {name} holds numbers of shape {shape}, counted from 1."
                ) from None
        return arrays

    def __repr__(self) -> str:
        effects = sum(self._declared[slot.name].start.size for slot in self.parameters.random)
        return "Custom model" + (f" with {counted(effects, 'random effect')}" if effects else "")


def _checked(name: str, declared: Any) -> Parameter:
    if not isinstance(name, str) or "[" in name:
        raise InputError(f"A parameter's name is text without square brackets, not {name!r}.")
    if not isinstance(declared, Parameter):
        if callable(declared):
            raise InputError(f"{name} needs a starting value too, as in mj.positive(1.0).")
        declared = Fixed()(declared)
    constraint, start, formula = declared
    if formula is not None:
        raise InputError(f"{name} cannot have a formula in a Custom model. Pass a design matrix as data.")
    if not start.size:
        raise InputError(f"{name} is empty. Give it one starting value for each entry.")
    if (constraint == simplex or isinstance(constraint, Ordered)) and (start.shape or (1,))[-1] < 2:
        raise InputError(f"{name} must be {constraint.description}, so it needs at least two entries.")
    if isinstance(constraint, Random) and constraint.structure and not start.ndim:
        raise InputError(f"{name} is one number, so it has no structure.")
    return declared
