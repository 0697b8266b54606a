"""CSV and its relatives."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Sequence

import pandas as pd

from movejax.errors import InputError
from movejax.tracks import limits
from movejax.tracks.cells import decimal_mark
from movejax.tracks.header import SEARCHED_ROWS, find_header, tidy_names
from movejax.tracks.meanings import ID_MEANINGS, MISSING_WORDS, find_name, meaning
from movejax.tracks.table import Request, Table

_SEPARATORS = [",", ";", "\t", "|", " "]
_SNIFFED_CHARACTERS = 10_000
# A track file has too few words to tell one legacy code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]


def read_delimited(data: bytes, name: str, default_id: str, request: Request) -> Table:
    limits.check_rows(data.count(b"\n") - 1, name)
    encoding = request.encoding or _encoding(data, name)
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding) as text:
            lines = list(itertools.islice(text, 2 * SEARCHED_ROWS))
        separator = _separator(lines, name)
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        header, first = find_header(rows, request)
        decimal = decimal_mark(itertools.chain.from_iterable(rows[first:]))
        names = _column_names(rows[header], rows[first:], first, name)
        cells = _parse(data, encoding, separator, decimal, names, rows[first:], first, request)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding} text ({error}). Name its encoding with encoding= (--encoding)."
        ) from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"{name} is not a well-formed table: {str(error).split('C error: ')[-1].strip()}. "
            "Look there for a stray separator or quotation mark."
        ) from None
    form = f"text ({encoding}), separated by {separator!r}{', decimal comma' if decimal == ',' else ''}"
    return Table(cells, name, form, default_id, decimal=decimal)


def _encoding(data: bytes, name: str) -> str:
    import chardet

    encoding = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{name} is not UTF-8, UTF-16 or Windows-1252 text. "
            "Export it as CSV, or give encoding= (--encoding)."
        )
    return encoding


def _separator(lines: Sequence[str], name: str) -> str:
    import clevercsv

    sample = "".join(line for line in lines if line.strip() and not line.startswith(("#", "sep=")))
    if not sample.strip("\ufeff \n"):
        raise InputError(f"{name} is empty. Give a file with a header and a row for each fix.")
    if len(sample) > _SNIFFED_CHARACTERS:  # keep the end, since a title says nothing of the separator
        sample = sample[-_SNIFFED_CHARACTERS:].split("\n", 1)[-1]
    dialect = (
        clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=_SEPARATORS) if sample else None
    )
    return dialect.delimiter if dialect is not None and dialect.delimiter else ","


def _column_names(header: list[str], body: Sequence[list[str]], first: int, name: str) -> list[str]:
    """A name for each cell of the longest row."""
    filled = [row for row in body if any(row)]
    # R writes row numbers, and no name above them.
    if len({row[0] for row in filled if row[0].isdigit() and len(row) == len(header) + 1}) > len(
        filled
    ) / 2 and any("".join(row[len(header) - (not header[-1].strip()) :]).strip() for row in filled):
        header = ["", *header]
    for number, row in enumerate(body, start=first + 1):
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{name}, row {number} has {len(row)} cells, but the header has {len(header)}. Name every "
                "column, and quote any cell that holds the separator, such as a number with a decimal comma."
            )
    return tidy_names(header + [""] * (max(map(len, body), default=0) - len(header)))


def _parse(
    data: bytes,
    encoding: str,
    separator: str,
    decimal: str | None,
    names: list[str],
    body: Sequence[list[str]],
    first: int,
    request: Request,
) -> pd.DataFrame:
    samples = {name: [row[at].strip() for row in body if at < len(row)] for at, name in enumerate(names)}
    verbatim = [name for name in names if _is_verbatim(name, samples[name], request)]
    with warnings.catch_warnings():
        # A column of numbers with a word far down arrives mixed, and `cells.tidy` settles it.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        cells = pd.read_csv(
            io.BytesIO(data),
            encoding=encoding,
            sep=separator,
            decimal=decimal or ".",
            names=names,
            skiprows=first,
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype=dict.fromkeys(verbatim, str),
            keep_default_na=False,
            na_values={name: [""] if name in verbatim else list(MISSING_WORDS) for name in names},
        )
    cells.index = pd.RangeIndex(first + 1, first + 1 + len(cells))
    empty = cells.index[cells.isna().all(axis=1)]
    if len(empty):
        # A blank line is nothing, whereas "NA,NA" is a missing fix.
        lines = enumerate(io.TextIOWrapper(io.BytesIO(data), encoding), start=1)
        cells = cells.drop(empty.intersection([number for number, line in lines if line.isspace()]))
    # One empty row is enough to turn integers into floats, which a time grid would interpolate.
    for name, column in cells.select_dtypes(float).items():
        written_whole = not re.search(r"\d[.,eE]", " ".join(samples[str(name)]))
        if written_whole and column.dropna().pipe(lambda n: (n == n.round()) & (n.abs() < 2**53)).all():
            cells[name] = column.astype("Int64")
    return cells


def _is_verbatim(name: str, sample: Sequence[str], request: Request) -> bool:
    """Whether the column must stay text although it may look like numbers, as ids do."""
    if meaning(name) in (*ID_MEANINGS, "argos class") or (
        request.id is not None and find_name(request.id, [name])
    ):
        return True
    is_code = meaning(name) is None and name not in (request.x, request.y)
    return is_code and any(re.fullmatch(r"0\d+", cell) for cell in sample)
