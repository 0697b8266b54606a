"""Real exports and tracks, against the facts recorded beside them."""

import json

import pandas as pd
import pytest

from movejax.tracks import diagnose, read_tracks


def test_exports_match_their_recorded_contents(shared):
    folder = shared / "data/exports"
    contents = (folder / "SOURCES.md").read_text(encoding="utf-8").split("## True contents")[1]
    table = [
        [cell.strip(" `") for cell in line.split("|")] for line in contents.splitlines() if "| `" in line
    ]
    assert len(table) == 10
    for _, name, _, rows, tracks, valid, distinct, first, last, median, *_ in table:
        report = diagnose(read_tracks(folder / name))
        [file] = report["files"]
        merged = sum(len(rows) for reason, rows in file["dropped"].items() if "same time" in reason)
        counts = [file["rows"], report["tracks"], report["fixes"] + merged, report["fixes"]]
        assert counts == [int(rows), int(tracks), int(valid), int(distinct)], name
        assert file["rows"] == report["fixes"] + sum(map(len, file["dropped"].values())), name
        assert [report["first"], report["last"]] == [
            f"{time.replace(' ', 'T')}Z" for time in (first, last)
        ], name
        assert report["interval_s"]["median"] == pytest.approx(int(median), abs=1), name
        assert report["usable_share"] >= 0.8, name


def test_the_outlier_beyond_the_date_line_forms_no_step(shared):
    assert read_tracks(shared / "data/exports/wc_locations_fastloc_argos.csv").frame["x"].max() < 0


@pytest.mark.parametrize("name", ["greyseal", "laketrout", "blueshark"])
def test_the_grid_of_the_hmmm_paper(shared, name):
    reference = json.loads((shared / "reference/hmmm.json").read_text())["tracks"][name]
    tracks = read_tracks(shared / "data/tracks" / reference["data"], duplicates="mean")
    grid = tracks.regularize(reference["step"], max_gap=None).frame
    assert len(grid) == reference["n"]
    for check in reference["grid_check"]:
        row = grid.iloc[check["row"] - 1]
        assert row["time"] == pd.Timestamp(check["date"])
        assert [row["x"], row["y"]] == pytest.approx([check["lon"], check["lat"]], abs=1e-11)


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("greyseal", 5571),
        ("laketrout", 8177),
        ("blueshark", 927),
        ("elk", 735),
        ("haggis", 1200),
        ("ellie", 64),
    ],
)
def test_reference_tracks_keep_every_position(shared, name, kept):
    assert read_tracks(shared / f"data/tracks/{name}.csv").frame["x"].count() == kept
