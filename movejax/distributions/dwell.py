"""How long a bout lasts: any distribution of counts or of positive numbers, as probabilities by rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import stop_gradient
from jax.nn import logsumexp

from movejax.distributions.base import COUNTS, POSITIVES, Distribution
from movejax.errors import InputError
from movejax.inference.constraints import AboveOne, Constraint, simplex

MOST_FREE_LENGTHS = 60
# A smaller tail is lost to rounding in 1 − Σ p, and is extrapolated from its first terms.
SMALLEST_REMAINDER = 1e-6

Parameters = Mapping[str, Array]


class FreeDwell(Distribution):
    """A dwell time with a free `probability` for each of 1 … `rows` rows, and one for all longer bouts.

    Those last a further geometric number of rows, with mean `tail`.
    """

    parameters = {"probability": simplex, "tail": AboveOne()}

    def __init__(self, rows: int = 5, **options: Any) -> None:
        if not (isinstance(rows, Integral) and 1 <= rows <= MOST_FREE_LENGTHS):
            raise InputError(
                f"FreeDwell lists 1 to {MOST_FREE_LENGTHS} lengths, not {rows!r}. "
                "For longer bouts use mj.NegativeBinomial() or a continuous distribution."
            )
        super().__init__(**options)
        self.rows = int(rows)


@dataclass(frozen=True)
class Lengths(ABC):
    """A distribution as that of a bout's length. `step` is the time that a typical row takes."""

    distribution: Any

    @property
    def constraints(self) -> Mapping[str, Constraint]:
        return self.distribution.parameters

    @abstractmethod
    def log_masses(self, parameters: Parameters, limits: Array, step: float) -> tuple[Array, Array]:
        """Of 1 … len(limits) rows, and of more; `limits` is as in `kernels.bouts.Dwell`."""

    @abstractmethod
    def mean(self, parameters: Parameters, step: float) -> Array:
        """In rows, of each state."""

    @abstractmethod
    def start(self, rows: np.ndarray, step: float) -> Mapping[str, Any]:
        """Rough estimates from a sample of lengths."""


class ShiftedCount(Lengths):
    """One row plus a count. A parameter called `mean` is that of the whole bout."""

    @property
    def constraints(self) -> Mapping[str, Constraint]:
        return {name: AboveOne() if name == "mean" else own for name, own in super().constraints.items()}

    def log_masses(self, parameters: Parameters, limits: Array, step: float) -> tuple[Array, Array]:
        counts = self.distribution.statistics(np.arange(len(limits) + 2.0))
        log_mass = self.distribution.log_density(counts, **_as_columns(_shifted(parameters, -1)))
        listed, first, second = log_mass[:, :-2], log_mass[:, -2], log_mass[:, -1]
        remainder = 1 - jnp.exp(listed).sum(1)
        extrapolated = first - jnp.log(-jnp.expm1(jnp.minimum(second - first, -1e-9)))
        subtracted = jnp.log(jnp.maximum(remainder, SMALLEST_REMAINDER))
        return listed, jnp.where(remainder > SMALLEST_REMAINDER, subtracted, extrapolated)

    def mean(self, parameters: Parameters, step: float) -> Array:
        return 1 + _mean(self.distribution, _shifted(parameters, -1), np.arange(4096.0), 1.0)

    def start(self, rows: np.ndarray, step: float) -> Mapping[str, Any]:
        return _shifted(self.distribution.start(np.round(rows - 1)), 1)


class Tabulated(Lengths):
    """Of a `FreeDwell`."""

    def log_masses(self, parameters: Parameters, limits: Array, step: float) -> tuple[Array, Array]:
        log_probability = jnp.log(jnp.maximum(parameters["probability"], 1e-300))
        log_tail, log_stay = jnp.log(parameters["tail"][:, None]), jnp.log1p(-1 / parameters["tail"][:, None])
        at_least = log_probability[:, -1:] + jnp.arange(len(limits) - self.distribution.rows + 1) * log_stay
        return jnp.hstack([log_probability[:, :-1], at_least[:, :-1] - log_tail]), at_least[:, -1]

    def mean(self, parameters: Parameters, step: float) -> Array:
        probability = parameters["probability"]
        listed = (probability * jnp.arange(1, self.distribution.rows + 2)).sum(1)
        return listed + probability[:, -1] * (parameters["tail"] - 1)

    def start(self, rows: np.ndarray, step: float) -> Mapping[str, Any]:
        listed, rows = self.distribution.rows, np.round(rows).astype(int)
        counts = np.bincount(np.minimum(rows - 1, listed), minlength=listed + 1) + 1
        return {
            "probability": counts / counts.sum(),
            "tail": np.append(rows[rows > listed] - listed, 2).mean(),
        }


class Rounded(Lengths):
    """A continuous duration, rounded to whole rows.

    The density is integrated numerically, since a CDF is not always differentiable in its parameters.
    """

    def log_masses(self, parameters: Parameters, limits: Array, step: float) -> tuple[Array, Array]:
        grid = _as_columns(_as_columns(parameters))

        def log_terms(log_times: Array, log_weights: Any) -> Array:
            """Of an integral in log time. XLA cancels any logarithm that the density takes of a time."""
            statistics = jax.vmap(self.distribution.statistics, out_axes=-2)(jnp.exp(log_times))
            return self.distribution.log_density(statistics, **grid) + log_times + log_weights

        # Gauss–Legendre between limits. The first and the last cell are open-ended, but the first keeps
        # a place here, as XLA is fast only on whole vectors.
        edges = jnp.log(limits * step)
        spans = jnp.diff(edges, prepend=edges[0] - 1)
        nodes = edges - spans * (1 + _GAUSS_NODES[:, None]) / 2
        between = _log_sum(log_terms(nodes, np.log(_GAUSS_WEIGHTS[:, None] / 2)).swapaxes(0, 1)) + jnp.log(
            spans
        )
        ends = log_terms(jnp.stack([edges[0], edges[-1]])[:, None] + _END_SHIFTS, _END_WEIGHTS)
        first, longer = logsumexp(ends, axis=2).T
        listed = jnp.where(np.arange(len(limits)) == 0, first[:, None], between)
        total = jnp.logaddexp(logsumexp(listed, axis=1), longer)
        return listed - total[:, None], longer - total

    def mean(self, parameters: Parameters, step: float) -> Array:
        times = step * np.exp(np.arange(-8, 12, 0.04))
        unrounded = _mean(self.distribution, parameters, times, 0.04 * times) / step
        near, gains = _rounding_rule()
        added = _weighted_sum(self.distribution, parameters, near * step, gains * step)
        # The bounds hold for any duration, and matter only for a density too sharp for the rule.
        return jnp.maximum(unrounded + jnp.clip(added, -0.5, 1), 1)

    def start(self, rows: np.ndarray, step: float) -> Mapping[str, Any]:
        return self.distribution.start(rows * step)


_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(5)
# The exp-sinh rule on (0, ∞), which copes with a pole at zero and with a heavy tail.
# It reaches down to 1e-74, since a gamma of shape 0.1 has 4% of its mass below 1e-14 of its scale.
_OPEN_GRID, _OPEN_STEP = np.linspace(-36 / 7, 23 / 7, 64, retstep=True)
_OPEN_NODES = np.exp(2 * np.sinh(_OPEN_GRID))
_OPEN_WEIGHTS = _OPEN_NODES * 2 * np.cosh(_OPEN_GRID) * _OPEN_STEP
# That rule in log time: below a limit at x / (1 + x) of it, and above one at 1 + x / 8 of it.
_END_SHIFTS = np.array([-np.log1p(1 / _OPEN_NODES), np.log1p(_OPEN_NODES / 8)])
_END_WEIGHTS = np.log(_OPEN_WEIGHTS / [_OPEN_NODES * (1 + _OPEN_NODES), 8 + _OPEN_NODES])


def _log_sum(terms: Array) -> Array:
    """Over a short first axis, unrolled so that it vectorises."""
    top = stop_gradient(reduce(jnp.maximum, terms, -1e300))
    return top + jnp.log(sum(jnp.exp(term - top) for term in terms))


def _rounding_rule(rows: int = 16) -> tuple[np.ndarray, np.ndarray]:
    """Times in rows, and weights on the density there, whose sum is what rounding adds to the mean.

    All times past `rows` together add a twelfth of the density at their start (Euler–Maclaurin).
    """
    first = 1.5 * _OPEN_NODES / (1 + _OPEN_NODES)
    first_gains = (1 - first) * 1.5 * _OPEN_WEIGHTS / (1 + _OPEN_NODES) ** 2
    nodes, weights = np.polynomial.legendre.leggauss(10)
    later = np.add.outer(np.arange(2, rows + 1), nodes / 2).ravel()
    later_gains = np.tile(-nodes * weights / 4, rows - 1)
    return np.r_[first, later, rows + 0.5], np.r_[first_gains, later_gains, 1 / 12]


def lengths_of(distribution: Any) -> Lengths:
    if isinstance(distribution, FreeDwell):
        return Tabulated(distribution)
    if not isinstance(distribution, Distribution) or distribution.support not in (COUNTS, POSITIVES):
        raise InputError(
            "dwell takes a distribution of counts or of positive numbers, such as mj.NegativeBinomial() "
            f"or mj.Gamma(), or one for each state; not {distribution!r}."
        )
    if distribution.support is COUNTS:
        return ShiftedCount(distribution)
    if distribution.options.get("zero_mass"):
        raise InputError("A bout cannot last no time. Leave zero_mass out of the dwell distribution.")
    try:
        jax.eval_shape(distribution.statistics, jax.ShapeDtypeStruct((2,), float))
    except jax.errors.JAXTypeError:
        raise InputError(
            f"To be a dwell time, {distribution.name}.statistics must take JAX arrays too. "
            "Use y.__array_namespace__() in place of NumPy."
        ) from None
    return Rounded(distribution)


def _mean(distribution: Distribution, parameters: Parameters, values: np.ndarray, weights: Any) -> Array:
    """The distribution's own `level`, or else a weighted sum over values."""
    if type(distribution).level is not Distribution.level:
        return distribution.level(None, **parameters)
    return _weighted_sum(distribution, parameters, values, values * weights)


def _weighted_sum(
    distribution: Distribution, parameters: Parameters, values: np.ndarray, weights: np.ndarray
) -> Array:
    log_density = distribution.log_density(distribution.statistics(values), **_as_columns(parameters))
    return (jnp.exp(log_density) * weights).sum(-1)


def _shifted(parameters: Mapping[str, Any], by: int) -> dict[str, Any]:
    # The floor keeps the logarithm finite where every bout is one row long.
    def shift(mean: Any) -> Any:
        return mean + by if by > 0 else jnp.maximum(mean + by, 1e-300)

    return {name: shift(value) if name == "mean" else value for name, value in parameters.items()}


def _as_columns(parameters: Parameters) -> dict[str, Array]:
    return {name: value[..., None] for name, value in parameters.items()}
