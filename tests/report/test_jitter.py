import re

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli.demo import SEAL


def bird(pace=60, freedom=30, resting_walks=False):
    """Spells of rest and of travel at `pace` metres a step, through fixes with a t error of scale 4 m."""
    rng = np.random.default_rng(1)
    travels = np.tile(np.repeat([0, 1], 50), 10)
    path = np.cumsum(travels * rng.gamma(9, pace / 9, 1000) * np.exp(1j * rng.normal(0, 0.3, 1000).cumsum()))
    errors = 4 * (rng.standard_t(freedom, 1000) + 1j * rng.standard_t(freedom, 1000))
    path = (path + (errors.cumsum() if resting_walks else errors)) / 111_200
    times = pd.date_range("2020-01-01", periods=1000, freq="5min")
    return mj.read_tracks(pd.DataFrame({"time": times, "lon": 20 + path.real, "lat": path.imag}))


def said(fit):
    return " ".join(str(fit).split())


def test_the_hmmm_names_the_state_that_is_jitter():
    fit = mj.fit(mj.HMMM(2), bird(pace=15, freedom=2))
    reversing = fit.estimates["estimate"][["theta[1]", "theta[2]"]].abs().argmax() + 1
    assert f"State {reversing} looks like GPS jitter" in said(fit) and "mj.StepTurn" in said(fit)
    assert "Do not rely on this result" in fit.report()


def test_rest_that_no_state_stands_for_is_pointed_out():
    text = said(mj.fit(mj.HMMM(2), bird()))
    assert re.search(r"At least 4\d% of the steps look like GPS jitter.*mj.StepTurn", text)


def test_step_turn_calls_it_rest_and_is_not_faulted():
    fit = mj.fit(mj.StepTurn(2), bird(), starts=1)
    assert "State 1 looks like rest" in said(fit) and "instead" not in said(fit)
    assert "Do not rely" not in fit._repr_html_()


def test_slow_wandering_is_not_jitter():
    assert "jitter" not in said(mj.fit(mj.HMMM(2), bird(resting_walks=True)))


def test_long_reversals_are_not_jitter_nor_travel():
    truth = SEAL | {"gamma": [0.9, 0.3], "theta": [3.1, 0]}
    page = mj.fit(mj.HMMM(2), mj.simulate(mj.HMMM(2), truth, 1000, lonlat=(0, 0)))._repr_html_()
    assert "jitter" not in page and "State 1 has the largest gamma, but is not travel" in page


@pytest.mark.parametrize("step", [None, "5min"])
def test_oystercatchers(shared, step):
    tracks = mj.read_tracks(shared / "data/exports/movebank_oystercatcher.csv").regularize(step)
    fit = mj.fit(mj.HMMM(2), tracks)
    for text in (said(fit), fit._repr_html_()):
        assert "State 1 looks like GPS jitter" in text and "--model step-turn" in text


def test_the_lake_trout_wanders_slowly_but_has_no_jitter(shared):
    tracks = mj.read_tracks(shared / "data/tracks/laketrout.csv").regularize("15min")
    assert "jitter" not in said(mj.fit(mj.HMMM(2), tracks))
