import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import Tracks, read_tracks


@pytest.fixture
def two(fixes):
    return read_tracks(fixes([0, 1, 2, 3, 4], id=["007", "007", "007", "7", "7"]))


def test_the_frame_has_the_promised_form(two):
    assert two.frame.dtypes.astype(str).to_dict() == {
        "id": "category",
        "time": "datetime64[us, UTC]",
        "x": "float64",
        "y": "float64",
    }
    assert isinstance(two.frame.index, pd.RangeIndex)
    assert (two.ids, len(two), two.step, two.is_even) == (["007", "7"], 5, pd.Timedelta("1h"), True)
    assert repr(two) == "Tracks: 2 tracks, 5 rows, planar (unit unknown), 2020-01-01 to 2020-01-01, every 1h"


def test_uneven_times_have_no_step(fixes):
    tracks = read_tracks(fixes([0, 1, 3]))
    assert (tracks.step, tracks.is_even) == (None, False)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_filtering_rows_starts_a_segment(two, unit):
    frame = two.frame.assign(time=two.frame["time"].dt.as_unit(unit)).drop(1)
    tracks = Tracks(frame, geographic=False, step=two.step)
    assert tracks.track_starts().tolist() == [True, False, True, False]
    assert tracks.segment_starts().tolist() == [True, True, True, False]


def test_select(two):
    assert two.select("007").frame["id"].cat.categories.tolist() == ["007"]
    assert two.select([7]).frame["x"].to_dict() == {0: 3, 1: 4}
    with pytest.raises(InputError, match=r"no track '07'.*'007', '7'"):
        two.select(["07"])


def test_a_planar_dataframe_imports_no_reader():
    script = (
        "import sys, pandas as pd; from movejax.tracks import read_tracks\n"
        "data = pd.DataFrame({'time': ['2020-01-01', '2020-01-03'], 'x': [1, 2], 'y': [3, 4]})\n"
        "unit = read_tracks(data).regularize('1d').unit\n"
        "print(unit, {'pyproj', 'clevercsv', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "None set()"


def test_the_frame_of_lon_lat_tracks_is_read_again_as_lon_lat(fixes):
    tracks = read_tracks(fixes(range(9), lon=np.linspace(3, 4, 9), lat=50.0)).regularize("2h")
    again = read_tracks(tracks.frame.query("x > 3.1"))
    assert (again.geographic, again.crs, len(again)) == (True, "EPSG:4326", 4)
    projected = read_tracks(tracks.frame.assign(x=lambda own: own["x"] * 1e5, y=5e6))
    assert not projected.geographic and not read_tracks(projected.frame.assign(x=3.0, y=50.0)).geographic


def test_a_frame_projected_to_small_numbers_is_planar(fixes):
    frame = read_tracks(fixes(range(9), lon=np.linspace(3, 3.4, 9), lat=np.linspace(50, 50.6, 9))).frame
    for origin in (frame[["x", "y"]].iloc[0], frame[["x", "y"]].mean(), {"x": 2.9, "y": 49.9}):
        local = frame.assign(x=(frame["x"] - origin["x"]) * 71, y=(frame["y"] - origin["y"]) * 111)
        assert local["y"].abs().max() < 90 and not read_tracks(local).geographic


def test_frames_from_different_regions_are_joined_as_lon_lat(fixes):
    frames = [
        read_tracks(fixes(range(9), lon=np.linspace(lon, lon + 1, 9), lat=lat)).frame.assign(id=name)
        for name, lon, lat in (("a", 3, 50.0), ("b", -60, -20.0))
    ]
    joined = pickle.loads(pickle.dumps(pd.concat(frames).sort_values(["time", "y"])))
    assert read_tracks(joined).geographic and read_tracks(frames[0].round({"x": 1})).geographic


def test_a_column_crs_counts_only_if_it_names_degrees(fixes):
    table = fixes(range(9), x=np.linspace(3, 4, 9), y=50.0)
    stated = read_tracks(table.assign(crs=4326))
    assert stated.geographic and "crs" not in stated.frame
    for other in (table.assign(crs="north"), table.assign(crs=range(9)), table.assign(crs=4326, y=5e6)):
        tracks = read_tracks(other)
        assert not tracks.geographic and "crs" in tracks.frame
