"""The `movejax` command: arguments in, files and messages out."""

import atexit
import gc
import sys
import warnings

import typer

from movejax.cli.check import check
from movejax.cli.demo import demo
from movejax.cli.fit import fit
from movejax.cli.labelled import evaluate, train
from movejax.cli.saved import decode, simulate
from movejax.errors import InputError

BAD_INPUT = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo, check, fit, decode, simulate, train, evaluate):
    app.command()(command)


@app.callback()
def about() -> None:
    """Find when an animal or a vessel was travelling, foraging or fishing."""


def main() -> None:
    # Searching the libraries' many objects for garbage, now and at exit, is a sixth of a short command.
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"  # ty: ignore[invalid-assignment]
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
