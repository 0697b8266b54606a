"""Compile a function, loops and all, to one piece of native code.

XLA's CPU runtime otherwise dispatches each operation of a loop body on its own, at many times the
cost. The switch is experimental, so it is kept to this module.
"""

import functools
import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.scheduling_groups import xla_metadata_call
from jax.extend.core import get_opaque_trace_state

from movejax.inference import devices

CACHE_BYTES = 500_000_000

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


def configure_jax() -> None:
    """Turn on float64 and, unless the user has set one, a private compilation cache."""
    jax.config.update("jax_enable_x64", True)
    if jax.config.jax_compilation_cache_dir is not None:  # ty: ignore[missing-attribute]
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "movejax"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # a read-only home costs only time
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
    # JAX reads the whole cache's index at each write, so the many trivial programs are better left out.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


class Compiled:
    """`jax.jit`, on the fused route where the function and the device allow it.

    Sort and LAPACK calls cannot be fused; a function with them is compiled the ordinary
    way, and `fused` turns false. Under another JAX transformation the function is just inlined.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.fused, self._inspected = True, False
        self._ordinary = jax.jit(function)
        self.as_one_call = xla_metadata_call(self._anchored, xla_cpu_small_call="true", inlineable="false")
        self._fused = jax.jit(self.as_one_call, compiler_options=_FUSED_OPTIONS)

    def __call__(self, *arguments: Any) -> Any:
        if get_opaque_trace_state() != _UNTRACED:
            return self._ordinary(*arguments)
        collect = collector.get()
        return collect(self, arguments) if collect else self.now(*arguments)

    def now(self, *arguments: Any) -> Any:
        """The call itself, which joins no batch."""
        if not self._inspected and devices.on_cpu():
            self.fused, self._inspected = not _UNFUSABLE.search(self._fused.lower(*arguments).as_text()), True
        if self.fused and devices.on_cpu():
            try:
                return self._fused(*arguments)[0]
            except jax.errors.JaxRuntimeError:
                self.fused = False
        return self._ordinary(*arguments)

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
