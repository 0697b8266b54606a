"""Semi-Markov models as a user meets them."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import movejax as mj
from movejax.cli import app
from movejax.fitting import horizon
from movejax.inference.surface import Summit, Surface
from movejax.models.problem import Problem
from movejax.models.processes.dwell import Dwells
from movejax.models.specification import as_rows

NORMAL = {"value": mj.Normal()}
SEEN = {"value.mean": [0, 3], "value.sd": [1, 1]}
BOUTS = SEEN | {"dwell.mean": [6, 14], "dwell.size": [4, 6]}


def at(parameters, data, dwell, states=2, **options):
    """A fit with nothing left to estimate."""
    return mj.fit(mj.HSMM(states, NORMAL, dwell, fixed=parameters, **options), data)


def assert_recovers(fit, truth):
    assert fit.converged
    for name, value in truth.items():
        estimate, error = fit.estimates.loc[name, ["estimate", "se"]]
        assert abs(estimate - value) < 3.5 * error < abs(value), name


def alternating(lengths, hours=None):
    state = np.repeat(np.arange(len(lengths)) % 2, lengths)
    value = 3 * state + np.random.default_rng(0).normal(size=len(state))
    table = pd.DataFrame({"state": state + 1, "value": value})
    return table if hours is None else table.assign(time=pd.to_datetime(hours * 3600, unit="s"))


def labelled_loglik(table, log_bouts):
    return np.log(0.5) + sum(log_bouts) + stats.norm.logpdf(table["value"], 3 * (table["state"] - 1)).sum()


@pytest.fixture(scope="module")
def series():
    return mj.simulate(mj.HSMM(2, NORMAL), BOUTS, 1500, 4, seed=1)


@pytest.fixture(scope="module")
def fit(series):
    return mj.fit(mj.HSMM(2, NORMAL), series)


def test_the_maximum_of_mhsmms_likelihood(shared):
    reference = json.loads((shared / "reference/hsmm.json").read_text())
    expected = reference["maximum_likelihood"]
    model = mj.HSMM(3, NORMAL, mj.NegativeBinomial(), initial=reference["truth"]["initial"])
    found = mj.fit(model, pd.read_csv(shared / "data/tracks/sim_hsmm.csv"), starts=1)
    assert found.converged
    assert found.n_parameters == expected["n_parameters"]
    assert found.loglik == pytest.approx(expected["loglik"], abs=1e-3)
    for name, own in expected["estimates"].items():
        assert found.estimates.loc[name, "estimate"] == pytest.approx(own["estimate"], abs=0.02 * own["se"])
        assert found.estimates.loc[name, "se"] == pytest.approx(own["se"], rel=0.02)


def test_dwell_times_are_recovered_and_preferred(series, fit):
    assert_recovers(fit, {"dwell.mean[1]": 6, "dwell.mean[2]": 14, "dwell.size[2]": 6})
    assert (fit.decode()["state"] == series["state"]).mean() > 0.97
    assert mj.compare({"hmm": mj.fit(mj.HMM(2, NORMAL), series), "hsmm": fit}).index[0] == "hsmm"


def test_standard_errors_are_those_of_the_exact_hessian(fit):
    surface, summit = fit.problem.surface, fit.summit
    exact = Summit.of(summit.climb, Surface.derivatives(surface, summit.climb.point))
    found, expected = (own.reported_spread.standard_errors for own in (summit, exact))
    assert not np.array_equal(found, expected, equal_nan=True)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(("stay", "expected"), [(0.9, 64), (0.98, 256), (1, 512)])
def test_the_first_horizon_suits_the_pilots_bouts(fit, stay, expected):
    wider = horizon.guessed(fit.specification, np.array([[0.5, 0.5], [1 - stay, stay]]))
    assert wider.likelihood.process.horizon == max(expected, fit.horizon)


def test_a_kinked_density_keeps_the_exact_hessian(series):
    model = mj.HSMM(2, {"value": mj.Laplace()})
    assert type(Problem(model, as_rows(model, series)).surface) is Surface


def test_doubling_the_horizon_changes_nothing(series, fit):
    doubled = mj.fit(mj.HSMM(2, NORMAL, horizon=2 * fit.horizon), series, starts=1)
    assert doubled.horizon == 2 * fit.horizon
    assert doubled.loglik == pytest.approx(fit.loglik, abs=1e-4)


def test_residuals_predictions_and_simulations(fit):
    assert stats.kstest(fit.residuals()["value"], "norm").pvalue > 0.01
    means = fit.estimates.loc[["dwell.mean[1]", "dwell.mean[2]"], "estimate"].to_numpy()
    predicted = fit.predict().set_index("parameter")["estimate"]
    assert predicted["dwell[2]"] == pytest.approx(means[1])
    assert predicted["stationary[1]"] == pytest.approx(means[0] / means.sum())
    # In equilibrium the first rows of tracks are like any others.
    drawn = fit.simulate(2, 20_000)["state"].to_numpy().reshape(-1, 2)
    assert (drawn == 1).mean(0) == pytest.approx(predicted["stationary[1]"], abs=0.012)
    assert (drawn[:, 0] != drawn[:, 1]).mean() == pytest.approx(2 / means.sum(), abs=0.008)


def test_geometric_dwell_is_the_hmm(series):
    gappy = series.assign(value=series["value"].mask(series.index % 40 < 7))
    matrix = np.array([[0.8, 0.15, 0.05], [0.001, 0.995, 0.004], [0.3, 0.2, 0.5]])
    seen, leaving = {"value.mean": [0, 2, 3], "value.sd": [1, 1, 1]}, 1 - np.diag(matrix)
    bouts = {"dwell.mean": 1 / leaving, "transition": matrix * (1 - np.eye(3)) / leaving[:, None]}
    semi = at(seen | bouts, gappy, mj.Geometric(), 3)
    markov = mj.fit(mj.HMM(3, NORMAL, fixed=seen | {"transition": matrix}), gappy)
    assert semi.loglik == pytest.approx(markov.loglik, abs=1e-9)
    pd.testing.assert_frame_equal(semi.decode(), markov.decode(), atol=1e-9)


def test_a_bout_far_longer_than_expected_and_an_outlier():
    table = alternating([4, 7, 200, 6, 3])
    table.loc[8, "value"] = 1e4
    rates = [3, 5, 3, 5]
    bouts = [*stats.poisson.logpmf([3, 6, 199, 5], rates), stats.poisson.logsf(1, 3)]
    parameters = SEEN | {"dwell.mean": [4, 6]}
    found = at(parameters, table, mj.Poisson(), initial="uniform", known="state")
    assert found.loglik == pytest.approx(labelled_loglik(table, bouts), abs=1e-6)
    short = at(parameters, table[:11], mj.Poisson(), initial="uniform", known="state")
    assert short.horizon < 200
    certain = table.assign(value=np.where(table["state"] == 1, -300.0, 300.0))  # new data carry no labels
    assert short.score(certain).sum() == pytest.approx(labelled_loglik(certain, bouts), abs=1e-6)


def test_a_short_series_inside_a_long_bout():
    table = alternating([20])
    found = at(SEEN | {"dwell.mean": [400, 400]}, table, mj.Poisson(), known="state")
    # Of the 400 rows on which a series may begin, 19 are too near the bout's end.
    assert found.loglik == pytest.approx(labelled_loglik(table, [np.log(381 / 400)]), abs=1e-6)


def test_families_may_differ_by_state():
    table = alternating([2, 7, 9, 1, 3, 4])
    free = mj.FreeDwell(2, probability=[0.2, 0.3, 0.5], tail=4)
    found = at(SEEN, table, [free, mj.LogNormal(meanlog=1, sdlog=0.6)], initial="uniform", known="state")
    cdf = stats.lognorm(0.6, scale=np.e).cdf
    bouts = [0.3, cdf(7.5) - cdf(6.5), 0.5 * 0.75**6 / 4, cdf(1.5), 0.5 / 4, 1 - cdf(3.5)]
    assert found.loglik == pytest.approx(labelled_loglik(table, np.log(bouts)), abs=1e-6)


def test_uneven_bouts_are_scored_by_their_time():
    lengths, intervals = np.array([5, 1, 12, 4, 3]), np.random.default_rng(0).uniform(0.2, 0.8, 26).round(2)
    hours = np.append(0, intervals.cumsum())
    table = alternating(lengths, hours[:-2])
    found = at(SEEN, table, mj.Gamma(mean=[2, 1], sd=[1, 1.2]), initial="uniform", known="state")
    middles, firsts = hours[:-1] + intervals / 2, lengths.cumsum() - lengths
    middles[24] = hours[24] + found.specification.likelihood.process.hours / 2
    bouts = []
    for bout, (first, length) in enumerate(zip(firsts, lengths, strict=True)):
        beyond = stats.gamma(4, scale=0.5).sf if bout % 2 == 0 else stats.gamma(1 / 1.44, scale=1.44).sf
        reached = beyond(middles[first + length - 1] - hours[first]) if length > 1 else 1
        bouts.append(reached - (bout < 4) * beyond(middles[first + length] - hours[first]))
    assert found.loglik == pytest.approx(labelled_loglik(table, np.log(bouts)), abs=1e-6)


def test_durations_are_recovered_when_the_sampling_rate_changes():
    rng = np.random.default_rng(0)
    hours = (rng.uniform(0.5, 1.5, 1500) * np.repeat([0.1, 0.4], 750)).cumsum()
    switches = rng.gamma(9, np.tile([1.5, 3], 200) / 9).cumsum()
    table = alternating(np.bincount(switches.searchsorted(hours)), hours)
    found = mj.fit(mj.HSMM(2, NORMAL, mj.Gamma()), table, starts=1)
    assert_recovers(found, {"dwell.mean[1]": 1.5, "dwell.mean[2]": 3, "dwell.sd[2]": 1})
    assert found.simulate(50)["time"].diff().iloc[1] == pytest.approx(
        table["time"].diff().median(), abs=pd.Timedelta("1s")
    )


def test_uneven_tracks_are_not_put_on_a_grid():
    hours = np.random.default_rng(0).uniform(0.5, 1.5, 24).cumsum() + 100 * (np.arange(24) >= 12)
    table = alternating([8, 9, 7], hours).assign(x=np.arange(24.0) + 500, y=700.0)
    found = at(SEEN, mj.read_tracks(table), mj.Exponential(rate=0.1))
    assert len(found.decode()) == 24
    assert any("1 long gap" in note for note in found.notes)


def test_formulas_on_dwell_times_and_transitions():
    model = mj.HSMM(3, NORMAL, mj.Poisson(mean="~ temp"), transitions={(1, 3): "~ temp"})
    slopes = {"dwell.mean[1].temp": 0.5, "dwell.mean[2].temp": -0.4, "beta[1,3].temp": 1.5}
    rest = {"dwell.mean": [5, 8, 6], "dwell.mean[3].temp": 0, "transition": (1 - np.eye(3)) / 2}
    covariates = pd.DataFrame({"temp": np.sin(np.arange(3000) / 40)})
    seen = {"value.mean": [0, 3, 6], "value.sd": [1, 1, 1]}
    found = mj.fit(model, mj.simulate(model, seen | rest | slopes, covariates=covariates), starts=1)
    assert found.converged
    errors = found.estimates.loc[list(slopes)]
    assert (abs(errors["estimate"] - list(slopes.values())) < 3 * errors["se"]).all()
    dwell = found.predict({"temp": [-1, 1]}).query("parameter == 'dwell[1]'")["estimate"]
    assert dwell.tolist() == pytest.approx(1 + 4 * np.exp([-0.5, 0.5]), rel=0.15)


def test_the_hmmm_takes_dwell_times_from_the_command_line(tmp_path):
    truth = {"gamma": [0.85, 0.1], "theta": [0, 3], "sigma_x": 1, "sigma_y": 1, "dwell.mean": [20, 10]}
    tracks = mj.simulate(mj.HMMM(2, dwell=mj.Poisson()), truth, 1000)
    tracks.frame.drop(columns="state").to_csv(tmp_path / "track.csv", index=False)
    options = ["--dwell", "poisson", "--starts", "1", "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(app, ["fit", str(tmp_path / "track.csv"), *options]).exit_code == 0
    estimates = pd.read_csv(tmp_path / "out/estimates.csv", index_col=0)["estimate"]
    assert estimates[["dwell.mean[1]", "dwell.mean[2]"]].tolist() == pytest.approx([20, 10], rel=0.2)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"states": 1}, "at least 2 states"),
        ({"horizon": 100_000}, "1 to 8,192"),
        ({"dwell": mj.Normal()}, "counts or of positive numbers"),
        ({"dwell": [mj.Poisson()] * 3}, "3 distributions for 2 states"),
        ({"dwell": [mj.FreeDwell(2), mj.FreeDwell(3)]}, "same number of rows"),
        ({"dwell": mj.Poisson(mean=0.5)}, "must be above 1"),
        ({"transitions": "~ value"}, "simply alternate"),
        ({"states": 3, "fixed": {"transition[1,1]": 0.5}}, "same state"),
    ],
)
def test_impossible_models_are_refused(options, reason):
    with pytest.raises(mj.InputError, match=reason):
        mj.fit(mj.HSMM(observe=NORMAL, **options), alternating([30, 30]))


@pytest.mark.parametrize(
    ("dwell", "second", "reason"), [(mj.Poisson(), 0.3, "not evenly spaced"), (mj.Gamma(), 0, "do not rise")]
)
def test_unusable_times_are_refused(dwell, second, reason):
    hours = np.array([0, second, *range(2, 60)])
    with pytest.raises(mj.InputError, match=reason):
        mj.fit(mj.HSMM(2, NORMAL, dwell), alternating([30, 30], hours))


class Rayleigh(mj.Distribution):
    parameters = {"scale": mj.positive}
    support = mj.Gamma.support

    def log_density(self, y, scale):
        return jnp.log(y / scale**2) - (y / scale) ** 2 / 2

    def start(self, y):
        return {"scale": np.sqrt(np.mean(y**2) / 2)}


@pytest.mark.parametrize(
    ("dwell", "parameters", "hours"),
    [
        (mj.Gamma(), {"mean": [7, 0.6], "sd": [14, 0.3]}, stats.gamma([0.25, 4], scale=[28, 0.15])),
        (mj.Exponential(), {"rate": [4, 0.02]}, stats.expon(scale=[0.25, 50])),
        (
            mj.LogNormal(),
            {"meanlog": [0, 2], "sdlog": [1, 0.1]},
            stats.lognorm([1, 0.1], scale=np.exp([0, 2])),
        ),
        (Rayleigh(), {"scale": [1, 30]}, stats.rayleigh(scale=[1, 30])),
    ],
)
def test_a_mean_length_is_that_of_the_rounded_durations(dwell, parameters, hours):
    """Otherwise a series that begins in the long-run shares would not stay in them."""
    values = {f"dwell.{name}": np.array(value, float)[:, None] for name, value in parameters.items()}
    expected = 1 + hours.sf(2 * np.arange(1.5, 20_000)[:, None]).sum(0)
    found = mj.jit(lambda values: Dwells.of(dwell, 2).means(values, step=2))(values)
    assert np.ravel(found) == pytest.approx(expected, rel=2e-6)


def test_a_density_with_a_steep_pole_keeps_its_mass():
    shapes, limits = np.array([0.1, 0.25]), np.arange(64) + 1.5
    parameters = {"dwell.mean": 20 * shapes, "dwell.sd": 20 * shapes**0.5}
    found = mj.jit(lambda own: Dwells.of(mj.Gamma(), 2).log_masses(own, limits, step=1))(parameters)
    beyond = stats.gamma(shapes[:, None], scale=20).sf([0, *limits, np.inf])
    np.testing.assert_allclose(np.column_stack(found), np.log(-np.diff(beyond)), atol=1e-7)


def test_mean_lengths_by_row_store_nothing_by_row_and_length():
    def total(scale):
        return Dwells.of(Rayleigh(), 2).means({"dwell.scale": scale}, step=1).sum()

    scale = np.linspace([20, 30], [40, 50], 2000).T
    compiled = jax.jit(jax.grad(total)).lower(scale).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 20 * scale.nbytes
    np.testing.assert_allclose(compiled(scale), np.sqrt(np.pi / 2), rtol=1e-4)


def test_parameters_of_one_name_must_have_one_range():
    class Shifted(Rayleigh):
        parameters = {"scale": mj.real}

    with pytest.raises(mj.InputError, match="different ranges"):
        mj.fit(mj.HSMM(2, NORMAL, [mj.Weibull(), Shifted()]), alternating([30, 30]))
