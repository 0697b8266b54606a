"""States that are only the error of the fixes around something at rest.

Steps between independent errors have two marks. Each tends to undo the last, so their correlation is
−0.5. And they do not add up: four cover the distance of one, where a random walk doubles it.
"""

from typing import NamedTuple

import numpy as np

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.measures import distance, percent, state_name
from movejax.models.specification import Series, Specification

POOR_FIX = 50  # metres: the median step between bad GPS fixes is below this
GOOD_FIX = 30  # metres: nine in ten steps between ordinary ones are below this
REVERSING = -0.25
RUN = 4
STAYS_PUT = 1.65  # the distance covered in a run, in steps
CLEARLY_STAYS_PUT = 1.4  # where runs are picked for their short steps, which lowers it
FEWEST = 15  # turns or runs from which to judge
MUCH = 0.2  # of all steps
MOSTLY = 0.8  # of a state's steps

REMEDY = (
    "The HMMM sorts steps by direction and not by length, so here it has not told rest from movement. "
    "Use mj.StepTurn (--model step-turn) instead."
)


class Jitter(NamedTuple):
    state: int | None  # None if the states share it
    misleads: bool  # the model takes it for a way of moving
    text: str


def jitter_sentences(specification: Specification, coefficients: np.ndarray, series: Series) -> list[str]:
    """For a printed summary."""
    return [own.text for own in diagnose(Fitted(specification, coefficients, series))]


def diagnose(fitted: Fitted) -> list[Jitter]:
    # With one σ the HMMM cannot tell states by the size of their steps, so it tells them by turns.
    blind = fitted.walk is not None and not fitted.walk.sigma_by_state
    rows = fitted.series.rows
    if rows.tracks is None or fitted.is_latent or not (blind or rows.unit):
        return []
    if rows.geographic and np.count_nonzero(rows.displacements.steps < POOR_FIX / 1000) < FEWEST / 2:
        return []  # spares the decoding
    return diagnose_decoded(fitted.decoded, blind)


def diagnose_decoded(decoded: Decoded, blind: bool = False) -> list[Jitter]:
    if not decoded.moves or not (blind or decoded.metres):
        return []
    moves, metres = decoded.rows.displacements, decoded.metres
    products = (moves.leaving * moves.arriving.conj()).real
    squares = (np.abs(moves.leaving) ** 2 + np.abs(moves.arriving) ** 2) / 2
    undoing = decoded.means(products) < REVERSING * decoded.means(squares)
    undoing &= decoded.probabilities @ ~np.isnan(products) >= FEWEST
    medians, longest = decoded.quantiles(moves.steps, [0.5, 0.9]).T
    found = []
    for state, median in enumerate(medians):
        if blind and undoing[state] and median * (metres or 0) < POOR_FIX:
            evidence = "tend to undo the one before"
        elif metres and longest[state] * metres < GOOD_FIX and _at_rest(moves.leaving, decoded.path == state):
            evidence = "lead nowhere"
        else:
            continue
        evidence = f"its steps, of about {distance(median, decoded)}, {evidence}"
        # If no other state has steps as short, this one does at least stand for rest.
        misleads = blind and bool((np.delete(medians, state) < 2 * median).any())
        found.append(
            Jitter(state, misleads, _in_words(state_name(decoded.labels[state]), evidence, misleads))
        )
    return found or (_unrecognised_rest(decoded) if blind and metres else [])


def _unrecognised_rest(decoded: Decoded) -> list[Jitter]:
    """Much rest, for which no state stands."""
    moves = decoded.rows.displacements
    short = moves.steps * decoded.metres < GOOD_FIX
    share = _at_rest(moves.leaving, short, CLEARLY_STAYS_PUT) / np.count_nonzero(~np.isnan(moves.steps))
    if share < MUCH or np.nanmax(decoded.means(np.where(np.isnan(moves.steps), np.nan, short))) > MOSTLY:
        return []
    text = (
        f"At least {percent(share)} of the steps look like GPS jitter, the error of the fixes around a "
        f"resting position, and no state stands for them. {REMEDY}"
    )
    return [Jitter(None, True, text)]


def _at_rest(moves: np.ndarray, among: np.ndarray, most: float = STAYS_PUT) -> int:
    """The number of runs among these rows, if their steps do not add up; otherwise 0."""
    own = np.where(among, moves, np.nan)
    covered = np.abs(sum(own[lag : len(own) - RUN + lag + 1] for lag in range(RUN)))
    covered = covered[~np.isnan(covered)]
    if len(covered) < FEWEST or np.median(covered) > most * np.nanmedian(np.abs(own)):
        return 0
    return len(covered)


def _in_words(name: str, evidence: str, misleads: bool) -> str:
    if misleads:
        return (
            f"{name} looks like GPS jitter, the error of the fixes around a resting position: "
            f"{evidence}. {REMEDY}"
        )
    return (
        f"{name} looks like rest, seen through GPS jitter: {evidence}. "
        "Its parameters measure the error of the fixes, not movement."
    )
