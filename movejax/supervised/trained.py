"""A trained model, and what it says of tracks."""

import warnings
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from movejax.fitting.measurement.correction import corrected_fixes
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.saving import Saveable
from movejax.models.rows import Rows
from movejax.supervised import effort, stays, summary
from movejax.supervised.decoder import Decoder
from movejax.supervised.inputs import Inputs, as_tracks
from movejax.supervised.labels import read_labels
from movejax.supervised.learners import Evidence
from movejax.supervised.storing import from_plain, to_plain
from movejax.tracks import Tracks
from movejax.tracks.durations import Duration, as_timedelta
from movejax.tracks.fix_errors import has_argos_errors
from movejax.tracks.steps import HOUR, Steps


class Decoded(NamedTuple):
    """For each row of the tracks."""

    steps: Steps
    state: np.ndarray  # from 0; -1 in a gap. A trip's last fix repeats the step that arrives there
    probabilities: np.ndarray  # [states, rows]

    @property
    def hours(self) -> np.ndarray:
        """Observed until the next fix."""
        return np.where(self.steps.covering >= 0, self.steps.timeline.to_next / HOUR, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Presentable, Saveable, kind="trained"):
    """What `train` returns.

    Attributes:
        model: Its name, such as "hybrid".
        labels: The column that it learnt from.
        states: The names of the behaviours, sorted.
        features: Those that it uses, and `settings` those that tuning chose.
        scores: With `confusion` and `reliability`, on trips held out within training. These also
            served to tune and calibrate, so they are a little optimistic; `evaluate` is not.
        tracks: The training tracks.
    """

    model: str
    labels: str
    states: tuple[Any, ...]
    features: tuple[str, ...]
    settings: dict[str, Any]
    notes: tuple[str, ...]
    scores: pd.Series
    confusion: pd.DataFrame
    reliability: pd.DataFrame
    inputs: Inputs
    evidence: Evidence
    decoder: Decoder
    tracks: Tracks

    @property
    def interval(self) -> pd.Timedelta:
        """The time between fixes that the model is for."""
        return as_timedelta(self.inputs.interval_us)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Transitions and chosen families. Those are of (y − offset) / width, with a duration y in hours."""
        return summary.estimates(self)

    def decode(self, tracks: Any = None, *, max_gap: Duration | None = None) -> pd.DataFrame:
        """For each fix, the `state` of the step that leaves it, calibrated probabilities, and its `hours`.

        A fix that is followed by a gap has no state and no hours. Nor has one in a stay of an hour within
        100 m, unless the labelled trips have such a stay. Finer tracks are thinned to the model's interval,
        and each fix takes the state of the step that covers it.

        Raises:
            InputError: If the fixes are over twice as far apart as the model's.
        """
        decoded = self.decoded(tracks, max_gap)
        # Whole numbers take a type that can be missing, or a gap would turn them all into decimals.
        names = pd.Series(self.states)
        names = names.convert_dtypes() if names.dtype.kind in "ib" else names
        state = names.array.take(decoded.state, allow_fill=True)
        by_state = {f"p_{name}": own for name, own in zip(self.states, decoded.probabilities, strict=True)}
        columns: dict[str, Any] = {"state": state, **by_state, "hours": decoded.hours}
        return Rows.of_tracks(decoded.steps.tracks).table(columns, keep=True)

    def bouts(self, tracks: Any = None, *, max_gap: Duration | None = None) -> pd.DataFrame:
        """Each bout's trip, state, start, end and duration. A gap is a bout of the state "unobserved"."""
        decoded = self.decoded(tracks, max_gap)
        return effort.bouts(decoded.steps, decoded.state, self.states)

    def effort(self, tracks: Any = None, *, max_gap: Duration | None = None) -> pd.DataFrame:
        """Hours of each behaviour, and unobserved, by trip. A row adds up to the trip's duration."""
        decoded = self.decoded(tracks, max_gap)
        return effort.hours_by_trip(decoded.steps, decoded.state, self.states)

    def decoded(self, tracks: Any = None, max_gap: Duration | None = None) -> Decoded:
        if tracks is not None:
            as_exact = has_argos_errors(self.tracks.frame) and not self.tracks.corrected
            tracks = corrected_fixes(as_tracks(tracks), None if as_exact else "auto")
        steps = self.inputs.steps(self.tracks if tracks is None else tracks, max_gap)
        # Users ask for states, bouts and effort in turn, and may edit the tracks in between.
        frame, latest = steps.tracks.frame, self._latest
        read = pd.concat([frame[["time", "x", "y"]], self.inputs.own_columns(steps.tracks)], axis=1)
        key = steps.tracks.crs, steps.tracks.geographic, steps.timeline.starts.tobytes(), steps.rows.tobytes()
        if not (latest and latest[0] == key and latest[1].equals(read)):
            latest[:] = key, read, self.on_steps(self._without_unknown_stays(steps))
        own, state, probabilities = latest[2]
        return Decoded(replace(own, tracks=steps.tracks), state.copy(), probabilities.copy())

    def on_steps(self, steps: Steps) -> Decoded:
        """With a state for every one of these steps."""
        path, probabilities = self._by_step(steps)
        step = np.where(steps.timeline.ends, np.roll(steps.covering, 1), steps.covering)
        missing = np.full((len(self.states), 1), np.nan)
        return Decoded(steps, np.append(path, -1)[step], np.hstack([probabilities, missing])[:, step])

    @cached_property
    def _latest(self) -> list[Any]:
        return []

    def _without_unknown_stays(self, steps: Steps) -> Steps:
        if not self.inputs.known_unit:
            return steps
        staying = stays.in_stays(steps, self.inputs.interval_us)
        if not staying.any() or self._knows_stays:
            return steps
        warnings.warn(
            f"The tracks stay within {1000 * stays.WIDTH_KM:.0f} m for {steps.hours[staying].sum():,.1f} "
            "hours in all, as in port. No labelled trip has such a stay, so that time counts as unobserved. "
            "To have it decoded, label one.",
            stacklevel=4,
        )
        return stays.as_gaps(steps, staying)

    @cached_property
    def _knows_stays(self) -> bool:
        steps, labels = self.inputs.steps(self.tracks), read_labels(self.tracks.frame, self.labels)
        return bool((labels.codes[steps.rows] >= 0)[stays.in_stays(steps, self.inputs.interval_us)].any())

    def _by_step(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        if not len(steps):
            return np.zeros(0, int), np.zeros((len(self.states), 0))
        examples, decoder = self.inputs.examples(steps), self.decoder
        log_scores = self.evidence.log_scores(examples.features)
        probabilities = decoder.calibrate(decoder.probabilities(examples, log_scores))
        return decoder.path(examples, log_scores), probabilities

    def __repr__(self) -> str:
        return summary.describe(self)

    def saved(self) -> dict[str, Any]:
        return {field.name: to_plain(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        tuples: dict[str, Any] = {name: tuple(content[name]) for name in ("states", "features", "notes")}
        return cls(**{name: from_plain(value) for name, value in content.items()} | tuples)
