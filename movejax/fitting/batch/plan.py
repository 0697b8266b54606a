"""Which tracks share a padded length, and which go to a worker together."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import groupby

from movejax.kernels.lanes import padded_length
from movejax.models.problem import PREVIEW_ROWS

# A further bucket has to save this many padded rows. It compiles for longer, but only once.
BUCKET_ROWS = 600_000


def paddings(lengths: Mapping[Hashable, int]) -> dict[Hashable, int]:
    """The bucket of each track; 0 for one so long that its own length is worth compiling."""
    rungs = {
        rows: padded_length(rows, fine=True) for rows in {*lengths.values()} if 0 < rows < PREVIEW_ROWS / 2
    }
    counts = Counter(rungs[rows] for rows in lengths.values() if rows in rungs)
    tops = _cheapest_tops(sorted(counts.items()))
    bucket = {rung: min(top for top in tops if top >= rung) for rung in counts}
    sizes = Counter(bucket[rung] for rung in counts.elements())
    # A small bucket takes one of the usual few lengths, which is likelier to be compiled already.
    usual = {top: padded_length(top - 63) for top in tops}
    final = {top: max(top, usual[top]) if sizes[top] * top < BUCKET_ROWS / 2 else top for top in tops}
    return {name: final[bucket[rungs[rows]]] if rows in rungs else 0 for name, rows in lengths.items()}


def _cheapest_tops(counts: list[tuple[int, int]]) -> list[int]:
    """By dynamic programming over rising lengths, each with its number of tracks."""
    best: list[tuple[int, list[int]]] = [(0, [])]
    for last, (top, _) in enumerate(counts, 1):
        best.append(
            min(
                (cost + BUCKET_ROWS + top * sum(count for _, count in counts[first:last]), [*tops, top])
                for first, (cost, tops) in enumerate(best)
            )
        )
    return best[-1][1]


def chunks(
    names: Iterable[Hashable], rows: Mapping[Hashable, int], most_tracks: int, most_rows: int
) -> Iterator[list[Hashable]]:
    """Tracks of equal `rows`, longest first, so that the workers finish together."""
    for length, group in groupby(sorted(names, key=lambda name: -rows[name]), rows.get):
        alike, size = list(group), max(1, min(most_tracks, most_rows // max(length or 0, 1)))
        yield from (alike[first : first + size] for first in range(0, len(alike), size))
