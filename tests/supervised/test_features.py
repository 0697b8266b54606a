"""Steps and their features, against answers worked out by hand or by plain loops."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod

import movejax as mj
from movejax.tracks.features import CONTEXT, FEATURES, Motion
from movejax.tracks.steps import HOUR, Steps

MINUTE = HOUR // 60


def steps_of(minutes, interval=1, max_gap=3, **columns):
    time = pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min")
    columns = columns or {"x": minutes, "y": 5.0}
    tracks = mj.read_tracks(pd.DataFrame({"id": "a", "time": time, **columns}))
    return Steps.of(tracks, interval * MINUTE, max_gap * MINUTE)


def features(tracks, names=FEATURES):
    motion = Motion(Steps.of(tracks, MINUTE, 3 * MINUTE))
    return pd.DataFrame({name: FEATURES[name](motion) for name in names})


def test_the_papers_six_on_uneven_fixes():
    motion = Motion(steps_of([0, 60, 180, 210, 270], 60, 180, x=[10, 13, 13, 13, 12], y=[10, 10, 18, 18, 18]))
    nan, right = np.nan, np.pi / 2
    expected = {
        "speed": [3, 4, 0, 1],
        "heading": [0, right, nan, np.pi],
        "speed_change_before": [nan, 1, -4, 1],
        "speed_change_after": [1, -4, 1, nan],
        "turn_before": [nan, right, nan, nan],
        "turn_after": [right, nan, nan, nan],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(FEATURES[name](motion), values, err_msg=name)


def test_no_step_crosses_a_gap_or_the_end_of_a_trip():
    minutes = [0, 1, 2, 10, 11, 12, 13]
    steps = steps_of(minutes, x=minutes, y=5.0, trip=list("pppppqq"))
    assert steps.rows.tolist() == [0, 1, 3, 5]
    assert steps.covering.tolist() == [0, 1, -1, 2, -1, 3, -1]
    assert (steps.starts.tolist(), steps.after_gap.tolist()) == ([1, 0, 1, 1], [0, 0, 1, 0])


def test_thinning_keeps_the_real_fixes_nearest_to_the_interval():
    steps = steps_of([0, 2, 4, 7, 9, 12, 14, 15, 17, 40, 41], interval=5, max_gap=15)
    assert steps.fixes.tolist() == [0, 2, 4, 8, 9, 10]
    assert steps.covering.tolist() == [0, 0, 1, 1, 2, 2, 2, 2, -1, 3, -1]


def test_windows_runs_and_passes_match_plain_loops(labelled):
    tracks = labelled.select("t1")
    table, place = features(tracks), (tracks.frame["x"] + 1j * tracks.frame["y"]).to_numpy()
    speed, middle, count = 60 * np.abs(np.diff(place)), (place[1:] + place[:-1]) / 2, len(table)
    cruising = min(own for own in speed if speed[speed <= own].sum() >= 0.75 * speed.sum())
    slow = speed < cruising / 2
    for at in range(0, count, 7):
        low, high = max(at - 5, 0), min(at + 6, count)
        distance = np.abs(middle - middle[at]) / (cruising / 60)
        others = np.flatnonzero(slow != slow[at])
        run = others[others > at].min(initial=count) - others[others < at].max(initial=-1) - 1
        expected = {
            "relative_speed": speed[at] / cruising,
            "mean_speed_5": speed[low:high].mean(),
            "past_speed_5": speed[low : at + 1].mean(),
            "speed_sd_5": speed[low:high].std(),
            "straightness_5": 60 * abs(place[high] - place[low]) / speed[low:high].sum(),
            "run_length": np.log1p(run) * (-1 if slow[at] else 1),
            "earlier_pass": np.log(max(distance[: max(at - 10, 0)].min(initial=300), 0.03)),
            "later_slow_pass": np.log(max(distance[at + 11 :][slow[at + 11 :]].min(initial=300), 0.03)),
        }
        assert table.loc[at, list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)


def test_a_trips_features_do_not_depend_on_other_trips(labelled, edited):
    # One vessel, whose trips follow on without a pause.
    minutes = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(np.arange(len(labelled)), "min")
    joined = edited(labelled, trip=labelled.frame["id"], id="v", time=minutes)
    apart = pd.concat([features(labelled.select(name)) for name in labelled.ids], ignore_index=True)
    pd.testing.assert_frame_equal(features(joined), apart, atol=1e-7)


def test_context_knows_neither_place_nor_direction_nor_date(labelled, edited):
    frame = labelled.frame
    place = (frame["x"] - 1j * frame["y"]).to_numpy() * np.exp(2j) + 900
    moved = edited(labelled, x=place.real, y=place.imag, time=frame["time"] + pd.Timedelta("1000h"))
    pd.testing.assert_frame_equal(features(moved, CONTEXT), features(labelled, CONTEXT), atol=1e-4)


def test_lon_lat_is_geodesic_across_the_date_line():
    lon, lat, _ = Geod(ellps="WGS84").fwd([179.9] * 4, [70] * 4, [80] * 4, [0, 2000, 4000, 6000])
    motion = Motion(steps_of([0, 10, 20, 30], 10, 30, lon=lon, lat=lat))
    np.testing.assert_allclose(FEATURES["speed"](motion), 12)
    np.testing.assert_allclose(FEATURES["straightness_2"](motion), 1)
    np.testing.assert_allclose(FEATURES["turn_before"](motion)[1:], 0, atol=1e-8)
