"""Compare supervised models on trips that none of them has seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.measurement.correction import corrected_fixes
from movejax.fitting.progress import progress
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.results.summary import paragraphs
from movejax.fitting.seeds import checked, generator
from movejax.supervised.inputs import as_tracks
from movejax.supervised.labels import FEWEST_STEPS, Labels, TooFewLabels, read_labels
from movejax.supervised.scores import Outcome, confusion, paired_p_value, reliability, scores
from movejax.supervised.sharing import shared_out
from movejax.supervised.splits import Groups, Splits, draw_splits, split_groups
from movejax.supervised.trained import Trained
from movejax.supervised.training import Names, Options, Search, as_names, parts_of, trained_models
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration
from movejax.tracks.fix_errors import ErrorOption
from movejax.tracks.wording import counted

MODELS = ("hybrid", "hsmm", "hmm", "forest", "svm", "network")
SUMMARY = ("accuracy", "accuracy_sd", "mean_state_accuracy", "macro_f1", "segment_f1")


class Evaluation(Presentable, pd.DataFrame):  # ty: ignore[incompatible-method-override, incompatible-property-override]
    """A row for each model. Scores are fractions, pooled over a split's test steps and averaged over splits.

    Attributes:
        by_split: The scores, by model and split.
        confusion: For each model, counts of steps over all splits. `reliability` is likewise by model.
        tests: For each pair of models, the p-value of their difference in accuracy.
    """

    _metadata = ["states", "notes", "by_split", "confusion", "reliability", "tests"]
    states: tuple[Any, ...]
    notes: tuple[str, ...]
    by_split: pd.DataFrame
    confusion: dict[str, pd.DataFrame]
    reliability: dict[str, pd.DataFrame]
    tests: pd.DataFrame

    def __repr__(self) -> str:
        overall = self[[*SUMMARY, "duration", "calibration_error"]] * 100
        names = ["accuracy", "SD", "per state", "macro F1", "segment F1", "duration", "calibration"]
        overall = overall.set_axis(names, axis=1).assign(p=self["p_value"].map("{:.4f}".format, "ignore"))
        by_state = {
            title: self[[f"{name}[{state}]" for state in self.states]].set_axis(list(self.states), axis=1)
            * 100
            for title, name in (("F1 by step", "f1"), ("F1 by segment", "segment_f1"))
        }
        tables = [
            table.rename_axis(None).to_string(float_format="{:.1f}".format, na_rep="-")
            for table in (overall, pd.concat(by_state, axis=1))
        ]
        sentences = [
            "Scores are percentages; for duration and calibration, lower is better. p tests accuracy against "
            "the best model's, and is optimistic, since splits share trips.",
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n\n".join([*tables, paragraphs(sentences)])


def evaluate(
    tracks: Any,
    labels: str,
    *,
    models: Names = MODELS,
    splits: Splits = 20,
    by: str = "trip",
    features: Names | None = None,
    covariates: Names = (),
    step: Duration | None = None,
    max_gap: Duration | None = None,
    search: Search = "auto",
    error: ErrorOption = "auto",
    seed: int = 0,
) -> Evaluation:
    """Train each model on half of the labelled trips and score it on the rest, many times over.

    A long evaluation shares its splits among processes, which changes no score.

    Args:
        models: Their names, as for `train`, whose other options these are.
        splits: How many random halves to draw, or the names of the test trips of each split.
        by: Keep together the trips that share this column, such as "vessel" or "id".
    """
    models = as_names(models)
    if not [parts_of(model) for model in models]:
        raise InputError("models is empty. Name at least one, or leave it out.")
    tracks = corrected_fixes(as_tracks(tracks), error)
    known = read_labels(tracks.frame, labels)
    spelt = pd.Series(known.states, dtype=object).array.take(known.codes, allow_fill=True)
    tracks = replace(tracks, frame=tracks.frame.assign(**{labels: spelt}))
    options = Options(labels, features, covariates, step, max_gap, search, checked(seed))
    groups = split_groups(tracks.frame, by, known.codes >= 0)
    drawn, outcomes = draw_splits(groups, splits, seed, by), {}

    distinct = list(dict.fromkeys(drawn))
    with progress(len(distinct), "Evaluating", "splits") as bar:
        job = partial(_split_outcomes, tracks, groups, known, models, options)
        for own in shared_out(job, distinct, len(tracks)):
            outcomes |= own
            bar.update()

    kept = [number for number, names in enumerate(drawn) if (models[0], names) in outcomes]
    lacking = f"lack two classes and {FEWEST_STEPS} labelled steps to train on, or a labelled step to test"
    if not kept:
        raise InputError(f"All the splits {lacking}. Label each behaviour in several trips.")
    notes = [f"{counted(len(kept), 'split')} by {by}, {len(distinct)} of them distinct", *known.notes]
    notes += [f"{len(drawn) - len(kept)} more {lacking}"] * (len(kept) < len(drawn))
    notes += [
        f"{state!r} occurs in only one {by}, so it is never both learnt and tested"
        for code, state in enumerate(known.states)
        if groups.rows[known.codes == code].nunique() == 1
    ]
    by_model = {model: {number: outcomes[model, drawn[number]] for number in kept} for model in models}
    return _table(by_model, known.states, tuple(notes), seed)


def _split_outcomes(
    tracks: Tracks, groups: Groups, known: Labels, models: list[str], options: Options, names: frozenset[str]
) -> dict[tuple[str, frozenset[str]], Outcome]:
    """By model and split. Empty if the split has too little to learn from or to test."""
    tested, outcomes = groups.rows.isin(list(names)), {}
    training, testing = (replace(tracks, frame=tracks.frame[rows]) for rows in (~tested, tested))
    with suppress(TooFewLabels):
        for trained in trained_models(training, models, options, lambda: None):
            outcomes[trained.model, names] = _outcome(trained, testing, known, tested)
    return {key: outcome for key, outcome in outcomes.items() if len(outcome.true)}


def _outcome(trained: Trained, testing: Tracks, known: Labels, rows: np.ndarray) -> Outcome:
    """The model sees the test trips without their labels. It may know fewer states than they have."""
    unlabelled = replace(testing, frame=testing.frame.drop(columns=trained.labels))
    decoded = trained.on_steps(trained.inputs.steps(unlabelled))
    codes, true = np.array([known.states.index(state) for state in trained.states]), known.codes[rows]
    probabilities = np.zeros((len(known.states), len(true)))
    probabilities[codes] = decoded.probabilities
    series = true, codes[decoded.state], probabilities, decoded.steps.timeline.starts, decoded.hours
    return Outcome.of((true >= 0) & (decoded.hours > 0), *series)


def _table(
    outcomes: dict[str, dict[int, Outcome]], states: Sequence[Any], notes: tuple[str, ...], seed: int
) -> Evaluation:
    each = {
        (model, at): scores(own, states) for model, splits in outcomes.items() for at, own in splits.items()
    }
    by_split = pd.DataFrame(each).T.rename_axis(["model", "split"])
    pooled = {
        model: Outcome(*(np.concatenate(series, -1) for series in zip(*splits.values(), strict=True)))
        for model, splits in outcomes.items()
    }
    confusions = {model: confusion(own, states) for model, own in pooled.items()}

    means, accuracy = by_split.groupby("model", sort=False).mean(), by_split["accuracy"]
    tests = pd.DataFrame(np.nan, means.index, means.index.rename(None))
    for first, second in combinations(outcomes, 2):
        differences = (accuracy[first] - accuracy[second]).to_numpy()
        tests.loc[first, second] = tests.loc[second, first] = paired_p_value(differences, generator(seed))
    means.insert(1, "accuracy_sd", accuracy.groupby("model").std())
    means.insert(list(means).index("calibration_error") + 1, "p_value", tests[means["accuracy"].idxmax()])
    cells = [f"confusion[{true},{decoded}]" for true in states for decoded in states]
    counts = pd.DataFrame(
        [own.to_numpy().ravel() for own in confusions.values()], means.index, pd.Index(cells)
    )

    table = Evaluation(pd.concat([means, counts], axis=1))
    table.states, table.notes, table.by_split, table.tests = tuple(states), notes, by_split, tests
    table.confusion = confusions
    table.reliability = {model: reliability(own) for model, own in pooled.items()}
    return table
