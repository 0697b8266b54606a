"""A model's parameters, in blocks such as `step.mean` (one entry a state) or `transition` (a matrix)."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.errors import InputError
from movejax.inference.constraints import Constraint, simplex
from movejax.kernels.algebra import add_all, largest, safe_log
from movejax.models.formulas.syntax import parse
from movejax.tracks.wording import listed

# No estimated probability falls below e^-100, which keeps the chain on the kernel's fast route.
LOWEST_LOGIT = -100


class Axis(NamedTuple):
    labels: tuple[Hashable, ...]
    states: tuple[int, ...] | None = None  # which states the labels stand for, if they do

    def find(self, label: Any) -> int:
        """The position of a label. A named state also answers to its number."""
        names = [str(own) for own in self.labels]
        for options in (names, [str(state + 1) for state in self.states or ()]):
            if str(label) in options:
                return options.index(str(label))
        raise InputError(f"There is no state {label!r}. The states are {listed(names)}.")


@dataclass(frozen=True)
class Block:
    """Parameters with one name and one range. Tuples have an item for each entry, in C order."""

    name: str
    constraint: Constraint
    axes: tuple[Axis, ...]
    formulas: tuple[str | None, ...]
    fixed: tuple[float | None, ...]
    information: float = 1.0  # roughly what one row says of an entry on its link scale; only speeds the fit

    @classmethod
    def of(
        cls,
        name: str,
        constraint: Constraint,
        axes: tuple[Axis, ...],
        option: Any = None,
        information: float = 1,
    ) -> Self:
        """`option` is None, a formula or a fixed value; or a list or dict of these along the first axis."""
        size = 1
        for axis in axes:
            size *= len(axis.labels)
        if option is None:
            return cls(name, constraint, axes, (None,) * size, (None,) * size, information)
        options = np.full([len(axis.labels) for axis in axes], None)
        try:
            if isinstance(option, Mapping):
                for key, value in option.items():
                    labels = key.split("->") if isinstance(key, str) else np.atleast_1d(key).tolist()
                    options[tuple(a.find(str(b).strip()) for a, b in zip(axes, labels, strict=False))] = value
            else:
                options[...] = np.array(option, object)
        except ValueError as error:
            raise InputError(f"{name}={option!r} does not fit the shape {options.shape}: {error}") from None
        if wrong := [item for item in options.flat if not isinstance(item, str | Real | None)]:
            raise InputError(
                f"{name} takes a formula such as '~ temp', or a number to fix; not {wrong[0]!r}."
            )
        formulas = tuple(item if isinstance(item, str) and _varies(item) else None for item in options.flat)
        fixed = tuple(float(item) if isinstance(item, Real) else None for item in options.flat)
        return cls(name, constraint, axes, formulas, fixed, information)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.labels) for axis in self.axes)

    @cached_property
    def subscripts(self) -> list[str]:
        if not self.axes:
            return [""]
        return [
            f"[{','.join(map(str, labels))}]" for labels in itertools.product(*(a.labels for a in self.axes))
        ]

    @property
    def entry_names(self) -> list[str]:
        return [self.name + subscript for subscript in self.subscripts]

    @property
    def varies(self) -> bool:
        return any(self.formulas)

    @property
    def has_covariates(self) -> bool:
        """False if it varies only by random intercepts, or not at all."""
        return any(parse(formula).covariates for formula in self.formulas if formula)

    def values(self, predictors: Array) -> Array:
        """From the linear predictors, shaped [*shape, rows or 1], to the natural scale."""
        return self.constraint.constrain(predictors)

    def values_by_entry(self, predictors: Sequence[Array]) -> Array:
        """As `values`, from a list with each entry's predictor."""
        return self.stacked([self.constraint.constrain(own) for own in predictors])

    def stacked(self, entries: Sequence[Array]) -> Array:
        return jnp.stack(jnp.broadcast_arrays(*entries)).reshape(*self.shape, -1)

    def links(self, predictors: Array) -> Array:
        """The scale on which intervals are symmetric."""
        return predictors

    def predictors(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`, without the axis of rows."""
        return self.constraint.unconstrain(values)

    def entries_of(self, given: Mapping[str, Any]) -> dict[str, float]:
        """The numbers that a user gave for this block, by entry or as a whole, by the entries' names."""
        entries = {}
        if self.name in given:
            try:
                whole = np.broadcast_to(np.array(given[self.name], float), self.shape).ravel()
            except (ValueError, TypeError):
                raise InputError(
                    f"{self.name} takes numbers of shape {self.shape}, not {given[self.name]!r}."
                ) from None
            entries = {
                n: value for n, value in zip(self.entry_names, whole, strict=True) if not np.isnan(value)
            }
        return entries | {name: given[name] for name in self.entry_names if name in given}


@dataclass(frozen=True)
class SimplexBlock(Block):
    """Probabilities that sum to one along the last axis: a softmax over the entries that are not fixed."""

    coefficient_name: str = ""

    @classmethod
    def over(cls, name: str, axes: tuple[Axis, ...], option: Any = None, coefficient_name: str = "") -> Self:
        block = cls.of(name, simplex, axes, option, information=0.1)
        return replace(block, coefficient_name=coefficient_name or name).pinning({})

    def pinning(self, fixed: Mapping[str, Any]) -> Self:
        """The block with the probabilities that `fixed` names held at their values."""
        given = self.entries_of(fixed) if fixed else {}
        if not given and all(value is None for value in self.fixed):
            return self
        pins = tuple(given.get(name, own) for name, own in zip(self.entry_names, self.fixed, strict=True))
        block = replace(self, fixed=pins)
        totals, complete = np.nansum(block.pins, -1), ~block.free.any(-1)
        if (block.pins < 0).any() or np.where(complete, np.abs(totals - 1) > 1e-6, totals > 1 + 1e-9).any():
            raise InputError(
                f"The fixed values of {self.name} must be probabilities that can sum to 1 in each row; "
                f"they are {block.pins.tolist()}."
            )
        return block

    @cached_property
    def pins(self) -> np.ndarray:
        return np.array(self.fixed, float).reshape(self.shape)

    @cached_property
    def free(self) -> np.ndarray:
        return np.isnan(self.pins)

    @cached_property
    def reference(self) -> np.ndarray:
        """True for the entry of each row whose logit is zero: the diagonal if it is free, else the first."""
        square = len(self.axes) == 2 and self.axes[0] == self.axes[1]
        rank = self.free * (1 + np.eye(self.shape[-1])) if square else self.free
        return np.arange(self.shape[-1]) == rank.argmax(-1)[..., None]

    def values(self, predictors: Array) -> Array:
        pins = np.nan_to_num(self.pins)[..., None]
        if not self.free.any():
            return jnp.asarray(pins)
        free = self.free[..., None]
        logits = jnp.where(free, predictors, -1e30)
        top = lax.stop_gradient(largest(_entries(logits)))
        weights = jnp.where(free, jnp.exp(jnp.maximum(logits - top, LOWEST_LOGIT)), 0)
        total = add_all(_entries(weights)) + ~free.any(-2, keepdims=True)
        return pins + weights * (np.maximum(1 - pins.sum(-2, keepdims=True), 0) / total)

    def values_by_entry(self, predictors: Sequence[Array]) -> Array:
        pins = np.nan_to_num(self.pins).ravel()
        shares = [jnp.full(1, pin) for pin in pins]
        for row in np.arange(len(pins)).reshape(-1, self.shape[-1]):
            if self.free.flat[row].any():
                reference, others = (
                    row[self.reference.flat[row]],
                    row[(self.free & ~self.reference).flat[row]],
                )
                softmax = _softmax([predictors[at] for at in others]) if len(others) else [jnp.ones(1)]
                for at, share in zip([*reference, *others], softmax, strict=True):
                    shares[at] = share * max(1 - pins[row].sum(), 0)
        return self.stacked(shares)

    def links(self, predictors: Array) -> Array:
        return logit_of_shares(self.values(predictors))

    def predictors(self, values: np.ndarray) -> np.ndarray:
        return self.centred(np.log(np.where(values == 0, 1e-13, values)))

    def centred(self, logits: np.ndarray) -> np.ndarray:
        """Relative to the reference entry, and zero where fixed. Leading axes broadcast."""
        return np.where(self.free, logits - np.where(self.reference, logits, 0).sum(-1, keepdims=True), 0)


@jax.custom_jvp
def _softmax(logits: list[Array]) -> list[Array]:
    """The share of a reference, whose logit is zero, and then those of the others."""
    logits = [jnp.zeros(1), *logits]
    top = largest(logits)
    weights = [jnp.exp(jnp.maximum(logit - top, LOWEST_LOGIT)) for logit in logits]
    return [weight / add_all(weights) for weight in weights]


@_softmax.defjvp
def _softmax_slope(primals: tuple, tangents: tuple) -> tuple[list[Array], list[Array]]:
    """A polynomial in the shares, so that higher derivatives need no further exponential or division."""
    reference, *others = shares = _softmax(*primals)
    changes = [share * change for share, change in zip(others, tangents[0], strict=True)]
    mean = add_all(changes)
    return shares, [
        -reference * mean,
        *(own - share * mean for own, share in zip(changes, others, strict=True)),
    ]


def logit_of_shares(shares: Array) -> Array:
    """Of probabilities on the second-last axis. Summing the others stays exact where 1 − p would round."""
    others = 1 - np.eye(shares.shape[-2])
    rest = add_all(share * mask[:, None] for share, mask in zip(_entries(shares), others, strict=True))
    return safe_log(shares) - safe_log(rest)


def _entries(array: Array) -> list[Array]:
    return [array[..., entry : entry + 1, :] for entry in range(array.shape[-2])]


def _varies(formula: str) -> bool:
    return bool(parse(formula).variables or parse(formula).random)
