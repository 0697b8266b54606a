"""`fit_each`: hand out chunks of tracks to threads, devices or a Dask cluster, and gather the fits."""

import os
import warnings
from collections.abc import Hashable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from movejax.errors import InputError
from movejax.fitting.batch import plan
from movejax.fitting.batch.checkpoint import Checkpoint
from movejax.fitting.batch.fits import Fits
from movejax.fitting.batch.outcomes import Outcome, fit_chunk
from movejax.fitting.batch.pieces import Pieces, chosen, expected_rows, loaded, split
from movejax.fitting.batch.workers import Crew, as_finished, can_travel, cluster, processes, threads
from movejax.fitting.fit import Method, Optimizer
from movejax.fitting.progress import progress
from movejax.inference import devices
from movejax.inference.batching import CPU_WIDTH, MEMORY
from movejax.tracks.durations import Duration
from movejax.tracks.wording import counted

ROW_BYTES = 1000  # a generous figure for a row that is being fitted
ACCELERATOR_TRACKS = 4096
# Rows times starts: about the work that makes up for starting a process, if it is then used again.
WORK_A_PROCESS, LONG_TRACK, USUAL_STARTS = 500_000, 5000, 12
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
        workers: How many cores to use. By default all; on accelerators, one thread for each.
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
    left = [name for name in pieces if name not in done]
    if client is None:
        on_cpu = devices.confined(devices.on_cpu, devices.find_devices(device)[0])
        crews = _local_crews(method, [rows[name] for name in left], device, on_cpu, workers, memory)
    else:
        on_cpu, crews = device in (None, "cpu"), [cluster(client)]
    hands = sum(crew.size for crew in crews)
    widest = CPU_WIDTH * (2 if method.starts == 1 else 1)  # a chunk has fixed costs, which quick fits feel
    most_tracks = min(widest, -(-len(left) // (4 * hands))) if on_cpu else -(-len(left) // hands)
    most_rows = int(memory / ROW_BYTES / (hands if on_cpu and client is None else 1))
    chunks = list(plan.chunks(left, rows, min(most_tracks, ACCELERATOR_TRACKS), most_rows))
    # Our own processes see only the CPU, and a JAX device cannot be sent to them.
    device = "cpu" if len(crews) > 1 else device
    tasks = (
        (chosen(pieces, own), paddings[own[0]], int(memory), device, number)
        for number, own in enumerate(chunks)
    )
    return as_finished(crews, fit_chunk, method, tasks, len(chunks))


def _local_crews(
    method: Method, rows: list[int], device: devices.Devices, on_cpu: bool, workers: int | None, memory: float
) -> list[Crew]:
    count = len(devices.find_devices(device))
    if not on_cpu:
        return [threads(workers or count)]
    workers = max(1, min(workers or max(count, devices.cores()), int(memory / ROW_BYTES / max([1, *rows]))))
    # Long tracks spend their time in compiled code, which threads share out well enough.
    work = sum(min(own, LONG_TRACK) for own in rows) * (method.starts or USUAL_STARTS)
    others = min(workers - 1, work // WORK_A_PROCESS, len(rows) - 1)
    return (
        [threads(1), processes(others)]
        if others > 0 and count == 1 and can_travel(method)
        else [threads(workers)]
    )


def _warn_briefly(messages: list[str]) -> None:
    distinct = sorted({*messages})
    for message in distinct[:MOST_WARNINGS]:
        warnings.warn(message, stacklevel=3)
    if more := distinct[MOST_WARNINGS:]:
        warnings.warn(f"There were {counted(len(more), 'more note')}; see each fit's notes.", stacklevel=3)
