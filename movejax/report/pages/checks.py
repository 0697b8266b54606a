"""Reasons to trust or doubt decoded states, in words."""

from collections.abc import Sequence

import numpy as np

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.jitter import Jitter
from movejax.fitting.description.measures import number, percent, state_name
from movejax.fitting.description.residual_checks import ResidualCheck
from movejax.report.pages.subject import Check, Level
from movejax.tracks.wording import counted

SURE = 0.8  # a row's probability of its likeliest state
MOSTLY = 0.6  # of the rows
REVERSING = -0.3  # the mean cosine of a state's turns
FEW_ROWS = 20
FLICKER = 1.5  # rows in a mean bout
# What residuals must exceed, besides chance: on long data every model is wrong by a little.
FAR_FROM_NORMAL = 0.08
CORRELATED = 0.2


def state_checks(decoded: Decoded, jitter: Sequence[Jitter]) -> list[Check]:
    checks = [Check(Level.FAULT if own.misleads else Level.NOTE, "Jitter", own.text) for own in jitter]
    if (observed := decoded.seen.mean()) < MOSTLY:
        text = f"Only {percent(observed)} of the rows have an observation. Try a longer step."
        checks.append(Check(Level.CAUTION, "Gaps", text))
    if len(decoded.labels) == 1:
        return checks
    sure = np.mean(decoded.probabilities.max(0)[decoded.seen] > SURE)
    text = f"{percent(sure)} of the observed rows, one state has a probability above {SURE:.0%}."
    rows, names = decoded.probabilities @ decoded.seen, np.array([state_name(own) for own in decoded.labels])
    if (rare := rows.round() < FEW_ROWS).any():
        listing = ", ".join(
            f"{name} has {counted(round(n), 'row')}" for name, n in zip(names[rare], rows[rare], strict=True)
        )
        checks.append(Check(Level.CAUTION, "Rare states", f"{listing}: too few to describe a behaviour."))
    if sure < MOSTLY:
        text = f"The states overlap: in only {text} Use the probabilities, not the decoded labels."
        checks.append(Check(Level.CAUTION, "Separation", text))
    elif not rare.any():
        checks.append(Check(Level.GOOD, "Separation", f"In {text}"))
    bouts = np.bincount(decoded.bouts.state, minlength=len(names))
    lengths = np.bincount(decoded.bouts.state, decoded.bouts.length, len(names))
    if (brief := (lengths < FLICKER * bouts) & ~rare).any():
        text = (
            f"Bouts of {' and '.join(names[brief])} seldom outlast one row. That is the mark of odd steps, "
            "or of a behaviour too brief for this time step."
        )
        checks.append(Check(Level.CAUTION, "Brief bouts", text))
    return checks


def reversal_checks(decoded: Decoded, jitter: Sequence[Jitter]) -> list[Check]:
    """For the HMMM, whose first state is apt to be read as travel."""
    cosine = decoded.means(np.cos(decoded.variables["turn"].values))[0]
    if not cosine < REVERSING or len(decoded.labels) == 1 or 0 in (own.state for own in jitter):
        return []
    text = (
        f"{state_name(decoded.labels[0])} has the largest gamma, but is not travel: its steps go out and "
        "come back. The HMMM has no home to return to, so it can spend a state on returns. Try a shorter "
        "step, or mj.StepTurn (--model step-turn)."
    )
    return [Check(Level.CAUTION, "Reversals", text)]


def residual_checks(residuals: Sequence[ResidualCheck], shape_remedy: str) -> list[Check]:
    # The chance limits, here and below, are those of tests at 1%.
    skewed = [own for own in residuals if own.distance > max(FAR_FROM_NORMAL, 1.63 / np.sqrt(own.count))]
    linked = list(filter(None, map(_strongest_correlation, residuals)))
    checks = []
    if skewed:
        names, worst = " and ".join(own.name for own in skewed), max(own.distance for own in skewed)
        text = f"The residuals of {names} are far from normal: their CDF is off by up to {percent(worst)}."
        checks.append(Check(Level.CAUTION, "Shape", f"{text} {shape_remedy}"))
    if linked:
        text = (
            f"The residuals are correlated ({', '.join(linked)}), so the intervals may be too narrow. "
            "Try a longer step, another state or a covariate."
        )
        checks.append(Check(Level.CAUTION, "Autocorrelation", text))
    fine = Check(Level.GOOD, "Residuals", "They are close to normal, and nearly independent from row to row.")
    return checks or [fine] * bool(residuals)


def _strongest_correlation(check: ResidualCheck) -> str | None:
    """In words, if any is too strong. The lags after the first share one test."""
    sizes, chance = np.abs(check.autocorrelation), np.where(np.arange(len(check.pairs)), 3.58, 2.58)
    beyond = (sizes > CORRELATED) & (sizes * np.sqrt(check.pairs) > chance)
    at = np.where(beyond, sizes, 0).argmax()
    return f"{number(check.autocorrelation[at], 2)} at lag {at + 1} for {check.name}" if beyond[at] else None
