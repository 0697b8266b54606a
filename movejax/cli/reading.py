"""The arguments and options of every command that reads tracks."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from movejax.tracks import Tracks, read_tracks


def _option(flag: str, metavar: str | None, description: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, description=description, rich_help_panel="Reading", show_default=False
    )


def _read(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", description="Track files.", show_default=False)
    ],
    id: Annotated[
        str | None, _option("--id", "COLUMN", "The column that names the animal or vessel.")
    ] = None,
    trip: Annotated[
        str | None, _option("--trip", "COLUMN", "The column of trips, or a silence that ends one: 6h.")
    ] = None,
    time: Annotated[
        str | None, _option("--time", "COLUMN", "The time column, or 'DATE+TIME' for two.")
    ] = None,
    x: Annotated[str | None, _option("--x", "COLUMN", "The longitude or easting column.")] = None,
    y: Annotated[str | None, _option("--y", "COLUMN", "The latitude or northing column.")] = None,
    crs: Annotated[str | None, _option("--crs", "CRS", "The system of x and y, such as EPSG:32630.")] = None,
    tz: Annotated[str | None, _option("--tz", "ZONE", "The zone of times that state none; else UTC.")] = None,
    dayfirst: Annotated[
        bool | None, _option("--dayfirst/--monthfirst", None, "How to read a date such as 03/04/2020.")
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", "The text encoding; else detected.")
    ] = None,
    duplicates: Annotated[
        Literal["best", "mean"],
        _option("--duplicates", None, "Of fixes that share a time, keep the best (default) or average all."),
    ] = "best",
    max_speed: Annotated[
        float | None, _option("--max-speed", "M/S", "Drop fixes that need more metres per second than this.")
    ] = None,
    keep_jumps: Annotated[bool, _option("--keep-jumps", None, "Keep lone impossible jumps.")] = False,
) -> Tracks:
    return read_tracks(
        files,
        id=id,
        trip=trip,
        time=time,
        x=x,
        y=y,
        crs=crs,
        tz=tz,
        dayfirst=dayfirst,
        encoding=encoding,
        duplicates=duplicates,
        max_speed=max_speed,
        keep_jumps=keep_jumps,
    )


def reads_tracks(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `tracks` parameter by the FILE... argument and the reading options.

    The command is called with the tracks that they describe. If it also has a parameter `files`,
    that receives the paths. Where `tracks` defaults to None, FILE may be left out.
    """
    own = inspect.signature(command, eval_str=True).parameters
    reading = dict(inspect.signature(_read).parameters)
    if own["tracks"].default is None:
        reading["files"] = reading["files"].replace(default=None)

    @functools.wraps(command)
    def read_then_run(**arguments: Any) -> None:
        given = {name: arguments[name] for name in reading if name in arguments}
        tracks = _read(**given) if given["files"] else None
        command(tracks=tracks, **{name: value for name, value in arguments.items() if name in own})

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        if name not in reading
        for parameter in (reading.values() if name == "tracks" else [own[name]])
    ]
    # Typer builds the command line from these two attributes.
    vars(read_then_run)["__signature__"] = inspect.Signature(parameters)
    read_then_run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return read_then_run
