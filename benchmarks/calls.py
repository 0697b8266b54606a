"""Every public call and command, on a small and a large input. No peer takes part.

A workflow makes its calls in a user's order, in a new process with an empty cache. So a call's first time
holds whatever it must import and compile beyond the calls before it. Times are processor time.
"""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import movejax as mj
from benchmarks import scenarios
from benchmarks.timing import Process, movejax, processor_time, timed
from benchmarks.works import laplace, mixed, semi_markov

REPEAT_SECONDS = 0.05


def shown(result):
    str(result)  # tables are built when first asked for
    return result


def use(time, result, *methods):
    calls = {
        "plot": lambda: result.plot().savefig(io.BytesIO()),
        "save": lambda: result.save("result.json"),
        "load": lambda: mj.load("result.json").estimates,
    }
    for name in methods:
        time(name, calls.get(name) or getattr(result, name))


def files(time, export):
    export.to_csv("fixes.csv", index=False)
    fixes = time("read_tracks", lambda: mj.read_tracks("fixes.csv"))
    tracks = time("regularize", fixes.regularize)
    for suffix in ("csv", "geojson", "gpkg"):
        time(f"write_tracks, .{suffix}", partial(mj.write_tracks, tracks, f"tracks.{suffix}"))


def hmmm(time, tracks):
    fit = time("fit", lambda: shown(mj.fit(mj.HMMM(2), tracks)))
    use(time, fit, "decode", "residuals", "predict", "time_budget", "score", "simulate")
    time("derive", lambda: fit.derive(lambda p: 1 / p["transition[1,2]"]))
    time("profile", lambda: fit.profile("gamma[1]"))
    time("compare", lambda: mj.compare([fit, fit]))
    use(time, fit, "plot", "report", "save", "load")


def step_turn(time, track):
    fit = time("fit", lambda: shown(mj.fit(mj.StepTurn(3, transitions="~ temp"), track)))
    time("predict", lambda: fit.predict({"temp": np.linspace(0, 30, 50)}))
    use(time, fit, "decode", "residuals", "simulate", "report")


def hsmm(time, series):
    fit = time("fit", lambda: shown(mj.fit(mj.HSMM(3, semi_markov.NORMAL), series)))
    use(time, fit, "decode", "residuals", "simulate", "report")


def random_effects(time, series):
    fit = time("fit", lambda: shown(mj.fit(mixed.model("intercepts"), series)))
    use(time, fit, "decode", "predict", "report", "save", "load")


def custom(time, table):
    fit = time("fit", lambda: shown(mj.fit(laplace.poisson_model(table), table)))
    time("derive", lambda: fit.derive(lambda p: p["slope"] / p["sd"]))
    time("profile", lambda: fit.profile("sd"))


def many(time, tracks):
    fits = time("fit_each", lambda: shown(mj.fit_each(mj.HMMM(2), tracks)))
    use(time, fits, "decode", "report", "save", "load")
    time("cross_validate", lambda: mj.cross_validate(mj.HMMM(2), tracks))
    replicates = len(tracks.ids)  # of one track, so as many rows in all
    time("bootstrap", lambda: fits["1"].bootstrap(replicates).estimates)


def posterior(time, tracks):
    draws = time("sample", lambda: shown(mj.sample(mj.HMMM(2), tracks)))
    use(time, draws, "decode", "predict", "simulate", "report", "save", "load")


def argos(time, truth):
    fixes = time("add_error", lambda: mj.add_error(truth, every="3h"))
    time("correct", lambda: mj.correct(fixes, step="6h"))
    use(time, time("fit", lambda: shown(mj.fit(mj.HMMM(2), fixes, step="6h"))), "decode", "report")


def supervised(time, trips):
    trained = time("train", lambda: mj.train(trips, "behaviour"))
    time("decode", lambda: trained.decode(trips))
    use(time, trained, "report", "save", "load")
    time("evaluate, 1 split", lambda: mj.evaluate(trips, "behaviour", splits=1))


class Workflow(NamedTuple):
    calls: Callable
    data: Callable  # of a seed and a number of rows
    rows: tuple[int, int]


WORKFLOWS = {
    "files": Workflow(files, scenarios.export, (2300, 1_000_000)),
    "hmmm": Workflow(hmmm, partial(scenarios.seals, each=1700), (1700, 731_000)),
    "step-turn": Workflow(step_turn, partial(scenarios.step_turn_track, states=3), (1700, 130_000)),
    "hsmm": Workflow(hsmm, partial(semi_markov.series, horizon=80), (1700, 43_000)),
    "random-effects": Workflow(
        random_effects, lambda seed, rows: mixed.series(seed, rows // 230, 230), (2300, 69_000)
    ),
    "custom": Workflow(custom, lambda seed, rows: laplace.poisson_data(seed, rows // 10), (1700, 170_000)),
    "many": Workflow(many, partial(scenarios.seals, each=370), (3700, 111_000)),
    "posterior": Workflow(posterior, partial(scenarios.seals, each=430), (430, 4300)),
    "argos": Workflow(argos, partial(scenarios.seals, each=230), (230, 2300)),
    "supervised": Workflow(supervised, scenarios.labelled_trips, (1700, 17_000)),
}

INPUTS = {
    "fixes": scenarios.export,
    "seal": partial(scenarios.seals, each=430),
    "trips": scenarios.labelled_trips,
}
# Each command's input and its rows. `{}` is a shared folder, so `fit` comes before what reads its result.
COMMANDS = {
    "--help": (None, [0]),
    "demo": (None, [0]),
    "check {}/fixes.csv": ("fixes", [2300, 73_000]),
    "fit {}/fixes.csv --out {}/out": ("fixes", [2300, 73_000]),
    "decode {}/out/fit.json {}/fixes.csv --out decoded": ("fixes", [2300, 73_000]),
    "simulate {}/out/fit.json --out simulated.csv": (None, [0]),
    "fit {}/fixes.csv --each --out out": ("fixes", [2300, 73_000]),
    "fit {}/seal.csv --bayes --out out": ("seal", [430]),
    "train {}/trips.csv --labels behaviour --out out": ("trips", [1700]),
    "evaluate {}/trips.csv --labels behaviour --splits 1 --out out": ("trips", [1700]),
}
NAMES = (*WORKFLOWS, "commands")


def measure(name, seed, core, quick):
    """For each call and number of rows, its first time, repeat time and peak memory."""
    sizes = slice(1 if quick else None)
    if name == "commands":
        return list(_commands(seed, core, sizes))
    workflow, calls = WORKFLOWS[name], []
    for rows in workflow.rows[sizes]:
        with tempfile.TemporaryDirectory() as folder, Process({core}, folder) as process:
            calls += process.run(_play, workflow.calls, workflow.data(seed, rows), rows)
    return calls


def _play(workflow, data, rows):
    calls = []

    def time(name, call):
        timing = timed(call, REPEAT_SECONDS, processor_time)
        calls.append(_entry(name, rows, timing))
        return timing.answer

    workflow(time, data)
    return calls


def _commands(seed, core, sizes):
    """Each has an empty cache of its own, so that its repeat is a new process with a warm one."""
    with tempfile.TemporaryDirectory() as shared:
        for command, (source, counts) in COMMANDS.items():
            call = partial(movejax, *(word.replace("{}", shared) for word in command.split()))
            for rows in counts[sizes]:
                if source:
                    mj.write_tracks(INPUTS[source](seed, rows), Path(shared, f"{source}.csv"))
                with tempfile.TemporaryDirectory() as folder, Process({core}, folder) as process:
                    yield _entry(
                        command.replace("{}/", ""), rows, process.run(timed, call, 0, processor_time)
                    )


def _entry(name, rows, timing):
    return {"call": name, "rows": rows, "first": timing.first, "repeat": timing.repeat, "peak": timing.peak}
