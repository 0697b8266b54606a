"""Penalised cubic splines, as columns whose coefficients are independent and equally variable.

The penalty is the integrated squared second derivative. A normal distribution with that penalty as its
precision becomes a standard one in the right basis, so a smooth is one more random effect.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.formulas.design import Coding
from movejax.models.formulas.random_syntax import Smooth


@dataclass(frozen=True)
class Spline:
    """The penalised part of a smooth: in the training data it has no mean, and unless cyclic no trend.

    Its columns have a total mean square of 1 there, so their coefficients' sd is the size of the wiggles.
    """

    term: Smooth
    argument: Coding
    knots: np.ndarray
    values: np.ndarray  # [column, knot]

    @classmethod
    def learn(cls, term: Smooth, table: pd.DataFrame) -> tuple[Self, np.ndarray]:
        argument, columns = Coding.learn(term.formula, table)
        if len(columns) > 1 or argument.levels:
            raise InputError(
                f"{term.label} needs one column of numbers. For a factor, write (1 | {term.argument})."
            )
        x = columns[0]
        distinct = np.unique(x % term.period if term.period else x)
        distinct = distinct[np.diff(distinct, prepend=-np.inf) > 1e-9 * np.ptp(x)]
        if len(distinct) < 3:
            raise InputError(
                f"{term.label} needs at least 3 distinct values, and has {len(distinct)}. "
                f"Write {term.argument} as an ordinary term, or leave it out."
            )
        if term.period:
            knots = np.linspace(0, term.period, term.knots)
        else:
            knots = np.quantile(distinct, np.linspace(0, 1, min(term.knots, len(distinct))))
        values = _unit_penalty(knots, bool(term.period))
        curves = _through(knots, values, x, bool(term.period))
        free = [np.ones_like, *([] if term.period else [lambda at: (at - x.mean()) / x.std()])]
        for line in free:  # orthonormal in the data, and reproduced exactly by the spline
            share = curves @ line(x)[:, None] / len(x)
            values, curves = values - share * line(knots), curves - share * line(x)
        size = np.sqrt((curves**2).sum(0).mean())
        return cls(term, argument, knots, values / size), curves / size

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.term.label}[{number + 1}]" for number in range(len(self.values)))

    def apply(self, table: pd.DataFrame) -> np.ndarray:
        return _through(self.knots, self.values, self.argument.apply(table)[0], bool(self.term.period))


def _second_derivatives(knots: np.ndarray, cyclic: bool) -> tuple[np.ndarray, np.ndarray]:
    """The matrices in `gram @ f'' = bends @ f`, over the knots at which f'' is free.

    `gram` also gives the penalty, as f''ᵀ gram f''.
    """
    widths, points = np.diff(knots), np.eye(len(knots) - cyclic)
    left, right = points[: len(widths)], np.roll(points, -1, 0)[: len(widths)]
    slopes = (right - left) / widths[:, None]
    gram = ((left.T * widths) @ (2 * left + right) + (right.T * widths) @ (left + 2 * right)) / 6
    free = slice(None) if cyclic else slice(1, -1)
    return gram[free, free], ((left - right).T @ slopes)[free]


def _unit_penalty(knots: np.ndarray, cyclic: bool) -> np.ndarray:
    """Values at the knots of splines that are orthonormal under the penalty, and zero where it is blind."""
    gram, bends = _second_derivatives((knots - knots[0]) / np.ptp(knots), cyclic)
    free = slice(1, None) if cyclic else slice(1, -1)
    # By the penalty's root, since very uneven knots make the penalty itself singular to rounding.
    root = np.linalg.qr(np.linalg.solve(np.linalg.cholesky(gram), bends[:, free])).R
    return np.pad(np.linalg.inv(root.T * np.sign(np.diag(root))), ((0, 0), (1, 1)))


def _through(knots: np.ndarray, values: np.ndarray, x: np.ndarray, cyclic: bool) -> np.ndarray:
    """The splines through these values, at `x`. Beyond the knots they repeat, or go straight on."""
    gram, bends = _second_derivatives(knots, cyclic)
    second = np.linalg.solve(gram, bends @ values[:, : len(knots) - cyclic].T).T
    second = np.column_stack([second, second[:, 0]]) if cyclic else np.pad(second, ((0, 0), (1, 1)))
    x = x % knots[-1] if cyclic else x
    piece = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
    width = np.diff(knots)[piece]
    along = (x - knots[piece]) / width

    def part(knot: np.ndarray, weight: np.ndarray) -> np.ndarray:
        bend = np.where(weight < 0, -weight, weight**3 - weight) * width**2 / 6
        return values[:, knot] * weight + second[:, knot] * bend

    return part(piece, 1 - along) + part(piece + 1, along)
