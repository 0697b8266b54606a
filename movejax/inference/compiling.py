"""Compile a function, loops and all, to one piece of native code.

XLA's CPU runtime otherwise dispatches each operation of a loop body on its own, at many times the
cost. The switch is experimental, so it is kept to this module.
"""

import functools
import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.scheduling_groups import xla_metadata_call
from jax.extend.core import get_opaque_trace_state

from movejax.inference import devices
from movejax.inference.cache import remembered

# Within `batching.in_batches`, what takes a call in place of JAX.
collector: ContextVar[Callable[..., Any] | None] = ContextVar("collector", default=None)

_UNTRACED = get_opaque_trace_state()
# Looked for beforehand, since a failed attempt takes time and has XLA print errors.
_UNFUSABLE = re.compile(r"@lapack_|_callback|stablehlo\.(sort|triangular_solve|fft)")
_FUSED_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",
    # This pass splits long sums into windows that LLVM does not vectorise.
    "xla_disable_hlo_passes": "tree_reduction_rewriter",
}
if jax.__version_info__ < (0, 11):  # later releases fuse a scatter without it, and refuse the option
    _FUSED_OPTIONS["xla_cpu_use_fusion_emitters"] = False
if "xla_backend_optimization_level" not in os.environ.get("XLA_FLAGS", ""):
    _FUSED_OPTIONS["xla_backend_optimization_level"] = 1  # compiles a fifth sooner than 3, and runs as fast


class Compiled:
    """`jax.jit`, on the fused route where the function and the device allow it.

    Sort and LAPACK calls cannot be fused; a function with them is compiled the ordinary
    way, and `fused` turns false. Under another JAX transformation the function is just inlined.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.fused, self._inspected = True, False
        self._ordinary = jax.jit(function)
        self.as_one_call = xla_metadata_call(self._anchored, xla_cpu_small_call="true", inlineable="false")
        self._function = function
        self._prepared: set[tuple] = set()
        self._fused = jax.jit(remembered(self._whole, self), compiler_options=_FUSED_OPTIONS)

    def __reduce__(self) -> tuple:
        return type(self), (self._function,)

    def __call__(self, *arguments: Any) -> Any:
        if get_opaque_trace_state() != _UNTRACED:
            return self._ordinary(*arguments)
        collect = collector.get()
        return collect(self, arguments) if collect else self.now(*arguments)

    def prepare(self, *arguments: Any) -> None:
        """Where there is a core to spare, begin compiling there for a later call with such arguments."""
        if devices.cores() == 1:
            return
        shapes = tuple([np.shape(leaf) for leaf in jax.tree.leaves(arguments)])
        if shapes not in self._prepared and self._fuses(arguments):
            self._prepared.add(shapes)
            devices.aside(self._fused.lower(*arguments).compile)

    def now(self, *arguments: Any) -> Any:
        """The call itself, which joins no batch."""
        if self._fuses(arguments):
            try:
                return self._fused(*arguments)[0]
            except jax.errors.JaxRuntimeError:
                self.fused = False
        return self._ordinary(*arguments)

    def _fuses(self, arguments: tuple) -> bool:
        if not devices.on_cpu():
            return False
        if not self._inspected:
            self.fused, self._inspected = not _UNFUSABLE.search(self._fused.lower(*arguments).as_text()), True
        return self.fused

    def _whole(self, *arguments: Any) -> tuple[Any, ...]:
        """What is compiled. The result comes first."""
        return self.as_one_call(*arguments)

    def _anchored(self, *arguments: Any) -> tuple[Any, jax.Array]:
        """XLA aborts the process if it optimises away all uses of an argument, so each is given one more.

        The inner `jit` keeps the function's constants from becoming arguments too.
        """
        leaves = [_numbers(leaf).ravel()[:1].astype(bool) for leaf in jax.tree.leaves(arguments)]
        return self._ordinary(*arguments), jnp.concatenate([jnp.zeros(1, bool), *leaves])


def _numbers(leaf: jax.Array) -> jax.Array:
    return jax.random.key_data(leaf) if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf


@functools.lru_cache(maxsize=256)
def compiled(function: Callable[..., Any], *static: Any) -> Compiled:
    """`function` with its leading, hashable arguments bound: one compiled copy for equal ones."""
    return Compiled(functools.partial(function, *static))
