"""Custom models whose posteriors are known: one for each range of parameter, and one with random effects."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.stats import norm
from scipy import stats

import movejax as mj

COUNTS = np.array([4.0, 0, 2])


def conjugate(p, data):
    return (
        norm.logpdf(data, p["mu"], 2).sum()
        + (3 * jnp.log(p["rate"]) - 2 * p["rate"])
        + 5 * jnp.log1p(-p["chance"])  # its maximum is on the boundary
        + (COUNTS * jnp.log(p["shares"] * p["others"])).sum()
        + 0.5 * jnp.cos(p["heading"] - np.pi)
        + norm.logpdf(p["pair"], jnp.array([-0.5, 0.5])).sum()
        + norm.logpdf(p["cut"])
        + jnp.log(p["within"] - 2)
    )


@pytest.fixture(scope="module")
def posterior():
    parameters = {
        "mu": mj.real(0.0),
        "rate": mj.positive(1.0),
        "chance": mj.unit(0.5),
        "shares": mj.simplex(np.ones(3) / 3),
        "others": mj.simplex(np.ones(3) / 3),
        "heading": mj.angle(1.0),
        "pair": mj.ordered([-1.0, 1]),
        "cut": mj.real(0.5),
        "within": mj.bounded(3.0, 2, 5),
    }
    priors = {
        "mu": mj.Normal(mean=-1, sd=1),
        "rate": mj.Gamma(mean=2, sd=1),
        "chance": mj.Beta(shape1=2, shape2=3),
        "shares": mj.Dirichlet([1, 2, 3]),
        "others[1]": mj.Beta(shape1=2, shape2=5),
        "heading": mj.VonMises(mean=np.pi, concentration=0.3),
        "pair": lambda value: 0.0,
        "cut": mj.Uniform(0.5, 9),  # zero at the maximum likelihood
    }
    return mj.sample(mj.Custom(conjugate, parameters), np.array([1.0, 2, 4, 5]), priors=priors, draws=4000)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("mu", stats.norm(1, np.sqrt(0.5))),
        ("rate", stats.gamma(7, scale=1 / 4)),
        ("chance", stats.beta(2, 8)),
        ("shares[1]", stats.beta(5, 7)),
        ("shares[2]", stats.beta(2, 10)),
        ("others[1]", stats.beta(6, 7)),
        ("cut", stats.truncnorm(0.5, 9)),
        ("within", stats.beta(2, 1, loc=2, scale=3)),
    ],
)
def test_closed_forms(posterior, assert_quantiles, name, exact):
    assert_quantiles(posterior, name, exact.cdf)


def test_a_vague_angle_around_the_cut(posterior, assert_quantiles):
    assert_quantiles(
        posterior, "heading", stats.vonmises(0.8, np.pi).cdf, posterior.draws["heading"] % (2 * np.pi)
    )
    assert np.cos(posterior.estimates.loc["heading", "estimate"]) < -0.99


def test_ordered_numbers_and_derive(posterior, assert_quantiles):
    gap = posterior.derive(lambda p: p["pair"][1] - p["pair"][0], draws=True)
    exact = stats.truncnorm(-np.sqrt(0.5), np.inf, 1, np.sqrt(2))
    assert_quantiles(posterior, "pair[2]", exact.cdf, gap)
    table = posterior.derive(lambda p: {"twice": 2 * p["shares"]})
    assert table.loc["twice[2]", "upper"] == pytest.approx(2 * posterior.estimates.loc["shares[2]", "upper"])


def test_the_end_of_a_prior_is_no_divergence(posterior):
    assert posterior.converged
    assert posterior.draws["cut"].min() < 0.501


def test_there_are_no_states(posterior):
    with pytest.raises(mj.InputError, match="no decode"):
        posterior.decode()


def grouped(p, data):
    return norm.logpdf(data["y"], p["u"], data["sd"]).sum() + norm.logpdf(p["u"], p["mu"], p["tau"]).sum()


def test_a_variance_at_zero_leaves_no_funnel_and_follows_the_units(assert_quantiles):
    y, sd = np.array([2600, 900, -300, 600, 0, 200, 1700, 1100.0]), np.linspace(1600, 900, 8)
    model = mj.Custom(grouped, {"mu": mj.real(0.0), "tau": mj.positive(1.0), "u": mj.random(np.zeros(8))})
    posterior = mj.sample(model, {"y": y, "sd": sd})
    assert posterior.fit.on_boundary == ["tau"]
    assert posterior.divergences == 0

    # The defaults are so weak that flat priors give the same answer.
    tau = np.linspace(0, 20_000, 20_001)
    precision = 1 / (sd**2 + tau[:, None] ** 2)
    mu = precision @ y / precision.sum(1)
    twice = (np.log(precision) - precision * (y - mu[:, None]) ** 2).sum(1) - np.log(precision.sum(1))
    weights = np.exp(twice / 2) / np.exp(twice / 2).sum()
    assert_quantiles(posterior, "tau", lambda at: np.interp(at, tau, weights.cumsum()))
    own = tau**2 * precision[:, 0]
    first = stats.norm(mu + own * (y[0] - mu), np.sqrt(own * sd[0] ** 2 + (1 - own) ** 2 / precision.sum(1)))
    assert_quantiles(posterior, "u[1]", lambda at: first.cdf(at[:, None]) @ weights)
