"""Find which random effects interact from a few Hessian-vector products, and order them to suit."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from movejax.inference.laplace.structure import Structure

MOST_DENSE = 2000
MOST_NUMBERS = 30_000_000  # in the products with all the probes
FEW_BUCKETS = 10
NEGLIGIBLE = 1e-10  # relative to its row
UNEVEN = 1e6  # a ratio of diagonal entries
BALANCING_ROUNDS = 8


def interactions(product: Callable[[np.ndarray], np.ndarray], size: int) -> sparse.coo_array | None:
    """The entries of a symmetric matrix, known only through `product`. None if they are too many.

    Large entries hide small ones in their row, so very uneven ones are checked in balanced units.
    """
    found = _entries(product, size)
    if found is None or (diagonal := np.abs(found.diagonal())).max() <= UNEVEN * diagonal.min():
        return found
    units, sizes = np.ones(size), abs(found).tocsr()
    for _ in range(BALANCING_ROUNDS):
        sums = units * (sizes @ units)
        units /= np.sqrt(np.where(sums > 0, sums, 1))
    witness = units * np.random.default_rng(1).uniform(1, 2, size)
    if (np.abs(product(witness) - found @ witness) <= 100 * NEGLIGIBLE * (sizes @ witness)).all():
        return found
    found = _entries(lambda vector: units * product(units * vector), size)
    if found is not None:
        found.data /= units[found.row] * units[found.col]
    return found


def _entries(product: Callable[[np.ndarray], np.ndarray], size: int) -> sparse.coo_array | None:
    """The columns are dealt into ever more buckets. Where a row has one unknown entry in a bucket, weighting
    the columns by their rank multiplies that row's product by the entry's rank, which locates it. Dense rows
    are filled in by symmetry, and a random vector shows which rows are complete.
    """
    rng = np.random.default_rng(0)
    witness, weights = rng.uniform(1, 2, (2, size))
    target, found, buckets = product(witness), sparse.csr_array((size, size)), 1
    while True:
        scale = abs(found) @ witness
        unfinished = np.flatnonzero(np.abs(target - found @ witness) > NEGLIGIBLE * scale)
        if not len(unfinished):
            return found.tocoo()
        if buckets > FEW_BUCKETS:  # a few whole columns show how many it will take
            columns = (product(1.0 * (np.arange(size) == column)) for column in rng.choice(unfinished, 5))
            counts = [(np.abs(own) > NEGLIGIBLE * np.abs(own).max())[unfinished].sum() for own in columns]
            buckets = max(buckets, _prime_above(int(np.median(counts))))
        if buckets > 2 * MOST_DENSE or buckets * size > MOST_NUMBERS:
            return None
        # A bucket of two costs as much as its columns do.
        buckets = len(unfinished) if len(unfinished) <= 4 * buckets else buckets
        entries = []
        for bucket in range(buckets):
            columns, plain, ranked = unfinished[bucket::buckets], np.zeros(size), np.zeros(size)
            plain[columns], ranked[columns] = weights[columns], weights[columns] * np.arange(len(columns))
            sums = (product(plain) - found @ plain)[unfinished]
            moments = (product(ranked) - found @ ranked)[unfinished] if len(columns) > 1 else 0 * sums
            with np.errstate(all="ignore"):
                ranks = np.round(moments / sums)
                lone = (np.abs(moments / sums - ranks) < 1e-7) & (ranks >= 0) & (ranks < len(columns))
            lone &= np.abs(sums) > 1e-4 * NEGLIGIBLE * scale[unfinished]
            where = columns[ranks[lone].astype(int)]
            entries.append((sums[lone] / weights[where], unfinished[lone], where))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        new = sparse.csr_array((values, (rows, columns)), (size, size))
        found = found + new + new.T - new.T.multiply(new != 0)
        if buckets == len(unfinished):  # every column has been seen whole; what is left is rounding
            return found.tocoo()
        buckets = _prime_above(2 * buckets)


def significant(matrix: sparse.coo_array, threshold: float = 10 * NEGLIGIBLE) -> sparse.coo_array:
    """True off the diagonal where two effects interact by more than rounding."""
    roots = np.sqrt(np.abs(matrix.diagonal()))
    keep = (np.abs(matrix.data) > threshold * roots[matrix.row] * roots[matrix.col]) & (
        matrix.row != matrix.col
    )
    return sparse.coo_array((keep[keep], (matrix.row[keep], matrix.col[keep])), matrix.shape)


def arrange(links: sparse.coo_array | sparse.csr_array) -> Structure | None:
    """The cheapest structure that holds these links; None if even that is too large."""
    links, size = sparse.csr_array(links), links.shape[0]
    degrees = np.diff(links.indptr)
    # Effects with many more neighbours than the rest are candidates for being shared.
    ranks = np.ceil(np.log2(degrees + 1))
    splits = [ranks > rank for rank in np.unique(ranks) if (ranks > rank).sum() <= MOST_DENSE]
    options = [_in_lanes(links, shared) for shared in splits]
    options += [Structure.of((), np.arange(size))] if size <= MOST_DENSE else []
    return min((option for option in options if option is not None), key=_cost, default=None)


def holds(structure: Structure, links: sparse.coo_array) -> bool:
    """Whether all these links lie within the structure."""
    steps, lanes = np.divmod(structure.places, structure.local.shape[1])
    shared, one, other = structure.places >= structure.local.size, links.row, links.col
    near = (lanes[one] == lanes[other]) & (np.abs(steps[one] - steps[other]) <= structure.width)
    return bool((near | shared[one] | shared[other]).all())


def _in_lanes(links: sparse.csr_array, shared: np.ndarray) -> Structure | None:
    """The connected groups of the other effects as lanes; end to end, if their sizes differ widely."""
    rest = np.flatnonzero(~shared)
    graph = links[rest][:, rest] if shared.any() else links
    count, groups = csgraph.connected_components(graph, directed=False)
    pairs, sizes = graph.tocoo(), np.bincount(groups)
    in_lanes = count * sizes.max() <= 2 * len(rest)
    firsts = np.cumsum(sizes) - sizes if in_lanes else np.zeros(count, int)

    def laid_out(order: np.ndarray) -> tuple[int, np.ndarray]:
        steps = np.empty(len(rest), int)
        steps[order[np.argsort(groups[order], kind="stable")]] = np.arange(len(rest))
        return np.abs(steps[pairs.row] - steps[pairs.col]).max(initial=0), steps - firsts[groups]

    orders = np.arange(len(rest)), csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    width, steps = min(map(laid_out, orders), key=lambda layout: layout[0])
    local = np.full((steps.max() + 1, count if in_lanes else 1), -1)
    local[steps, groups * in_lanes] = rest
    probes = min(len(local), 2 * width + 1) + shared.sum()
    if probes * local.size > MOST_NUMBERS or probes > MOST_DENSE:
        return None
    return Structure.of(local, np.flatnonzero(shared), width)


def _cost(structure: Structure) -> float:
    """Roughly, of one Hessian: the probes, the elimination of the lanes, and that of the shared effects."""
    shared, width, local = len(structure.shared), structure.width, structure.local
    probes = min(len(local), 2 * width + 1) + shared
    return 100 * probes * len(structure.places) + local.size * (width + 1 + shared) ** 2 + shared**3 / 10


def _prime_above(number: int) -> int:
    """Neighbours at a regular stride then fall into different buckets."""
    return next(
        n for n in itertools.count(number + 1) if all(n % factor for factor in range(2, math.isqrt(n) + 1))
    )
