"""From tracks to the arrays that a supervised model learns from and decodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.supervised.labels import UNLABELLED, check_columns
from movejax.supervised.terms import Terms
from movejax.tracks import Tracks, read_tracks
from movejax.tracks.cells import label
from movejax.tracks.durations import Duration, about, parse_duration
from movejax.tracks.features import FEATURES, Motion
from movejax.tracks.steps import GAP_INTERVALS, HOUR, Steps, located_fixes
from movejax.tracks.timeline import check_order
from movejax.tracks.trips import trip_keys
from movejax.tracks.wording import listed

OWN = "column:"  # marks a feature that is the user's column, which may be named like one of ours
COARSEST_RATIO = 2
# A clock's jitter must not decide whether fixes at twice the interval are refused.
JITTER = 1.02
# The median interval of a shorter trip says little.
FEWEST_JUDGED_FIXES = 10
MOST_LEVELS = 30
LARGEST_VALUE = 1e30  # so that sums of squares stay finite


@dataclass(frozen=True)
class Examples:
    """Steps, in order of trip and time. They are on the last axis."""

    features: np.ndarray  # [columns, steps]; NaN where missing
    covariates: np.ndarray  # [columns, steps]; standardised, and 0 where missing
    lengths: np.ndarray  # in the model's intervals
    starts: np.ndarray  # true where a stretch begins
    after_gap: np.ndarray  # true where that is in the course of a trip
    trip: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, steps: np.ndarray) -> Self:
        """Whole stretches, or their beginnings."""
        return type(self)(*(getattr(self, field.name)[..., steps] for field in fields(self)))

    @property
    def labelled(self) -> np.ndarray:
        return self.labels != UNLABELLED

    def without_labels(self, steps: np.ndarray) -> Self:
        return replace(self, labels=np.where(steps, UNLABELLED, self.labels))


@dataclass(frozen=True)
class Inputs:
    """What a model reads from tracks, as settled in training."""

    features: list[str]
    covariates: list[str]
    levels: dict[str, list[str]]  # of the user's columns that hold text; each gets a column of 0 and 1
    centres: np.ndarray  # of the covariates
    spreads: np.ndarray
    interval_us: int
    max_gap_us: int
    known_unit: bool
    terms: Terms | None = None  # if the covariates are those of a formula

    @classmethod
    def learn(
        cls,
        tracks: Tracks,
        features: Sequence[str],
        covariates: Sequence[str],
        terms: Terms | None,
        step: Duration | None,
        max_gap: Duration | None,
    ) -> Self:
        frame, typical = _with_terms(tracks, terms), located_fixes(tracks.frame)[1].median_interval
        if np.isnan(typical):
            raise InputError("No labelled trip has two fixes, so there is no step. Check id= and trip=.")
        interval = round(typical) if step is None else parse_duration(step, "step")
        own = _own_columns(features, covariates)
        levels = {name: _levels(frame[name]) for name in own if frame[name].dtype.kind not in "biuf"}
        values = pd.DataFrame(dict(enumerate(_columns(frame, covariates, levels))))
        centres, spreads = values.mean().to_numpy(), values.std(ddof=0).to_numpy()
        for name in own:
            if not frame[name].count():
                raise InputError(f"Column {name!r} is empty on the labelled trips. Leave it out.")
        return cls(
            list(features),
            list(covariates),
            levels,
            centres,
            np.where(spreads > 0, spreads, 1),
            interval,
            _longest_step(max_gap, interval, GAP_INTERVALS * interval),
            tracks.unit is not None,
            terms,
        )

    @property
    def columns(self) -> list[tuple[str, str]]:
        """For each row of `Examples.features`, its feature and its own name."""
        return [
            (name, own)
            for name in self.features
            for own in ([name] if name in FEATURES else self._expanded(name.removeprefix(OWN)))
        ]

    @property
    def covariate_columns(self) -> list[str]:
        return [own for name in self.covariates for own in self._expanded(name)]

    def own_columns(self, tracks: Tracks) -> pd.DataFrame:
        """What the model reads besides times and positions, for each row."""
        frame, names = _with_terms(tracks, self.terms), _own_columns(self.features, self.covariates)
        check_columns(frame, names, "this model, which was trained with it")
        return frame[names]

    def _expanded(self, column: str) -> list[str]:
        return [f"{column}={level}" for level in self.levels[column]] if column in self.levels else [column]

    def steps(self, tracks: Tracks, max_gap: Duration | None = None) -> Steps:
        if (tracks.unit is not None) != self.known_unit:
            raise InputError(
                f"Only {'the training' if self.known_unit else 'these'} tracks have a known unit of length, "
                "so speeds cannot be compared. Read planar coordinates with crs= (--crs)."
            )
        self.check_interval(tracks)
        return Steps.of(tracks, self.interval_us, _longest_step(max_gap, self.interval_us, self.max_gap_us))

    def examples(self, steps: Steps) -> Examples:
        frame, motion = self.own_columns(steps.tracks).iloc[steps.rows], Motion(steps)
        features = np.empty((len(self.columns), len(steps)), np.float32)
        rows = iter(features)
        for name in self.features:
            own = name.removeprefix(OWN)
            for values in (
                [FEATURES[name](motion)] if name in FEATURES else _columns(frame, [own], self.levels)
            ):
                next(rows)[:] = values
        covariates = np.vstack([np.empty((0, len(steps))), *_columns(frame, self.covariates, self.levels)])
        return Examples(
            features,
            np.nan_to_num((covariates - self.centres[:, None]) / self.spreads[:, None]),
            steps.hours * (HOUR / self.interval_us),
            steps.starts,
            steps.after_gap,
            steps.trip,
            np.full(len(steps), UNLABELLED),
        )

    def check_interval(self, tracks: Tracks) -> None:
        rows, trips = located_fixes(tracks.frame)
        limit = COARSEST_RATIO * JITTER * self.interval_us
        coarse = (trips.median_interval_by_track > limit) & (np.bincount(trips.track) >= FEWEST_JUDGED_FIXES)
        if trips.median_interval > limit:
            which, typical, otherwise = "These fixes", trips.median_interval, ""
        elif coarse.any():
            names = tracks.frame[trip_keys(tracks.frame)].iloc[rows[trips.starts][coarse]].to_numpy(str)
            which = f"The fixes of {listed(map(' '.join, names), 4)}"
            typical, otherwise = trips.median_interval_by_track[coarse].max(), ", or leave those trips out"
        else:
            return
        number, unit = about(typical / 1e6).split()
        step = f"{float(f'{float(number):.2g}'):g}{unit}"
        raise InputError(
            f"{which} are typically {about(typical / 1e6)} apart, over {COARSEST_RATIO} times the model's "
            f"interval of {about(self.interval_us / 1e6)}, and speeds and turns change with the interval. "
            f"Train with step={step!r} (--step {step}), which thins the labelled trips{otherwise}."
        )


def as_tracks(data: Any) -> Tracks:
    tracks = data if isinstance(data, Tracks) else read_tracks(data)
    if not tracks.has_times:
        raise InputError(
            "These tracks have no times, which speeds and durations need. "
            "Name the time column with time= (--time)."
        )
    if tracks.fixes is not None:
        raise InputError(
            "These tracks were regularised, so interpolated rows would pass for fixes, and gaps for effort. "
            "Leave out regularize, since uneven fixes are fine; train(step=) thins to a longer interval."
        )
    if not tracks.frame["x"].count():
        raise InputError("There are no fixes. Check any filter applied to the tracks.")
    check_order(tracks.frame)
    return tracks


def _with_terms(tracks: Tracks, terms: Terms | None) -> pd.DataFrame:
    return tracks.frame if terms is None else tracks.frame.assign(**terms.of(tracks))


def _own_columns(features: Sequence[str], covariates: Sequence[str]) -> list[str]:
    own = [name.removeprefix(OWN) for name in features if name not in FEATURES]
    return list(dict.fromkeys([*own, *covariates]))


def _longest_step(max_gap: Duration | None, interval: int, default: int) -> int:
    longest = default if max_gap is None else parse_duration(max_gap, "max_gap")
    if longest < interval:
        raise InputError(
            f"max_gap={max_gap!r} is below the interval of {about(interval / 1e6)}, "
            "so most steps would be gaps. Give a longer one."
        )
    return longest


def _levels(column: pd.Series) -> list[str]:
    levels = sorted({str(label(value)) for value in column.dropna().unique()})
    if column.dtype.kind in "Mm" or len(levels) > MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} holds neither numbers nor up to {MOST_LEVELS} categories. "
            "Turn it into numbers, or leave it out."
        )
    return levels


def _columns(frame: pd.DataFrame, names: Sequence[str], levels: dict[str, list[str]]) -> Iterator[np.ndarray]:
    """A category that training never saw counts as missing."""
    for name in names:
        column = frame[name]
        if name in levels:
            codes, distinct = pd.factorize(column)
            spelt = [str(label(value)) for value in distinct]
            known = pd.Index(levels[name]).get_indexer([*spelt, None])[codes]
            yield from (np.where(known < 0, np.nan, known == level) for level in range(len(levels[name])))
        elif column.dtype.kind in "biuf" or not column.count():
            values = column.to_numpy(float, na_value=np.nan)
            if (np.abs(values) > LARGEST_VALUE).any():
                raise InputError(
                    f"Column {name!r} has an infinite or huge value. Mend it, or leave it empty."
                )
            yield values
        else:
            raise InputError(f"Column {name!r} held numbers in training, and here holds text. Mend it.")
