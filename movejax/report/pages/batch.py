"""The report of one fit to each of many tracks."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from movejax.errors import InputError
from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.jitter import REMEDY, Jitter, diagnose
from movejax.fitting.description.pooling import pooled
from movejax.fitting.results.tables import quantile_table
from movejax.report.pages.checks import state_checks
from movejax.report.pages.states import StatesSubject, chosen_ids
from movejax.report.pages.subject import Check, Level, Plots, Subject, Table, refuse_choice
from movejax.report.plots.estimates import batch_panels
from movejax.tracks.wording import counted, listed

MOST_DECODED = 24
MOST_LISTED = 6


class BatchSubject(Subject):
    """Estimates and verdicts alone, as of a custom model."""

    overview = ("estimates",)

    @property
    def title(self) -> str:
        return f"{self.result.model!r}, fitted to each track"

    @property
    def facts(self) -> list[str]:
        return [
            counted(len(self.result.table), "track"),
            f"{self.result.table['converged'].sum():,} converged",
        ]

    def examine(self) -> list[Check]:
        table, failures = self.result.table, self.result.failures
        good, total = table["converged"], f"of {counted(len(table), 'track')}"
        level = Level.CAUTION if good.mean() >= 0.5 else Level.FAULT
        checks = []
        if failures:
            text = f"{len(failures):,} {total} could not be fitted: {listed(failures, MOST_LISTED)}."
            checks.append(Check(level, "Failures", f"{text} The first: {next(iter(failures.values()))}"))
        if len(stuck := table.index[~good].difference(list(failures), sort=False)):
            text = f"The fits to {len(stuck):,} {total} did not converge, and are left out of the plots"
            checks.append(Check(level, "Convergence", f"{text}: {listed(stuck, MOST_LISTED)}."))
        if len(noted := table.index[good & (table["message"] != "Converged.")]):
            text = f"The table's last column has remarks on {listed(noted, MOST_LISTED)}."
            text += f" The first: {table.loc[noted[:1], 'message'].iloc[0]}"
            checks.append(Check(Level.NOTE, "Messages", text))
        return [Check(Level.GOOD, "Convergence", "Every fit converged.")] * int(good.all()) + checks

    @property
    def plots(self) -> Plots:
        refuse_choice(self)
        return self._estimates_plot(self.converged)

    @cached_property
    def converged(self) -> list[Hashable]:
        return list(self.result.table.index[self.result.table["converged"]])

    def _estimates_plot(self, ids: list[Hashable]) -> Plots:
        estimates = self.result.estimates
        own = estimates[estimates.index.get_level_values(0).isin(ids)]
        return {"estimates": lambda: batch_panels(own, self.labels)} if ids else {}

    @property
    def tables(self) -> list[Table]:
        table = self.result.table
        ordered = table[[*table.columns.drop("message"), "message"]].sort_values("converged", kind="stable")
        note = "Fits that did not converge come first." * (not table["converged"].all())
        each = Table.of("Each track", ordered, note, dict.fromkeys(["loglik", "aic"], _hundredths))
        if not self.converged:
            return [each]
        estimates = table.loc[table["converged"], list(self.result.estimates.index.unique(1))].astype(float)
        spread = quantile_table(estimates, self.result[self.converged[0]].angles, [0.5, 0.1, 0.9])
        spread = spread.rename({"50%": "median"}).T.rename_axis("parameter")
        return [Table.of("Estimates across the converged fits", spread), each]

    @property
    def notes(self) -> Sequence[str]:
        return getattr(self.result.data, "notes", ())


def _hundredths(value: float) -> str:
    """Log-likelihoods are compared by their differences, however large they are."""
    return f"{value:,.2f}".replace("-", "−") if np.isfinite(value) else "–"


class StatesBatchSubject(BatchSubject, StatesSubject):
    """Also the states of some tracks, each decoded by its own fit."""

    @cached_property
    def shown(self) -> list[Hashable]:
        if self.data is not None:
            raise InputError("A batch draws the tracks that it fitted. For others, use fits[id].plot(data=).")
        if self.track is not None:
            by_text = {str(name): name for name in self.result}
            return [by_text[name] for name in chosen_ids(self.track, list(by_text))]
        picks = np.linspace(0, len(self.converged) - 1, min(len(self.converged), MOST_DECODED))
        return [self.converged[at] for at in picks.round().astype(int)]

    @cached_property
    def members(self) -> list[Fitted]:
        return [Fitted(*self.result[name].applied()) for name in self.shown]

    @cached_property
    def decoded(self) -> Decoded:
        return pooled([own.decoded for own in self.members], self.shown)

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.result.model.states.labels

    @cached_property
    def jitter(self) -> list[Jitter]:
        """A state of one track need not be that of another."""
        return []

    @property
    def facts(self) -> list[str]:
        some = f"states described from {len(self.shown)} of them"
        return super().facts + [some] * (len(self.shown) < len(self.converged))

    def examine(self) -> list[Check]:
        checks = [*super().examine(), *state_checks(self.decoded, [])]
        misled = [
            name
            for name, own in zip(self.shown, self.members, strict=True)
            if any(j.misleads for j in diagnose(own))
        ]
        if misled:
            text = (
                f"GPS jitter around a resting position is taken for movement in {len(misled)} of "
                f"{counted(len(self.shown), 'track')} examined: {listed(misled, MOST_LISTED)}. {REMEDY}"
            )
            checks.append(
                Check(Level.FAULT if 2 * len(misled) > len(self.shown) else Level.CAUTION, "Jitter", text)
            )
        if len(steps := dict.fromkeys(own.series.rows.step_text for own in self.members)) > 1:
            text = f"The tracks have different time steps ({listed(steps, MOST_LISTED)}), so their estimates"
            checks.append(Check(Level.CAUTION, "Steps", f"{text} cannot be compared. Give step= (--step)."))
        text = "Each fit orders its own states. Check that a state means the same in every track."
        return [*checks, Check(Level.NOTE, "States", text)]

    @property
    def plots(self) -> Plots:
        estimates = self._estimates_plot(self.converged if self.track is None else self.shown)
        return estimates | self.state_plots()
