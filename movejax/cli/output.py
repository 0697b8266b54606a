"""A fit's summary and files."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import typer

from movejax.errors import InputError
from movejax.fitting.result import Fit

NOT_CONVERGED = 3
FILES = ("estimates.csv", "states.csv")


def check_folder(folder: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse before the work, not after it."""
    if folder is None:
        return
    if not next(path for path in (folder, *folder.absolute().parents) if path.exists()).is_dir():
        raise InputError(f"--out {folder} is not a folder. Choose another.")
    for target in (folder / name for name in FILES):
        if target.is_dir() or (target.exists() and any(map(target.samefile, inputs))):
            raise InputError(f"Writing {target} would overwrite an input or a folder. Choose another --out.")


def report(fit: Fit, folder: Path | None) -> None:
    typer.echo(fit)
    if folder is not None:
        _write(folder, [fit.estimates.reset_index(), fit.decode()])
        typer.echo(f"Wrote {' and '.join(str(folder / name) for name in FILES)}", err=True)
    if not fit.converged:
        raise typer.Exit(NOT_CONVERGED)


def _write(folder: Path, tables: list[pd.DataFrame]) -> None:
    """Earlier results stay whole until all the new ones are complete."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as draft:
            for name, table in zip(FILES, tables, strict=True):
                _as_text(table).to_csv(Path(draft, name), index=False)
            for name in FILES:
                Path(draft, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running an id such as `=1+1` as a formula."""
    formula = r"^(?![-+]?[\d.]+$)(?=[-+=@\t\r])"
    texts = {str(name): column for name, column in table.items() if column.dtype.kind == "O"}
    return table.assign(
        **{name: c.astype(str).str.replace(formula, "'", regex=True) for name, c in texts.items()}
    )
