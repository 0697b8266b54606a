import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from movejax.errors import InputError
from movejax.tracks import read_tracks

nan = np.nan


def hours(tracks):
    return ((tracks.frame["time"] - pd.Timestamp("2020-01-01", tz="UTC")) / pd.Timedelta("1h")).tolist()


def slow_grid(time, x, step, max_gap):
    """The stated rule, one grid time after another."""
    rows = []
    for at in range(time[0], time[-1] + 1, step):
        before, after = time[time <= at][-1], time[time >= at][0]
        located = after - before <= max_gap or min(at - before, after - at) <= step / 10
        rows.append((at, np.interp(at, time, x) if located else nan))
    kept, run = [], []
    for row in rows:
        if np.isnan(row[1]):
            run.append(row)
        else:
            kept += [*(run if len(run) <= 5 else []), row]
            run = []
    return kept


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("max_gap", "seconds"), [("auto", 900), ("40min", 2400), ("1min", 60), (None, np.inf)]
)
def test_grid_follows_the_stated_rule(fixes, seed, max_gap, seconds):
    rng = np.random.default_rng(seed)
    tracks, expected = [], []
    for name, length in enumerate([1, 2, 60, 25]):
        time = np.cumsum(rng.choice([30, 60, 540, 600, 660, 900, 2400, 3600, 4200, 9000], length))
        x = rng.normal(size=length)
        tracks.append(fixes(time / 3600, id=name, x=x))
        expected += slow_grid(time, x, 600, seconds)
    grid = read_tracks(pd.concat(tracks)).regularize("10min", max_gap=max_gap)
    assert_allclose(np.c_[np.array(hours(grid)) * 3600, grid.frame["x"]], expected, atol=1e-9)


def test_a_short_gap_is_missing_rows_with_covariates(fixes):
    grid = read_tracks(fixes([0, 1, 4, 5], temp=[0.0, 1.0, 7.0, 8.0])).regularize("1h")
    assert_allclose(grid.frame["x"], [0, 1, nan, nan, 4, 5])
    assert_allclose(grid.frame["temp"], [0, 1, 3, 5, 7, 8])
    assert grid.segment_starts().sum() == 1


def test_a_ten_day_hole_gives_one_id_and_two_segments(fixes):
    grid = read_tracks(fixes([0, 1, 2, 242, 243, 244])).regularize("1h")
    assert hours(grid) == [0, 1, 2, 242, 243, 244]
    assert grid.segment_starts().tolist() == [True, False, False, True, False, False]
    assert grid.notes == ("regularised to 1h: 100% of rows usable, in 2 segments",)


def test_tags_that_are_off_at_night_get_no_night_rows(fixes):
    daytime = [24 * day + hour for day in range(4) for hour in range(5, 20)]
    grid = read_tracks(fixes(daytime)).regularize()
    assert (grid.step, hours(grid)) == (pd.Timedelta("1h"), daytime)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ([179, -179], [179, 179.5, 180, -179.5, -179]),
        ([-1, 1], [-1, -0.5, 0, 0.5, 1]),
        ([359.2, 1.2], [359.2, 359.7, 0.2, 0.7, 1.2]),
        ([179, 181], [179, 179.5, 180, 180.5, 181]),
    ],
)
def test_longitude_goes_the_short_way_and_keeps_its_range(fixes, ends, expected):
    grid = read_tracks(fixes([0, 4], lon=ends, lat=10)).regularize("1h", max_gap=None)
    assert_allclose(grid.frame["x"], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "ends", "options", "middle"),
    [
        ("cover", [10, 15], {}, 12.5),
        ("anything", [10.0, 15.0], {}, 12.5),
        ("Heading", [350, 20], {}, 5),
        ("Heading", [350, 511], {}, nan),
        ("windDir", [170, -150], {}, -170),
        ("course", [3.0, -2.9], {}, 0.05 - np.pi),
        ("swell", [350, 20], {"angles": "swell"}, 5),
        ("hour", [23, 3], {}, 1),
        ("hour", [23.5, 1.5], {}, 0.5),
        ("dives", [1, 4], {}, 1),
        ("dives", [1, 4], {"interpolate": ["dives"]}, 2.5),
        ("known", [1, nan], {}, 1),
        ("score", [1.5, 4.5], {"carry": ["score"]}, 1.5),
    ],
)
def test_each_kind_of_number_is_carried_its_own_way(fixes, name, ends, options, middle):
    grid = read_tracks(fixes([0, 2], **{name: ends})).regularize("1h", max_gap=None, **options)
    assert_allclose(grid.frame[name][1], middle)


def test_factors_are_carried_forward_within_a_track(fixes):
    gear = pd.Categorical(["net", "pot", None, "line"])
    data = fixes([0, 2, 0, 2], id=list("aabb"), gear=gear, wet=[True, False, False, True])
    grid = read_tracks(data).regularize("1h").frame
    assert grid["gear"].equals(pd.Series(gear.take([0, 0, 1, 2, 2, 3])))
    assert grid["wet"].tolist() == [True, True, False, False, False, True]


def test_a_fix_that_is_seconds_late_keeps_its_label(fixes):
    grid = read_tracks(fixes([0, 1.001, 2.002], behaviour=list("abc"))).regularize("1h")
    assert grid.frame["behaviour"].tolist() == list("abc")


def test_regularising_twice_changes_nothing(fixes):
    once = read_tracks(fixes([0, 0.9, 2.2, 3, 6, 7, 30, 31])).regularize("1h")
    pd.testing.assert_frame_equal(once.regularize("1h").frame, once.frame)


def test_even_data_with_holes_keep_their_own_step(fixes):
    slots = np.delete(np.arange(40), [3, 4, 9, 12, 15, 18, 21, 30])
    assert read_tracks(fixes(slots * 7 / 60)).regularize().step == pd.Timedelta("7min")


def test_a_jittered_schedule_is_recognised(fixes):
    times = 13 * np.arange(50) + np.random.default_rng(0).uniform(0, 0.03, 50)
    assert read_tracks(fixes(times)).regularize().step == pd.Timedelta("13h")


def test_the_chosen_step_leaves_most_rows_of_ragged_data_usable(fixes):
    grid = read_tracks(fixes(np.cumsum(np.random.default_rng(0).exponential(1, 2000)))).regularize()
    assert pd.Timedelta("2h") <= grid.step <= pd.Timedelta("4h")
    assert grid.frame["x"].notna().mean() > 0.8
    assert "(chosen from the data)" in grid.notes[0]


def test_the_chosen_step_suits_the_coarser_animal_too(fixes):
    tracks = read_tracks(pd.concat([fixes(range(0, 480, 2), id="a"), fixes(range(0, 480, 12), id="b")]))
    assert tracks.regularize().step == pd.Timedelta("12h")
    assert tracks.regularize("2h").notes[-1] == "no usable row at this step in 1 track: 'b'"


@pytest.mark.parametrize(
    "step", ["1d", "1D", "24H", "24 hours", "1440 mins", "1 day", np.timedelta64(1, "D")]
)
def test_steps_as_people_spell_them(fixes, step):
    assert read_tracks(fixes([0, 24, 48])).regularize(step).step == pd.Timedelta(hours=24)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (6, "no unit"),
        ("6", "no unit"),
        ("soon", "Cannot read"),
        ("", "Cannot read"),
        ("1,5h", "Cannot read"),
        ("1M", "minutes or months"),
        ("0h", "at least"),
        ("-1h", "at least"),
        ("1s", "limit is 20,000,000"),
        ("1h", "no usable row.*try a step of 1d"),
    ],
)
def test_bad_steps_are_refused(fixes, step, message):
    with pytest.raises(InputError, match=message):
        read_tracks(fixes(24 * np.arange(1000))).regularize(step)


def test_long_gaps_do_not_count_towards_the_limit(fixes):
    tracks = read_tracks(fixes(np.r_[np.arange(20) / 3600, 20_000 + np.arange(20) / 3600]))
    assert len(tracks.regularize("1s")) == 40
    with pytest.raises(InputError, match="limit"):
        tracks.regularize("1s", max_gap=None)


def test_what_cannot_be_regularised_says_why(fixes):
    with pytest.raises(InputError, match="no times"):
        read_tracks(fixes([0, 1]).drop(columns="time")).regularize("1h")
    with pytest.raises(InputError, match="No track has two fixes"):
        read_tracks(fixes([0])).regularize()
    tracks = read_tracks(fixes([0, 1, 3]))
    with pytest.raises(InputError, match="no column 'wind'"):
        tracks.regularize("1h", angles=["wind"])
    tracks.frame = tracks.frame[::-1]
    with pytest.raises(InputError, match="no longer in order"):
        tracks.regularize("1h")
