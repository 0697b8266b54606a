"""Find the coefficients that a user's names stand for, and read the values given for them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.inference.constraints import Constraint, Unit
from movejax.models.parameters.blocks import SimplexBlock
from movejax.models.parameters.layout import Layout, Quantity
from movejax.tracks.wording import listed, suggestion


def find(layout: Layout, name: str) -> Quantity:
    if name not in layout.coefficients:
        hint = suggestion(name, layout.coefficients)
        raise InputError(
            f"The model has no coefficient {name!r}. {hint}It has {listed(layout.coefficients, 30)}."
        )
    return layout.coefficients[name]


def matching(layout: Layout, pattern: str) -> list[str]:
    """A name, or the names of all states' copies for one without a subscript, such as `beta.temp`."""
    return _matching(pattern, layout.coefficients) or [pattern]


def given_links(
    layout: Layout, values: Mapping[str, Any], constants: np.ndarray | None = None
) -> dict[int, float]:
    """Link-scale coefficients by position, from a user's natural-scale values by name.

    With `constants` (the coefficients that make each predictor 1), a whole simplex is read too, and
    a value for a parameter with a formula makes that parameter constant. Without, a simplex is skipped.
    """
    if not values:
        return {}
    rest, result = dict(values), {}
    for name, block in layout.blocks.items():
        entries = block.entries_of(values)
        rest = {key: value for key, value in rest.items() if key != name and key not in entries}
        if not isinstance(block, SimplexBlock):
            rest |= entries
        elif entries and constants is not None:
            span = layout.spans[name]
            logits = np.repeat(
                block.predictors(_completed(block, entries)), (span.stop - span.start) // len(block.formulas)
            )
            result |= dict(enumerate(logits * constants[span], span.start))
    for entry in layout.entries:
        if constants is not None and entry.formula and entry.name in rest:
            link = _link(entry.name, rest.pop(entry.name), entry.block.constraint)
            result |= {position: link * constants[position] for position in entry.positions}
    for component in layout.effects.components:
        if own := {n: v for key, v in values.items() for n in _matching(key, component.spreads)}:
            result |= component.given(own)
    spreads = [name for component in layout.effects.components for name in component.spreads]
    for pattern, value in rest.items():
        for name in [] if _matching(pattern, spreads) else matching(layout, pattern):
            position, constraint = find(layout, name)
            result[position] = _link(name, value, constraint)
    return result


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if pattern in (name, re.sub(r"\[[^]]*\]", "", name, count=1))]


def _link(name: str, value: Any, constraint: Constraint) -> float:
    try:
        with np.errstate(all="ignore"):
            link = float(constraint.unconstrain(np.array(float(value))))
    except (TypeError, ValueError):
        link = np.nan
    if isinstance(constraint, Unit) and np.isinf(link):  # 0 or 1, as nearly as leaves the derivatives finite
        return math.copysign(30, link)
    if not np.isfinite(link):
        raise InputError(f"{name} must be {constraint.description}, not {value}.")
    return link


def _completed(block: SimplexBlock, entries: Mapping[str, float]) -> np.ndarray:
    """The given probabilities, with what is left of each row spread over its other entries."""
    pins = block.pinning(entries).pins
    left = (1 - np.nansum(pins, -1, keepdims=True)) / np.maximum(np.isnan(pins).sum(-1, keepdims=True), 1)
    return np.where(np.isnan(pins), np.maximum(left, 0), pins)
