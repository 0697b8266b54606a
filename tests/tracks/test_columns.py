import numpy as np
import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import read_tracks


@pytest.mark.parametrize(
    ("x", "y", "geographic"),
    [
        ("location-long", "location-lat", True),
        ("SI_LONG", "SI_LATI", True),
        ("decimalLongitude", "decimalLatitude", True),
        ("GPS Longitude [°]", "GPS Latitude [°]", True),
        ("Easting", "Northing", False),
        ("utm_x", "utm_y", False),
        ("x_", "y_", False),
    ],
)
def test_coordinates_are_found_by_name(x, y, geographic):
    tracks = read_tracks(pd.DataFrame({y: [2.0], "depth": 9, x: 1}))
    assert tracks.frame.iloc[0].tolist() == ["1", 0, 1, 2, 9]
    assert (tracks.geographic, tracks.unit) == (geographic, "km" if geographic else None)


def test_lon_lat_are_preferred_unless_the_crs_is_projected():
    data = pd.DataFrame({"x": [5e5], "y": 6e6, "lon": 3.0, "lat": 54.0})
    assert read_tracks(data).frame.iloc[0, 2:].to_dict() == {
        "x": 3,
        "y": 54,
        "x_original": 5e5,
        "y_original": 6e6,
    }
    projected = read_tracks(data, crs=32631)
    assert (projected.frame["x"][0], projected.crs, projected.unit) == (5e5, "EPSG:32631", "m")
    assert read_tracks(data, x="x").frame["y"][0] == 6e6


def test_degrees_taken_as_planar_are_pointed_out():
    data = pd.DataFrame({"x": [-100.1, -100.2], "y": [40.1, 40.2]})
    assert "look like degrees" in read_tracks(data).notes[0]
    assert read_tracks(data, crs="EPSG:4326").geographic
    with pytest.warns(UserWarning, match="look like degrees"):
        read_tracks(data, crs="EPSG:5070")
    with pytest.raises(InputError, match="not a known coordinate system"):
        read_tracks(data, crs="utm")


@pytest.mark.parametrize(
    "lines",
    [
        ["lon,lat", "63.5W,44.25 S"],
        ["lon,lat", "W 63°30',-44°15′00″"],
        ["lon,E/W,lat,N/S", "63.5,W,44.25,S"],
        ["Longitude (W),Latitude (S)", "63.5,44.25"],
    ],
)
def test_hemispheres_and_minutes(write, lines):
    assert read_tracks(write(*lines)).frame.loc[0, ["x", "y"]].tolist() == [-63.5, -44.25]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["id,lon,lat", "a,10,60", "", "b,10,95"],
            r"row 4, column 'lat' \(track 'b'\): latitude 95.*swapped.*crs=",
        ),
        (["lon,lat", "500000,60"], "longitude 500000"),
        (["lon,longitude,lat", "1,2,3"], "'lon', 'longitude'.*--x"),
        (["x,y", '"1,234","2,345"'], "cannot read '1,234'"),
    ],
)
def test_doubtful_coordinates_are_refused(write, lines, message):
    with pytest.raises(InputError, match=message):
        read_tracks(write(*lines))


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"tag": list("aabb"), "animal_id": "z"}, ["z"]),
        ({"AnimalID": "N/A", "CollarID": [10.0, 10.0, 9.0, 9.0]}, ["9", "10"]),
        ({"id": [1, 2, 3, 4], "MMSI": list("aabb")}, ["a", "b"]),
        ({"id": list("aabb"), "vessel": "v"}, ["a", "b"]),
        ({"animal": list("aabb"), "individual": list("ccdd")}, ["a", "b"]),
        ({"behaviour": list("aabb")}, ["1"]),
    ],
)
def test_the_id_follows_meaning_and_data(fixes, columns, ids):
    assert read_tracks(fixes(range(4), **columns)).ids == ids


def test_an_id_that_puts_one_animal_in_two_places_loses(fixes):
    assert read_tracks(fixes([0, 1, 0, 1], id="study", tag=list("aabb"))).ids == ["a", "b"]


@pytest.mark.parametrize("names", [("animal", "individual"), ("id", "animal_id")])
def test_two_plausible_ids_are_asked_about(fixes, names):
    data = fixes(range(4), **dict(zip(names, [list("aabb"), list("cdcd")], strict=True)))
    with pytest.raises(InputError, match=f"'{names[0]}', '{names[1]}'.*--id"):
        read_tracks(data)
    assert read_tracks(data, id=names[1]).ids == ["c", "d"]


@pytest.mark.parametrize("hours", [np.arange(20), np.arange(20) // 2])
def test_animals_under_an_unknown_name_are_not_joined(fixes, hours):
    data = fixes(hours, x=np.arange(20) + np.tile([0, 500], 10), dyr=["a", "b"] * 10)
    with pytest.raises(InputError, match="id='dyr'"):
        read_tracks(data)
    assert read_tracks(data, id="none").ids == ["1"]


def test_columns_may_be_labelled_by_number():
    assert read_tracks(pd.DataFrame([[3, 4]]), x=0, y=1).frame.loc[0, ["x", "y"]].tolist() == [3, 4]


def test_the_users_dataframe_is_left_alone(fixes):
    data = fixes([1, 0, 0], id=7, code=["1", "2", "2"])
    before = data.copy()
    tracks = read_tracks(data)
    tracks.frame.loc[0, "x"] = 99
    pd.testing.assert_frame_equal(data, before)
    assert tracks.frame["code"].tolist() == ["2", "1"]


def test_an_unknown_column_named_like_an_id_is_asked_about(fixes):
    with pytest.raises(InputError, match="id='sheep_id'"):
        read_tracks(fixes(range(6), sheep_id=[1, 1, 1, 2, 2, 2]))
