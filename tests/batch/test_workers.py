"""Other processes, other devices and a real cluster give the same fits."""

import multiprocessing
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import movejax as mj
from movejax.cli.demo import SEAL
from movejax.fitting.batch import each, workers
from movejax.inference import batching, devices
from movejax.inference.compiling import compiled
from movejax.models import multicore, panels


def test_processes_give_the_same_fits(tracks, fits, monkeypatch):
    monkeypatch.setattr(each, "WORK_A_PROCESS", 1)
    shared = mj.fit_each(mj.HMMM(2), tracks, starts=1, workers=2)
    assert_frame_equal(shared.estimates, fits.estimates, rtol=1e-12)
    assert workers.processes(1).executor._processes
    workers.processes(1).executor.shutdown()


def test_the_tasks_of_a_process_that_dies_are_done_here():
    def square(parent, number):
        return number**2 if os.getpid() == parent else os._exit(1)

    crews = [workers.threads(1), workers.processes(1)]
    squares = workers.as_finished(crews, square, os.getpid(), ((number,) for number in range(6)), 6)
    assert sorted(squares) == [0, 1, 4, 9, 16, 25]


def test_a_cluster_survives_the_death_of_a_worker(tracks, fits, monkeypatch):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 60}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        as_finished, killed = workers.as_finished, []

        def killing(*given):
            for result in as_finished(*given):
                if not killed:
                    killed.append(next(iter(client.run(os.getpid).values())))
                    os.kill(killed[0], 9)
                yield result

        monkeypatch.setattr(each, "as_finished", killing)
        remote = mj.fit_each(mj.HMMM(2), tracks, starts=1, client=client)
        assert killed[0] not in client.run(os.getpid, on_error="ignore").values()
    assert_frame_equal(remote.estimates, fits.estimates, rtol=1e-12)
    assert_frame_equal(remote.decode(), fits.decode())


def test_every_device_is_used(tracks, fits, tmp_path):
    tracks.frame.to_pickle(tmp_path / "tracks")
    script = """if True:
        import jax, movejax as mj, pandas as pd
        from movejax.inference.compiling import Compiled
        used, now = set(), Compiled.now
        Compiled.now = lambda *given: (result := now(*given), used.add(jax.tree.leaves(result)[0].device))[0]
        table = mj.fit_each(mj.HMMM(2), mj.read_tracks(pd.read_pickle("tracks")), starts=1).table
        pd.to_pickle((table, len(used)), "result")
    """
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    table, used = pd.read_pickle(tmp_path / "result")
    assert used == 2
    assert_frame_equal(table, fits.table, rtol=1e-9)


def test_long_data_shared_among_cores_give_the_same_fit(monkeypatch):
    track = mj.simulate(mj.HMMM(2), SEAL, 14_000, seed=3)
    whole = mj.fit(mj.HMMM(2), track, starts=1)
    monkeypatch.setattr(panels, "PANELS_FROM", 0)
    monkeypatch.setattr(multicore, "PANELS_A_CORE", 1)
    monkeypatch.setattr(devices, "cores", lambda: 3)
    shared = mj.fit(mj.HMMM(2), track, starts=1)
    assert isinstance(shared.problem.surface, multicore.MulticoreSurface)
    assert shared.loglik == pytest.approx(whole.loglik, abs=1e-7)
    assert np.allclose(shared.estimates, whole.estimates, rtol=1e-6)


def test_an_interrupted_batch_does_not_finish_its_chunks():
    calls, begun = [], threading.Event()

    def endless():
        while len(calls) < 100_000:
            calls.append(compiled(abs)(1.0))
            begun.set()

    def chunk(_, is_endless):
        return batching.in_batches([endless], 10**6) if is_endless else begun.wait()

    results = workers.as_finished([workers.threads(2)], chunk, None, iter([(True,), (False,)]), 2)
    next(results)
    results.close()
    assert 0 < len(calls) < 100_000


def test_garbage_is_still_collected_in_a_loop_of_batches():
    script = """
import weakref
from movejax.fitting.batch.workers import as_finished, threads
class Cycle: pass
alive = weakref.WeakSet()
for _ in range(400):
    cycle = Cycle()
    cycle.parts = [[cycle] for _ in range(3000)]
    alive.add(cycle)
    list(as_finished([threads(1)], max, 1, iter([(2,)]), 1))
print(len(alive))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 200


def test_a_users_own_process_does_not_wait_for_idle_workers():
    use = "from movejax.fitting.batch import workers; workers.processes(1).executor.submit(abs, 1).result()"
    child = multiprocessing.get_context("spawn").Process(target=exec, args=(use,))
    child.start()
    child.join(workers.IDLE_SECONDS / 2)
    assert child.exitcode == 0
