"""A simulated fleet. Tests keep to three states and under 2,048 steps, so that they share compiled code."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import movejax as mj

STATES = np.array(["hauling", "setting", "steaming"])
KM_AN_HOUR, MINUTES, TURN_SD = np.array([2, 6, 11]), np.array([22, 8, 14]), np.array([0.9, 0.2, 0.1])


def simulated(trips=6, minutes=180, seed=0):
    """Trips that steam, haul and set in turn, with a fix a minute, in kilometres."""
    rng, frames = np.random.default_rng(seed), []
    for trip in range(trips):
        order = (np.arange(minutes) + 2) % 3
        state = np.repeat(order, np.ceil(rng.gamma(12, MINUTES[order] / 12)).astype(int))[:minutes]
        speed = KM_AN_HOUR[state] * rng.lognormal(0, 0.3, minutes)
        moves = speed / 60 * np.exp(1j * rng.normal(0, TURN_SD[state]).cumsum())
        place = 100 + 100j + moves.cumsum() - moves
        time = pd.Timestamp("2024-05-01", tz="UTC") + pd.to_timedelta(1440 * trip + np.arange(minutes), "min")
        columns = {"id": f"t{trip}", "time": time, "x": place.real, "y": place.imag}
        frames.append(pd.DataFrame(columns | {"behaviour": STATES[state], "boat": f"b{trip % 3}"}))
    return mj.read_tracks(pd.concat(frames, ignore_index=True))


@pytest.fixture(scope="session")
def fleet():
    return simulated


@pytest.fixture(scope="session")
def labelled():
    return simulated()


@pytest.fixture(scope="session")
def unseen():
    return simulated(seed=1)


@pytest.fixture(scope="session")
def trained(labelled):
    return mj.train(labelled, "behaviour")


@pytest.fixture(scope="session")
def edited():
    """Tracks with only some rows, or with some columns replaced."""
    return lambda tracks, rows=slice(None), **columns: replace(
        tracks, frame=tracks.frame.assign(**columns)[rows].reset_index(drop=True), step=None
    )


@pytest.fixture(scope="session")
def accuracy():
    return lambda model, tracks: (model.decode(tracks)["state"] == tracks.frame["behaviour"]).mean()
