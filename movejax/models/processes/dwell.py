"""The dwell distributions of all states, which may differ in family, as blocks of parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.distributions import Distribution
from movejax.distributions.dwell import Lengths, Parameters, Rounded, Tabulated, lengths_of
from movejax.errors import InputError
from movejax.inference.constraints import simplex
from movejax.models.parameters.blocks import Axis, Block, SimplexBlock
from movejax.models.parameters.layout import Values

DwellOption = Distribution | Sequence[Distribution]

# Roughly what one row says of a parameter, if bouts last some fifteen rows.
INFORMATION = {"size": 0.012, "probability": 0.01, "tail": 0.05}
USUAL_INFORMATION = 0.15


@dataclass(frozen=True)
class Dwells:
    """One family for each state."""

    families: tuple[Lengths, ...]
    listed: bool  # given state by state, so that each distribution's options are those of one state

    @classmethod
    def of(cls, dwell: DwellOption, states: int) -> Self:
        if not isinstance(dwell, list | tuple):
            return cls((lengths_of(dwell),) * states, listed=False)
        if len(dwell) != states:
            raise InputError(
                f"dwell lists {len(dwell)} distributions for {states} states. Give one for each."
            )
        families = tuple(map(lengths_of, dwell))
        if len({own.distribution.rows for own in families if isinstance(own, Tabulated)}) > 1:
            raise InputError("Every FreeDwell in a model must list the same number of rows.")
        return cls(families, listed=True)

    @property
    def continuous(self) -> list[bool]:
        return [isinstance(family, Rounded) for family in self.families]

    @cached_property
    def _owners(self) -> dict[str, list[int]]:
        """The states that have each block."""
        owners: dict[str, list[int]] = {}
        for state, family in enumerate(self.families):
            for parameter in family.constraints:
                owners.setdefault(self.name(state, parameter), []).append(state)
        return owners

    def name(self, state: int, parameter: str) -> str:
        """A time is kept apart from a number of rows of the same name."""
        counted = (own for own in self.families if not isinstance(own, Rounded))
        clashes = self.continuous[state] and any(parameter in own.constraints for own in counted)
        return f"{'duration' if clashes else 'dwell'}.{parameter}"

    def blocks(self, states: Axis) -> list[Block]:
        blocks = []
        for name, owners in self._owners.items():
            parameter, first = name.partition(".")[2], self.families[owners[0]]
            if any(
                self.families[state].constraints[parameter] != first.constraints[parameter]
                for state in owners
            ):
                raise InputError(
                    f"Two dwell distributions give {parameter!r} different ranges. Rename it in one."
                )
            options = [self.families[state].distribution.options.get(parameter) for state in owners]
            axes = (Axis(tuple(states.labels[state] for state in owners), tuple(owners)),)
            if first.constraints[parameter] == simplex:
                axes += (Axis((*range(1, first.distribution.rows + 1), "longer")),)
                by_state = {str(label): own for label, own in zip(axes[0].labels, options, strict=True)}
                blocks.append(SimplexBlock.over(name, axes, by_state if self.listed else options[0]))
            else:
                option = options if self.listed else options[0]
                information = INFORMATION.get(parameter, USUAL_INFORMATION)
                blocks.append(Block.of(name, first.constraints[parameter], axes, option, information))
        return blocks

    def parameters(self, values: Values) -> dict[str, Array]:
        return {name: values[name] for name in self._owners}

    def log_masses(self, parameters: Parameters, limits: Array, step: float) -> tuple[Array, Array]:
        return self._by_family(parameters, lambda family, own: family.log_masses(own, limits, step))

    def means(self, values: Values, step: float, needed: Array | bool = True) -> Array:
        """In rows, shaped [states, rows or 1]. Rows that are not `needed` may hold anything positive."""
        parameters = self.parameters(values)
        rows = max(series.shape[-1] for series in parameters.values())
        varying = {name: jnp.moveaxis(own, -1, 0) for name, own in parameters.items() if own.shape[-1] > 1}
        constant = {name: own[..., 0] for name, own in parameters.items() if name not in varying}

        def mean(at_row: dict[str, Array]) -> Array:
            return self._by_family(constant | at_row, lambda family, own: family.mean(own, step))

        if not varying:
            return mean({})[:, None]

        # A mean may be a sum of thousands of terms, too many to hold for every row.
        @jax.checkpoint
        def if_needed(row: tuple[Array, dict[str, Array]]) -> Array:
            return lax.cond(row[0], mean, lambda _: jnp.ones(len(self.families)), row[1])

        return lax.map(if_needed, (jnp.broadcast_to(needed, rows), varying)).T

    def _by_family(self, parameters: Parameters, compute: Callable[[Lengths, Parameters], Any]) -> Any:
        """`compute` for all states, stacked on the first axis."""

        def of_state(state: int) -> Any:
            own = {}
            for parameter in self.families[state].constraints:
                name = self.name(state, parameter)
                own[parameter] = parameters[name][self._owners[name].index(state)][None]
            return compute(self.families[state], own)

        first = self.families[0]
        if self.listed:
            return jax.tree.map(
                lambda *each: jnp.concatenate(each), *map(of_state, range(len(self.families)))
            )
        return compute(first, {name: parameters[self.name(0, name)] for name in first.constraints})

    def start(self, means: np.ndarray, step: float) -> dict[str, np.ndarray]:
        """From lengths with these means and a moderate spread."""
        spread = np.sqrt(-np.log1p(-(np.arange(20) + 0.5) / 20))
        starts = [
            family.start(1 + (mean - 1) * spread / spread.mean(), step)
            for family, mean in zip(self.families, means, strict=True)
        ]
        return {
            name: np.array([starts[state][name.partition(".")[2]] for state in owners])
            for name, owners in self._owners.items()
        }
