"""The report of a custom model, which has estimates but no states."""

import pandas as pd

from movejax.fitting.results.summary import likelihood_of
from movejax.report.pages.fit import convergence_check
from movejax.report.pages.subject import Check, Plots, Subject, Table, refuse_choice
from movejax.report.panels import Panel
from movejax.report.plots.estimates import interval_panel


class CustomSubject(Subject):
    @property
    def title(self) -> str:
        return repr(self.result.model)

    @property
    def facts(self) -> list[str]:
        return [likelihood_of(self.result)]

    def examine(self) -> list[Check]:
        return [convergence_check(self.result)]

    @property
    def plots(self) -> Plots:
        refuse_choice(self)
        return {"estimates": lambda: [*by_array(self.result.estimates), *by_array(self.result.effects)]}

    @property
    def tables(self) -> list[Table]:
        tables = {"Estimates": self.result.estimates, "Random effects": self.result.effects}
        return [Table.of(title, table) for title, table in tables.items() if len(table)]


def by_array(estimates: pd.DataFrame) -> list[Panel]:
    """A panel for the single numbers, and one for each array."""
    arrays = [name.partition("[")[0] if "[" in name else "Parameters" for name in estimates.index]
    return [interval_panel(str(name), own) for name, own in estimates.groupby(pd.Index(arrays), sort=False)]
