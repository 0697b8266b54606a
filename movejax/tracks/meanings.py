"""What the names of columns mean."""

import re

ANGLE_WORDS = {"heading", "hdg", "course", "cog", "direction", "dir", "bearing", "azimuth", "angle", "aspect"}
HOUR_NAMES = {"hour", "hourofday", "localhour", "solarhour", "tod", "timeofday"}
MEASUREMENT_WORDS = {"temp", "temperature", "depth", "altitude", "height", "speed", "dist", "distance"}


def words(name: object) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
