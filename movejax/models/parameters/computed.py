"""A block of probabilities that a user's function computes from other blocks and from covariates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.kernels.algebra import safe_log
from movejax.models.parameters.blocks import SimplexBlock
from movejax.models.row_function import RowFunction


@dataclass(frozen=True, kw_only=True)
class ComputedBlock(SimplexBlock):
    """It has no coefficients. Its formula only brings the function's columns into the design."""

    function: RowFunction
    inputs_vary: bool

    @property
    def varies(self) -> bool:
        return self.inputs_vary or bool(self.function.columns)

    @cached_property
    def reference(self) -> np.ndarray:
        return np.ones(self.shape, bool)

    def predictors(self, values: np.ndarray) -> np.ndarray:
        return np.zeros_like(values)

    def computed(self, inputs: Mapping[str, Array], design: Mapping[str, Array]) -> Array:
        """The linear predictors, from the inputs' values and the design's columns."""
        if texts := [name for name in self.function.columns if name not in design]:
            raise InputError(f"The transition function reads {texts[0]!r}, which must hold numbers.")
        columns = [design[str(name)] for name in self.function.columns]
        rows = max((part.shape[-1] for part in (*inputs.values(), *columns)), default=1)
        inputs = {name: jnp.broadcast_to(own, (*own.shape[:-1], rows)) for name, own in inputs.items()}
        return safe_log(jax.vmap(self.function, -1, -1, axis_size=rows)(inputs, columns))
