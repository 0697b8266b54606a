"""Time movejax beside its peers, on Linux. JSON and tables are written as each row ends, the plot last."""

import argparse
import os
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax

from benchmarks import calls, plot, results, running, tables
from benchmarks.peers import build, templates
from benchmarks.works import BENCHMARKS

CALLS = [f"calls-{name}" for name in calls.NAMES]
ROWS = [*BENCHMARKS, *CALLS]


def parse():
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"Rows: {' '.join(ROWS)}"
    )
    parser.add_argument(
        "rows", nargs="*", help="names or their beginnings, such as hsmm; by default all but calls"
    )
    parser.add_argument("--quick", action="store_true", help="a small size or two of each goal")
    parser.add_argument(
        "--size", nargs="*", type=setting, metavar="KEY=VALUE", help="one size only, as rows=5000"
    )
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="where both sides run")
    parser.add_argument(
        "--out", type=Path, help="benchmarks/results; for --quick and --size its folder trial"
    )
    options = parser.parse_args()
    if unknown := [word for word in options.rows if not named(word)]:
        parser.error(f"no row is called {unknown[0]}. There are: {' '.join(ROWS)}")
    usual = [name for name, benchmark in BENCHMARKS.items() if benchmark.quick or not options.quick]
    options.rows = list(dict.fromkeys(name for word in options.rows for name in named(word))) or usual
    for name in BENCHMARKS.keys() & options.rows:
        if unknown := dict(options.size or ()).keys() - BENCHMARKS[name].size:
            parser.error(f"{name} has no size {unknown.pop()}, only: {' '.join(BENCHMARKS[name].size)}")
    return options


def named(word):
    return [name for name in ROWS if f"{name}-".startswith(f"{word}-")]


def setting(text):
    key, value = text.split("=", 1)
    return key, int(value) if value.isdigit() else value


def lacking(benchmark, plan):
    if benchmark.platform != "cpu" and jax.default_backend() != "gpu":
        return "a GPU"
    if benchmark.cores > 1 + len(plan.other_cores):
        return "a second core"


def installed(name):
    return [peer for peer in BENCHMARKS[name].peers if peer.version()] if name in BENCHMARKS else []


def when_ready(rows, plan):
    """The rows, once TMB's templates are built, which takes a minute or two the first time.

    A quick run meanwhile starts on the rows that need none, if there is another core to build on.
    """
    needs = {name: templates(installed(name)) for name in rows}
    cores = plan.other_cores if plan.quick and plan.other_cores else os.sched_getaffinity(0)
    with ThreadPoolExecutor(len(cores), initializer=os.sched_setaffinity, initargs=(0, cores)) as pool:
        builds = pool.map(build, set().union(*needs.values()))
        early = [name for name in rows if not needs[name] and plan.core not in cores]
        yield from early
        list(builds)
    yield from (name for name in rows if name not in early)


def measure(name, plan):
    if name in CALLS:
        return {"calls": calls.measure(name.removeprefix("calls-"), plan.seed, plan.core, plan.quick)}
    benchmark, peers = BENCHMARKS[name], installed(name)
    record = {"title": benchmark.title, "goal": benchmark.goal, "limits": benchmark.limits}
    if hardware := lacking(benchmark, plan):
        return record | {"absent": [hardware], "versions": {}, "cases": []}
    return record | {
        "absent": [peer.name for peer in benchmark.peers if peer not in peers],
        "versions": {peer.package or peer.name: peer.version() for peer in peers},
        "cases": list(running.cases(benchmark, peers, plan)),
    }


def main():
    options = parse()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves a GPU to the timed process
    plan = running.Plan(
        options.seed, options.core, options.quick, None if options.size is None else dict(options.size)
    )
    trial = plan.quick or plan.size is not None
    folder = options.out or (results.FOLDER / "trial" if trial else results.FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    failed, stamp = [], {"seed": plan.seed, "trial": trial, "machine": results.machine()}
    for name in when_ready(options.rows, plan):
        began, other_load = time.perf_counter(), results.OtherLoad()
        try:
            record = measure(name, plan) | stamp | {"other_load": other_load()}
        except Exception:  # the other rows are still worth having
            traceback.print_exc()
            failed.append(name)
            continue
        print(f"{name}, {time.perf_counter() - began:.0f} s\n\n{tables.one_row(name, record)}\n", flush=True)
        (folder / "results.md").write_text(tables.page(results.merge(folder, name, record, ROWS)))
    everything = results.read(folder)
    plot.draw(everything, folder / "results.png")
    print(
        tables.sections({name: everything[name] for name in options.rows if name not in failed}).get(
            "Goals", ""
        )
    )
    print(f"\nResults are in {folder}.")
    if failed:
        sys.exit(f"Failed, with any earlier results left as they were: {' '.join(failed)}")


if __name__ == "__main__":
    main()
