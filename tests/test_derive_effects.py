"""derive and profile on a formula's random effects, against the balanced one-way layout."""

import numpy as np
import pandas as pd

import movejax as mj

MODEL = mj.HMM(1, {"y": mj.Normal(mean="~ (1 | id)")})
SD, EFFECT = "y.mean[1].sd(intercept|id)", "y.mean[1].effect(intercept|id)"
NOISE = np.random.default_rng(0).normal(size=(8, 10))


def fitted_and_loaded(y, folder):
    fit = mj.fit(MODEL, pd.DataFrame({"id": np.arange(8).repeat(10), "y": y.ravel()}))
    fit.save(folder / "fit.json")
    return fit, mj.load(folder / "fit.json")


def test_a_contrast_of_two_individuals_has_both_uncertainties(tmp_path):
    y = NOISE + np.arange(8)[:, None] / 4
    for fit in fitted_and_loaded(y, tmp_path):
        np.testing.assert_allclose(fit.derive(lambda p: p[EFFECT]), fit.effects.iloc[:, 4:], atol=1e-7)
        tau, sigma = fit.estimates["estimate"][names := [SD, "y.sd[1]"]]
        share, gap = tau**2 / (tau**2 + sigma**2 / 10), y[7].mean() - y[0].mean()
        slopes = 2 * gap * share * (1 - share) * np.array([1 / tau, -1 / sigma])
        variance = 2 * share * sigma**2 / 10 + slopes @ fit.covariance.loc[names, names] @ slopes
        contrast = fit.derive(lambda p: p[EFFECT][7] - p[EFFECT][0])
        np.testing.assert_allclose(contrast[:2], [share * gap, np.sqrt(variance)], rtol=1e-3)


def test_an_sd_of_zero_has_no_error_but_an_upper_limit(tmp_path):
    for fit in fitted_and_loaded(NOISE - NOISE.mean(1, keepdims=True), tmp_path):
        table = fit.derive(lambda p: {"sd": p[SD], "sum": p[SD] + p["y.sd[1]"]})
        np.testing.assert_array_equal(table.loc["sd"], [0, np.nan, np.nan, np.nan])
        np.testing.assert_allclose(table.loc["sum"][:2], fit.estimates.loc["y.sd[1]"][:2])
        # With equal group means, the deviance of tau is known through its ratio to sigma.
        ratio, sigma = np.sqrt(np.expm1(3.8415 / 8) / 10), fit.estimates.loc["y.sd[1]", "estimate"]
        assert fit.profile(SD)["lower"] == 0
        assert 0.9 * ratio * sigma < fit.profile(SD)["upper"] <= 1.05 * ratio * sigma
