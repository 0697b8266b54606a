"""The same calls on one CPU core and on a GPU, with the largest difference in their results.

python benchmarks/gpu.py [TRACKS]
"""

import sys
from functools import partial

import jax
import numpy as np
from scenarios import seal_tracks
from timing import print_header, print_row, timed

import movejax as mj

MODEL = mj.HMMM(2)


def each(tracks, starts, device):
    workers = 1 if device.platform == "cpu" else None
    return (
        mj.fit_each(MODEL, tracks, starts=starts, device=device, workers=workers).table["loglik"].to_numpy()
    )


def pooled(tracks, device):
    return mj.fit(MODEL, tracks, starts=1, device=device).loglik


def pure_fits(tracks):
    pure = mj.Pure(MODEL, tracks)
    run = jax.jit(jax.vmap(pure.fit, (None, 0)))
    return lambda device: np.asarray(run(*jax.device_put((pure.start, pure.data), device)).loglik)


if __name__ == "__main__":
    if jax.default_backend() == "cpu":
        print("Skipping: JAX sees no GPU. Where there is one, install the extra `cuda`.")
        sys.exit()
    cpu, gpu = jax.devices("cpu")[0], jax.devices()[0]
    tracks = seal_tracks(np.full(int(sys.argv[1]) if sys.argv[1:] else 1000, 1001), 2027)
    print_header("Work", "CPU", gpu.device_kind, "Ratio", "First call on the GPU", "Largest difference")
    for name, work in {
        "fit_each, one start": partial(each, tracks, 1),
        "fit_each, default starts": partial(each, tracks, None),
        "Pooled fit (all cores)": partial(pooled, tracks),
        "vmap of Pure.fit (all cores)": pure_fits(tracks),
    }.items():
        (expected, _, slow), (found, first, fast) = (timed(partial(work, device), 0) for device in (cpu, gpu))
        print_row(name, slow, fast, f"{slow / fast:.1f}×", first, f"{np.abs(found - expected).max():.1e}")
