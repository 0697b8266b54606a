import numpy as np
import pytest


@pytest.fixture(scope="session")
def assert_quantiles():
    def check(posterior, name, cdf, draws=None):
        """The exact CDF at the draws' 10%, 50% and 90% points is right to four Monte Carlo errors.

        Tails are worth about half the bulk's effective draws.
        """
        levels = np.array([0.1, 0.5, 0.9])
        ess = (posterior.estimates if name in posterior.estimates.index else posterior.effects)["ess"][name]
        found = cdf(np.quantile(posterior.draws[name] if draws is None else draws, levels))
        error = np.sqrt(levels * (1 - levels) / (min(ess, len(posterior.draws)) / 2))
        assert ess > 500, name
        assert (np.abs(found - levels) < 4 * error).all(), (name, found)

    return check


@pytest.fixture(scope="session")
def weighted_cdf():
    def of(values, log_weights):
        weights = np.exp(log_weights - log_weights.max())
        assert weights.sum() ** 2 / (weights**2).sum() > 2000
        return lambda points: np.array([weights[values <= point].sum() for point in points]) / weights.sum()

    return of
