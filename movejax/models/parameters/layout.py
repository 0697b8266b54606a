"""Where each block's coefficients lie in one vector, what they are called, and how they give values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.constraints import Constraint, angle, real
from movejax.kernels.algebra import add_all
from movejax.models.formulas.design import INTERCEPT
from movejax.models.formulas.syntax import parse
from movejax.models.mixed.effects import Effects, Extent
from movejax.models.parameters.blocks import Block, SimplexBlock
from movejax.models.parameters.computed import ComputedBlock

Values = Mapping[str, Array]  # by block, shaped [*block.shape, rows or 1]
Terms = tuple[tuple[str, tuple[str, ...]], ...]  # each formula with the names of its columns

MOST_UNROLLED = 16


class Entry(NamedTuple):
    """One estimated parameter of one state, or one logit of a simplex."""

    block: Block
    name: str
    formula: str | None
    positions: list[int]  # of its coefficients, in the order of the formula's columns


class Quantity(NamedTuple):
    """A named number, and where its link-scale value lies in a vector."""

    position: int
    constraint: Constraint


class Layout:
    """A block holds a matrix of entries by terms. Terms that an entry's formula lacks stay zero.

    The scales of random terms come after the blocks. The effects themselves lie beyond `size`.
    """

    def __init__(self, blocks: tuple[Block, ...], terms: Terms, extents: tuple[Extent, ...] = ()) -> None:
        self._arguments = blocks, terms, extents
        self.blocks = {block.name: block for block in blocks}
        columns_of: dict[str | None, tuple[str, ...]] = {None: (INTERCEPT,), **dict(terms)}
        columns = _union([*columns_of.values(), *(extent.design_columns for extent in extents)])
        self.design_columns = [column for column in columns if column != INTERCEPT]
        self._columns = {b.name: _union(columns_of[formula] for formula in b.formulas) for b in blocks}
        self.spans: dict[str, slice] = {}
        self.size = 0
        self.entries: list[Entry] = []
        self.coefficients: dict[str, Quantity] = {}
        for block in blocks:
            self._add(block, columns_of)
        self.effects = self._add_effects({extent.term: extent for extent in extents})
        self.unused = sorted({*range(self.size)} - {c.position for c in self.coefficients.values()})
        self._constant_simplexes = [b for b in blocks if isinstance(b, SimplexBlock) and not b.varies]
        self.estimates = self._list_estimates()
        self.owners = np.repeat(
            np.arange(sum(len(b.formulas) for b in blocks)),
            [len(self._columns[b.name]) for b in blocks for _ in b.formulas],
        )

    def __reduce__(self) -> tuple:
        """A copy from another process becomes the shared object, so that it compiles nothing again."""
        return _shared, self._arguments

    def with_levels(self, levels: Mapping[str | None, int]) -> "Layout":
        """The same, with so many levels of each factor."""
        blocks, terms, extents = self._arguments
        return layout_of(
            blocks, terms, tuple(own._replace(levels=levels.get(own.factor, 1)) for own in extents)
        )

    def _add(self, block: Block, columns_of: Mapping[str | None, tuple[str, ...]]) -> None:
        columns, first = self._columns[block.name], self.size
        self.size += len(block.formulas) * len(columns)
        self.spans[block.name] = slice(first, self.size)
        is_simplex = isinstance(block, SimplexBlock)
        for index, (subscript, formula) in enumerate(zip(block.subscripts, block.formulas, strict=True)):
            if is_simplex and not (block.free & ~block.reference).flat[index]:
                continue
            name = (block.coefficient_name if is_simplex else block.name) + subscript
            positions = [first + index * len(columns) + columns.index(c) for c in columns_of[formula]]
            self.entries.append(Entry(block, name, formula, positions))
            for column, position in zip(columns_of[formula], positions, strict=True):
                if formula is None and not is_simplex:
                    self.coefficients[name] = Quantity(position, block.constraint)
                else:
                    wraps = block.constraint == angle and column == INTERCEPT
                    self.coefficients[f"{name}.{column}"] = Quantity(position, angle if wraps else real)

    def _add_effects(self, extents: Mapping[Any, Extent]) -> Effects:
        owners = [
            (name, block.name, self._index(block, positions[0]), extents[term])
            for block, name, formula, positions in self.entries
            for term in (parse(formula).random if formula else ())
        ]
        effects = Effects(owners, self.size)
        self.size = effects.scales.stop
        for component in effects.components:
            for name, position in zip(component.scale_names, component.scales, strict=True):
                self.coefficients[name] = Quantity(position, real)
        return effects

    def _index(self, block: Block, position: int) -> int:
        """Of the entry that a coefficient belongs to."""
        return (position - self.spans[block.name].start) // len(self._columns[block.name])

    def _list_estimates(self) -> dict[str, Quantity]:
        """Positions are in the result of `reported`."""
        estimates, position = {}, self.size
        for name, block in self.blocks.items():
            if isinstance(block, SimplexBlock) and not block.varies:
                for entry, varies in zip(block.entry_names, _estimated(block).flat, strict=True):
                    if varies:
                        estimates[entry] = Quantity(position, block.constraint)
                    position += 1
            else:
                span = range(self.size)[self.spans[name]]
                estimates |= {key: own for key, own in self.coefficients.items() if own.position in span}
        for component in self.effects.components:
            for name, constraint in component.spreads.items():
                estimates[name] = Quantity(position, constraint)
                position += 1
        return estimates

    def predictors(self, block: Block, coefficients: Array, design: Array | None) -> Array:
        if isinstance(block, ComputedBlock) and (design is not None or not block.varies):
            inputs = (self.blocks[name] for name in block.function.inputs)
            values = {own.name: own.values(self.predictors(own, coefficients, design)) for own in inputs}
            return block.computed(
                values, {} if design is None else dict(zip(self.design_columns, design, strict=True))
            )
        if design is not None and self._has_effects(block, coefficients):
            return block.stacked(self._by_entry(block, coefficients, design))
        columns = self._columns[block.name]
        matrix = coefficients[self.spans[block.name]].reshape(*block.shape, len(columns))
        return matrix if design is None or not block.varies else self._combined(matrix, columns, design)

    def values(self, coefficients: Array, design: Array | None) -> Values:
        return {
            name: block.values_by_entry(self._by_entry(block, coefficients, design))
            if design is not None and self._has_effects(block, coefficients)
            else block.values(self.predictors(block, coefficients, design))
            for name, block in self.blocks.items()
        }

    def _has_effects(self, block: Block, coefficients: Array) -> bool:
        return len(coefficients) > self.size and block.name in self.effects.blocks

    def _combined(self, matrix: Array, columns: Sequence[str], design: Array) -> Array:
        if list(columns) == [INTERCEPT]:
            return matrix
        rows = [
            jnp.ones_like(design[0]) if c == INTERCEPT else design[self.design_columns.index(c)]
            for c in columns
        ]
        if len(columns) > MOST_UNROLLED:
            return matrix @ jnp.stack(rows)
        return add_all(matrix[..., index : index + 1] * row for index, row in enumerate(rows))

    def _by_entry(self, block: Block, coefficients: Array, design: Array) -> list[Array]:
        """Each entry's predictor with its random effects. Kept apart, they are cheaper to differentiate."""
        columns = self._columns[block.name]
        matrix = coefficients[self.spans[block.name]].reshape(-1, len(columns))
        predictors = [jnp.zeros(1) for _ in block.formulas]
        for entry in self.entries:
            if entry.block.name == block.name:
                index = self._index(block, entry.positions[0])
                predictors[index] = self._combined(matrix[index], columns, design)
        for component in self.effects.components:
            if component.block == block.name:
                predictors[component.index] += component.predictor(coefficients, design, self.design_columns)
        return predictors

    def reported(self, coefficients: Array) -> Array:
        """The coefficients, the logit of each probability that has no formula, and the effects' spreads."""
        logits = [b.links(self.predictors(b, coefficients, None)).ravel() for b in self._constant_simplexes]
        return jnp.concatenate([coefficients[: self.size], *logits, *self.effects.reported(coefficients)])

    def flatten(self, values: Mapping[str, Any]) -> np.ndarray:
        """For each coefficient, the predictor of its entry at these values; not finite if out of range."""
        return self.flatten_each([values])[0]

    def flatten_each(self, values: Sequence[Mapping[str, Any]]) -> np.ndarray:
        with np.errstate(all="ignore"):
            links = [
                block.predictors(np.array([own[name] for own in values], float)).reshape(len(values), -1)
                for name, block in self.blocks.items()
            ]
        flat = np.zeros((len(values), self.size))
        flat[:, : len(self.owners)] = np.concatenate(links, 1).take(self.owners, 1)
        return flat

    def permuted(self, coefficients: np.ndarray, order: np.ndarray) -> np.ndarray | None:
        """With state `order[k]` as state k, or None if a block tells those states apart."""
        result, sources = np.empty_like(coefficients), {}
        for name, block in self.blocks.items():
            picks = []
            for axis in block.axes:
                own = axis.states or ()
                if {*order[list(own)].tolist()} != {*own}:
                    return None
                picks.append([own.index(order[state]) for state in own] or range(len(axis.labels)))
            grid = np.ix_(*picks)
            matrix = coefficients[self.spans[name]].reshape(*block.shape, -1)[grid]
            if isinstance(block, SimplexBlock):
                if not np.array_equal(block.pins[grid], block.pins, equal_nan=True):
                    return None
                matrix = np.moveaxis(block.centred(np.moveaxis(matrix, -1, 0)), 0, -1)
            result[self.spans[name]] = matrix.ravel()
            if name in self.effects.blocks:
                sources[name] = np.arange(len(block.formulas)).reshape(block.shape)[grid].ravel()
        if sources:
            if (effects := self.effects.permuted(coefficients, sources)) is None:
                return None
            result[self.effects.scales.start :] = effects
        return result

    def revived(self, coefficients: np.ndarray, share: float) -> Iterator[np.ndarray]:
        """For each free probability that has all but vanished, the coefficients that give it this share."""
        for name, block in self.blocks.items():
            if isinstance(block, SimplexBlock) and self._columns[name] == [INTERCEPT]:
                logits = np.where(block.free, coefficients[self.spans[name]].reshape(block.shape), -np.inf)
                least = np.logaddexp.reduce(logits, -1, keepdims=True) + np.log(share)
                for entry in np.flatnonzero(block.free & (logits < least - 7)):
                    raised = np.where(np.arange(logits.size).reshape(block.shape) == entry, least, logits)
                    result = coefficients.copy()
                    result[self.spans[name]] = block.centred(np.where(block.free, raised, 0)).ravel()
                    yield result


layout_of = lru_cache(maxsize=256)(Layout)  # equal structures get the same object, and so share compiled code


def _shared(*arguments: Any) -> Layout:
    return layout_of(*arguments)


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _estimated(block: SimplexBlock) -> np.ndarray:
    return block.free & (block.free.sum(-1, keepdims=True) > 1)
