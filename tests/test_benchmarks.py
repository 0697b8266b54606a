"""The benchmark suite's logic, on made-up times."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import plot, publish, ratios, results, running, tables
from benchmarks.benchmark import Benchmark, disagreement, lower_optimum
from benchmarks.peers import Python
from benchmarks.timing import Timing, timed

FIT = Benchmark(name="fit", title="A fit", data=dict, ours=dict, goal=25, size={"rows": 1000})
STAMP = {"seed": 1, "trial": False, "other_load": 0, "absent": [], "versions": {"TMB": "1.9"}}
MACHINE = {"processor": "Z80", "cores": 2, "memory": 8e9, "date": "2027-01-01", "versions": {}}


def case(ours, peers, rows=1000, benchmark=FIT):
    """Each side is an answer and the seconds of a repeat call. Our first call takes 2 s."""
    own = {"movejax": Timing(ours[0], 2.0, ours[1], 10**9)}
    others = {name: Timing(answer, seconds, seconds, 10**8) for name, (answer, seconds) in peers.items()}
    return {"size": {"rows": rows}, **running.judged(benchmark, own, others)}


def record(*cases, **changes):
    return (
        {"title": "A fit", "goal": 25, "limits": None, "machine": MACHINE, "cases": cases} | STAMP | changes
    )


def test_the_first_call_is_apart_from_the_best_repeat():
    ticks = iter([0, 9, 10, 13, 20, 22, 30, 34])
    timing = timed(lambda: "answer", 6, lambda: next(ticks))
    assert timing[:3] == ("answer", 9, 2)


@pytest.mark.parametrize("ours", [-10.1, np.nan, [-9, -10.1]])
def test_a_lower_or_missing_log_likelihood_is_a_fault(ours):
    assert lower_optimum(ours, -10)
    assert not lower_optimum(-9, -10)


@pytest.mark.parametrize("ours", [[0, 1.001], [0, np.nan], [[0, 1], [0, 1]]])
def test_another_array_is_a_fault(ours):
    assert disagreement(ours, [0, 1])
    assert not disagreement([0, 1 + 1e-12], [0, 1])


def test_the_ratio_is_to_the_fastest_peer_and_the_answer_is_held_to_all():
    assert ratios.ratio(case((-10, 0.01), {"slow": (-10, 1.0), "fast": (-11, 0.3)})) == pytest.approx(30)
    lower = record(case((-10, 0.01), {"slow": (-9, 1.0), "fast": (-11, 0.3)}))
    assert ratios.verdict(lower) == "no"
    assert "does not count: log-likelihood lower by 1 beside slow" in tables.goals({"fit": lower})
    assert "30×" not in tables.page({"fit": lower})


def test_a_peer_that_did_less_work_has_its_time_scaled():
    draws = replace(FIT, work=lambda ess: ess, fault=lambda ours, theirs: None)
    assert ratios.ratio(case((4000, 1.0), {"JAGS": (100, 10.0)}, benchmark=draws)) == pytest.approx(400)


def test_a_goal_is_judged_at_every_size_and_a_peers_wins_are_shown(tmp_path):
    both = record(case((0, 0.01), {"TMB": (0, 0.5)}), case((0, 3.0), {"TMB": (0, 1.0)}, rows=50_000))
    assert ratios.verdict(both) == "yes; at 1 of 2 sizes"
    assert "| A fit | TMB 4.0× |  | TMB 3.0× at 50,000 rows |" in tables.peer_wins({"fit": both})
    plot.draw({"hmmm": both}, tmp_path / "results.png")
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


def test_a_command_is_judged_by_its_seconds():
    assert ratios.verdict(record(case((None, 3.0), {}), goal=None, limits=(8, 2.5))) == "cold only"


def test_absent_peers_and_a_busy_machine_are_named():
    assert Python("no-such-peer", dict).version() is None
    assert Python("numpy", dict).version() == np.__version__
    page = tables.page({"fit": record(case((0, 0.01), {}), absent=["moveHMM"], other_load=0.9)})
    assert "skipped for want of moveHMM" in page
    assert "busy with other work during: fit" in page


def test_a_row_run_again_replaces_only_itself(tmp_path):
    for name, value in [("b", 1), ("a", 2), ("b", 3)]:
        results.merge(tmp_path, name, value, order="abc")
    assert list(results.read(tmp_path).items()) == [("a", 2), ("b", 3)]


def test_refreshing_the_page_keeps_its_prose_and_leaves_no_earlier_figure():
    def refreshed(page, seconds):
        return publish.refreshed(page, {"fit": record(case((0, 0.001), {"TMB": (0, seconds)}))})

    page = publish.PAGE.read_text()
    assert "54,321×" in refreshed(page, 54.321)
    assert refreshed(refreshed(page, 54.321), 0.5) == refreshed(page, 0.5)
    headings = [
        [line for line in own.splitlines() if line.startswith("#")] for own in (page, refreshed(page, 1))
    ]
    assert headings[0] == headings[1]
