"""Covariates: their timing, units and coding, predictions over them, and which formulas are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import movejax as mj

LEVELS = {"y.mean": [0, 4], "y.sd": [1, 1.5]}
SWITCHES = {
    "beta[1,2].intercept": -3,
    "beta[1,2].metres": 5e-5,
    "beta[2,1].intercept": -1,
    "beta[2,1].metres": -3e-5,
}


def gaussian(transitions=None, mean=None, **options):
    return mj.HMM(2, {"y": mj.Normal(mean=mean)}, transitions=transitions, **options)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    covariates = pd.DataFrame(
        {"metres": rng.uniform(0, 50_000, 1100), "site": rng.choice(["bay", "reef", "sea"], 1100)}
    )
    return mj.simulate(gaussian("~ metres"), LEVELS | SWITCHES, 275, 4, covariates=covariates)


@pytest.fixture(scope="module")
def fit(table):
    return mj.fit(gaussian("~ metres"), table)


def at(prediction, parameter):
    return prediction[prediction["parameter"] == parameter]


def test_coefficients_are_in_the_users_units(fit, table):
    slopes = fit.estimates.loc[list(SWITCHES)]
    assert (abs(slopes["estimate"] - list(SWITCHES.values())) < 3 * slopes["se"]).all()
    other = mj.fit(gaussian("~ metres"), table.assign(metres=table["metres"] / 1000 + 1e6))
    assert other.loglik == pytest.approx(fit.loglik, abs=1e-5)
    name = "beta[1,2].metres"
    np.testing.assert_allclose(other.estimates.loc[name], 1000 * fit.estimates.loc[name], rtol=1e-3)


def test_a_rows_covariate_drives_the_transition_into_it():
    switch = {"beta.intercept": -40, "beta.kick": 80}
    kicks = pd.DataFrame({"kick": [1, 0, 0, 1, 0, 1, 1, 0]})
    drawn = mj.simulate(gaussian("~ kick", initial=[1, 0]), LEVELS | switch, covariates=kicks)
    assert drawn["state"].tolist() == [1, 1, 1, 2, 2, 1, 2, 2]


def test_predict_gives_every_probability_with_bounds(fit):
    metres = np.array([0, 25_000, 50_000])
    prediction, beta = fit.predict({"metres": metres}), fit.estimates["estimate"]
    up, down = (
        expit(beta[f"beta[{m}].intercept"] + beta[f"beta[{m}].metres"] * metres) for m in ("1,2", "2,1")
    )
    np.testing.assert_allclose(at(prediction, "transition[1,2]")["estimate"], up)
    np.testing.assert_allclose(at(prediction, "transition[2,2]")["estimate"], 1 - down)
    np.testing.assert_allclose(at(prediction, "stationary[2]")["estimate"], up / (up + down))
    np.testing.assert_allclose(at(prediction, "dwell[1]")["estimate"], 1 / up)
    ends = expit(fit.estimates.loc["beta[1,2].intercept", ["lower", "upper"]])
    np.testing.assert_allclose(
        at(prediction, "transition[1,2]").iloc[0][["lower", "upper"]].astype(float), ends
    )
    shares = at(prediction, "stationary[1]")
    assert (
        np.diff([[0] * 3, shares["lower"], shares["estimate"], shares["upper"], [1] * 3], axis=0) > 0
    ).all()


@pytest.mark.parametrize(
    "formula",
    [
        "~ cosinor(hour, 12) + cosinor(hour, 8) + I(hour > 11)",
        "~ cc(hour, df=3, lower_bound=0, upper_bound=24, constraints='center')",
    ],
)
def test_cyclic_effects_give_periodically_stationary_shares(formula):
    model = gaussian("~ cosinor(hour, 24)", tz="Asia/Tokyo")
    waves = {
        f"beta[{m}].cosinor(hour, 24)[{w}]": a for m, a in [("1,2", 1.5), ("2,1", -1)] for w in ("cos", "sin")
    }
    drawn = mj.simulate(model, LEVELS | waves | {"beta.intercept": -2.5}, 1100)
    fit = mj.fit(gaussian(formula, tz="Asia/Tokyo"), drawn)
    prediction = fit.predict({"hour": np.arange(24)})
    matrices = (
        prediction[prediction["parameter"].str.startswith("transition")]["estimate"]
        .to_numpy()
        .reshape(24, 2, 2)
    )
    share, shares = np.array([0.5, 0.5]), []
    for matrix in [*matrices] * 50:
        share = share @ matrix
        shares.append(share[0])
    np.testing.assert_allclose(at(prediction, "stationary[1]")["estimate"], shares[-24:], atol=1e-9)
    by_hand = drawn.assign(hour=(drawn["time"].dt.hour + 9) % 24).drop(columns="time")
    assert fit.score(by_hand).item() == pytest.approx(fit.loglik)


def test_solar_hour_and_day_of_year_come_from_the_grid():
    fixes = pd.DataFrame(
        {"time": pd.date_range("2021-02-01", periods=300, freq="5h"), "lon": -90.0, "lat": 10.0}
    )
    elapsed = np.arange(300) * 5
    fixes["v"] = (
        2 * ((elapsed - 6) % 24) + 3 * (32 + elapsed / 24) + np.random.default_rng(0).normal(0, 1e-3, 300)
    )
    fit = mj.fit(mj.HMM(1, {"v": mj.Normal(mean="~ solar_hour + day_of_year")}), mj.read_tracks(fixes))
    np.testing.assert_allclose(fit.estimates["estimate"][:3], [0, 2, 3], atol=2e-3)


def test_factors_interactions_and_polynomials_are_least_squares_in_one_state(table):
    fit = mj.fit(mj.HMM(1, {"y": mj.Normal(mean="~ site * metres + I(metres^2)")}), table)
    km, reef, sea = table["metres"] / 1000, table["site"] == "reef", table["site"] == "sea"
    columns = {"intercept": 1 + 0 * km, "site[reef]": reef, "site[sea]": sea, "metres": km, "metres^2": km**2}
    columns |= {"site[reef]:metres": reef * km, "site[sea]:metres": sea * km}
    design = pd.DataFrame(columns).astype(float)
    expected = np.linalg.lstsq(design, table["y"])[0] / [1, 1, 1, 1e3, 1e6, 1e3, 1e3]
    estimates = fit.estimates.loc[[f"y.mean[1].{name}" for name in columns]]
    assert (abs(estimates["estimate"] - expected) < 1e-3 * estimates["se"]).all()


def test_new_data_get_the_training_datas_coding(table):
    fit = mj.fit(gaussian({(1, 2): "~ poly(metres, 2)"}, mean="~ 0 + site"), table)
    assert "beta[2,1].intercept" in fit.estimates.index
    assert fit.n_parameters == 6 + 2 + 4 + 1
    assert fit.score(table[table["id"] == "3"]).item() == pytest.approx(fit.score()["3"])
    only_sea = at(fit.predict({"site": "sea"}), "y.mean[2]")
    assert only_sea["estimate"].item() == pytest.approx(fit.estimates.loc["y.mean[2].site[sea]", "estimate"])
    with pytest.raises(mj.InputError, match="level 'lake', which the fit has not seen"):
        fit.decode(table.assign(site="lake"))
    with pytest.raises(mj.InputError, match="no covariate 'meters'"):
        fit.predict({"meters": [1]})


def test_identical_covariates_are_named_and_other_intervals_stay(fit, table):
    twice = mj.fit(gaussian("~ metres + again"), table.assign(again=table["metres"]))
    assert set(twice.not_identified) == {
        f"beta[{m}].{name}" for m in ("1,2", "2,1") for name in ("metres", "again")
    }
    assert (twice.converged, twice.n_parameters) == (True, fit.n_parameters)
    kept = ["y.mean[1]", "beta[1,2].intercept"]
    np.testing.assert_allclose(twice.estimates.loc[kept], fit.estimates.loc[kept], atol=1e-3)


def test_a_missing_covariate_is_filled_within_its_track_and_reported(table):
    holed, filled = table.copy(), table.copy()
    holed.loc[[100, 275, 276], "metres"] = np.nan
    filled.loc[[100, 275, 276], "metres"] = table["metres"][[99, 277, 277]].to_numpy()
    fit = mj.fit(gaussian("~ metres"), holed)
    assert fit.loglik == pytest.approx(mj.fit(gaussian("~ metres"), filled).loglik, abs=1e-8)
    assert "3 missing values of 'metres'" in str(fit)
    with pytest.raises(mj.InputError, match="missing in a whole track, from row 275 of track '2'"):
        mj.fit(gaussian("~ metres"), table.assign(metres=table["metres"].mask(table["id"] == "2")))


def test_simulation_reuses_the_fitted_covariates(fit, table):
    drawn = fit.simulate(600, 2)
    expected = [np.resize(table.loc[table["id"] == name, "metres"], 600) for name in "12"]
    np.testing.assert_array_equal(drawn["metres"], np.ravel(expected))
    assert fit.simulate(covariates={"metres": [5, 7]})["metres"].tolist() == [5, 7]


def test_a_formula_on_id_simulates_the_fitted_individuals(table):
    fit = mj.fit(gaussian("~ id"), table.assign(id="seal " + table["id"].astype(str)))
    assert fit.simulate(5, 2)["id"].tolist() == ["seal 1"] * 5 + ["seal 2"] * 5
    with pytest.raises(mj.InputError, match="no more simulated tracks"):
        fit.simulate(5, 9)


def test_a_refused_prediction_leaves_the_fit_whole(fit):
    before = fit.predict({"metres": 5})
    for wrong in ({"metres": ["near"]}, {"site": ["bay"]}):
        with pytest.raises(mj.InputError):
            fit.predict(wrong)
    pd.testing.assert_frame_equal(fit.predict(pd.Series([5], name="metres")), before)


def test_factors_of_intervals_and_truth_values_can_be_predicted_at(table):
    coded = table.assign(band=pd.cut(table["metres"], 2), wet=(table["site"] == "sea").astype("category"))
    fit = mj.fit(mj.HMM(1, {"y": mj.Normal(mean="~ band * wet")}), coded)
    means = coded.groupby(["band", "wet"])["y"].mean()
    predicted = at(fit.predict(means.index.to_frame()), "y.mean[1]")
    np.testing.assert_allclose(predicted["estimate"], means, atol=1e-4)
    assert at(fit.predict({"wet": True}), "y.mean[1]")["estimate"].item() in predicted["estimate"].tolist()


def test_noise_does_not_wind_an_angle_round_the_circle():
    truth = {
        "gamma": [0.8, 0.15],
        "theta": [0, 3.1],
        "sigma_x": 1,
        "sigma_y": 1,
        "transition": [[0.9, 0.1], [0.2, 0.8]],
    }
    for seed in range(8):
        track = mj.simulate(mj.HMMM(2), truth, 500, seed=seed)
        track.frame["temp"] = np.random.default_rng(seed + 99).normal(size=500)
        assert abs(mj.fit(mj.HMMM(2, theta="~ temp"), track).estimates.loc["theta[2].temp", "estimate"]) < 1.5


def test_an_angle_may_follow_a_direction_all_round_the_circle():
    rng = np.random.default_rng(0)
    wind = rng.uniform(-np.pi, np.pi, 500)
    data = pd.DataFrame({"wind": wind, "heading": rng.vonmises(wind, 5)})
    fit = mj.fit(mj.HMM(1, {"heading": mj.VonMises(mean="~ wind")}), data)
    assert fit.estimates.loc["heading.mean[1].wind", "estimate"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ meters", "no column 'meters'. Did you mean 'metres'"),
        ("~ metres + metres^2", r"inside I\(\)"),
        ("~ log(metres - 100)", "is nan where metres is"),
        ("~ C(metres)", "the limit is 200"),
        ("~ poly(metres, 100000)", "below 200"),
        ("~ solar_hour", "longitudes"),
        ("~ time", "holds times"),
        ("y ~ metres", "right-hand side"),
        ("~ metres +", "cannot be used"),
        ("~ cosinor(hour)", "positive period"),
        ("~ I(__import__('os').getpid())", "not arithmetic"),
        ("~ {metres.to_csv('out')}", "not arithmetic"),
        ("~ I(metres + 9**9**9)", "plain number"),
    ],
)
def test_formulas_that_cannot_work_are_refused(table, formula, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(gaussian(formula), table)


def test_long_data_in_panels_give_the_same_fit(monkeypatch):
    covariates = pd.DataFrame({"metres": np.random.default_rng(0).uniform(0, 50_000, 9000)})
    # One track begins with a panel and one within a panel.
    table = mj.simulate(gaussian("~ metres"), LEVELS | SWITCHES, 3136, 3, covariates=covariates)[:-1000]
    table = table.assign(seen=table["state"].where(table.index % 49 == 48)).drop(range(6000, 6100))
    whole = mj.fit(gaussian("~ metres", known="seen"), table, starts=1)
    monkeypatch.setattr("movejax.models.panels.PANELS_FROM", 0)
    panelled = mj.fit(whole.model, table, starts=1)
    assert panelled.loglik == pytest.approx(whole.loglik, abs=1e-7)
    np.testing.assert_allclose(panelled.estimates, whole.estimates, rtol=1e-5)
    np.testing.assert_allclose(panelled.shares, whole.shares)
