"""What the names of columns mean: the one place that knows the vendors' words.

Patterns match a whole name in lower case, without spaces, punctuation, accents or a bracketed remark.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_SOURCE = "(gps|gnss|argos|location|loc|position|pos|fix|decimal|dec|si|wgs84|utm|coords?)?"
_FORM = "(dd|deg|degrees?|decimal|decimaldegrees|dec|wgs84|gps|utm|m|km|coord|coordinate)?"
_LABEL = "(id|localidentifier|identifier|no|nr|num|number|code|ref)"
_ANIMAL = (
    "(individual|indiv|ind|animal|subject|organism|bird|fish|seal|shark|whale|turtle|elk|deer|bear|wolf|cow)"
)
_VESSEL = "(vessel|boat|ship)"
_DEVICE = "(tag|collar|device|transmitter|logger|tracker|unit|platform)"
_ZONE = "(utc|gmt|z|local|lmt)?"
_WHOSE = "(gps|gnss|fix|location|loc|position|pos|acquisition|base|obs|observation|event|si|studylocal)?"
_WHEN = "(date(and)?time|time(and)?date|(date)?timestamp|date|time|(unix|epoch|posix)(time(stamp)?)?)"
_WHEN_ABROAD = "datum|zeit|uhrzeit|fecha|hora|heure|dato|tid"

MEANINGS = {
    "longitude": f"{_SOURCE}(lon|long|lng|longitude|longitud|longitudine|langengrad){_FORM}[ew]?",
    "latitude": f"{_SOURCE}(lat|lati|latitude|latitud|latitudine|breitengrad){_FORM}[ns]?",
    "x": f"{_SOURCE}(x|eastings?){_FORM}|utme(ast)?|pointx",
    "y": f"{_SOURCE}(y|northings?){_FORM}|utmn(orth)?|pointy",
    "east or west": "ew",
    "north or south": "ns",
    "time": f"{_ZONE}{_WHOSE}{_ZONE}{_WHEN}{_ZONE}(s|ms|sec|seconds|iso)?|utc|gmt|{_WHEN_ABROAD}",
    "year": "year|yr|yyyy",
    "month": "month|mon",
    "day": "day",
    "hour": "hour|hr",
    "minute": "minute|min",
    "second": "second|sec",
    "id": "id|track(id|fid)?",
    "individual": f"({_ANIMAL}|{_VESSEL}){_LABEL}?|id({_ANIMAL}|{_VESSEL})|mmsi|veref|cfr",
    "deployment": f"deploy(ment)?{_LABEL}?",
    "device": f"{_DEVICE}({_LABEL}|(info)?serial{_LABEL}?)?|ptt(id)?|serial{_LABEL}?|imei",
    "name": f"({_ANIMAL}|{_VESSEL}|{_DEVICE}|track)?name|imo|callsign",
    "trip": f"(trip|burst|trajectory|traj|voyage){_LABEL}?",
    "visible": "visible",
    "outlier": "((manually|algorithm|import)marked|is)?outlier",
    "argos class": "(argos)?(lc|loc(ation)?(class|quality))|quality|class",
    "fix type": "(gps)?fix(type|status)|(loc(ation)?|sensor)?type",
    "error radius": "(argos)?errorradius|hpe|locationerrornumerical|(eobs)?(horizontal)?accuracy(estimate)?",
    "error ellipse": "(argos)?(error)?semimajor(axis)?|smaj",
    "minor axis": "(argos)?(error)?semiminor(axis)?|smin",
    "ellipse orientation": "(argos)?(error)?ellipseorientation|(argos|error)orientation|eor",
    "dilution": "(gps)?[hp]?dop",
    "satellites": "(gps)?(n|num)?(sats|satellites?)(count|used)?",
}

# From the surest sign of a track to the weakest.
ID_MEANINGS = ("id", "individual", "deployment", "device", "name", "trip")

# Any one of these words in a name says how the column goes onto a time grid.
ANGLE_WORDS = {"heading", "hdg", "course", "cog", "direction", "dir", "bearing", "azimuth", "angle", "aspect"}
MEASUREMENT_WORDS = {
    *("temp", "temperature", "sst", "salinity", "pressure", "humidity", "wind", "rain", "snow", "ice"),
    *("depth", "bathy", "bathymetry", "alt", "altitude", "height", "elev", "elevation", "ele", "slope"),
    *("speed", "sog", "velocity", "dist", "distance", "ndvi", "cover", "light"),
}
HOUR_NAMES = {"hour", "hourofday", "localhour", "solarhour", "tod", "timeofday"}

MISSING_WORDS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")


def words(name: object) -> list[str]:
    """'windDir (°)' is ['wind', 'dir']."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", str(name)) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower())


@lru_cache(maxsize=4096)
def meaning(name: object) -> str | None:
    """The key of `MEANINGS` that a column's name matches."""
    bare = re.sub(r"[(\[].*[)\]]", "", unicodedata.normalize("NFKC", str(name)[:200]))
    key = "".join(words(bare))
    return next((sense for sense, pattern in MEANINGS.items() if re.fullmatch(pattern, key)), None)


def named(names: Iterable[str], *senses: str) -> list[str]:
    """The names that have one of these meanings, in the order of the meanings."""
    names = list(names)
    return [name for sense in senses for name in names if meaning(name) == sense]


def find_name(wanted: object, names: Iterable[str]) -> str | None:
    """The name that the user means, forgiving letter case and punctuation if only one fits."""
    names = list(names)
    if str(wanted) in names:
        return str(wanted)
    alike = [name for name in names if "".join(words(name)) == "".join(words(wanted))]
    return alike[0] if len(alike) == 1 else None
