import gzip
import sys
import zipfile

import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import limits, read_tracks

CLEAN = [
    "id,time,lon,lat,temp,dives",
    "Søren,2020-01-30 10:00:00,-1.25,60.125,1200.5,3",
    "Søren,2020-01-30 11:00:00,-1.5,60.25,4.25,0",
    "007,2020-01-30 10:00:00,-2.25,61.125,NA,1",
    "7,2020-01-30 10:00:00,-3.25,62.125,5.5,2",
    "NA,2020-01-30 10:00:00,-4.25,63.125,6.5,2",
]
HEADER, *ROWS = CLEAN


def replaced(*pairs):
    lines = CLEAN
    for old, new in pairs:
        lines = [line.replace(old, new) for line in lines]
    return lines


@pytest.fixture
def clean(write):
    return read_tracks(write(*CLEAN, name="clean.csv")).frame


def test_the_clean_file(clean):
    assert clean["id"].tolist() == ["007", "7", "NA", "Søren", "Søren"]
    assert clean.iloc[3].tolist() == ["Søren", pd.Timestamp("2020-01-30 10:00Z"), -1.25, 60.125, 1200.5, 3]
    assert clean["dives"].dtype == "int64"


VARIANTS = {
    "semicolons": (replaced((",", ";"), (".", ",")), {}),
    "thousands": (replaced((",", ";"), (".", ","), ("1200", "1.200")), {}),
    "quoted decimal commas": ([f'"{line}"' for line in replaced((",", '","'), (".", ","))], {}),
    "tabs": (replaced((",", "\t")), {}),
    "bars": (replaced((",", "|")), {}),
    "padding": (replaced((",", " , ")), {}),
    "minus sign": (replaced((",-", ",−")), {}),
    "spreadsheet error": (replaced((",NA", ",#DIV/0!")), {}),
    "bom": (CLEAN, {"encoding": "utf-8-sig"}),
    "utf-16": (CLEAN, {"encoding": "utf-16"}),
    "windows": (CLEAN, {"encoding": "cp1252", "end": "\r\n"}),
    "old mac": (CLEAN, {"end": "\r"}),
    "title": (["Seals, 2020", "", "Latitude: 60", *CLEAN], {}),
    "sep line": (["sep=;", *replaced((",", ";"))], {}),
    "units": ([HEADER, ",UTC,degrees_east,degrees_north,C,", *ROWS], {}),
    "empty rows": ([HEADER, "", ROWS[0], ",,,,,", "  ", *ROWS[1:], "", ""], {}),
    "trailing separator": ([HEADER, *(row + "," for row in ROWS)], {}),
    "totals": ([*CLEAN, "Total,,-12.5,306.75,1216.75,8"], {}),
    "row numbers from R": ([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))], {}),
    "letter case": (["ID,TIME,Longitude (°),LATITUDE,temp,dives", *ROWS], {}),
    "any order": ([HEADER, *reversed(ROWS)], {}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_saved_another_way(write, clean, variant):
    lines, options = VARIANTS[variant]
    pd.testing.assert_frame_equal(read_tracks(write(*lines, **options)).frame, clean)


def test_another_encoding_can_be_named(write):
    path = write(*replaced(("Søren", "Медведь")), encoding="cp1251")
    assert "Медведь" in read_tracks(path, encoding="cp1251").ids
    with pytest.raises(InputError, match="as utf-8 text"):
        read_tracks(path, encoding="utf-8")


def test_one_word_among_numbers_is_reported(write):
    rows = [f"{n},1,{'about 3' if n == 12 else n / 2}" for n in range(30)]
    assert (
        "column 'temp' is text, because of 'about 3' in row 14" in read_tracks(write("x,y,temp", *rows)).notes
    )


def test_gzip_and_zip(write, clean, tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(write(*CLEAN).read_bytes()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("one.csv", "\n".join(CLEAN[:3]))
        archive.writestr("two.csv", "\n".join([HEADER, *CLEAN[3:]]))
        archive.writestr("animals.csv", "id,sex\n7,f")
        archive.writestr("__MACOSX/._one.csv", b"\0\5\26")
    for name in ("a.csv.gz", "a.zip"):
        pd.testing.assert_frame_equal(read_tracks(tmp_path / name).frame, clean)


def test_several_files_without_ids_are_named_after_their_paths(write, tmp_path):
    paths = [write("x,y", "1,2", name=name) for name in ("elk.csv", "a/fixes.csv", "b/fixes.csv")]
    assert read_tracks(paths).ids == ["elk", f"{tmp_path}/a/fixes", f"{tmp_path}/b/fixes"]


def test_overlapping_downloads_are_merged(write, clean):
    tracks = read_tracks([write(*CLEAN[:4], name="a.csv"), write(HEADER, *CLEAN[2:], name="b.csv")])
    pd.testing.assert_frame_equal(tracks.frame, clean)
    assert tracks.files[1].dropped == {"averaged into another fix with the same time": [2, 3]}


@pytest.mark.parametrize(
    ("other", "message"),
    [(["time,x,y", "2020-01-30,1,2"], "coordinate system"), (["lon,lat", "1,2"], "having times")],
)
def test_files_that_do_not_match_are_refused(write, other, message):
    with pytest.raises(InputError, match=message):
        read_tracks([write(*CLEAN), write(*other, name="other.csv")])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "track.csv is empty"),
        (["", " "], "track.csv is empty"),
        ([HEADER], "header but no rows"),
        (ROWS, "add a header"),
        (["time,lon,depth", "2020-01-30,1,2"], "no column for the latitude.*'time', 'lon', 'depth'.*--y"),
        (replaced((".", ",")), "row 2 has 9 cells, but the header has 6"),
        ([HEADER, *ROWS * 40, ROWS[0] + ",1,2"], "line 202"),
        ([*CLEAN, '"unclosed,1'], "quotation mark"),
    ],
)
def test_broken_files(write, lines, message):
    with pytest.raises(InputError, match=message):
        read_tracks(write(*lines))


def test_paths_that_are_no_tables(tmp_path, write):
    cut = tmp_path / "cut.csv.gz"
    cut.write_bytes(gzip.compress(write(*CLEAN).read_bytes())[:-20])
    cases = [
        (tmp_path / "gone.csv", "no file"),
        (tmp_path, "folder"),
        (cut, "whole"),
        ([], "nothing to read"),
    ]
    for source, message in [*cases, (pd.DataFrame(), "empty"), (write("x", name="a.zip"), "not a zip")]:
        with pytest.raises(InputError, match=message):
            read_tracks(source)


def test_limits(write, tmp_path, monkeypatch):
    path = write(HEADER, *ROWS * 100)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "a.csv")
    monkeypatch.setattr(limits, "MAX_ROWS", 499)
    with pytest.raises(InputError, match=r"500 rows.*limit is 499"):
        read_tracks(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 5_000)
    for source in (path, tmp_path / "a.csv.gz", tmp_path / "a.zip"):
        with pytest.raises(InputError, match="GB, unpacked"):
            read_tracks(source)


def test_a_missing_extra_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match="extra 'excel'"):
        read_tracks(write("x", name="a.xlsx"))
