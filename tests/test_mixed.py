"""Fits with random effects and smooths: against hmmTMB, and what users do next."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import movejax as mj

TRUTH = {"value.mean": [0, 3], "value.sd": [1, 1.5], "beta.intercept": -2, "beta.sd(intercept|id)": 0.6}


def gaussian(transitions=None, mean=None, **options):
    return mj.HMM(2, {"value": mj.Normal(mean=mean)}, transitions=transitions, **options)


def at(prediction, parameter):
    return prediction[prediction["parameter"] == parameter]


@pytest.fixture(scope="module")
def series():
    return mj.simulate(gaussian("~ (1 | id)"), TRUTH, 300, 20, seed=1)


@pytest.fixture(scope="module")
def fit(series):
    return mj.fit(gaussian("~ (1 | id)"), series)


def fitted_like_hmmtmb(shared, name, formula, initial):
    reference = json.loads((shared / "reference/random_effects.json").read_text())[name]
    fit = mj.fit(gaussian(formula, initial=initial), pd.read_csv(shared / "data/tracks" / reference["data"]))
    expected = reference["fits"][initial]
    assert fit.converged
    assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-4)
    assert fit.aic == pytest.approx(2 * expected["n_parameters"] - 2 * fit.loglik)
    for theirs, row in expected["estimates"].items():
        if not theirs.startswith("log_lambda"):
            ours = fit.estimates.loc[
                f"beta{theirs[2:]}.sd(intercept|id)" if theirs.startswith("sd") else theirs
            ]
            np.testing.assert_allclose(ours, list(row.values()), atol=0.01 * row["se"])
    return fit, expected


@pytest.mark.parametrize("initial", ["estimate", "stationary"])
def test_random_intercepts_match_hmmtmb(shared, initial):
    fit, expected = fitted_like_hmmtmb(shared, "random_intercept", "~ (1 | id)", initial)
    effects = pd.DataFrame(expected["effects"])
    prediction = fit.predict(effects[["id"]])
    for move in ("1,2", "2,1"):
        ours, key = at(fit.effects, f"beta[{move}]"), move.replace(",", "")
        assert ours["level"].tolist() == effects["id"].tolist()
        np.testing.assert_allclose(ours[["estimate", "se"]], effects[[f"u{key}", f"u{key}_se"]], atol=1e-3)
        np.testing.assert_allclose(
            at(prediction, f"transition[{move}]")["estimate"], effects[f"p{key}"], atol=1e-4
        )


def test_a_cyclic_spline_matches_hmmtmb(shared):
    """Without the spline the initial distribution runs to a boundary, from which it has to come back."""
    fit, expected = fitted_like_hmmtmb(shared, "cyclic", "~ s(hour, period=24)", "estimate")
    prediction = fit.predict({"hour": expected["curve"]["hour"]})
    for move in ("1,2", "2,1"):
        curve = expected["curve"][f"p{move.replace(',', '')}"]
        np.testing.assert_allclose(at(prediction, f"transition[{move}]")["estimate"], curve, atol=1e-4)
        spread = fit.estimates.loc[f"beta[{move}].sd(s(hour, period=24))"]
        error = expected["estimates"][f"log_lambda[{move}]"]["se"]
        assert 2 * spread["se"] / spread["estimate"] == pytest.approx(error, rel=0.01)


def test_a_variance_of_zero_is_on_the_boundary_and_other_errors_stay(series):
    clones = pd.concat([series[:300].assign(id=number) for number in range(20)], ignore_index=True)
    fit = mj.fit(gaussian("~ (1 | id)", initial="estimate"), clones)
    spreads = ["beta[1,2].sd(intercept|id)", "beta[2,1].sd(intercept|id)"]
    assert fit.converged
    assert set(spreads) <= set(fit.on_boundary)
    assert fit.estimates.loc[spreads, "estimate"].tolist() == [0, 0]
    assert fit.estimates["se"].filter(regex="^value|intercept$").notna().all()
    np.testing.assert_allclose(fit.effects["estimate"], 0, atol=1e-4)


def test_new_individuals_get_the_populations_values(fit, series):
    p, own = fit.estimates["estimate"], at(fit.effects, "beta[1,2]").set_index("level")["estimate"]
    leaving = at(fit.predict({"id": [3, "stranger", None]}), "transition[1,2]")
    np.testing.assert_allclose(
        leaving["estimate"], expit(p["beta[1,2].intercept"] + np.array([own["3"], 0, 0]))
    )
    assert leaving["se"].iloc[1] == pytest.approx(at(fit.predict(), "transition[1,2]")["se"].item())

    third = series[series["id"] == "3"]
    fixed = {name: value for name, value in p.items() if "|" not in name}
    population = mj.fit(gaussian("~ x", fixed=fixed | {"beta.x": 0}), third.assign(x=0.0))
    for stranger in (third.assign(id="stranger"), third.drop(columns="id")):
        assert fit.score(stranger).item() == pytest.approx(population.loglik)
        np.testing.assert_allclose(fit.decode(stranger)["p_1"], population.decode()["p_1"], atol=1e-9)
    assert fit.score(third).item() == pytest.approx(fit.score()["3"])
    assert fit.score(third).item() > population.loglik


def test_simulation_takes_the_fitted_individuals_and_then_new_ones(fit):
    drawn, ids = fit.simulate(5000, 80), [*map(str, range(1, 21))]
    assert drawn["id"].unique().tolist() == [*ids, *(f"new {number}" for number in range(1, 61))]
    states = drawn["state"].to_numpy().reshape(80, -1)
    leaving = ((states[:, :-1] == 1) & (states[:, 1:] == 2)).sum(1) / (states[:, :-1] == 1).sum(1)
    np.testing.assert_allclose(
        leaving[:20], at(fit.predict({"id": ids}), "transition[1,2]")["estimate"], atol=0.035
    )
    logits, estimates = np.log(leaving[20:] / (1 - leaving[20:])), fit.estimates["estimate"]
    spread = estimates["beta[1,2].sd(intercept|id)"]
    assert logits.mean() == pytest.approx(estimates["beta[1,2].intercept"], abs=3 * spread / np.sqrt(60))
    assert logits.std() == pytest.approx(spread, rel=0.3)


def test_the_manuals_example_runs(fit, examples):
    assert examples("docs/random-effects.md")["fit"].loglik == fit.loglik


def test_a_saved_fit_keeps_its_effects(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded = mj.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(loaded.effects, fit.effects)
    pd.testing.assert_frame_equal(loaded.predict({"id": ["2"]}), fit.predict({"id": ["2"]}))


def test_individuals_that_differ_as_much_as_the_states_are_not_mistaken_for_states():
    model = mj.HMM(2, {"y": mj.Normal(mean="~ (1 | id)")})
    truth = {
        "y.mean": [0, 4],
        "y.sd": [1, 1.3],
        "y.mean.sd(intercept|id)": 2,
        "transition": [[0.9, 0.1], [0.15, 0.85]],
    }
    drawn = mj.simulate(model, truth, 200, 12, seed=1)
    fit = mj.fit(model, drawn)
    assert fit.loglik > mj.fit(model, drawn, starts=1).loglik + 20
    assert (fit.decode()["state"] == drawn["state"]).mean() > 0.9
