"""`movejax fit --each`: a fit for each track, which resumes after an interruption."""

import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import movejax as mj
from movejax.cli.output import check_folder, report

UNFINISHED = ".unfinished-fits"
INTERVALS = "intervals.csv"
CONNECTING_SECONDS = 10


def fit_each(
    model: Any, tracks: mj.Tracks, files: list[Path], out: Path | None, scheduler: str | None, **options: Any
) -> bool:
    check_folder(out, files, [INTERVALS])
    checkpoint = out and out / UNFINISHED
    with _client(scheduler) as client:
        fits = mj.fit_each(model, tracks, client=client, checkpoint=checkpoint, **options)
    if not fits:
        raise mj.InputError(f"No track could be fitted.\n{fits}")
    converged = report(fits, out, {INTERVALS: fits.estimates})
    if checkpoint:
        shutil.rmtree(checkpoint)
    return converged


@contextmanager
def _client(address: str | None) -> Generator[Any, None, None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=CONNECTING_SECONDS)
    except ImportError:
        raise mj.InputError("--scheduler needs Dask. Install movejax with the extra `dask`.") from None
    except (OSError, ValueError) as error:
        raise mj.InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
