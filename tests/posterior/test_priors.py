"""Priors as densities of the coefficients, against SciPy. These need no fit."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import movejax as mj
from movejax.models.parameters.naming import matching
from movejax.models.posterior.scales import Scales, correlations_jacobian
from movejax.models.priors.defaults import default_terms
from movejax.models.priors.paper import paper_priors
from movejax.models.priors.product import Product
from movejax.models.priors.stated import Priors
from movejax.models.problem import Problem
from movejax.models.specification import as_rows

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "id": np.repeat(list("abcd"), 50),
        "y": RNG.normal(500, 20, 200),
        "x": RNG.normal(30, 4, 200),
        "w": RNG.normal(size=200),
        "site": np.tile(["north", "south"], 100),
    }
)
LOCATION = stats.t(3, DATA["y"].mean(), 2.5 * DATA["y"].std(ddof=0))
SPREAD = stats.norm(np.log(DATA["y"].std(ddof=0)), 3)  # of the logarithm


def priors_of(model, stated=None):
    problem = Problem(model, as_rows(model, DATA))
    layout = problem.specification.layout
    arrays = {name: np.reshape(block.entry_names, block.shape) for name, block in layout.blocks.items()}
    terms = default_terms(problem, problem.surface.coordinates.members)
    priors = Priors(terms, layout.coefficients | layout.estimates, arrays)
    priors.replace(stated or {})
    return layout, priors


def assert_density(model, stated, expected, centres):
    """Up to a constant, at points around `centres`, a dict by the coefficients' names."""
    layout, priors = priors_of(model, stated)
    product, numbers = Product.of(layout, None, priors.terms, priors.functions())
    density, gaps = jax.jit(product.__call__), []
    for shift in np.random.default_rng(1).normal(0, 0.5, (4, len(centres))):
        links, coefficients = (
            dict(zip(centres, np.array([*centres.values()]) + shift, strict=True)),
            np.zeros(layout.size),
        )
        for pattern, link in links.items():
            coefficients[[layout.coefficients[name].position for name in matching(layout, pattern)]] = link
        gaps.append(density(coefficients, numbers)[0] - expected(*links.values()))
    assert np.ptp(gaps) < 1e-9


def test_a_shared_parameter_has_one_prior_and_a_fixed_one_none():
    model = mj.HMM(
        2, observe={"y": mj.Normal()}, shared="y.sd", fixed={"y.mean[1]": 480, "transition[1,2]": 0.1}
    )

    def expected(mean, log_sd, logit):
        return LOCATION.logpdf(mean) + SPREAD.logpdf(log_sd) + stats.logistic.logpdf(logit)

    assert_density(model, None, expected, {"y.mean[2]": 520, "y.sd": 2, "beta[2,1].intercept": -1})
    with pytest.raises(mj.InputError, match="fixed"):
        priors_of(model, {"y.mean[1]": mj.Normal(mean=0, sd=1)})


def test_with_a_formula_the_prior_holds_at_the_mean_covariates():
    model = mj.HMM(1, observe={"y": mj.Normal(mean="~ x + w", sd=1)})

    def expected(intercept, by_x, by_w):
        at_mean = intercept + by_x * DATA["x"].mean() + by_w * DATA["w"].mean()
        slope = stats.norm(0, 2.5 * DATA["y"].std() / DATA["x"].std())
        return LOCATION.logpdf(at_mean) + slope.logpdf(by_x) + stats.laplace(1, 2).logpdf(by_w)

    stated = {"y.mean.w": lambda slope: -abs(slope - 1) / 2}
    assert_density(model, stated, expected, {"y.mean[1].intercept": 300, "y.mean[1].x": 5, "y.mean[1].w": 1})


def test_a_column_for_each_level_is_not_drawn_to_zero():
    model = mj.HMM(1, observe={"y": mj.Normal(mean="~ 0 + site", sd=1)})
    layout, _ = priors_of(model)
    levels = [name for name in layout.coefficients if "site" in name]

    def expected(north, south):
        each = stats.norm((north + south) / 2, 5 * DATA["y"].std(ddof=0))
        return LOCATION.logpdf((north + south) / 2) + each.logpdf([north, south]).sum()

    assert_density(model, None, expected, dict(zip(levels, (470, 520), strict=True)))


def test_a_dirichlet_prior_skips_a_forbidden_move():
    model = mj.HMM(
        3,
        observe={"y": mj.Normal(mean=[1, 2, 3], sd=1)},
        forbid=[(1, 3)],
        fixed={"transition[3,1]": 0.5, "transition[3,2]": 0.2},
    )

    def expected(a, b, c):
        rows = ((special.softmax([0, a]), [4, 2]), (special.softmax([b, 0, c]), [1, 5, 3]))
        return sum(stats.dirichlet(weights).logpdf(shares) + np.log(shares).sum() for shares, weights in rows)

    stated = {"transition": mj.Dirichlet([[4, 2, 9], [1, 5, 3], [1, 1, 1]])}
    assert_density(model, stated, expected, {f"beta[{move}].intercept": -1 for move in ("1,2", "2,1", "2,3")})


def test_the_jacobian_of_three_correlations():
    layout, _ = priors_of(mj.HMM(1, observe={"y": mj.Normal(mean="~ (1 + x + w | id)")}))
    scales, own = Scales(layout), np.random.default_rng(2).normal(size=layout.size)
    slopes = jax.jit(jax.jacfwd(scales.reported))(own)[-6:, -6:]
    assert jax.jit(correlations_jacobian, static_argnums=0)(scales, own) == pytest.approx(
        np.linalg.slogdet(slopes)[1]
    )


def test_dwell_times_centre_on_ten_rows():
    _, priors = priors_of(mj.HSMM(2, observe={"y": mj.Normal()}, dwell=mj.NegativeBinomial()))
    centres = [
        np.exp(term.prior.options["meanlog"]) for term in priors.terms if "dwell.mean" in term.names[0]
    ]
    assert centres == pytest.approx([10, 10], rel=0.5)


def test_the_papers_priors_need_its_model():
    with pytest.raises(mj.InputError, match="HMMM with two states"):
        paper_priors(["step.mean[1]"], {})


TWO_MEANS = mj.HMM(2, observe={"y": mj.Normal(sd=1)}, fixed={"transition": [[0.9, 0.1], [0.1, 0.9]]})
NEAR = {("y.mean[1]", "y.mean[2]"): lambda first, second: -((second - first) ** 2) / 2}


def test_a_joint_prior_multiplies_those_stated_with_it():
    def expected(first, second):
        return stats.norm(490, 2).logpdf(first) + stats.norm(first, 1).logpdf(second)

    stated = NEAR | {"y.mean[1]": mj.Normal(mean=490, sd=2)}
    assert_density(TWO_MEANS, stated, expected, {"y.mean[1]": 490, "y.mean[2]": 492})
    assert "sd=2) times function" in priors_of(TWO_MEANS, stated)[1].described()["y.mean[1]"]


def test_later_priors_replace_all_of_a_joint_one_or_none():
    _, priors = priors_of(TWO_MEANS, NEAR)
    priors.replace({"y.mean[1]": mj.Normal(mean=0, sd=1)})
    with pytest.raises(mj.InputError, match=r"Give a prior for .?y.mean\[2\]"):
        priors.functions()
    priors.replace({"y.mean[2]": mj.Normal(mean=0, sd=1)})
    assert priors.functions() == []


def test_priors_for_the_levels_leave_no_default_on_their_mean():
    model = mj.HMM(1, observe={"y": mj.Normal(mean="~ 0 + site", sd=1)})
    levels = [name for name in priors_of(model)[0].coefficients if "site" in name]
    stated = dict.fromkeys(levels, mj.Normal(mean=400, sd=50))
    assert_density(
        model, stated, lambda *both: stats.norm(400, 50).logpdf(both).sum(), dict.fromkeys(levels, 450)
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (mj.HMM(2, observe={"y": mj.Normal(mean=["~ x", None])}), r"y.mean\[1\] has a formula"),
        (mj.HMM(2, observe={"y": mj.Normal()}, shared="y.mean"), "Different priors"),
    ],
)
def test_no_stated_prior_is_dropped(model, words):
    with pytest.raises(mj.InputError, match=words):
        priors_of(model, {"y.mean": mj.Normal(mean=[480, 520], sd=5)})
