"""A plot is a list of panels. They go side by side in one figure, or each into a picture of its own."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from movejax.report.style import GREY, INK

WIDTH, HEIGHT = 4.4, 3.1  # inches, of a panel that is not wide

# The page looks the same whatever the user's style. Browsers set its text, so that any script shows.
PAGE_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "movejax",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.edgecolor": GREY,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
}


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], object]
    key: tuple[tuple[str, str], ...] = ()  # the names and colours of the states that it shows
    wide: bool = False
    height: float = HEIGHT


class Picture(NamedTuple):
    title: str
    wide: bool
    address: str  # of an SVG image
    on_phones: str | None  # a wide one drawn narrower, so that its text stays legible


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def figure(panels: Sequence[Panel]) -> Figure:
    """In the user's style, with one legend of the states."""
    columns = 1 if len(panels) == 1 and not panels[0].wide else columns_for(panels)
    rows: list[list[Panel]] = []
    for panel in sorted(panels, key=lambda own: own.wide):
        if rows and not panel.wide and len(rows[-1]) < columns:
            rows[-1].append(panel)
        else:
            rows.append([panel])
    heights = [max(panel.height for panel in row) for row in rows]
    key = max((panel.key for panel in panels), key=len)
    scale, across = (1.4, 4) if columns == 1 else (1, 2 * columns + 1)
    size = (scale * WIDTH * columns, scale * sum(heights) + 0.3 * -(-len(key) // across))
    plot = Plot(figsize=size, layout="constrained")
    grid = plot.add_gridspec(len(rows), columns, height_ratios=heights)
    for number, row in enumerate(rows):
        for column, panel in enumerate(row):
            _draw(panel, plot.add_subplot(grid[number, :] if panel.wide else grid[number, column]))
    if key:
        names, colours = zip(*key, strict=True)
        patches = [Patch(color=own) for own in colours]
        plot.legend(patches, names, loc="outside lower center", ncols=min(len(key), across), frameon=False)
    return plot


def columns_for(panels: Sequence[Panel]) -> int:
    return 2 if sum(not panel.wide for panel in panels) in (0, 1, 2, 4) else 3


def picture(panel: Panel, columns: int) -> Picture:
    """For a page with this many columns, and without the legend, which the page has."""
    title = panel.title.replace(r"\$", "$")
    if panel.wide:
        return Picture(
            title,
            True,
            _address(panel, 2.05 * WIDTH),
            _address(panel._replace(height=0.85 * panel.height), 0.85 * WIDTH),
        )
    if columns > 2:
        return Picture(title, False, _address(panel._replace(height=0.9 * panel.height), 0.78 * WIDTH), None)
    return Picture(title, False, _address(panel, WIDTH), None)


def _address(panel: Panel, width: float) -> str:
    defaults: Any = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    with mpl.rc_context(defaults | PAGE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot = Figure(figsize=(width, panel.height), dpi=72)
        FigureCanvasSVG(plot)
        axes = plot.add_axes((0.7 / width, 0.5 / panel.height, 1 - 0.8 / width, 1 - 0.8 / panel.height))
        _draw(panel, axes)
        _fill(plot, axes)
        image = io.BytesIO()
        plot.savefig(
            image, format="svg", dpi=200, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def _fill(plot: Figure, axes: Axes) -> None:
    """Move the axes so that their labels just fit. A layout engine would double the time of a picture."""
    inner, outer = axes.bbox.get_points(), axes.get_tightbbox(for_layout_only=True).get_points()  # ty: ignore
    corners = plot.bbox.get_points() + inner - outer + [[6, 3], [-8, -3]]
    axes.set_position(Bbox(corners / plot.bbox.size))


def _draw(panel: Panel, axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    axes.set_title(panel.title, loc="left", y=1)  # a given height spares the search for one
    panel.draw(axes)
