"""`movejax decode` and `movejax simulate`: use a saved result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import movejax as mj
from movejax.cli.output import check_targets, names_a_file, write_rows
from movejax.cli.reading import reads_tracks
from movejax.tracks.wording import listed

Saved = Annotated[
    Path, typer.Argument(metavar="FIT", description="A saved result: fit.json.", show_default=False)
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", description="A folder, or a .csv, .geojson or .gpkg file. Default: CSV on the screen."
    ),
]
SUMMARIES = ("bouts", "effort")  # of a trained model


@reads_tracks
def decode(
    saved: Saved,
    files: list[Path] | None,
    tracks: mj.Tracks | None = None,
    crs: str | None = None,  # among the reading options
    out: Out = None,
    max_gap: Annotated[
        str, typer.Option(metavar="12h", description="A longer time between fixes is a gap.")
    ] = "auto",
) -> None:
    """Give each row of some tracks its state. Without FILE, the rows that were fitted."""
    _check(out, ["states", *SUMMARIES], [saved, *(files or [])])
    result = mj.load(saved)
    is_trained = isinstance(result, mj.Trained)
    if tracks is not None and not is_trained:
        tracks = _on_grid(result, tracks, max_gap)
    elif max_gap != "auto" and not is_trained:
        raise mj.InputError("The fitted rows are on their grid already. Give a FILE, or leave out --max-gap.")
    for note in () if tracks is None else tracks.notes:
        typer.echo(f"Data: {note}", err=True)
    options = {"max_gap": max_gap} if is_trained and max_gap != "auto" else {}
    states = result.decode(tracks, **options)
    states.attrs["crs"] = states.attrs.get("crs") or crs
    wanted = SUMMARIES if is_trained and out is not None and not names_a_file(out) else ()
    more = {name: getattr(result, name)(tracks, **options) for name in wanted}
    write_rows(states, out, "states.csv", **more)


def simulate(
    saved: Saved,
    out: Out = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", description="Rows in each track. Default: as were fitted.")
    ] = None,
    tracks: Annotated[int, typer.Option(metavar="N", description="How many tracks.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", description="The same seed gives the same tracks.")] = 0,
    id: Annotated[str | None, typer.Option(metavar="ID", description="Of a batch: whose fit to use.")] = None,
    crs: Annotated[
        str | None, typer.Option(metavar="CRS", description="For a GIS file, if the fitted tracks had none.")
    ] = None,
) -> None:
    """Draw new tracks like those fitted, with their true states."""
    _check(out, ["simulated"], [saved])
    result = _chosen(mj.load(saved), id)
    if not hasattr(result, "simulate"):
        raise mj.InputError(f"{saved} labels tracks, but has no model of movement to draw from. Give a fit.")
    drawn = result.simulate(steps=steps, tracks=tracks, seed=seed)
    if isinstance(drawn, mj.Tracks) and not drawn.geographic:
        drawn.crs = drawn.crs or crs
    write_rows(drawn, out, "simulated.csv")


def _check(out: Path | None, tables: list[str], inputs: list[Path]) -> None:
    if out is not None:
        check_targets([out] if names_a_file(out) else [out / f"{name}.csv" for name in tables], inputs)


def _on_grid(result: Any, tracks: mj.Tracks, max_gap: str) -> mj.Tracks:
    """A file holds the original fixes, so they may be put on the fit's grid even if they have their own."""
    fits = result.values() if isinstance(result, Mapping) else [getattr(result, "fit", result)]
    if max_gap == "auto" and (tracks.step is None or not tracks.has_times):
        return tracks
    steps = {fit.series.rows.step for fit in fits}
    if (len(steps) != 1 or None in steps) and max_gap != "auto":
        raise mj.InputError("--max-gap is for a fit to one time grid, which this is not. Leave it out.")
    if len(steps) != 1 or None in steps or (max_gap == "auto" and tracks.step in steps):
        return tracks
    return tracks.regularize(steps.pop(), max_gap=None if max_gap.lower() == "none" else max_gap)


def _chosen(result: Any, id: str | None) -> Any:
    if not isinstance(result, Mapping):
        if id is not None:
            raise mj.InputError("--id picks one fit of a batch, and this is a single result. Leave it out.")
        return result
    by_name = {str(name): name for name in result}
    if id not in by_name:
        raise mj.InputError(f"This is a batch of fits. Choose one with --id, from {listed(by_name)}.")
    return result[by_name[id]]
