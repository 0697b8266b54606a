"""States that are only the error of the fixes around something at rest.

Steps between independent errors have two marks. Each tends to undo the last, so their correlation is
−0.5. And they do not add up: four cover the distance of one, where a random walk doubles it.
"""

from typing import NamedTuple

import numpy as np

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.measures import distance, state_name
from movejax.models.specification import Series, Specification

POOR_FIX = 50  # metres: the median step between bad GPS fixes is below this
GOOD_FIX = 30  # metres: nine in ten steps between ordinary ones are below this
REVERSING = -0.25
RUN = 4
STAYS_PUT = 1.65  # the distance covered in a run, in steps
FEWEST = 15  # turns or runs from which to judge


class Jitter(NamedTuple):
    state: int
    misleads: bool  # the model takes it for a way of moving
    text: str


def jitter_sentences(specification: Specification, coefficients: np.ndarray, series: Series) -> list[str]:
    """For a printed summary."""
    return [own.text for own in diagnose(Fitted(specification, coefficients, series))]


def diagnose(fitted: Fitted) -> list[Jitter]:
    # With one σ the HMMM cannot tell states by the size of their steps, so it tells them by turns.
    blind = fitted.walk is not None and not fitted.walk.sigma_by_state
    rows = fitted.series.rows
    if rows.tracks is None or not (blind or rows.unit):
        return []
    if rows.geographic and np.count_nonzero(rows.displacements.steps < POOR_FIX / 1000) < FEWEST / 2:
        return []  # spares the decoding
    return diagnose_decoded(fitted.decoded, blind)


def diagnose_decoded(decoded: Decoded, blind: bool = False) -> list[Jitter]:
    if not decoded.moves or not (blind or decoded.metres):
        return []
    moves = decoded.rows.displacements
    products = (moves.leaving * moves.arriving.conj()).real
    squares = (np.abs(moves.leaving) ** 2 + np.abs(moves.arriving) ** 2) / 2
    undoing = decoded.means(products) < REVERSING * decoded.means(squares)
    undoing &= decoded.probabilities @ ~np.isnan(products) >= FEWEST
    found = []
    for state, (median, most) in enumerate(decoded.quantiles(moves.steps, [0.5, 0.9])):
        if blind and undoing[state] and median * (decoded.metres or 0) < POOR_FIX:
            evidence = f"its steps, of about {distance(median, decoded)}, tend to undo the one before"
        elif most * (decoded.metres or np.inf) < GOOD_FIX and _stays_put(decoded, state):
            evidence = f"its steps, of about {distance(median, decoded)}, lead nowhere"
        else:
            continue
        found.append(Jitter(state, blind, _in_words(state_name(decoded.labels[state]), evidence, blind)))
    return found


def _stays_put(decoded: Decoded, state: int) -> bool:
    own = np.where(decoded.path == state, decoded.rows.displacements.leaving, np.nan)
    covered = np.abs(sum(own[lag : len(own) - RUN + lag + 1] for lag in range(RUN)))
    covered = covered[~np.isnan(covered)]
    return len(covered) >= FEWEST and bool(np.median(covered) <= STAYS_PUT * np.nanmedian(np.abs(own)))


def _in_words(name: str, evidence: str, blind: bool) -> str:
    if not blind:
        return (
            f"{name} looks like rest, seen through GPS jitter: {evidence}. "
            "Its steps and turns measure the error of the fixes, not movement."
        )
    return (
        f"{name} looks like GPS jitter, the error of the fixes around a resting position: {evidence}. "
        "The HMMM sorts steps by direction and not by length, so it cannot separate rest from movement. "
        "Use mj.StepTurn (--model step-turn) instead."
    )
