"""Run one benchmark: size by size, each side in a process of its own on the same core."""

import os
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks.timing import Process, time_side


class Plan(NamedTuple):
    seed: int
    core: int
    quick: bool = False
    size: dict | None = None  # the user's changes to the headline size, which is then the only one

    @property
    def other_cores(self):
        return os.sched_getaffinity(0) - {self.core}

    def sizes(self, benchmark):
        """Each size, and whether peers and the default starts take part."""
        if self.size is not None:
            beside, alone = [self.size], []
        elif self.quick:
            beside, alone = benchmark.quick, []
        else:
            beside, alone = [{}, *benchmark.others], benchmark.alone
        return [(benchmark.size | change, change in beside) for change in (*beside, *alone)]


def cases(benchmark, peers, plan):
    """The figures of each size. Only the first meets an empty cache, so only it has first calls."""
    with ExitStack() as stack:

        def folder():
            return stack.enter_context(tempfile.TemporaryDirectory())

        seconds = 0.2 if plan.quick else benchmark.seconds
        cache, cores = folder(), [plan.core, *plan.other_cores][: benchmark.cores]
        ours = stack.enter_context(Process(cores, cache, benchmark.platform))
        theirs = [(peer, stack.enter_context(Process({plan.core}, folder()))) for peer in peers]
        for number, (size, beside) in enumerate(plan.sizes(benchmark)):
            data = benchmark.data(plan.seed, **size)
            sides = {"movejax": benchmark.ours, "default": beside and benchmark.default}
            own = {
                name: ours.run(time_side, side, data, size, seconds) for name, side in sides.items() if side
            }
            others = {
                peer.name: peer.time(process, data, size, seconds) for peer, process in theirs if beside
            }
            case = {"size": size, **judged(benchmark, own, others)}
            if number == 0 and not (plan.quick or benchmark.limits):
                with Process(cores, cache, benchmark.platform) as again:
                    case["movejax"]["warm"] = again.run(time_side, benchmark.ours, data, size, None).first
            yield case


def judged(benchmark, own, others):
    """Our figures with any faults of our answers, and the peers' figures scaled to as much work as ours."""
    work = benchmark.work(own["movejax"].answer)

    def figures(timing):
        scale = float(work / benchmark.work(timing.answer))
        return {
            "first": scale * timing.first,
            "repeat": scale * timing.repeat,
            "peak": timing.peak,
            "scale": scale,
        }

    def faults(timing):
        found = {name: benchmark.fault(timing.answer, theirs.answer) for name, theirs in others.items()}
        return [f"{fault} beside {name}" for name, fault in found.items() if fault]

    ours = {name: figures(timing) | {"faults": faults(timing)} for name, timing in own.items()}
    return ours | {"peers": {name: figures(timing) for name, timing in others.items()}}
