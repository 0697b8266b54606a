"""General and step/turn HMMs, with the troubles that users of other packages report."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from scipy import stats

import movejax as mj

WALK = {
    "step.mean": [0.5, 4],
    "step.sd": [0.4, 2],
    "turn.mean": [3, 0],
    "turn.concentration": [1, 3],
    "transition": [[0.9, 0.1], [0.15, 0.85]],
}
LEVELS = {"y.mean": [0, 4], "y.sd": [1, 1.5], "transition": WALK["transition"]}


def gaussian(states=2, **options):
    return mj.HMM(states, {"y": mj.Normal()}, **options)


@pytest.fixture(scope="module")
def track():
    return mj.simulate(mj.StepTurn(2), WALK, 500, 2, seed=0)


@pytest.fixture(scope="module")
def series():
    return mj.simulate(gaussian(), LEVELS, 500, 2, seed=0)


def assert_recovers(fit, truth):
    assert fit.converged
    for block, values in truth.items():
        own = fit.estimates[fit.estimates.index.str.startswith(f"{block}[")]
        errors = own["estimate"] - np.ravel(values)
        errors = np.angle(np.exp(1j * errors)) if block == "turn.mean" else errors
        assert (abs(errors) < 3.5 * own["se"]).all(), block


def test_step_turn_recovers_its_parameters_with_normal_residuals(track):
    fit = mj.fit(mj.StepTurn(2), track)
    assert_recovers(fit, WALK)
    for column in ("step", "turn"):
        assert stats.kstest(fit.residuals()[column].dropna(), "norm").pvalue > 0.01


def test_scaling_a_track_scales_the_steps_and_changes_no_state(track):
    large = replace(track, frame=track.frame.assign(x=track.frame["x"] * 1000, y=track.frame["y"] * 1000))
    fits = [mj.fit(mj.StepTurn(2), one) for one in (track, large)]
    np.testing.assert_allclose(fits[1].estimates[:4], 1000 * fits[0].estimates[:4], rtol=1e-4)
    assert fits[0].decode()["state"].equals(fits[1].decode()["state"])


def test_three_states_with_zero_steps_need_no_starting_values():
    truth = {"step.mean": [0.2, 2, 10], "step.sd": [0.2, 1, 4], "step.zero_mass": [0.2, 0.05, 0.05]}
    truth |= {
        "turn.mean": [3, 0.5, 0],
        "turn.concentration": [1, 2, 8],
        "transition": 0.05 + 0.85 * np.eye(3),
    }
    fit = mj.fit(mj.StepTurn(3), mj.simulate(mj.StepTurn(3), truth, 1000, lonlat=(170, -60)))
    assert_recovers(fit, truth)
    assert stats.kstest(fit.residuals()["step"].dropna(), "norm").pvalue > 0.01


def test_one_repeated_fix_adds_a_zero_mass_and_new_zeros_are_reported(track):
    frame = track.frame.copy()
    frame.loc[101, ["x", "y"]] = frame.loc[100, ["x", "y"]]
    paused = replace(track, frame=frame)
    fit = mj.fit(mj.StepTurn(2), paused)
    assert fit.converged
    assert len(fit.on_boundary) == 1
    assert fit.on_boundary[0].startswith("step.zero_mass")
    assert fit.estimates["se"].isna().sum() == 1
    assert fit.residuals().loc[100:101, "turn"].isna().all()
    with pytest.warns(UserWarning, match="1 zero in 'step' count"):
        assert len(mj.fit(mj.StepTurn(2), track).decode(paused)) == len(frame)


def test_many_streams_with_missing_values():
    observe = {
        "depth": mj.LogNormal(),
        "dives": mj.Poisson(),
        "calls": mj.NegativeBinomial(),
        "wet": mj.Bernoulli(),
    }
    observe |= {"pose": mj.Categorical(["down", "flat", "up"]), "share": mj.Beta(), "tilt": mj.StudentT()}
    truth = {
        "depth.meanlog": [0, 2],
        "depth.sdlog": [1, 0.5],
        "dives.mean": [5, 1],
        "wet.probability": [0.2, 0.7],
    }
    truth |= {
        "calls.mean": [2, 9],
        "calls.size": [1, 3],
        "pose.probability": [[0.7, 0.2, 0.1], [0.2, 0.3, 0.5]],
    }
    truth |= {"share.shape1": [2, 5], "share.shape2": [4, 1], "tilt.mean": [9, 3], "tilt.scale": [2, 1]}
    truth |= {"tilt.df": [3, 4], "transition": WALK["transition"]}
    table = mj.simulate(mj.HMM(2, observe), truth, 1100)
    table[list(observe)] = table[list(observe)].mask(np.random.default_rng(0).random((1100, 7)) < 0.2)
    fit = mj.fit(mj.HMM(2, observe | {"pose": mj.Categorical()}), table)
    assert_recovers(fit, truth)
    for column, residuals in fit.residuals()[list(observe)].items():
        assert residuals.isna().equals(table[column].isna())
        assert stats.kstest(residuals.dropna(), "norm").pvalue > 0.002, column


def test_a_distribution_of_ones_own():
    class Laplace(mj.Distribution):
        parameters = {"scale": mj.positive}

        def log_density(self, y, scale):
            return -jnp.abs(y) / scale - jnp.log(2 * scale)

        def start(self, y):
            return {"scale": np.abs(y).mean() + 1}

    y = np.random.default_rng(0).laplace(0, 3, 300)
    fit = mj.fit(mj.HMM(1, {"y": Laplace()}), pd.DataFrame({"y": y}))
    scale = np.abs(y).mean()
    np.testing.assert_allclose(fit.estimates.loc["y.scale[1]"][:2], [scale, scale / np.sqrt(300)], rtol=1e-4)
    assert fit.loglik == pytest.approx(stats.laplace.logpdf(y, 0, scale).sum())
    with pytest.raises(mj.InputError, match="needs a cdf"):
        fit.residuals()


def test_a_plain_function_gives_the_distributions_fit_and_is_never_stale(series):
    offset = [0.0]

    def log_density(p, data):
        return norm.logpdf(data["y"], p["mean"] + offset[0], p["sd"])

    holed = series.assign(y=1e4 * series["y"].mask(series.index % 50 == 0))
    model = mj.HMM(2, log_density, parameters={"mean": mj.real([3e4, 0]), "sd": mj.positive([1e4, 1e4])})
    expected = mj.fit(gaussian(), holed).estimates.to_numpy()
    np.testing.assert_allclose(mj.fit(model, holed).estimates, expected, rtol=1e-2)
    offset[0] = 1e4
    assert mj.fit(model, holed).estimates.iloc[1, 0] == pytest.approx(expected[1, 0] - 1e4, rel=1e-4)


def test_fixed_and_shared_parameters_are_not_counted(track):
    model = mj.StepTurn(
        2, turn=mj.VonMises(mean=[np.pi, 0]), shared=["step.sd"], fixed={"transition[1, 2]": 0.25}
    )
    fit = mj.fit(model, track)
    estimates = fit.estimates["estimate"]
    assert (fit.converged, fit.n_parameters) == (True, 6)
    assert estimates["step.sd[1]"] == pytest.approx(estimates["step.sd[2]"])
    np.testing.assert_allclose(estimates[["turn.mean[1]", "turn.mean[2]"]], [np.pi, 0])
    assert np.isnan(fit.estimates.loc["turn.mean[1]", "se"])
    assert fit.predict().set_index("parameter").loc["transition[1,1]", "estimate"] == pytest.approx(0.75)


def test_a_cycle_of_six_narrow_states_has_finite_probabilities():
    cycle = 0.7 * np.eye(6) + 0.3 * np.roll(np.eye(6), 1, 1)
    model = gaussian(6, forbid=[tuple(pair) for pair in (np.argwhere(cycle == 0) + 1).tolist()])
    table = mj.simulate(model, {"y.mean": np.arange(6), "y.sd": 0.01, "transition": cycle}, 300)
    fit = mj.fit(model, table, starts=3)
    assert (fit.converged, fit.n_parameters) == (True, 18)
    assert fit.decode()["state"].equals(table["state"])
    np.testing.assert_allclose(fit.decode().filter(like="p_").sum(axis=1), 1)


def test_a_one_way_chain_does_not_start_in_its_trap():
    y = np.random.default_rng(0).normal(np.repeat([0, 5], 150))
    fit = mj.fit(gaussian(forbid=[(2, 1)]), pd.DataFrame({"y": y}))
    assert fit.decode()["state"].tolist() == [1] * 150 + [2] * 150


def test_known_states_name_the_states_and_stay_with_their_data(series):
    labels = series["state"].map({1: "low", 2: "high"}).where(series.index % 10 == 0)
    fit = mj.fit(gaussian(["high", "low"], known="seen"), series.assign(seen=labels))
    decoded = fit.decode()
    assert fit.estimates.loc["y.mean[high]", "estimate"] == pytest.approx(4, abs=0.3)
    assert (decoded.loc[labels == "low", "p_low"] == 1).all()
    assert (decoded["state"] == labels)[labels.notna()].all()
    assert (fit.decode(series.assign(seen=labels)).loc[labels == "low", "p_low"] < 1).all()
    with pytest.raises(mj.InputError, match=r"row 0 .* no state 'asleep'"):
        mj.fit(fit.model, series.assign(seen="asleep"))


def test_interleaved_series_give_the_same_fit_in_their_own_order(series):
    interleaved = series.sort_values("time", kind="stable")
    decoded = mj.fit(gaussian(), interleaved).decode()
    assert decoded.index.equals(interleaved.index)
    pd.testing.assert_frame_equal(decoded.sort_index(), mj.fit(gaussian(), series).decode())


def test_a_table_is_split_at_gaps_and_refused_if_uneven(series):
    assert "2 series, 3 segments" in str(mj.fit(gaussian(), series.drop(range(100, 110))))
    late = series["time"].copy()
    late[7] += pd.Timedelta("1min")
    with pytest.raises(mj.InputError, match=r"not evenly spaced.*row 7"):
        mj.fit(gaussian(), series.assign(time=late))


def test_values_made_up_for_a_gap_are_not_observations(track):
    frame = track.frame.assign(depth=np.random.default_rng(0).normal(size=len(track))).drop([50, 51])
    fit = mj.fit(mj.HMM(1, {"depth": mj.Normal()}), mj.read_tracks(frame).regularize("1h"))
    assert fit.n_observations == len(frame)


def test_a_series_of_almost_all_zeros_is_not_called_converged():
    y = np.where(np.arange(300) % 60 == 0, np.arange(300), 0.0)
    fit = mj.fit(gaussian(), pd.DataFrame({"y": y}))
    assert not fit.converged
    assert "collapses" in fit.message


def test_a_state_on_a_few_tied_rows_is_not_the_optimum(series):
    tied = series.assign(y=series["y"].mask(series.index.isin([10, 11, 12]), 9.0))
    spike = {"y.mean": [0, 4, 9], "y.sd": [1, 1.5, 0.1]}
    assert not mj.fit(gaussian(3), tied, start=spike, starts=1).converged
    fit = mj.fit(gaussian(3), tied, start=spike)
    assert fit.converged
    assert fit.estimates.filter(like="y.sd", axis=0)["estimate"].min() > 0.01


def test_an_empty_state_does_not_hide_a_collapse():
    rng = np.random.default_rng(0)
    y = np.cumsum(rng.random(600) < 0.08) % 2 * rng.normal(20, 5, 600)
    fit = mj.fit(gaussian(), pd.DataFrame({"y": y}))
    assert (fit.converged, "collapses" in fit.message) == (False, True)


def test_a_state_of_exact_zeros_is_found():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        under_way = np.cumsum(rng.random(600) < 0.08) % 2
        fit = mj.fit(mj.HMM(2, {"y": mj.Gamma()}), pd.DataFrame({"y": under_way * rng.gamma(8, 3, 600)}))
        assert fit.converged, fit.message
        # A bout of one row is likelier a rare value in the state around it.
        longer = (under_way == np.roll(under_way, 1)) | (under_way == np.roll(under_way, -1))
        assert (fit.decode()["state"] == under_way + 1)[longer].all()


def test_restrictions_fall_on_the_states_in_their_usual_order(series):
    """The likelihood is higher with the labels swapped, which would answer another question."""
    fit = mj.fit(gaussian(["low", "high"], fixed={"y.sd[low]": 1.5}), series)
    assert fit.estimates.loc["y.mean[low]", "estimate"] < 1 < fit.estimates.loc["y.mean[high]", "estimate"]
    start = {"y.mean": [2, 0, 5]}
    partly = mj.fit(gaussian(3, fixed={"y.sd[3]": 1}), series, start=start, starts=1)
    assert partly.estimates["estimate"][:3].is_monotonic_increasing


def test_ids_and_times_are_recognised_however_they_are_held(series):
    expected = mj.fit(gaussian(), series).loglik
    renamed = series.rename(columns={"id": "animal_id", "time": "timestamp"})
    for table in (
        renamed.astype({"timestamp": str}),
        series.set_index(["id", "time"]),
        renamed[["animal_id", "y"]],
    ):
        assert mj.fit(gaussian(), table).loglik == expected
    for table in (renamed.astype({"timestamp": str}), series.assign(time=series.index)):
        with pytest.raises(mj.InputError, match="not evenly spaced and rising"):
            mj.fit(gaussian(), table.sample(frac=1, random_state=0))
    counts = series[:500].drop(columns="id").assign(fish=np.random.default_rng(0).poisson(2, 500))
    assert "1 series" in str(mj.fit(gaussian(), counts))
    daily = counts.assign(time=pd.date_range("2021", periods=500, freq="D", tz="Europe/Oslo"))
    assert "500 rows every 1d" in str(mj.fit(gaussian(), daily))


def test_a_table_from_movehmm_keeps_its_steps_and_angles(track):
    fit = mj.fit(mj.StepTurn(2), track)
    prepared = pd.DataFrame({"ID": track.frame["id"], "x": 0, "y": 0} | fit.series.observed)
    assert mj.fit(mj.StepTurn(2), prepared.rename(columns={"turn": "angle"})).loglik == fit.loglik


def test_tracks_sorted_out_of_order_are_refused(track):
    with pytest.raises(mj.InputError, match="no longer in order"):
        mj.fit(mj.StepTurn(2), replace(track, frame=track.frame.sort_values("time")))


def test_a_categorical_column_keeps_its_order(series):
    effort = pd.cut(series["y"], [-np.inf, 0, 3, np.inf], labels=["low", "mid", "high"])
    fit = mj.fit(mj.HMM(["calm", "active"], {"effort": mj.Categorical()}), series.assign(effort=effort))
    assert fit.estimates.loc["effort.probability[active,high]", "estimate"] > 0.5


def test_estimates_can_start_another_fit_and_a_probability_can_be_fixed_at_zero(series):
    fit = mj.fit(gaussian(), series)
    assert mj.fit(gaussian(), series, start=fit.estimates["estimate"], starts=1).loglik == pytest.approx(
        fit.loglik
    )
    dry = series.assign(y=series["y"].clip(0))
    held = mj.fit(mj.HMM(2, {"y": mj.Gamma(zero_mass=[None, 0])}), dry)
    assert held.converged
    assert (held.decode().loc[dry["y"] == 0, "state"] == 1).all()


def test_an_empty_state_is_named_and_rows_still_sum_to_one(series):
    fit = mj.fit(gaussian(3), series, start={"y.mean": [0, 4, 100], "y.sd": 1}, starts=1)
    assert "No row is in state '3'" in fit.message
    assert "y.mean[3]" in fit.not_identified
    assert np.isfinite(fit.estimates.loc["y.mean[1]", "se"])
    np.testing.assert_allclose(fit.estimates["estimate"][6:].to_numpy().reshape(3, 3).sum(1), 1)


def test_time_budget_counts_the_decoded_bouts(series):
    fit = mj.fit(gaussian(), series)
    decoded, budget = fit.decode(), fit.time_budget(by_track=True)
    own = decoded[decoded["id"] == "2"]
    bouts = (
        own.groupby((own["state"].diff() != 0).cumsum())["state"].agg(["first", "size"]).query("first == 2")
    )
    assert budget.loc[("2", 2), "share"] == pytest.approx(own["p_2"].mean())
    assert budget.loc[("2", 2), "bouts"] == len(bouts)
    assert budget.loc[("2", 2), "mean_duration"] / pd.Timedelta("1h") == pytest.approx(bouts["size"].mean())
    np.testing.assert_allclose(fit.time_budget()["share"], fit.shares)


def test_compare_weighs_fits_of_the_same_data_only(track):
    fits = {
        "gamma": mj.fit(mj.StepTurn(2), track),
        "exponential": mj.fit(mj.StepTurn(2, mj.Exponential()), track),
    }
    table = mj.compare(fits)
    assert list(table.index) == ["gamma", "exponential"]
    assert table.loc["gamma", "bic"] == pytest.approx(10 * np.log(998) - 2 * fits["gamma"].loglik)
    assert table["aic_weight"].iloc[1] == pytest.approx(1 / (1 + np.exp(np.ptp(table["aic"]) / 2)))
    for other in (mj.fit(mj.HMMM(2), track), mj.fit(mj.StepTurn(2), replace(track, frame=track.frame[1:]))):
        with pytest.raises(mj.InputError, match="cannot be compared"):
            mj.compare([fits["gamma"], other])


def test_held_out_likelihood_comes_from_the_other_tracks(series):
    table = mj.cross_validate(gaussian(), series)
    first, second = (series[series["id"] == name] for name in "12")
    trained = mj.fit(gaussian(), first).estimates["estimate"].to_dict()
    assert table.loc["2", "loglik"] == pytest.approx(mj.fit(gaussian(fixed=trained), second).loglik, abs=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mj.HMM(2, {"yy": mj.Normal()}), "no column 'yy'. Did you mean 'y'"),
        (lambda: mj.HMM(2, {"y": mj.Gamma()}), r"'y' is -\d.* in row \d+ of track '1'.*at least 0"),
        (lambda: mj.HMM(2, {"y": mj.Poisson()}), "whole numbers"),
        (lambda: mj.HMM(2, {"y": mj.VonMises()}), "radians"),
        (lambda: mj.HMM(2, {"y": mj.Normal}), "needs a distribution"),
        (lambda: gaussian(0), "1 to 20 states"),
        (lambda: gaussian(fixed={"y.means[1]": 0}), "no coefficient 'y.means.1.'. Did you mean"),
        (lambda: gaussian(fixed={"y.sd": -1}), "must be positive"),
        (lambda: gaussian(fixed={"transition": [[0.9, 0.2], [0.1, 0.9]]}), "sum to 1"),
        (lambda: gaussian(shared=[["y.sd[1]", "y.mean[1]"]]), "Cannot share"),
        (lambda: gaussian(forbid=[(1, 3)]), "no state 3"),
        (lambda: gaussian(initial="first"), "initial is"),
        (lambda: gaussian(transition="~ y"), "no option 'transition'"),
        (lambda: gaussian(transitions="~ hour", initial="stationary"), "no stationary start"),
        (
            lambda: mj.HMM(2, lambda p, d: p["a"] if d["y"] > 0 else 0, parameters={"a": mj.real(0)}),
            "branches in Python",
        ),
    ],
)
def test_mistakes_are_named(series, make, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(make(), series)
