"""Random effects in formulas, against the exact marginal likelihood of a linear mixed model."""

import numpy as np
import pandas as pd
import pytest

import movejax as mj

GROUPS, ROWS = 8, 12
X = np.linspace(0, 4, ROWS)
SPREADS = [f"y.mean[1].{own}" for own in ("sd(intercept|id)", "sd(x|id)", "cor(intercept,x|id)")]


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(3)
    own = rng.normal(size=(GROUPS, 2)) * [40, 4] + [100, 10]
    y = own[:, :1] + own[:, 1:] * X + rng.normal(0, 15, (GROUPS, ROWS))
    data = pd.DataFrame({"id": np.repeat(list("abcdefgh"), ROWS), "x": np.tile(X, GROUPS), "y": y.ravel()})
    model = mj.HMM(1, observe={"y": mj.Normal(mean="~ x + (1 + x | id)", sd=15)})
    priors = {
        "y.mean[1].intercept": mj.Normal(mean=90, sd=30),
        "y.mean.x": mj.Normal(mean=0, sd=10),
        SPREADS[0]: mj.Exponential(rate=1 / 30),
        SPREADS[1]: mj.Exponential(rate=1 / 5),
    }
    return y, mj.sample(model, data, priors=priors)


def test_spreads_match_the_exact_marginal_likelihood(case, assert_quantiles, weighted_cdf):
    y, posterior = case
    rng, count, design = np.random.default_rng(0), 120_000, np.column_stack([np.ones(ROWS), X])
    spreads = first, second, correlation = (
        rng.exponential(30, count),
        rng.exponential(5, count),
        rng.uniform(-1, 1, count),
    )
    between = np.array(
        [[first**2, first * second * correlation], [first * second * correlation, second**2]]
    ).T
    # Each group's least-squares line holds all that it says; their mean and scatter are independent.
    lines, each = np.linalg.lstsq(design, y.T)[0].T, between + 15**2 * np.linalg.inv(design.T @ design)
    scatter, offset = (GROUPS - 1) * np.cov(lines.T), lines.mean(0) - [90, 0]
    of_mean = each / GROUPS + np.diag([30**2, 10**2])
    twice = (GROUPS - 1) * np.linalg.slogdet(each)[1] + (np.linalg.inv(each) * scatter).sum((1, 2))
    twice += np.linalg.slogdet(of_mean)[1] + np.linalg.inv(of_mean) @ offset @ offset
    assert posterior.converged
    for name, values in zip(SPREADS, spreads, strict=True):
        assert_quantiles(posterior, name, weighted_cdf(values, -twice / 2))


def test_effects_are_in_the_users_units_and_survive_saving(case, tmp_path):
    y, posterior = case
    at_middle = (
        posterior.draws["y.mean[1].intercept"]
        + posterior.draws["y.mean[1].(intercept|id)[c]"]
        + 2 * (posterior.draws["y.mean[1].x"] + posterior.draws["y.mean[1].(x|id)[c]"])
    )
    assert at_middle.mean() == pytest.approx(y[2].mean(), abs=1.5)
    assert at_middle.std() == pytest.approx(15 / np.sqrt(ROWS), rel=0.1)
    posterior.save(tmp_path / "posterior.json")
    pd.testing.assert_frame_equal(mj.load(tmp_path / "posterior.json").draws, posterior.draws)
    assert posterior.to_arviz().posterior["y.mean[1].(x|id)"].shape == (4, 1000, GROUPS)


def test_new_individuals_are_simulated_with_effects_of_their_own(case):
    posterior = case[1]
    means = posterior.simulate(200, 100, covariates={"x": [0]}).groupby("id", observed=True)["y"].mean()
    spread = posterior.estimates.loc["y.mean[1].sd(intercept|id)", "estimate"]
    assert means.std() == pytest.approx(spread, rel=0.35)
