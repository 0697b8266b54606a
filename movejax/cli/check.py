"""`movejax check`: what a file holds, before any model is fitted."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from movejax.cli.reading import reads_tracks
from movejax.tracks import Tracks, diagnose
from movejax.tracks.durations import about
from movejax.tracks.wording import counted

_SHOWN = 5


@reads_tracks
def check(
    tracks: Tracks,
    as_json: Annotated[bool, typer.Option("--json", description="Print everything as JSON.")] = False,
) -> None:
    """Show what was read, what was dropped and why, how the fixes are spaced, and a step to use."""
    report = diagnose(tracks)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
        return
    for file in report["files"]:
        typer.echo(f"{file['name']}\n{_aligned(_file_lines(file))}\n")
    typer.echo(_aligned(_track_lines(report)))


def _aligned(lines: Iterator[tuple[str, str]]) -> str:
    return "\n".join(f"  {label:<16}{text}" for label, text in lines)


def _file_lines(file: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Read as", file["form"]
    yield "Columns", ", ".join(f"{role} = {name!r}" for role, name in file["columns"].items())
    yield "Rows", f"{file['rows']:,}"
    for label, key in (("Dropped", "dropped"), ("No position", "blanked")):
        for reason, rows in file[key].items():
            yield label, f"{len(rows):,}: {reason} ({'row' if len(rows) == 1 else 'rows'} {_first(rows)})"


def _track_lines(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Kept", f"{counted(report['fixes'], 'fix', 'fixes')} in {counted(report['tracks'], 'track')}"
    yield "Tracks", _first([f"{track['id']!r} ({track['fixes']:,})" for track in report["by_track"]])
    kind = (
        "longitude and latitude"
        if report["geographic"]
        else f"planar, in {report['unit'] or 'an unknown unit'}"
    )
    yield "Coordinates", f"{kind} ({report['crs']})" if report["crs"] else kind
    if report["first"]:
        yield "Times", f"{report['first']} to {report['last']}"
    if interval := report["interval_s"]:
        yield (
            "Intervals",
            "median {median}, 80% from {q10} to {q90}, longest {max}".format_map(
                {name: about(seconds) for name, seconds in interval.items()}
            ),
        )
        usable = int(100 * report["usable_share"])
        yield "Suggested step", f"{report['suggested_step']}, which leaves {usable}% of rows usable"
        yield "Gaps", "{count:,} of over 1.5 steps, {long:,} of them over 6 steps".format_map(report["gaps"])
    yield "Zero steps", f"{report['zero_steps']:,}"
    jumps = report["suspect_jumps"]
    yield "Suspect jumps", f"{len(jumps):,}, kept; --max-speed drops fixes by speed" if jumps else "0"
    for jump in jumps[:_SHOWN]:
        distance = f"{jump['distance']:,.1f} {report['unit'] or 'units'}"
        yield "", f"{jump['id']!r} at {jump['time']}: {distance} off the track"
    told = [reason for file in report["files"] for reason in (*file["dropped"], *file["blanked"])]
    for note in report["notes"]:
        if not note.endswith(tuple(told)):
            yield "Note", note


def _first(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:_SHOWN])) + (", ..." if len(items) > _SHOWN else "")
