"""The HMMM through the public calls, and what must be right by default."""

import itertools
import os
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp

import movejax as mj
from movejax.inference.compiling import Compiled

SEAL = {
    "gamma": [0.8, 0.1],
    "theta": [0.1, 2.5],
    "sigma_x": 7,
    "sigma_y": 5,
    "transition": [[0.9, 0.1], [0.2, 0.8]],
}


@pytest.fixture(scope="module")
def track():
    return mj.simulate(mj.HMMM(2), SEAL, 1000, seed=1)


@pytest.fixture(scope="module")
def fit(track):
    return mj.fit(mj.HMMM(2), track)


def moved(tracks, **columns):
    return replace(tracks, frame=tracks.frame.assign(**columns))


def test_likelihood_and_decoding_agree_with_every_path(track):
    short = replace(track, frame=track.frame[:9])
    moves = np.diff(short.frame[["x", "y"]].to_numpy(), axis=0)
    log_density, cdf = np.zeros((2, 9)), np.zeros((2, 2))
    for state, (gamma, theta) in enumerate(zip(SEAL["gamma"], SEAL["theta"], strict=True)):
        turn = np.array([[np.cos(theta), -np.sin(theta)], [np.sin(theta), np.cos(theta)]])
        log_density[state, 1:8] = stats.norm.logpdf(moves[1:], gamma * moves[:-1] @ turn.T, [7, 5]).sum(1)
        cdf[state] = stats.norm.cdf(moves[-1], gamma * turn @ moves[-2], [7, 5])
    paths = np.array(list(itertools.product([0, 1], repeat=9)))
    weights = np.log([2 / 3, 1 / 3])[paths[:, 0]] + log_density[paths, np.arange(9)].sum(1)
    weights += np.log(SEAL["transition"])[paths[:, :-1], paths[:, 1:]].sum(1)
    given = mj.fit(mj.HMMM(2, fixed=SEAL), short)
    second = np.exp(weights - logsumexp(weights)) @ paths
    assert given.loglik == pytest.approx(logsumexp(weights), abs=1e-10)
    assert list(given.decode().columns) == ["id", "time", "x", "y", "state", "p_1", "p_2", "state_original"]
    np.testing.assert_array_equal(given.decode()["state"], paths[weights.argmax()] + 1)
    np.testing.assert_allclose(given.decode()["p_2"], second)
    np.testing.assert_array_equal(given.decode(method="local")["state"], 1 + (second > 0.5))
    earlier = weights - log_density[paths[:, 7], 7]
    forecast = np.exp(earlier - logsumexp(earlier)) @ cdf[paths[:, 7]]
    np.testing.assert_allclose(given.residuals()[["dx", "dy"]].iloc[7], stats.norm.ppf(forecast))


def test_parameters_and_states_are_recovered(fit, track):
    truth = [*SEAL["gamma"], *SEAL["theta"], 7, 5, *np.ravel(SEAL["transition"])]
    assert fit.converged
    assert (abs(fit.estimates["estimate"] - truth) < 3 * fit.estimates["se"]).all()
    assert (fit.decode()["state"] == track.frame["state"]).mean() > 0.75
    assert "gamma[1]" in str(fit)


def test_standard_errors_agree_with_finite_differences(fit, track):
    names = ["gamma[1]", "gamma[2]", "theta[1]", "theta[2]", "sigma_x", "sigma_y"]
    transitions = {"transition": fit.estimates["estimate"].iloc[-4:].to_numpy().reshape(2, 2)}
    held = mj.fit(mj.HMMM(2, fixed=transitions), track).estimates.loc[names]

    def loglik(values):
        return mj.fit(mj.HMMM(2, fixed=dict(zip(names, values, strict=True)) | transitions), track).loglik

    at, nudges = held["estimate"].to_numpy(), np.diag(held["se"] / 100)
    slopes = [optimize.approx_fprime(at + nudge, loglik, nudges.diagonal()) for nudge in (0 * at, *nudges)]
    hessian = (np.array(slopes[1:]) - slopes[0]) / nudges.diagonal()[:, None]
    np.testing.assert_allclose(np.diag(np.linalg.inv(-hessian)) ** 0.5, held["se"], rtol=0.02)


def test_lbfgs_and_other_seeds_end_at_the_same_ordered_optimum(fit, track):
    backwards = {"gamma": [0.1, 0.8], "theta": [2.5, 0]}
    for options in [{"optimizer": "lbfgs", "starts": 1}, {"seed": 5}, {"start": backwards, "starts": 1}]:
        other = mj.fit(mj.HMMM(2), track, **options)
        pd.testing.assert_frame_equal(other.estimates, fit.estimates, atol=2e-3)


def test_the_same_call_gives_the_same_answer(fit, track):
    pd.testing.assert_frame_equal(mj.fit(mj.HMMM(2), track).estimates, fit.estimates, check_exact=True)
    pd.testing.assert_frame_equal(fit.simulate(50, 2, seed=3).frame, fit.simulate(50, 2, seed=3).frame)
    assert not fit.simulate(50, seed=3).frame.equals(fit.simulate(50, seed=4).frame)


@pytest.mark.parametrize("unit", [1e-6, 1000])
def test_units_change_no_state_and_scale_sigma(fit, track, unit):
    scaled = mj.fit(
        mj.HMMM(2), moved(track, x=track.frame["x"] * unit + 5e6 * unit, y=track.frame["y"] * unit)
    )
    factors = np.where(fit.estimates.index.str.startswith("sigma"), unit, 1)
    np.testing.assert_allclose(scaled.estimates, fit.estimates.mul(factors, axis=0), rtol=2e-3)
    assert scaled.decode()["state"].equals(fit.decode()["state"])


@pytest.mark.parametrize("units", ["km", "degrees"])
def test_shifting_longitude_across_the_date_line_changes_nothing(units):
    arctic = mj.simulate(mj.HMMM(2), SEAL, 1000, seed=2, lonlat=(0, 78))
    shifted = moved(arctic, x=(arctic.frame["x"] + 360) % 360 - 180)
    assert np.ptp(shifted.frame["x"]) > 350
    here, there = (mj.fit(mj.HMMM(2, units=units), tracks) for tracks in (arctic, shifted))
    assert there.loglik == pytest.approx(here.loglik, abs=1e-6)
    assert there.decode()["x"].equals(shifted.frame["x"])
    assert f"distances in {units}" in str(here)
    if units == "km":
        np.testing.assert_allclose(here.estimates.loc[["sigma_x", "sigma_y"], "estimate"], [7, 5], rtol=0.06)


def test_gaps_are_not_counted_as_data(track):
    holed = mj.read_tracks(track.frame.drop([100, 101, *range(400, 640)])).regularize("1h")
    given = mj.fit(mj.HMMM(2, fixed=SEAL), holed)
    assert given.n_observations == (400 - 2 - 4) + (360 - 2)
    halves = [replace(holed, frame=frame) for frame in (holed.frame[:400], holed.frame[400:])]
    assert given.loglik == pytest.approx(sum(given.score(half).sum() for half in halves), abs=1e-9)
    assert "1 track, 2 segments" in str(given)


def test_nothing_leaks_between_tracks_or_from_padding():
    tracks = mj.simulate(mj.HMMM(2), SEAL, 1000, 2, seed=4)
    tracks = replace(tracks, frame=tracks.frame[990:])  # 10 rows, then 1,000
    pooled = mj.fit(mj.HMMM(2, fixed=SEAL), tracks)
    alone = [mj.fit(mj.HMMM(2, fixed=SEAL), tracks.select(name)) for name in tracks.ids]
    assert pooled.loglik == pytest.approx(alone[0].loglik + alone[1].loglik, abs=1e-9)
    np.testing.assert_allclose(
        pooled.decode()["p_1"], pd.concat(one.decode()["p_1"] for one in alone), atol=1e-12
    )


def test_uneven_times_are_regularised_and_said_to_be(track):
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-600, 600, len(track)), "s")
    uneven = mj.read_tracks(track.frame.assign(time=track.frame["time"] + jitter))
    with pytest.warns(UserWarning, match="regularised to 1h"):
        fit = mj.fit(mj.HMMM(2), uneven)
    assert "regularised to 1h" in str(fit)
    assert fit.decode()["time"].diff().nunique() == 1


def test_other_tracks_are_decoded_only_at_the_fitted_step_and_units(fit, track):
    other = fit.simulate(300, 3, seed=9)
    assert (fit.decode(other)["state"] == other.frame["state"]).mean() > 0.7
    with pytest.raises(mj.InputError, match="steps of 1h, but these data have 2h"):
        fit.decode(track.regularize("2h"))
    with pytest.raises(mj.InputError, match="planar units, but these tracks in km"):
        fit.decode(mj.simulate(mj.HMMM(2), SEAL, 50, lonlat=(0, 0)))


def test_a_wild_outlier_leaves_a_finite_likelihood_and_probabilities(fit, track):
    wild = moved(track, x=track.frame["x"] + 1e5 * (track.frame.index == 500))
    assert -np.inf < fit.score(wild).item() < -1e7
    np.testing.assert_allclose(fit.decode(wild)[["p_1", "p_2"]].sum(axis=1), 1)


def test_three_states_with_their_own_sigma_are_ordered_by_gamma():
    model = mj.HMMM(3, sigma="state")
    truth = {"gamma": [0.9, 0.5, 0.1], "theta": [0, 1, 3], "sigma_x": [2, 6, 1], "sigma_y": [2, 5, 1]}
    tracks = mj.simulate(model, truth | {"transition": 0.05 + 0.85 * np.eye(3)}, 500, 4, seed=0)
    estimates = mj.fit(model, tracks).estimates[:12]
    errors = (estimates["estimate"] - np.ravel(list(truth.values())) + np.pi) % (2 * np.pi) - np.pi
    assert (abs(errors) < 3.5 * estimates["se"]).all()


def test_gamma_and_theta_take_formulas():
    model, depth = (
        mj.HMMM(2, gamma="~ depth", theta={1: "~ depth"}),
        np.random.default_rng(0).uniform(0, 200, 2000),
    )
    slopes = {"gamma[1].depth": 0.006, "gamma[2].depth": 0, "theta[1].depth": -0.004}
    tracks = mj.simulate(model, SEAL | slopes, covariates=pd.DataFrame({"depth": depth}))
    estimates = mj.fit(model, tracks).estimates.loc[list(slopes)]
    assert (abs(estimates["estimate"] - list(slopes.values())) < 3 * estimates["se"]).all()


def test_the_default_call_is_as_good_as_a_start_at_the_truth():
    rng = np.random.default_rng(0)
    for seed in range(10):
        unit = 10 ** rng.uniform(-4, 4)
        truth = SEAL | {"gamma": rng.uniform([0.5, 0.02], [0.95, 0.4]), "theta": rng.normal(0, [0.3, 2])}
        truth |= {"sigma_x": unit, "sigma_y": 2 * unit}
        track = mj.simulate(mj.HMMM(2), truth, 1000, seed=seed)
        assert (
            mj.fit(mj.HMMM(2), track).loglik > mj.fit(mj.HMMM(2), track, start=truth, starts=1).loglik - 0.01
        )


def test_very_long_data_reach_the_same_optimum_through_a_preview():
    tracks = mj.simulate(mj.HMMM(2), SEAL, 30_000, 3)
    fit = mj.fit(mj.HMMM(2), tracks)
    assert fit.converged
    assert fit.loglik == pytest.approx(mj.fit(mj.HMMM(2), tracks, start=SEAL, starts=1).loglik, abs=1e-4)


def test_a_track_of_nearly_the_same_length_compiles_nothing(fit):
    other, events = mj.simulate(mj.HMMM(2), SEAL, 1040, seed=7), []
    fit.decode()

    def listener(event, *_, **__):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listener)
    mj.fit(mj.HMMM(2), other).decode()
    quiet = list(events)
    jax.jit(lambda x: x + 1)(0)
    jax.monitoring.unregister_event_duration_listener(listener)
    assert not quiet
    assert events


@pytest.mark.parametrize(
    "model",
    [
        mj.HMMM(2),
        mj.StepTurn(2, turn=mj.WrappedCauchy(), transitions="~ cosinor(hour, 24)"),
        mj.StepTurn(3, mj.Weibull(scale="~ bs(hour, 18)"), forbid=[(1, 3)]),
    ],
    ids=repr,
)
def test_built_in_models_keep_the_fused_route(track, model, monkeypatch):
    used, call = [], Compiled.__call__
    monkeypatch.setattr(
        Compiled, "__call__", lambda self, *arguments: used.append(self) or call(self, *arguments)
    )
    mj.fit(model, track, starts=1).decode()
    assert len(set(used)) >= 3
    assert all(function.fused for function in used)


def test_a_fit_keeps_its_data_when_the_tracks_are_edited(track):
    own = replace(track, frame=track.frame.copy())
    fit = mj.fit(mj.HMMM(2), own, starts=1)
    own.frame.loc[:, "x"] = 0.0
    assert fit.decode()["x"].equals(track.frame["x"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:12], "too short to fit: 10 usable steps"),
        (lambda frame: frame.assign(x=1.0, y=2.0), "stationary"),
        (lambda frame: frame.assign(y=2.0), "never moves along y"),
        (lambda frame: frame[:0], "no rows"),
    ],
)
def test_tracks_that_cannot_be_fitted_are_refused(track, change, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(mj.HMMM(2), replace(track, frame=change(track.frame)))


def test_import_turns_on_float64_and_a_private_capped_cache_unless_one_is_set(tmp_path):
    code = "import movejax, jax; c = jax.config; print(c.x64_enabled, c.jax_compilation_cache_dir)"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX")}

    def output(**settings):
        return subprocess.check_output(
            [sys.executable, "-c", code], env=environment | settings, text=True
        ).split()

    assert output(XDG_CACHE_HOME=str(tmp_path)) == ["True", str(tmp_path / "movejax")]
    assert (tmp_path / "movejax").stat().st_mode & 0o777 == 0o700
    assert output(JAX_COMPILATION_CACHE_DIR=str(tmp_path / "own")) == ["True", str(tmp_path / "own")]
