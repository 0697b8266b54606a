"""Every distribution against SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import movejax as mj
from movejax import distributions as families
from movejax.distributions.zero_mass import WithZeroMass


class Blend:
    """Two of SciPy's distributions, mixed."""

    def __init__(self, weight, first, second):
        self.parts = (weight, first), (1 - weight, second)

    def logpdf(self, y):
        return np.log(sum(weight * part.pdf(y) for weight, part in self.parts))

    def cdf(self, y):
        return sum(weight * part.cdf(y) for weight, part in self.parts)

    def mean(self):
        return sum(weight * part.mean() for weight, part in self.parts)


class Kumaraswamy(stats.rv_continuous):
    def _pdf(self, y):
        return 2 * 5 * y * (1 - y**2) ** 4

    def _cdf(self, y):
        return 1 - (1 - y**2) ** 5


CASES = [
    (mj.Normal(), {"mean": -3, "sd": 2}, stats.norm(-3, 2)),
    (mj.StudentT(), {"mean": 1, "scale": 2, "df": 4}, stats.t(4, 1, 2)),
    (mj.StudentT(), {"mean": 1, "scale": 2, "df": 1e12}, stats.norm(1, 2)),
    (mj.Gamma(), {"mean": 3, "sd": 2}, stats.gamma(9 / 4, scale=4 / 3)),
    (mj.Weibull(), {"shape": 0.8, "scale": 5}, stats.weibull_min(0.8, scale=5)),
    (mj.LogNormal(), {"meanlog": 1, "sdlog": 0.5}, stats.lognorm(0.5, scale=np.e)),
    (mj.Exponential(), {"rate": 4}, stats.expon(scale=0.25)),
    (mj.Beta(), {"shape1": 2, "shape2": 5}, stats.beta(2, 5)),
    (families.Kumaraswamy(), {"shape1": 2, "shape2": 5}, Kumaraswamy(a=0, b=1)),
    (families.Laplace(), {"mean": -1, "scale": 3}, stats.laplace(-1, 3)),
    (families.LogLogistic(), {"shape": 3, "scale": 2}, stats.fisk(3, scale=2)),
    (families.Gumbel(), {"location": 1, "scale": 2}, stats.gumbel_r(1, 2)),
    (families.GEV(), {"location": 1, "scale": 2, "shape": 0}, stats.gumbel_r(1, 2)),
    (families.GEV(), {"location": 1, "scale": 2, "shape": 0.1}, stats.genextreme(-0.1, 1, 2)),
    (families.GEV(), {"location": 1, "scale": 2, "shape": -0.1}, stats.genextreme(0.1, 1, 2)),
    (families.GeneralizedPareto(), {"scale": 2, "shape": 0.2}, stats.genpareto(0.2, scale=2)),
    (families.GeneralizedPareto(), {"scale": 2, "shape": -0.2}, stats.genpareto(-0.2, scale=2)),
    (families.GeneralizedPareto(), {"scale": 2, "shape": 1e-5}, stats.genpareto(1e-5, scale=2)),
    (
        families.NormalMixture(),
        {"weight": 0.3, "mean1": -2, "sd1": 0.5, "mean2": 3, "sd2": 2},
        Blend(0.3, stats.norm(-2, 0.5), stats.norm(3, 2)),
    ),
    (
        families.LaplaceNormalMixture(),
        {"weight": 0.6, "mean1": 0, "scale1": 0.3, "mean2": 1, "sd2": 2},
        Blend(0.6, stats.laplace(0, 0.3), stats.norm(1, 2)),
    ),
    (mj.Poisson(), {"mean": 3.5}, stats.poisson(3.5)),
    (mj.NegativeBinomial(), {"mean": 6, "size": 2}, stats.nbinom(2, 0.25)),
    (mj.NegativeBinomial(), {"mean": 6, "size": 3000}, stats.nbinom(3000, 3000 / 3006)),
    (mj.NegativeBinomial(), {"mean": 6, "size": 1e13}, stats.poisson(6)),
    (mj.Bernoulli(), {"probability": 0.3}, stats.bernoulli(0.3)),
]
CIRCULAR = [
    (mj.VonMises(), {"mean": 2.5, "concentration": 2}, lambda y: stats.vonmises.pdf(y, 2, 2.5)),
    (mj.VonMises(), {"mean": -7, "concentration": 900}, lambda y: stats.vonmises.pdf(y, 900, -7)),
    (
        mj.WrappedCauchy(),
        {"mean": -2, "concentration": 0.6},
        lambda y: stats.wrapcauchy.pdf((y + 2) % (2 * np.pi), 0.6),
    ),
]


def draws(distribution, parameters, count=4000):
    repeated = {name: np.full(count, float(value)) for name, value in parameters.items()}
    return distribution.sample(np.random.default_rng(0), **repeated).astype(float)


def log_density(distribution, parameters, y):
    return np.asarray(
        distribution.log_density(distribution.statistics(y), **{k: float(v) for k, v in parameters.items()})
    )


def named(value):
    return repr(value) if isinstance(value, mj.Distribution | dict) else ""


@pytest.mark.parametrize(("distribution", "parameters", "peer"), CASES, ids=named)
def test_density_cdf_mean_and_sampler(distribution, parameters, peer):
    y = draws(distribution, parameters)
    expected = peer.logpmf(y) if distribution.support.discrete else peer.logpdf(y)
    np.testing.assert_allclose(log_density(distribution, parameters, y), expected, atol=1e-9)
    np.testing.assert_allclose(distribution.cdf(y, **parameters), peer.cdf(y), atol=1e-9)
    assert distribution.level(y, **parameters) == pytest.approx(peer.mean())
    uniform = peer.cdf(y) - np.random.default_rng(1).random(len(y)) * distribution.jump(y, **parameters)
    assert stats.kstest(uniform, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("distribution", "parameters", "density"), CIRCULAR, ids=named)
def test_circular_density_cdf_and_sampler(distribution, parameters, density):
    y = draws(distribution, parameters)
    np.testing.assert_allclose(np.exp(log_density(distribution, parameters, y)), density(y), rtol=1e-9)
    areas = [integrate.quad(density, -np.pi, end, points=[min(y.mean(), end)])[0] for end in y[:8]]
    np.testing.assert_allclose(distribution.cdf(y[:8], **parameters), areas, atol=1e-8)
    assert stats.kstest(distribution.cdf(y, **parameters), "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("distribution", "parameters"), [case[:2] for case in CASES + CIRCULAR[::2]], ids=named
)
def test_starting_values_are_nearly_as_likely_as_the_truth(distribution, parameters):
    y = draws(distribution, parameters)
    loss = log_density(distribution, parameters, y) - log_density(distribution, distribution.start(y), y)
    assert loss.mean() < 0.05


def test_beyond_a_limit_the_density_is_zero_and_the_cdf_flat():
    y = np.array([-100.0, 100.0])
    for shape, end in ((0.5, 0), (-0.5, 1)):
        parameters = {"location": 0, "scale": 1, "shape": shape}
        assert log_density(families.GEV(), parameters, y)[end] == -np.inf
        assert families.GEV().cdf(y, **parameters)[end] == end
    assert log_density(families.GeneralizedPareto(), {"scale": 1, "shape": -0.5}, y[1:]) == -np.inf
    assert families.GeneralizedPareto().cdf(y[1:], scale=1, shape=-0.5) == 1


def test_a_laplace_fit_converges_despite_the_kink():
    y = np.random.default_rng(0).laplace(3, 2, 401)
    fit, scale = (
        mj.fit(mj.HMM(1, {"y": mj.Laplace()}), pd.DataFrame({"y": y})),
        np.abs(y - np.median(y)).mean(),
    )
    assert fit.converged
    expected = [np.median(y), scale / np.sqrt(401)]
    np.testing.assert_allclose(fit.estimates.loc["y.mean[1]", ["estimate", "se"]], expected, atol=1e-4)


def test_uniform_between_its_limits():
    distribution, peer, y = families.Uniform(-1, 3), stats.uniform(-1, 4), np.array([-1, 0.2, 3])
    np.testing.assert_allclose(log_density(distribution, {}, y), peer.logpdf(y))
    np.testing.assert_allclose(distribution.cdf(y), peer.cdf(y))
    assert distribution.support.contains(y + 0.5).tolist() == [True, True, False]
    with pytest.raises(mj.InputError, match="the lower first"):
        families.Uniform(2, 1)


def test_a_family_without_parameters_is_simulated():
    drawn = mj.simulate(
        mj.HMM(1, {"y": families.Uniform(-1, 3), "z": mj.Normal()}), {"z.mean": 0, "z.sd": 1}, steps=500
    )
    assert stats.kstest(drawn["y"], stats.uniform(-1, 4).cdf).pvalue > 0.01


def test_zero_mass_takes_its_share_from_the_density():
    distribution, parameters = WithZeroMass(mj.Gamma()), {"mean": 3, "sd": 2, "zero_mass": 0.2}
    y, peer = draws(distribution, parameters), stats.gamma(9 / 4, scale=4 / 3)
    assert (y == 0).mean() == pytest.approx(0.2, abs=0.02)
    np.testing.assert_allclose(
        np.exp(log_density(distribution, parameters, y)), np.where(y, 0.8 * peer.pdf(y), 0.2)
    )
    np.testing.assert_allclose(distribution.cdf(y, **parameters), 0.2 + 0.8 * peer.cdf(y))


def test_a_zero_mass_keeps_what_its_base_says_of_its_parameters():
    assert WithZeroMass(mj.GeneralizedPareto()).unitless == ("shape",)


def test_every_distribution_pickles_as_the_cache_of_programs_needs():
    plain = [case[0] for case in CASES]
    for own in [*plain, *(WithZeroMass(base) for base in plain if base.support.takes_zero_mass)]:
        assert pickle.loads(pickle.dumps(own)) == own


def test_categorical_density_cdf_and_sampler():
    distribution, chances = mj.Categorical(["rest", "walk", "fly"]), np.array([0.2, 0.5, 0.3])
    y = distribution.sample(np.random.default_rng(0), np.tile(chances[:, None], 5000))
    np.testing.assert_allclose(np.bincount(y) / 5000, chances, atol=0.02)
    np.testing.assert_allclose(
        distribution.log_density(distribution.statistics(y), chances[None, :, None])[0], np.log(chances[y])
    )
    np.testing.assert_allclose(distribution.cdf(y, chances[None, :, None])[0], chances.cumsum()[y])
    np.testing.assert_array_equal(distribution.encode(distribution.decode(y)), y)


def test_an_unknown_parameter_is_named():
    with pytest.raises(mj.InputError, match=r"no parameter 'shape'. It has mean, sd, zero_mass"):
        mj.Gamma(shape="~ temp")
