"""The named parameters of a user's own likelihood, as a vector of coefficients and one of random effects."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.constraints import Constraint, Ordered, Parameter, Random, simplex


class Slot(NamedTuple):
    """One named parameter, and where it lies in its vector."""

    name: str
    constraint: Constraint
    shape: tuple[int, ...]
    first: int

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + math.prod(self.shape))

    @property
    def names(self) -> list[str]:
        return entry_names(self.name, self.shape)

    def of(self, vector: Array) -> Array:
        return vector[self.span].reshape(self.shape)

    def values(self, vector: Array) -> Array:
        """A simplex is a softmax with a first logit of zero; ordered numbers rise by exponentials."""
        own = self.of(vector)
        if self.constraint == simplex:
            return jax.nn.softmax(own)
        if isinstance(self.constraint, Ordered):
            return jnp.cumsum(jnp.concatenate([own[..., :1], jnp.exp(own[..., 1:])], -1), -1)
        return self.constraint.constrain(own)

    def links(self, vector: Array) -> Array:
        """Each entry on the scale on which its interval is symmetric."""
        own = self.of(vector)
        if self.constraint == simplex:
            others = ~np.eye(self.shape[-1], dtype=bool)
            return own - jax.nn.logsumexp(jnp.where(others, own[..., None, :], -jnp.inf), -1)
        return self.values(vector) if isinstance(self.constraint, Ordered) else own

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`, flat; not finite where they are out of range."""
        with np.errstate(all="ignore"):
            if self.constraint == simplex:
                sums_to_one = np.abs(values.sum(-1, keepdims=True) - 1) < 1e-6
                return np.where(sums_to_one, np.log(values / values[..., :1]), np.nan).ravel()
            if isinstance(self.constraint, Ordered):
                return np.concatenate([values[..., :1], np.log(np.diff(values))], -1).ravel()
            return np.ravel(self.constraint.unconstrain(values))


@dataclass(frozen=True)
class Parameters:
    """Every entry has one coefficient, or one effect. Equal for equal names, ranges and shapes."""

    estimated: tuple[Slot, ...]
    random: tuple[Slot, ...]
    order: tuple[str, ...]  # of the names, as declared

    @classmethod
    def of(cls, parameters: Mapping[str, Parameter]) -> Self:
        def slots(random: bool) -> Iterator[Slot]:
            first = 0
            for name, (constraint, start, _) in parameters.items():
                if isinstance(constraint, Random) == random:
                    yield Slot(name, constraint, start.shape, first)
                    first += start.size

        return cls(tuple(slots(False)), tuple(slots(True)), tuple(parameters))

    @property
    def size(self) -> int:
        return self.estimated[-1].span.stop if self.estimated else 0

    @cached_property
    def quantities(self) -> dict[str, tuple[int, Constraint]]:
        """For each entry, its position among the coefficients and in `reported`, and its range."""
        return {
            name: (position, slot.constraint)
            for slot in self.estimated
            for position, name in enumerate(slot.names, slot.first)
        }

    @property
    def effect_names(self) -> list[str]:
        return [name for slot in self.random for name in slot.names]

    def values(self, coefficients: Array, effects: Array) -> dict[str, Array]:
        """On the natural scale, in their own shapes."""
        values = {slot.name: slot.values(coefficients) for slot in self.estimated}
        values |= {slot.name: slot.of(effects) for slot in self.random}
        return {name: values[name] for name in self.order}

    def reported(self, coefficients: Array) -> Array:
        return jnp.concatenate([jnp.zeros(0), *(slot.links(coefficients).ravel() for slot in self.estimated)])


def entry_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """Counted from 1, as states are: `beta[1]`, `weights[2,1]`."""
    if not shape:
        return [name]
    counts = (map(str, range(1, length + 1)) for length in shape)
    return [f"{name}[{','.join(index)}]" for index in itertools.product(*counts)]
