import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest

import yoked as yk
from yoked.core.jobs import LocalJobs, Workers
from yoked.study.cache import CachedJobs
from yoked.study.fitting import fit_study
from yoked.study.pipeline import Analysis
from yoked.study.starters import new_observer, new_task


class Counting(Workers):
    def __init__(self):
        self.ran = []

    def finished(self, function, items):
        self.ran += [function.__name__] * len(items)
        return LocalJobs().finished(function, items)


def square(number):
    if number == int(os.environ.get("FAIL_AT", -1)):
        raise KeyboardInterrupt
    return {"square": np.full(2, number**2), "pair": (number, "x")}


def test_an_interrupted_run_continues_from_its_finished_jobs(tmp_path, monkeypatch):
    jobs = CachedJobs(tmp_path, workers := Counting())
    with monkeypatch.context() as patch:
        patch.setenv("FAIL_AT", "3")
        with pytest.raises(KeyboardInterrupt):
            jobs(square, range(5), label="")
    workers.ran.clear()
    results = jobs(square, range(5), label="")
    assert len(workers.ran) == 2
    assert [(each["square"][0], each["pair"]) for each in results] == [
        (n**2, [n, "x"]) for n in range(5)
    ]


def test_a_damaged_cache_entry_is_worked_out_again(tmp_path):
    jobs = CachedJobs(tmp_path, LocalJobs())
    jobs(square, [4], label="")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:40])
    assert jobs(square, [4], label="")[0]["square"].tolist() == [16, 16]


def test_adding_a_participant_redoes_only_that_participants_jobs(tmp_path):
    networks = {"n_networks": 1, "n_units": 20, "dt": 0.02, "min_updates": 100, "max_updates": 100}
    study = yk.init(tmp_path, task="orientation", design={"n_trials": 100}, networks=networks)

    def jobs_after_adding(n_participants):
        yk.add_virtual_participants(study, "learned-prior", n_participants=n_participants)
        workers = Counting()
        assert Analysis(yk.Cohort.load(study, jobs=workers)).comparison
        return workers.ran

    first, second = jobs_after_adding(3), jobs_after_adding(1)
    assert len(second) == len(set(second)) >= 2
    assert all(first.count(name) == 3 for name in second)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, which know nothing of any study."""
    distributed = pytest.importorskip("distributed")
    shared = ["--scheduler-file", tmp_path / "scheduler.json", "--host", "127.0.0.1"]
    shared += ["--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as running:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json", timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            yield client, workers


def test_a_cluster_gives_the_local_results_for_a_users_own_code_though_a_worker_dies(
    tmp_path, cluster
):
    client, workers = cluster
    root = yk.init(tmp_path / "own", task="tones").root
    new_task(root, "tilt")
    new_observer(root, "logistic")
    study = yk.Study.open(root)
    yk.add_virtual_participants(study, "logistic", n_participants=40)
    n_done_at_kill = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and not list(study.results.glob("cache/*.npz")):
            time.sleep(0.002)
        workers[0].kill()
        n_done_at_kill.append(len(list(study.results.glob("cache/*.npz"))))

    (killer := threading.Thread(target=kill_a_busy_worker)).start()
    with yk.DaskJobs(client.scheduler.address) as jobs:
        remote = fit_study(yk.Cohort.load(study, jobs=jobs)).table
    killer.join()
    assert 0 < n_done_at_kill[0] < 40
    assert set(remote["model"]) == {"psychometric", "logistic"}
    for n_workers in (1, 2):
        for entry in study.results.glob("cache/*"):
            entry.unlink()
        assert remote.equals(fit_study(yk.Cohort.load(study, jobs=n_workers)).table)
