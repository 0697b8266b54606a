"""True positions and states given fixes with error, by Gibbs sampling.

A heavy-tailed error is a normal one whose variance is inflated at random. Each sweep draws whole paths
given the inflations, then the inflations given a path. So every fix is judged by those on both sides of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from movejax.errors import InputError
from movejax.fitting.progress import progress
from movejax.fitting.seeds import generator
from movejax.inference.compiling import compiled
from movejax.kernels.lanes import padded_length
from movejax.models.observations.latent_walk import Filtered, LatentWalk
from movejax.models.observations.readings import Frames
from movejax.models.specification import Series, Specification
from movejax.tracks import Tracks

BURN_IN = 30
SWEEPS = 150
PATHS_A_SWEEP = 8
THINNING = 10  # sweeps between the paths that are handed out as independent draws
IMPLAUSIBLE = 10  # times its scale, along either axis


class Sweep(NamedTuple):
    """Positions and moves are complex numbers in the rows' frames."""

    states: np.ndarray  # [row, path]
    positions: np.ndarray  # [row, path]
    moves: np.ndarray  # [row, path]
    misses: np.ndarray  # [fix], in units of its scale


@dataclass
class Smoothed:
    """Means over the sweeps."""

    positions: np.ndarray
    moves: np.ndarray
    sd: np.ndarray  # [east or north, row]
    pairs: np.ndarray  # [state in the row before, state, row]
    implausible: np.ndarray  # [fix]


def frames_of(specification: Specification, series: Series) -> Frames:
    observation = specification.likelihood.observation
    assert isinstance(observation, LatentWalk)
    return observation.frames(series.rows)


def sweeps(
    specification: Specification, coefficients: np.ndarray, series: Series, count: int, seed: int
) -> Iterator[Sweep]:
    """`coefficients` is one vector, or a matrix of posterior draws, which are taken in even strides."""
    likelihood, rng, rows = specification.likelihood, generator(seed), len(series.rows)
    arrays, run = likelihood.pack(series.arrays), compiled(Filtered.draw, likelihood)
    length, draws = padded_length(rows + 1), np.atleast_2d(coefficients)
    last = np.searchsorted(arrays["row"], np.arange(length), side="right") - 1
    fix, df, fixes = arrays["fix"].astype(int), arrays["df"], len(frames_of(specification, series).errors)
    # At first a fix is trusted no more than its distance from the guide allows.
    inflation = 1 + (arrays["value"] / arrays["scale"]) ** 2 / df
    with progress(BURN_IN + count, "Correcting positions", "sweeps") as bar:
        for sweep in range(-BURN_IN, count):
            normal = rng.standard_normal((length, 6, PATHS_A_SWEEP))
            gumbel = rng.gumbel(size=(length, likelihood.states, PATHS_A_SWEEP))
            own = draws[max(sweep, 0) * len(draws) // count]
            states, paths, errors = map(np.asarray, run(own, arrays, inflation, last, normal, gumbel))
            if not np.isfinite(errors).all():
                raise InputError(
                    "These data are impossible under the fit. Check known states and forbidden moves."
                )
            inflation = (df + errors**2) / rng.chisquare(df + 1)
            bar.update()
            if sweep >= 0:
                misses = np.zeros(fixes + 1)
                np.maximum.at(misses, fix, np.abs(errors))
                x, y, east, north = paths[:rows].swapaxes(0, 1)
                yield Sweep(states[:rows], x + 1j * y, east + 1j * north, misses[:-1])


# A summary, a table and a plot all need the same sweeps: a posterior's, of its draws and of its fit.
_RECENT: WeakKeyDictionary[Tracks, dict[tuple, Smoothed]] = WeakKeyDictionary()
MOST_RECENT = 3


def smoothed(
    specification: Specification, coefficients: np.ndarray, series: Series, seed: int = 0
) -> Smoothed:
    tracks, key = series.rows.tracks, (specification.likelihood, coefficients.tobytes(), seed)
    assert tracks is not None
    recent = _RECENT.get(tracks, {})
    result = recent.pop(key, None) or _averaged(specification, coefficients, series, seed)
    _RECENT[tracks] = dict([*recent.items(), (key, result)][-MOST_RECENT:])
    return result


def _averaged(specification: Specification, coefficients: np.ndarray, series: Series, seed: int) -> Smoothed:
    states, rows, frames = specification.likelihood.states, len(series.rows), frames_of(specification, series)
    moments, pairs, misses = (
        np.zeros((4, rows), complex),
        np.zeros(states**2 * rows),
        np.zeros(len(frames.errors)),
    )
    for sweep in sweeps(specification, coefficients, series, SWEEPS, seed):
        parts = (sweep.positions, sweep.moves, sweep.positions.real**2, sweep.positions.imag**2)
        moments += [part.mean(1) / SWEEPS for part in parts]
        pair = (np.roll(sweep.states, 1, 0) * states + sweep.states) * rows + np.arange(rows)[:, None]
        pairs += np.bincount(pair.ravel(), minlength=len(pairs))
        misses += sweep.misses / SWEEPS
    sd = np.sqrt(np.maximum(moments[2:].real - np.array([moments[0].real, moments[0].imag]) ** 2, 0))
    pairs = pairs.reshape(states, states, rows) / (SWEEPS * PATHS_A_SWEEP)
    # The reader has already taken the position from a lone impossible jump.
    implausible = (misses > IMPLAUSIBLE) | frames.errors["x"].isna().to_numpy()
    return Smoothed(moments[0], moments[1], sd, pairs, implausible)


def likeliest_states(pairs: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The Viterbi path of the Markov chain that has these probabilities of pairs."""
    with np.errstate(divide="ignore"):
        moves = np.log(
            np.where(starts, pairs.sum(0), pairs / np.maximum(pairs.sum(1, keepdims=True), 1e-300))
        )
    score, origins = np.zeros(len(pairs)), []
    for move in moves.transpose(2, 0, 1):
        options = score[:, None] + move
        score = options.max(0)
        origins.append(options.argmax(0))
    path = [score.argmax()]
    for origin in origins[:0:-1]:
        path.append(origin[path[-1]])
    return np.array(path[::-1])
