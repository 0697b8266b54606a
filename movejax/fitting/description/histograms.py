"""Each variable's histogram, and the counts that the fitted model expects of each state."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.distributions import Distribution
from movejax.fitting.description.decoded import Decoded, Variable
from movejax.fitting.description.fitted import Fitted, typical_rows
from movejax.inference.compiling import compiled

POINTS = 256  # along a curve
ROWS = 128  # of each state, over which parameters that have formulas are averaged
DRAWS = 40_000  # of each state of an HMMM
MOST_BINS = 48
SKEWED = 40  # a ratio of high to low values beyond which the axis is logarithmic


class Histogram(NamedTuple):
    variable: Variable
    edges: np.ndarray
    logarithmic: bool
    counts: np.ndarray  # [states, bins], by each row's state probabilities
    zeros: int  # rows that are left out, as a density says nothing of them
    outside: int  # rows beyond the edges
    grid: np.ndarray | None = None
    expected: np.ndarray | None = None  # [states, grid]: the count in a bin centred there


def histogram(decoded: Decoded, variable: Variable, fitted: Fitted | None = None) -> Histogram:
    values = variable.values
    known = values[~np.isnan(values)]
    positive = variable.kind == "number" and known.min(initial=0) >= 0 and known.any()
    shown = known[known > 0] if positive else known
    edges, logarithmic = _edges(variable, shown if len(shown) else np.zeros(1), bool(positive))
    inside = (values >= edges[0]) & (values <= edges[-1]) & ((values > 0) | (not positive))
    bins = np.searchsorted(edges[1:-1], values[inside], "right")
    counts = np.array([np.bincount(bins, own[inside], len(edges) - 1) for own in decoded.probabilities])
    result = Histogram(variable, edges, logarithmic, counts, len(known) - len(shown), len(shown) - len(bins))
    if fitted is None or not fitted.has_densities:
        return result
    grid, expected = (_of_walk if fitted.walk else _of_stream)(fitted, result)
    return result._replace(grid=grid, expected=expected)


def _edges(variable: Variable, values: np.ndarray, positive: bool) -> tuple[np.ndarray, bool]:
    bins = int(np.clip(2.5 * len(values) ** (1 / 3), 10, MOST_BINS))
    if variable.kind == "category":
        return np.arange(len(variable.categories) + 1) - 0.5, False
    if variable.kind == "angle":
        return np.linspace(-np.pi, np.pi, bins // 2 * 2 + 2), False  # with a bin centred on straight ahead
    lowest, low, high = np.quantile(values, [0.002, 0.25, 0.998])
    if variable.kind == "count":
        first, last = (0 if lowest < high / 4 else int(lowest)), max(int(np.ceil(high)), 1)
        width = (last - first) // MOST_BINS + 1
        return np.arange(first, last + width + 1, width) - 0.5, False
    if positive and high > SKEWED * low:
        return np.geomspace(max(lowest, low / 1000), high, bins + 1), True
    margin = 0.05 * (high - lowest) or 0.5
    first = 0 if positive and lowest < high / 4 else lowest - margin
    return np.linspace(first, high + margin, bins + 1), False


def _fine(drawn: Histogram, points: int) -> np.ndarray:
    return (np.geomspace if drawn.logarithmic else np.linspace)(drawn.edges[0], drawn.edges[-1], points)


def _of_stream(fitted: Fitted, drawn: Histogram) -> tuple[np.ndarray, np.ndarray]:
    stream, edges = fitted.streams[drawn.variable.name], drawn.edges
    grid = _fine(drawn, 2 * POINTS + 1)[1::2]
    if stream.distribution.support.discrete:
        grid = np.round(grid)
    width = grid * np.log(edges[1] / edges[0]) if drawn.logarithmic else edges[1] - edges[0]
    weights = fitted.decoded.probabilities * ~np.isnan(drawn.variable.values)
    parameters = stream.parameters(fitted.values)
    picks = [np.zeros(1, int)] * len(weights)
    if varying := [own for own in parameters.values() if own.shape[-1] > 1]:
        # Rows spread evenly through a parameter's values stand for all far better than random ones.
        orders = (np.argsort(own.reshape(-1, own.shape[-1])[0]) for own in varying[0])
        picks = [order[typical_rows(own[order], ROWS)] for order, own in zip(orders, weights, strict=True)]
    sampled = {
        name: np.array([value[state].take(rows, -1, mode="clip") for state, rows in enumerate(picks)])
        for name, value in parameters.items()
    }
    with np.errstate(all="ignore"):
        statistics = np.asarray(stream.distribution.statistics(grid), float)
    density = np.asarray(compiled(_mean_density, stream.distribution)(statistics, sampled))
    grid, kept = np.unique(np.where(stream.distribution.support.contains(grid), grid, np.nan), True)
    return grid, (weights.sum(1, keepdims=True) * density * width)[:, kept]


def _mean_density(distribution: Distribution, statistics: Array, sampled: Mapping[str, Array]) -> Array:
    by_row = {name: jnp.moveaxis(value, -1, 0)[..., None] for name, value in sampled.items()}
    return lax.map(lambda own: jnp.exp(distribution.log_density(statistics, **own)), by_row).mean(0)


def _of_walk(fitted: Fitted, drawn: Histogram) -> tuple[np.ndarray, np.ndarray]:
    """The HMMM has no density of steps or turns, so each state's are drawn from its rows' previous steps."""
    rng, observed, values = np.random.default_rng(0), fitted.series.observed, fitted.values
    previous, leaving = observed["previous"], fitted.series.rows.displacements.leaving
    usable = ~np.isnan(previous) & ~np.isnan(drawn.variable.values)
    east, north = (
        _to_distance(observed["move"].real, leaving.real),
        _to_distance(observed["move"].imag, leaving.imag),
    )
    fine = _fine(drawn, 3 * (len(drawn.edges) - 1) + 1)
    expected = []
    for state, weights in enumerate(fitted.decoded.probabilities):
        rows = np.flatnonzero(usable)[typical_rows(weights[usable], DRAWS)]
        own = {
            name: (value[state] if value.ndim > 1 else value).take(rows, mode="clip")
            for name, value in values.items()
            if name in ("gamma", "theta", "sigma_x", "sigma_y")
        }
        move = own["gamma"] * np.exp(1j * own["theta"]) * previous[rows]
        move += rng.normal(0, own["sigma_x"]) + 1j * rng.normal(0, own["sigma_y"])
        move, before = (east * z.real + 1j * north * z.imag for z in (move, previous[rows]))
        is_angle = drawn.variable.kind == "angle"
        counts = np.histogram(np.angle(move * before.conj()) if is_angle else np.abs(move), fine)[0]
        # Three fine bins make one of the histogram's.
        padded = np.pad(counts, 1, "wrap" if is_angle else "edge")
        total = weights @ ~np.isnan(drawn.variable.values)
        expected.append(np.convolve(padded, np.ones(3), "valid") * total / DRAWS)
    return _fine(drawn, 2 * len(fine) - 1)[1::2], np.array(expected)


def _to_distance(modelled: np.ndarray, measured: np.ndarray) -> float:
    """1, unless the model works in degrees."""
    known = ~np.isnan(modelled + measured)
    return float(np.abs(measured[known]).sum() / np.abs(modelled[known]).sum())
