"""Choose features and settings, and calibrate, by cross-validation within the training trips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from movejax.supervised.chain import Chain
from movejax.supervised.decoder import Decoder, clamped
from movejax.supervised.inputs import Examples
from movejax.supervised.labels import UNLABELLED
from movejax.supervised.learners import Evidence, Learner, Settings
from movejax.supervised.scores import Outcome

BLOCKS_A_FOLD = 3  # into which a lone labelled trip is cut
FEWEST_UNLABELLED = 0.05  # the share of steps that it takes to be worth learning from
COMPLETIONS = 2  # of partly labelled trips, each followed by a new count of the chain


class Choice(NamedTuple):
    features: tuple[str, ...]
    setting: int = 0  # in the learner's grid


class Learnt(NamedTuple):
    evidence: Evidence
    decoder: Decoder
    features: tuple[str, ...]
    settings: Settings
    held_out: Outcome
    used_unlabelled: bool


@dataclass
class Tuner:
    """One learner on one training set. Chains of either kind can share its fits."""

    learner: Learner
    search: str
    tick: Callable[[], object]
    _held_out: dict[Choice, np.ndarray] = field(default_factory=dict)

    def learn(self, process: str | None) -> Learnt:
        examples, everything = self._examples, Choice(tuple(dict.fromkeys(self.learner.names)))
        decoder = self._decoder(process, self.held_out(everything))
        choice = self._choose(decoder, everything.features)
        log_scores, labels = self.held_out(choice), examples.labels
        path, used_unlabelled = decoder.path(examples, log_scores), False

        if self.learner.rounds and 1 - examples.labelled.mean() > FEWEST_UNLABELLED:
            rival = self._stitched(lambda own: self._fit(self._guessed(own, choice, decoder), choice, True))
            rival_path = decoder.path(examples, rival)
            if used_unlabelled := self._accuracy(rival_path) >= self._accuracy(path):
                log_scores, path, labels = rival, rival_path, self._guessed(labels, choice, decoder)

        probabilities, scored = decoder.probabilities(examples, log_scores), examples.labelled
        decoder = decoder.calibrated_on(probabilities[:, scored], examples.labels[scored])
        series = examples.labels, path, decoder.calibrate(probabilities), examples.starts, examples.lengths
        evidence, settings = self._fit(labels, choice, False), self._grid(choice)[choice.setting]
        return Learnt(
            evidence, decoder, choice.features, settings, Outcome.of(scored, *series), used_unlabelled
        )

    def held_out(self, choice: Choice) -> np.ndarray:
        """Each step's log scores, from a fit that has not seen its fold's labels."""
        if choice not in self._held_out:
            if self.learner.additive and len(choice.features) > 1:
                return np.sum([self.held_out(Choice((name,))) for name in choice.features], axis=0)
            self._held_out[choice] = self._stitched(lambda labels: self._fit(labels, choice, True))
        return self._held_out[choice]

    @property
    def _examples(self) -> Examples:
        return self.learner.examples

    @cached_property
    def _folds(self) -> np.ndarray:
        """Each step's fold. Labelled trips are dealt out whole, if there are several."""
        examples, count = self._examples, self.learner.folds
        trips = np.unique(examples.trip[examples.labelled])
        if len(trips) == 1:
            share = (np.cumsum(examples.labelled) - 1).clip(0) / examples.labelled.sum()
            return (share * count * BLOCKS_A_FOLD).astype(int) % count
        dealt = np.zeros(examples.trip.max() + 1, int)
        dealt[np.random.default_rng(self.learner.seed).permutation(trips)] = np.arange(len(trips)) % count
        return dealt[examples.trip]

    def _stitched(self, fit: Callable[[np.ndarray], Evidence]) -> np.ndarray:
        examples = self._examples
        log_scores = np.zeros((self.learner.states, len(examples)))
        folds = [self._folds == fold for fold in np.unique(self._folds)]
        fits = self.learner.run([partial(fit, np.where(own, UNLABELLED, examples.labels)) for own in folds])
        for own, evidence in zip(folds, fits, strict=True):
            log_scores[:, own] = evidence.log_scores(examples.features[:, own])
        return log_scores

    def _columns(self, choice: Choice) -> np.ndarray:
        return np.flatnonzero(np.isin(self.learner.names, choice.features))

    def _grid(self, choice: Choice) -> list[Settings]:
        return self.learner.grid(len(self._columns(choice)))

    def _fit(self, labels: np.ndarray, choice: Choice, rough: bool) -> Evidence:
        self.tick()
        return self.learner.fit(labels, self._columns(choice), self._grid(choice)[choice.setting], rough)

    def _accuracy(self, path: np.ndarray) -> float:
        return float((path == self._examples.labels)[self._examples.labelled].mean())

    def _decoder(self, process: str | None, log_scores: np.ndarray) -> Decoder:
        """The chain is counted on the labelled stretches, with their unlabelled steps filled in."""
        learner, examples = self.learner, self._examples
        decoder = Decoder(None, learner.weight, learner.prior_power)
        if process is None:
            return decoder
        stretch = np.cumsum(examples.starts)
        labelled = np.isin(stretch, stretch[examples.labelled])
        part, known = examples[labelled], clamped(log_scores, examples)[:, labelled]
        if not part.labelled.all():
            decoder = replace(decoder, chain=Chain.sticky(part, learner.states))
            for _ in range(COMPLETIONS):
                filled = replace(part, labels=decoder.path(part, known))
                decoder = replace(decoder, chain=Chain.fit(filled, learner.states, semi=False))
            # Guesses bridge the labels. Before the first and after the last, they would only add noise.
            part = filled.without_labels(~_between_labels(part))
        return replace(decoder, chain=Chain.fit(part, learner.states, semi=process == "hsmm"))

    def _choose(self, decoder: Decoder, features: tuple[str, ...]) -> Choice:
        def accuracy(choice: Choice) -> float:
            return self._accuracy(decoder.path(self._examples, self.held_out(choice)))

        features = SEARCHES[self.search](features, lambda subset: accuracy(Choice(subset)))
        return max((Choice(features, at) for at in range(len(self._grid(Choice(features))))), key=accuracy)

    def _guessed(self, labels: np.ndarray, choice: Choice, decoder: Decoder) -> np.ndarray:
        """Stochastic EM: fit, draw a state for each unlabelled step given the labels, and repeat."""
        known, rng = replace(self._examples, labels=labels), np.random.default_rng(self.learner.seed)
        for _ in range(self.learner.rounds):
            log_scores = clamped(self._fit(labels, choice, True).log_scores(known.features), known)
            labels = (decoder.probabilities(known, log_scores).cumsum(0)[:-1] < rng.random(len(known))).sum(0)
        return labels


def _between_labels(examples: Examples) -> np.ndarray:
    stretch, count = np.cumsum(examples.starts) - 1, np.cumsum(examples.labelled)
    before = (count - examples.labelled)[examples.starts]
    return examples.labelled | (
        (count > before[stretch]) & (count < np.append(before[1:], count[-1])[stretch])
    )


Score = Callable[[tuple[str, ...]], float]


def _exhaustive(features: Sequence[str], score: Score) -> tuple[str, ...]:
    """Of equals, the smallest."""
    return max((own for size in range(len(features)) for own in combinations(features, size + 1)), key=score)


def _stepwise(features: Sequence[str], score: Score) -> tuple[str, ...]:
    """Drop the least useful feature until that would do harm."""
    kept = tuple(features)
    while len(kept) > 1:
        fewer = max(combinations(kept, len(kept) - 1), key=score)
        if score(fewer) < score(kept):
            break
        kept = fewer
    return kept


SEARCHES = {"exhaustive": _exhaustive, "stepwise": _stepwise, "none": lambda features, _: tuple(features)}
