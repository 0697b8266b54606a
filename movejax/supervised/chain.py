"""The order of behaviours, learnt from labels: a Markov chain of steps or a semi-Markov chain of bouts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.compiling import compiled
from movejax.kernels.lanes import padded_length, stored
from movejax.kernels.semimarkov import SemiChain
from movejax.models import arrays
from movejax.supervised.durations import Duration, Sample
from movejax.supervised.inputs import Examples
from movejax.supervised.labels import UNLABELLED

HORIZONS = (128, 256, 512)
LISTED = 0.8  # of the horizon, the share that the longest bout in training may take
# Survival is tabulated, so that all families share one compiled kernel: this many times, evenly spaced
# in their square root, up to this many horizons.
KNOTS, HORIZONS_TABULATED = 4096, 16
RAREST = 1e-30  # the least probability of any length
LARGEST_EFFECT = 3  # of covariates on a log duration, so that one far outside training does no harm


@dataclass(frozen=True)
class Chain:
    """A trip's first bout begins with it. After a gap, a bout is already under way."""

    first: np.ndarray  # p(state) where a trip begins
    shares: np.ndarray  # p(state) after a gap
    logits: np.ndarray  # [from, to, 1 + covariates], of the transition into a step or a bout
    durations: list[Duration]  # none for a Markov chain
    horizon: int

    @classmethod
    def fit(cls, examples: Examples, states: int, semi: bool) -> "Chain":
        """By counting, with one added to each count. An unlabelled step cuts the bouts beside it short."""
        labels, labelled = examples.labels, examples.labelled
        previous = np.where(examples.starts, UNLABELLED, np.roll(labels, 1))
        moves = labelled & (previous != UNLABELLED) & ((previous != labels) | (not semi))
        logits = [
            _logits(labels[own], examples.covariates[:, own], (np.arange(states) != state) | (not semi))
            for state in range(states)
            for own in [moves & (previous == state)]
        ]
        first, shares = (
            np.bincount(labels[which], minlength=states) + 1
            for which in (labelled & examples.starts & ~examples.after_gap, labelled)
        )
        samples = _bouts(examples, previous, states) if semi else []
        durations = [Duration.fit(own) for own in samples]
        longest = max((own.lengths.max(initial=0) for own in samples), default=0)
        horizon = next((own for own in HORIZONS if LISTED * own >= longest), HORIZONS[-1])
        return cls(first / first.sum(), shares / shares.sum(), np.array(logits), durations, horizon)

    @classmethod
    def sticky(cls, examples: Examples, states: int) -> "Chain":
        """A Markov chain that changes state as often as successive labels do, however far apart they are."""
        labels = examples.labels[examples.labelled]
        rate = min((np.count_nonzero(np.diff(labels)) + 1) / len(examples), 0.5)
        logits = np.zeros((states, states, 1 + len(examples.covariates)))
        logits[..., 0] = np.log(np.where(np.eye(states), 1 - rate, rate / (states - 1)))
        shares = (np.bincount(labels, minlength=states) + 1) / (len(labels) + states)
        return cls(shares, shares, logits, [], HORIZONS[0])

    def path(self, examples: Examples, log_scores: np.ndarray) -> np.ndarray:
        """The likeliest states, by Viterbi."""
        return self._run("viterbi", examples, log_scores)

    def probabilities(self, examples: Examples, log_scores: np.ndarray) -> np.ndarray:
        """[states, steps], given each whole stretch."""
        return self._run("smooth", examples, log_scores)

    def transitions(self, covariates: np.ndarray) -> np.ndarray:
        """[from, to, steps], or [from, to, 1] without covariates."""
        logits = self.logits[..., :1] + (self.logits[..., 1:] @ covariates if len(covariates) else 0)
        odds = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -30)) * np.isfinite(logits)
        return odds / odds.sum(1, keepdims=True)

    def _run(self, method: str, examples: Examples, log_scores: np.ndarray) -> np.ndarray:
        count, states = len(examples), len(self.first)
        # Few lengths, since compiling costs more than running, until the series is long.
        size = padded_length(count) if count > 2**16 else max(2048, 1 << (count - 1).bit_length())

        def padded(series: np.ndarray, value: Any) -> np.ndarray:
            return np.pad(series, [(0, 0)] * (series.ndim - 1) + [(0, size - count)], constant_values=value)

        initial = np.where(examples.after_gap, self.shares[:, None], self.first[:, None])
        log_scores = padded(log_scores + np.where(examples.starts, np.log(initial), 0), 0)
        starts, covariates = padded(examples.starts, True), padded(examples.covariates, 0)
        transition = self.transitions(covariates)
        if self.durations:
            even = np.abs(examples.lengths - 1).max() < 1e-6 and not examples.after_gap.any()
            bouts = {"lengths": padded(examples.lengths, 1), "under_way": padded(examples.after_gap, False)}
            if len(covariates):
                effects = np.array([own.slopes for own in self.durations]) @ covariates
                bouts["stretch"] = np.exp(np.clip(effects, -LARGEST_EFFECT, LARGEST_EFFECT))
            by_row = {} if even and not len(covariates) else bouts
            run = compiled(_semi_markov, method, self.horizon)
            result = run(transition, self._survival, log_scores, starts, by_row)
        else:
            transition = transition if len(covariates) else transition[..., 0]
            result = getattr(arrays, method)(
                np.full(states, 1 / states), transition, log_scores, starts=starts
            )
        return np.asarray(result if method == "viterbi" else result.probabilities)[..., :count]

    @cached_property
    def _survival(self) -> np.ndarray:
        """[states, 2 · KNOTS]: of a whole bout, then of what is left of one that is under way."""
        times = np.linspace(0, 1, KNOTS) ** 2 * HORIZONS_TABULATED * self.horizon
        whole = np.array([own.with_steady_tail(times, LISTED * self.horizon) for own in self.durations])
        left = np.cumsum((whole * np.gradient(times))[:, ::-1], axis=1)[:, ::-1]
        return np.hstack([whole, left / left[:, :1]])


def _semi_markov(
    method: str,
    horizon: int,
    transition: Array,
    survival: Array,
    log_scores: Array,
    starts: Array,
    by_row: dict[str, Array],
) -> Any:
    states = len(log_scores)

    def dwell(parameters: dict[str, Array], limits: Array) -> tuple[Array, Array]:
        times = limits / parameters["stretch"][:, None] / (HORIZONS_TABULATED * horizon)
        place = jnp.minimum(jnp.sqrt(times) * (KNOTS - 1), KNOTS - 2)
        knot = place.astype(jnp.int32)
        table = KNOTS * (2 * jnp.arange(states)[:, None] + (parameters["under_way"] > 0))
        before, after = (survival.ravel().take(table + knot + step, mode="clip") for step in (0, 1))
        longer = stored(limits[0] > 0, lambda: before + (place - knot) * (after - before))
        at_least = jnp.hstack([jnp.ones((states, 1)), longer[:, :-1]])
        return jnp.log(jnp.maximum(at_least - longer, RAREST)), jnp.log(jnp.maximum(longer[:, -1], RAREST))

    parameters = {
        "stretch": by_row.get("stretch", jnp.ones((1, 1))),
        "under_way": by_row.get("under_way", jnp.zeros(1)).astype(float),
    }
    uniform = jnp.full((states, 1), 1 / states)
    chain = SemiChain(
        uniform, transition, starts, dwell, parameters, horizon, intervals=by_row.get("lengths")
    )
    return getattr(chain, method)(log_scores)


def _logits(targets: np.ndarray, covariates: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """[to, 1 + covariates], for one state of origin. With covariates, by ridge multinomial regression."""
    options = np.flatnonzero(allowed)
    targets = np.append(targets, options)
    logits = np.zeros((len(allowed), 1 + len(covariates)))
    logits[:, 0] = np.where(allowed, np.log(np.bincount(targets, minlength=len(allowed)).clip(1)), -np.inf)
    if len(covariates) and len(options) > 1:
        from sklearn.linear_model import LogisticRegression

        fit = LogisticRegression(max_iter=500).fit(np.pad(covariates, ((0, 0), (0, len(options)))).T, targets)
        logits[options] = 0
        logits[options[-len(fit.coef_) :]] = np.column_stack([fit.intercept_, fit.coef_])
    return logits


def _bouts(examples: Examples, previous: np.ndarray, states: int) -> list[Sample]:
    labels = examples.labels
    begins = np.flatnonzero(examples.starts | (labels != previous))
    follows = previous[begins] != UNLABELLED
    seen_begin = follows | (examples.starts & ~examples.after_gap)[begins]
    seen_end = np.append((follows & examples.labelled[begins])[1:], False)
    lengths, complete = np.add.reduceat(examples.lengths, begins), seen_begin & seen_end
    members = labels[begins] == np.arange(states)[:, None]
    return [Sample(lengths[own], complete[own], examples.covariates[:, begins[own]]) for own in members]
