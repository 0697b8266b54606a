"""The surface of a custom model that has no random effects."""

import numpy as np

from movejax.inference.compiling import compiled
from movejax.inference.differences import with_slopes
from movejax.inference.surface import Surface
from movejax.models.custom.joint import CustomJoint


class CustomSurface(Surface):
    """Its exact Hessian comes from the program that checked the model, so no other is compiled."""

    def derivatives(self, point: np.ndarray) -> np.ndarray:
        others = np.asarray(compiled(with_slopes, self.likelihood)(point, self.coordinates.chart))
        own = others[: len(self.coordinates.members)]
        coefficients, axes = own[:, 0], own[:, 1:].T  # the chart is linear
        along = compiled(CustomJoint.derivatives, self.likelihood)
        found = [np.asarray(along(coefficients, axis, self.data)) for axis in axes]
        if not found:
            return others
        gradient_and_products = np.column_stack([found[0][0], *(rows[1] for rows in found)])
        with np.errstate(all="ignore"):  # a curvature that is not finite is for the verdict to name
            return np.vstack([-axes @ gradient_and_products, others])
