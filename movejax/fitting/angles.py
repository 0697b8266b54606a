"""Summaries of quantities of which some are angles: unwrap, summarise as on a line, and wrap again."""

import numpy as np
from numpy.typing import ArrayLike

from movejax.inference.constraints import wrap


def unwrapped(
    values: np.ndarray, is_angle: ArrayLike = True, centres: np.ndarray | None = None
) -> np.ndarray:
    """A copy of values [quantity, ...], each angle within π of its centre: by default its circular mean."""
    values, is_angle = np.array(values, float, order="C"), np.broadcast_to(is_angle, len(values))
    angles, others = values[is_angle], tuple(range(1, values.ndim))
    centres = np.angle(np.nansum(np.exp(1j * angles), others)) if centres is None else centres[is_angle]
    centres = np.expand_dims(centres, others)
    values[is_angle] = centres + wrap(angles - centres)
    return values


def wrapped(values: np.ndarray, is_angle: np.ndarray) -> np.ndarray:
    """Summaries [..., quantity], with the angles back between −π and π."""
    return np.where(is_angle, wrap(values), values)
