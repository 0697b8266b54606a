"""Keep each state's label on the state that has it at the optimum."""

from itertools import combinations

import numpy as np

from movejax.inference.constraints import Angle
from movejax.inference.curvature import Spread
from movejax.inference.sampling.density import Order
from movejax.inference.surface import Summit
from movejax.models.parameters.blocks import SimplexBlock
from movejax.models.priors.defaults import mean_predictor
from movejax.models.problem import Problem

# The first parameter orders two states unless another tells them apart this many times better.
CLEARLY_BETTER = 2


def state_order(problem: Problem, summit: Summit) -> Order:
    """For each pair of states that could swap, the quantity that keeps its order.

    Ordering by one that the states have in common would cut the posterior in two, and prevent no swap.
    """
    own, coefficients = _by_state(problem), summit.climb.coefficients
    moves, curvatures = summit.coefficient_spread
    pairs, directions = [], []
    for first, second in combinations(range(len(own)), 2):
        keys = [key for key in own[first] if key in own[second]]
        if not (keys and problem.inspector.can_swap(summit.climb, first, second)):
            continue
        rows = np.array([[own[state][key] for key in keys] for state in (first, second)])
        values, is_angle = rows @ coefficients, np.array([key[-1] for key in keys])
        chords = np.exp(1j * values[0]) - np.exp(1j * values[1])
        gaps = np.where(is_angle, np.abs(chords), values[0] - values[1])
        errors = Spread((rows[0] - rows[1]) @ moves, curvatures).standard_errors
        free = (rows[0] - rows[1]) @ problem.surface.coordinates.members
        if not free.any():
            continue
        # One that is not determined, as on a boundary, serves only if no other does.
        clarity = np.where(errors > 0, np.abs(gaps) / np.where(errors > 0, errors, 1), 1e-9) * free.any(1)
        clarity[free.any(1).argmax()] *= CLEARLY_BETTER
        best = clarity.argmax()
        pairs.append(rows[:, best] if gaps[best] >= 0 else rows[::-1, best])
        directions.append(np.angle(chords[best]) if is_angle[best] else np.nan)
    return Order(np.reshape(pairs, (len(pairs), 2, len(coefficients))).swapaxes(0, 1), np.array(directions))


def _by_state(problem: Problem) -> list[dict[tuple, np.ndarray]]:
    """For each state, the weights of the coefficients in each of its own quantities.

    The last item of a key says whether the quantity is an angle.
    """
    layout = problem.specification.layout
    own: list[dict[tuple, np.ndarray]] = [{} for _ in range(problem.specification.likelihood.states)]
    for entry in layout.entries:
        block = entry.block
        is_simplex = isinstance(block, SimplexBlock)
        if not block.axes or not block.axes[0].states or (is_simplex and block.axes[-1].states):
            continue
        subscript = entry.name.removeprefix(block.coefficient_name if is_simplex else block.name)
        place, *rest = np.unravel_index(block.subscripts.index(subscript), block.shape)
        rows, key = own[block.axes[0].states[place]], (block.name, *rest)
        rows[*key, isinstance(block.constraint, Angle)] = mean_predictor(
            layout, entry, problem.inspector.designs
        )
        for column, position in enumerate(entry.positions[1:]):
            rows[*key, column, False] = np.eye(1, layout.size, position)[0]
    return own
