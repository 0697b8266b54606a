"""The report of a parametric bootstrap, beside the fit's own intervals."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from movejax.fitting.results.summary import size_of
from movejax.inference.constraints import wrap
from movejax.report.pages.subject import Check, Level, Plots, Subject, Table, refuse_choice
from movejax.report.panels import Panel
from movejax.report.plots.replicates import replicate_panel
from movejax.tracks.wording import listed

MOSTLY = 0.9  # of the replicates, that should converge
ENOUGH = 200  # replicates, of which five lie beyond each end of an interval
BIASED = 0.5  # standard errors
WIDER = 1.5  # times the fit's own standard error
MOST_LISTED = 6


class BootstrapSubject(Subject):
    @property
    def title(self) -> str:
        return f"Bootstrap of {self.result.fit.model!r}"

    @property
    def facts(self) -> list[str]:
        return [*size_of(self.result.fit.series.rows), f"{self.result.replicates:,} replicates"]

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.result.fit.model.states.labels

    @cached_property
    def free(self) -> pd.DataFrame:
        """The estimates that vary between replicates, with the fit's own standard errors."""
        table = self.result.estimates.assign(own_se=self.result.fit.estimates["se"])
        return table[self.result.draws.nunique() > 1]

    def examine(self) -> list[Check]:
        count, free = len(self.result.draws), self.free
        share = count / self.result.replicates
        level = Level.GOOD if share >= MOSTLY else Level.CAUTION if share >= 0.5 else Level.FAULT
        text = f"{count:,} of {self.result.replicates:,} replicates converged."
        text += " The others are left out, so the intervals may be too narrow." * (share < MOSTLY)
        checks = [Check(level, "Convergence", text)]
        if count < ENOUGH:
            text = f"A 95% interval from {count:,} replicates has rough ends. Use at least {ENOUGH}."
            checks.append(Check(Level.CAUTION, "Replicates", text))
        # The mean of a few replicates is off by chance.
        if len(biased := free.index[free["bias"].abs() > max(BIASED, 3 / np.sqrt(count)) * free["se"]]):
            text = (
                f"Refits miss {listed(biased, MOST_LISTED)} by over half a standard error on average, "
                "and the intervals lean the same way. Use more data or a simpler model."
            )
            checks.append(Check(Level.CAUTION, "Bias", text))
        if len(wider := free.index[free["se"] > WIDER * free["own_se"]]):
            text = f"The fit's own intervals are too narrow for {listed(wider, MOST_LISTED)}: prefer these."
            checks.append(Check(Level.NOTE, "Spread", text))
        return checks

    @property
    def plots(self) -> Plots:
        refuse_choice(self)
        return {"replicates": self._replicates}

    def _replicates(self) -> list[Panel]:
        fit, panels = self.result.fit, []
        for name, estimate in self.free["estimate"].items():
            values = self.result.draws[name].dropna().to_numpy()
            if name in fit.angles:
                values = estimate + wrap(values - estimate)
            intervals = pd.DataFrame({"Bootstrap": self.free.loc[name], "Fit": fit.estimates.loc[name]}).T
            panels.append(replicate_panel(str(name), values, intervals, self.labels))
        return panels

    @property
    def tables(self) -> list[Table]:
        table = self.result.estimates.assign(**{"the fit's SE": self.result.fit.estimates["se"]})
        note = "SE, interval and bias are those of the replicates. The fit's SE is from its Hessian."
        return [Table.of("Estimates", table, note)]

    @property
    def notes(self) -> Sequence[str]:
        return self.result.fit.notes
