"""How long a state's bouts last, in real time. Times are in the model's intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from movejax import distributions as d
from movejax.distributions.special import scipy_special
from movejax.supervised.families import Fitted, best, constrained, minimised

FAMILIES = (d.GEV(), d.LogNormal(), d.Gamma(), d.Weibull(), d.Exponential(), d.LogLogistic(), d.Normal())
FEWEST_BOUTS = 5  # complete ones, for a family to be chosen
NUDGE = 1e-6


class Sample(NamedTuple):
    """Bouts of one state."""

    lengths: np.ndarray
    complete: np.ndarray  # false if the bout is known only to have lasted that long or longer
    covariates: np.ndarray  # [columns, bouts], at the first step


@dataclass(frozen=True)
class Duration:
    """A bout lasts a draw from `fitted`, times exp(slopes · covariates)."""

    fitted: Fitted
    slopes: np.ndarray
    bouts: int  # complete ones
    log_centre: float  # this and the next describe the bouts with no family
    log_spread: float

    @classmethod
    def fit(cls, sample: Sample) -> "Duration":
        slopes, bouts = _slopes(sample), int(sample.complete.sum())
        stretch = np.exp(slopes @ sample.covariates)
        lengths = sample.lengths / stretch
        typical = float(max(lengths.sum(), 1) / max(bouts, 1))
        logs = np.append(np.log(lengths[sample.complete]), np.log(typical))
        summary = float(logs.mean()), float(np.sqrt(logs.var() + 1 / len(logs)))
        if bouts < FEWEST_BOUTS:
            return cls(Fitted(d.Exponential(), {"rate": 1 / typical}), slopes, bouts, *summary)
        # A bout's ends are seen only at fixes, so it has lasted anything that rounds to its length.
        shortest = np.where(sample.lengths < 1.5, 0, sample.lengths - 0.5) / stretch
        longest = np.where(sample.complete, sample.lengths + 0.5, 0) / stretch
        tried = [_fit(family, lengths, shortest, longest) for family in FAMILIES]
        return cls(best(tried), slopes, bouts, *summary)

    def survival(self, times: np.ndarray) -> np.ndarray:
        """A share of bouts follow a log-t distribution instead, so that no length is impossible.

        The share and its tails shrink as bouts accumulate. Otherwise, where the features say little,
        one stray bout through a whole trip would be likelier than any one way of cutting it.
        """
        z = (np.log(np.maximum(times, 1e-300)) - self.log_centre) / self.log_spread
        stray, log_t = 1 / (self.bouts + 2), scipy_special().stdtr(self.bouts + 1, -z)
        return (1 - stray) * (1 - _below(self.fitted, times)) + stray * log_t

    def with_steady_tail(self, times: np.ndarray, limit: float) -> np.ndarray:
        """`survival`, with a constant rate of ending past `limit` that keeps the median time left.

        The kernel goes on at the rate that holds at its horizon, which may be far from that of later times.
        """
        ahead = limit * np.geomspace(1, 1e5, 2000)
        left = self.survival(ahead)
        median = ahead[1:][np.argmax(left[1:] <= left[0] / 2)] - limit
        return np.where(
            times <= limit, self.survival(times), left[0] * 0.5 ** (np.maximum(times - limit, 0) / median)
        )


def _below(fitted: Fitted, times: np.ndarray) -> np.ndarray:
    """The CDF, with any share below zero counted as the shortest bouts."""
    with np.errstate(over="ignore"):
        return np.where(times > 0, fitted.cdf(np.maximum(times, 1e-9)), 0)


def _fit(family: d.Distribution, lengths: np.ndarray, shortest: np.ndarray, longest: np.ndarray) -> Fitted:
    complete, limits = longest > 0, np.array([shortest, longest])

    def loglik(parameters: dict) -> np.ndarray:
        below = _below(Fitted(family, parameters), limits[:, None])
        return np.log(np.maximum(np.where(complete, below[1], 1) - below[0], 1e-100)).sum(-1)

    def loss(links: np.ndarray) -> tuple[float, np.ndarray]:
        """A CDF has no derivative in some parameters, so the slope is by differences."""
        nudged = links[:, None] + NUDGE * np.eye(len(links), len(links) + 1, 1)
        values = -loglik(constrained(family, nudged[..., None])) / len(lengths)
        return values[0], (values[1:] - values[0]) / NUDGE

    # Spread within their rounding, equal lengths still give a rough estimate.
    rough = np.concatenate([0.9 * lengths, 1.1 * lengths])
    fitted = Fitted(family, minimised(family, rough, loss))
    with np.errstate(over="ignore"):
        return fitted.judged(loglik(fitted.parameters)[0], lengths[complete])


def _slopes(sample: Sample) -> np.ndarray:
    """Ridge regression of the complete bouts' log lengths."""
    x, y = sample.covariates[:, sample.complete], np.log(sample.lengths[sample.complete])
    if len(y) < FEWEST_BOUTS:
        return np.zeros(len(x))
    x = x - x.mean(1, keepdims=True)
    return np.linalg.solve(x @ x.T + np.eye(len(x)), x @ y)
