"""Classifiers as plain arrays. scikit-learn fits them; these predict, before saving as after loading."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np

from movejax.distributions.special import scipy_special
from movejax.inference.devices import on_cores
from movejax.supervised.trees import Trees

# Added to each probability, so that no one step can forbid a state.
DOUBT = 0.01
BLOCK = 65_536
KERNEL_BLOCK = 128  # steps whose distances to the support vectors stay in cache


@dataclass(frozen=True)
class Network:
    """One hidden layer of tanh units. The last column of each matrix is the bias."""

    hidden: np.ndarray  # [units, columns + 1]
    output: np.ndarray  # [classes, units + 1]

    @classmethod
    def of(cls, network: Any) -> Self:
        hidden, output = (
            np.vstack(both).T.copy() for both in zip(network.coefs_, network.intercepts_, strict=True)
        )
        return cls(hidden, np.pad(output, ((len(network.classes_) - len(output), 0), (0, 0))))

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        units = np.tanh(self.hidden[:, :-1] @ features + self.hidden[:, -1:])
        return scipy_special().softmax(self.output[:, :-1] @ units + self.output[:, -1:], 0)


@dataclass(frozen=True)
class SupportVectors:
    """A Gaussian-kernel machine for each pair of classes."""

    vectors: np.ndarray  # [vectors, columns]
    weights: np.ndarray  # [pairs, vectors]
    biases: np.ndarray  # [pairs]
    gamma: float
    classes: int

    @classmethod
    def of(cls, machine: Any) -> Self:
        classes = len(machine.classes_)
        owner, dual = np.repeat(np.arange(classes), machine.n_support_), machine.dual_coef_
        weights = [
            dual[j - 1] * (owner == i) + dual[i] * (owner == j) for i, j in combinations(range(classes), 2)
        ]
        sign = -1 if classes == 2 else 1  # scikit-learn turns a lone pair round
        return cls(
            machine.support_vectors_,
            sign * np.array(weights),
            sign * machine.intercept_,
            machine.gamma,
            classes,
        )

    def margins(self, features: np.ndarray) -> np.ndarray:
        """[pairs, steps]; positive for the first of the pair."""
        own, parts = (self.vectors**2).sum(1, keepdims=True), []
        for at in range(0, features.shape[1], KERNEL_BLOCK):
            block = features[:, at : at + KERNEL_BLOCK]
            squared = own + (block**2).sum(0) - 2 * self.vectors @ block
            parts.append(self.weights @ np.exp(-self.gamma * np.maximum(squared, 0)))
        return np.hstack(parts) + self.biases[:, None]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Twice a margin is taken as the pair's log odds, which the model's calibration then rescales."""
        against = np.ones((self.classes, features.shape[1]))
        odds = np.exp(np.clip(2 * self.margins(features), -30, 30))
        for (first, second), own in zip(combinations(range(self.classes), 2), odds, strict=True):
            against[first] += 1 / own
            against[second] += own
        return 1 / against / (1 / against).sum(0)


@dataclass(frozen=True)
class Member:
    """A classifier of some columns, standardised, with 0 for a missing value beforehand."""

    columns: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    classifier: Trees | Network | SupportVectors

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.classifier.probabilities(standardised(features[self.columns], self.centres, self.spreads))


def standardised(features: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    return (np.where(np.isnan(features), 0, features) - centres[:, None]) / spreads[:, None]


@dataclass(frozen=True)
class Classifiers:
    """The mean of the members' probabilities."""

    members: list[Member]
    seen: np.ndarray  # [states]; which of them were in training

    def log_scores(self, features: np.ndarray) -> np.ndarray:
        """[states, steps]."""
        probabilities = np.zeros((len(self.seen), features.shape[1]))

        def fill(block: slice) -> None:
            each = [member.probabilities(features[:, block]) for member in self.members]
            probabilities[self.seen, block] = np.mean(each, axis=0)

        on_cores([partial(fill, slice(at, at + BLOCK)) for at in range(0, features.shape[1], BLOCK)])
        return np.log(probabilities + DOUBT)
