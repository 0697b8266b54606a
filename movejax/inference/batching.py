"""Run many ordinary Python jobs at once, and make their compiled calls in batches.

Each job is a coroutine that pauses at a compiled call. When all have paused, calls of the same function
on the same shapes are stacked and made as one. A job that has finished is in no later batch. So a fit is
written for one track, and is batched whatever its model.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference import devices
from movejax.inference.compiling import Compiled, collector, compiled
from movejax.inference.devices import Result

MEMORY = 2 * 10**9  # bytes, unless the user sets another budget
# On a CPU a batch only saves dispatching, which is not worth copying more than this for each call.
CPU_WIDTH, CPU_BYTES = 32, 1_000_000
# Measured on the built-in models: a Hessian's working memory is below this many times its arguments.
WORKING_MEMORY = 400

# Once this is set, as on Ctrl-C, a thread's batch ends before its next compiled call.
cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)


class Call(NamedTuple):
    function: Compiled
    arguments: tuple


def in_batches(jobs: Sequence[Callable[[], Result]], memory: int) -> list[Result]:
    """The jobs' results. An accelerator's batches are kept within about `memory` bytes."""
    context = copy_context()
    context.run(collector.set, _pause)
    return context.run(_interleave, jobs, partial(_answer, memory=memory))


def together(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The results of independent jobs: within the batch that is running, or else on all cores."""
    return _interleave(jobs, _ask) if collector.get() else devices.on_cores(jobs)


def _interleave(jobs: Sequence[Callable[[], Any]], answer: Callable[[list[Call]], list]) -> list:
    from greenlet import greenlet

    coroutines = [greenlet(job) for job in jobs]
    for coroutine in coroutines:
        coroutine.gr_context = copy_context()
    latest = [coroutine.switch() for coroutine in coroutines]  # the calls that each waits for, or its result
    waiting = range(len(jobs))
    while waiting := [job for job in waiting if not coroutines[job].dead]:
        answers = iter(answer([call for job in waiting for call in latest[job]]))
        for job in waiting:
            latest[job] = coroutines[job].switch([next(answers) for _ in latest[job]])
    return latest


def _ask(calls: list[Call]) -> list:
    from greenlet import getcurrent

    return getcurrent().parent.switch(calls)


def _pause(function: Compiled, arguments: tuple) -> Any:
    (answer,) = _ask([Call(function, arguments)])
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(calls: list[Call], memory: int) -> list:
    """The result of each call, or the exception that it raised."""
    alike, answers = defaultdict(dict), {}
    for index, (function, arguments) in enumerate(calls):
        leaves, tree = jax.tree.flatten(arguments)
        shapes = tuple([(getattr(leaf, "shape", ()), getattr(leaf, "dtype", type(leaf))) for leaf in leaves])
        alike[function, tree, shapes][index] = leaves
    for (function, tree, _), group in alike.items():
        if (event := cancelled.get()) and event.is_set():
            raise CancelledError
        try:
            results = _as_one(function, tree, list(group.values()), memory)
        except Exception as error:  # for the jobs to deal with, as if each had made its own call
            results = [error] * len(group)
        answers.update(zip(group, results, strict=True))
    return [answers[index] for index in range(len(calls))]


def _as_one(function: Compiled, tree: Any, calls: list[list], memory: int) -> list:
    is_large = devices.on_cpu() and sum(getattr(leaf, "nbytes", 8) for leaf in calls[0]) > CPU_BYTES
    if is_large or any(jnp.issubdtype(jnp.result_type(leaf), jax.dtypes.prng_key) for leaf in calls[0]):
        return [function.now(*tree.unflatten(leaves)) for leaves in calls]
    results, most = [], CPU_WIDTH if devices.on_cpu() else len(calls)
    for first in range(0, len(calls), most):
        some = calls[first : first + most]
        stacks = tree.unflatten([np.array(leaves) for leaves in zip(*some, strict=True)])
        leaves, result_tree = jax.tree.flatten(stacked(function, stacks, memory))
        results += [result_tree.unflatten([leaf[call] for leaf in leaves]) for call in range(len(some))]
    return results


def stacked(function: Compiled, arguments: tuple, memory: int) -> Any:
    """The function on each entry along the arguments' first axis, with its results stacked in NumPy."""
    stacks, tree = jax.tree.flatten(arguments)
    count, size, in_turn = len(stacks[0]), sum(stack[0].nbytes for stack in stacks), devices.on_cpu()
    width = CPU_WIDTH if in_turn else _width(count, memory / size / WORKING_MEMORY)
    run, results = compiled(_in_turn if in_turn else _side_by_side, function), []
    for first in range(0, count, width):
        taken = min(width, count - first)
        picks = slice(first, first + width) if taken == width else first + np.arange(width) % taken
        results.append(run.now(taken, tree.unflatten([stack[picks] for stack in stacks])))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def _width(calls: int, most: float) -> int:
    """A power of eight, since each width compiles anew and an accelerator has lanes to spare."""
    width = 8
    while width < calls:
        width *= 8
    return min(width, 2 ** int(np.log2(max(most, 1))))


def _in_turn(function: Compiled, count: Array, stacks: tuple) -> Any:
    """The CPU's layout: one call's arrays stay in cache, and its own rows already fill the vector unit."""

    def call(index: Array) -> Any:
        return function(*jax.tree.map(lambda stack: stack[index], stacks))

    def keep(index: Array, results: Any) -> Any:
        return jax.tree.map(
            partial(lax.dynamic_update_index_in_dim, index=index, axis=0), results, call(index)
        )

    shapes = jax.eval_shape(call, count)
    return lax.fori_loop(
        0, count, keep, jax.tree.map(lambda s: jnp.zeros((CPU_WIDTH, *s.shape), s.dtype), shapes)
    )


def _side_by_side(function: Compiled, count: Array, stacks: tuple) -> Any:
    return jax.vmap(function)(*stacks)
