"""`fit_each` against single fits."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from pandas.testing import assert_frame_equal

import movejax as mj
from movejax.fitting.batch import each, outcomes, plan
from movejax.inference import batching, compiling, devices


def assert_as_single(fits, model, tracks, **options):
    for name in tracks.ids:
        single = mj.fit(model, tracks.select(name), **options)
        assert fits.table.loc[name, "loglik"] == pytest.approx(single.loglik, abs=1e-6)
        assert fits.table.loc[name, "aic"] == pytest.approx(single.aic, abs=1e-5)
        assert fits.table.loc[name, "message"] == fits[name].message == single.message
        assert_frame_equal(fits[name].estimates, single.estimates, rtol=1e-4, atol=1e-6)
        assert_frame_equal(fits.estimates.loc[name], single.estimates, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("starts", [1, None])
def test_each_row_is_the_single_fit(tracks, starts):
    assert_as_single(mj.fit_each(mj.HMMM(2), tracks, starts=starts), mj.HMMM(2), tracks, starts=starts)


@pytest.mark.parametrize("model", [mj.StepTurn(2), mj.HMMM(2, dwell=mj.Poisson())], ids=repr)
def test_other_models_are_as_their_single_fits(tracks, model):
    some = tracks.select(["2", "9"])
    assert_as_single(mj.fit_each(model, some, starts=1), model, some, starts=1)


def test_only_a_track_with_zero_steps_gets_a_zero_mass(tracks):
    frame = tracks.select(["2", "9"]).frame
    frame.loc[10:14, ["x", "y"]] = frame.loc[10, ["x", "y"]].to_numpy(float)
    table = mj.fit_each(mj.StepTurn(2), replace(tracks, frame=frame), starts=1).table
    assert table["step.zero_mass[1]"].notna().tolist() == [True, False]
    assert table.loc["9", "loglik"] == pytest.approx(
        mj.fit(mj.StepTurn(2), tracks.select("9"), starts=1).loglik
    )


def test_decoding_is_that_of_the_single_fits(tracks, fits):
    singles = [mj.fit(mj.HMMM(2), tracks.select(name), starts=1).decode() for name in tracks.ids]
    columns = ["time", "x", "y", "state", "p_1"]
    assert_frame_equal(fits.decode()[columns], pd.concat(singles, ignore_index=True)[columns], atol=1e-7)
    assert fits.decode()["id"].tolist() == tracks.frame["id"].tolist()
    assert fits.decode(tracks.select("3"))["state"].tolist() == singles[2]["state"].tolist()


@pytest.mark.parametrize("starts", [1, None])
def test_a_track_that_fails_harms_no_other(tracks, starts):
    frame = tracks.frame.copy()
    frame.loc[frame["id"] == "2", ["x", "y"]] = 0.0
    frame = frame[(frame["id"] != "5") | (frame["time"] < frame["time"].iloc[6])]
    fits, clean = (
        mj.fit_each(mj.HMMM(2), own, starts=starts) for own in (replace(tracks, frame=frame), tracks)
    )
    assert "stationary" in fits.table.loc["2", "message"]
    assert "too short" in fits.failures["5"]
    assert not fits.converged and "2" not in fits and len(fits) == 8
    assert_frame_equal(fits.table.drop(["2", "5"]), clean.table.drop(["2", "5"]), rtol=1e-9)
    assert "2 failed" in str(fits)
    with pytest.raises(KeyError, match="stationary"):
        fits["2"]


def test_order_mates_and_workers_change_nothing(tracks, fits):
    backward = pd.concat([tracks.select(name).frame for name in tracks.ids[::-1]], ignore_index=True)
    again = mj.fit_each(mj.HMMM(2), mj.read_tracks(backward), starts=1, workers=3).table
    assert_frame_equal(again.loc[tracks.ids], fits.table, rtol=1e-12)
    alone = mj.fit_each(mj.HMMM(2), tracks.select("4"), starts=1, workers=1).table
    assert_frame_equal(alone, fits.table.loc[["4"]], rtol=1e-9)


def test_a_mistake_in_the_call_is_one_error(tracks):
    with pytest.raises(mj.InputError, match="no column 'tmep'"):
        mj.fit_each(mj.HMMM(2, transitions="~ tmep"), tracks)
    for wrong in ({"device": "abacus"}, {"workers": 0}, {"memory": "lots"}, {"client": "here"}):
        with pytest.raises(mj.InputError, match=next(iter(wrong))):
            mj.fit_each(mj.HMMM(2), tracks, **wrong)


def test_a_step_puts_every_track_on_its_grid(tracks):
    uneven = replace(tracks.select(["1", "2"]), step=None)
    assert_as_single(
        mj.fit_each(mj.HMMM(2), uneven, step="90min", starts=1), mj.HMMM(2), uneven, step="90min", starts=1
    )


def test_the_summary_says_when_steps_differ(tracks, fits):
    frame = tracks.select(["1", "2"]).frame
    frame["time"] += (frame["time"] - frame["time"][0]) * (frame["id"] == "2").astype(int)
    with pytest.warns(UserWarning, match="even steps"):
        mixed = mj.fit_each(mj.HMMM(2), mj.read_tracks(frame), starts=1)
    assert "different steps ('1h', '2h')" in str(mixed) and "different steps" not in str(fits)


def test_new_argos_tracks_are_decoded_from_their_own_fixes(tracks, fits, monkeypatch):
    fixes = mj.add_error(tracks.select(["1", "2"]), 1.0)
    fixes.frame["lc"] = "B"
    monkeypatch.setattr(mj.Fit, "decode", lambda _, data, method: data.fixes)  # spares compiling
    assert fits.decode(fixes.regularize("2h"))["x"].tolist() == fixes.frame["x"].tolist()


def test_custom_models_take_a_data_set_each():
    samples = dict(zip("abc", np.random.default_rng(0).normal([[0], [5], [9]], 2, (3, 50)), strict=True))
    model = mj.Custom(
        lambda p, y: norm.logpdf(y, p["mu"], p["sd"]).sum(), {"mu": mj.real(0), "sd": mj.positive(1)}
    )
    table = mj.fit_each(model, samples).table
    assert table[["mu", "sd"]].to_numpy() == pytest.approx(
        np.array([[y.mean(), y.std()] for y in samples.values()]), abs=1e-4
    )


@pytest.mark.parametrize("has_shortcut", [True, False])
def test_the_accelerator_route_agrees_and_drops_finished_fits(tracks, fits, has_shortcut, monkeypatch):
    sizes, stacked = [], batching.stacked

    def spy(function, arguments, memory):
        sizes.append(len(arguments[-1]["starts"]))
        return stacked(function, arguments, memory)

    if not has_shortcut:
        monkeypatch.setattr(outcomes, "clear_tops", lambda *_: None)
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    monkeypatch.setattr(batching, "_width", lambda *_: 16)
    monkeypatch.setattr(batching, "stacked", spy)
    assert_frame_equal(mj.fit_each(mj.HMMM(2), tracks, starts=1).estimates, fits.estimates, rtol=1e-6)
    assert sizes[0] == 10 > min(sizes)


def test_an_accelerator_batch_keeps_to_the_budget():
    assert [batching._width(calls, 1e9) for calls in (1, 9, 600)] == [8, 64, 4096]
    assert [batching._width(600, most) for most in (0.5, 100)] == [1, 64]


def test_ragged_lengths_share_a_few_buckets():
    lengths = dict(enumerate(np.random.default_rng(0).integers(100, 5000, 1000).tolist()))
    paddings = plan.paddings(lengths)
    assert all(paddings[name] >= rows for name, rows in lengths.items())
    assert len({*paddings.values()}) <= 3 and sum(paddings.values()) < 1.7 * sum(lengths.values())
    assert len({*plan.paddings({name: lengths[name] for name in range(30)}).values()}) == 1


def test_a_second_batch_compiles_nothing(tracks, fits):
    before = compiling.compiled.cache_info().misses
    with jax.no_tracing():
        mj.fit_each(mj.HMMM(2), tracks.select(["7", "8", "9"]), starts=1)
    assert compiling.compiled.cache_info().misses == before


def test_a_batch_saves_and_loads(fits, tmp_path):
    fits.save(tmp_path / "fits.json")
    loaded = mj.load(tmp_path / "fits.json")
    assert_frame_equal(loaded.table, fits.table)
    assert_frame_equal(loaded["3"].estimates, fits["3"].estimates)
    assert_frame_equal(loaded.decode(), fits.decode())


def test_an_interrupted_batch_resumes_but_never_with_old_results(tracks, fits, tmp_path, monkeypatch):
    fitted, fit_chunk, most = [], each.fit_chunk, [6]

    def counting(method, pieces, *rest):
        if len(fitted) >= most[0]:
            raise KeyboardInterrupt
        fitted.extend(pieces)
        return fit_chunk(method, pieces, *rest)

    def run(model, data):
        fitted.clear()
        return mj.fit_each(model, data, starts=1, workers=1, checkpoint=tmp_path)

    monkeypatch.setattr(each, "fit_chunk", counting)
    with pytest.raises(KeyboardInterrupt):
        run(mj.HMMM(2), tracks)
    most[0] = 99
    resumed = run(mj.HMMM(2), tracks)
    assert len(fitted) == 4
    assert_frame_equal(resumed.table, fits.table)
    assert_frame_equal(resumed["1"].estimates, fits["1"].estimates)

    next(tmp_path.iterdir()).write_text("{")
    assert_frame_equal(run(mj.HMMM(2), tracks).table, fits.table)
    assert 0 < len(fitted) < 10
    moved = tracks.frame.assign(x=tracks.frame["x"] + 1e-3 * (np.arange(len(tracks)) == 7))
    for model, data in ((mj.HMMM(2), replace(tracks, frame=moved)), (mj.HMMM(states=["a", "b"]), tracks)):
        run(model, data)
        assert len(fitted) == 10


def test_the_manual_runs(tracks, examples):
    names = examples("docs/batches.md", tracks=tracks)
    pure, found, singles = names["pure"], names["found"], names["fits"].estimates
    assert found.converged.all()
    assert names["logliks"] == pytest.approx(found.loglik)
    assert found.loglik == pytest.approx(names["fits"].table["loglik"].to_numpy(), abs=1e-6)
    assert found.estimates[0] == pytest.approx(singles.loc["1", "estimate"][pure.names].to_numpy(), abs=1e-3)
    assert found.se[0] == pytest.approx(singles.loc["1", "se"][pure.names].to_numpy(), rel=1e-3)
