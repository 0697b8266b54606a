"""An observation model that is the user's own function of parameters and data."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Normal
from movejax.errors import InputError
from movejax.inference.constraints import Parameter, real, simplex
from movejax.models.blocks import Axis, Block
from movejax.models.layout import Values
from movejax.models.observation import Observation, Observed, filled
from movejax.models.rows import Rows
from movejax.models.streams import Stream


@dataclass(frozen=True)
class FunctionObservation(Observation):
    """`function(parameters, data)` is the log density of one row in one state; both are dicts of numbers.

    A row is missing if any column that the function reads is missing in it.
    """

    function: Callable[[Mapping[str, Array], Mapping[str, Array]], Array] = field(compare=False)
    parameters: Mapping[str, Parameter] = field(compare=False)
    reads: tuple[str, ...]  # the columns, in the order in which the function first reads them
    # What it computes, not which object it is, decides whether compiled code can be reused.
    program: bytes

    @classmethod
    def of(cls, function: Callable[..., Array], parameters: Mapping[str, Parameter]) -> Self:
        usable = (isinstance(p, Parameter) and p.constraint != simplex for p in parameters.values())
        if not parameters or not all(usable):
            raise InputError(
                "A function in observe needs its parameters, each real, positive, unit or angle: "
                "parameters={'mu': mj.real([0, 3]), 'sd': mj.positive(1)}."
            )
        columns = _columns_read(function, parameters)
        # A new wrapper, since JAX would reuse the trace of a function whose globals have changed.
        traced = jax.make_jaxpr(partial(function))(
            dict.fromkeys(parameters, 0.5), dict.fromkeys(columns, 0.5)
        )
        parts = [str((traced, *parameters)).encode(), *(np.asarray(c).tobytes() for c in traced.consts)]
        return cls(function, dict(parameters), columns, hashlib.sha256(b"".join(parts)).digest())

    @property
    def columns(self) -> tuple[str, ...]:
        return self.reads

    def adapted(self, rows: Rows) -> Self:
        return replace(self, program=self.of(self.function, self.parameters).program)

    def blocks(self, states: Axis) -> list[Block]:
        if wrong := [
            n for n, p in self.parameters.items() if p.start.shape not in ((), (len(states.labels),))
        ]:
            raise InputError(f"{wrong[0]} must start at one number, or at one for each state.")
        return [
            Block.of(name, own.constraint, (states,) * own.start.ndim, own.formula)
            for name, own in self.parameters.items()
        ]

    def observe(self, rows: Rows) -> Observed:
        columns = np.array([Stream(name, Normal()).observe(rows) for name in self.columns])
        return dict(zip(self.columns, np.where(np.isnan(columns).any(0), np.nan, columns), strict=True))

    def arrays(self, observed: Observed) -> dict[str, np.ndarray]:
        seen = ~np.isnan(observed[self.columns[0]])
        return {"columns": np.array([filled(y, seen, 0.5) for y in observed.values()]), "columns seen": seen}

    def log_density(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        return jnp.where(
            arrays["columns seen"], self._everywhere(self.function, values, arrays["columns"]), 0
        )

    def _everywhere(self, function: Callable[..., Array], values: Mapping[str, Any], columns: Any) -> Array:
        def of_numbers(*numbers: Array) -> Array:
            parameters = dict(zip(self.parameters, numbers, strict=False))
            return function(parameters, dict(zip(self.columns, numbers[len(parameters) :], strict=True)))

        return jnp.vectorize(of_numbers)(*(values[name] for name in self.parameters), *columns)

    def level(self, values: Values, arrays: Mapping[str, Array]) -> Array:
        return jnp.where(arrays["columns seen"], arrays["columns"][0], jnp.nan)

    def features(self, observed: Observed) -> np.ndarray:
        return np.array(list(observed.values()))

    def start(self, observed: Observed, members: np.ndarray) -> dict[str, np.ndarray]:
        return {name: parameter.start for name, parameter in self.parameters.items()}

    def scales(self, observed: Observed) -> dict[str, float]:
        """The change that moves a typical row's log density by one, in the state that suits it."""
        values = {name: parameter.start[..., None] for name, parameter in self.parameters.items()}
        columns = self.arrays(observed)["columns"][:, :2000]
        scales = {}
        for name in (name for name, parameter in self.parameters.items() if parameter.constraint == real):
            slopes = self._everywhere(
                lambda p, d, name=name: jax.grad(self.function)(p, d)[name], values, columns
            )
            typical = np.median(np.abs(np.atleast_2d(slopes)).min(0))
            scales[name] = 1 / typical if 0 < typical < np.inf else 1.0
        return scales


def _columns_read(function: Callable[..., Array], parameters: Collection[str]) -> tuple[str, ...]:
    read: dict[str, None] = {}

    def call(number: Array) -> Array:
        class Data(dict):
            def __missing__(self, column: str) -> Array:
                read[column] = None
                return number

        return function(dict.fromkeys(parameters, number), Data())

    try:
        result = jax.eval_shape(call, 0.5)
    except KeyError as error:
        raise InputError(f"The function reads the parameter {error}, which is not in parameters.") from error
    except jax.errors.JAXTypeError as error:
        raise InputError(
            "The function must be pure JAX: use jax.numpy, and jnp.where in place of if."
        ) from error
    if getattr(result, "shape", None) != () or not read:
        raise InputError("The function must read columns as data['name'] and return one row's log density.")
    return tuple(read)
