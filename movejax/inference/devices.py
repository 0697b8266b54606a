"""Where compiled code runs: which device, and on how many cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import jax

from movejax.errors import InputError

Result = TypeVar("Result")
Devices = Any  # "cpu", "gpu", "gpu:1", a JAX device, a list of these, or None for JAX's default

_on_one_core = ContextVar("on_one_core", default=False)


def find_devices(wanted: Devices) -> list[jax.Device]:
    """A platform's name stands for all its devices."""
    if isinstance(wanted, jax.Device):
        return [wanted]
    if isinstance(wanted, list | tuple) and wanted:
        return [device for own in wanted for device in find_devices(own)]
    if wanted is None:
        return find_devices(_chosen()) if _chosen() else jax.local_devices()
    platform, _, number = str(wanted).lower().partition(":")
    try:
        devices = jax.local_devices(backend=platform)
        return [devices[int(number)]] if number else devices
    except (RuntimeError, ValueError, IndexError):
        found = ", ".join(f"{device.platform}:{index}" for index, device in enumerate(jax.local_devices()))
        raise InputError(
            f"There is no device {wanted!r}; JAX sees {found}. An NVIDIA GPU needs the extra `cuda`."
        ) from None


def using(wanted: Devices) -> AbstractContextManager:
    """Within it, compiled code runs on the first device that is wanted."""
    return nullcontext() if wanted is None else jax.default_device(find_devices(wanted)[0])


def on_cpu() -> bool:
    """Whether this thread's compiled calls run on a CPU."""
    chosen = _chosen()
    return (getattr(chosen, "platform", chosen) or jax.default_backend()) == "cpu"


def _chosen() -> Any:
    return jax.config.jax_default_device  # ty: ignore[missing-attribute]


def cores() -> int:
    """How many the current work may spread over."""
    if _on_one_core.get() or not on_cpu():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def confined(job: Callable[[], Result], device: jax.Device | None) -> Result:
    """Run one of several jobs that share the machine."""
    token = _on_one_core.set(True)
    try:
        with jax.default_device(device):
            return job()
    finally:
        _on_one_core.reset(token)


def on_cores(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Threads suffice, because compiled code releases Python's lock."""
    if len(jobs) == 1 or cores() == 1:
        return [job() for job in jobs]
    return list(_pool(cores()).map(confined, jobs, [_chosen()] * len(jobs)))


def aside(job: Callable[[], Result]) -> Future[Result]:
    return _pool(cores()).submit(job)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "movejax")
