"""Numbers with their units, rounded for reading."""

import math

from movejax.fitting.description.decoded import Decoded
from movejax.tracks.durations import about


def number(value: float, digits: int = 3) -> str:
    """'12,300', '0.0123', '1.2e-09'."""
    if not math.isfinite(value):
        return "–"
    rounded = float(f"{value:.{digits}g}") + 0.0
    text = f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e9 else f"{rounded:.{max(digits, 3)}g}"
    return "−" + text[1:] if rounded < 0 else text


def percent(share: float) -> str:
    if math.isnan(share):
        return "–"
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def distance(length: float, decoded: Decoded) -> str:
    if decoded.metres is None:
        return f"{number(length, 2)} units"
    metres = length * decoded.metres
    return f"{number(metres, 2)} m" if metres < 995 else f"{number(metres / 1000, 2)} km"


def speed(length: float, decoded: Decoded) -> str | None:
    """That of a step of this length; None without times or a unit."""
    if decoded.metres is None or decoded.step_seconds is None:
        return None
    hourly = length * decoded.metres * 3600 / decoded.step_seconds
    return f"{number(hourly, 2)} m/h" if hourly < 99.5 else f"{number(hourly / 1000, 2)} km/h"


def duration(rows: float, decoded: Decoded) -> str:
    if decoded.step_seconds is None:
        return "1 row" if number(rows, 2) == "1" else f"{number(rows, 2)} rows"
    count, unit = about(rows * decoded.step_seconds).split()
    return f"{number(float(count), 2)} {unit}"


def state_name(label: object) -> str:
    """'State 1', or the user's own name."""
    return f"State {label}" if str(label).isdigit() else str(label)
