import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

import yoked as yk
from yoked.study.fitting import fit_study
from yoked.study.starters import new_observer, new_task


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
