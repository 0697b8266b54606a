"""A user's function of one row, `function(parameters, data)`: what it reads, and its parameters as blocks."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.constraints import Fixed, Ordered, Parameter, Random, Simplex, real
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.surroundings import surroundings
from movejax.models.user_code import Named, explained

Column = str | tuple[str, int]  # with a number, that many rows later


@dataclass(frozen=True)
class RowFunction:
    function: Callable[[Mapping[str, Array], Mapping[Column, Array]], Any] = field(compare=False)
    shapes: Mapping[str, tuple[int, ...]] = field(compare=False)  # of the parameters that it is offered
    inputs: tuple[str, ...]  # the parameters that it reads
    columns: tuple[Column, ...]  # in the order in which it first reads them
    shape: tuple[int, ...]  # of its result
    # What it computes, not which object it is, decides whether compiled code can be reused.
    program: bytes

    @classmethod
    def of(cls, function: Callable[..., Any], shapes: Mapping[str, tuple[int, ...]], subject: str) -> Self:
        columns = {}

        def call(values: Mapping[str, Array], number: Array) -> Array:
            class Data(dict):
                def __missing__(self, column: Column) -> Array:
                    return columns.setdefault(_checked(column), number)

            result = function(Named(values, "parameter"), Data())
            if result is None:
                raise InputError(f"{subject} returns nothing. End it with a return.")
            return jnp.asarray(result)

        # JAX would sort the keys of a plain dict.
        halves = OrderedDict((name, np.full(shape, 0.5)) for name, shape in shapes.items())
        with explained(subject):
            shape = jax.eval_shape(call, halves, 0.5).shape
        # A new wrapper, since JAX would reuse the trace of a function whose globals have changed.
        traced = jax.make_jaxpr(partial(_of_numbers, function, tuple(columns)))(halves, [0.5] * len(columns))
        used = {id(var) for step in traced.eqns for var in step.invars} | {*map(id, traced.jaxpr.outvars)}
        inputs = [name for name, var in zip(shapes, traced.jaxpr.invars, strict=False) if id(var) in used]
        program = hashlib.sha256(str((traced, *shapes)).encode() + surroundings(function)).digest()
        return cls(function, shapes, tuple(inputs), tuple(columns), shape, program)

    def __call__(self, values: Mapping[str, Array], numbers: Any) -> Array:
        """`values` hold at least the `inputs`, and `numbers` are those of `columns`."""
        offered = {name: values.get(name, np.zeros(shape)) for name, shape in self.shapes.items()}
        return _of_numbers(self.function, self.columns, offered, numbers)

    def check_reads(self, names: Iterable[str]) -> None:
        if unread := [name for name in names if name not in self.inputs]:
            raise InputError(f"The function ignores the parameter {unread[0]!r}. Use it, or remove it.")


def _of_numbers(
    function: Callable[..., Any], columns: tuple[Column, ...], values: Any, numbers: Any
) -> Array:
    return jnp.asarray(function(values, dict(zip(columns, numbers, strict=True))), float)


def _checked(column: Any) -> Column:
    match column:
        case str() | (str(), int()) if column[1:] != (0,):
            return column
    raise InputError(f"Read a column as data['step'], or the row before as data['step', -1]; not {column!r}.")


def check_parameters(parameters: Any) -> dict[str, Parameter]:
    def usable(own: Any) -> bool:
        return isinstance(own, Parameter) and not isinstance(own.constraint, Simplex | Ordered | Random)

    if not (isinstance(parameters, Mapping) and parameters and all(map(usable, parameters.values()))):
        raise InputError(
            "A function needs its parameters, each real, positive, unit, bounded, angle or fixed: "
            "parameters={'mu': mj.real([0, 3]), 'sd': mj.positive(1)}. "
            "A random effect goes in a formula: mj.real(0, formula='~ (1 | id)')."
        )
    for name, (constraint, start, _) in parameters.items():
        with np.errstate(all="ignore"):
            if not np.isfinite(constraint.unconstrain(start)).all():
                raise InputError(
                    f"{name} must start within its range, {constraint.description}; not at {start}."
                )
    return dict(parameters)


def block_of(name: str, parameter: Parameter, states: Axis) -> Block:
    """An axis as long as the list of states is labelled by them."""
    constraint, start, formula = parameter
    axes = tuple(states if n == len(states.labels) else Axis(tuple(range(1, n + 1))) for n in start.shape)
    if isinstance(constraint, Fixed):
        return Block.of(name, real, axes, start.tolist())
    return Block.of(name, constraint, axes, formula)
