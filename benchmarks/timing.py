"""Timing and peers, for every benchmark. Pin a run to one core with `taskset -c 1`."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def timed(call, seconds=1.0):
    """The result, the time of the first call, and the best of the repeats that fit in `seconds`."""
    times = []
    while len(times) < 4 or sum(times[1:]) < seconds:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return result, times[0], min(times[1:])


def r_has(package):
    check = [RSCRIPT, "-e", f"library({package})"]
    found = shutil.which(RSCRIPT) and subprocess.run(check, capture_output=True).returncode == 0
    if not found:
        print(f"Skipping {package}: R or the package is not installed.")
    return found


def run_r(script, table, *arguments):
    """Run a script of this folder on a table. It prints JSON as its last line."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        table.to_csv(path, index=False)
        command = [RSCRIPT, Path(__file__).with_name(script), path, *map(str, arguments)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def ratio(peer_seconds, peer_loglik, seconds, loglik):
    """A run that ends below the peer's log-likelihood does not count."""
    return f"{peer_seconds / seconds:.1f}×" if loglik > peer_loglik - 1e-3 else "lower optimum"


def print_row(*cells):
    texts = (
        f"{1e3 * cell:,.{(cell < 0.1) + (cell < 0.01) + (cell < 0.001)}f} ms"
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    )
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))
