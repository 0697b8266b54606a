"""What a benchmark states: its data and sizes, both sides' calls, and when our answer counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

LOGLIK_TOLERANCE = 1e-3


def lower_optimum(ours, theirs):
    """Answers are maximised log-likelihoods, of one fit or of each track."""
    gaps = np.atleast_1d(np.subtract(theirs, ours))
    if not (gaps <= LOGLIK_TOLERANCE).all():
        return f"log-likelihood lower by {gaps.max():.3g}"


def disagreement(ours, theirs, tolerance=1e-7):
    """Answers are numbers or arrays that should be equal."""
    if np.shape(ours) != np.shape(theirs):
        return f"shapes {np.shape(ours)} and {np.shape(theirs)}"
    gaps = np.abs(np.subtract(ours, theirs)) / np.maximum(1, np.abs(theirs))
    if not (gaps <= tolerance).all():
        return f"answers differ by {gaps.max():.3g}"


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """A *size* is a dict like {"rows": 1000}. A *side* takes data and size, and gives the call to time."""

    name: str
    title: str
    data: Callable  # of a seed and the size's entries
    ours: Callable  # a side
    default: Callable | None = None  # the side with the default starts, where `ours` has one start
    peers: Sequence = ()
    fault: Callable = lower_optimum  # of our answer and a peer's: why the run does not count, or None
    work: Callable = lambda answer: 1  # how much an answer holds; a peer's time is scaled to as much as ours
    goal: float | None = None  # the peer's time over ours
    limits: tuple[float, float] | None = None  # or the most seconds, with an empty cache and with a warm one
    size: dict  # that of the headline figure and the first calls
    others: Sequence[dict] = ()  # further sizes, as changes to `size`
    alone: Sequence[dict] = ()  # and those too large for peers and the default starts
    quick: Sequence[dict] = ({},)  # what --quick runs instead
    seconds: float = 0.6  # for how long each side is repeated; a long call needs more for a steady best
    platform: str = "cpu"  # ours; a peer has the CPU
    cores: int = 1  # ours; a peer has one


def maximum(fit):
    """The log-likelihood of a converged fit, after asking for its standard errors."""
    if not fit.converged or fit.estimates["se"].isna().all():
        raise RuntimeError(f"The fit did not converge: {fit.message}")
    return fit.loglik
