"""Numbers, text and flags as people write them in cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype

from movejax.tracks.meanings import MISSING_WORDS

# Numbers that can be read in only one way. "1,234" and "1.234" are not among them.
_COMMA_DECIMAL = re.compile(r"[-+−]?((0|\d{4,}),\d+|[\d ]+,(\d\d?|\d{4,})|\d{1,3}(\.\d{3})+(,\d+|\.\d{3}))")
_POINT_DECIMAL = re.compile(r"[-+−]?((0|\d{4,})\.\d+|[\d ]+\.(\d\d?|\d{4,})|\d{1,3}(,\d{3})+(\.\d+|,\d{3}))")
_NUMBER = {
    ".": re.compile(r"[-+]?(\d*|\d{1,3}([, ']\d{3})+)(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[-+]?(\d*|\d{1,3}([. ']\d{3})+)(,\d*)?(e[-+]?\d+)?", re.IGNORECASE),
}
_NO_VALUE = re.compile(r"[-–—.?]*|#[A-Z/0]+[!?]|-?inf(inity)?|none", re.IGNORECASE)
_FLAGS = {
    "true": True,
    "t": True,
    "yes": True,
    "1": True,
    "false": False,
    "f": False,
    "no": False,
    "0": False,
}


def is_number(column: pd.Series) -> bool:
    return is_float_dtype(column) or is_integer_dtype(column)


def as_floats(column: pd.Series) -> np.ndarray:
    """A fresh array, with NaN for missing and infinite values."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def map_distinct(column: pd.Series, convert: Callable[[Any], object], dtype: Any = float) -> pd.Series:
    """Convert each distinct value once. Missing values stay missing."""
    codes, distinct = pd.factorize(column)
    converted = pd.Series([*map(convert, distinct.tolist()), None], dtype=dtype)
    return pd.Series(converted.array.take(codes), index=column.index, name=column.name)


def plain(cell: object) -> str:
    """Without padding, typographic signs or full-width characters."""
    return unicodedata.normalize("NFKC", str(cell)).replace("−", "-").strip()


def is_blank(cell: object) -> bool:
    text = plain(cell)
    return text in MISSING_WORDS or _NO_VALUE.fullmatch(text) is not None


def label(cell: object) -> str | None:
    """A cell as a name: 7.0 is '7', and stray spaces do not make a second name."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ").replace("\0", "").strip() or None


def flags(column: pd.Series) -> pd.Series:
    """1 for true, 0 for false, NaN for anything else."""
    return map_distinct(column, lambda cell: _FLAGS.get(str(label(cell)).lower()))


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The mark that most of the telling numbers use, or None if no number tells."""
    texts = [plain(cell) for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)]
    commas = sum(_COMMA_DECIMAL.fullmatch(text) is not None for text in texts)
    points = sum(_POINT_DECIMAL.fullmatch(text) is not None for text in texts)
    return "," if commas > points else "." if points else None


def read_number(cell: object, decimal: str | None) -> float:
    """NaN if it is no number, or if it is one like '1,234' and the decimal mark is unknown."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return cell
    text = plain(cell)
    mark = decimal_mark([text]) or decimal or ("." if "," not in text else None)
    if mark is None or not _NUMBER[mark].fullmatch(text):
        return np.nan
    try:
        return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    except ValueError:
        return np.nan


def read_numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    if is_number(column):
        return pd.Series(as_floats(column), index=column.index)
    mark = decimal_mark(column.head(200)) or decimal
    return map_distinct(column, lambda cell: read_number(cell, mark))


def unreadable(column: pd.Series, values: pd.Series) -> pd.Series:
    """The cells that hold something, yet gave no value."""
    failed = column[values.isna() & column.notna()]
    return failed[map_distinct(failed, is_blank) == 0]


def tidy(column: pd.Series, decimal: str | None, is_label: bool) -> tuple[pd.Series, pd.Series]:
    """A file's column in its natural type, and the few cells, if any, that keep it from being numbers."""
    none = column.iloc[:0]
    if column.dtype == "Int64":
        return column.astype(float if column.hasnans else np.int64), none
    if column.dtype.kind != "O":
        return column, none
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return column.astype("boolean" if column.hasnans else bool), none
    if kind not in ("string", "mixed", "mixed-integer", "mixed-integer-float", "integer", "floating"):
        return column, none

    sample = [cell for cell in column.dropna().head(200) if not is_blank(cell)]
    numeric = [cell for cell in sample if not np.isnan(read_number(cell, decimal))]
    spoilers = none
    is_code = is_label or any(re.fullmatch(r"0\d+", str(cell)) for cell in numeric)
    if len(numeric) > 0.9 * len(sample) and not is_code:
        numbers = read_numbers(column, decimal)
        spoilers = unreadable(column, numbers)
        if spoilers.empty:
            whole = not numbers.hasnans and (numbers % 1 == 0).all() and not decimal_mark(numeric)
            return numbers.astype(np.int64) if whole else numbers, none
    return map_distinct(column, lambda cell: None if cell in MISSING_WORDS else label(cell), str), spoilers
