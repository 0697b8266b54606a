"""Learn behaviour from labelled trips."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from pandas.api.types import is_list_like

from movejax.errors import InputError
from movejax.fitting.measurement.correction import corrected_fixes
from movejax.fitting.progress import progress
from movejax.fitting.seeds import checked
from movejax.supervised.durations import FEWEST_BOUTS
from movejax.supervised.inputs import OWN, Inputs, as_tracks
from movejax.supervised.labels import Labels, check_columns, read_labels
from movejax.supervised.learners import LEARNERS, Learner
from movejax.supervised.scores import confusion, reliability, scores
from movejax.supervised.terms import Terms
from movejax.supervised.trained import Trained
from movejax.supervised.tuning import SEARCHES, Learnt, Tuner
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration
from movejax.tracks.features import BASIC, CONTEXT, FEATURES
from movejax.tracks.fix_errors import ErrorOption, has_argos_errors
from movejax.tracks.timeline import first_of_each
from movejax.tracks.trips import trip_starts
from movejax.tracks.wording import counted, listed

Search = Literal["auto", "exhaustive", "stepwise", "none"]
Names = str | Sequence[str]

ALIASES = {"hybrid": "ensemble+hsmm", "hsmm": "densities+hsmm", "hmm": "densities+hmm"}
GROUPS = {"basic": tuple(BASIC), "context": CONTEXT}
# The most features for which each search is chosen unasked, and for which it is allowed.
SEARCH_LIMITS = {"exhaustive": (7, 12), "stepwise": (12, 60)}
MOST_UNLABELLED = 10_000  # rows of trips without labels that are learnt from


def train(
    tracks: Any,
    labels: str,
    *,
    model: str = "hybrid",
    features: Names | None = None,
    covariates: Names = (),
    step: Duration | None = None,
    max_gap: Duration | None = None,
    search: Search = "auto",
    error: ErrorOption = "auto",
    seed: int = 0,
) -> Trained:
    """Learn to label steps. Features and settings are tuned by cross-validation within these trips.

    Args:
        tracks: Tracks, or anything that `read_tracks` reads. Fixes may be uneven.
        labels: The column of behaviours. A step has the label of its first fix; an empty cell is unknown.
        model: "hybrid", "hsmm", "hmm", "forest", "svm" or "network"; or a pairing such as "svm+hsmm".
        features: Built-in names, the groups "basic" and "context", or your own columns.
        covariates: Columns that drive transitions and durations, or a formula such as
            "~ depth + cosinor(hour, 24)". Classifiers also take them as features.
        step: Thin the trips to this interval, to decode coarser data.
        max_gap: A longer time between fixes is unobserved. By default, three intervals.
        search: How to search the subsets of the features.
        error: Of the positions, as for `HMMM`. Argos fixes are corrected first, unless it is None.

    Raises:
        InputError: If there is nothing to learn from, as with a single class.
    """
    options = Options(labels, features, covariates, step, max_gap, search, checked(seed))
    with progress(None, "Training", "fits") as bar:
        return next(trained_models(corrected_fixes(as_tracks(tracks), error), [model], options, bar.update))


@dataclass(frozen=True)
class Options:
    labels: str
    features: Names | None
    covariates: Names
    step: Duration | None
    max_gap: Duration | None
    search: Search
    seed: int


def parts_of(model: str) -> tuple[str, str | None]:
    """The learner and the state process."""
    learner, plus, process = ALIASES.get(str(model), str(model)).partition("+")
    if learner not in LEARNERS or (plus and process not in ("hmm", "hsmm")):
        raise InputError(
            f"There is no supervised model {model!r}. Give {listed(ALIASES)}, or one of {listed(LEARNERS)}, "
            "alone or followed by '+hmm' or '+hsmm'."
        )
    return learner, process or None


def trained_models(
    tracks: Tracks, models: Sequence[str], options: Options, tick: Callable[[], object]
) -> Iterator[Trained]:
    """Models with the same learner share its fits."""
    tracks = replace(tracks, frame=tracks.frame.copy(deep=False))  # safe from later edits
    prepared = cache(lambda name: _prepared(tracks, LEARNERS[name], options, tick))
    for model, (name, process) in zip(models, [parts_of(model) for model in models], strict=True):
        labels, inputs, tuner = prepared(name)
        learnt = tuner.learn(process)
        yield Trained(
            model=model,
            labels=options.labels,
            states=labels.states,
            features=learnt.features,
            settings=dict(learnt.settings),
            inputs=inputs,
            evidence=learnt.evidence,
            decoder=learnt.decoder,
            scores=scores(learnt.held_out, labels.states),
            confusion=confusion(learnt.held_out, labels.states),
            reliability=reliability(learnt.held_out),
            notes=(*labels.notes, *_notes(tracks, tuner.learner, labels.states, learnt)),
            tracks=tracks,
        )


def _prepared(
    tracks: Tracks, kind: type[Learner], options: Options, tick: Callable[[], object]
) -> tuple[Labels, Inputs, Tuner]:
    frame = tracks.frame
    labels, trip = read_labels(frame, options.labels), np.cumsum(trip_starts(frame)) - 1
    used = np.isin(trip, trip[labels.codes >= 0])
    inputs = _inputs(replace(tracks, frame=frame[used]), kind, options)
    inputs.check_interval(tracks)
    if kind.rounds:  # some of the other trips too, taken at random
        others, turn = np.flatnonzero(~used), np.random.default_rng(options.seed).permutation(trip[-1] + 1)
        used[others[np.argsort(turn[trip[others]], kind="stable")[:MOST_UNLABELLED]]] = True
    steps = inputs.steps(replace(tracks, frame=frame[used]))
    labels = labels.on_steps(labels.codes[used][steps.rows])
    examples = replace(inputs.examples(steps), labels=labels.codes)
    learner = kind(examples, len(labels.states), [name for name, _ in inputs.columns], options.seed)
    return labels, inputs, Tuner(learner, _search(options.search, learner), tick)


def _inputs(labelled: Tracks, learner: type[Learner], options: Options) -> Inputs:
    frame, (covariates, terms) = labelled.frame, _covariates(labelled, options)
    wanted = learner.features if options.features is None else as_names(options.features)
    features = [name for own in wanted for name in GROUPS.get(own, [own])]
    if unknown := [name for name in features if name not in FEATURES and name.removeprefix(OWN) not in frame]:
        raise InputError(
            f"{unknown[0]!r} is neither a feature nor a column. Give 'basic', 'context', {listed(BASIC)}, "
            f"another of the manual's features, or one of {listed(frame.columns, 40)}."
        )
    features = [name if name in FEATURES else OWN + name.removeprefix(OWN) for name in features]
    features += [OWN + name for name in covariates if not learner.additive]
    if not features:
        raise InputError("features is empty. Name at least one, or leave it out.")
    if (
        options.labels in (covariates if terms is None else terms.training)
        or OWN + options.labels in features
    ):
        raise InputError(f"{options.labels!r} holds the labels, so it cannot be a feature or a covariate.")
    features = list(dict.fromkeys(features))
    return Inputs.learn(labelled, features, covariates, terms, options.step, options.max_gap)


def _covariates(labelled: Tracks, options: Options) -> tuple[list[str], Terms | None]:
    names = as_names(options.covariates)
    if len(names) == 1 and names[0].lstrip().startswith("~"):
        terms = Terms.learn(names[0], labelled)
        return terms.names, terms
    check_columns(labelled.frame, names, "covariates")
    return names, None


def as_names(names: Names | None) -> list[str]:
    return [] if names is None else list(dict.fromkeys(map(str, names if is_list_like(names) else [names])))


def _search(wanted: str, learner: Learner) -> str:
    count, kinds = len(set(learner.names)), list(SEARCHES)
    if wanted == "auto":
        simpler = kinds[kinds.index(learner.search) :]
        return next(kind for kind in simpler if kind == "none" or count <= SEARCH_LIMITS[kind][0])
    if wanted not in kinds:
        raise InputError(f"search is 'auto' or one of {listed(kinds)}; not {wanted!r}.")
    if wanted != "none" and count > SEARCH_LIMITS[wanted][1]:
        raise InputError(
            f"search={wanted!r} takes up to {SEARCH_LIMITS[wanted][1]} features, and there are {count}. "
            "Name fewer with features=, or choose a simpler search."
        )
    return wanted


def _notes(tracks: Tracks, learner: Learner, states: Sequence[Any], learnt: Learnt) -> Iterator[str]:
    examples = learner.examples
    labels, trip = examples.labels[examples.labelled], examples.trip[examples.labelled]
    bouts = np.bincount(labels[first_of_each(labels) | first_of_each(trip)])
    for state, count in zip(states, bouts.tolist(), strict=True):
        if count < FEWEST_BOUTS:
            found = "a single bout" if count == 1 else f"only {count} bouts"
            yield f"{state!r} has {found}, too few to learn its durations or to judge its scores"
    durations = learnt.decoder.chain.durations if learnt.decoder.chain else []
    for state, count, duration in zip(states, bouts, durations, strict=False):
        if duration.bouts < FEWEST_BOUTS <= count:
            yield f"too few bouts of {state!r} were seen to begin and end, so its durations are exponential"
    if trip[0] == trip[-1]:
        yield "with one labelled trip, parts of it were held out, so the scores are optimistic"
    if learner.rounds and len(labels) < len(examples):
        unlabelled = counted(len(examples) - len(labels), "unlabelled step")
        if learnt.used_unlabelled:
            yield f"the densities were fitted to {unlabelled} too"
        else:
            yield f"the densities leave out {unlabelled}, which would not have helped"
    if tracks.corrected:
        yield "positions were corrected for their errors"
    elif has_argos_errors(tracks.frame):
        yield "Argos fixes taken as exact, as error=None asks"
