"""How well decoded steps match their labels, by step and by segment (Joo et al. 2013)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from movejax.tracks.timeline import first_of_each

BINS = 10
LEAST_PROBABILITY = 1e-6  # in the log loss, for a state that training never saw
FLIPS = 9999


class Outcome(NamedTuple):
    """Labelled steps, in order."""

    true: np.ndarray
    decoded: np.ndarray
    probabilities: np.ndarray  # [states, steps]
    starts: np.ndarray  # true where a step does not follow on from the one before
    hours: np.ndarray

    @classmethod
    def of(cls, scored: np.ndarray, *series: np.ndarray) -> "Outcome":
        """From series of which only some steps are scored."""
        true, decoded, probabilities, starts, hours = series
        starts = starts | ~np.roll(scored, 1)
        return cls(*(own[..., scored] for own in (true, decoded, probabilities, starts, hours)))

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[self.decoded, np.arange(len(self.true))]


def scores(outcome: Outcome, states: Sequence[Any]) -> pd.Series:
    """Fractions. Means over states are of those among the true labels; the others' scores are missing."""
    counts, size = confusion(outcome, states).to_numpy(), len(states)
    present, right = counts.sum(1) > 0, outcome.true == outcome.decoded
    precision, recall = _share(np.diag(counts), counts.sum(0)), _share(np.diag(counts), counts.sum(1))
    found, inferred = _segments(outcome, outcome.decoded, right, size)
    recovered, real = _segments(outcome, outcome.true, right, size)
    by_state = {
        "precision": precision,
        "recall": recall,
        "f1": _f1(precision, recall),
        "segment_precision": found,
        "segment_recall": recovered,
        "segment_f1": _f1(found, recovered),
        "duration": np.array([_duration_score(*both) for both in zip(real, inferred, strict=True)]),
    }
    bins = reliability(outcome).dropna()
    chance = outcome.probabilities[outcome.true, np.arange(len(right))]
    overall = {
        "accuracy": right.mean(),
        "mean_state_accuracy": recall[present].mean(),
        "macro_f1": by_state["f1"][present].mean(),
        "segment_f1": by_state["segment_f1"][present].mean(),
        "duration": by_state["duration"][present].mean(),
        "log_loss": -np.log(np.maximum(chance, LEAST_PROBABILITY)).mean(),
        "calibration_error": (bins["confidence"] - bins["accuracy"]).abs() @ bins["steps"] / len(right),
    }
    each = {
        f"{name}[{state}]": values[at] if present[at] else np.nan
        for name, values in by_state.items()
        for at, state in enumerate(states)
    }
    return pd.Series(overall | each)


def confusion(outcome: Outcome, states: Sequence[Any]) -> pd.DataFrame:
    size = len(states)
    counts = np.bincount(outcome.true * size + outcome.decoded, minlength=size**2).reshape(size, size)
    return pd.DataFrame(counts, pd.Index(states, name="true"), pd.Index(states, name="decoded"))


def reliability(outcome: Outcome) -> pd.DataFrame:
    """Steps by the probability of their decoded state: its mean, and how often that state is right."""
    confidence = outcome.confidence
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    steps = np.bincount(bins, minlength=BINS)
    sums = {"confidence": confidence, "accuracy": outcome.true == outcome.decoded}
    means = {
        name: np.bincount(bins, own, BINS) / np.where(steps, steps, np.nan) for name, own in sums.items()
    }
    return pd.DataFrame(means | {"steps": steps}, pd.Index(np.arange(BINS) / BINS, name="from"))


def paired_p_value(differences: np.ndarray, rng: np.random.Generator) -> float:
    """How often random signs give a mean difference as large."""
    flipped = rng.choice([-1.0, 1.0], (FLIPS, len(differences))) @ differences
    return (1 + np.count_nonzero(np.abs(flipped) >= abs(differences.sum()) - 1e-12)) / (FLIPS + 1)


def _segments(
    outcome: Outcome, path: np.ndarray, right: np.ndarray, states: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """By state: the share of the path's segments in which over half the steps agree, and their durations."""
    firsts = outcome.starts | first_of_each(path)
    segment, state = np.cumsum(firsts) - 1, path[firsts]
    matched = np.bincount(segment, right) > np.bincount(segment) / 2
    hours = np.bincount(segment, outcome.hours).round(9)
    share = _share(np.bincount(state, matched, states), np.bincount(state, minlength=states))
    return share, [np.sort(hours[state == own]) for own in range(states)]


def _duration_score(real: np.ndarray, inferred: np.ndarray) -> float:
    """The mean squared difference of the empirical CDFs, over the pooled durations."""
    pooled = np.concatenate([real, inferred])
    first, second = (np.searchsorted(own, pooled, "right") / max(len(own), 1) for own in (real, inferred))
    return float(((first - second) ** 2).sum() / max(len(pooled), 1))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def _f1(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return _share(2 * precision * recall, precision + recall)
