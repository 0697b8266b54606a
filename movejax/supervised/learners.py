"""Ways to learn what a step's features say of its state, and the settings that each may be tuned over."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from movejax.inference.devices import Result, on_cores
from movejax.supervised.classifiers import Classifiers, Member, Network, SupportVectors, standardised
from movejax.supervised.densities import Densities, Density
from movejax.supervised.inputs import Examples
from movejax.supervised.trees import Trees
from movejax.tracks.features import ANGLES, BASIC, CONTEXT, FEATURES

Evidence = Densities | Classifiers
Settings = Mapping[str, Any]

DEEPEST_TREE = 14  # bounds the size of a model and the time to decode, whatever the training data


@dataclass
class Learner:
    """`names` has the feature of each column. A `rough` fit serves only to judge a choice."""

    examples: Examples
    states: int
    names: Sequence[str]
    seed: int

    features: ClassVar[Sequence[str]] = tuple(BASIC)
    search: ClassVar[str] = "stepwise"
    additive: ClassVar[bool] = False  # whether the log scores are a sum over features
    folds: ClassVar[int] = 2
    rounds: ClassVar[int] = 0  # of EM on unlabelled steps; a classifier would only repeat its own guesses
    # A chain weighs each step by exp(weight · log score) / (the state's share of steps)^prior_power.
    # A classifier's probabilities hold those shares already, and so does the chain.
    weight: ClassVar[float] = 2
    prior_power: ClassVar[float] = 1

    def grid(self, columns: int) -> list[Settings]:
        """The first is used while features are chosen."""
        return [{}]

    def fit(self, labels: np.ndarray, columns: np.ndarray, settings: Settings, rough: bool) -> Evidence:
        raise NotImplementedError

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """Fits that do not depend on one another."""
        return [job() for job in jobs]


@dataclass
class DensityLearner(Learner):
    _fitted: dict[tuple[int, bytes], Density] = field(default_factory=dict)

    search, additive, folds, rounds = "exhaustive", True, 3, 3
    weight, prior_power = 1, 0

    def fit(self, labels: np.ndarray, columns: np.ndarray, settings: Settings, rough: bool) -> Densities:
        return Densities([self._density(labels, int(column)) for column in columns])

    def _density(self, labels: np.ndarray, column: int) -> Density:
        """Families are chosen once, on all the labels."""
        key, own = (column, labels.tobytes()), self.examples.labels
        if key not in self._fitted:
            like = None if np.array_equal(labels, own) else self._density(own, column)
            members = labels == np.arange(self.states)[:, None]
            values, is_angle = self.examples.features[column], self.names[column] in ANGLES
            self._fitted[key] = Density.fit(column, values, members, is_angle, like)
        return self._fitted[key]


class ClassifierLearner(Learner):
    most_steps: ClassVar[int] = 30_000  # a random sample of more stands for them all

    def estimators(self, columns: np.ndarray, settings: Settings, rough: bool) -> list[tuple]:
        """For each member: its columns, a scikit-learn estimator, and what turns that into arrays."""
        raise NotImplementedError

    def fit(self, labels: np.ndarray, columns: np.ndarray, settings: Settings, rough: bool) -> Classifiers:
        steps, most = np.flatnonzero(labels >= 0), self.most_steps // (3 if rough else 1)
        if len(steps) > most:
            steps = np.random.default_rng(self.seed).choice(steps, most, replace=False)
        seen = np.bincount(labels[steps], minlength=self.states) > 0
        # Of the estimators, only a forest accepts a fold that has a single class.
        estimators = self.estimators(columns, settings, rough) if seen.sum() > 1 else [_forest(columns, 1, 1)]

        def member(own: np.ndarray, estimator: Any, as_arrays: Callable) -> Member:
            features = np.nan_to_num(self.examples.features[np.ix_(own, steps)]).astype(float)
            centres, spreads = features.mean(1), np.where(np.ptp(features, axis=1) > 0, features.std(1), 1)
            estimator.set_params(random_state=self.seed % 2**32)
            estimator.fit(standardised(features, centres, spreads).T, labels[steps])
            return Member(own, centres, spreads, as_arrays(estimator))

        # The last member is the slowest, so it starts first.
        return Classifiers(self.run([partial(member, *own) for own in estimators[::-1]])[::-1], seen)

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """On all cores, since scikit-learn's trees and SVM release Python's lock."""
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return on_cores(jobs)


def _forest(columns: np.ndarray, trees: int, per_node: int) -> tuple:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(trees, max_features=per_node, max_depth=2 * DEEPEST_TREE)
    return columns, forest, Trees.of_forest


class ForestLearner(ClassifierLearner):
    def grid(self, columns: int) -> list[Settings]:
        counts = [int(np.sqrt(columns)), *np.linspace(1, columns, 6).round().astype(int).tolist()]
        return [{"features_per_node": count} for count in dict.fromkeys(counts)]

    def estimators(self, columns: np.ndarray, settings: Settings, rough: bool) -> list[tuple]:
        return [_forest(columns, 25 if rough else 200, settings["features_per_node"])]


class SvmLearner(ClassifierLearner):
    most_steps = 6000

    def grid(self, columns: int) -> list[Settings]:
        return [
            {"gamma": gamma, "C": cost} for gamma in (0.1, 0.001, 0.01, 1.0) for cost in (10, 0.1, 1, 100)
        ]

    def estimators(self, columns: np.ndarray, settings: Settings, rough: bool) -> list[tuple]:
        from sklearn.svm import SVC

        return [(columns, SVC(**settings), SupportVectors.of)]


class NetworkLearner(ClassifierLearner):
    def grid(self, columns: int) -> list[Settings]:
        return [{"units": units} for units in (5, 1, 2, 3, 4, 6, 7, 8, 9, 10)]

    def estimators(self, columns: np.ndarray, settings: Settings, rough: bool) -> list[tuple]:
        from sklearn.neural_network import MLPClassifier

        rounds = 60 if rough else 200
        network = MLPClassifier([settings["units"]], "tanh", solver="lbfgs", alpha=0.1, max_iter=rounds)
        return [(columns, network, Network.of)]


class EnsembleLearner(ClassifierLearner):
    """A forest on the paper's features, and extra trees and boosted trees on those of context.

    A few trips hold many steps but few bouts, so wide windows overfit; the forest offsets that.
    """

    features, search, folds = tuple(FEATURES), "none", 3

    def estimators(self, columns: np.ndarray, settings: Settings, rough: bool) -> list[tuple]:
        from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier

        def among(group: Collection[str]) -> np.ndarray:
            """With the user's own columns."""
            own = columns[[self.names[at] in group or self.names[at] not in FEATURES for at in columns]]
            return own if len(own) else columns

        trees, rounds = (32, 30) if rough else (64, 60)
        forest = RandomForestClassifier(trees, max_depth=DEEPEST_TREE)
        extra = ExtraTreesClassifier(trees, max_features=0.3, max_depth=DEEPEST_TREE)
        boosted = GradientBoostingClassifier(
            n_estimators=rounds,
            learning_rate=6 / rounds,
            max_depth=4,
            max_features=0.2,
            subsample=0.5,
            min_samples_leaf=5,
        )
        return [
            (among(BASIC), forest, Trees.of_forest),
            (among(CONTEXT), extra, Trees.of_forest),
            (among(CONTEXT), boosted, Trees.of_boosting),
        ]


LEARNERS: dict[str, type[Learner]] = {
    "densities": DensityLearner,
    "forest": ForestLearner,
    "svm": SvmLearner,
    "network": NetworkLearner,
    "ensemble": EnsembleLearner,
}
