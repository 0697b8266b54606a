"""The paper's observation model: a density for each state and feature, independent given the state."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from movejax import distributions as d
from movejax.distributions.base import PROPORTIONS, Distribution
from movejax.supervised.families import Fitted, best, fit_family

LINE = (
    d.Normal(),
    d.StudentT(),
    d.Laplace(),
    d.Gumbel(),
    d.GEV(),
    d.NormalMixture(),
    d.LaplaceNormalMixture(),
)
POSITIVE = (d.GeneralizedPareto(), d.LogLogistic(), d.Gamma(), d.LogNormal())
BOUNDED = (d.Uniform(), d.Beta(), d.Kumaraswamy())
CIRCULAR = (d.WrappedCauchy(), d.VonMises())
VALUES_A_PARAMETER = 4  # distinct ones, for a family to be tried
# The share of a wide distribution that all states have in common. A value outside every fitted
# support then says nothing, and one outside some of them is unlikely there, but never impossible.
STRAY = 1e-3


@dataclass(frozen=True)
class Density:
    """Of one feature. Exact zeros, as of a vessel at rest, have a mass of their own."""

    column: int
    states: list[Fitted]
    zero_masses: np.ndarray  # all 0 if training had no zero
    centre: float
    spread: float

    @classmethod
    def fit(
        cls,
        column: int,
        values: np.ndarray,
        members: np.ndarray,
        is_angle: bool,
        like: "Density | None" = None,
    ) -> "Density":
        """`members` is [states, steps]. The families are chosen, or else are those of `like`."""
        values = values.astype(float)
        seen, zero = members & ~np.isnan(values), values == 0
        pooled = values[seen.any(0) & ~zero]
        pooled = pooled if len(pooled) else np.zeros(1)
        spread = float(pooled.std() or abs(pooled[0]) or 1)
        samples = [values[own & ~zero] if (own & ~zero).any() else pooled for own in seen]
        fits = []
        for state, sample in enumerate(samples):
            families = candidates(sample, is_angle)
            if like is not None and like.states[state].distribution in families:
                families = [like.states[state].distribution]
            tried = [_fit(family, sample, is_angle) for family in families]
            fits.append(best(tried) if any(np.isfinite(own.aic) for own in tried) else _rough(sample, spread))
        zeros = (seen & zero).sum(1)
        masses = (zeros + 0.5) / (seen.sum(1) + 1) * zeros.any()
        return cls(column, fits, masses, float(np.median(pooled)), spread)

    def log_scores(self, features: np.ndarray) -> np.ndarray:
        """[states, steps]; 0 where the feature is missing."""
        values = features[self.column].astype(float)
        y, masses = np.nan_to_num(values, nan=self.centre), self.zero_masses[:, None]
        stray = np.log(STRAY / np.pi / self.spread) - np.log1p(((y - self.centre) / self.spread) ** 2)
        fitted = np.array([own.log_density(y) for own in self.states]) + np.log1p(-STRAY)
        scores = np.logaddexp(fitted, stray) + np.log1p(-masses)
        if masses.any():
            scores[:, y == 0] = np.log(masses)
        return np.where(np.isnan(values), 0, scores)


@dataclass(frozen=True)
class Densities:
    features: list[Density]

    def log_scores(self, features: np.ndarray) -> np.ndarray:
        return reduce(np.add, (density.log_scores(features) for density in self.features))


def candidates(sample: np.ndarray, is_angle: bool) -> list[Distribution]:
    families = [*LINE, *BOUNDED, *(CIRCULAR if is_angle else POSITIVE if sample.min() > 0 else ())]
    distinct = len(np.unique(sample))
    return [own for own in families if distinct >= VALUES_A_PARAMETER * max(2, len(own.parameters))]


def _fit(family: Distribution, sample: np.ndarray, is_angle: bool) -> Fitted:
    fitted, free = Fitted(family, {}), 0
    if family.support is PROPORTIONS or isinstance(family, d.Uniform):
        # The range is the circle, or else that of the sample with one more spacing at each end.
        margin = 1e-6 if is_angle else np.ptp(sample) / (len(sample) - 1)
        low, high, free = (-np.pi, np.pi, 0) if is_angle else (sample.min(), sample.max(), 2)
        fitted = replace(fitted, offset=float(low - margin), width=float(high - low + 2 * margin))
    with np.errstate(all="ignore"):  # a family that cannot fit ends with no finite AIC
        fitted = replace(fitted, parameters=fit_family(family, (sample - fitted.offset) / fitted.width))
        return fitted.judged(fitted.log_density(sample).sum(), sample, free)


def _rough(sample: np.ndarray, spread: float) -> Fitted:
    """For too few distinct values to choose a family. The spread of all states counts as one more."""
    variance = (len(sample) * sample.var() + spread**2) / (len(sample) + 1)
    return Fitted(d.Normal(), {"mean": float(sample.mean()), "sd": float(np.sqrt(variance))})
