"""Compile a large function as a few pieces of native code, between which the runtime runs the loops.

LLVM's time grows with the square of the loops that one function nests. Where each piece runs for long, as a
pass over a series of states does, this more than halves the compiling and costs nothing when running.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import jax
from jax import lax
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from movejax.inference.compiling import Compiled

_cutting = ContextVar("cutting", default=False)


class InPieces(Compiled):
    """As `Compiled`, but only what the function passes to `piece` is fused."""

    def _whole(self, *arguments: Any) -> tuple[Any, ...]:
        token = _cutting.set(True)
        try:
            return (self._function(*arguments),)
        finally:
            _cutting.reset(token)


def piece(compute: Callable[[], Any]) -> Any:
    """`compute()`, which within `InPieces` is one native call and cannot be differentiated."""
    if not _cutting.get():
        return compute()
    traced, shapes = jax.make_jaxpr(compute, return_shape=True)()
    # What it closes over becomes arguments, so that each gets the anchor that keeps XLA from aborting.
    as_one_call = Compiled(lambda used: jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, used))()).as_one_call
    results, _ = lax.optimization_barrier(as_one_call(traced.consts))
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


@functools.lru_cache(maxsize=256)
def in_pieces(function: Callable[..., Any], *static: Any) -> InPieces:
    """As `compiled`."""
    return InPieces(functools.partial(function, *static))
