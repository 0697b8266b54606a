"""A user's own density or transition matrix, and derive and profile on models with states."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from scipy import stats

import movejax as mj

RNG = np.random.default_rng(0)
STATES = np.repeat(RNG.integers(0, 2, 50), 8)
DATA = pd.DataFrame({"y": RNG.normal(3 * STATES), "temp": RNG.normal(size=400), "id": np.arange(400) // 200})
OBSERVE = {"y": mj.Normal()}


@pytest.fixture(scope="module")
def fit():
    return mj.fit(mj.HMM(2, OBSERVE), DATA)


def test_derive_and_covariance_agree_with_the_tables(fit):
    np.testing.assert_allclose(np.diag(fit.covariance), fit.estimates["se"] ** 2)
    derived = fit.derive(
        lambda p: {"gap": p["y.mean"][1] - p["y.mean[1]"], "bout": 1 / p["transition"][0, 1]}
    )
    contrast = np.array([-1, 1])
    assert derived.loc["gap", "se"] ** 2 == pytest.approx(contrast @ fit.covariance.iloc[:2, :2] @ contrast)
    dwell = fit.predict().set_index("parameter").loc["dwell[1]"]
    np.testing.assert_allclose(derived.loc["bout"][:2], dwell[:2].astype(float), rtol=1e-8)


@pytest.mark.parametrize("name", ["y.sd[1]", "transition[2,2]"])
def test_a_profile_ends_where_a_fit_with_that_value_is_worse_by_enough(fit, name):
    for value in fit.profile(name)[["lower", "upper"]]:
        fixed = {"beta[2,1].intercept": np.log(1 / value - 1)} if "transition" in name else {name: value}
        held = mj.fit(mj.HMM(2, OBSERVE, fixed=fixed), DATA, starts=1)
        assert 2 * (fit.loglik - held.loglik) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_a_transition_function_equals_the_formula_that_it_spells_out():
    def transitions(p, data):
        slope, base = p.values()
        leave = jax.nn.sigmoid(base + slope * data["temp"])
        return jnp.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])

    parameters = {"slope": mj.real([0, 0]), "base": mj.real([-2, -2])}
    own = mj.fit(mj.HMM(2, OBSERVE, transitions=transitions, parameters=parameters), DATA, starts=1)
    formula = mj.fit(mj.HMM(2, OBSERVE, transitions="~ temp"), DATA, starts=1)
    assert own.loglik == pytest.approx(formula.loglik, abs=1e-5)
    np.testing.assert_allclose(
        own.estimates.loc["slope[2]"], formula.estimates.loc["beta[2,1].temp"], atol=1e-3
    )
    curve = own.predict({"temp": [1.0]}).set_index("parameter")
    assert curve.loc["transition[1,2]", "estimate"] == pytest.approx(
        jax.nn.sigmoid(own.estimates.loc[["base[1]", "slope[1]"], "estimate"].sum())
    )


def test_an_earlier_row_never_comes_from_another_track_or_a_gap():
    def log_density(p, data):
        return norm.logpdf(data["y"], p["slope"] * data["y", -1], p["sd"])

    data = DATA.assign(y=DATA["y"].mask(DATA.index == 50))
    fit = mj.fit(mj.HMM(1, log_density, parameters={"slope": mj.bounded(0, -1, 1), "sd": mj.fixed(2)}), data)
    pairs = data.assign(before=data.groupby("id")["y"].shift()).dropna()
    slope = pairs["y"] @ pairs["before"] / (pairs["before"] @ pairs["before"])
    assert fit.n_observations == 396
    assert fit.loglik == pytest.approx(stats.norm.logpdf(pairs["y"], slope * pairs["before"], 2).sum())


@pytest.mark.parametrize(
    ("transitions", "message"),
    [
        (lambda p, data: jnp.full((2, 2), p["a"]), "sum to 1"),
        (lambda p, data: jnp.full(2, p["a"]), "2 by 2"),
        (lambda p, data: jnp.full((2, 2), 0.5), "ignores the parameter 'a'"),
        (lambda p, data: jnp.eye(2) if p["a"] > 0 else 0, "branches in Python"),
    ],
)
def test_a_mistake_in_a_transition_function_is_explained(transitions, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(mj.HMM(2, OBSERVE, transitions=transitions, parameters={"a": mj.unit(0.1)}), DATA)


def example(heading, **names):
    """Runs the first example after a heading of the manual."""
    text = (Path(__file__).parents[1] / "docs/custom.md").read_text(encoding="utf-8").split(heading)[1]
    code = text.split("```python\n")[1].split("```")[0]
    assert len(code.splitlines()) < 30
    exec(code, names := {"mj": mj, **names})
    return names


def within_errors(fit, truth):
    estimates = fit.estimates.loc[list(truth)]
    return fit.converged and (abs(estimates["estimate"] - list(truth.values())) < 3 * estimates["se"]).all()


def test_the_manual_finds_the_central_place():
    fit = example("### Attraction to a central place")["den"]
    homing = fit.estimates["estimate"][["pull[1]", "pull[2]"]].argmax() + 1
    assert within_errors(fit, {"den_x": 10, "den_y": -5, f"pull[{homing}]": 0.4, f"sd[{3 - homing}]": 2})


def test_the_manual_recovers_autoregressive_steps():
    rng, logs = np.random.default_rng(1), [0.0]
    states, temp = np.repeat(np.arange(80) % 2, 2 + rng.poisson(10, 80)), rng.normal(size=2000)
    for level in 2.5 * states + 0.2 * temp[1 : len(states) + 1]:
        logs.append(rng.normal(level + 0.4 * (logs[-1] - level), 0.3))
    steps = pd.DataFrame({"step": np.exp(logs), "temp": temp[: len(logs)]})
    fit = example("### An autoregressive step length", tracks=steps)["steps"]
    assert within_errors(fit, {"memory[1]": 0.4, "level[2].intercept": 2.5, "level[1].temp": 0.2})


def test_the_manual_smooths_a_random_walk():
    names = example("### A state-space random walk")
    fit, truth = names["walk"], names["truth"].ravel()
    assert within_errors(fit, {"speed": 1.5, "error": 3})
    assert 0.92 < ((fit.effects["lower"] < truth) & (truth < fit.effects["upper"])).mean() < 0.98


def test_a_density_that_ignores_a_parameter_is_refused():
    model = mj.HMM(
        2, lambda p, data: norm.logpdf(data["y"], p["a"]), parameters={"a": mj.real([0, 3]), "b": mj.real(0)}
    )
    with pytest.raises(mj.InputError, match="ignores the parameter 'b'"):
        mj.fit(model, DATA)
