"""Random effects in custom models, against exact marginal likelihoods, quadrature and TMB."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy.stats import norm, poisson
from scipy import optimize, signal, stats

import movejax as mj
from movejax.inference.compiling import compiled
from movejax.inference.laplace import marginal

RNG = np.random.default_rng(0)
GROUP = np.sort(np.append(np.arange(20), RNG.integers(0, 20, 100)))
MEMBERS = np.eye(20)[GROUP]
NOISE = RNG.normal(size=120)
Y = 3 + 2 * RNG.normal(size=20)[GROUP] + NOISE


def mixed_loglik(p, data):
    fitted = p["mu"] + p["u"][data["group"]]
    return norm.logpdf(data["y"], fitted, p["sigma"]).sum() + norm.logpdf(p["u"], 0, p["tau"]).sum()


SPREADS = {"mu": mj.real(0.0), "sigma": mj.positive(1.0), "tau": mj.positive(1.0)}
MIXED = mj.Custom(mixed_loglik, SPREADS | {"u": mj.random(np.zeros(20))})


def covariance(sigma, tau):
    return sigma**2 * np.eye(120) + tau**2 * MEMBERS @ MEMBERS.T


def exact(mu, sigma, tau, y=Y):
    return stats.multivariate_normal.logpdf(y, np.full(120, mu), covariance(sigma, tau))


def jacobian(function, at, step=1e-4):
    return np.array(
        [(function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(len(at))]
    ).T


@pytest.fixture(scope="module")
def fit():
    return mj.fit(MIXED, {"y": Y, "group": GROUP})


def test_a_linear_mixed_model_has_its_exact_likelihood_and_covariance(fit):
    at = fit.estimates["estimate"].to_numpy()
    assert fit.converged
    assert fit.loglik == pytest.approx(exact(*at), abs=1e-8)
    assert fit.aic == pytest.approx(6 - 2 * fit.loglik)
    np.testing.assert_allclose(jacobian(lambda p: exact(*p), at), 0, atol=2e-3)
    hessian = jacobian(lambda q: jacobian(lambda p: exact(*p), q), at)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(-hessian), rtol=1e-3, atol=1e-5)
    assert compiled(marginal._climb, fit.problem.joint, "bfgs").fused


def test_effects_and_functions_of_them_carry_both_uncertainties(fit):
    def modes(p):
        return p[2] ** 2 * MEMBERS.T @ np.linalg.solve(covariance(*p[1:]), Y - p[0])

    at, outer = fit.estimates["estimate"].to_numpy(), fit.covariance.to_numpy()
    inner, slopes = (
        np.linalg.inv(MEMBERS.T @ MEMBERS / at[1] ** 2 + np.eye(20) / at[2] ** 2),
        jacobian(modes, at),
    )
    np.testing.assert_allclose(fit.values["u"], modes(at), atol=1e-8)
    np.testing.assert_allclose(fit.effects["se"] ** 2, np.diag(inner + slopes @ outer @ slopes.T), rtol=1e-4)
    means, slopes = fit.derive(lambda p: {"mean": p["mu"] + p["u"]}), slopes + np.array([1, 0, 0])
    assert means.index[0] == "mean[1]"
    np.testing.assert_allclose(means["se"] ** 2, np.diag(inner + slopes @ outer @ slopes.T), rtol=1e-4)


def test_a_profile_ends_where_the_exact_likelihood_has_fallen_enough(fit):
    for tau in fit.profile("tau", 0.9)[["lower", "upper"]]:
        best = optimize.minimize(lambda p, tau=tau: -exact(p[0], np.exp(p[1]), tau), [3, 0])
        assert 2 * (fit.loglik + best.fun) == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-3)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e6), (0, 1e-6), (5e6, 1)])
def test_the_units_of_the_data_do_not_matter(fit, origin, unit):
    other = mj.fit(MIXED, {"y": origin + unit * Y, "group": GROUP})
    assert other.message == "Converged."
    assert other.loglik + 120 * np.log(unit) == pytest.approx(fit.loglik, abs=1e-5)
    np.testing.assert_allclose(other.estimates["se"] / unit, fit.estimates["se"], rtol=1e-2)


@pytest.mark.parametrize("tau", [1e-7, 1e5])
def test_a_start_on_a_plateau_is_left(fit, tau):
    assert mj.fit(MIXED, {"y": Y, "group": GROUP}, start={"tau": tau}).loglik == pytest.approx(
        fit.loglik, abs=1e-6
    )


@pytest.mark.parametrize("unit", [1, 1e6])
def test_a_variance_that_vanishes_is_on_the_boundary(unit):
    y = unit * (NOISE - MEMBERS @ np.linalg.lstsq(MEMBERS, NOISE)[0])
    fit = mj.fit(MIXED, {"y": y, "group": GROUP})
    assert fit.converged
    assert (fit.on_boundary, fit.not_identified) == (["tau"], [])
    assert "On the boundary" in fit.message
    assert fit.estimates["se"].isna().tolist() == [False, False, True]
    _, lower, upper = fit.profile("tau")
    best = optimize.minimize(lambda p: -exact(p[0] * unit, np.exp(p[1]) * unit, upper, y), [0, 0])
    assert lower == 0
    assert 2 * (fit.loglik + best.fun) == pytest.approx(3.8415, abs=1e-3)


def autoregression(p, y):
    states = norm.logpdf(p["x"][0]) + norm.logpdf(p["x"][1:], p["phi"] * p["x"][:-1], p["tau"]).sum()
    return states + norm.logpdf(y, p["x"], p["sigma"]).sum()


def chain(structure):
    x = mj.random(np.zeros(150), structure)
    return mj.Custom(
        autoregression, {"phi": mj.real(0), "tau": mj.positive(1), "sigma": mj.positive(1), "x": x}
    )


SERIES = signal.lfilter([1], [1, -0.9], RNG.normal(size=150)) + RNG.normal(size=150)


def test_a_gaussian_state_space_model_equals_the_kalman_filter():
    def kalman(phi, tau, sigma):
        mean, variance, loglik = 0, 1, 0
        for y in SERIES:
            loglik += stats.norm.logpdf(y, mean, np.sqrt(variance + sigma**2))
            gain = variance / (variance + sigma**2)
            mean, variance = phi * (mean + gain * (y - mean)), phi**2 * variance * (1 - gain) + tau**2
        return loglik

    fit = mj.fit(chain("chain"), SERIES)
    at = fit.estimates["estimate"].to_numpy()
    assert fit.loglik == pytest.approx(kalman(*at), abs=1e-8)
    np.testing.assert_allclose(jacobian(lambda p: kalman(*p), at), 0, atol=5e-3)


def test_a_declared_structure_is_checked_although_it_holds_at_the_start():
    with pytest.raises(mj.InputError, match=r"'independent', but .* x\[1\] interacts with x\[2\]"):
        mj.fit(chain("independent"), SERIES)


def test_effects_that_interact_only_far_from_the_start_are_found():
    def loglik(p, y):
        pull = jnp.clip(p["mu"] - 2, 0, 1)
        return (
            norm.logpdf(y, p["mu"] + p["u"]).sum()
            - (p["u"] @ p["u"] + pull * (jnp.diff(p["u"]) ** 2).sum()) / 2
        )

    y, steps = NOISE[:30] + 10, np.diff(np.eye(30), axis=0)
    fit, precision = (
        mj.fit(mj.Custom(loglik, {"mu": mj.real(0), "u": mj.random(0 * y)}), y),
        np.eye(30) + steps.T @ steps,
    )
    expected = stats.multivariate_normal.logpdf(
        y - fit.values["mu"], cov=np.eye(30) + np.linalg.inv(precision)
    )
    assert fit.loglik == pytest.approx(expected - np.linalg.slogdet(precision / (2 * np.pi))[1] / 2, abs=1e-8)


def test_interactions_that_vanish_on_a_plateau_do_not_trap_the_fit():
    def loglik(p, data):
        fitted = p["u"][0, animal] + p["u"][1, animal] * data["x"] + p["v"][site]
        effects = norm.logpdf(p["u"][0]).sum() + norm.logpdf(p["u"][1], 0, p["tau"]).sum()
        return norm.logpdf(data["y"], fitted).sum() + effects + norm.logpdf(p["v"]).sum()

    rng = np.random.default_rng(0)
    animal, site, x = rng.integers(0, 60, 600), rng.integers(0, 7, 600), rng.normal(size=600)
    y = rng.normal(
        rng.normal(size=60)[animal] + rng.normal(0, 0.5, 60)[animal] * x + rng.normal(size=7)[site]
    )
    parameters = {"tau": mj.positive(1), "u": mj.random(np.zeros((2, 60))), "v": mj.random(np.zeros(7))}
    fit = mj.fit(mj.Custom(loglik, parameters), {"x": 1e-9 * x, "y": y})
    slopes = (1e-9 * fit.values["tau"]) ** 2 * np.outer(x, x)
    total = np.eye(600) + (animal[:, None] == animal) * (1 + slopes) + (site[:, None] == site)
    assert fit.message == "Converged."
    assert fit.loglik == pytest.approx(stats.multivariate_normal.logpdf(y, cov=total), abs=1e-6)


# The figures below are TMB's for the models of benchmarks/r/laplace.cpp.
def agrees_with_tmb(fit, loglik, estimates, errors, effects, effect_errors):
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)
    np.testing.assert_allclose(fit.estimates[["estimate", "se"]].T, [estimates, errors], rtol=1e-3)
    np.testing.assert_allclose(fit.effects[["estimate", "se"]][:2].T, [effects, effect_errors], rtol=1e-3)


def test_a_poisson_mixed_model_matches_tmb():
    def loglik(p, data):
        rate = jnp.exp(p["mu"] + p["slope"] * data["x"] + p["u"][data["group"]])
        return poisson.logpmf(data["y"], rate).sum() + norm.logpdf(p["u"], 0, p["sd"]).sum()

    rng, group = np.random.default_rng(2077), np.repeat(np.arange(50), 10)
    x = rng.normal(size=500)
    y = rng.poisson(np.exp(0.5 + 0.3 * x + 0.7 * rng.normal(size=50)[group]))
    parameters = {"mu": mj.real(0), "slope": mj.real(0), "sd": mj.positive(1), "u": mj.random(np.zeros(50))}
    fit = mj.fit(mj.Custom(loglik, parameters), {"x": x, "y": y, "group": group})
    estimates, errors = [0.414183, 0.342339, 0.812003], [0.122691, 0.029413, 0.095285]
    agrees_with_tmb(fit, -845.89348956, estimates, errors, [-1.075474, -0.081140], [0.388374, 0.269046])


def test_stochastic_volatility_matches_tmb():
    def loglik(p, y):
        u, phi, sd = p["u"], p["phi"], p["sd"]
        chain = norm.logpdf(u[0], 0, sd / jnp.sqrt(1 - phi**2)) + norm.logpdf(u[1:], phi * u[:-1], sd).sum()
        return chain + norm.logpdf(y, 0, jnp.exp((p["mu"] + u) / 2)).sum()

    rng = np.random.default_rng(2227)
    y = np.exp((signal.lfilter([0.25], [1, -0.95], rng.normal(size=200)) - 0.5) / 2) * rng.normal(size=200)
    parameters = {
        "mu": mj.real(0),
        "phi": mj.bounded(0.5, -1, 1),
        "sd": mj.positive(1),
        "u": mj.random(0 * y),
    }
    fit = mj.fit(mj.Custom(loglik, parameters), y)
    estimates, errors = [0.159509, 0.872780, 0.426892], [0.258181, 0.098148, 0.171881]
    agrees_with_tmb(fit, -323.49874438, estimates, errors, [-0.530757, -0.505998], [0.670848, 0.592663])


def test_groups_counted_from_one_are_refused():
    with pytest.raises(mj.InputError, match=r"index 20 is out of bounds.*Count groups from 0"):
        mj.fit(MIXED, {"y": Y, "group": GROUP + 1})


def test_the_code_of_a_missing_label_does_not_join_the_last_group():
    with pytest.raises(mj.InputError, match=r"hold -1.*last group, 19"):
        mj.fit(MIXED, {"y": Y, "group": np.where(np.arange(120) == 7, -1, GROUP)})


def test_a_code_of_minus_one_that_is_masked_is_allowed():
    def loglik(p, data):
        return jnp.where(data["group"] < 0, 0, norm.logpdf(data["y"], p["mu"][data["group"]])).sum()

    data = {"y": Y[:4], "group": np.array([0, 1, -1, 1])}
    fit = mj.fit(mj.Custom(loglik, {"mu": mj.real([0, 0])}), data)
    np.testing.assert_allclose(fit.values["mu"], [Y[0], (Y[1] + Y[3]) / 2], atol=1e-4)


def test_an_effect_with_no_density_is_refused():
    model = mj.Custom(lambda p, y: norm.logpdf(y, p["u"][:2]).sum(), {"u": mj.random(np.zeros(3))})
    with pytest.raises(mj.InputError, match=r"no curvature in the random effects 'u\[3\]'"):
        mj.fit(model, Y[:2])


def test_a_likelihood_with_loops_is_compiled_in_pieces_to_the_same_answer():
    """As one native function, a hidden Markov model with effects takes over twice as long to compile."""

    def looped(p, data):
        terms = norm.logpdf(data["y"], p["u"][data["group"]], 1)
        total = lax.scan(lambda so_far, term: (so_far + term, None), 0.0, terms)[0]
        return total + norm.logpdf(p["u"], 0, p["tau"]).sum()

    group = np.repeat(np.arange(8), 5)
    y = np.random.default_rng(0).normal(group - 3.5)
    model = mj.Custom(looped, {"tau": mj.positive(1), "u": mj.random(np.zeros(8))})
    fit = mj.fit(model, {"y": y, "group": group})
    variance = np.mean(y.reshape(8, 5).mean(1) ** 2) - 1 / 5
    exact = stats.multivariate_normal(cov=np.eye(40) + variance * (group[:, None] == group)).logpdf(y)
    assert fit.problem.surface.in_pieces
    assert fit.loglik == pytest.approx(exact, abs=1e-6)
