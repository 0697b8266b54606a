"""From a result to a figure, a page, or a fragment for a notebook."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from movejax.errors import InputError
from movejax.fitting.description.measures import percent
from movejax.report.captions import CAPTIONS, SECTIONS
from movejax.report.pages import subject_of
from movejax.report.pages.subject import Subject
from movejax.report.panels import Picture, columns_for, figure, picture
from movejax.report.style import colour
from movejax.tracks.wording import listed
from movejax.tracks.writing import drafting

MOST_IN_A_FIGURE = 60  # panels
MOST_IN_A_PAGE = 12  # of one kind
MOST_IN_AN_OVERVIEW = 3


class Gallery(NamedTuple):
    heading: str
    captions: list[str]
    pictures: list[Picture]
    left_out: dict[str, int]  # by kind
    keyed: bool
    columns: int


def plot_kinds(result: Any) -> list[str]:
    return list(subject_of(result).plots)


def plot(result: Any, kind: str | None = None, data: Any = None, track: Any = None) -> Figure:
    subject = subject_of(result, data, track)
    plots = subject.plots
    if kind is None:
        kinds = [own for own in subject.overview if own in plots] or list(plots)
        most = MOST_IN_AN_OVERVIEW if len(kinds) > 1 else MOST_IN_A_FIGURE
        panels = [panel for own in kinds for panel in plots[own]()[: 1 if own == "map" else most]]
    elif isinstance(kind, str) and kind in plots:
        panels = plots[kind]()[:MOST_IN_A_FIGURE]
    else:
        needs = f" That needs {CAPTIONS[kind].needs}." if isinstance(kind, str) and kind in CAPTIONS else ""
        raise InputError(f"This result has no plot {str(kind)[:60]!r}.{needs} It has {listed(plots)}.")
    if not panels:
        raise InputError(f"This result has nothing to plot{f' as {kind!r}' if kind else ''}.")
    return figure(panels)


def page(result: Any) -> str:
    """The whole report, which loads nothing and runs no script."""
    return page_of(subject_of(result))


def page_of(subject: Subject) -> str:
    galleries = (_gallery(subject, heading, kinds) for heading, kinds in SECTIONS.items())
    shown = [gallery for gallery in galleries if gallery.pictures]
    return _templates().get_template("page.html.j2").render(subject=subject, galleries=shown)


def snippet(result: Any) -> str:
    """The report without its plots."""
    return _templates().get_template("snippet.html.j2").render(subject=subject_of(result))


def write(result: Any, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so name a file that ends in .html, not {str(path)!r}.")
    text = page(result)
    with drafting(path.parent) as drafts:
        (drafts / path.name).write_text(text, encoding="utf-8")


def _gallery(subject: Subject, heading: str, kinds: tuple[str, ...]) -> Gallery:
    plots = subject.plots
    panels = {kind: plots[kind]() for kind in kinds if kind in plots}
    if len(panels.get("map", ())) == 1:
        panels["map"] = [panels["map"][0]._replace(wide=True, height=5.0)]
    shown = [panel for own in panels.values() for panel in own[:MOST_IN_A_PAGE]]
    columns = columns_for(shown)
    return Gallery(
        heading,
        [subject.caption(kind) for kind in panels],
        [picture(panel, columns) for panel in shown],
        {kind: len(own) - MOST_IN_A_PAGE for kind, own in panels.items() if len(own) > MOST_IN_A_PAGE},
        any(panel.key for panel in shown),
        columns,
    )


def _with_units(text: str) -> str:
    """So that no line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=(k?m|min|[sdh])\b)", "\N{NO-BREAK SPACE}", text)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("movejax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"colour": colour, "percent": percent, "with_units": _with_units}
    return environment
