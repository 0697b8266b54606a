"""A progress bar for long work, on standard error."""

import sys

from tqdm import tqdm

from movejax.inference.compiling import collector

QUIET_SECONDS = 3


def progress(total: int | None, label: str, unit: str = "") -> tqdm:
    """A context manager with `update(count)`. Silent while the work is quick, and sparing in a log."""
    return tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        delay=QUIET_SECONDS,
        leave=False,
        disable=total == 1 or collector.get() is not None,  # a batch has a bar of its own
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
