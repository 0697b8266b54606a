"""The report of draws from a posterior."""

from functools import cached_property

import numpy as np
import pandas as pd

from movejax.fitting.bayes.draws import unwrapped
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.results.fit import Fit
from movejax.report.pages.custom import by_array
from movejax.report.pages.fit import FitSubject
from movejax.report.pages.subject import Check, Level, Plots, Subject, Table, refuse_choice
from movejax.report.panels import Panel
from movejax.report.plots.traces import trace_panels
from movejax.tracks.wording import counted


class PosteriorSubject(Subject):
    """The draws alone, as of a custom model."""

    overview = ("traces",)

    @property
    def title(self) -> str:
        return f"Posterior of {self.result.model!r}"

    @property
    def facts(self) -> list[str]:
        return self._run()

    def _run(self) -> list[str]:
        chains, each = self.result.draws.index.levshape
        return [
            f"{counted(chains, 'chain')} of {each:,} draws",
            counted(self.result.divergences, "divergence"),
        ]

    def convergence(self) -> Check:
        doubtful = self.result.fit.not_identified or not self.result.fit.converged
        level = Level.CAUTION if doubtful else Level.GOOD
        return Check(level if self.result.converged else Level.FAULT, "Chains", self.result.message)

    def examine(self) -> list[Check]:
        return [self.convergence()]

    @property
    def plots(self) -> Plots:
        refuse_choice(self)
        tables = self.result.estimates, self.result.effects
        return {
            "estimates": lambda: [own for table in tables for own in by_array(table)],
            "traces": self._traces,
        }

    def _traces(self) -> list[Panel]:
        """If the chains have not mixed, the worst come first."""
        estimates, draws = self.result.estimates, self.result.draws
        values = draws[estimates.index].to_numpy(copy=True).T.reshape(-1, *draws.index.levshape)
        angles = estimates.index.isin(self.result.fit.angles)
        values[angles] = unwrapped(values[angles])
        by_name, free = (
            dict(zip(estimates.index, values, strict=True)),
            estimates[np.ptp(values, axis=(1, 2)) > 0],
        )
        order = free if self.result.converged else free.sort_values("r_hat", ascending=False)
        return trace_panels({name: by_name[name] for name in order.index}, self.labels)

    @property
    def tables(self) -> list[Table]:
        return self._summaries()

    def _summaries(self) -> list[Table]:
        names, formats = (
            {"estimate": "median", "se": "sd"},
            {"r_hat": "{:.3f}".format, "ess": "{:,.0f}".format},
        )
        return [
            Table.of("Estimates", self.result.estimates.rename(columns=names), formats=formats),
            Table.of("Random effects", self.result.effects.rename(columns=names), formats=formats),
            Table.of("Priors", self.result.priors.to_frame()),
        ]


class StatesPosteriorSubject(FitSubject, PosteriorSubject):
    """States are averaged over the draws. Curves and residuals are those of the most central draw."""

    overview = FitSubject.overview
    title, convergence = PosteriorSubject.title, PosteriorSubject.convergence

    @property
    def fit(self) -> Fit:
        return self.result.fit

    @cached_property
    def fitted(self) -> Fitted:
        return Fitted(*self.fit.applied(self.data, self.result.central_draw), self.result.decode(self.data))

    @property
    def facts(self) -> list[str]:
        return [*super().facts, *self._run()]

    @property
    def random_effects(self) -> pd.DataFrame:
        keys = self.result.fit.effects[["parameter", "term", "factor", "level"]]
        return keys.join(self.result.effects.reset_index(drop=True))

    @property
    def plots(self) -> Plots:
        return super().plots | {"traces": self._traces}

    @property
    def tables(self) -> list[Table]:
        estimates, _, priors = self._summaries()
        return [estimates._replace(note=self.units_note), priors, *self.shares_by_track()]
