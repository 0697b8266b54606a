"""Custom models without random effects: parameters, data, mistakes, and what is derived from a fit."""

import math
from dataclasses import dataclass
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from scipy import stats

import movejax as mj
from movejax.inference import surface
from movejax.inference.compiling import compiled
from movejax.models.surroundings import surroundings

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=100), RNG.normal(3, 2, 100)
NORMAL = {"mu": mj.real(0), "sigma": mj.positive(1)}


def normal(p, y):
    return norm.logpdf(y, p["mu"], p["sigma"]).sum()


def regression(p, data):
    return norm.logpdf(data["y"], data["x"] @ p["beta"], p["sigma"]).sum()


def regress(columns, y, **options):
    model = mj.Custom(regression, {"beta": mj.real([0, 0]), "sigma": mj.positive(1)}, **options)
    return mj.fit(model, {"x": np.column_stack(columns), "y": y})


@pytest.fixture(scope="module")
def fit():
    return mj.fit(mj.Custom(normal, NORMAL), Y)


def test_a_normal_sample_has_its_textbook_answers_on_the_fused_route(fit):
    expected = [[Y.mean(), Y.std() / 10], [Y.std(), Y.std() / 200**0.5]]
    np.testing.assert_allclose(fit.estimates[["estimate", "se"]], expected, rtol=1e-4)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(Y, Y.mean(), Y.std()).sum())
    assert compiled(surface._climb, fit.problem.joint, "bfgs").fused
    assert "Converged." in str(fit)
    assert fit.effects.empty


def test_the_hessian_from_products_is_that_of_the_general_surface(fit):
    own, point = fit.problem.surface, fit.summit.climb.point + 0.3
    np.testing.assert_allclose(own.derivatives(point), surface.Surface(**vars(own)).derivatives(point))


def test_derive_is_the_delta_method(fit):
    ratio = Y.std() / Y.mean()
    error = ratio * np.sqrt(1 / 200 + ratio**2 / 100)
    ends = ratio + np.array([-1.96, 1.96]) * error
    np.testing.assert_allclose(fit.derive(lambda p: p["sigma"] / p["mu"]), [ratio, error, *ends], rtol=1e-4)
    np.testing.assert_allclose(
        fit.derive(lambda p: p["sigma"], within=mj.positive), fit.estimates.loc["sigma"]
    )
    with pytest.raises(mj.InputError, match="Did you mean 'sigma'"):
        fit.derive(lambda p: p["sigm"])


def test_a_profile_is_that_of_the_closed_form(fit):
    half = Y.std() * np.sqrt(np.expm1(stats.chi2.ppf(0.95, 1) / 100))
    np.testing.assert_allclose(fit.profile("mu"), Y.mean() + np.array([0, -half, half]), rtol=1e-5)
    mu, loglik = fit.profile("mu", curve=True).to_numpy().T
    np.testing.assert_allclose(fit.loglik - loglik, 50 * np.log1p((mu - Y.mean()) ** 2 / Y.var()), atol=1e-6)
    for wrong in (("nu",), ("mu", 95)):
        with pytest.raises(mj.InputError):
            fit.profile(*wrong)


def test_every_kind_of_parameter_and_of_data():
    def loglik(p, data):
        table, (counts, options) = data["table"], data["rest"]
        return (
            (counts * jnp.log(p["shares"])).sum()
            + options["wins"] * jnp.log(p["chance"])
            + 7 * jnp.log1p(-p["chance"])
            + jnp.cos(table["angle"] - p["heading"]).sum()
            + norm.logpdf(
                table["y"], p["levels"][:, None] - jnp.arange(options["wins"])[:, None], p["sd"]
            ).sum()
            + norm.logpdf(table["y"], p["inside"] + p["offset"][1]).sum()
            + norm.logpdf(table["y"], p["capped"]).sum()
            + norm.logpdf(table["y"], p["floored"]).sum()
            - ((p["tied"] - jnp.array([1, 0])) ** 2).sum()
        )

    parameters = {
        "shares": mj.simplex(np.full((2, 3), 1 / 3)),
        "chance": mj.unit(0.5),
        "heading": mj.angle(3),
        "levels": mj.ordered([0, 1, 2]),
        "sd": mj.fixed(2),
        "offset": [0, 1],
        "inside": mj.bounded(0, -5, 5),
        "capped": mj.bounded(0, high=1),
        "floored": mj.bounded(9, low=-4),
        "tied": mj.ordered([0, 1]),
    }
    table, counts = pd.DataFrame({"y": Y, "angle": X / 2 + 3.3, "note": "text"}), [[10, 20, 70], [5, 3, 2]]
    fit = mj.fit(mj.Custom(loglik, parameters), {"table": table, "rest": (counts, {"wins": 3})})
    shares = np.array(counts) / [[100], [10]]
    expected = {
        "shares": shares,
        "chance": 0.3,
        "heading": stats.circmean(table["angle"], np.pi, -np.pi),
        "levels": Y.mean() + np.arange(3),
        "inside": Y.mean() - 1,
        "capped": 1,
        "floored": Y.mean(),
        "tied": [0.5, 0.5],
    }
    for name, value in expected.items():
        np.testing.assert_allclose(fit.values[name], value, atol=1e-3, err_msg=name)
    errors = fit.estimates["se"]
    np.testing.assert_allclose(errors[:6], np.sqrt(shares * (1 - shares) / [[100], [10]]).ravel(), rtol=1e-3)
    np.testing.assert_allclose(errors[["levels[3]", "inside", "floored"]], [0.2, 0.1, 0.1], rtol=1e-3)
    assert fit.estimates.loc["heading", "estimate"] == pytest.approx(expected["heading"], abs=1e-3)
    assert errors[["sd", "offset[2]", "capped"]].isna().all()
    assert (fit.on_boundary, fit.not_identified, fit.n_parameters) == (["capped", "tied[2]"], [], 14)


@pytest.mark.parametrize(("origin", "unit"), [(2000, 1), (1.7e9, 1e6), (0, 1e-9)])
def test_covariates_need_no_centring_or_scaling(origin, unit):
    fit, line = regress([1 + 0 * X, origin + unit * X], Y + X), stats.linregress(X, Y + X)
    expected = [line.slope, line.stderr * np.sqrt(0.98)]
    np.testing.assert_allclose(fit.estimates.loc["beta[2]"][:2] * unit, expected, rtol=1e-3)


def test_what_is_not_identified_is_named_and_the_rest_keep_their_errors():
    fit = regress([X, 2 * X], Y)
    assert (fit.not_identified, fit.on_boundary) == (["beta[1]", "beta[2]"], [])
    assert fit.covariance.notna().sum().tolist() == [0, 0, 1]
    total = fit.derive(lambda p: p["beta"][0] + 2 * p["beta"][1])
    assert total["se"] == pytest.approx(fit.values["sigma"] / np.linalg.norm(X), rel=1e-4)
    assert np.isnan(fit.derive(lambda p: p["beta"][0])["se"])
    assert fit.profile("beta[1]").tolist()[1:] == [-np.inf, np.inf]


def test_a_curved_ridge_is_not_identified():
    model = mj.Custom(
        lambda p, y: norm.logpdf(y, p["a"] * p["b"]).sum(), {"a": mj.real(1), "b": mj.positive(1)}
    )
    fit = mj.fit(model, Y)
    assert fit.not_identified == ["a", "b"]
    assert fit.profile("a")["upper"] == np.inf


def test_one_entry_can_be_fixed_and_the_fits_compared():
    whole, nested = (regress([1 + 0 * X, X], Y, fixed=fixed) for fixed in ({}, {"beta[2]": 0}))
    assert nested.values["beta"].tolist() == pytest.approx([Y.mean(), 0], abs=1e-4)
    assert mj.compare([whole, nested])["n_parameters"].sort_index().tolist() == [3, 2]
    with pytest.raises(mj.InputError, match="different data"):
        mj.compare([whole, regress([1 + 0 * X, X], Y + 1)])
    with pytest.raises(mj.InputError, match="fixed"):
        nested.profile("beta[2]")


def test_linear_algebra_is_compiled_the_ordinary_way():
    def loglik(p, y):
        return jax.scipy.stats.multivariate_normal.logpdf(y, p["mu"], jnp.eye(2) * p["variance"]).sum()

    fit = mj.fit(mj.Custom(loglik, {"mu": mj.real([0, 0]), "variance": mj.positive(1)}), Y.reshape(-1, 2))
    np.testing.assert_allclose(fit.values["mu"], Y.reshape(-1, 2).mean(0), atol=1e-4)


def test_new_data_are_not_traced_again_but_a_changed_variable_is():
    traces, shift = [], np.zeros(1)

    def loglik(p, y):
        traces.append(None)
        return -((y + shift - p["mu"]) ** 2).sum()

    model = mj.Custom(loglik, {"mu": mj.real(0.0)})
    mj.fit(model, np.arange(10.0))
    traces.clear()
    assert mj.fit(model, np.arange(10.0) + 1).values["mu"] == pytest.approx(5.5)
    assert not traces
    shift += 1
    assert mj.fit(model, np.arange(10.0)).values["mu"] == pytest.approx(5.5)


def test_every_kind_of_outside_variable_is_watched():
    @dataclass(slots=True)
    class Slotted:
        value: int

    class Settings:
        value = 1

        @property
        def scale(self):
            return factor

        @staticmethod
        def shift():
            return offset

    config, slotted, settings, chosen = ModuleType("config"), Slotted(1), Settings(), {1}
    config.value, factor, offset, rows, sizes, labels = 1, 1, 1, slice(3), [1, 11], pd.Index([1.0])

    def loglik():
        return config.value, slotted, settings, chosen, rows, sizes, labels

    before = surroundings(loglik)
    assert surroundings(loglik) == before

    def changed():
        nonlocal before
        last, before = before, surroundings(loglik)
        return last != before

    for owner in (config, slotted, Settings):
        owner.value = 2
        assert changed()
    for change in (lambda: chosen.add(2), sizes.reverse):
        change()
        assert changed()
    factor = 2
    assert changed()
    offset = 2
    assert changed()
    rows = slice(4)
    assert changed()
    labels = pd.Index([2.0])
    assert changed()


def test_an_outside_variable_may_have_no_value_yet():
    def loglik(p, y):
        return weights if y is None else normal(p, y)

    before = surroundings(loglik)
    weights = 2
    assert surroundings(loglik) != before


def test_a_fit_keeps_its_data_when_the_user_reuses_the_array(fit, tmp_path):
    y = Y.copy()
    own = mj.fit(fit.model, y)
    y += 1
    own.save(tmp_path / "fit.json")
    np.testing.assert_allclose(
        mj.load(tmp_path / "fit.json", model=fit.model).profile("mu"), fit.profile("mu")
    )


def test_narrow_integers_keep_double_precision_and_angles_are_wrapped():
    def loglik(p, counts):
        return jnp.log(counts**2).sum() + 9 * jnp.cos(p["heading"] + 3)

    counts = np.arange(1, 100, dtype=np.int8)
    fit = mj.fit(mj.Custom(loglik, {"heading": mj.angle(3)}), counts)
    assert fit.loglik == pytest.approx(2 * math.lgamma(100) + 9, abs=1e-7)
    assert fit.values["heading"] == pytest.approx(-3, abs=1e-4)
    np.testing.assert_allclose(fit.derive(lambda p: p["heading"])[:2], [-3, 1 / 3], atol=1e-4)


def test_a_profile_that_loses_its_ridge_says_so():
    model = mj.Custom(lambda p, _: jnp.where(p["mu"] < 1, -(p["mu"] ** 2) / 2, -50.0), {"mu": mj.real(0.5)})
    with pytest.warns(UserWarning, match="could not be followed"):
        assert mj.fit(model, ()).profile("mu")["lower"] == pytest.approx(-1.96, abs=1e-3)


def branching(p, y):
    return normal(p, y) if p["sigma"] > 1 else 0.0


@pytest.mark.parametrize(
    ("loglik", "data", "message"),
    [
        (lambda p, y: norm.logpdf(y, p["mu"], p["sigma"]), Y, r"vector.*\(100,\).*\.sum\(\)"),
        (lambda p, y: None, Y, "returns NoneType"),
        (normal, np.append(Y[1:], np.nan), "is NaN at the starting values. The data hold NaN"),
        (lambda p, y: jnp.log(p["mu"] - p["sigma"]), Y, "is NaN at the starting values. Start"),
        (lambda p, y: jnp.sqrt(p["mu"]) - p["sigma"], Y, "gradient by 'mu'"),
        (lambda p, y: norm.logpdf(y, p["mu"]).sum(), Y, "ignores 'sigma'"),
        (branching, Y, r"branches in Python.*line \d+: return normal.*jnp.where"),
        (lambda p, y: math.exp(p["mu"]), Y, "not pure JAX"),
        (lambda p, y: y[y > p["mu"]].sum(), Y, "selects by a mask"),
        (lambda p, y: p["nu"], Y, "no parameter 'nu'"),
        (lambda p, d: d["site"], pd.DataFrame({"y": Y, "site": "a"}), "no numeric column 'site'"),
        (normal, {"site": np.array(["a", "b"])}, r"data\['site'\] is not numbers.*factorize"),
    ],
)
def test_a_mistake_in_the_likelihood_is_explained(loglik, data, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(mj.Custom(loglik, NORMAL), data)


def test_a_negative_log_likelihood_does_not_converge():
    fit = mj.fit(mj.Custom(lambda p, y: -normal(p, y), NORMAL), Y)
    assert not fit.converged
    assert "not its negative" in fit.message
    assert fit.estimates["se"].isna().all()


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: mj.positive(0), "must be positive"),
        (lambda: mj.bounded(3, 0, 2), "from 0 to 2"),
        (lambda: mj.bounded(1, 2, 0), "lower end"),
        (lambda: mj.simplex([0.5, 0.6]), "sum to 1"),
        (lambda: mj.simplex(1), "at least two"),
        (lambda: mj.ordered([1, 0]), "rising"),
        (lambda: mj.real(np.nan), "finite"),
        (lambda: mj.real, "starting value"),
        (lambda: "text", "a number or an array"),
        (lambda: mj.real(0, "~ temp"), "formula"),
        (lambda: mj.random([0], "banded"), "'chain'"),
        (lambda: mj.real(np.zeros(3000)), "limit"),
    ],
)
def test_a_mistake_in_a_parameter_is_explained(declare, message):
    with pytest.raises(mj.InputError, match=message):
        mj.Custom(normal, {"a": declare()})


def test_an_infinite_slope_at_a_fixed_value_is_not_blamed_on_random_effects():
    def loglik(p, y):
        return norm.logpdf(y, p["mu"] + jnp.sqrt(p["b"])).sum()

    model = mj.Custom(loglik, {"mu": mj.real(0.0), "b": mj.real(1.0)}, fixed={"b": 0})
    with pytest.raises(mj.InputError, match="fixed at the zero"):
        mj.fit(model, np.arange(5.0))
