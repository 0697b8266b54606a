"""One start on many small tracks, with the Python around each fit done once for all.

That Python costs more than the fit. The start, the climb and the Hessian are those of `fit`; a track whose
top is anything but a clear and ordinary maximum is left for `fit`'s own search to deal with.
"""

import copy
from collections.abc import Hashable, Mapping
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np

from movejax.errors import InputError
from movejax.fitting.batch.pieces import Span
from movejax.fitting.fit import Method
from movejax.inference.curvature import CLEARLY_CURVED
from movejax.inference.surface import Climb, Summit
from movejax.inference.surfaces import Surfaces
from movejax.kernels.lanes import padded_length, weave
from movejax.models.likelihood import Likelihood
from movejax.models.problem import Problem
from movejax.models.starts import Guess, Sample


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
    if (
        (method.starts, method.optimizer) != (1, "bfgs")
        or not spans
        or method.model.known
        or method.model.process.horizon
    ):
        return None
    try:
        problem = Problem(method.model, copy.copy(next(iter(spans.values())).whole))
        parts = _parts(problem, spans) if problem.splits() else {}
        if not parts:
            return None
        points = problem.points([part.guess for part in parts.values()], method.given)
    except InputError:
        return None
    likelihood, geometry = problem.specification.likelihood, problem.geometry
    data = _packed(likelihood, problem.series.arrays, [spans[name] for name in parts])
    information = np.outer([part.observations for part in parts.values()], geometry.information)
    surfaces = Surfaces(likelihood, data, geometry.coordinates.chart, information, memory)
    climbs = surfaces.climb(points)
    tables = surfaces.derivatives(climbs.point)
    summits = Summit.of(climbs, tables)
    clear = summits.curvature.is_maximum & (summits.curvature.values[:, 0] > CLEARLY_CURVED)
    tops = [
        Top(Climb(point, coefficients, float(loglik), extra, int(evaluations)), table)
        for point, coefficients, loglik, extra, evaluations, table in zip(
            *cast(Any, climbs), tables, strict=True
        )
    ]
    clear &= [problem.inspector.is_ordinary(top.climb) for top in tops]
    errors = summits.reported_spread.standard_errors[clear]
    by_name = dict(compress(zip(parts, tops, strict=True), clear))
    return Tops(problem, by_name, summits.reported[clear], np.where(errors > 0, errors, np.nan))


class _Part(NamedTuple):
    observations: int
    guess: Guess


def _parts(problem: Problem, spans: Mapping[Hashable, Span]) -> dict[Hashable, _Part]:
    """Of the tracks that have data enough."""
    (_, observed, arrays), size, parts = problem.series, problem.geometry.coordinates.size, {}
    for name, span in spans.items():
        own = {key: values[span.first : span.last] for key, values in observed.items()}
        seen = arrays["seen"][span.first : span.last]
        with suppress(InputError):
            observations = problem.count_observations(own, seen, size)
            guess = Sample(problem.specification.likelihood, own, {"seen": seen}).first_guess()
            parts[name] = _Part(observations, guess)
    return parts


def _packed(likelihood: Likelihood, arrays: Mapping[str, np.ndarray], spans: list[Span]) -> dict:
    """What `pack` gives for each span, stacked."""
    length = padded_length(max(map(len, spans)))
    places = weave(np.arange(length), likelihood.process.lanes(length, likelihood.states))
    first, last = np.array([(span.first, span.last) for span in spans]).T[..., None]
    rows = first + places
    is_padding, rows = rows >= last, np.minimum(rows, last - 1)
    stacks = {name: array.take(rows, -1, mode="wrap") for name, array in arrays.items()}
    for name, stack in stacks.items():
        if stack.dtype == bool:
            np.copyto(stack, name == "starts", where=is_padding)
    return {name: np.moveaxis(stack, -2, 0) for name, stack in stacks.items()}
