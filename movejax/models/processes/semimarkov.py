"""The semi-Markov state process: bouts with a dwell distribution, and transitions between them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.kernels.markov import stationary
from movejax.kernels.semimarkov import SemiChain
from movejax.models.parameters.blocks import Axis, Block
from movejax.models.parameters.layout import Values
from movejax.models.processes.base import Process
from movejax.models.processes.dwell import DwellOption, Dwells
from movejax.models.processes.markov import Initial, Markov, Transitions, initial_blocks, transition_block
from movejax.models.rows import Rows, in_hours

# XLA vectorises no shorter list of lengths, so a shorter one would be slower.
SHORTEST_HORIZON = 64
LONGEST_HORIZON = 8192
# A simulation lists lengths until fewer bouts than this are longer.
RARE_BOUT = 1e-4


@dataclass(frozen=True)
class SemiMarkov(Process):
    """The covariates of a bout's first row drive the transition into it and its length."""

    dwells: Dwells
    transitions: Transitions = None
    initial: Initial = None
    horizon: int = SHORTEST_HORIZON
    hours: float | None = None  # that a typical row takes, if durations are in real time

    @classmethod
    def of(
        cls, states: int, dwell: DwellOption, transitions: Transitions, initial: Initial, horizon: int | None
    ) -> Self:
        if states < 2:
            raise InputError(
                "A semi-Markov model needs at least 2 states, as every bout ends in a move to another. "
                "Add a state, or use mj.HMM(states=1)."
            )
        if states == 2 and transitions is not None:
            raise InputError(
                "Two states simply alternate, so there is no transition for a formula to act on. "
                "Put it on the dwell time: dwell=mj.NegativeBinomial(mean='~ temp')."
            )
        if horizon is not None and not (isinstance(horizon, Integral) and 1 <= horizon <= LONGEST_HORIZON):
            raise InputError(
                f"horizon is a number of rows from 1 to {LONGEST_HORIZON:,}, not {horizon!r}. "
                "Leave it out, and it adapts; for longer bouts, use a longer step."
            )
        # Whole vectors are the fastest.
        least = max(SHORTEST_HORIZON, -(-int(horizon or 0) // 32) * 32)
        return cls(Dwells.of(dwell, states), transitions, initial, least)

    @property
    def takes_uneven_rows(self) -> bool:
        return all(self.dwells.continuous)

    def adapted(self, rows: Rows) -> Self:
        if not any(self.dwells.continuous) or rows.typical_step is None:
            return self
        hours = in_hours(rows.typical_step)
        # Rounded, so that similar uneven series share compiled code.
        return replace(self, hours=float(f"{hours:.1e}") if rows.step is None else hours)

    def widened(self) -> Self | None:
        wider = min(2 * self.horizon, LONGEST_HORIZON)
        return replace(self, horizon=wider) if wider > self.horizon else None

    def relabels(self, order: np.ndarray) -> bool:
        kinds = [type(family.distribution) for family in self.dwells.families]
        return kinds == [kinds[state] for state in order]

    def blocks(self, states: Axis, fixed: Mapping[str, Any]) -> list[Block]:
        no_return = {f"transition[{label},{label}]": 0.0 for label in states.labels}
        transition = transition_block(states, self.transitions, no_return | dict(fixed))
        if np.diagonal(transition.pins).any():
            raise InputError(
                "A bout cannot be followed by one of the same state: its length is the dwell time's to say. "
                "Fix the diagonal of transition at 0, or leave it out."
            )
        transition = replace(transition, information=0.015)
        return [
            *self.dwells.blocks(states),
            transition,
            *initial_blocks(states, self.initial, transition, fixed),
        ]

    def arrays(self, rows: Rows) -> dict[str, np.ndarray]:
        if self.hours is None:
            return {}
        if rows.step is None and not rows.has_times:
            raise InputError("The fit's dwell times are in hours, but these data have no times. Add them.")
        if rows.step is not None and in_hours(rows.step) == self.hours:
            return {}
        return {"intervals": np.nan_to_num(rows.hours / self.hours, nan=1)}

    def lanes(self, rows: int, states: int) -> int:
        return 1

    def kernel(
        self, blocks: Mapping[str, Block], values: Values, arrays: Mapping[str, Array], lanes: int
    ) -> SemiChain:
        return SemiChain(
            values["initial"] if "initial" in values else self._long_run(values, needed=arrays["starts"])[0],
            values["transition"],
            arrays["starts"],
            partial(self.dwells.log_masses, step=self._step),
            self.dwells.parameters(values),
            self.horizon,
            equilibrium=self.initial in (None, "stationary"),
            intervals=arrays.get("intervals"),
        )

    def overreaches(self, values: Values) -> Array:
        rows = self.dwells.means(values, self._step).argmax(-1)
        parameters = self.dwells.parameters(values)

        def log_longer(row: Array) -> Array:
            own = {name: series.take(row, -1, mode="clip") for name, series in parameters.items()}
            return self.dwells.log_masses(own, jnp.arange(self.horizon) + 1.5, self._step)[1]

        return jax.lax.map(log_longer, rows).max() > np.log(RARE_BOUT)

    def start(self, blocks: Mapping[str, Block], path: np.ndarray) -> dict[str, np.ndarray]:
        size = len(self.dwells.families)
        means = _mean_lengths(path == np.arange(size)[:, None])
        uniform = {"transition": (1 - np.eye(size)) / (size - 1), "initial": np.full(size, 1 / size)}
        return self.dwells.start(means, self._step) | uniform

    def simpler(self) -> Markov:
        return Markov(initial="uniform")

    def start_like(self, transition: np.ndarray) -> dict[str, np.ndarray]:
        moves = transition * (1 - np.eye(len(transition)))
        means = 1 / np.clip(moves.sum(1), 8 / LONGEST_HORIZON, 0.7)
        # A move that the fit never saw starts as rare, not as impossible.
        moves = (moves + 0.02 / means[:, None]) * (1 - np.eye(len(transition)))
        return self.dwells.start(means, self._step) | {"transition": moves / moves.sum(1, keepdims=True)}

    def summaries(self, blocks: Mapping[str, Block], values: Values) -> tuple[Array, Array]:
        return self._long_run(values)

    def _long_run(self, values: Values, needed: Array | bool = True) -> tuple[Array, Array]:
        means = self.dwells.means(values, self._step, needed)
        time = jax.vmap(stationary, -1, -1)(values["transition"]) * means
        return time / time.sum(0), jnp.broadcast_to(jnp.maximum(means, 1 + 1e-9), time.shape)

    @property
    def _step(self) -> float:
        return self.hours or 1.0


def _mean_lengths(members: np.ndarray) -> np.ndarray:
    """From how fast agreement with earlier rows decays, which stray mistakes in the path do not affect."""
    shares = members.mean(1)
    centred = members - shares[:, None]
    lags = np.array([1, 2, 3, 5, 8, 12, 20])
    lags = lags[lags < max(members.shape[1], 3)]
    agreement = np.array([(centred[:, lag:] * centred[:, :-lag]).sum(1) for lag in lags]) + 1e-9
    kept = np.clip(agreement[1:] / agreement[0], 0.05, 0.95)
    # The longest lag at which most of the agreement is left.
    best = np.maximum(np.cumprod(kept > 0.55, axis=0).sum(0) - 1, 0)
    rate = (1 - shares) * (1 - kept[best, np.arange(len(shares))]) / (lags[1:][best] - 1)
    return np.clip(1 / np.maximum(rate, 1e-9), 2, 50)
