"""The share of bouts that last longer than each number of rows: as decoded, and as fitted."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.fitted import Fitted, typical_rows
from movejax.inference.compiling import compiled
from movejax.models.processes.semimarkov import SemiMarkov

BOUTS = 32  # of each state, over whose covariates the fitted curve is averaged
LONGEST = 20_000


def decoded_survival(decoded: Decoded) -> np.ndarray:
    """[states, 0 … longest], by Kaplan and Meier, as the end of a segment cuts a bout short."""
    bouts = decoded.bouts
    size = min(bouts.length.max(), LONGEST) + 1
    curves = np.full((len(decoded.labels), size), np.nan)
    for state, curve in enumerate(curves):
        # A bout that was under way when its segment began is of unknown length.
        own = (bouts.state == state) & ~bouts.began_earlier
        lengths, ended = bouts.length[own], ~bouts.cut_short[own]
        if ended.any():
            # One that was cut short might have ended at its last row, so it is at risk only before that.
            at_risk = np.bincount(lengths - ~ended)[::-1].cumsum()[::-1]
            survival = np.cumprod(1 - np.bincount(lengths[ended], minlength=len(at_risk)) / at_risk)[:size]
            curve[: len(survival)] = survival
    return curves


def fitted_survival(fitted: Fitted, size: int) -> np.ndarray:
    """[states, 0 … size − 1], at the covariates with which each state's decoded bouts begin."""
    process, decoded = fitted.specification.likelihood.process, fitted.decoded
    beginnings = np.zeros(decoded.probabilities.shape)
    beginnings[decoded.bouts.state, decoded.bouts.first] = 1
    firsts = np.array([typical_rows(own, BOUTS) for own in beginnings])
    if not isinstance(process, SemiMarkov):
        staying = np.einsum("kkr->kr", fitted.values["transition"])
        later = firsts[..., None] + np.arange(1, size)
        rows = np.take_along_axis(staying[:, None], later % staying.shape[1], -1)
        return np.hstack([np.ones((len(rows), 1)), rows.cumprod(2).mean(1)])
    parameters = process.dwells.parameters(fitted.values)
    sampled = {name: value.take(firsts.ravel(), -1, mode="clip") for name, value in parameters.items()}
    limits = np.arange(max(process.horizon, 1 << (size - 1).bit_length())) + 1.5
    masses = np.asarray(compiled(_masses, process)(sampled, limits)).reshape(*firsts.shape, len(firsts), -1)
    own_masses = np.einsum("kbkl->kl", masses) / BOUTS
    return np.hstack([np.ones((len(firsts), 1)), 1 - own_masses.cumsum(1)])[:, :size]


def _masses(process: SemiMarkov, sampled: Mapping[str, Array], limits: Array) -> Array:
    by_bout = {name: jnp.moveaxis(value, -1, 0) for name, value in sampled.items()}
    return lax.map(
        lambda own: jnp.exp(process.dwells.log_masses(own, limits, process.hours or 1.0)[0]), by_bout
    )
