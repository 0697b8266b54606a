"""What commands print and write, for every kind of result."""

import hashlib
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from movejax.errors import InputError
from movejax.fitting.saving import Saveable
from movejax.tracks import Tracks
from movejax.tracks.export import SUFFIXES, write_table, write_tracks
from movejax.tracks.writing import drafting

NOT_CONVERGED = 3
FILES = ("estimates.csv", "states.csv", "fit.json", "report.html")
EFFECTS = "effects.csv"
# Tables that only some results have, and the record by which a later run knows them for its own.
EXTRAS = (EFFECTS, "draws.csv", "intervals.csv", "bouts.csv", "effort.csv")
CHECKSUMS = ".movejax.sha256"

Content = pd.DataFrame | Saveable | str


def check_folder(folder: Path | None, inputs: Iterable[Path] = (), more: Iterable[str] = ()) -> None:
    """Refuse before the work, not after it. `more` names any files besides the usual ones."""
    if folder is not None:
        check_targets([folder / name for name in (*FILES, EFFECTS, *more)], inputs)


def check_targets(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    inputs = [path for path in inputs if path.exists()]
    for target in (path.resolve() for path in targets):
        if not (nearest := next(path for path in target.parents if path.exists())).is_dir():
            raise InputError(f"--out needs a folder, and {nearest} is not a folder. Choose another.")
        if target.is_dir() or (target.exists() and any(map(target.samefile, inputs))):
            raise InputError(f"Writing {target} would overwrite an input or a folder. Choose another --out.")


def report(result: Any, folder: Path | None, more: Mapping[str, Content] | None = None) -> bool:
    """Print a result, and write its files and any `more`. Returns whether it has converged."""
    typer.echo(result)
    if folder is not None:
        _write_result(result, folder, more or {})
    return getattr(result, "converged", True)


def exit_status(converged: bool) -> typer.Exit:
    return typer.Exit(0 if converged else NOT_CONVERGED)


def _write_result(result: Any, folder: Path, more: Mapping[str, Content]) -> None:
    from movejax.report.rendering import page_of, subject_of  # on use, as Matplotlib is slow to import

    subject = subject_of(result)
    estimates = result.table if hasattr(result, "table") else result.estimates
    files = dict(zip(FILES, (estimates, result.decode(), result, page_of(subject)), strict=True))
    if len(effects := getattr(result, "effects", ())):
        files[EFFECTS] = effects
    files |= more
    write_folder(folder, files)
    _retire_extras(folder, files)
    if topics := dict.fromkeys(check.topic.lower() for check in subject.grave_checks):
        typer.echo(f"{subject.verdict}: see report.html on {', '.join(topics)}.", err=True)


def _retire_extras(folder: Path, current: Collection[str]) -> None:
    """Remove an earlier result's tables, but only if they are still exactly as movejax wrote them."""
    record, lines = folder / CHECKSUMS, []
    earlier = record.read_bytes().splitlines(keepends=True) if record.is_file() else []
    for path in filter(Path.is_file, (folder / name for name in EXTRAS)):
        with path.open("rb") as file:
            line = f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n".encode()
        if path.name in current:
            lines.append(line)
        elif line in earlier:
            path.unlink()
            typer.echo(f"Removed {path.name}, which belonged to the earlier result", err=True)
        else:
            typer.echo(f"Note: {path} is not from this result, and is left as it is", err=True)
    record.unlink(missing_ok=True)
    if lines:
        record.write_bytes(b"".join(lines))


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    """Earlier results stay whole until all the new ones are complete."""
    with drafting(folder) as drafts:
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                with (drafts / name).open("wb") as file:
                    write_table(content, file)
            elif isinstance(content, str):
                (drafts / name).write_text(content, encoding="utf-8")
            else:
                content.save(drafts / name)
    typer.echo(f"Wrote {', '.join(files)} in {folder}", err=True)


def names_a_file(out: Path) -> bool:
    """Whether an --out that may be either is a file, not a folder."""
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".shp", ".kml", ".gpx", ".json", ".txt", ".tsv"):
        raise InputError(f"--out cannot be a {out.suffix} file. Give a folder, or {', '.join(SUFFIXES)}.")
    return out.suffix.lower() in SUFFIXES


def write_rows(rows: Tracks | pd.DataFrame, out: Path | None, name: str, **more: pd.DataFrame) -> None:
    """To standard output, to the file `out`, or with any `more` tables to `name` in the folder `out`."""
    table = rows.frame if isinstance(rows, Tracks) else rows
    if out is None:
        write_table(table, sys.stdout.buffer)
    elif names_a_file(out):
        write_tracks(rows, out)
        typer.echo(f"Wrote {out}", err=True)
    else:
        write_folder(out, {name: table} | {f"{stem}.csv": own for stem, own in more.items()})
