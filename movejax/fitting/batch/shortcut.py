"""One start on many small tracks, with the Python around each fit done once for all.

That Python costs more than the fit. The start, the climb and the Hessian are those of `fit`; a track whose
top is anything but a clear and ordinary maximum is left for `fit`'s own search to deal with.
"""

import copy
from collections.abc import Hashable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.fitting.batch.pieces import Span
from movejax.fitting.fit import Method
from movejax.inference.batching import in_batches
from movejax.inference.curvature import CLEARLY_CURVED, NEGLIGIBLE_GAIN
from movejax.inference.surface import Climb
from movejax.models.problem import Problem


class Top(NamedTuple):
    """What `Summit.of` takes."""

    climb: Climb
    derivatives: np.ndarray


class Tops(NamedTuple):
    problem: Problem  # of all the tracks
    by_name: dict[Hashable, Top]
    reported: np.ndarray  # [track, quantity], on the link scale
    errors: np.ndarray


def clear_tops(method: Method, spans: Mapping[Hashable, Span], memory: int) -> Tops | None:
    """`spans` make up one `Rows`. None if the tracks need more than a climb each, or models of their own."""
    if method.starts != 1 or not spans or method.model.known or method.model.process.horizon:
        return None
    try:
        problem = Problem(method.model, copy.copy(next(iter(spans.values())).whole))
        if not problem.splits():
            return None
        tops = in_batches([partial(_top, method, problem, span) for span in spans.values()], memory)
    except InputError:
        return None
    found = {name: top for name, top in zip(spans, tops, strict=True) if top is not None}
    if not found:
        return None
    size, coefficients = problem.surface.coordinates.size, problem.specification.layout.size
    tables = np.array([top.derivatives for top in found.values()])
    tables[~np.isfinite(tables.sum((1, 2)))] = 0
    curvatures, directions = np.linalg.eigh(tables[:, :size, 1:])
    inverses = 1 / np.maximum(curvatures, CLEARLY_CURVED)[..., None]
    gains = ((tables[:, None, :size, 0] @ directions) ** 2 @ inverses).ravel() / 2
    clear = (curvatures[:, 0] > CLEARLY_CURVED) & (gains < NEGLIGIBLE_GAIN)
    reported = tables[clear, size + coefficients :]
    errors = np.sqrt((reported[..., 1:] @ directions[clear]) ** 2 @ inverses[clear])[..., 0]
    by_name = {name: top for (name, top), kept in zip(found.items(), clear, strict=True) if kept}
    return Tops(problem, by_name, reported[..., 0], np.where(errors > 0, errors, np.nan))


def _top(method: Method, whole: Problem, span: Span) -> Top | None:
    try:
        problem = whole.part(span.first, span.last)
    except InputError:
        return None
    climb = problem.surface.climb(problem.first_start(method.given), method.optimizer)
    return (
        Top(climb, problem.surface.derivatives(climb.point)) if problem.inspector.is_ordinary(climb) else None
    )
