"""Word of long work, on standard error."""

import sys
import time

QUIET_SECONDS = 5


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
