"""A progress bar for long work, on standard error."""

import sys
import time

from tqdm import tqdm

QUIET_SECONDS = 3


def progress(total: int | None, label: str, unit: str = "") -> tqdm:
    """A context manager with `update(count)`. Silent while the work is quick, and sparing in a log."""
    return tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        delay=QUIET_SECONDS,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )


class Progress:
    """A counter that stays silent while the work is quick."""

    def __init__(self, label: str) -> None:
        self._label, self._count = label, 0
        self._began = self._shown = time.monotonic()

    def advance(self) -> None:
        self._count += 1
        now = time.monotonic()
        if now - self._shown > QUIET_SECONDS:
            print(f"{self._label} {self._count} done after {now - self._began:.0f} s", file=sys.stderr)
            self._shown = now
