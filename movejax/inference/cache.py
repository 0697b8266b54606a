"""Keep programs on disk, so that a later process neither traces nor compiles them.

JAX's own cache finds native code by the traced program, so it cannot spare the tracing. The traced program
is therefore kept too, under a digest of all that it came from. Users' code cannot be told unchanged without
tracing it, and is never kept.
"""

import dataclasses
import functools
import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

import jax

NATIVE_BYTES, TRACED_BYTES = 400_000_000, 100_000_000

# The packages whose code a program may come from.
_SOURCES = ("movejax", "jax", "jaxlib", "numpy", "scipy", "optax", "blackjax")


def configure_jax() -> None:
    """Turn on float64 and, unless the user has set one, a private compilation cache."""
    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "movejax"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        return  # a read-only home costs only time
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", NATIVE_BYTES)
    # JAX reads the whole cache's index at each write, so the many trivial programs are better left out.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)


def remembered(function: Callable[..., Any], origin: Any) -> Callable[..., Any]:
    """`function`, to be traced for the CPU only if no process has yet. `origin` is all that it depends on."""

    def recall(*arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        types = [jax.typeof(leaf) for leaf in leaves]
        path = _path(origin, tree, [repr(own) for own in types])
        if path is None:
            return function(*arguments)
        program, result_tree = _read(path) or _write(path, *_traced(function, tree, types))
        return result_tree.unflatten(program.call(*leaves))

    return recall


def _traced(function: Callable[..., Any], tree: Any, types: list) -> tuple[jax.export.Exported, Any]:
    result_trees = []

    def flat(*leaves: Any) -> list:
        results, result_tree = jax.tree.flatten(function(*tree.unflatten(leaves)))
        result_trees.append(result_tree)
        return results

    shapes = [jax.ShapeDtypeStruct(own.shape, own.dtype, weak_type=own.weak_type) for own in types]
    return jax.export.export(jax.jit(flat), platforms=["cpu"])(*shapes), result_trees[0]


class _Describer(pickle.Pickler):
    """Writes equal objects alike, whatever they have cached or share, and refuses users' code."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True

    def reducer_override(self, value: Any) -> Any:
        if _is_foreign(value):
            raise pickle.PicklingError(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return type(value), tuple(getattr(value, own.name) for own in dataclasses.fields(value))
        return NotImplemented


def _is_foreign(value: Any) -> bool:
    """Also true of a class on which a user has replaced a method."""
    members = (member for kind in getattr(value, "__mro__", ()) for member in vars(kind).items())
    methods = [own for name, own in members if isinstance(own, FunctionType) and name != "__new__"]
    modules = (getattr(own, "__module__", None) or "builtins" for own in (value, *methods))
    return not all(module.partition(".")[0] in _SOURCES or is_standard(module) for module in modules)


@functools.cache
def is_standard(module: str) -> bool:
    """Whether it is Python's own. The name does not tell: a user may well have a `turtle.py`."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or os.__file__)
    return module.partition(".")[0] in sys.stdlib_module_names and Path(os.__file__).parent in file.parents


def _path(*origin: Any) -> Path | None:
    settings = jax.config.values
    folder = settings["jax_compilation_cache_dir"]
    if not (folder and settings["jax_enable_compilation_cache"]) or "://" in folder:
        return None
    description = io.BytesIO()
    try:
        _Describer(description).dump((_INSTALLATION, repr(settings), origin))
    except (pickle.PicklingError, AttributeError, TypeError, ValueError):  # as pickle refuses things
        return None
    return Path(folder, "traced", hashlib.sha256(description.getvalue()).hexdigest())


def _read(path: Path) -> tuple[jax.export.Exported, Any] | None:
    try:
        content = path.read_bytes()
        path.touch()
    except OSError:
        return None
    if hashlib.sha256(content[32:]).digest() != content[:32]:
        return None
    program, result_tree = pickle.loads(content[32:])
    return jax.export.deserialize(program), result_tree


def _write(path: Path, program: jax.export.Exported, result_tree: Any) -> tuple[jax.export.Exported, Any]:
    content = pickle.dumps((program.serialize(), result_tree))
    with suppress(OSError):  # a full disk, or another process that prunes, costs only time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(content).digest() + content)  # the digest shows if it is cut short
        _prune(path.parent)
    return program, result_tree


def _prune(folder: Path) -> None:
    """Keep the most recently used."""
    total = 0
    for file in sorted(os.scandir(folder), key=lambda file: -file.stat().st_mtime):
        total += file.stat().st_size
        if total > TRACED_BYTES:
            Path(file).unlink()


def _installation() -> bytes:
    """What changes when movejax is edited or a library is upgraded."""
    own, *libraries = (Path(spec.origin) for spec in map(find_spec, _SOURCES) if spec and spec.origin)
    digest = hashlib.sha256(repr([(file, file.stat().st_mtime_ns) for file in libraries]).encode())
    for file in sorted(own.parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.digest()


# Now, since the files may change under a running process.
_INSTALLATION = _installation()
