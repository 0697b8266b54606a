"""A problem with its random effects integrated out."""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.coordinates import Coordinates
from movejax.inference.laplace.marginal import MarginalSurface
from movejax.inference.laplace.structure import Structure
from movejax.models.formulas.groupings import level_column
from movejax.models.formulas.random_syntax import Grouped
from movejax.models.likelihood import Likelihood
from movejax.models.mixed.bundles import Bundled, suited_to_effects
from movejax.models.mixed.effects import Component, Joined
from movejax.models.panels import Panelled
from movejax.models.parameters.restrictions import shared_groups, stated_coefficients
from movejax.models.problem import Problem
from movejax.models.specification import Specification
from movejax.tracks.wording import counted

# Each effect that touches all others costs a pass over the data, at every step of the fit.
MOST_SHARED = 300
# Data narrow an effect. One this many times as variable as its prior is about to split into two modes, and
# there the Laplace approximation rises without bound.
WIDEST = 10


@dataclass(frozen=True)
class Joint:
    """The density of the data and of the standardised effects."""

    likelihood: Likelihood | Bundled | Panelled

    def __call__(self, coefficients: Array, effects: Array, arrays: Any) -> tuple[Array, Array]:
        join: Any = jnp.append if isinstance(self.likelihood, Panelled) else Joined
        loglik, occupancy = self.likelihood(join(coefficients, effects), arrays)
        return loglik - ((effects**2).sum() + len(effects) * math.log(2 * math.pi)) / 2, occupancy

    def reported(self, coefficients: Array) -> Array:
        return self.likelihood.reported(coefficients)


class MixedProblem(Problem):
    """The twin of a `Problem`, which leaves random effects out, that has them."""

    surface: MarginalSurface

    def __init__(self, plain: Problem) -> None:
        vars(self).update(vars(plain))
        model, layout = plain.specification.model, plain.specification.layout
        structure = _structure(plain)
        self.plain, self.fixed = plain, stated_coefficients(model, layout)
        scales = plain.specification.likelihood.observation.scales(plain.series.observed)
        self.units = [_units(plain, own) / scales.get(own.block, 1) for own in layout.effects.components]
        root, polar = plain.geometry.root.copy(), plain.geometry.polar
        information = plain.surface.coordinates.members @ plain.surface.information
        for component, units in zip(layout.effects.components, self.units, strict=True):
            for column, positions in enumerate(component.root_columns):
                root[np.ix_(positions, positions)] = units[: column + 1, : column + 1]
            information[component.scales] = 4 * max(component.extent.levels, 5)
        shared = shared_groups(model, layout, self.fixed, with_effects=True)
        coordinates = Coordinates(root, self.fixed, shared, polar)
        self.inspector = replace(plain.inspector, coordinates=coordinates, fixed=self.fixed)
        likelihood = suited_to_effects(plain.specification.likelihood, plain.series.arrays)
        data, effects = likelihood.pack(plain.series.arrays), np.zeros(layout.effects.size)
        joint: Any = Joint(likelihood)
        self.surface = MarginalSurface(
            joint,
            data,
            coordinates,
            coordinates.mean(information),
            structure,
            effects,
            in_pieces=True,
            widest=WIDEST,
        )

    @property
    def on_observations(self) -> list[Component]:
        """The terms that move what is seen in a state, and so can be mistaken for states."""
        likelihood = self.specification.likelihood
        blocks = {block.name for block in likelihood.observation.blocks(self.specification.model.states)}
        return [
            own
            for own in likelihood.layout.effects.components
            if own.block in blocks and likelihood.states > 1
        ]

    def surface_from(self, effects: np.ndarray) -> MarginalSurface:
        """One that seeks the mode from these effects, at any point."""
        return replace(self.surface, effects=effects, _modes={})

    def adopt(self, wider: Specification) -> None:
        self.specification = wider
        joint = Joint(suited_to_effects(wider.likelihood, self.series.arrays))
        self.surface = replace(self.surface, likelihood=joint)


def with_effects(problem: Problem) -> Problem:
    return MixedProblem(problem) if problem.specification.layout.effects.size else problem


def _units(problem: Problem, component: Component) -> np.ndarray:
    """An upper triangular matrix that takes a term's coefficients to their size in the linear predictor."""
    if not component.extent.factor:
        return np.ones((1, 1))
    columns = problem.inspector.designs[component.extent.term.label][:-1]
    units = np.linalg.qr(columns.T).R / np.sqrt(columns.shape[1])
    return np.where(np.diag(units) < 0, -1, 1)[:, None] * units


def _structure(problem: Problem) -> Structure:
    """The levels of a factor are independent only if no segment has two: the states link a segment's rows."""
    layout, arrays = problem.specification.layout, problem.series.arrays
    lanes: dict[str | None, list[np.ndarray]] = {}
    for component in layout.effects.components:
        term, _, levels = component.extent
        if isinstance(term, Grouped):
            if levels < 2:
                raise InputError(
                    f"{term.label} needs two or more levels of {component.extent.factor}, and these data "
                    "have one. Fit several together with mj.fit, or leave the term out."
                )
            codes = arrays["design"][layout.design_columns.index(level_column(term))]
            if not np.diff(codes)[~arrays["starts"][1:]].any():
                positions = np.reshape(component.noise, (-1, levels)) - layout.size
                lanes.setdefault(component.extent.factor, []).append(positions)
    local = max(map(np.vstack, lanes.values()), key=np.size, default=np.zeros((0, 0), int))
    shared = np.setdiff1d(np.arange(layout.effects.size), local)
    if len(shared) > MOST_SHARED:
        raise InputError(
            f"The model has {counted(len(shared), 'random effect')} that are not independent of the others; "
            f"the limit is {MOST_SHARED}. Only one factor that stays the same along each track, such as id, "
            "may have any number of levels. Use fewer levels or knots, or give the term to fewer parameters."
        )
    return Structure.of(local, shared)
