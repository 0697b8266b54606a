import numpy as np
import pandas as pd
import pytest

from movejax.errors import InputError
from movejax.tracks import read_tracks


@pytest.fixture
def read(write):
    """Read a file with these time columns, and return its times as text."""

    def times(header, *cells, **options):
        path = write(f"{header},x,y", *(f"{cell},{n},900" for n, cell in enumerate(cells)))
        return read_tracks(path, **options).frame["time"].dt.strftime("%Y-%m-%d %H:%M:%S").tolist()

    return times


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("time", "2020-01-31T14:30:00Z"),
        ("time", "2020-01-31 20:00:00+05:30"),
        ("time", "2020-01-31 14:30:00 UTC"),
        ("time", "2020/01/31 14:30"),
        ("time", "31/01/2020 14:30"),
        ("time", "31.01.20 14:30:00"),
        ("time", "1/31/2020 2:30:00 PM"),
        ("time", "31/01/2020 09:00:00 -0530"),
        ("time", "14:30:00.000002 31-Jan-2020"),
        ("time", "31JAN2020 14:30"),
        ("time", '"Friday, January 31st, 2020 2:30 p.m."'),
        ("time", "1580481000"),
        ("time", "1580481000000"),
        ("time", "43861.604167"),
        ("time", "20200131143000"),
        ("Time (UTC+2)", "2020-01-31 16:30"),
        ("recorded", "2020-01-31 14:30"),
        ("Date,Time", "31/01/2020,14:30"),
        ("Date,Time", "43861,0.604167"),
        ("Date,Time", "20200131,143000"),
        ("Date,Klokke", "2020-01-31,14:30"),
        ("Day,Time", "2020-01-31,14:30"),
        ("Date,Hour,Minute", "2020-01-31,14,30"),
        ("Year,Month,Day,Hour,Minute", "2020,1,31,14,30"),
        ("date,timestamp", "2020-01-31,1580481000"),
        ("LMT_Date,LMT_Time,UTC_Date,UTC_Time", "1/31/2020,8:30,1/31/2020,14:30"),
    ],
)
def test_spellings(read, header, cell):
    assert read(header, cell) == ["2020-01-31 14:30:00"]


def test_spellings_may_be_mixed(read):
    assert read("time", "2020-01-30", "2020-01-30 12:00:00.5", "31 Jan 2020 12:15 AM") == [
        "2020-01-30 00:00:00",
        "2020-01-30 12:00:00",
        "2020-01-31 00:15:00",
    ]


def test_one_date_settles_day_against_month(read):
    assert read("date", "03/04/2020", "13/04/2020")[0] == "2020-04-03 00:00:00"
    assert read("date", "03/04/2020", "03/13/2020")[0] == "2020-03-04 00:00:00"


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
def test_recording_through_the_night_settles_the_order(read, form):
    times = pd.date_range("2019-04-02", periods=12, freq="6h")
    assert read("time", *times.strftime(form)) == times.astype(str).tolist()


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["03/04/2020", "04/04/2020"], {}, "row 2.*03 April 2020 or 04 March 2020.*--dayfirst"),
        (["03/04/2020 10:00", "03/04/2020 11:00"], {}, "no other date settles it"),
        (["13/04/2020", "04/13/2020"], {}, "row 3.*month first, but '13/04/2020' in row 2"),
        (["19/05/10", "19/05/11"], {}, "19 May 2010 or 10 May 2019"),
        (["0001-01-01 00:00"], {}, "cannot read"),
        (["04/13/2020"], {"dayfirst": True}, "does not have the day first"),
        (["2020-01-31 10:00", "2020-01-31 11:00", "12:07.0"], {}, "row 4.*'12:07.0' has lost its date"),
        (["12:07.0", "13:07.0"], {}, "row 2.*has lost its date"),
        (["10:00:00", "11:00:00"], {}, "row 2.*cannot read '10:00:00'"),
        (["2020-01-31 10:00 EST"], {}, "cannot read"),
        (["0", "60", "130", "180"], {}, "row 4.*130 is no date"),
        (["2020-01-31"] * 20, {}, "dates without a clock"),
        (["2020-01-31"], {"tz": "Mars/Olympus"}, "not a time zone"),
        (["2020-01-31"], {"time": "tiem"}, "no column 'tiem'.*Did you mean 'time'"),
    ],
)
def test_doubtful_times_are_refused(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read("time", *cells, **options)


def test_the_user_settles_what_the_data_cannot(read):
    assert read("date", "03/04/2020", dayfirst=True) == ["2020-04-03 00:00:00"]
    assert read("date", "03/04/2020", dayfirst=False) == ["2020-03-04 00:00:00"]
    with pytest.raises(InputError, match=r"'sent', 'taken'.*--time"):
        read("sent,taken", "2020-01-31 11:00,2020-01-31 10:00")
    assert read("a,b,c", "2020-01-31,10:00,11:00", time="a+c") == ["2020-01-31 11:00:00"]


def test_a_zone_applies_only_to_times_that_state_none(read):
    cells = ["2020-01-31 10:00", "2020-07-31 10:00", "2020-08-01 10:00Z", "31/08/2020 10:00+01:00"]
    assert [time[11:13] for time in read("time", *cells, tz="Europe/Oslo")] == ["09", "08", "10", "09"]
    assert read("GMT Time", cells[0], tz="Europe/Oslo") == ["2020-01-31 10:00:00"]


def test_the_repeated_hour_in_autumn_is_settled_by_row_order(read):
    cells = [f"2020-10-25 {hour}:30" for hour in ("01", "02", "02", "03")]
    assert [time[11:13] for time in read("time", *cells, tz="Europe/Oslo")] == ["23", "00", "01", "02"]


def test_a_dataframe_keeps_its_zone_and_its_index(fixes):
    data = fixes([0, 1])
    local = data.assign(time=data["time"].dt.tz_convert("Asia/Tokyo")).set_index("time").rename_axis(None)
    assert read_tracks(local, tz="Europe/Oslo").frame["time"].tolist() == data["time"].tolist()


def test_without_times_rows_keep_their_order_and_their_holes(write):
    tracks = read_tracks(write("ID,x,y", "b,1,1", "b,NA,NA", "a,5,5", "b,3,3"))
    assert tracks.frame[["id", "time"]].to_numpy().tolist() == [["b", 0], ["b", 1], ["b", 2], ["a", 0]]
    np.testing.assert_array_equal(tracks.frame["x"], [1, np.nan, 3, 5])
    assert (tracks.is_even, tracks.step, tracks.frame["time"].dtype) == (True, None, np.int64)
    assert tracks.segment_starts().tolist() == [True, False, False, True]


def test_small_even_numbers_only_order_the_rows():
    tracks = read_tracks(pd.DataFrame({"time": [70, 10, 20, 30, 80], "x": [4, 1, 2, 3, 5], "y": 1}))
    assert tracks.frame["x"].tolist() == [1, 2, 3, 4, 5]
    assert tracks.segment_starts().tolist() == [True, False, False, True, False]


def test_a_long_count_is_not_taken_for_spreadsheet_dates():
    tracks = read_tracks(pd.DataFrame({"time": np.arange(100_000), "x": 1.0, "y": 1.0}))
    assert (len(tracks), tracks.has_times) == (100_000, False)


def test_a_missing_fix_is_told_from_a_blank_line(write):
    tracks = read_tracks(write("x,y", "1,1", "", "2,2", "NA,NA", ",", "5,5", ",", ""))
    np.testing.assert_array_equal(tracks.frame["x"], [1, 2, np.nan, np.nan, 5])
