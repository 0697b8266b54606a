"""Long stays in one place. A model that was shown none would take a vessel in port for its slowest work."""

import math
from typing import Any

import numpy as np
import pandas as pd

from movejax.tracks.steps import HOUR, Steps

WIDTH_KM = 0.1  # of the square that holds a stay; GPS fixes of a moored vessel scatter less
FEWEST_STEPS = 5  # in a stay, which also lasts an hour; with fewer, a vessel could come back by chance


def in_stays(steps: Steps, interval_us: int) -> np.ndarray:
    """True at each step of a stay."""
    count = max(FEWEST_STEPS, math.ceil(HOUR / interval_us))

    def windows(values: np.ndarray) -> Any:
        return pd.Series(values).rolling(count)

    # Most tracks fail this test, which spares them their positions.
    last = windows(steps.moves.steps).max() < math.sqrt(2) * WIDTH_KM
    last &= windows(np.cumsum(steps.starts)).min() == np.cumsum(steps.starts)
    if last.any():
        for both in (np.real(steps.ends), np.imag(steps.ends)):
            last &= windows(both.max(0)).max() - windows(both.min(0)).min() < WIDTH_KM
    return last[::-1].rolling(count, min_periods=1).max().to_numpy(bool)[::-1]


def as_gaps(steps: Steps, left_out: np.ndarray) -> Steps:
    """With a gap in place of each step that is `left_out`."""
    breaks = steps.breaks.copy()
    breaks[np.searchsorted(steps.fixes, steps.rows[left_out]) + 1] = True
    return Steps(steps.tracks, steps.fixes, breaks)
