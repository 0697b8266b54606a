"""Forests and boosted trees as plain arrays, which predict without scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.distributions.special import scipy_special
from movejax.inference.compiling import compiled

BLOCK = 1024  # steps that descend a tree together, and stay in cache
FEWEST_NODES = 2**16  # with the next two, what arrays are padded to, so that models share compiled code
TREE_MULTIPLE, COLUMN_MULTIPLE = 2048, 64


@dataclass(frozen=True)
class Trees:
    """The nodes of all the trees, end to end. The values of the leaves that a step reaches are added up."""

    column: np.ndarray  # [nodes]
    threshold: np.ndarray  # [nodes]; a step above it goes to the second child
    children: np.ndarray  # [nodes, 2]; a leaf is its own child
    values: np.ndarray  # [classes, nodes]
    roots: np.ndarray  # [trees]
    depths: np.ndarray  # [trees]
    baseline: np.ndarray | None  # [classes], if the sum is of logits and not of probabilities

    @classmethod
    def of_forest(cls, forest: Any) -> Self:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        return cls._joined(trees, [tree.value[:, 0] / len(trees) for tree in trees], None)

    @classmethod
    def of_boosting(cls, boosting: Any) -> Self:
        """With two classes, each round has one tree, for the second."""
        classes, width = len(boosting.classes_), boosting.estimators_.shape[1]
        trees = [estimator.tree_ for estimator in boosting.estimators_.ravel()]
        targets = boosting.learning_rate * np.eye(classes)[-width:]
        values = [tree.value[:, 0] * targets[at % width] for at, tree in enumerate(trees)]
        return cls._joined(trees, values, np.log(boosting.init_.class_prior_))

    @classmethod
    def _joined(cls, trees: Sequence[Any], values: Sequence[np.ndarray], baseline: np.ndarray | None) -> Self:
        def of_all(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = np.array([tree.node_count for tree in trees])
        roots, leaf = np.cumsum(sizes) - sizes, of_all("children_left") < 0
        children = np.array([of_all("children_left"), of_all("children_right")]) + np.repeat(roots, sizes)
        # Features are single precision, so a threshold that is rounded down splits them the same way.
        exact = of_all("threshold")
        near = exact.astype(np.float32)
        return cls(
            np.where(leaf, 0, of_all("feature")).astype(np.int32),
            np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near),
            np.where(leaf, np.arange(len(leaf)), children).T.astype(np.int32, order="C"),
            (np.concatenate(values).T * leaf).astype(np.float32, order="C"),
            roots.astype(np.int32),
            np.array([tree.max_depth for tree in trees], np.int32),
            baseline,
        )

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """[classes, steps], from [columns, steps]."""
        run, count, sums = compiled(_sum_of_leaves), features.shape[1], []
        for at in range(0, count, BLOCK):
            block = np.zeros((len(features) + -len(features) % COLUMN_MULTIPLE, BLOCK), np.float32)
            block[: len(features), : count - at] = features[:, at : at + BLOCK]
            sums.append(np.asarray(run(block.ravel(), *self._padded)))
        total = np.hstack(sums)[:, :count].astype(float)
        return total if self.baseline is None else scipy_special().softmax(total + self.baseline[:, None], 0)

    @cached_property
    def _padded(self) -> list[Array]:
        size = max(FEWEST_NODES, 1 << len(self.column).bit_length())
        trees = len(self.roots) + -len(self.roots) % TREE_MULTIPLE
        series = self.column, self.threshold, self.children.ravel(), self.values, self.roots, self.depths
        padded = [
            np.pad(own, [(0, 0)] * (own.ndim - 1) + [(0, length - own.shape[-1])])
            for own, length in zip(series, (size, size, 2 * size, size, trees, trees), strict=True)
        ]
        return jax.device_put([*padded, np.int32(len(self.roots))])


def _sum_of_leaves(
    block: Array,
    column: Array,
    threshold: Array,
    children: Array,
    values: Array,
    roots: Array,
    depths: Array,
    trees: Array,
) -> Array:
    steps = jnp.arange(BLOCK, dtype=jnp.int32)

    def descend(_: Array, node: Array) -> Array:
        value = block.take(column.take(node, mode="clip") * BLOCK + steps, mode="clip")
        return children.take(2 * node + (value > threshold.take(node, mode="clip")), mode="clip")

    def add_tree(tree: Array, total: Array) -> Array:
        leaf = lax.fori_loop(0, depths[tree], descend, jnp.full(BLOCK, roots[tree]))
        return total + jnp.stack([own.take(leaf, mode="clip") for own in values])

    return lax.fori_loop(0, trees, add_tree, jnp.zeros((len(values), BLOCK), jnp.float32))
