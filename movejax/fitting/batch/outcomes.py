"""Fit a chunk of tracks, and keep of each fit only what cannot be derived again."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.fitting.batch.pieces import Pieces, Replica
from movejax.fitting.fit import Method
from movejax.fitting.result import Fit
from movejax.fitting.saving.fits import read_fit, write_findings
from movejax.fitting.tables import group_by_range, usable_errors
from movejax.inference.batching import in_batches
from movejax.inference.curvature import wald_table
from movejax.inference.devices import Devices, confined, find_devices
from movejax.kernels.lanes import shortest_padding
from movejax.models.layout import Layout
from movejax.models.rows import Rows

NO_ESTIMATES = np.empty((0, 4))


@dataclass
class Outcome:
    """How one track's fit ended. All but `message` keep their defaults if there is no fit."""

    message: str
    loglik: float = np.nan
    aic: float = np.nan
    converged: bool = False
    names: Sequence[str] = ()
    estimates: np.ndarray = field(
        default_factory=lambda: NO_ESTIMATES
    )  # [name, (estimate, se, lower, upper)]
    findings: Any = None  # of a plain Fit, as it is saved; any other result whole

    @property
    def failed(self) -> bool:
        return bool(np.isnan(self.loglik))

    def result(self, model: Any, piece: Any) -> Any:
        if not isinstance(self.findings, dict):
            return self.findings
        rows = self.findings["data"] or replace(piece, notes=tuple(self.findings["notes"]))
        return Fit(*read_fit(self.findings | {"model": model, "data": rows.with_own_ids()}))


def fit_chunk(
    method: Method, pieces: Pieces, padding: int, memory: int, device: Devices, turn: int
) -> dict[Hashable, Outcome]:
    """Runs on a worker. Successive turns take the devices in turn."""
    devices = find_devices(device)
    jobs = [partial(_attempt, method, piece, padding) for piece in pieces.values()]
    attempts = confined(partial(in_batches, jobs, memory), devices[turn % len(devices)])
    by_layout = defaultdict(list)
    for outcome, fit in attempts:
        if fit is not None:
            by_layout[fit.specification.layout].append((outcome, fit))
    for layout, alike in by_layout.items():
        _add_estimates(layout, alike)
    return {name: outcome for name, (outcome, _) in zip(pieces, attempts, strict=True)}


def _attempt(method: Method, piece: Any, padding: int) -> tuple[Outcome, Fit | None]:
    """Also a plain Fit, whose estimates are yet to be filled in."""
    shortest_padding.set(padding)
    try:
        data = piece.draw(piece.seed) if isinstance(piece, Replica) else piece
        fit = method.fit(copy.copy(data) if isinstance(data, Rows) else data)  # its caches go with the copy
        outcome = Outcome(fit.message, fit.loglik, fit.aic, fit.converged)
        if type(fit) is not Fit:
            outcome.names, outcome.estimates = list(fit.estimates.index), fit.estimates.to_numpy()
            return replace(outcome, findings=None if isinstance(piece, Replica) else fit), None
    except InputError as error:
        return Outcome(str(error)), None
    except Exception as error:  # perhaps from the user's own code; no track may stop the others
        return Outcome(f"The fit failed with {type(error).__name__}: {error}"), None
    rows = None if isinstance(piece, Rows | Replica) else replace(fit.series.rows)
    outcome.findings = write_findings(fit) | {"data": rows, "notes": fit.series.rows.notes}
    return outcome, fit


def _add_estimates(layout: Layout, alike: list[tuple[Outcome, Fit]]) -> None:
    """As `Fit.estimates`, in one table for all."""
    names, positions = list(layout.estimates), [own.position for own in layout.estimates.values()]
    summits = [fit.summit for _, fit in alike]
    links = np.array([summit.reported for summit in summits])[:, positions]
    errors = np.array([usable_errors(summit.reported_spread, summit) for summit in summits])[:, positions]
    firsts = len(names) * np.arange(len(alike))[:, None]
    ranges = group_by_range([own.constraint for own in layout.estimates.values()])
    table = wald_table(
        links.ravel(), errors.ravel(), [(kind, (firsts + own).ravel()) for kind, own in ranges]
    )
    for (outcome, _), own in zip(alike, table.reshape(*links.shape, 4), strict=True):
        outcome.names, outcome.estimates = names, own
