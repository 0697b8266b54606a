"""The results file: a record for each row, with the machine that measured it and how idle that was."""

import datetime
import importlib.metadata
import json
import os
import platform
import re
import time
from pathlib import Path

from filelock import FileLock

from benchmarks.peers import r_packages
from benchmarks.timing import processor_time

FOLDER = Path(__file__).with_name("results")
PACKAGES = ("movejax", "jax", "numpy", "pandas")
MOST_OTHER_LOAD = 0.25  # cores that other programs may keep busy


def read(folder):
    path = folder / "results.json"
    return json.loads(path.read_text()) if path.exists() else {}


def merge(folder, name, record, order):
    """Put one row's record in place of its earlier one, and return all rows in their usual `order`."""
    with FileLock(folder / ".lock"):
        found = read(folder) | {name: record}
        results = {row: found[row] for row in order if row in found}
        draft = folder / ".results.json"
        draft.write_text(json.dumps(results, indent=1))
        draft.replace(folder / "results.json")
    return results


def machine():
    processor = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", processor)
    versions = {"Python": platform.python_version()} | {
        own: importlib.metadata.version(own) for own in PACKAGES
    }
    return {
        "processor": (name[1] if name else platform.machine()) + " with AVX-512" * ("avx512f" in processor),
        "cores": os.cpu_count(),
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "versions": versions | ({"R": r_packages()["base"]} if r_packages() else {}),
        "date": datetime.date.today().isoformat(),
    }


class OtherLoad:
    """How many cores other programs have kept busy, on average, since this was made."""

    def __init__(self):
        self._began, self._used = time.perf_counter(), self._others_seconds()

    def __call__(self):
        return max(0, self._others_seconds() - self._used) / (time.perf_counter() - self._began)

    @staticmethod
    def _others_seconds():
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return (user + nice + system) / os.sysconf("SC_CLK_TCK") - processor_time()
