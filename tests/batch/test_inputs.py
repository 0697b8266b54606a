"""The ways of giving a batch its data, and what a checkpoint makes of them."""

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli import batch
from movejax.fitting.fit import Method

NORMAL = mj.HMM(1, {"y": mj.Normal()})
TABLE = pd.DataFrame({"id": np.tile([3, 1, 2], 100), "y": np.random.default_rng(0).normal(size=300)})


def test_interleaved_numbers_serve_as_ids_and_match_as_text():
    fits = mj.fit_each(NORMAL, TABLE, starts=1)
    means = TABLE.groupby("id", sort=False)["y"].mean()
    assert fits.table["y.mean[1]"].to_dict() == pytest.approx(means.to_dict(), abs=1e-4)
    assert "3" in fits and fits["3"].loglik == fits[3].loglik
    assert fits.decode().sort_index()["y"].equals(TABLE["y"])


def test_a_list_of_tables_has_a_fit_for_each():
    fits = mj.fit_each(NORMAL, [TABLE[["y"]][:100], TABLE[["y"]][200:]], starts=1)
    assert fits.table.loc[1, "y.mean[1]"] == pytest.approx(TABLE["y"][200:].mean(), abs=1e-4)
    assert fits.decode()["id"].tolist() == [0] * 100 + [1] * 100


def test_decoded_rows_of_data_sets_say_which_fit_they_are_from(tracks):
    one = tracks.select("1")
    fits = mj.fit_each(mj.HMMM(2), [one, one], starts=1)
    assert fits.decode().value_counts(["id", "id_original"]).to_dict() == {(0, "1"): 250, (1, "1"): 250}
    with pytest.raises(mj.InputError, match="no fit for track"):
        fits.decode(one)


def test_a_checkpoint_goes_by_what_a_file_holds(tracks, fits, tmp_path):
    files = {"seal": tmp_path / "seal.csv", "lost": tmp_path / "lost.csv"}
    for name in "12":
        tracks.select(name).frame.to_csv(files["seal"], index=False)
        found = mj.fit_each(mj.HMMM(2), files, starts=1, checkpoint=tmp_path / "kept")
        assert found["seal"].loglik == pytest.approx(fits[name].loglik)
        assert "lost.csv" in found.failures["lost"]


def test_a_track_that_failed_is_tried_again_on_resuming(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(mj.InputError, match="MemoryError"):
        patch.setattr(Method, "fit", exhausted)
        mj.fit_each(NORMAL, TABLE, starts=1, checkpoint=tmp_path)
    assert mj.fit_each(NORMAL, TABLE, starts=1, checkpoint=tmp_path).converged


def test_the_command_leaves_nothing_if_no_track_can_be_fitted(tracks, tmp_path):
    short = mj.read_tracks(tracks.frame.iloc[[0, 1, 2, 250, 251]])
    with pytest.raises(mj.InputError, match=r"(?s)No track could be fitted.*too short"):
        batch.fit_each(mj.HMMM(2), short, [], tmp_path / "out", None)
    assert not [*tmp_path.iterdir()]


def test_uneven_numbers_as_times_fail_only_their_series():
    time = np.arange(300) // 3 + 0.3 * (np.arange(300) == 30)
    fits = mj.fit_each(NORMAL, TABLE.assign(time=time), starts=1)
    assert list(fits) == [1, 2] and "not evenly spaced" in fits.failures[3]


def test_a_factor_with_one_level_leaves_the_intercept():
    fit = mj.fit(mj.HMM(1, {"y": mj.Normal(mean="~ habitat")}), TABLE.assign(habitat="sea"), starts=1)
    assert fit.estimates.loc["y.mean[1].intercept", "estimate"] == pytest.approx(TABLE["y"].mean(), abs=1e-4)
