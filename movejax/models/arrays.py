"""The Markov kernels for users' own models: plain arrays in the ordinary order, time on the last axis."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from movejax.errors import InputError
from movejax.inference.compiling import compiled
from movejax.kernels.lanes import lane_count, stored, unweave, weave
from movejax.kernels.likelihood import Smoothed
from movejax.kernels.markov import Chain

SHORTEST_IN_LANES = 128


def forward(
    initial: ArrayLike,
    transition: ArrayLike,
    log_density: ArrayLike,
    *,
    starts: ArrayLike | None = None,
    missing: ArrayLike | None = None,
) -> Array:
    """The log-likelihood of a hidden Markov model. Works under `jit`, `vmap`, `grad` and `hessian`.

    Args:
        initial: [states]. The distribution of the state at the first row, and at each of `starts`.
        transition: [from, to], or [from, to, time], where row t's matrix leads into row t.
        log_density: [states, time]. Of each row's observation in each state; may be -inf.
        starts: [time]. True where a new, independent segment begins.
        missing: [time]. True where nothing was observed; `log_density` is ignored there.
    """
    return _call("loglik", initial, transition, log_density, starts, missing)


def smooth(
    initial: ArrayLike,
    transition: ArrayLike,
    log_density: ArrayLike,
    *,
    starts: ArrayLike | None = None,
    missing: ArrayLike | None = None,
) -> Smoothed:
    """The log-likelihood, and each row's state probabilities given all the data. See `forward`."""
    return _call("smooth", initial, transition, log_density, starts, missing)


def viterbi(
    initial: ArrayLike,
    transition: ArrayLike,
    log_density: ArrayLike,
    *,
    starts: ArrayLike | None = None,
    missing: ArrayLike | None = None,
) -> Array:
    """The likeliest path, as indices from 0. Arguments as for `forward`."""
    return _call("viterbi", initial, transition, log_density, starts, missing)


def sample_path(
    key: Array,
    initial: ArrayLike,
    transition: ArrayLike,
    log_density: ArrayLike,
    *,
    starts: ArrayLike | None = None,
    missing: ArrayLike | None = None,
) -> Array:
    """A path drawn given the data, as indices from 0. Arguments as for `forward`."""
    return _call("sample", initial, transition, log_density, starts, missing, key)


def _call(method: str, *arguments: Any) -> Any:
    arrays = [a if a is None or isinstance(a, jax.Array) else np.asarray(a) for a in arguments]
    return compiled(_run, method)(*arrays)


def _run(
    method: str,
    initial: Array,
    transition: Array,
    log_density: Array,
    starts: Array | None,
    missing: Array | None,
    *key: Array,
) -> Any:
    _check_shapes(initial, transition, log_density, starts, missing)
    states, rows = log_density.shape
    lanes = lane_count(rows, states) if rows >= SHORTEST_IN_LANES else 1

    def padded(series: Array, value: float) -> Array:
        return jnp.pad(series, [(0, 0)] * (series.ndim - 1) + [(0, -rows % lanes)], constant_values=value)

    def woven(series: Array, padding: float) -> Array:
        """In two passes, each of which vectorises."""
        valid = initial.min() >= 0
        longer = stored(valid, lambda: padded(series, padding))
        return stored(valid, lambda: weave(longer, lanes))

    first = jnp.arange(rows) == 0
    starts = first if starts is None else first | starts.astype(bool)
    log_density = log_density.astype(float) if missing is None else jnp.where(missing, 0.0, log_density)
    if transition.ndim == 2:
        transition = transition[..., None]
    else:
        transition = woven(jnp.where(starts, 1 / states, transition), 1 / states)
    starts = weave(padded(starts, True), lanes)
    chain = Chain(initial.astype(float)[:, None], transition.astype(float), starts, lanes)
    result = getattr(chain, method)(woven(log_density, 0), *key)
    if not isinstance(result, Smoothed):
        return unweave(result, lanes)[:rows]
    # Each added row is a segment of its own, whose likelihood is the sum of `initial`.
    loglik = result.loglik - (-rows % lanes) * jnp.log(initial.sum())
    return loglik if method == "loglik" else Smoothed(loglik, unweave(result.probabilities, lanes)[:, :rows])


def _check_shapes(initial: Array, transition: Array, log_density: Array, *masks: Array | None) -> None:
    states, rows = log_density.shape if log_density.ndim == 2 else (0, 0)
    if (
        not rows
        or initial.shape != (states,)
        or transition.shape not in ((states, states), (states, states, rows))
        or any(mask is not None and mask.shape != (rows,) for mask in masks)
    ):
        raise InputError(
            "Expected initial [states], transition [states, states] or [states, states, time], log_density "
            f"[states, time] and masks [time]; got {initial.shape}, "
            f"{transition.shape} and {log_density.shape}."
        )
