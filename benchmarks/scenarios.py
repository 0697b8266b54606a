"""Simulated data, and parameters to simulate from."""

import numpy as np
import pandas as pd

import movejax as mj

# The grey seal of Whoriskey et al. (2017), as their simulation study has it.
SEAL = {
    "gamma": [0.8, 0.05],
    "theta": [0, np.pi],
    "sigma_x": 0.07,
    "sigma_y": 0.05,
    "transition": [[0.89, 0.11], [0.2, 0.8]],
}


def seal_tracks(seed, lengths):
    """Planar tracks of the given lengths, simulated in lots to spare memory."""
    frames = []
    for first in range(0, len(lengths), 250):
        some = lengths[first : first + 250]
        lot = mj.simulate(mj.HMMM(2), SEAL, int(some.max()), len(some), seed=seed + first)
        frames.append(lot.frame.loc[(np.arange(some.max()) < some[:, None]).ravel(), ["time", "x", "y"]])
    ids = pd.Categorical.from_codes(np.arange(len(lengths)).repeat(lengths), [*map(str, range(len(lengths)))])
    frame = pd.concat(frames, ignore_index=True)
    frame.insert(0, "id", ids)
    return mj.Tracks(frame, geographic=False, step=lot.step)


def seals(seed, rows, each):
    """Tracks of `each` six-hourly fixes, in longitude and latitude, with steps of some kilometres."""
    truth = SEAL | {"sigma_x": 3.5, "sigma_y": 2.5}
    return mj.simulate(mj.HMMM(2), truth, each, rows // each, seed=seed, step="6h", lonlat=(-60, 44))


def export(seed, rows):
    """A vendor's table of seven columns: up to a hundred animals, fixed about every ten minutes."""
    rng, animals = np.random.default_rng(seed), min(rows // 500, 100)
    frame = mj.simulate(
        mj.HMMM(2), SEAL, rows // animals, animals, seed=seed, step="10min", lonlat=(-60, 44)
    ).frame
    columns = {
        "id": frame["id"],
        "time": frame["time"] + pd.to_timedelta(rng.integers(0, 30, len(frame)), "s"),
        "lon": frame["x"].round(6),
        "lat": frame["y"].round(6),
        "temp": rng.normal(8, 3, len(frame)).round(1),
        "satellites": rng.integers(4, 12, len(frame)),
        "habitat": pd.Categorical.from_codes(rng.integers(0, 3, len(frame)), ["shelf", "slope", "ice"]),
    }
    return pd.DataFrame(columns)


def labelled_trips(seed, rows):
    """Trips of 170 fixes, with the true state as the label `behaviour`."""
    frame = seals(seed, rows, 170).frame
    labels = np.where(frame["state"] == 1, "steaming", "fishing")
    return mj.read_tracks(frame[["id", "time"]].assign(lon=frame["x"], lat=frame["y"], behaviour=labels))


def random_transition(rng, states, least=0.6):
    stay = rng.uniform(least, 0.97, states)
    moves = rng.dirichlet(np.full(states, 3), states) * (1 - np.eye(states))
    return np.diag(stay) + (1 - stay)[:, None] * moves / moves.sum(1, keepdims=True)


def random_hmmm(rng):
    unit = 10 ** rng.uniform(-4, 4)
    return {
        "gamma": [rng.uniform(0.5, 0.97), rng.uniform(0.02, 0.45)],
        "theta": [rng.normal(0, 0.3), rng.uniform(-np.pi, np.pi)],
        "sigma_x": unit,
        "sigma_y": unit * 2 ** rng.uniform(-1, 1),
        "transition": random_transition(rng, 2),
    }


def random_step_turn(rng, states):
    mean = 10 ** rng.uniform(-3, 3) * rng.uniform(1.8, 5, states).cumprod()
    return {
        "step.mean": mean,
        "step.sd": mean * rng.uniform(0.3, 1.1, states),
        "turn.mean": np.where(rng.random(states) < 0.4, np.pi, 0) + rng.normal(0, 0.3, states),
        "turn.concentration": 10 ** rng.uniform(-0.7, 1, states),
        "transition": random_transition(rng, states),
    }


def step_turn_parameters(states):
    """States from slow and turning back to fast and straight, with temperature driving each switch."""
    moves = [(i, j) for i in range(1, states + 1) for j in range(1, states + 1) if i != j]
    mean = np.geomspace(0.4, 3 ** (states - 1), states)
    return {
        "step.mean": mean,
        "step.sd": mean * np.linspace(0.9, 0.5, states),
        "turn.mean": [3, *np.linspace(0.2, -0.1, states - 1)],
        "turn.concentration": np.linspace(0.7, 3, states),
        **{f"beta[{i},{j}].intercept": -2 - np.log(states - 1) + 0.75 * np.sign(i - j) for i, j in moves},
        **{f"beta[{i},{j}].temp": 0.05 * np.sign(j - i) for i, j in moves},
    }


def step_turn_track(seed, rows, states=2):
    temp = pd.DataFrame({"temp": np.random.default_rng(seed).normal(15, 8, rows)})
    model = mj.StepTurn(states, transitions="~ temp", initial="uniform")
    return mj.simulate(model, step_turn_parameters(states), covariates=temp, seed=seed)
