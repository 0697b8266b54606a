"""Random numbers from a user's seed."""

from numbers import Integral

import numpy as np

from movejax.errors import InputError


def checked(seed: int) -> int:
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed is a whole number of at least 0, not {seed!r}.")
    return seed


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(checked(seed))
