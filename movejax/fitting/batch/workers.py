"""Who fits the chunks: threads for this machine's devices, processes on its cores, or a Dask cluster."""

import gc
import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from movejax.errors import InputError
from movejax.inference.batching import cancelled

IDLE_SECONDS = 120  # after which a process ends, and its compiled code with it


class Crew(NamedTuple):
    executor: Executor
    size: int
    remote: bool  # in other processes, which outlive the batch


def threads(count: int) -> Crew:
    return Crew(ThreadPoolExecutor(count, "movejax"), count, remote=False)


def processes(count: int) -> Crew:
    """For many small fits, which spend half their time in Python.

    Unlike `multiprocessing`, loky does not run the user's script again.
    """
    from loky import get_reusable_executor

    options = {"initializer": _follow, "initargs": (os.getpid(),), "env": {"JAX_PLATFORMS": "cpu"}}
    executor = get_reusable_executor(count, timeout=IDLE_SECONDS, **options)
    _end_with_this_process(executor)
    return Crew(executor, count, remote=True)


@lru_cache(maxsize=1)
def _end_with_this_process(executor: Executor) -> None:
    """A child of `multiprocessing` would otherwise wait at its end for them to tire of being idle."""
    from multiprocessing.util import Finalize

    Finalize(executor, executor.shutdown, exitpriority=20)


def cluster(client: Any) -> Crew:
    """Dask gives the tasks of a worker that dies to another."""
    if not hasattr(client, "get_executor"):
        raise InputError(f"client is a dask.distributed.Client, not {type(client).__name__}.")
    return Crew(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1), remote=True)


def as_finished(
    crews: list[Crew], function: Callable[..., Any], common: Any, tasks: Iterator[tuple], count: int
) -> Iterator[Any]:
    """`function(common, *task)` for each of `count` tasks. Few are handed out at a time, to spare memory."""
    packed = _packed(common) if any(crew.remote for crew in crews) else b""
    running: dict[Future, tuple[Crew, tuple]] = {}
    ended = threading.Event()

    def submit(crew: Crew, task: tuple) -> None:
        call: Any = (_remotely, function, packed) if crew.remote else (_locally, function, common, ended)
        try:
            running[crew.executor.submit(*call, task)] = crew, task
        except BrokenExecutor as error:
            do_without(crew, task, error)

    def do_without(crew: Crew, task: tuple, error: BaseException) -> None:
        """A process died, perhaps for want of memory. The first crew carries on alone."""
        if crew is crews[0]:
            raise error
        del crews[1:]
        submit(crews[0], task)

    def hand_out() -> None:
        nonlocal count
        for crew in crews:
            busy = sum(own is crew for own, _ in running.values())
            # A second task each hides the sending, but at the end it would keep the others waiting.
            queued = crew.remote and count > 2 * sum(own.size for own in crews)
            for task in islice(tasks, max(crew.size * (1 + queued) - busy, 0)):
                count -= 1
                submit(crew, task)

    with ExitStack() as stack:
        for crew in crews:
            if not crew.remote:
                stack.enter_context(crew.executor)
        stack.callback(lambda: [future.cancel() for future in running])
        stack.callback(ended.set)
        hand_out()
        while running:
            results = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                crew, task = running.pop(future)
                if isinstance(error := future.exception(), BrokenExecutor):
                    do_without(crew, task, error)
                else:
                    results.append(future.result())
            hand_out()
            for result, notes in results:
                for note in notes:
                    warnings.warn(note, stacklevel=2)
                yield result


def can_travel(value: Any) -> bool:
    try:
        return bool(_packed(value))
    except (pickle.PicklingError, TypeError):
        return False


def _packed(value: Any) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(value)


_unpacked = lru_cache(maxsize=8)(pickle.loads)  # the same functions each time, so the same compiled code


def _locally(
    function: Callable[..., Any], common: Any, ended: threading.Event, task: tuple
) -> tuple[Any, list[str]]:
    cancelled.set(ended)
    return function(common, *task), []


def _remotely(function: Callable[..., Any], packed: bytes, task: tuple) -> tuple[Any, list[str]]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        return function(_unpacked(packed), *task), [str(warning.message) for warning in caught]


def _follow(parent: int) -> None:
    """End this process with its parent, even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    gc.freeze()
    threading.Thread(target=watch, daemon=True).start()
