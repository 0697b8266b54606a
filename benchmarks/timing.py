"""Clocks, peak memory and fresh processes. Nothing here imports movejax, so a new process starts cold."""

import multiprocessing
import os
import re
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    answer: Any
    first: float
    repeat: float | None  # the best
    peak: int  # bytes, of the whole process


def timed(call, seconds, clock=time.perf_counter):
    """A first call, then repeats until they have taken `seconds`: one for 0, and none for None."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    began = clock()
    answer = call()
    first, repeats = clock() - began, []
    while seconds is not None and (not repeats or sum(repeats) < seconds):
        began = clock()
        call()
        repeats.append(clock() - began)
    return Timing(answer, first, min(repeats, default=None), peak_memory())


def time_side(side, data, size, seconds):
    """`side(data, size)` does what is not to be timed, and returns the call that is."""
    return timed(side(data, size), seconds)


def processor_time():
    """With that of finished commands. Other work on the machine changes it far less than wall time."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + commands.ru_utime + commands.ru_stime


def peak_memory():
    """Of this process, or of the largest command that it has run."""
    own = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def run(*command):
    """A command's output. If it fails, the error holds its last words."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}: {done.stderr[-1000:]}")
    return done.stdout


def movejax(*arguments):
    return run(Path(sys.executable).with_name("movejax"), *arguments)


class Process(ProcessPoolExecutor):
    """A new Python, pinned to `cores`, that works in `folder` and keeps its compiled code there."""

    def __init__(self, cores, folder, platform="cpu"):
        super().__init__(1, multiprocessing.get_context("spawn"), _settle, (cores, folder, platform))

    def run(self, function, *arguments):
        return self.submit(function, *arguments).result()


def _settle(cores, folder, platform):
    os.sched_setaffinity(0, cores)
    os.chdir(folder)
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ.update(XDG_CACHE_HOME=str(folder), JAX_PLATFORMS=platform)
    # Matplotlib lists the machine's fonts once for all programs, so that is no part of a first call.
    os.environ.setdefault("MPLCONFIGDIR", str(Path.home() / ".cache/matplotlib"))
