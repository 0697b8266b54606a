"""The Markov state process: a transition matrix, constant or driven by covariates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.errors import InputError
from movejax.kernels.lanes import lane_count
from movejax.kernels.markov import Chain, stationary
from movejax.models.parameters.blocks import Axis, Block, SimplexBlock
from movejax.models.parameters.layout import Values
from movejax.models.processes.base import Process

Initial = Literal["stationary", "estimate", "uniform"] | Sequence[float] | None
# One formula, (entry, formula) pairs, or what makes the block for a user's function.
Transitions = str | tuple[tuple[Any, str], ...] | Callable[[Axis], SimplexBlock] | None


def transition_block(states: Axis, transitions: Transitions, fixed: Mapping[str, Any]) -> SimplexBlock:
    if not isinstance(transitions, str | tuple | None):
        return transitions(states).pinning(fixed)
    option = dict(transitions) if isinstance(transitions, tuple) else transitions
    block = SimplexBlock.over("transition", (states, states), option, "beta").pinning(fixed)
    if isinstance(option, dict):
        has_formula = np.array([formula is not None for formula in block.formulas]).reshape(block.shape)
        ignored = has_formula & (block.reference | ~block.free) & ~has_formula.all(1, keepdims=True)
        if ignored.any():
            raise InputError(
                f"{block.entry_names[ignored.argmax()]} takes no formula: it is fixed, or is what the other "
                "entries of its row leave over. Give the formula to a move between two different states."
            )
    return block


def initial_blocks(
    states: Axis, initial: Initial, transition: SimplexBlock, fixed: Mapping[str, Any]
) -> list[Block]:
    """No block for a stationary start."""
    obstacle = "depend on covariates" if transition.has_covariates else _trap(transition)
    if initial is None:
        named = any(name.startswith("initial") for name in fixed)
        initial = "estimate" if obstacle or transition.varies or named else "stationary"
    if initial == "stationary":
        if obstacle:
            raise InputError(
                f"There is no stationary start, as the transitions {obstacle}. Use initial='estimate'."
            )
        return []
    if isinstance(initial, str) and initial not in ("estimate", "uniform"):
        raise InputError(f"initial is 'stationary', 'estimate', 'uniform' or probabilities, not {initial!r}.")
    option = {"estimate": None, "uniform": 1 / len(states.labels)}.get(initial, initial)
    return [SimplexBlock.over("initial", (states,), option)]


def _trap(transition: SimplexBlock) -> str | None:
    if transition.free.all():
        return None
    size = len(transition.pins)
    reachable = np.linalg.matrix_power((transition.pins != 0) + np.eye(size), size)
    return None if reachable.all() else "never return to some states"


@dataclass(frozen=True)
class Markov(Process):
    """A row's covariates drive the transition into that row."""

    transitions: Transitions = None
    initial: Initial = None

    def blocks(self, states: Axis, fixed: Mapping[str, Any]) -> list[Block]:
        transition = transition_block(states, self.transitions, fixed)
        return [transition, *initial_blocks(states, self.initial, transition, fixed)]

    def mixes(self, blocks: Mapping[str, Block]) -> bool:
        return all(pin is None for pin in blocks["transition"].fixed)

    def lanes(self, rows: int, states: int) -> int:
        return lane_count(rows, states)

    def kernel(
        self, blocks: Mapping[str, Block], values: Values, arrays: Mapping[str, Array], lanes: int
    ) -> Chain:
        transition = values["transition"]
        initial = values["initial"] if "initial" in values else stationary(transition)
        return Chain(initial, transition, arrays["starts"], lanes, self.mixes(blocks))

    def start(self, blocks: Mapping[str, Block], path: np.ndarray) -> dict[str, np.ndarray]:
        size = blocks["transition"].shape[0]
        counts = np.bincount(path[:-1] * size + path[1:], minlength=size * size).reshape(size, size) + 1.0
        totals = np.add.reduce(counts, 1)
        # Mistakes in the guessed path look like switches, so real states persist for longer.
        counts.ravel()[:: size + 1] += totals
        return {"transition": counts / (2 * totals[:, None]), "initial": np.array([1 / size] * size)}

    def summaries(self, blocks: Mapping[str, Block], values: Values) -> tuple[Array, Array]:
        transition = values["transition"]
        leaving = (transition * (1 - jnp.eye(len(transition)))[..., None]).sum(1)
        return stationary(transition), 1 / leaving

    def cyclic_shares(self, values: Values, length: int) -> Array:
        transition = values["transition"]
        runs = transition.reshape(*transition.shape[:2], -1, length).transpose(3, 2, 0, 1)
        whole_run, _ = lax.scan(lambda product, matrices: (product @ matrices, None), runs[0], runs[1:])
        return stationary(jnp.moveaxis(whole_run, 0, -1))
