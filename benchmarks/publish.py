"""Put the results into docs/performance.md, with their plot: python -m benchmarks.publish [FOLDER]

Only what lies between a pair of marks, such as <!-- Goals --> and <!-- end -->, is rewritten.
"""

import sys
from pathlib import Path

from benchmarks import plot, results, tables
from benchmarks.works import BENCHMARKS

PAGE = Path(__file__).parents[1] / "docs/performance.md"
PLOT = "![Each ratio beside its goal, and time by rows, tracks and states](performance.png)"


def refreshed(page, records):
    """A section that the results do not cover stays as it is."""
    for title, text in (tables.sections(records) | {"Plot": PLOT}).items():
        before, rest = page.split(f"<!-- {title} -->")
        page = f"{before}<!-- {title} -->\n\n{text}\n\n{rest[rest.index('<!-- end -->') :]}"
    return page


if __name__ == "__main__":
    records = results.read(Path(sys.argv[1]) if sys.argv[1:] else results.FOLDER)
    if not records or any(record["trial"] for record in records.values()):
        sys.exit("The page takes the results of `python -m benchmarks`, without --quick or --size.")
    PAGE.write_text(refreshed(PAGE.read_text(), records))
    plot.draw(records, PAGE.with_suffix(".png"))
    print(tables.conditions(records))
    if missing := [name for name in BENCHMARKS if name not in records]:
        print(f"The page now lacks these rows, which have no results: {' '.join(missing)}")
