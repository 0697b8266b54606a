"""A transition matrix that is the user's own function of parameters and data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import numpy as np

from movejax.errors import InputError
from movejax.inference.compiling import compiled
from movejax.inference.constraints import Fixed, Parameter, simplex
from movejax.models.observations.function import FunctionObservation
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.computed import ComputedBlock
from movejax.models.processes.markov import Markov
from movejax.models.processes.semimarkov import SemiMarkov
from movejax.models.row_function import RowFunction, block_of, check_parameters

PROBES = 8
SUBJECT = "The transition function"


@dataclass(frozen=True)
class TransitionFunction:
    """`function(parameters, data)` is the matrix [from, to] that leads into one row.

    It compares equal to any other, since the block that it makes tells them apart.
    """

    function: Callable[..., Any] = field(compare=False)
    offered: Mapping[str, Parameter] = field(compare=False)
    own: tuple[str, ...]  # the parameters that the observation model does not have

    @classmethod
    def split(cls, transitions: Any, observe: Any, parameters: Any) -> tuple[Self | Any, Any]:
        """The `transitions` for the state process, and the `parameters` that are left for `observe`."""
        if not callable(transitions):
            return transitions, parameters
        offered = check_parameters(parameters)
        theirs = FunctionObservation.of(observe, offered).function.inputs if callable(observe) else ()
        own = tuple(name for name in offered if name not in theirs)
        return cls(transitions, offered, own), {name: offered[name] for name in offered if name in theirs}

    def __call__(self, states: Axis) -> ComputedBlock:
        size, shapes = len(states.labels), {name: own.start.shape for name, own in self.offered.items()}
        function = RowFunction.of(self.function, shapes, SUBJECT)
        if function.shape != (size, size):
            raise InputError(
                f"{SUBJECT} must return a {size} by {size} matrix, not the shape {function.shape}."
            )
        function.check_reads(self.own)
        if not all(isinstance(column, str) for column in function.columns):
            raise InputError(
                f"{SUBJECT} reads only its own row. Add the earlier value to the data as a column."
            )
        formula = "~ " + " + ".join(f"`{name}`" for name in function.columns) if function.columns else None
        # An entry that is zero whatever the parameters is a forbidden move. Other data might allow it.
        never = ~self._probe(function).any(0) & (not function.columns)
        return ComputedBlock(
            "transition",
            simplex,
            (states, states),
            (formula,) * size**2,
            tuple(0.0 if zero else None for zero in never.flat),
            function=function,
            inputs_vary=any(
                b.varies for b in (block_of(n, self.offered[n], states) for n in function.inputs)
            ),
        )

    def _probe(self, function: RowFunction) -> np.ndarray:
        """The matrix at the starting values, and at others far around them."""
        rng, values = np.random.default_rng(0), {}
        for name in function.inputs:
            constraint, start, _ = self.offered[name]
            shifts = 3 * rng.standard_normal((PROBES, *start.shape)) * (not isinstance(constraint, Fixed))
            shifts[0] = 0
            values[name] = constraint.constrain(constraint.unconstrain(start) + shifts)
        numbers = [np.full(PROBES, 0.5) for _ in function.columns]
        matrices = np.asarray(compiled(_at_each, function)(values, numbers))
        negative = (matrices[0] < 0).any() and not function.columns  # the probe's data are made up
        if negative or (np.abs(matrices[0].sum(1) - 1) > 1e-6).any():
            raise InputError(
                f"{SUBJECT} must return probabilities that sum to 1 in each row. "
                f"At the starting values it returns {matrices[0].round(4).tolist()}."
            )
        return matrices


class _Computed:
    """Adds the function's parameters to a state process. The function says what each state is."""

    transitions: Any

    def blocks(self, states: Axis, fixed: Mapping[str, Any]) -> list[Block]:
        own = [block_of(name, self.transitions.offered[name], states) for name in self.transitions.own]
        return [*own, *super().blocks(states, fixed)]  # ty: ignore[missing-attribute]

    def start(self, blocks: Mapping[str, Block], path: np.ndarray) -> dict[str, np.ndarray]:
        own = {name: self.transitions.offered[name].start for name in self.transitions.own}
        return super().start(blocks, path) | own  # ty: ignore[missing-attribute]

    def relabels(self, order: np.ndarray) -> bool:
        return False


class ComputedMarkov(_Computed, Markov):
    pass


class ComputedSemiMarkov(_Computed, SemiMarkov):
    pass


def _at_each(function: RowFunction, values: Mapping[str, Any], numbers: list[Any]) -> Any:
    return jax.vmap(function, axis_size=PROBES)(values, numbers)
