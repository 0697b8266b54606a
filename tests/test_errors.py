"""Fits to fixes with error. The data are of one size throughout, so that little is compiled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.fitting.measurement.correction import _takes_latent_positions, rows_for
from movejax.fitting.simulation.replicates import Replicates
from movejax.inference.compiling import compiled
from movejax.models.observations.latent_walk import Filtered, is_latent
from movejax.models.rows import Rows
from movejax.tracks.geometry import offsets

WALK = {
    "gamma": [0.85, 0.3],
    "theta": [0, 3.14],
    "sigma_x": 5,
    "sigma_y": 5,
    "transition": [[0.95, 0.05], [0.07, 0.93]],
}


def simulated(origin, seed=0):
    truth = mj.simulate(mj.HMMM(2), WALK, 110, 2, seed=seed, step="6h", lonlat=origin)
    return truth, mj.add_error(truth, every="2h", seed=seed)


def places(table, x="x", y="y"):
    return table[x].to_numpy() + 1j * table[y].to_numpy()


def beside_truth(table, truth):
    """With each row's distance from the truth, east + i·north."""
    both = table.merge(
        truth.frame[["id", "time", "x", "y", "state"]], on=["id", "time"], suffixes=("", "_true")
    )
    both = both.dropna(subset="x")
    return both.assign(miss=offsets(places(both, "x_true", "y_true"), places(both))[0])


def mean_miss(table, truth):
    return beside_truth(table, truth)["miss"].abs().mean()


@pytest.fixture(scope="module")
def tracks():
    return simulated((179.9, 70))


@pytest.fixture(scope="module")
def fit(tracks):
    return mj.fit(mj.HMMM(2), tracks[1], step="6h")


def test_classes_bring_the_error_model_which_recovers_the_truth(fit):
    assert fit.converged and "error model" in repr(fit) and "implausible" in repr(fit)
    for name, true in {
        "gamma[1]": 0.85,
        "gamma[2]": 0.3,
        "sigma_x": 5,
        "sigma_y": 5,
        "error.class": 1,
    }.items():
        assert abs(fit.estimates["estimate"][name] - true) < 3 * fit.estimates["se"][name]
    assert fit.estimates["se"]["sigma_x"] < 0.5
    assert compiled(Filtered.draw, fit.specification.likelihood).fused


def test_decoding_beats_interpolation_and_knows_its_uncertainty(fit, tracks):
    truth, fixes = tracks
    assert fixes.frame["x"].min() < -179 and fixes.frame["x"].max() > 179
    decoded = beside_truth(fit.decode().drop(columns="state_original"), truth)
    assert decoded["miss"].abs().mean() < 0.5 * mean_miss(fixes.regularize("6h").frame, truth)
    assert (decoded["state"] == decoded["state_true"]).mean() > 0.8
    miss = decoded["miss"].to_numpy()
    assert np.std([miss.real / decoded["sd_x"], miss.imag / decoded["sd_y"]]) == pytest.approx(1, abs=0.15)
    assert decoded["fixes"].sum() == len(fixes) and "x_original" not in decoded
    assert fit.residuals()[["dx", "dy"]].stack().std() == pytest.approx(1, abs=0.1)
    assert fit.time_budget()["share"].to_numpy() == pytest.approx(fit.shares, abs=0.05)


def test_longitude_changes_nothing(fit, tracks):
    fixes = tracks[1]
    shifted = replace(fixes, frame=fixes.frame.assign(x=fixes.frame["x"] % 360 - 150))
    ours, theirs = fit.decode(), fit.decode(shifted)
    assert (ours["x"] % 360 - 150).to_numpy() == pytest.approx(theirs["x"].to_numpy(), abs=1e-6)
    assert ours["state"].equals(theirs["state"])
    scores = fit.score(shifted)
    assert scores.to_numpy() == pytest.approx(fit.score().to_numpy(), abs=1e-6)
    factors = fit.estimates["estimate"][["error.class", "error.wander"]] / [1, 0.25]
    assert scores.sum() - (np.log(factors) ** 2).sum() / 2 == pytest.approx(fit.loglik, abs=1e-6)


def test_the_pole_is_a_place_like_any_other(fit):
    truth, fixes = simulated((0, 89.9), seed=1)
    assert np.ptp(truth.frame["x"]) > 90
    assert mean_miss(fit.decode(fixes), truth) < 1.3 * mean_miss(fit.decode(), simulated((179.9, 70))[0])


def test_outliers_are_flagged_and_leave_no_spike_wherever_they_lie(fit, tracks):
    fixes = tracks[1]
    frame, wrong = fixes.frame.copy(), [0, 100, 101, 102, 200, len(fixes) - 1]
    frame.loc[wrong, "y"] += 3
    frame.loc[wrong, "lc"] = "G"
    spiked = replace(fixes, frame=frame)
    table = fit.fixes(spiked)
    assert table["implausible"][wrong].all() and table["implausible"].mean() < 0.1
    misses = np.abs(
        offsets(places(frame, "true_x", "true_y"), places(table, "corrected_x", "corrected_y"))[0]
    )
    assert misses[wrong].max() < 25
    assert fit.decode(spiked)["implausible"].sum() == table["implausible"].sum()


def test_gaps_widen_the_uncertainty_and_stay_gaps_in_corrected_tracks(fit, tracks):
    fixes = tracks[1]
    day = (fixes.frame["time"] - fixes.frame["time"][0]).dt.days
    gappy = replace(fixes, frame=fixes.frame[(fixes.frame["id"] == "2") | ~day.between(10, 11)])
    decoded, corrected = fit.decode(gappy), fit.corrected(gappy)
    assert decoded["sd_x"][44] > 3 * decoded["sd_x"].median() and decoded["fixes"][44] == 0
    regular = gappy.regularize("6h").frame
    assert corrected.frame["time"].equals(regular["time"]) and corrected.frame["x"].isna().equals(
        regular["x"].isna()
    )


def test_a_fix_just_before_a_row_and_a_long_gap_repeats_no_row(fit, tracks):
    frame = tracks[1].frame.copy()
    frame.loc[100:, "time"] += pd.Timedelta("30D")
    frame.loc[99, "time"] = frame["time"][99].ceil("6h") - pd.Timedelta("1s")
    corrected = fit.corrected(replace(tracks[1], frame=frame))
    assert not corrected.frame.duplicated(["id", "time"]).any() and corrected.segment_starts().sum() == 3


def test_draws_of_the_track_spread_as_stated(fit):
    mean, draws = fit.corrected().frame, fit.corrected(draws=12, seed=3)
    north = np.array([draw.frame["y"] - mean["y"] for draw in draws]) * 111.6 / mean["sd_y"].to_numpy()
    assert np.nanstd(north) == pytest.approx(1, abs=0.1)
    assert fit.corrected(draws=12, seed=3)[5].frame.equals(draws[5].frame)
    assert not is_latent(rows_for(mj.HMMM(error="argos"), draws[0])) and "lc" not in draws[0].frame


def test_a_saved_fit_decodes_alike_and_simulates_fixes(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded = mj.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(loaded.decode(), fit.decode())
    again = loaded.simulate(500).frame
    assert (again["lc"] == "B").mean() == pytest.approx(0.57, abs=0.1)
    assert 0.5 < (again["y"] - again["true_y"]).abs().median() * 111.6 < 3


def test_other_models_get_corrected_positions(tracks):
    truth, fixes = tracks
    regular = fixes.regularize("6h")
    rows = rows_for(mj.StepTurn(), regular)
    assert rows.frame["time"].equals(regular.frame["time"]) and "corrected" in rows.notes[-1]
    assert mean_miss(rows.frame, truth) < 0.5 * mean_miss(regular.frame, truth)
    assert not _takes_latent_positions(mj.HMMM(dwell=mj.Poisson()))
    assert not _takes_latent_positions(mj.HMMM(transitions="~ (1 | id)"))
    steps = [np.nanmean(Rows.of_tracks(own).displacements.steps) for own in mj.correct(regular, draws=3)]
    assert np.mean(steps) == pytest.approx(np.nanmean(Rows.of_tracks(truth).displacements.steps), rel=0.04)
    assert rows_for(mj.HMMM(error=None), regular).frame["x"].equals(regular.frame["x"])


def test_fastloc_outliers_end_beside_their_neighbours(fit, shared):
    seal = mj.read_tracks(shared / "data/exports/wc_locations_fastloc_argos.csv", keep_jumps=True)
    table = fit.fixes(seal)
    for row in table["distance"].nlargest(2).index:
        assert (
            f"{table['time'][row]:%m-%d %H:%M}" in ("01-30 17:00", "02-06 07:27")
            and table["implausible"][row]
        )
        corrected = places(table, "corrected_x", "corrected_y")[[row, row]]
        assert np.abs(offsets(corrected, places(table)[[row - 1, row + 1]])[0]).max() < 10


def test_the_manual_runs(tracks, examples, tmp_path):
    frame = tracks[1].frame[["id", "time", "x", "y", "lc"]]
    frame.rename(columns={"x": "lon", "y": "lat"}).to_csv(tmp_path / "argos.csv", index=False)
    names = examples("docs/errors.md")
    assert names["fit"].converged and len(names["fits"]) == 3


def test_supervised_models_get_corrected_fixes(tracks):
    truth, fixes = tracks
    labelled = replace(fixes, frame=fixes.frame.assign(doing=np.arange(len(fixes)) // 20 % 2))
    trained = mj.train(labelled, "doing", model="forest", features="speed")
    moved = trained.decode()
    assert "corrected" in str(trained)
    assert moved[["x", "y"]].equals(trained.decode(labelled)[["x", "y"]])
    hours = [(own["time"] - own["time"].min()) / np.timedelta64(1, "h") for own in (moved, truth.frame)]
    first, true_first = moved["id"] == "1", truth.frame["id"] == "1"
    true_y = np.interp(hours[0][first], hours[1][true_first], truth.frame["y"][true_first])
    assert np.abs(moved["y"][first] - true_y).mean() < 0.6 * np.abs(fixes.frame["y"][first] - true_y).mean()
    exact = mj.train(labelled, "doing", model="forest", features="speed", error=None)
    assert exact.decode(labelled)["y"].tolist() == fixes.frame["y"].tolist()


def test_a_bootstrap_draws_each_fix_again_at_its_own_time_and_quality(fit):
    fitted = fit.series.rows.tracks.errors
    errors = Replicates(fit.specification, fit.summit.climb.coefficients)(0).tracks.errors
    pd.testing.assert_frame_equal(errors.drop(columns=["x", "y"]), fitted.drop(columns=["x", "y"]))
    assert errors["x"].isna().equals(fitted["x"].isna()) and not (errors["x"] == fitted["x"]).any()
    steady = ["gamma[1]", "sigma_x", "sigma_y", "error.class"]
    boot, errors = fit.bootstrap(12).estimates.loc[steady], fit.estimates.loc[steady, "se"]
    assert (boot["bias"].abs() < errors).all()
    assert (boot["se"] / errors).between(0.5, 2).all()
