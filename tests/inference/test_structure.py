"""Structured algebra and the detection of structure, against dense matrices."""

import jax
import numpy as np
import pytest
from scipy import sparse

from movejax.inference.laplace.sparsity import arrange, holds, interactions, significant
from movejax.inference.laplace.structure import Structure


def matrix_with(mask, seed=0):
    entries = np.random.default_rng(seed).uniform(0.2, 1, mask.shape)
    entries = (entries + entries.T) * mask
    return entries + np.diag(entries.sum(1) + 1)


def pattern(size, near):
    return near(*np.indices((size, size)))


RAGGED_BANDS = Structure.of(np.append(np.arange(15), -1).reshape(2, 8).T, [15, 16, 17], 2)
ALGEBRA = {
    "bands with a border": (
        RAGGED_BANDS,
        pattern(18, lambda i, j: ((abs(i - j) <= 2) & (i // 8 == j // 8)) | (np.maximum(i, j) >= 15)),
    ),
    "groups": (Structure.of(np.arange(12).reshape(3, 4)), pattern(12, lambda i, j: i % 4 == j % 4)),
    "dense": (Structure.of((), range(70)), np.ones((70, 70), bool)),
}


@jax.jit
def algebra(structure, hessian, vector):
    factor, log_determinant = structure.factorise(structure.probes() @ hessian)
    weights, variances = structure.weights(factor)
    return factor, log_determinant, structure.solve(factor, vector), variances, weights.T @ structure.probes()


@pytest.mark.parametrize("name", ALGEBRA)
def test_algebra_equals_that_of_dense_matrices(name):
    structure, mask = ALGEBRA[name]
    hessian, vector = matrix_with(mask), np.arange(len(mask), dtype=float)
    factor, log_determinant, solved, variances, derivative = algebra(structure, hessian, vector)
    inverse, derivative = np.linalg.inv(hessian), np.asarray(derivative)
    assert log_determinant == pytest.approx(np.linalg.slogdet(hessian)[1], abs=1e-10)
    np.testing.assert_allclose(solved, inverse @ vector, atol=1e-12)
    np.testing.assert_allclose(variances, np.diag(inverse), atol=1e-12)
    np.testing.assert_allclose((derivative + derivative.T) / 2 * mask, inverse * mask, atol=1e-12)
    draws = np.asarray(jax.jit(jax.vmap(structure.unwhiten, (None, 0)))(factor.root(), np.eye(len(mask))))
    np.testing.assert_allclose(draws.T @ draws, inverse, atol=1e-12)


@pytest.mark.parametrize("name", ALGEBRA)
def test_an_indefinite_hessian_has_no_determinant_and_still_leads_downhill(name):
    structure, mask = ALGEBRA[name]
    hessian = matrix_with(mask)
    hessian[[1, -1], [1, -1]] *= -1
    for vector in np.linalg.eigh(hessian)[1].T[:3]:
        _, log_determinant, solved, _, _ = algebra(structure, hessian, vector)
        assert np.isnan(log_determinant)
        assert np.asarray(solved) @ vector > 0


def detected(hessian):
    products = []
    found = interactions(lambda vector: products.append(None) or hessian @ vector, hessian.shape[0])
    return found, len(products)


@pytest.mark.parametrize(
    ("near", "most_probes"),
    [
        (lambda i, j: i == j, 1),
        (lambda i, j: i // 3 == j // 3, 3),
        (lambda i, j: abs(i - j) <= 1, 3),
        (lambda i, j: abs(i // 2 - j // 2) <= 2, 15),
        (lambda i, j: (i // 2 == j // 2) | (np.maximum(i, j) >= 590), 12),
        (lambda i, j: (abs(i - j) <= 1) | (abs(i - j) == 599), 5),
        (lambda i, j: (i == j) | ((np.maximum(i, j) < 300) & (abs(i - j) == 1)), 3),
        (lambda i, j: i >= 0, 600),
    ],
    ids=["independent", "groups", "chain", "second order", "arrow", "ring", "ragged", "dense"],
)
def test_structure_is_found_in_any_order_and_any_units(near, most_probes):
    rng = np.random.default_rng(1)
    order, units = rng.permutation(600), 10 ** rng.uniform(-1.5, 1.5, 600)
    mask = pattern(600, near)[np.ix_(order, order)]
    hessian = matrix_with(mask) * units * units[:, None]
    found, products = detected(hessian)
    links = significant(found)
    np.testing.assert_array_equal(links.toarray(), mask & ~np.eye(600, dtype=bool))
    structure = arrange(links)
    assert holds(structure, links)
    assert (
        min(len(structure.local), 2 * structure.width + 1) + len(structure.shared) <= most_probes + mask.all()
    )
    assert products < 200 + 600 * mask.all()  # column by column would take 600


def test_a_long_chain_takes_as_few_products_as_a_short_one():
    found, products = detected(sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(50_000,) * 2))
    assert products < 30
    assert arrange(significant(found)).width == 1


def test_a_link_outside_a_structure_is_noticed():
    for link, inside in ((0, 2), True), ((0, 3), False), ((7, 8), False), ((0, 16), True):
        assert holds(RAGGED_BANDS, sparse.coo_array(([True], np.array(link)[:, None]), (18, 18))) == inside


def test_a_large_dense_matrix_is_refused_after_a_few_products():
    class Dense:
        shape = (20_000, 20_000)

        def __matmul__(self, vector):
            return vector + vector.sum()

    found, products = detected(Dense())
    assert found is None
    assert products < 50


@pytest.mark.parametrize("unit", [1e7, 1e9, 1e13, 1e-10])
def test_effects_in_other_units_hide_no_interactions(unit):
    rng = np.random.default_rng(0)
    animal, site = (np.eye(levels)[rng.integers(0, levels, 600)] for levels in (60, 7))
    design = np.hstack([animal, animal * rng.normal(size=(600, 1)), site])
    hessian, units = design.T @ design + np.eye(127), np.repeat([1, unit, 1], [60, 60, 7])
    found = interactions(lambda vector: units * (hessian @ (units * vector)), 127)
    np.testing.assert_allclose(found.toarray() / np.outer(units, units), hessian, atol=1e-9)
