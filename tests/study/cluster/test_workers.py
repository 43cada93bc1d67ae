import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

import yoked as yk
from yoked.steps.fit import fit_study
from yoked.study.plugins.starters import new_observer, new_task

# On Windows, Dask waits until the clock gives one reading five times. Wine's is too fine for that.
SET_CLOCK = """
import time
from distributed.metrics import _WindowsTime
def resync(clock):
    clock.delta = clock.base_timer() - time.perf_counter()
_WindowsTime.resync = resync
"""
DASK = SET_CLOCK + "from dask.__main__ import main; main()"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, which know nothing of any study."""
    distributed = pytest.importorskip("distributed")
    exec(SET_CLOCK, {})
    shared = ["--scheduler-file", tmp_path / "scheduler.json", "--host", "127.0.0.1"]
    shared += ["--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as running:

        def start(*arguments):
            command = [sys.executable, "-c", DASK, *arguments, *shared]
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
    n_done_at_kill, has_ended = [], threading.Event()

    def kill_a_busy_worker():
        while not has_ended.wait(0.005) and not list(study.results.glob("cache/*.npz")):
            pass
        workers[0].kill()
        n_done_at_kill.append(len(list(study.results.glob("cache/*.npz"))))

    (killer := threading.Thread(target=kill_a_busy_worker)).start()
    try:
        with yk.DaskJobs(client.scheduler.address) as jobs:
            remote = fit_study(yk.Cohort.load(study, jobs=jobs)).table
    finally:
        has_ended.set()
    killer.join()
    assert 0 < n_done_at_kill[0] < 40
    assert set(remote["model"]) == {"psychometric", "logistic"}
    for n_workers in (1, 2):
        for entry in study.results.glob("cache/*"):
            entry.unlink()
        assert remote.equals(fit_study(yk.Cohort.load(study, jobs=n_workers)).table)


# Stands in for Slurm: a job's script runs here, and cancelling a job ends its process.
SBATCH = """#!/bin/sh
[ "$1" = --test-only ] && exit 0
cp "$1" job.sh
sh job.sh > job.log 2>&1 &
echo "Submitted batch job $!"
"""
LOOPBACK_UP = """
import fcntl, socket, struct
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
"""
LIST_PORTS = """
import json, os, psutil
import yoked as yk
from yoked.study.cluster.workers import SlurmJobs

with SlurmJobs(yk.Study.open("study"), 1) as jobs:
    [(_, record)] = jobs.finished(lambda n: {"pid": os.getpid()}, [0])
    client = jobs._connection[1]
    [(address, worker)] = client.scheduler_info()["workers"].items()
    print(json.dumps({
        "ran_elsewhere": record["pid"] != os.getpid(),
        "addresses": [client.scheduler.address, address, worker["nanny"]],
        "listening": [c.laddr.port for c in psutil.net_connections() if c.status == "LISTEN"],
    }))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")
def test_slurms_scheduler_worker_and_nanny_listen_on_nothing_but_their_tls_ports(tmp_path):
    pytest.importorskip("dask_jobqueue")
    # With only loopback, and processes of its own that all end with it.
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    yk.init(tmp_path / "study", task="tones", slurm={"host": "127.0.0.1"})
    for name, script in {"sbatch": SBATCH, "scancel": '#!/bin/sh\nkill "$1"\n'}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "list_ports.py").write_text(LOOPBACK_UP + LIST_PORTS)
    done = subprocess.run(
        [*isolated, sys.executable, "list_ports.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["ran_elsewhere"]
    assert {address.split("://")[0] for address in found["addresses"]} == {"tls"}
    assert set(found["listening"]) == {int(each.split(":")[-1]) for each in found["addresses"]}


def test_no_address_is_refused_since_dask_would_start_a_cluster_of_its_own(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("Dask was called"))
    with pytest.raises(yk.YokedError, match="Give a scheduler's address"):
        list(yk.DaskJobs(None).finished(dict, [{}]))
