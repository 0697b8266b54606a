"""Starting values: guess which state each row is in, and estimate the parameters as if that were known."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from movejax.models.likelihood import Likelihood
from movejax.models.observations.base import Observed
from movejax.models.partitions import Partitions

STARTING_ROWS = 2000  # starting values come from runs of consecutive rows, this many in all
RUN = 50


class Guess(NamedTuple):
    sample: "Sample"
    path: np.ndarray  # a state for each of its rows


class Sample:
    """The rows of one series that starting values come from."""

    def __init__(self, likelihood: Likelihood, observed: Observed, arrays: Mapping[str, np.ndarray]) -> None:
        self._likelihood, self._whole = likelihood, observed
        rows = _spread_over(arrays["seen"])
        self._observed = {name: values[rows] for name, values in observed.items()}
        self._barred = arrays["barred"][:, rows] if "barred" in arrays else None
        self._partitions = Partitions(likelihood.observation.features(self._observed), likelihood.states)

    def first_guess(self) -> Guess:
        """Equal shares of the first variable, or the known states."""
        return self._guess(self._partitions.by_quantiles())

    def random_guesses(self, rng: np.random.Generator, count: int) -> list[Guess]:
        return [self._guess(path) for path in self._partitions.at_random(rng, count)]

    def values(self, path: np.ndarray) -> dict[str, np.ndarray]:
        """By block. Not finite where a state got too few rows, or identical ones."""
        likelihood = self._likelihood
        members = path == np.arange(likelihood.states)[:, None]
        process = likelihood.process.start(likelihood.layout.blocks, path)
        return process | likelihood.observation.start(self._observed, members)

    @cached_property
    def pooled_values(self) -> dict[str, np.ndarray]:
        """Of the observation model, were every row in every state."""
        rows = len(next(iter(self._whole.values())))
        return self._likelihood.observation.start(self._whole, np.ones((self._likelihood.states, rows), bool))

    def _guess(self, path: np.ndarray) -> Guess:
        return Guess(self, path if self._barred is None else _agreeing(path, self._barred))


def predictors(likelihood: Likelihood, guesses: Sequence[Guess]) -> np.ndarray:
    """For each guess and coefficient, the linear predictor of the entry that it belongs to."""
    with np.errstate(all="ignore"):
        values = [sample.values(path) for sample, path in guesses]
        links = likelihood.layout.flatten_each(values)
        for at in np.flatnonzero(~np.isfinite(links).all(1)):
            pooled = likelihood.layout.flatten(values[at] | guesses[at].sample.pooled_values)
            links[at] = np.where(np.isfinite(links[at]), links[at], np.where(np.isfinite(pooled), pooled, 0))
    return links


def runs(rows: int, total: int, length: int) -> np.ndarray:
    """`total` row numbers, in evenly spread runs of `length`."""
    firsts = np.arange(total // length) * (rows - length) // (total // length - 1)
    return (firsts[:, None] + np.arange(length)).ravel()


def _spread_over(seen: np.ndarray) -> np.ndarray | slice:
    (rows,) = seen.nonzero()
    if len(rows) > STARTING_ROWS:
        return rows[runs(len(rows), STARTING_ROWS, RUN)]
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] < len(rows) else rows


def _agreeing(path: np.ndarray, barred: np.ndarray) -> np.ndarray:
    """The path renamed to agree best with the known states, and set to them where they are known."""
    from scipy.optimize import linear_sum_assignment

    known, states = barred.any(0), barred.argmin(0)
    agreement = np.zeros((len(barred), len(barred)))
    np.add.at(agreement, (path[known], states[known]), 1)
    return np.where(known, states, linear_sum_assignment(agreement, maximize=True)[1][path])
