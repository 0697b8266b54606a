"""Trips within a track."""

import pytest

import movejax as mj
from movejax.tracks.trips import trip_starts

HOURS = [0, 1, 2, 30, 31, 32]


def test_a_trip_column_is_recognised_and_stays_text(write):
    rows = (f"a,{trip},2020-01-0{day},{day},5" for day, trip in enumerate(["007", "007", "7", "7"], 1))
    tracks = mj.read_tracks(write("vessel,Trip_ID,time,x,y", *rows))
    assert tracks.ids == ["a"]
    assert tracks.frame["trip"].tolist() == tracks.frame["Trip_ID"].tolist() == ["007", "007", "7", "7"]
    assert trip_starts(tracks.frame).tolist() == [True, False, True, False]
    assert "2 trips" in tracks.notes


def test_any_column_or_none_can_be_named(fixes):
    frame = fixes(HOURS, id="a", trip=1, marea=[5, 5, 5, 6, 6, 6])
    named = mj.read_tracks(frame, trip="marea").frame
    assert (named["trip"].tolist(), named["trip_original"].tolist()) == (list("555666"), [1] * 6)
    assert "trip" not in mj.read_tracks(frame, trip="none").frame
    with pytest.raises(mj.InputError, match="no column 'mareas' for trip"):
        mj.read_tracks(frame, trip="mareas")


def test_a_silence_can_end_a_trip(fixes):
    frame = fixes(HOURS + HOURS[:2], id=list("aaaaaabb"))
    assert mj.read_tracks(frame, trip="6h").frame["trip"].tolist() == list("11122211")
    with pytest.raises(mj.InputError, match="trip=6 has no unit"):
        mj.read_tracks(frame, trip="6")


def test_no_step_joins_two_trips(fixes):
    even = mj.read_tracks(fixes(range(6), id="a", trip=list("pppqqq")))
    assert even.segment_starts().tolist() == [True, False, False] * 2
    grid = mj.read_tracks(fixes([0, 1, 2, 4, 5, 6], id="a", trip=list("pppqqq"))).regularize(
        "1h", max_gap=None
    )
    assert grid.frame["x"].isna().tolist() == [False] * 3 + [True] + [False] * 3
    assert grid.segment_starts().nonzero()[0].tolist() == [0, 4]


def test_trips_serve_as_ids_where_there_are_no_others(fixes):
    tracks = mj.read_tracks(fixes(HOURS, trip=list("pppqqq")))
    assert (tracks.ids, "trip" in tracks.frame) == (["p", "q"], False)


def test_trip_columns_that_differ_are_asked_about(fixes):
    with pytest.raises(mj.InputError, match="could be the trip"):
        mj.read_tracks(fixes(HOURS, id="a", trip=list("pppqqq"), voyage=list("ppqqqq")))
