import numpy as np
import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import diagnose, read_tracks


@pytest.fixture
def walk(fixes):
    """Hourly fixes about a kilometre apart."""
    steps = np.random.default_rng(0).normal(0, 0.01, (2, 200))
    return fixes(range(200), lon=10 + steps[0].cumsum(), lat=50 + steps[1].cumsum())


def test_every_row_is_accounted_for(write):
    tracks = read_tracks(
        write(
            "id,time,lon,lat,visible,lc",
            "a,2020-01-01 00:00,-1.0,50,true,3",
            "a,2020-01-01 01:00,-1.1,50,FALSE,3",
            "a,2020-01-01 02:00,-1.1,50,true,Z",
            "a,2020-01-01 03:00,0,0,true,3",
            "a,2020-01-01 04:00,181,91,true,3",
            "",
            "a,2020-01-01 05:00,,,true,3",
            "a,never,-1.1,50,true,3",
            "a,2020,-1.1,50,true,3",
            ",2020-01-01 06:00,-1.1,50,true,3",
            "a,2020-01-01 07:00,-1.2,50,true,B",
            "a,2020-01-01 07:00,-1.3,50,true,1",
            "a,2020-01-01 07:00,-1.5,50,true,1",
            "b,2020-01-01 07:00,-1.6,50,true,1",
        )
    )
    assert tracks.frame["x"].tolist() == pytest.approx([-1.0, -1.4, -1.6])
    assert tracks.files[0].rows == 13
    assert tracks.files[0].dropped == {
        "marked as an outlier in the file": [3],
        "Argos class Z": [4],
        "position 0,0": [5],
        "AIS code for 'not available' (91, 181)": [6],
        "missing or unreadable coordinates": [8],
        "missing, unreadable or ambiguous time": [9, 10],
        "no id": [11],
        "a better fix has the same time": [12],
        "averaged into another fix with the same time": [13],
    }
    assert "1 row dropped: Argos class Z" in tracks.notes


def test_nothing_left_says_why(fixes):
    with pytest.raises(InputError, match=r"No fix is left.*2 rows dropped: position 0,0"):
        read_tracks(fixes([0, 1], lon=0, lat=0))


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ({"lon": [0, 0.1, 0.2], "lat": 0}, 3),
        ({"lon": [180, 181, 182], "lat": 5}, 3),
        ({"lon": [10, 181, 10], "lat": 5}, 2),
        ({"x": [0, 4e5, 9e5], "y": 0}, 3),
        ({"x": [5e5, 0, 5e5 + 10, 5e5 + 20], "y": [6e6, 0, 6e6, 6e6]}, 3),
    ],
)
def test_codes_for_no_fix_are_told_from_real_places(fixes, columns, kept):
    assert len(read_tracks(fixes(range(len(next(iter(columns.values())))), **columns))) == kept


@pytest.mark.parametrize(
    "quality",
    [
        {"lc": ["B", "0"]},
        {"Type": ["Argos", "FastGPS"], "Quality": ["3", None]},
        {"FixType": ["GPS-2D", "GPS-3D"]},
        {"Error radius": [900, 200]},
        {"hdop": [np.nan, 4.0]},
        {"satellites": [4, 9]},
    ],
)
def test_the_best_fix_wins_unless_all_are_averaged(fixes, quality):
    data = fixes([0, 0], x=[1, 3], **quality)
    assert read_tracks(data).frame["x"].tolist() == [3]
    assert read_tracks(data, duplicates="mean").frame["x"].tolist() == [2]


def test_averaging_crosses_the_date_line_and_ignores_row_order(fixes):
    data = fixes([0, 0], lon=[179.5, -179.0], lat=[1, 2], temp=[1.0, 2.0], gear=["net", "pot"])
    for rows in (data, data[::-1]):
        assert read_tracks(rows).frame.iloc[0, 2:].tolist() == [-179.75, 1.5, 1.5, "pot"]


@pytest.mark.parametrize("row", [0, 1, 100, 198, 199])
def test_a_lone_impossible_jump_loses_its_position(walk, row):
    walk.loc[row, "lon"] += 30
    tracks = read_tracks(walk)
    assert np.flatnonzero(tracks.frame["x"].isna()).tolist() == [row]
    assert (tracks.files[0].blanked, tracks.step) == ({"a lone impossible jump": [row]}, pd.Timedelta("1h"))
    assert read_tracks(walk, keep_jumps=True).frame["x"].notna().all()


def test_a_possible_jump_is_only_reported(walk):
    walk.loc[100, "lat"] += 0.5
    report = diagnose(read_tracks(walk))
    assert report["without_position"] == 0
    [jump] = report["suspect_jumps"]
    assert (jump["time"], jump["distance"]) == ("2020-01-05T04:00:00Z", pytest.approx(55, abs=3))


@pytest.mark.parametrize("scale", [0.001, 0.02])
def test_heavy_tailed_movement_is_untouched(fixes, scale):
    rng = np.random.default_rng(1)
    shape = (300, 200)
    steps = scale * np.minimum(rng.pareto(1.0, shape), 300) * np.exp(1j * rng.uniform(0, 2 * np.pi, shape))
    position = steps.cumsum(axis=1).ravel()
    ids, hours = np.indices(shape).reshape(2, -1)
    tracks = read_tracks(fixes(hours, id=ids, lon=20 + position.real, lat=position.imag))
    assert tracks.frame["x"].count() == 60_000


@pytest.mark.parametrize("rows", [[0], [1], [50], [50, 51], [50, 51, 52], [50, 52], [199]])
def test_the_speed_filter_drops_only_the_fixes_to_blame(walk, rows):
    walk.loc[rows, "lat"] += 0.5
    assert read_tracks(walk, max_speed=2).files[0].dropped == {"faster than 2 m/s": rows}


def test_the_speed_filter_needs_a_unit(fixes):
    data = fixes(range(5), x=[0, 10, 9000, 30, 40], y=6e6)
    with pytest.raises(InputError, match="known unit"):
        read_tracks(data, max_speed=1)
    assert read_tracks(data, max_speed=1, crs=32630).frame["x"].tolist() == [0, 10, 30, 40]


@pytest.mark.parametrize("options", [{"duplicates": "first"}, {"max_speed": 0}, {"max_speed": "fast"}])
def test_bad_options_are_named(walk, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_tracks(walk, **options)


def test_a_footer_or_padding_makes_no_track(tmp_path):
    (tmp_path / "elk.csv").write_text("id,x,y\na\0,1,2\na,,\na,3,4\nEnd of report\n")
    tracks = read_tracks(tmp_path / "elk.csv")
    assert (tracks.ids, list(tracks.frame["time"])) == (["a"], [0, 1, 2])
    assert tracks.files[0].dropped == {"no row of the track has coordinates": [5]}
