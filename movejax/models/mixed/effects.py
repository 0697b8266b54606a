"""Where random effects and their scales lie in the vector of coefficients, and what they add to predictors.

A term's coefficients are `root @ z`, with z standard normal and `root` upper triangular. The entries of
`root` are ordinary coefficients, of either sign, so a variance of zero is an optimum like any other.
The z's follow all other coefficients. A vector without them stands for the population.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.constraints import Constraint, Positive
from movejax.kernels.algebra import add_all
from movejax.kernels.lanes import stored
from movejax.models.formulas.design import INTERCEPT
from movejax.models.formulas.groupings import Grouping, level_column
from movejax.models.formulas.random_syntax import Grouped, Smooth
from movejax.models.formulas.splines import Spline
from movejax.tracks.wording import listed

TINY = 1e-150  # keeps the logarithm of a vanishing variance finite


class Deviation(Positive):
    description = "0 or more"

    def constrain(self, link: Any) -> Any:
        return super().constrain(link) * (link > np.log(2 * TINY))


class Correlation(Constraint):
    description = "between -1 and 1"
    has_boundary = True

    def constrain(self, link: Any) -> Any:
        return link.__array_namespace__().tanh(link)

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.arctanh(value)

    def slope(self, link: np.ndarray) -> np.ndarray:
        return 1 - np.tanh(link) ** 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Joined:
    """Stands in for the coefficients followed by the z's.

    Unlike one array, it lets JAX see that the z's leave most parameters alone, and skip those derivatives.
    """

    coefficients: Array
    noise: Array

    def __len__(self) -> int:
        return len(self.coefficients) + len(self.noise)

    def __getitem__(self, at: int | slice) -> Array:
        size = len(self.coefficients)
        if isinstance(at, slice) and at.start >= size:
            return self.noise[at.start - size : at.stop - size]
        return self.coefficients[at]


class Extent(NamedTuple):
    """A random term as the data make it."""

    term: Grouped | Smooth
    columns: tuple[str, ...]
    levels: int  # 1 for a smooth

    @classmethod
    def of(cls, coding: Grouping | Spline) -> "Extent":
        if isinstance(coding, Spline):
            return cls(coding.term, coding.columns, 1)
        return cls(coding.term, coding.slopes.columns, len(coding.levels))

    @property
    def factor(self) -> str | None:
        return ":".join(self.term.by) if isinstance(self.term, Grouped) else None

    @property
    def scaled(self) -> tuple[str, ...]:
        """What has a standard deviation of its own."""
        return self.columns if self.factor else (self.term.label,)

    @property
    def design_columns(self) -> tuple[str, ...]:
        return (*self.columns, level_column(self.term)) if isinstance(self.term, Grouped) else self.columns


class Component(NamedTuple):
    """One random term in the formula of one entry."""

    entry: str
    block: str
    index: int  # of the entry in its block
    extent: Extent
    scales: range  # the positions of its root's upper triangle, by rows
    noise: range  # those of its z's, shaped [columns, levels]

    def name(self, kind: str, *columns: str) -> str:
        factor = self.extent.factor
        return f"{self.entry}.{kind}({','.join(columns)}{f'|{factor}' if factor else ''})"

    @property
    def scale_names(self) -> list[str]:
        if len(self.scales) == 1:
            return list(self.spreads)
        return [self.name("root", *pair) for pair in combinations_with_replacement(self.extent.scaled, 2)]

    @property
    def spreads(self) -> dict[str, Constraint]:
        """The standard deviations, then the correlations."""
        scaled = self.extent.scaled
        correlations = {self.name("cor", *pair): Correlation() for pair in combinations(scaled, 2)}
        return {self.name("sd", column): Deviation() for column in scaled} | correlations

    @property
    def root_columns(self) -> list[np.ndarray]:
        """The positions of each column of the root, down to its diagonal."""
        _, columns = np.triu_indices(len(self.extent.scaled))
        return [np.array(self.scales)[columns == column] for column in range(len(self.extent.scaled))]

    def root(self, coefficients: Any) -> list[list[Any]]:
        """Each row from its diagonal on."""
        positions, width = iter(self.scales), len(self.extent.scaled)
        return [[coefficients[next(positions)] for _ in range(row, width)] for row in range(width)]

    def values(self, coefficients: Any) -> Any:
        """For each column, its coefficient at each level, in the user's units."""
        noise = coefficients[self.noise.start : self.noise.stop].reshape(-1, self.extent.levels)
        if len(self.scales) == 1:
            return coefficients[self.scales[0]] * noise
        return [
            add_all(weight * own for weight, own in zip(weights, noise[row:], strict=True))
            for row, weights in enumerate(self.root(coefficients))
        ]

    def predictor(self, coefficients: Array, design: Array, names: Sequence[str]) -> Array:
        """`names` are those of the design's rows."""
        values, (term, columns, _) = self.values(coefficients), self.extent
        if isinstance(term, Smooth):
            first = names.index(columns[0])
            return values[:, 0] @ design[first : first + len(columns)]
        codes = design[names.index(level_column(term))].astype(jnp.int32)
        return add_all(
            _by_row(own, codes) * (1 if name == INTERCEPT else design[names.index(name)])
            for own, name in zip(values, columns, strict=True)
        )

    def reported(self, coefficients: Array) -> list[Array]:
        """`spreads` on their link scales."""
        rows = [jnp.stack(row) for row in self.root(coefficients)]
        sds = [jnp.sqrt((row**2).sum() + TINY**2) for row in rows]
        correlations = [
            (rows[a][b - a :] * rows[b]).sum() / (sds[a] * sds[b])
            for a, b in combinations(range(len(rows)), 2)
        ]
        return [*map(jnp.log, sds), *(jnp.arctanh(own * (1 - 1e-15)) for own in correlations)]

    def given(self, values: Mapping[str, Any]) -> dict[int, float]:
        """The root by position, from standard deviations and correlations; the latter default to 0."""
        width = len(self.extent.scaled)
        sds = [*self.spreads][:width]
        if lacking := [name for name in sds if name not in values]:
            raise InputError(
                f"Correlated effects take their values together, so give {listed(lacking)} too. "
                "To set one alone, make them independent: (1 + x || id)."
            )
        try:
            numbers = np.array([float(values.get(name, 0)) for name in self.spreads])
            upper = np.eye(width) / 2
            upper[np.triu_indices(width, 1)] = numbers[width:]
            root = numbers[:width, None] * np.linalg.cholesky((upper + upper.T)[::-1, ::-1])[::-1, ::-1]
        except (TypeError, ValueError):
            root = numbers = np.full(1, np.nan)
        if not (np.isfinite(root).all() and (numbers[:width] >= 0).all()):
            raise InputError(
                f"{listed(self.spreads)} must be standard deviations of 0 or more, and correlations that "
                "can hold together, between -1 and 1."
            )
        return dict(zip(self.scales, root[np.triu_indices(width)], strict=True))


class Effects:
    """The components of a model. Their scales begin at `first`, and their z's follow.

    Args:
        owners: The name, block and index of an entry, with one of its random terms.
    """

    def __init__(self, owners: Iterable[tuple[str, str, int, Extent]], first: int) -> None:
        owners = list(owners)
        widths = [len(extent.scaled) for *_, extent in owners]
        scales = _runs(first, [width * (width + 1) // 2 for width in widths])
        self.scales = range(first, scales[-1].stop if scales else first)
        noise = _runs(self.scales.stop, [len(extent.columns) * extent.levels for *_, extent in owners])
        self.size = sum(map(len, noise))
        self.components = [Component(*owner, *at) for owner, *at in zip(owners, scales, noise, strict=True)]
        self.blocks = {component.block for component in self.components}
        names = [name for component in self.components for name in component.spreads]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"Two terms of one formula both have {twice[0]}. "
                "Write (1 + x | id), or (1 | id) + (0 + x | id)."
            )

    def reported(self, coefficients: Array) -> list[Array]:
        return [link[None] for component in self.components for link in component.reported(coefficients)]

    def positive(self, coefficients: np.ndarray) -> np.ndarray:
        """The same effects, from roots with no negative number on their diagonals."""
        result = coefficients.copy()
        for component in self.components:
            noise = np.reshape(component.noise, (len(component.root_columns), -1))
            for positions, own in zip(component.root_columns, noise, strict=True):
                result[np.append(positions, own)] *= np.copysign(1, coefficients[positions[-1]])
        return result

    def permuted(self, coefficients: np.ndarray, sources: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """Scales and z's with entry `sources[block][i]` as entry i; None if their terms differ."""
        result = coefficients.copy()
        by_place = {(own.block, own.index, own.extent): own for own in self.components}
        for (block, index, extent), target in by_place.items():
            if (source := by_place.get((block, sources[block][index], extent))) is None:
                return None
            result[target.scales] = coefficients[source.scales]
            if len(coefficients) > self.scales.stop:
                result[target.noise] = coefficients[source.noise]
        return result[self.scales.start :]


def _by_row(values: Array, codes: Array) -> Array:
    """A code past the last level gives 0. Stored, since XLA does not vectorise what it fuses to a gather."""
    padded = jnp.append(values, 0).at[codes]
    return stored(codes[0] >= 0, lambda: padded.get(mode="promise_in_bounds", wrap_negative_indices=False))


def _runs(first: int, lengths: Sequence[int]) -> list[range]:
    ends = np.cumsum([first, *lengths]).tolist()
    return list(map(range, ends, ends[1:]))
