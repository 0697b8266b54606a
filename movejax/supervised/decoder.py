"""From what each step's features say to states and calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from movejax.distributions.special import scipy_special
from movejax.supervised.chain import Chain
from movejax.supervised.classifiers import DOUBT
from movejax.supervised.inputs import Examples

# Features of neighbouring steps are not independent, so a chain is surer than it should be.
LEAST_PROBABILITY = 1e-4
SHARPNESS = (0.05, 3.0)
CONTRADICTED = -1e4  # the log score of a state on a step that is labelled otherwise


@dataclass(frozen=True)
class Decoder:
    """Without a chain, each step is decoded alone."""

    chain: Chain | None
    weight: float  # this and the next as in `Learner`
    prior_power: float
    sharpness: float = 1.0  # the power to which probabilities are raised

    def path(self, examples: Examples, log_scores: np.ndarray) -> np.ndarray:
        if self.chain is None:
            return log_scores.argmax(0)
        return self.chain.path(examples, self._weighted(self.chain, log_scores))

    def probabilities(self, examples: Examples, log_scores: np.ndarray) -> np.ndarray:
        """[states, steps], before calibration."""
        if self.chain is None:
            return scipy_special().softmax(log_scores, 0)
        return self.chain.probabilities(examples, self._weighted(self.chain, log_scores))

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        raised = (probabilities + LEAST_PROBABILITY) ** self.sharpness
        return raised / raised.sum(0)

    def calibrated_on(self, probabilities: np.ndarray, labels: np.ndarray) -> Self:
        """With the sharpness that makes held-out labels likeliest."""
        from scipy.optimize import minimize_scalar

        def loss(sharpness: float) -> float:
            calibrated = replace(self, sharpness=sharpness).calibrate(probabilities)
            return -np.log(calibrated[labels, np.arange(len(labels))]).mean()

        return replace(self, sharpness=float(minimize_scalar(loss, bounds=SHARPNESS).x))

    def _weighted(self, chain: Chain, log_scores: np.ndarray) -> np.ndarray:
        # A score is never below DOUBT, so dividing by a smaller share would favour a rare state everywhere.
        return self.weight * log_scores - self.prior_power * np.log(np.maximum(chain.shares, DOUBT))[:, None]


def clamped(log_scores: np.ndarray, examples: Examples) -> np.ndarray:
    """With each labelled step held to its label."""
    agrees = examples.labels == np.arange(len(log_scores))[:, None]
    return np.where(examples.labelled, np.where(agrees, 0, CONTRADICTED), log_scores)
