import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def write(tmp_path):
    """Write lines to a file and return its path."""

    def write_lines(*lines, name="track.csv", encoding="utf-8", end="\n"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes("".join(line + end for line in lines).encode(encoding))
        return path

    return write_lines


@pytest.fixture
def fixes():
    """A DataFrame of fixes at these hours, moving east at one unit an hour unless columns say otherwise."""

    def at_hours(hours, **columns):
        hours = np.asarray(hours, dtype=float)
        time = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.round(hours * 3600), unit="s")
        position = {} if "lon" in columns else {"x": hours, "y": 500.0}
        return pd.DataFrame({"time": time, **position, **columns})

    return at_hours
