from dataclasses import replace

import numpy as np
import pytest

import movejax as mj
from movejax.cli.demo import SEAL


@pytest.fixture(scope="session")
def tracks():
    """Ten seals of unlike lengths."""
    whole = mj.simulate(mj.HMMM(2), SEAL, 380, 10, seed=1)
    lengths = np.linspace(250, 380, 10)
    return replace(whole, frame=whole.frame[(np.arange(380) < lengths[:, None]).ravel()])


@pytest.fixture(scope="session")
def fits(tracks):
    return mj.fit_each(mj.HMMM(2), tracks, starts=1)
