"""What lets any result be plotted and reported. `movejax.report` is imported on use, as it is slow."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presentable:
    def plot(self, kind: str | None = None, *, data: Any = None, track: Any = None) -> "Figure":
        """A Matplotlib figure: an overview, or one of `plot_kinds`. It is not registered with pyplot.

        Args:
            data: Other tracks to decode and draw, in place of those fitted.
            track: An id, or several, to draw alone in a map and over time.
        """
        from movejax import report

        return report.plot(self, kind, data, track)

    @property
    def plot_kinds(self) -> list[str]:
        """The plots that this result has, such as "map" and "residuals"."""
        from movejax import report

        return report.plot_kinds(self)

    def report(self, path: str | os.PathLike | None = None) -> str | None:
        """Write the report, one HTML page that needs no other file. Without a path, return its text."""
        from movejax import report

        if path is None:
            return report.page(self)
        report.write(self, Path(path))
        return None

    def _repr_html_(self) -> str:
        from movejax import report

        return report.snippet(self)
