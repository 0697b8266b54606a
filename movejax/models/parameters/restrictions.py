"""Fixed and shared parameters, as positions in the vector of coefficients."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.models.formulas.design import INTERCEPT
from movejax.models.model import Model
from movejax.models.parameters.blocks import SimplexBlock
from movejax.models.parameters.layout import Layout
from movejax.models.parameters.naming import find, given_links, matching
from movejax.tracks.wording import listed


def fixed_coefficients(model: Model, layout: Layout) -> dict[int, float]:
    """Those of `stated_coefficients`, in a model whose random effects are left out."""
    return stated_coefficients(model, layout) | dict.fromkeys(layout.effects.scales, 0.0)


def stated_coefficients(model: Model, layout: Layout) -> dict[int, float]:
    """Link-scale values by position, including the zeros that the layout does not use."""
    by_option = {
        block.name + subscript: value
        for block in layout.blocks.values()
        if not isinstance(block, SimplexBlock)
        for subscript, value in zip(block.subscripts, block.fixed, strict=True)
        if value is not None
    }
    return dict.fromkeys(layout.unused, 0.0) | given_links(layout, by_option | model.fixed)


def shared_groups(
    model: Model, layout: Layout, fixed: Mapping[int, float], with_effects: bool = False
) -> list[list[int]]:
    groups: list[set[str]] = []
    for patterns in model.shared:
        group = {name for pattern in patterns for name in matching(layout, pattern)}
        found = [find(layout, name) for name in sorted(group)]
        scales = {own.position in layout.effects.scales for own in found}
        if scales == {True} and not with_effects:
            continue
        if (
            len(group) < 2
            or len(scales) > 1
            or len({own.constraint for own in found}) > 1
            or any(own.position in fixed for own in found)
        ):
            raise InputError(
                f"Cannot share {listed(sorted(group))}: "
                "a group needs two or more free parameters with one range. "
                "Write shared=['step.sd'] to tie all states, or shared=[['step.sd[1]', 'step.sd[2]']]."
            )
        overlapping = [other for other in groups if other & group]
        groups = [other for other in groups if not other & group] + [group.union(*overlapping)]
    return [sorted(find(layout, name).position for name in group) for group in groups]


def constant_coefficients(layout: Layout, designs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The coefficients that make every linear predictor 1, or as near as its formula allows."""
    by_formula: dict[str | None, np.ndarray] = {None: np.ones(1)}
    for text in {entry.formula for entry in layout.entries if entry.formula}:
        design = designs[text]
        is_intercept = (design == 1).all(1)
        if is_intercept.any():
            by_formula[text] = np.eye(len(design))[is_intercept.argmax()]
        else:
            by_formula[text] = np.linalg.lstsq(design.T, np.ones(design.shape[1]))[0]
    constants = np.zeros(layout.size)
    positions = [position for entry in layout.entries for position in entry.positions]
    constants[positions] = np.concatenate(
        [np.empty(0), *(by_formula[entry.formula] for entry in layout.entries)]
    )
    return constants


def complete_coefficients(model: Model, layout: Layout, parameters: Mapping[str, Any]) -> np.ndarray:
    """From a value for every parameter. An estimated initial distribution may be left uniform."""
    intercepts = np.zeros(layout.size)
    for entry in layout.entries:
        intercepts[entry.positions[0]] = (
            entry.formula is None or f"{entry.name}.{INTERCEPT}" in layout.coefficients
        )
    known = given_links(layout, parameters, intercepts) | stated_coefficients(model, layout)
    for group in shared_groups(model, layout, {}, with_effects=True):
        if stated := [known[position] for position in group if position in known]:
            known |= dict.fromkeys(group, stated[0])
    lacking = [
        n
        for n, own in layout.coefficients.items()
        if own.position not in known and not n.startswith("initial[")
    ]
    for component in layout.effects.components:
        if component.scale_names[0] in lacking:
            lacking = [name for name in lacking if name not in component.scale_names] + [*component.spreads]
    if lacking:
        raise InputError(
            f"Simulation needs a value for {listed(lacking)}. A matrix may be given as 'transition'."
        )
    return np.array([known.get(position, 0.0) for position in range(layout.size)])
