"""Every two features work together, through save, load, decode, simulate and plot, or are refused at once.

Compiling is the cost, so one model carries as many features as it can.
"""

import os
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from pandas.testing import assert_frame_equal
from scipy.special import ndtr

import movejax as mj
from movejax.fitting.measurement.correction import has_errors
from movejax.inference.compiling import Compiled

FEATURES = {
    "observation": ("hmmm", "argos", "step-turn", "streams", "distribution", "density"),
    "labels": ("labelled", "unlabelled"),
    "process": ("markov", "semi-markov", "matrix"),
    "formula": (
        "constant",
        "on-transitions",
        "on-observations",
        "on-dwell",
        "intercepts",
        "slopes",
        "smooth",
    ),
    "route": ("fit", "fit_each", "sample"),
}
NO_SUCH_PAIR = {("markov", "on-dwell")}  # a dwell distribution makes a process semi-Markov
STREAMS, RANDOM = "step-turn streams distribution", "on-observations intercepts slopes smooth"
# A posterior holds a fit too. Argos fixes are corrected first in these, so they reuse the HMMM's programs.
CASES = [
    "hmmm labelled semi-markov on-dwell fit_each",
    "argos labelled semi-markov on-dwell fit_each",
    f"hmmm labelled markov matrix on-transitions {RANDOM} fit sample",
    f"argos labelled markov matrix on-transitions {RANDOM} fit sample",
    f"{STREAMS} labelled semi-markov on-dwell fit sample",
    f"{STREAMS} unlabelled markov matrix on-transitions {RANDOM} fit_each",
    "density labelled semi-markov matrix on-transitions on-dwell fit_each",
    f"density unlabelled semi-markov {RANDOM} fit",
    "density labelled markov matrix constant fit sample",
]
ELSEWHERE = {
    "batch/test_each.py::test_other_models_are_as_their_single_fits": (
        "hmmm unlabelled semi-markov constant fit_each"
    ),
    "posterior/test_hmmm.py::test_each_simulated_track_has_its_own_parameters": "unlabelled constant sample",
    "test_errors.py::test_classes_bring_the_error_model_which_recovers_the_truth": (
        "argos unlabelled constant fit"
    ),
    "test_hmm.py::test_step_turn_recovers_its_parameters_with_normal_residuals": "step-turn constant",
    "test_hmm.py::test_a_distribution_of_ones_own": "distribution unlabelled constant fit",
    "test_hmm.py::test_many_streams_with_missing_values": "streams constant",
    "test_hsmm.py::test_formulas_on_dwell_times_and_transitions": "streams unlabelled on-dwell",
}
# Latent positions on the other routes, and all features at once. They take minutes: set ALL_PAIRINGS=1.
EVERYTHING = f"semi-markov matrix on-transitions on-dwell {RANDOM}"
FURTHER = [
    "argos unlabelled markov matrix constant fit_each",
    "argos unlabelled markov matrix constant fit sample",
    f"hmmm labelled {EVERYTHING} fit",
    f"argos labelled {EVERYTHING} fit",
    f"{STREAMS} labelled {EVERYTHING} fit sample",
    f"density unlabelled {EVERYTHING} fit_each",
]
TRACKS, ROWS = 2, 126


class Rayleigh(mj.Distribution):
    parameters = {"scale": mj.positive}
    support = mj.Gamma.support

    def log_density(self, y, scale):
        return jnp.log(y / scale**2) - (y / scale) ** 2 / 2

    def start(self, y):
        return {"scale": np.sqrt(np.mean(y**2) / 2)}

    def cdf(self, y, scale):
        return -np.expm1(-((y / scale) ** 2) / 2)

    def sample(self, rng, scale):
        return rng.rayleigh(scale)


def expected_depth(p, data):
    return p["level"] + 0.3 * data["depth", -1]


DIVING = {
    "observe": lambda p, data: norm.logpdf(data["depth"], expected_depth(p, data), p["sd"]),
    "sample": {"depth": lambda rng, p, data: rng.normal(expected_depth(p, data), p["sd"])},
    "cdf": {"depth": lambda p, data: ndtr((data["depth"] - expected_depth(p, data)) / p["sd"])},
}


def switching(p, data):
    return jnp.array([[1 - p["move"], p["move"]], [p["move"], 1 - p["move"]]])


def circling(p, data):
    return p["move"] * np.roll(np.eye(3), 1, 1) + (1 - p["move"]) * np.roll(np.eye(3), 2, 1)


def tracks_of(states):
    """Drawn by none of the code under test. Every variable tells the states apart."""
    rng, size = np.random.default_rng(0), TRACKS * ROWS
    state = (rng.integers(1, states, size).cumsum() % states).repeat(1 + rng.poisson(4, size))[:size]
    temp, trip = rng.normal(size=size), np.arange(size) % ROWS // 42
    size_of_step = 3.0 ** (1 + state) * np.exp(0.2 * temp + 0.3 * trip)
    moves, depths = [0j], [0.0]
    for row in range(size):
        moves.append(0.7 * (state[row] == 0) * moves[-1] + size_of_step[row] * complex(*rng.normal(size=2)))
        depths.append(rng.normal(4 * state[row] + temp[row] / 2 + trip[row] + 0.3 * depths[-1]))
    places = np.cumsum(moves)[:-1]
    frame = {
        "id": np.arange(size) // ROWS,
        "time": pd.date_range("2020", periods=size, freq="3h"),
        "lon": -60 + places.real / 110,
        "lat": places.imag / 110,
        "temp": temp,
        "habitat": rng.choice(["reef", "sand"], size),
        "leg": trip,
        "depth": depths[1:],
        "dives": rng.poisson(1 + 4 * state),
        "noise": rng.rayleigh(1 + 3 * state),
        "behaviour": np.where(rng.random(size) < 0.2, 1 + state, np.nan),
    }
    return mj.read_tracks(pd.DataFrame(frame))


class Case(NamedTuple):
    model: mj.HMM
    data: mj.Tracks
    options: dict

    @classmethod
    def of(cls, text):
        has = {*text.split()}.__contains__
        # Two states with dwell times simply alternate, so a matrix needs a third.
        states, options, parameters = 2 + (has("semi-markov") and has("matrix")), {}, {}
        terms = {"on-observations": "temp", "smooth": "s(temp, k=4)", "slopes": "(1 + temp | leg)"}
        formula = " + ".join(term for feature, term in terms.items() if has(feature))
        seen = {1: f"~ {formula}"} if formula else None
        if has("labelled"):
            options["known"] = "behaviour"
        if has("semi-markov"):
            options["dwell"] = mj.Poisson(mean="~ habitat" if has("on-dwell") else None)
        if has("matrix"):
            options["transitions"] = circling if states == 3 else switching
            parameters["move"] = mj.unit(0.3, formula="~ habitat" if has("on-transitions") else None)
        if has("density"):
            parameters |= {"level": mj.real(4.0 * np.arange(states), formula=seen), "sd": mj.positive(1)}
            model = mj.HMM(states, **DIVING, parameters=parameters, **options)
        elif has("step-turn"):
            observe = {"dives": mj.Poisson(), "noise": Rayleigh(scale=seen)}
            model = mj.StepTurn(states, observe=observe, parameters=parameters or None, **options)
        else:
            model = mj.HMMM(states, sigma="state", sigma_x=seen, parameters=parameters, **options)
        data = mj.add_error(tracks_of(states), "ellipse") if has("argos") else tracks_of(states)
        return cls(model, data, {"step": "3h" if has("argos") else None, "starts": 1})


def run(route, model, data, **options):
    more = {"fit": {}, "fit_each": {"workers": 1}, "sample": {"chains": 1, "warmup": 60, "draws": 20}}[route]
    return getattr(mj, route)(model, data, **options, **more)


def reloaded(result, folder):
    result.save(folder / "saved.json")
    loaded = mj.load(folder / "saved.json", model=result.model)
    assert_frame_equal(loaded.estimates, result.estimates)
    assert repr(loaded) == repr(result)
    return loaded


def one_of(result):
    return next(iter(result.values())) if isinstance(result, mj.Fits) else result


def as_frame(rows):
    return getattr(rows, "frame", rows)


def test_the_cases_cover_every_pair():
    covered = [{*text.split()} for text in [*CASES, *ELSEWHERE.values()]]
    pairs = {pair for first, second in combinations(FEATURES.values(), 2) for pair in product(first, second)}
    assert {pair for pair in pairs if not any(case >= {*pair} for case in covered)} == NO_SUCH_PAIR
    for file, test in (name.split("::") for name in ELSEWHERE):
        assert f"def {test}(" in (Path(__file__).parent / file).read_text(encoding="utf-8")


@pytest.mark.parametrize("text", CASES + FURTHER * ("ALL_PAIRINGS" in os.environ), ids=str)
def test_a_pairing_works(text, tmp_path):
    model, data, options = Case.of(text)
    result = run(text.split()[-1], model, data, **options)
    loaded, decoded = reloaded(result, tmp_path), result.decode()
    assert_frame_equal(loaded.decode(), decoded)
    known = decoded.dropna(subset="behaviour")
    assert (known["state"] == known["behaviour"]).mean() >= (1 if model.known else 0.7)
    assert loaded.plot().axes

    fit = getattr(one_of(result), "fit", one_of(result))
    count = len(fit.series.rows.track_spans)  # as many rows as were fitted, which compiles nothing more
    drawn = [one_of(result).simulate(ROWS, count, seed=seed) for seed in range(4 // count)]
    assert_frame_equal(as_frame(one_of(loaded).simulate(ROWS, count)), as_frame(drawn[0]))
    residuals = pd.concat(map(fit.residuals, drawn)).drop(columns=["id", "time", "x", "y"], errors="ignore")
    # The parameters of a posterior's tracks are not quite the fit's.
    slack = 0.3 if isinstance(result, mj.Posterior) else 0.15
    np.testing.assert_allclose(residuals.agg(["mean", "std"]).T - [0, 1], 0, atol=slack)
    again = pd.concat(fit.decode(own).assign(truth=as_frame(own)["state"].to_numpy()) for own in drawn)
    chances = again.filter(regex=r"^p_\d").to_numpy()
    of_truth = chances[np.arange(len(again)), again["truth"] - 1]
    assert of_truth.mean() == pytest.approx((chances**2).sum(1).mean(), abs=slack / 3)


def test_a_density_of_positions_draws_tracks_and_has_a_bootstrap():
    def homing(p, data):
        return sum(norm.logpdf(data[axis, 1], p["kept"] * data[axis], p["sd"]) for axis in "xy")

    def along(axis):
        return lambda rng, p, data: rng.normal(p["kept"] * data[axis], p["sd"])

    parameters = {"kept": mj.unit(0.5), "sd": mj.positive(1)}
    model = mj.HMM(1, homing, parameters=parameters, sample={(axis, 1): along(axis) for axis in "xy"})
    places = mj.simulate(model, {"kept": 0.8, "sd": 2}, ROWS, covariates={"x": 50, "y": 0})
    assert places.loc[0, "x"] == 50
    assert np.std(places["x"][1:] - 0.8 * places["x"].shift()[1:]) == pytest.approx(2, rel=0.2)
    fit = mj.fit(model, mj.read_tracks(places), starts=1)
    assert isinstance(fit.simulate(ROWS), mj.Tracks)
    assert fit.bootstrap(50).estimates["se"].to_numpy() == pytest.approx(fit.estimates["se"], rel=0.4)
    assert has_errors(model, mj.add_error(tracks_of(2)))


def test_steps_may_be_covariates_where_no_track_is_drawn():
    model = mj.HMM(1, {"depth": mj.Normal(mean="~ step")})
    fit = mj.fit(model, tracks_of(2), starts=1)
    drawn, (intercept, slope, sd) = fit.simulate(ROWS, TRACKS), fit.estimates["estimate"]
    assert drawn["step"][:9].tolist() == fit.series.rows.measured("step")[:9].tolist()
    assert np.std(drawn["depth"] - intercept - slope * drawn["step"]) == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize("route", FEATURES["route"])
def test_a_custom_model_takes_every_route(route, tmp_path):
    def loglik(p, y):
        return norm.logpdf(y, p["mu"], 1).sum()

    y = np.random.default_rng(0).normal(5, 1, 100)
    result = run(route, mj.Custom(loglik, {"mu": mj.real(0.0)}), [y, -y] if route == "fit_each" else y)
    loaded = reloaded(result, tmp_path)
    assert one_of(loaded).estimates.loc["mu", "estimate"] == pytest.approx(y.mean(), abs=0.1)
    assert loaded.plot().axes
    for use in (lambda: loaded.decode(), lambda: one_of(loaded).simulate()):
        with pytest.raises(mj.InputError, match="Custom model"):
            use()


WALK = {"gamma": 0.5, "theta": 0, "sigma_x": 1, "sigma_y": 1, "beta.intercept": -2, "beta.x": 0}
DEPTH = {"level": mj.real([0, 4]), "sd": mj.positive(1)}
REFUSED = {
    "simply alternate": lambda: mj.HMMM(2, dwell=mj.Poisson(), transitions="~ temp"),
    "at least 2 states": lambda: mj.HMMM(1, dwell=mj.Poisson()),
    "two or more levels": lambda: mj.fit_each(mj.HMMM(2, gamma="~ (1 | id)"), tracks_of(2)),
    "no stationary start": lambda: mj.fit(
        mj.HMMM(2, transitions="~ temp", initial="stationary"), tracks_of(2)
    ),
    "takes x as given": lambda: mj.simulate(mj.HMMM(2, transitions="~ x"), WALK, 9),
    "takes y as given": lambda: mj.simulate(
        mj.HMM(1, {"y": mj.Normal(mean="~ 0 + y", sd=1)}), {"y.mean[1].y": 1}, covariates={"y": [1, 2]}
    ),
    "which of its columns are outcomes": lambda: mj.simulate(
        mj.HMM(2, DIVING["observe"], parameters=DEPTH), {}, 9
    ),
    "only a log-likelihood": lambda: mj.simulate(mj.Custom(lambda p, y: p["a"], {"a": mj.real(0)}), {}, 9),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_refusal_comes_before_any_compiling(reason, monkeypatch):
    monkeypatch.setattr(Compiled, "__call__", lambda *_: pytest.fail("something was compiled"))
    with pytest.raises(mj.InputError, match=reason):
        REFUSED[reason]()
