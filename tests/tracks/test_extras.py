import datetime

import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import read_tracks


@pytest.fixture
def data(fixes):
    return fixes([0, 1, 2], id="007", lon=[5.5, 5.75, 6], lat=[60, 60.25, 60.5], dives=[1, 2, 3])


def test_a_workbook_with_a_title_and_a_second_sheet(data, tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("fixes")
    for row in [["Seals"], [], ["id", "Date", "Time", "lon", "lat", "dives"]]:
        sheet.append(row)
    for hour, row in enumerate(data.itertuples()):
        sheet.append([row.id, datetime.date(2020, 1, 1), datetime.time(hour), row.lon, row.lat, row.dives])
    book.save(tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.xlsx").frame, read_tracks(data).frame)


def test_parquet(data, tmp_path, write):
    pytest.importorskip("pyarrow")
    data.set_index("time").to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.parquet").frame, read_tracks(data).frame)
    with pytest.raises(InputError, match="Check that it is whole"):
        read_tracks(write("lon,lat", name="b.parquet"))


def test_gpx(data, write):
    pytest.importorskip("pyogrio")
    points = [
        f'<trkpt lat="{row.lat}" lon="{row.lon}"><ele>3</ele>'
        f"<time>{row.time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>"
        for row in data.itertuples()
    ]
    start = '<?xml version="1.0"?><gpx version="1.1" creator="a"><wpt lat="1" lon="2"/><trk><trkseg>'
    tracks = read_tracks(write(start, *points, "</trkseg></trk></gpx>", name="007.gpx"))
    assert tracks.geographic
    pd.testing.assert_frame_equal(tracks.frame.iloc[:, :4], read_tracks(data).frame.iloc[:, :4])


@pytest.mark.parametrize("name", [None, "a.gpkg", "a.geojson"])
def test_points_bring_their_crs(data, tmp_path, name):
    geopandas = pytest.importorskip("geopandas")
    source = geopandas.GeoDataFrame(data, geometry=geopandas.points_from_xy(data.lon, data.lat), crs=4326)
    source = source.to_crs(32631)
    if name:
        source.to_file(tmp_path / name)
    tracks = read_tracks(tmp_path / name if name else source)
    assert (tracks.geographic, tracks.crs, tracks.unit, tracks.ids) == (False, "EPSG:32631", "m", ["007"])
    assert tracks.frame["x"].tolist() == pytest.approx(source.geometry.x.tolist())
    assert tracks.frame["time"].tolist() == data["time"].tolist()
    with pytest.raises(InputError, match="lines or polygons"):
        read_tracks(source.set_geometry(source.buffer(1)))
