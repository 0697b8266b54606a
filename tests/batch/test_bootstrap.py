from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import movejax as mj
from movejax.fitting.simulation.replicates import Replicates


def test_a_normal_mean_has_its_textbook_error():
    y = np.random.default_rng(0).normal(10, 2, 100)
    boot = mj.fit(mj.HMM(1, {"y": mj.Normal()}), pd.DataFrame({"y": y})).bootstrap(600)
    mean, error = boot.estimates.loc["y.mean[1]"], y.std() / 10
    assert mean["se"] == pytest.approx(error, rel=0.1)
    assert [mean["lower"], mean["upper"]] == pytest.approx(
        y.mean() + np.array([-1.96, 1.96]) * error, abs=0.07
    )
    doubled = boot.derive(lambda p: 2 * p["y.mean"][0])
    assert doubled.to_numpy() == pytest.approx(2 * mean.to_numpy())


def test_it_is_seeded_saves_and_wraps_angles(fits, tmp_path):
    fit = fits["10"]
    boot = fit.bootstrap(100, seed=3)
    assert_frame_equal(boot.draws, fit.bootstrap(100, seed=3, workers=1).draws)
    steady = ["gamma[1]", "theta[1]", "sigma_x"]
    assert boot.estimates.loc[steady, "se"].to_numpy() == pytest.approx(
        fit.estimates.loc[steady, "se"], rel=0.3
    )
    assert boot.estimates.loc["theta[2]", "se"] < np.pi / np.sqrt(3)  # that of a uniform angle
    boot.save(tmp_path / "boot.json")
    assert_frame_equal(mj.load(tmp_path / "boot.json").estimates, boot.estimates)


def test_replicates_keep_the_gaps(tracks):
    frame = tracks.select("10").frame
    frame.loc[[20, 21, 90], ["x", "y"]] = np.nan
    fit = mj.fit(mj.HMMM(2), replace(tracks, frame=frame.drop(range(200, 230))), starts=1)
    replica = Replicates(fit.specification, fit.summit.climb.coefficients)(0)
    assert (replica.starts == fit.series.rows.starts).all()
    assert (np.isnan(replica.positions[0]) == np.isnan(fit.series.rows.positions[0])).all()
    assert not np.allclose(replica.positions[0][1:9], fit.series.rows.positions[0][1:9])


def test_replicates_of_corrected_positions_get_no_errors(tracks):
    track = replace(tracks.select("9"), corrected=True)
    stated, plain = (mj.fit_each(mj.StepTurn(2, error=error), track, starts=1) for error in ("argos", None))
    assert_frame_equal(stated["9"].bootstrap(3).draws, plain["9"].bootstrap(3).draws)


def test_steps_are_drawn_again_where_no_turns_make_a_track_of_them(tracks):
    fit = mj.fit(mj.HMM(1, {"step": mj.Gamma()}), tracks.select("9"), starts=1)
    assert fit.bootstrap(100).estimates["se"].to_numpy() == pytest.approx(fit.estimates["se"], rel=0.3)
    assert len(fit.decode(fit.simulate(300))) == 300
