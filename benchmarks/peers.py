"""The programs that movejax is timed beside: whether each is installed, and its timing."""

import functools
import importlib.metadata
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import Timing, run, time_side

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
SCRIPTS = Path(__file__).with_name("r")


@dataclass(frozen=True)
class Python:
    name: str
    side: Callable
    package: str | None = None  # if it is not the name

    def version(self):
        """None if the peer is absent."""
        return next(
            (own.version for own in importlib.metadata.distributions(name=self.package or self.name)), None
        )

    def time(self, process, data, size, seconds):
        return process.run(time_side, self.side, data, size, seconds)


@dataclass(frozen=True)
class R:
    """A script of `r/`, which `r/harness.R` times."""

    name: str
    script: str
    table: Callable = lambda data: data  # the data as the script reads them
    answer: Callable = lambda answer: answer  # the script's answer in the form of ours
    options: dict = field(default_factory=dict)  # passed on with the size
    package: str | None = None  # if it is not the name

    def version(self):
        """None if the peer is absent."""
        packages = r_packages()
        return packages.get(self.package or self.name) if "jsonlite" in packages else None

    def time(self, process, data, size, seconds):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "data.csv")
            self.table(data).to_csv(table, index=False)
            arguments = (
                SCRIPTS / "harness.R",
                SCRIPTS / self.script,
                table,
                json.dumps(size | self.options),
                seconds,
            )
            result = json.loads(process.run(run, RSCRIPT, *arguments).splitlines()[-1])
        return Timing(self.answer(result["answer"]), result["first"], result["best"], result["peak"])


def templates(peers):
    """The scripts among these peers' that have a TMB template."""
    scripts = [SCRIPTS / peer.script for peer in peers if isinstance(peer, R)]
    return {script for script in scripts if script.with_suffix(".cpp").exists()}


def build(script):
    """Compile a script's template, unless R has it cached."""
    run(RSCRIPT, SCRIPTS / "harness.R", script)


@functools.cache
def r_packages():
    """Each installed package's version. That of "base" is R's own."""
    if not shutil.which(RSCRIPT):
        return {}
    lines = run(RSCRIPT, "-e", "own <- installed.packages(); writeLines(rev(paste(own[, 1], own[, 3])))")
    return dict(line.split() for line in lines.splitlines())
