"""How far each fix may lie from the truth, as the file states it.

An error is Student's t along each of two perpendicular axes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import is_blank, label, map_distinct, plain, read_numbers
from movejax.tracks.geometry import plane_axes
from movejax.tracks.meanings import find_name, named, words
from movejax.tracks.tracks import Tracks
from movejax.tracks.wording import counted, listed

ErrorOption = str | None

# Scales east and north in km, then their degrees of freedom: Jonsen et al. (2005), as bsam rounds them.
CLASSES = {
    "3": (0.289866, 0.1220553, 3.070609, 2.075642),
    "2": (0.3119293, 0.2605126, 1.220822, 6.314726),
    "1": (0.9020423, 0.4603374, 2.298819, 3.896554),
    "0": (2.1625936, 1.607056, 0.9136517, 1.010729),
    "A": (0.507292, 0.5105468, 0.786954, 1.057779),
    "B": (4.2050261, 3.041276, 1.079216, 1.331283),
    "G": (0.05, 0.05, 3, 3),
}
_ALIASES = {"-1": "A", "-2": "B", "-9": "B", "Z": "B", "F": "G", "GPS": "G"}
ELLIPSE_DF = 3
SD_DF = 5
_ELLIPSE = ("error ellipse", "minor axis", "ellipse orientation")
_ARGOS_OPTIONS = ("auto", "argos", "class", "ellipse")

# By kind of fix: its name in a note, and the parameters that multiply the scales of its two axes.
KINDS = {
    "ellipse": ("Argos ellipses", "error.major", "error.minor"),
    "class": ("Argos classes", "error.class", "error.class"),
    "gps": ("GPS", "error.gps", "error.gps"),
    "sd": ("stated standard deviations", "error.sd", "error.sd"),
    "sigma": ("one estimated sigma", "error.sigma", "error.sigma"),
}


def checked_option(error: Any) -> ErrorOption:
    if not isinstance(error, str | None):
        raise InputError(
            "error is 'auto', 'argos', 'class', 'ellipse', 'estimate', the name of a column of standard "
            f"deviations, or None; not {error!r}."
        )
    return error


def has_argos_errors(frame: pd.DataFrame) -> bool:
    """Whether some fixes have an Argos class or ellipse."""
    if not named(frame.columns.tolist(), "argos class", _ELLIPSE[0]):  # every fit asks, so this is kept quick
        return False
    if len(_ellipse_columns(frame)) == len(_ELLIPSE) and np.isfinite(_ellipses(frame)[0]).any():
        return True
    column = class_column(frame)
    return column is not None and bool((_classes(frame, column).fillna("G") != "G").any())


def class_column(frame: pd.DataFrame, wanted: bool = False) -> str | None:
    """Unless one is `wanted`, a column called just `quality` or `class` must also look like Argos's."""
    for name in sorted(named(frame, "argos class"), key=_is_vague):
        if wanted or not _is_vague(name):
            return name
        classes = _classes(frame, name)
        classes = classes[classes.fillna("G") != "G"]
        mixed = classes.isin(["A", "B"]).any() and classes.isin([*"3210"]).any()
        if (mixed and classes.isin([*CLASSES]).mean() > 0.9) or _of_type(frame, "ARGOS").any():
            return name
    return None


def without_errors(frame: pd.DataFrame, errors: pd.DataFrame) -> pd.DataFrame:
    """Less the columns that state the errors, so that no file written from it is corrected a second time."""
    spent = {*stated_columns(errors)} - {*named(frame, "fix type")}
    return frame.drop(columns=[name for name in frame if name in spent])


def stated_columns(errors: pd.DataFrame) -> list[str]:
    """The columns of the file that an error table was made from."""
    return list(errors.columns[errors.columns.get_loc("bearing") + 1 :])  # ty: ignore


@dataclass
class _Errors:
    """Filled in from the vaguest description to the most exact."""

    kind: np.ndarray
    numbers: np.ndarray  # [fix, (scale 1, scale 2, df 1, df 2, bearing of axis 1)]

    def set(self, where: np.ndarray, kind: str, *numbers: Any) -> None:
        self.kind[where] = kind
        self.numbers[where] = np.column_stack([np.broadcast_to(n, where.shape) for n in numbers])[where]


def error_table(tracks: Tracks, option: str) -> tuple[pd.DataFrame, list[str]]:
    """Each fix with its `kind`, the scales and degrees of freedom of two axes, and the first one's bearing.

    Scales are in km for lon/lat, else in the unit of x and y. The file's own columns follow.
    Also returns notes.
    """
    frame, notes = tracks.frame, []
    errors = _Errors(np.full(len(frame), "", object), np.zeros((len(frame), 5)))
    unit_sd = np.sqrt(1 - 2 / SD_DF)
    if option == "estimate":
        errors.set(np.ones(len(frame), bool), "sigma", unit_sd, unit_sd, SD_DF, SD_DF, 90)
    else:
        sd = None if option in _ARGOS_OPTIONS else _deviations(tracks, option, notes)
        if sd is None or (np.isnan(sd).any() and has_argos_errors(frame)):
            _set_argos(errors, tracks, option if sd is None else "auto", notes)
        if sd is not None:
            errors.set(~np.isnan(sd), "sd", unit_sd * sd, unit_sd * sd, SD_DF, SD_DF, 90)
    if (lacking := (errors.kind == "") & frame["x"].notna().to_numpy()).any():
        what = "Argos class or ellipse" if option in _ARGOS_OPTIONS else f"positive value of {option!r}"
        raise InputError(
            f"There is no {what} for {counted(lacking.sum(), 'fix', 'fixes')}, "
            f"first {_locate(frame, lacking)}. Fill in or drop those rows, or use error='estimate'."
        )
    numbers = dict(zip(("scale_1", "scale_2", "df_1", "df_2", "bearing"), errors.numbers.T, strict=True))
    kinds = pd.Categorical.from_codes(pd.Index([*KINDS]).get_indexer(errors.kind), [*KINDS])
    table = frame[["id", "time", "x", "y"]].assign(kind=kinds, **numbers)
    stated = [
        class_column(frame, option in _ARGOS_OPTIONS[1:]),
        *named(frame, "fix type"),
        *_ellipse_columns(frame),
    ]
    stated += [] if option in (*_ARGOS_OPTIONS, "estimate") else [find_name(option, frame)]
    table = table.assign(**{name: frame[name] for name in stated if name and name not in table})
    return table.reset_index(drop=True), notes


def _set_argos(errors: _Errors, tracks: Tracks, option: str, notes: list[str]) -> None:
    frame, wanted = tracks.frame, option != "auto"
    column, has_ellipses = class_column(frame, wanted), len(_ellipse_columns(frame)) == len(_ELLIPSE)
    if option == "ellipse" and not has_ellipses:
        parts = zip(
            _ELLIPSE, ("smaj (semi-major axis)", "smin (semi-minor axis)", "eor (orientation)"), strict=True
        )
        raise _missing(option, " and ".join(text for sense, text in parts if not named(frame, sense)), frame)
    if column is None and (option == "class" or not has_ellipses):
        raise _missing(option, "lc (location class)", frame)

    classes = _classes(frame, column)
    if (unknown := (classes.notna() & ~classes.isin([*CLASSES])).to_numpy()).any():
        raise InputError(
            f"Unknown location class {listed(classes[unknown].unique(), 5)} in the column {column!r}, first "
            f"{_locate(frame, unknown)}. The classes are 3, 2, 1, 0, A, B and Z, and G for GPS. "
            "Correct or drop those rows, or give error=None (--error none) to take the fixes as exact."
        )
    major, minor, bearing = (
        _ellipses(frame) if has_ellipses and option != "class" else np.full((3, 1), np.nan)
    )
    unlabelled = classes.isna().to_numpy() & np.isnan(major)
    if (assumed := unlabelled & ~_of_type(frame, "ARGOS")).any():
        notes.append(f"{counted(assumed.sum(), 'fix', 'fixes')} with no class taken as GPS")
    classes = classes.mask(assumed, "G").fillna("B")
    table = pd.DataFrame(CLASSES).T.loc[classes].to_numpy().T
    is_gps = (classes == "G").to_numpy()
    errors.set(is_gps, "gps", *table, 90)
    errors.set(~is_gps, "class", *table, 90)
    # Argos's semi-axes are √2 standard deviations. Its whole degrees of orientation blur the minor axis.
    scales = np.array([major, np.hypot(minor, 0.005 * major)]) / 1000 / np.sqrt(2)
    errors.set(~is_gps & np.isfinite(major), "ellipse", *scales, ELLIPSE_DF, ELLIPSE_DF, bearing)
    if not tracks.geographic:
        per_km, north = _plane(tracks, notes)
        errors.numbers[:, :2] *= per_km[:, None]
        errors.numbers[:, 4] += north


def _plane(tracks: Tracks, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """At each fix, the length of a kilometre and the bearing of true north."""
    x, y = (tracks.frame[name].to_numpy(float) for name in "xy")
    if tracks.crs is not None:
        return plane_axes(x, y, tracks.crs)
    # Successive Argos fixes are from hundreds of metres to tens of kilometres apart.
    in_metres = np.nanmedian(np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0))) > 150
    notes.append(f"x and y taken as {'metres' if in_metres else 'kilometres'}; give crs= if they are not")
    return np.full(len(x), 1000.0 if in_metres else 1.0), np.zeros(len(x))


def _deviations(tracks: Tracks, option: str, notes: list[str]) -> np.ndarray:
    name = find_name(option, tracks.frame)
    if name is None:
        raise InputError(
            f"error={option!r} is neither 'argos', 'class', 'ellipse' or 'estimate', nor a column of "
            f"standard deviations. The columns are {listed(tracks.frame.columns, 40)}."
        )
    sd = read_numbers(tracks.frame[name], None).to_numpy(float, na_value=np.nan)
    in_metres = tracks.geographic and "km" not in words(name)
    if tracks.geographic:
        notes.append(f"{name!r} taken as {'metres' if in_metres else 'kilometres'}")
    return np.where((sd > 0) & np.isfinite(sd), sd / (1000 if in_metres else 1), np.nan)


def _is_vague(name: str) -> bool:
    return words(name) in (["quality"], ["class"])


def _classes(frame: pd.DataFrame, column: str | None) -> pd.Series:
    """Missing where blank. A GPS row is G whatever the column holds, which may be its satellites."""

    def read(cell: object) -> str | None:
        text = str(label(cell)).upper()
        return None if is_blank(cell) else _ALIASES.get(text, text)

    blank = pd.Series(None, frame.index, object)
    return (map_distinct(frame[column], read, object) if column else blank).mask(_of_type(frame, "GPS"), "G")


def _of_type(frame: pd.DataFrame, word: str) -> np.ndarray:
    found = np.zeros(len(frame), bool)
    for name in named(frame, "fix type"):
        found |= map_distinct(frame[name], lambda cell: word in plain(cell).upper()).to_numpy() == 1
    return found


def _ellipse_columns(frame: pd.DataFrame) -> list[str]:
    return [name for sense in _ELLIPSE for name in named(frame, sense)[:1]]


def _ellipses(frame: pd.DataFrame) -> np.ndarray:
    """Semi-axes in metres and bearings; all NaN for a fix that lacks one, or has an axis of zero."""
    parts = np.array(
        [read_numbers(frame[n], None).to_numpy(float, na_value=np.nan) for n in _ellipse_columns(frame)]
    )
    return np.where((parts[:2] > 0).all(0) & np.isfinite(parts).all(0), parts, np.nan)


def _missing(option: str, columns: str, frame: pd.DataFrame) -> InputError:
    return InputError(
        f"error={option!r} needs the column {columns}, but the columns are {listed(frame.columns, 40)}. "
        "Rename yours, or choose another error: 'estimate', or a column of standard deviations."
    )


def _locate(frame: pd.DataFrame, wrong: np.ndarray) -> str:
    row = frame.iloc[wrong.argmax()]
    return f"in track {str(row['id'])!r} at {row['time']}"
