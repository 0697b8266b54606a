"""The HMMM's posterior, against importance sampling and the paper, and all that a Posterior offers."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import movejax as mj
from movejax.inference import devices
from movejax.inference.compiling import compiled
from movejax.inference.sampling.nuts import _transitions
from movejax.models.posterior.target import target_of

MODEL = mj.HMMM(2, units="degrees", first_step="zero", initial="uniform")
TRUTH = {
    "gamma": [0.8, 0.1],
    "theta": [0, 3],
    "sigma_x": 2,
    "sigma_y": 1,
    "transition": [[0.9, 0.1], [0.2, 0.8]],
}
ROWS = 150
SHORT = {"priors": "paper", "chains": 2, "draws": 50, "warmup": 50}


@pytest.fixture(scope="module")
def track():
    """Missing rows pad it to the shark's length, with which it then shares compiled code."""
    short = mj.simulate(MODEL, TRUTH, ROWS, seed=4)
    long = mj.simulate(MODEL, TRUTH, 400)
    return replace(long, frame=long.frame.assign(x=short.frame["x"], y=short.frame["y"]))


@pytest.fixture(scope="module")
def posterior(track):
    return mj.sample(MODEL, track, priors="paper", draws=2000)


def forward(track, p):
    """The log-likelihood at arrays of parameters, and the last move's probability of state 1."""
    moves = np.diff(track.frame["x"] + 1j * track.frame["y"])[: ROWS - 1]
    factors = np.array([p[f"gamma[{k}]"] * np.exp(1j * p[f"theta[{k}]"]) for k in (1, 2)])
    first, total = 0.5, -len(moves) * np.log(p["sigma_x"] * p["sigma_y"])
    for move, last in zip(moves, [0, *moves], strict=False):
        errors = move - factors * last
        one, two = np.exp(-((errors.real / p["sigma_x"]) ** 2 + (errors.imag / p["sigma_y"]) ** 2) / 2)
        both = first * one + (1 - first) * two + 1e-300
        total, now = total + np.log(both), first * one / both
        first = now * p["transition[1,1]"] + (1 - now) * p["transition[2,1]"]
    return total, now


def test_matches_importance_sampling_on_the_natural_scale(track, posterior, assert_quantiles, weighted_cdf):
    """With so little data the priors and every Jacobian matter. The draws only place the proposal."""
    rng, count = np.random.default_rng(0), 100_000
    names = ["gamma[1]", "gamma[2]", "theta[1]", "sigma_x", "sigma_y", "transition[1,1]", "transition[2,1]"]
    draws = posterior.draws[names]
    proposal = stats.multivariate_t(draws.mean(), 1.2 * draws.cov(), df=8, seed=rng)
    points = proposal.rvs(count)
    points = points[
        ((np.delete(points, 2, 1) > 0).all(1))
        & (points[:, [0, 5, 6]] < 1).all(1)
        & (points[:, 1] < points[:, 0])
    ]
    p = dict(zip(names, points.T, strict=True)) | {"theta[2]": rng.uniform(-np.pi, np.pi, len(points))}
    log_prior = stats.beta(2, 1.5).logpdf(p["gamma[1]"]) - np.log(p["gamma[1]"])
    log_prior += stats.beta(20, 20).logpdf((p["theta[1]"] / np.pi + 1) / 2)
    log_weights = forward(track, p)[0] + log_prior - proposal.logpdf(points)
    assert posterior.converged
    for name, values in p.items():
        assert_quantiles(posterior, name, weighted_cdf(values, log_weights))


def test_the_shark_matches_the_paper_if_half_its_draws_were_stuck_at_the_cut(shared):
    shark = mj.read_tracks(shared / "data/tracks/blueshark.csv").regularize("12h", max_gap=None)
    sides = [["paper", {"theta[2]": mj.Uniform(*ends)}] for ends in ((-np.pi, 0), (0, np.pi))]
    draws = pd.concat(mj.sample(MODEL, shark, priors=side, draws=5000).draws for side in sides)
    printed = {
        "theta[1]": (-0.062, -0.013, 0.040),
        "theta[2]": (-0.157, 0.006, 0.881),
        "gamma[1]": (0.873, 0.932, 0.987),
        "gamma[2]": (0.188, 0.303, 0.423),
        "transition[1,1]": (0.732, 0.880, 0.955),
        "transition[2,1]": (0.437, 0.742, 0.925),
    }
    for name, theirs in printed.items():
        ours = np.quantile(draws[name], [0.025, 0.5, 0.975])
        assert ours == pytest.approx(theirs, abs=0.25 * draws[name].std()), name


def test_the_whole_sampler_is_one_native_call(posterior):
    density = target_of(posterior.fit.problem, posterior.fit.summit, "paper").density
    sampler = compiled(_transitions, density)
    assert sampler.fused
    assert sampler._fused._cache_size() >= 1


def test_a_seed_gives_the_same_draws_on_any_number_of_cores(track):
    first = mj.sample(MODEL, track, **SHORT).draws
    pd.testing.assert_frame_equal(
        devices.confined(lambda: mj.sample(MODEL, track, **SHORT), None).draws, first
    )
    assert not mj.sample(MODEL, track, seed=1, **SHORT).draws.equals(first)
    assert not first.loc[0].equals(first.loc[1])


def test_a_short_run_says_that_it_has_not_mixed(track):
    short = mj.sample(MODEL, track, **SHORT)
    assert not short.converged
    assert "Not mixed" in str(short)
    assert "ess should be at least 200" in short.message


def test_states_that_overlap_keep_their_labels():
    alike = TRUTH | {"gamma": [0.6, 0.5], "theta": [0, 0]}
    posterior = mj.sample(mj.HMMM(2), mj.simulate(MODEL, alike, ROWS, seed=1), chains=2)
    gap = posterior.draws["gamma[1]"] - posterior.draws["gamma[2]"]
    assert 0 < gap.min() < 0.01


def test_default_priors_follow_the_units():
    track = mj.simulate(MODEL, TRUTH, ROWS, seed=4)
    in_metres = replace(track, frame=track.frame.assign(x=1000 * track.frame["x"], y=1000 * track.frame["y"]))
    small, large = (mj.sample(mj.HMMM(2), own, chains=2).estimates for own in (track, in_metres))
    large.loc[["sigma_x", "sigma_y"], "estimate"] /= 1000
    assert (np.abs(np.sin(large["estimate"] - small["estimate"])) < 0.25 * small["se"]).all()


def test_decoding_averages_over_the_draws(track, posterior):
    decoded = posterior.decode(draws=len(posterior.draws))
    by_draw = forward(track, {name: column.to_numpy() for name, column in posterior.draws.items()})[1]
    assert decoded["p_1"].iloc[ROWS - 2] == pytest.approx(by_draw.mean(), abs=1e-9)
    assert (decoded["state"] == np.where(decoded["p_1"] > 0.5, 1, 2)).all()
    assert posterior.time_budget()["share"][1] == pytest.approx(decoded["p_1"][: ROWS - 1].mean(), abs=0.01)


def test_each_simulated_track_has_its_own_parameters(posterior):
    def spreads(result):
        frame = result.simulate(steps=4000, tracks=30).frame
        return frame.groupby("id")["y"].agg(lambda y: np.diff(y, 2).std())

    assert spreads(posterior).std() > 2 * spreads(posterior.fit).std()


def test_predictions_and_derived_quantities_are_those_of_the_draws(posterior):
    dwell = 1 / posterior.draws["transition[1,2]"]
    derived = posterior.derive(lambda p: 1 / p["transition"][0, 1])
    assert derived[["lower", "estimate", "upper"]].to_numpy() == pytest.approx(
        dwell.quantile([0.025, 0.5, 0.975])
    )
    predicted = posterior.predict().set_index("parameter").loc["dwell[1]", "estimate"]
    assert (dwell < predicted).mean() == pytest.approx(0.5, abs=0.07)


def test_diagnostics_are_those_of_arviz(posterior):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz

    data = posterior.to_arviz()
    assert data.posterior["transition"].shape == (4, 2000, 2, 2)
    theirs = arviz.summary(data, round_to="none").rename(lambda name: name.replace(" ", ""))
    assert theirs["r_hat"].to_dict() == pytest.approx(posterior.estimates["r_hat"].to_dict(), abs=1e-6)
    assert theirs["ess_bulk"].to_dict() == pytest.approx(posterior.estimates["ess"].to_dict(), rel=0.01)


def test_a_saved_posterior_is_the_same(posterior, tmp_path):
    posterior.save(tmp_path / "posterior.json")
    loaded = mj.load(tmp_path / "posterior.json")
    assert str(loaded) == str(posterior)
    pd.testing.assert_frame_equal(loaded.decode(), posterior.decode())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chains": 0}, "chains is a whole number"),
        ({"draws": 10.5}, "draws is a whole number"),
        ({"acceptance": 1}, "acceptance is a rate"),
        ({"chains": 200, "draws": 1_000_000}, "limit is 2 GB"),
        ({"priors": "vague"}, "priors is 'paper'"),
        ({"priors": {"gama[1]": mj.Uniform()}}, r"Did you mean 'gamma\[1\]'"),
        ({"priors": {"gamma": mj.Beta()}}, "needs a value for shape1"),
        ({"priors": {"gamma": mj.Beta(shape1=[1, 2, 3], shape2=1)}}, "shaped"),
        ({"priors": {"gamma": 0.5}}, "is a distribution"),
        ({"priors": {"gamma": mj.Poisson(mean=1)}}, "continuous"),
        ({"priors": {"gamma": mj.Dirichlet()}}, "sum to one"),
        ({"priors": {"gamma": stats.beta(2, 2).logpdf}}, "pure JAX"),
        ({"priors": ["paper", {"sigma_x": lambda value: value * np.ones(2)}]}, "one number"),
        ({"priors": ["paper", {"sigma_x": mj.Uniform(-2, -1)}]}, "priors are zero"),
    ],
)
def test_mistakes_are_named(track, options, words):
    with pytest.raises(mj.InputError, match=words):
        mj.sample(MODEL, track, **options)
