"""What files say of their errors, the grid of latent positions, and simulated errors. Nothing is compiled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyproj
import pytest
from scipy import stats

import movejax as mj
from movejax.fitting.measurement.correction import has_errors, rows_for
from movejax.tracks import latent
from movejax.tracks.fix_errors import CLASSES, error_table, has_argos_errors
from movejax.tracks.geometry import offsets


def fixes(hours=range(6), crs=None, **columns):
    hours = np.array(hours, float)
    time = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(hours, "h")
    place = {} if "x" in columns else {"lon": -60 + hours / 100, "lat": 44 + np.sin(hours) / 100}
    return mj.read_tracks(pd.DataFrame({"time": time, **place, **columns}), crs=crs)


def test_each_fix_takes_the_most_exact_description_that_it_has():
    tracks = fixes(
        Type=["Argos", "Argos", "Argos", "FastGPS", "Argos", None],
        Quality=["3", "b", "A", "7", None, None],
        smaj=[2000, 0, None, None, None, None],
        smin=[400, 0, None, None, None, None],
        eor=[30, 0, None, None, None, None],
    )
    table, notes = error_table(tracks, "auto")
    assert table["kind"].tolist() == ["ellipse", "class", "class", "gps", "class", "gps"]
    assert table.loc[0, ["scale_1", "scale_2", "bearing"]].tolist() == pytest.approx(
        [2**0.5, 0.4 / 2**0.5, 30], 1e-3
    )
    assert table["scale_1"][1:].tolist() == [CLASSES[name][0] for name in "BAGBG"]
    assert notes == ["1 fix with no class taken as GPS"]
    assert error_table(tracks, "class")[0]["scale_1"][0] == CLASSES["3"][0]


def test_standard_deviations_are_metres_unless_named_km_and_mix_with_classes():
    tracks = fixes(sd=[500, 500, 500, None, 0, 500], sd_km=0.5, lc=[None, None, None, "1", "2", "3"])
    table = error_table(tracks, "sd")[0]
    assert table["kind"].tolist() == ["sd", "sd", "sd", "class", "class", "sd"]
    assert stats.t.std(table["df_1"][0], scale=table["scale_1"][0]) == pytest.approx(0.5)
    assert error_table(tracks, "sd_km")[0]["scale_1"][0] == table["scale_1"][0]


def test_projected_errors_are_turned_to_true_north_and_measured_in_the_unit():
    x, y = pyproj.Proj("EPSG:3031")(np.full(6, 90), -71 + np.arange(6) / 1e3)  # north is +x, at true scale
    table = error_table(fixes(crs="EPSG:3031", x=x, y=y, smaj=2000, smin=400, eor=10), "auto")[0]
    assert table[["scale_1", "bearing"]].to_numpy() == pytest.approx(
        np.tile([1000 * 2**0.5, 100], (6, 1)), 1e-3
    )


@pytest.mark.parametrize(("unit", "name"), [(1, "kilometres"), (1000, "metres")])
def test_a_guessed_unit_is_noted(unit, name):
    table, notes = error_table(fixes(x=unit * np.arange(1.0, 7), y=unit * np.ones(6), lc="B"), "auto")
    assert table["scale_1"][0] == unit * CLASSES["B"][0] and f"as {name}" in notes[0]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"lc": [3, 2, 1, 0, -1, -2]}, True),
        ({"quality": [*"3BBA0B"]}, True),
        ({"Quality": "B", "Type": "Argos"}, True),
        ({"smaj": 900, "smin": 80, "eor": 90}, True),
        ({"lc": "G"}, False),
        ({"class": [*"AABBAB"]}, False),
        ({"quality": [1, 2, 3, 1, 2, 3]}, False),
        ({"quality": ["good", "bad"] * 3}, False),
    ],
)
def test_argos_fixes_are_told_from_lookalikes_also_on_a_grid(columns, expected):
    tracks = fixes(**columns)
    assert has_argos_errors(tracks.frame) == expected
    for data in (
        tracks,
        tracks.regularize("2h"),
        tracks.regularize("1h").regularize("2h").select(tracks.ids),
    ):
        assert has_errors(mj.StepTurn(), data) == has_errors(mj.HMMM(), data) == expected
        assert not has_errors(mj.StepTurn(error=None), data)
        assert not has_errors(mj.HMM(2, {"depth": mj.Gamma()}), data)


@pytest.mark.parametrize("model", [mj.HMMM, mj.StepTurn])
@pytest.mark.parametrize(
    ("error", "columns", "message"),
    [
        ("auto", {"lc": [*"33Q21B"]}, "Unknown location class 'Q' in the column 'lc', first .* 02:00"),
        ("argos", {}, r"needs the column lc \(location class\)"),
        ("ellipse", {"lc": "B", "smaj": 900}, "needs the column smin .* and eor"),
        ("hpe", {}, "error='hpe' is neither .* The columns are"),
        ("sd", {"sd": [5, 5, None, 5, -1, 5]}, "no positive value of 'sd' for 2 fixes"),
        ("auto", {"lc": "B"}, "too short"),
    ],
)
def test_faults_are_named(model, error, columns, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(model(error=error), fixes(**columns))


def test_other_refusals(monkeypatch):
    with pytest.raises(mj.InputError, match="error is 'auto'"):
        mj.HMMM(error=0.5)
    with pytest.raises(mj.InputError, match="only in tracks with times"):
        mj.fit(mj.HMMM(), pd.DataFrame({"lon": [1.0, 2], "lat": [1.0, 2], "lc": "B"}))
    regular = fixes(lc="B").regularize("1h")
    with pytest.raises(mj.InputError, match="changed after regularize"):
        mj.correct(replace(regular, frame=regular.frame.assign(y=regular.frame["y"] + 1)))
    monkeypatch.setattr(latent, "MOST_FIXES_AND_ROWS", 10)
    with pytest.raises(mj.InputError, match="up to 10 fixes and rows"):
        mj.fit(mj.HMMM(), fixes(lc="B"))


def test_the_latent_grid_spans_short_gaps_and_splits_at_long_ones():
    tracks = fixes([0, 0.5, 1.2, 9.9, 10.1, 10.5, 100.5, 101, 102.7], lc="B", depth=1.5)
    rows = rows_for(mj.HMMM(), tracks, "1h")
    hours = (rows.frame["time"] - tracks.frame["time"][0]) / pd.Timedelta("1h")
    assert hours.tolist() == [*range(11), 100, 101, 102] and hours[rows.starts].tolist() == [0, 100]
    assert list(rows.frame) == ["id", "time", "x", "y", "depth"] and "error model" in rows.notes[-1]
    assert "taken as exact" in rows_for(mj.HMMM(error=None), tracks, "1h").notes[-1]


def test_simulated_errors_follow_the_ellipse():
    truth = fixes(np.arange(4000), lon=179.99, lat=80.0, smaj=3000, smin=500, eor=30)
    noisy = mj.add_error(truth, seed=1).frame
    moves = offsets(noisy["true_x"].to_numpy() + 80j, noisy["x"].to_numpy() + 1j * noisy["y"].to_numpy())[0]
    along = moves * np.exp(-1j * np.radians(60)) * 2**0.5
    assert min(stats.kstest(z, stats.t(3).cdf).pvalue for z in (along.real / 3, along.imag / 0.5)) > 0.01
    uneven = mj.add_error(truth, 0.2, every="30min").frame
    assert len(uneven) == pytest.approx(8000, rel=0.05)
    assert (uneven["y"] - uneven["true_y"]).std() * 111.7 == pytest.approx(0.2, rel=0.05)
