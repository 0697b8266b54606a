"""What reports of decoded states share."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.dwell_times import decoded_survival, fitted_survival
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.histograms import histogram
from movejax.fitting.description.jitter import Jitter, diagnose, diagnose_decoded
from movejax.fitting.description.measures import percent
from movejax.fitting.description.portraits import Portrait, portraits
from movejax.fitting.results.summary import size_of
from movejax.models.rows import Rows
from movejax.report.pages.subject import Plots, Subject, Table
from movejax.report.panels import Panel
from movejax.report.plots.histograms import dwell_panel, histogram_panel
from movejax.report.plots.maps import map_panels
from movejax.report.plots.timelines import timeline_panels
from movejax.tracks.wording import listed


class StatesSubject(Subject):
    overview = ("map", "histograms", "states")

    @property
    @abstractmethod
    def decoded(self) -> Decoded: ...

    @property
    def fitted(self) -> Fitted | None:
        """The model of the observed variables, if there is one to draw over them."""
        return None

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.decoded.labels

    @property
    def facts(self) -> list[str]:
        return data_facts(self.decoded.rows)

    @property
    def notes(self) -> Sequence[str]:
        return self.decoded.rows.notes

    @cached_property
    def jitter(self) -> list[Jitter]:
        return diagnose(self.fitted) if self.fitted else diagnose_decoded(self.decoded)

    @cached_property
    def portraits(self) -> list[Portrait]:
        return portraits(self.decoded, [own.state for own in self.jitter])

    @property
    def plots(self) -> Plots:
        return self.state_plots()

    def state_plots(self) -> Plots:
        decoded, chosen, bouts = self.decoded, self._chosen(), self.decoded.bouts
        plots: Plots = {}
        if decoded.rows.tracks is not None and not np.isnan(decoded.rows.positions[0][chosen]).all():
            plots["map"] = lambda: map_panels(decoded, chosen)
        plots |= {"states": lambda: timeline_panels(decoded, chosen), "histograms": self._histograms}
        if not (bouts.began_earlier | bouts.cut_short).all():
            plots["dwell"] = self._dwell
        return plots

    def caption(self, kind: str) -> str:
        if kind == "map" and self.decoded.fixes is not None:
            return "The track is corrected for error. Grey dots are raw fixes, and crosses implausible ones."
        if kind == "histograms" and not (self.fitted and self.fitted.has_densities):
            return "Each bar is shared out among the states by their probabilities."
        return "" if kind == "dwell" and not self.fitted else super().caption(kind)

    def shares_by_track(self) -> list[Table]:
        decoded, rows = self.decoded, self.decoded.rows
        firsts = np.flatnonzero(rows.track_starts)
        if len(firsts) < 2:
            return []
        totals = np.add.reduceat(decoded.probabilities * decoded.seen, firsts, 1)
        shares = totals / np.where(totals.any(0), totals.sum(0), np.nan)
        table = pd.DataFrame(shares.T, pd.Index(list(rows.ids[firsts]), name="track"), self.state_names)
        table.insert(0, "observed rows", np.add.reduceat(decoded.seen.astype(int), firsts))
        return [
            Table.of("Time in each state, by track", table, formats=dict.fromkeys(self.state_names, percent))
        ]

    def _chosen(self) -> np.ndarray:
        """The rows of the tracks that were asked for."""
        ids = self.decoded.rows.ids
        if self.track is None:
            return np.ones(len(ids), bool)
        names = ids.categories.astype(str)
        return names.isin(chosen_ids(self.track, list(names[np.unique(ids.codes)])))[ids.codes]

    def _histograms(self) -> list[Panel]:
        decoded = self.decoded
        return [
            histogram_panel(decoded, histogram(decoded, own, self.fitted))
            for own in decoded.variables.values()
        ]

    def _dwell(self) -> list[Panel]:
        observed = decoded_survival(self.decoded)
        expected = fitted_survival(self.fitted, observed.shape[1]) if self.fitted else None
        return [dwell_panel(self.decoded, observed, expected)]


def data_facts(rows: Rows) -> list[str]:
    facts = size_of(rows)
    if rows.has_times:
        days = dict.fromkeys(f"{time:%Y-%m-%d}" for time in rows.frame["time"].agg(["min", "max"]).dropna())
        facts.append(" to ".join(days))
    return facts


def chosen_ids(track: Any, present: list[str]) -> list[str]:
    several = isinstance(track, Iterable) and not isinstance(track, str)
    wanted = list(dict.fromkeys(str(own) for own in (track if several else [track])))
    if (unknown := [own for own in wanted if own not in present]) or not wanted:
        raise InputError(f"There is no track {listed(unknown) or 'named'}. The ids are {listed(present)}.")
    return wanted
