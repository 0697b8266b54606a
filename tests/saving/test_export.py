"""Exported tables, read back by other libraries."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.tracks import text_export
from movejax.tracks.export import write_tracks

TEXTS = ["=1+1", " @SUM(A1)", '-2+3,"x"\n', "a;=b", "<b>ø%s</b>", "007", "-1e-5"]


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(text_export, "CELLS_AT_ONCE", 30)
    row = np.arange(7)
    times = pd.Series(pd.date_range("2020-01-01", periods=7, freq="1500ms", tz="Europe/Oslo", unit="us"))
    columns = {
        "id": pd.Categorical(TEXTS),
        "time": times.mask(row == 6),
        "x": np.where(row == 2, np.nan, 500_000 + row / 3),
        "y": 6e6 + row,
        "state": row % 2 + 1,
        "State": pd.Series(row, dtype="Int64").mask(row == 1),
        "fid": pd.Series(TEXTS).mask(row == 4),
        "=100%": np.array([1e-300, -np.inf, -0.1, 1e22, np.nan, 0, 1]),
        "ok": row > 3,
    }
    table = pd.DataFrame(columns)
    table.attrs["crs"] = "EPSG:32630"
    return table


def test_csv_is_exact_and_text_stays_text(table, tmp_path):
    write_tracks(table, tmp_path / "states.csv")
    with (tmp_path / "states.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[-2] == "'=100%"
    assert [row[0] for row in rows] == ["'" + text for text in TEXTS[:3]] + TEXTS[3:]
    assert '"a;=b"' in (tmp_path / "states.csv").read_text(encoding="utf-8")
    back = pd.read_csv(tmp_path / "states.csv", parse_dates=["time"])
    back.columns = table.columns
    numbers = ["x", "y", "state", "State", "=100%", "ok"]
    np.testing.assert_array_equal(back[numbers].astype(float), table[numbers].astype(float))
    assert back["time"].tolist() == table["time"].tolist()


@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
def test_a_gis_reads_points_times_and_columns(table, tmp_path, suffix):
    geopandas = pytest.importorskip("geopandas")
    path = tmp_path / f"states.{suffix}"
    write_tracks(table, path)
    back = geopandas.read_file(path)
    assert back.crs.to_epsg() == {"geojson": 4326, "gpkg": 32630}[suffix]
    points = back.to_crs(32630).geometry
    np.testing.assert_allclose(points.x, table["x"], atol=1e-6, rtol=0)
    assert back["id"].tolist() == TEXTS
    assert back["time"].tolist() == table["time"].tolist()
    assert back["state"].tolist() == table["state"].tolist()
    np.testing.assert_array_equal(back["State_original"], table["State"].astype(float))
    assert back["fid_original"].equals(table["fid"])
    if suffix == "geojson":
        json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("suffix", ["csv", "geojson", "gpkg"])
def test_exported_tracks_read_back(tmp_path, suffix):
    pytest.importorskip("pyogrio")
    times = pd.date_range("2020-01-01", periods=5, freq="1h")
    fixes = pd.DataFrame({"id": "007", "time": times, "lon": 179.7 + np.arange(5) / 7, "lat": 60.0})
    tracks = mj.read_tracks(fixes)
    write_tracks(tracks, tmp_path / f"seal.{suffix}")
    back = mj.read_tracks(tmp_path / f"seal.{suffix}", crs="EPSG:4326" if suffix == "csv" else None)
    assert (back.ids, back.geographic, back.step) == (["007"], True, tracks.step)
    np.testing.assert_allclose(back.frame["x"] % 360, fixes["lon"])


def test_a_geopackage_keeps_its_other_layers(table, tmp_path):
    pyogrio = pytest.importorskip("pyogrio")
    write_tracks(table, tmp_path / "coast.gpkg")
    path = (tmp_path / "coast.gpkg").rename(tmp_path / "states.gpkg")
    write_tracks(table, path)
    write_tracks(table[:3], path)
    sizes = {name: pyogrio.read_info(path, name)["features"] for name, _ in pyogrio.list_layers(path)}
    assert sizes == {"coast": 7, "states": 3}


def test_what_cannot_be_placed_is_refused(table, tmp_path):
    table.attrs.clear()
    for name, columns, words in [
        ("a.geojson", ["x", "y"], "system of these x and y is unknown"),
        ("a.gpkg", ["id"], "needs positions"),
        ("a.shp", ["x", "y"], "must end in"),
    ]:
        with pytest.raises(mj.InputError, match=words):
            write_tracks(table[columns], tmp_path / name)
    assert not list(tmp_path.iterdir())
