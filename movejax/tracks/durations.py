"""Lengths of time, as people write them. Inside this layer they are integers of microseconds."""

import datetime
import re
from typing import cast

import numpy as np
import pandas as pd

from movejax.errors import InputError

Duration = str | datetime.timedelta | np.timedelta64

_UNITS = {"d": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000}


def parse_duration(value: Duration, name: str) -> int:
    """Read '6h', '90 min' or a timedelta. `name` is the argument's, for the message."""
    remedy = "Give a length of time with its unit, such as '30s', '15min', '6h' or '1d'."
    spelt = str(value).strip()
    if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", spelt):
        raise InputError(f"{name}={spelt} has no unit. {remedy}")
    if re.fullmatch(r"[\d.]+\s*M", spelt):
        raise InputError(f"{name}={spelt!r} could mean minutes or months. {remedy}")
    if isinstance(value, str):
        # pandas wants days and weeks in upper case, and the other units in lower.
        value = re.sub(r"(?<![a-z])(d|w)(?![a-z])", lambda unit: unit[0].upper(), spelt.lower())
        value = re.sub(r"(?<![a-z])(sec|min|hr)s(?![a-z])", r"\1", re.sub(r"weeks?", "W", value))
    try:
        duration = pd.Timedelta(value)
    except (ValueError, OverflowError, TypeError):
        duration = None
    if not isinstance(duration, pd.Timedelta) or re.search(r"\d,\d", spelt):
        raise InputError(f"Cannot read {name}={spelt!r}. {remedy}")
    if duration < pd.Timedelta(1, "ms"):
        raise InputError(f"{name}={spelt!r} must be at least a millisecond. {remedy}")
    return in_microseconds(duration)


def in_microseconds(duration: pd.Timedelta) -> int:
    return int(duration.to_timedelta64() // np.timedelta64(1, "us"))


def as_timedelta(length: int) -> pd.Timedelta:
    return cast("pd.Timedelta", pd.Timedelta(length, "us"))


def format_duration(length: int) -> str:
    """The exact length in its largest whole unit, which `parse_duration` reads back: '6h', '90min'."""
    for unit, size in _UNITS.items():
        if length % size == 0:
            return f"{length // size}{unit}"
    return f"{length / 1e6:.6f}".rstrip("0") + "s"


def about(seconds: float) -> str:
    """A rounded length for reading: '47 min', '3.2 d'."""
    unit = next((unit for unit, size in _UNITS.items() if seconds * 1e6 >= 1.5 * size), "s")
    return f"{float(f'{seconds * 1e6 / _UNITS[unit]:.3g}'):g} {unit}"
