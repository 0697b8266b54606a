"""The space in which a model's coefficients are optimised, given its restrictions, covariates and units."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from movejax.inference.coordinates import Coordinates
from movejax.models.model import Model
from movejax.models.observations.base import Observation
from movejax.models.parameters.layout import Layout
from movejax.models.parameters.restrictions import constant_coefficients, fixed_coefficients, shared_groups


class Ties(NamedTuple):
    """A model's restrictions, by the positions of its coefficients."""

    fixed: tuple[tuple[int, float], ...]
    shared: tuple[tuple[int, ...], ...]
    free: int  # how many coefficients that leaves


@lru_cache(maxsize=64)
def ties_of(model: Model, layout: Layout) -> Ties:
    fixed = fixed_coefficients(model, layout)
    shared = tuple(map(tuple, shared_groups(model, layout, fixed)))
    return Ties(tuple(fixed.items()), shared, layout.size - len(fixed) - sum(len(own) - 1 for own in shared))


class Geometry(NamedTuple):
    root: np.ndarray  # the natural unit of the coefficients; see `Coordinates`
    polar: list[tuple[int, int]]
    coordinates: Coordinates
    information: np.ndarray  # a guess at what one row says along each axis of the point
    constants: np.ndarray  # the coefficients that make every linear predictor 1


def geometry_of(
    layout: Layout,
    observation: Observation,
    ties: Ties,
    scales: Mapping[str, float],
    designs: Mapping[str, np.ndarray],
) -> Geometry:
    roots: dict[str | None, Any] = {None: 1.0}
    for text, design in designs.items():
        root = np.linalg.qr(design.T, mode="r") / np.sqrt(design.shape[1])
        roots[text] = np.pad(root, ((0, len(design) - len(root)), (0, 0)))
    root, information = np.zeros((layout.size, layout.size)), np.zeros(layout.size)
    for block, _, formula, positions in layout.entries:
        where = np.ix_(positions, positions) if formula else (positions[0], positions[0])
        root[where] = roots[formula] / scales.get(block.name, 1)
        information[where[0]] = block.information / (block.shape or (1,))[0]
    named = {entry.name: entry.positions[0] for entry in layout.entries if entry.formula is None}
    polar = [
        (named[angle], named[strength])
        for pair in observation.polar()
        for angle, strength in zip(*(layout.blocks[name].entry_names for name in pair), strict=True)
        if angle in named and strength in named
    ]
    coordinates = Coordinates(root, dict(ties.fixed), ties.shared, polar)
    return Geometry(
        root, polar, coordinates, coordinates.mean(information), constant_coefficients(layout, designs)
    )


@lru_cache(maxsize=64)
def plain_geometry(layout: Layout, observation: Observation, ties: Ties) -> Geometry:
    """With no scales and no covariates, it is the same for all data."""
    return geometry_of(layout, observation, ties, {}, {})
