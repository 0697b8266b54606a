"""Run an evaluation's splits, in processes where that pays: threads would queue for Python's lock."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from movejax.fitting.batch.workers import as_finished, processes, threads
from movejax.inference.devices import Result, confined, cores

WORTHWHILE_SECONDS = 30  # of work left; a process takes several to import and compile
MOST_WORKERS = 8  # of about 0.5 GB each
MOST_ROWS_SENT = 500_000  # each process holds its own copy of the tracks


def shared_out(job: Callable[[Any], Result], tasks: Sequence[Any], rows: int) -> Iterator[Result]:
    """`job(task)` for each, in any order. The first shows how long the others will take."""
    began, (first, *others) = time.perf_counter(), tasks
    yield job(first)
    workers = min(cores(), len(others), MOST_WORKERS)
    quick = (time.perf_counter() - began) * len(others) < WORTHWHILE_SECONDS
    if workers < 2 or quick or rows > MOST_ROWS_SENT:
        yield from map(job, others)
    else:
        crews = [threads(1), processes(workers - 1)]
        yield from as_finished(crews, _on_one_core, job, ((task,) for task in others), len(others))


def _on_one_core(job: Callable[[Any], Result], task: Any) -> Result:
    return confined(partial(job, task), None)
