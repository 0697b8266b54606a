"""`fit_each`: hand out chunks of tracks to threads, devices or a Dask cluster, and gather the fits."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import Any

from movejax.errors import InputError
from movejax.fitting.batch import plan
from movejax.fitting.batch.checkpoint import Checkpoint
from movejax.fitting.batch.fits import Fits
from movejax.fitting.batch.outcomes import Outcome, fit_chunk
from movejax.fitting.batch.pieces import Pieces, chosen, expected_rows, loaded, split
from movejax.fitting.fit import Method, Optimizer
from movejax.fitting.progress import progress
from movejax.inference import devices
from movejax.inference.batching import CPU_WIDTH, MEMORY
from movejax.tracks.durations import Duration
from movejax.tracks.wording import counted

ROW_BYTES = 1000  # a generous figure for a row that is being fitted
# A chunk is lost whole to an interruption, so it is no larger than it takes to fill the batches.
CPU_TRACKS, ACCELERATOR_TRACKS = 2 * CPU_WIDTH, 4096
MOST_WARNINGS = 3


def fit_each(
    model: Any,
    data: Any,
    *,
    step: Duration | None = None,
    starts: int | None = None,
    start: Mapping[str, Any] | None = None,
    seed: int = 0,
    optimizer: Optimizer = "bfgs",
    device: devices.Devices = None,
    workers: int | None = None,
    client: Any = None,
    memory: float = MEMORY,
    checkpoint: str | os.PathLike | None = None,
) -> Fits:
    """Fit a model to each track on its own, as `fit` would. A track that fails gets a row with the reason.

    Args:
        data: Tracks, paths, or a DataFrame with an id; or a dict or list with the data of each fit.
        step, starts, start, seed, optimizer: As for `fit`.
        device: As for `fit`, or a list. "gpu" uses all of them.
        workers: How many threads fit. By default one for each core, or for each accelerator.
        client: A `dask.distributed.Client`, whose workers fit instead.
        memory: Roughly the most bytes for the fits under way, on each machine or accelerator.
        checkpoint: A folder for finished fits. The same call again fits only the rest.

    Raises:
        InputError: If the call is wrong, or all tracks fail for one reason, such as a misspelt column.
    """
    method = Method.checked(model, step, starts, start, seed, optimizer)
    data = loaded(model, data, step)
    pieces = split(model, data, step)
    if not pieces:
        raise InputError("There are no data to fit. Check any filter that you applied to them.")
    store = None if checkpoint is None else Checkpoint(checkpoint, method, data)
    outcomes = store.read() if store else {}
    with progress(len(pieces), "Fitting", "tracks") as bar, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        bar.update(len(outcomes))
        for finished in fit_pieces(method, pieces, {*outcomes}, device, workers, client, memory):
            if store:
                store.add({name: own.saved(model, pieces[name]) for name, own in finished.items()})
            outcomes |= finished
            bar.update(len(finished))
    _warn_briefly([str(warning.message) for warning in caught])
    reasons = {outcome.message if outcome.failed else None for outcome in outcomes.values()}
    if len(reasons) == 1 and None not in reasons:
        raise InputError(*reasons)
    return Fits(model, data, step, pieces, outcomes)


def fit_pieces(
    method: Method,
    pieces: Pieces,
    done: set[Hashable],
    device: devices.Devices,
    workers: int | None,
    client: Any,
    memory: float,
) -> Iterator[dict[Hashable, Outcome]]:
    """The outcomes of each chunk, as it finishes."""
    if not (isinstance(memory, Real) and memory >= 10**6):
        raise InputError(f"memory is a number of bytes, at least a million, such as 4e9; not {memory!r}.")
    if workers is not None and not (isinstance(workers, Integral) and workers > 0):
        raise InputError(f"workers is a positive whole number, not {workers!r}.")
    lengths = {name: expected_rows(piece, method.step) for name, piece in pieces.items()}
    paddings = plan.paddings(lengths)
    rows = {name: paddings[name] or length for name, length in lengths.items()}
    if client is None:
        found = devices.find_devices(device)
        device, on_cpu = found, devices.confined(devices.on_cpu, found[0])
        workers = workers or max(len(found), devices.cores() * on_cpu)
        if on_cpu:
            workers = max(1, min(workers, int(memory / ROW_BYTES / max(*rows.values(), 1))))
        executor = ThreadPoolExecutor(workers, "movejax")
    else:
        on_cpu, (executor, workers) = device in (None, "cpu"), _cluster(client)
    share = -(-(len(pieces) - len(done)) // (workers * (4 if on_cpu else 1)))
    most_tracks = min(share, CPU_TRACKS if on_cpu else ACCELERATOR_TRACKS)
    most_rows = int(memory / ROW_BYTES / (workers if on_cpu else 1))
    chunks = plan.chunks((name for name in pieces if name not in done), rows, most_tracks, most_rows)
    tasks = (
        partial(
            fit_chunk,
            method,
            chosen(pieces, names),
            paddings[names[0]],
            int(memory),
            device,
            number,
        )
        for number, names in enumerate(chunks)
    )
    return _as_finished(executor, tasks, 3 * workers)


def _cluster(client: Any) -> tuple[Executor, int]:
    """Dask gives the tasks of a worker that dies to another."""
    if not hasattr(client, "get_executor"):
        raise InputError(f"client is a dask.distributed.Client, not {type(client).__name__}.")
    return client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)


def _as_finished(executor: Executor, tasks: Iterator[Callable[[], Any]], window: int) -> Iterator[Any]:
    """Only `window` tasks are handed out at a time, so that their data are not all copied at once."""
    running: set[Any] = set()
    with executor:
        try:
            while running := running | {
                executor.submit(task) for task in islice(tasks, window - len(running))
            }:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            for future in running:
                future.cancel()


def _warn_briefly(messages: list[str]) -> None:
    distinct = sorted({*messages})
    for message in distinct[:MOST_WARNINGS]:
        warnings.warn(message, stacklevel=3)
    if more := distinct[MOST_WARNINGS:]:
        warnings.warn(f"There were {counted(len(more), 'more note')}; see each fit's notes.", stacklevel=3)
