"""Each state in words and units, from the rows that are decoded as it."""

import cmath
import math
from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np

from movejax.fitting.description.decoded import Decoded, Variable
from movejax.fitting.description.measures import distance, duration, number, percent, speed, state_name

# Median steps that differ by less than this factor are not called fast and slow.
CONTRAST = 1.5


class Portrait(NamedTuple):
    label: Hashable
    name: str
    character: str  # a few words, such as "fast and straight"
    share: float
    facts: dict[str, str]


def portraits(decoded: Decoded, jittery: Collection[int | None] = ()) -> list[Portrait]:
    states = range(len(decoded.labels))
    facts: list[dict[str, str]] = [{} for _ in states]
    words: list[list[str]] = [[] for _ in states]
    for position, variable in enumerate(decoded.variables.values()):
        is_geometry = decoded.moves and variable.name in _GEOMETRY
        title, describe = (
            _GEOMETRY[variable.name] if is_geometry else (variable.name, _BY_KIND[variable.kind])
        )
        for state, (word, fact) in enumerate(describe(decoded, variable)):
            facts[state][title] = fact
            words[state] += [word] if word and (is_geometry or position < 2) else []
    counts = np.bincount(decoded.bouts.state, minlength=len(states))
    lengths = np.bincount(decoded.bouts.state, decoded.bouts.length, len(states))
    for state, count in enumerate(counts):
        mean = f", of {duration(lengths[state] / count, decoded)} on average" if count else ""
        facts[state]["Bouts"] = f"{count:,}{mean}"
    result = []
    for state, label in enumerate(decoded.labels):
        character = "jitter around one spot" if state in jittery else " and ".join(words[state])
        if decoded.probabilities[state] @ decoded.seen < 0.5:
            character, facts[state] = "not used", {}
        result.append(Portrait(label, state_name(label), character, decoded.shares[state], facts[state]))
    return result


def _ranked(values: np.ndarray, low: str, middle: str, high: str) -> list[str]:
    """By thirds of the order; nothing for an empty state, or if all are equal."""
    levels = np.unique(values[~np.isnan(values)])
    places = np.searchsorted(levels, values) / max(len(levels) - 1, 1)
    words = [low if place < 0.3 else high if place > 0.7 else middle for place in places]
    return [word if len(levels) > 1 and place <= 1 else "" for word, place in zip(words, places, strict=True)]


def _steps(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    quartiles = decoded.quantiles(variable.values, [0.25, 0.5, 0.75])
    medians = quartiles[:, 1]
    words = _ranked(medians, "slow", "moderate", "fast")
    contrasts = np.nanmax(medians) > CONTRAST * np.nanmin(medians)
    described = []
    for word, (low, median, high) in zip(words, quartiles, strict=True):
        pace = f", or {speed(median, decoded)}" if speed(median, decoded) else ""
        spread = f"half from {distance(low, decoded)} to {distance(high, decoded)}"
        described.append((word * bool(contrasts), f"typically {distance(median, decoded)}{pace} ({spread})"))
    return described


def _turns(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    sizes = np.degrees(decoded.quantiles(np.abs(variable.values), [0.5])[:, 0])
    return [
        (_course(mean), f"typically {size:.0f}°" if np.isfinite(size) else "none")
        for mean, size in zip(decoded.means(np.exp(1j * variable.values)), sizes, strict=True)
    ]


def _course(mean: complex) -> str:
    """From the mean of the turns as unit vectors."""
    if cmath.isnan(mean):
        return ""
    if abs(mean.imag) > max(0.3, abs(mean.real)):
        return f"circling to the {'left' if mean.imag > 0 else 'right'}"
    limits = {0.7: "straight", 0.35: "fairly straight", -0.3: "winding", -2: "back and forth"}
    return next(word for limit, word in limits.items() if mean.real > limit)


def _numbers(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    quartiles = decoded.quantiles(variable.values, [0.25, 0.5, 0.75])
    words = _ranked(quartiles[:, 1], "low", "medium", "high")
    return [
        (
            word and f"{word} {variable.name}",
            f"typically {number(median)} (half from {number(low)} to {number(high)})",
        )
        for word, (low, median, high) in zip(words, quartiles, strict=True)
    ]


def _counts(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    means = decoded.means(variable.values)
    return [
        (word and f"{word} {variable.name}", f"{number(mean)} on average")
        for word, mean in zip(_ranked(means, "low", "medium", "high"), means, strict=True)
    ]


def _angles(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    return [
        ("", f"around {number(math.degrees(cmath.phase(mean)))}°" if abs(mean) > 0.2 else "any direction")
        for mean in decoded.means(np.exp(1j * variable.values))
    ]


def _categories(decoded: Decoded, variable: Variable) -> list[tuple[str, str]]:
    known = ~np.isnan(variable.values)
    described = []
    for weights in decoded.probabilities:
        totals = np.bincount(variable.values[known].astype(int), weights[known] + 1e-300)
        commonest = variable.categories[int(totals.argmax())]
        described.append(
            (f"mostly {commonest}", f"{commonest} in {percent(totals.max() / totals.sum())} of rows")
        )
    return described


_BY_KIND = {"number": _numbers, "count": _counts, "angle": _angles, "category": _categories}
_GEOMETRY = {"step": ("Step", _steps), "turn": ("Turn", _turns)}
