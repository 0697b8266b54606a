"""The reports of a trained model and of a comparison of models."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.jitter import Jitter
from movejax.fitting.description.measures import number, percent
from movejax.models.rows import Rows
from movejax.report.pages.states import StatesSubject
from movejax.report.pages.subject import Check, Level, Plots, Subject, Table, refuse_choice
from movejax.report.plots.scores import calibration_panel, confusion_panel, score_panel
from movejax.tracks.wording import counted

WEAK = 0.6  # a behaviour's recall or precision
MISCALIBRATED = 0.08
CHANCE = 0.02  # a gain in accuracy that is none
SCORES = {
    "accuracy": "accuracy",
    "mean_state_accuracy": "accuracy per state",
    "macro_f1": "macro F1",
    "segment_f1": "segment F1",
    "calibration_error": "calibration error",
}
BY_STATE = {"precision": "precision", "recall": "recall", "f1": "F1", "segment_f1": "segment F1"}


class TrainedSubject(StatesSubject):
    overview = ("map", "confusion", "states")

    @property
    def title(self) -> str:
        return f"Trained {self.result.model} model of {self.result.labels}"

    @cached_property
    def decoded(self) -> Decoded:
        steps, path, probabilities = self.result.decoded(self.data)
        rows = replace(Rows.of_tracks(steps.tracks), starts=steps.timeline.starts | np.roll(path < 0, 1))
        return Decoded(rows, self.result.states, np.nan_to_num(probabilities), path)

    @cached_property
    def jitter(self) -> list[Jitter]:
        """The states are the user's own."""
        return []

    def examine(self) -> list[Check]:
        caveat = "The held-out trips also served for tuning, so mj.evaluate will score a little lower."
        return [*score_checks(self.result.scores, self.result.confusion), Check(Level.NOTE, "Scores", caveat)]

    @property
    def plots(self) -> Plots:
        return super().plots | {
            "confusion": lambda: [confusion_panel("Confusion", self.result.confusion)],
            "calibration": lambda: [calibration_panel("Calibration", self.result.reliability)],
        }

    @property
    def tables(self) -> list[Table]:
        effort = self.result.effort()
        features = f"It reads {', '.join(self.result.features)}."
        return [
            by_behaviour("Held-out scores by behaviour", self.result.scores, self.labels),
            Table.of("Decoded hours", effort, formats=dict.fromkeys(map(str, effort), "{:,.1f}".format)),
            Table.of("Parameters", self.result.estimates, features),
        ]

    @property
    def notes(self) -> Sequence[str]:
        return list(dict.fromkeys([*super().notes, *self.result.notes]))


class EvaluationSubject(Subject):
    overview = ("scores", "confusion")

    @cached_property
    def ranked(self) -> pd.DataFrame:
        return pd.DataFrame(self.result).sort_values("accuracy", ascending=False, kind="stable")

    @property
    def title(self) -> str:
        return f"{counted(len(self.result), 'model')} on trips held out"

    @property
    def facts(self) -> list[str]:
        return [self.result.notes[0], f"behaviours: {', '.join(map(str, self.labels))}"]

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.result.states

    def examine(self) -> list[Check]:
        best, *others = self.ranked.index
        checks = score_checks(self.ranked.loc[best], self.result.confusion[best], f"The best model, {best},")
        if others:
            close = [name for name in others if not self.ranked.loc[name, "p_value"] < 0.05]
            text = (
                f"It is not clearly better than {', '.join(close)}."
                if close
                else "It beats each of the others."
            )
            checks.append(Check(Level.NOTE, "Comparison", f"{best} has the highest accuracy. {text}"))
        return checks

    @property
    def plots(self) -> Plots:
        refuse_choice(self)
        result, models = self.result, self.ranked.index
        titles = {"accuracy": "Accuracy", "segment_f1": "Segment F1"}
        return {
            "scores": lambda: [
                score_panel(title, {name: result.by_split.loc[name, score].to_numpy() for name in models})
                for score, title in titles.items()
            ],
            "confusion": lambda: [
                confusion_panel(f"Confusion: {name}", result.confusion[name]) for name in models
            ],
            "calibration": lambda: [
                calibration_panel(f"Calibration: {name}", result.reliability[name]) for name in models
            ],
        }

    @property
    def tables(self) -> list[Table]:
        table, best = (
            self.ranked[[*SCORES, "p_value"]].rename(columns=SCORES | {"p_value": "p"}),
            self.ranked.iloc[0],
        )
        note = "p tests accuracy against the best model's. It is optimistic, since splits share trips."
        pooling = "Means over the splits. The checks and the confusion plots pool their steps instead."
        formats = dict.fromkeys(SCORES.values(), _tenths) | {"p": lambda value: number(value, 2)}
        return [
            Table.of("Scores", table, note, formats),
            by_behaviour(f"By behaviour: {best.name}", best, self.labels)._replace(note=pooling),
        ]

    @property
    def notes(self) -> Sequence[str]:
        return self.result.notes[1:]


def score_checks(scores: pd.Series, confusion: pd.DataFrame, subject: str = "The model") -> list[Check]:
    counts = confusion.to_numpy(float)
    if not counts.sum():
        return [Check(Level.CAUTION, "Accuracy", "No labelled step could be held out. Label more trips.")]
    baseline = counts.sum(1).max() / counts.sum()
    text = (
        f"{subject} decodes {_tenths(scores['accuracy'])} of held-out steps rightly; "
        f"always naming the commonest behaviour would give {_tenths(baseline)}."
    )
    useless = scores["accuracy"] < baseline + CHANCE and scores["mean_state_accuracy"] < 1 / len(counts) + 0.1
    checks = [Check(Level.FAULT if useless else Level.GOOD, "Accuracy", text)]
    for state, label in enumerate(confusion.index):
        right, labelled, decoded = counts[state, state], counts[state].sum(), counts[:, state].sum()
        if right < WEAK * labelled:
            mistaken = confusion.columns[
                np.where(np.arange(len(counts)) == state, -1, counts[state]).argmax()
            ]
            text = f"Only {percent(right / labelled)} of {label} is found; most misses are {mistaken}."
            checks.append(Check(Level.CAUTION, "Recall", text))
        elif right < WEAK * decoded:
            text = f"Only {percent(right / decoded)} of what is decoded as {label} is labelled so."
            checks.append(Check(Level.CAUTION, "Precision", text))
    error = scores["calibration_error"]
    text = f"Its probabilities are off by {100 * error:.1f} percentage points on average."
    return [*checks, Check(Level.CAUTION if error > MISCALIBRATED else Level.GOOD, "Calibration", text)]


def by_behaviour(title: str, scores: pd.Series, labels: Sequence[Hashable]) -> Table:
    columns = {
        name: [scores.get(f"{score}[{label}]", np.nan) for label in labels]
        for score, name in BY_STATE.items()
    }
    table = pd.DataFrame(columns, pd.Index(labels, name="behaviour"))
    return Table.of(title, table, formats=dict.fromkeys(columns, _tenths))


def _tenths(share: float) -> str:
    return f"{share:.1%}" if np.isfinite(share) else "–"
