"""The sizes beyond which movejax refuses, instead of running out of memory."""

from movejax.errors import InputError

MAX_ROWS = 20_000_000
MAX_BYTES = 2_000_000_000
MAX_GRID_ROWS = 20_000_000


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"There are {rows:,} rows in {name}; the limit is {MAX_ROWS:,}. Read fewer tracks at once."
        )


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB, unpacked. "
            "Split it by track, or leave out columns."
        )
