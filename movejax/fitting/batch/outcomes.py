"""Fit a chunk of tracks, and keep of each fit only what cannot be derived again."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.fitting.batch.pieces import Pieces, Replica, Span, data_of
from movejax.fitting.batch.shortcut import Top, Tops, clear_tops
from movejax.fitting.fit import Method
from movejax.fitting.results.fit import Fit
from movejax.fitting.results.tables import group_by_range, usable_errors
from movejax.fitting.saving.fits import read_fit, write_findings
from movejax.fitting.search import Search
from movejax.inference.batching import in_batches
from movejax.inference.curvature import wald_table
from movejax.inference.devices import Devices, confined, find_devices
from movejax.inference.surface import Summit
from movejax.kernels.lanes import shortest_padding
from movejax.models.parameters.layout import Layout
from movejax.models.problem import Problem

Outcomes = dict[Hashable, "Outcome"]


class Outcome(NamedTuple):
    """How one track's fit ended. All but `message` keep their defaults if there is no fit."""

    message: str
    loglik: float = np.nan
    aic: float = np.nan
    converged: bool = False
    findings: Any = None  # of a Fit, as it is saved, or its `Top`; any other kind of result whole
    names: Sequence[str] = ()
    estimates: np.ndarray = np.empty((0, 4))  # [name, (estimate, se, lower, upper)]

    @property
    def failed(self) -> bool:
        return self.loglik != self.loglik

    def result(self, model: Any, piece: Any) -> Any:
        if isinstance(self.findings, Top):
            search = Search(Summit.of(*self.findings), 1, 1, collapsed=False, ordered=True, passed_over=None)
            return Fit(Problem(model, piece.rows().with_own_ids()), search)
        if not isinstance(self.findings, dict):
            return self.findings
        rows = self.findings["data"] or replace(piece.rows(), notes=tuple(self.findings["notes"]))
        return Fit(*read_fit(self.findings | {"model": model, "data": rows.with_own_ids()}))

    def saved(self, model: Any, piece: Any) -> dict[str, Any]:
        """What the constructor takes, in types that can be saved."""
        if not isinstance(self.findings, Top):
            return self._asdict()
        return self._asdict() | {"findings": _findings(self.result(model, piece), piece)}


def fit_chunk(
    method: Method, pieces: Pieces, padding: int, memory: int, device: Devices, number: int
) -> Outcomes:
    """Runs on a worker. Successive chunks take the devices in turn."""
    devices, token = find_devices(device), shortest_padding.set(padding)
    try:
        return confined(partial(_outcomes, method, pieces, memory), devices[number % len(devices)])
    finally:
        shortest_padding.reset(token)


def _outcomes(method: Method, pieces: Pieces, memory: int) -> Outcomes:
    spans = {name: piece for name, piece in pieces.items() if isinstance(piece, Span)}
    tops = clear_tops(method, spans, memory) if shortest_padding.get() else None
    outcomes = _at_tops(tops) if tops and tops.by_name else {}
    rest = [name for name in pieces if name not in outcomes]
    summits = defaultdict(dict)
    attempts = in_batches([partial(_attempt, method, pieces[name]) for name in rest], memory)
    for name, (outcomes[name], fit) in zip(rest, attempts, strict=True):
        if fit is not None:
            summits[fit.specification.layout][name] = fit.summit
    for layout, alike in summits.items():
        reported = np.array([summit.reported for summit in alike.values()])
        errors = np.array([usable_errors(summit.reported_spread, summit) for summit in alike.values()])
        names, tables = _estimates(layout, reported, errors)
        for name, table in zip(alike, tables, strict=True):
            outcomes[name] = outcomes[name]._replace(names=names, estimates=table)
    return outcomes


def _at_tops(tops: Tops) -> Outcomes:
    names, tables = _estimates(tops.problem.specification.layout, tops.reported, tops.errors)
    size = tops.problem.surface.coordinates.rank
    return {
        name: Outcome(
            "Converged.", top.climb.loglik, 2 * size - 2 * top.climb.loglik, True, top, names, table
        )
        for (name, top), table in zip(tops.by_name.items(), tables, strict=True)
    }


def _attempt(method: Method, piece: Any) -> tuple[Outcome, Fit | None]:
    """Also a `Fit`, whose estimates are yet to be filled in."""
    try:
        fit = method.fit(data_of(piece))
        outcome = Outcome(fit.message, fit.loglik, fit.aic, fit.converged)
        if type(fit) is Fit:
            return outcome._replace(
                findings=None if isinstance(piece, Replica) else _findings(fit, piece)
            ), fit
        table = fit.estimates
        return outcome._replace(findings=fit, names=list(table.index), estimates=table.to_numpy()), None
    except InputError as error:
        return Outcome(str(error)), None
    except Exception as error:  # perhaps from the user's own code; no track may stop the others
        return Outcome(f"The fit failed with {type(error).__name__}: {error}"), None


def _findings(fit: Fit, piece: Any) -> dict[str, Any]:
    """With the rows, unless they are the piece itself."""
    rows = fit.series.rows
    return write_findings(fit) | {
        "data": None if isinstance(piece, Span) else replace(rows),
        "notes": rows.notes,
    }


def _estimates(layout: Layout, reported: np.ndarray, errors: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names, and for each track the values of `Fit.estimates`."""
    positions = [own.position for own in layout.estimates.values()]
    firsts = len(positions) * np.arange(len(reported))[:, None]
    ranges = group_by_range([own.constraint for own in layout.estimates.values()])
    ranges = [(kind, (firsts + own).ravel()) for kind, own in ranges]
    table = wald_table(reported[:, positions].ravel(), errors[:, positions].ravel(), ranges)
    return list(layout.estimates), table.reshape(len(reported), len(positions), 4)
