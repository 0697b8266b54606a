"""Arrays of numbers in JSON, exactly: short ones as lists, long ones compressed."""

import base64
import math
import zlib
from typing import Any

import numpy as np

LONGEST_LIST = 1000
MOST_BYTES = 4_000_000_000
SAMPLE = 1 << 14
DTYPES = ("bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)))
DTYPES += ("float16", "float32", "float64", "complex64", "complex128")


def write_array(array: np.ndarray) -> dict[str, Any]:
    about = {"dtype": array.dtype.name, "shape": list(array.shape)}
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).ravel()
    if array.size <= LONGEST_LIST and array.dtype.kind != "c":
        values = flat.tolist()
        if not np.isfinite(flat).all():
            values = [value if math.isfinite(value) else str(value) for value in values]
        return about | {"values": values}
    if array.dtype.kind == "i":  # times and row numbers rise evenly, and their differences repeat
        flat, about = np.diff(flat, prepend=flat.dtype.type(0)), about | {"differences": True}
    planes = flat.view(np.uint8).reshape(-1, array.itemsize).T
    return about | {"planes": [base64.b64encode(_deflated(plane.tobytes())).decode() for plane in planes]}


def _deflated(plane: bytes) -> bytes:
    """The low bytes of measurements are noise, and trying to compress them would take most of the time."""
    middle = plane[len(plane) // 2 :][:SAMPLE]
    return zlib.compress(plane, int(len(zlib.compress(middle, 1)) < 0.9 * len(middle)))


def read_array(
    dtype: str,
    shape: list[int],
    values: list | None = None,
    planes: list[str] | None = None,
    differences: bool = False,
) -> np.ndarray:
    if dtype not in DTYPES:
        raise ValueError(f"there is no type of number {dtype!r}")
    if planes is None:
        return np.array(values, dtype).reshape(shape)
    stored, size = np.dtype(dtype).newbyteorder("<"), math.prod(map(int, shape))
    if not 0 <= size * stored.itemsize <= MOST_BYTES or len(planes) != stored.itemsize:
        raise ValueError(f"an array cannot have the shape {shape}")
    cells = np.empty((size, stored.itemsize), np.uint8)
    for byte, plane in enumerate(planes):
        inflated = zlib.decompressobj().decompress(base64.b64decode(plane), size + 1)
        cells[:, byte] = np.frombuffer(inflated, np.uint8).reshape(size)
    flat = cells.view(stored).ravel().astype(dtype, copy=False)
    return (flat.cumsum(dtype=dtype) if differences else flat).reshape(shape)
