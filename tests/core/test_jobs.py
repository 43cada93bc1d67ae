import os
import signal
import subprocess
import sys
from types import ModuleType

import cloudpickle
import pytest

from yoked import YokedError, YokedWarning
from yoked.core.jobs import LocalJobs, ahead

KILL = getattr(signal, "SIGKILL", 9)  # on Windows, any such number ends a process at once


def test_a_killed_worker_gives_a_message():
    with pytest.raises(YokedError, match="fewer --jobs"):
        LocalJobs(2)(lambda number: os.kill(os.getpid(), number), [KILL] * 2, label="")


@pytest.mark.parametrize("held", ["held = threading.Lock()", "@functools.cache\ndef held(): ..."])
def test_jobs_that_cannot_travel_are_done_here(held, monkeypatch):
    monkeypatch.setitem(sys.modules, "users_file", module := ModuleType("users_file"))
    source = f"import functools, threading\n{held}\njob = lambda n: {{'n': held and n}}"
    exec(source, vars(module))
    cloudpickle.register_pickle_by_value(module)
    with pytest.warns(YokedWarning, match="done in one process"):
        assert LocalJobs(2)(module.job, [1, 2, 3], label="") == [{"n": 1}, {"n": 2}, {"n": 3}]


@pytest.mark.parametrize(
    "ending",
    [f"os.kill(os.getpid(), {KILL})", "signal.raise_signal(signal.SIGINT)"],
    ids=["killed", "interrupted"],
)
def test_workers_end_with_their_command(ending):
    script = f"""
import os, signal, time
from yoked.core.jobs import LocalJobs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
try:
    for _ in LocalJobs(2).finished(time.sleep, [0, 500, 500]):
        {ending}
except KeyboardInterrupt:
    pass
"""
    # The workers share the pipe, so this returns only when they have all ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert abs(done.returncode) == KILL or not done.stderr


def test_a_job_s_spare_workers_work_ahead_in_order_but_not_far(tmp_path):
    def mark(number):
        (tmp_path / str(number)).touch()
        return {"number": number, "process": os.getpid()}

    def job(_):
        found = []
        for record in ahead(mark, range(9)):
            assert len(list(tmp_path.iterdir())) <= len(found) + 4
            found.append(record)
        return {"found": found}

    [result] = LocalJobs(2)(job, [None], label="")
    assert [each["number"] for each in result["found"]] == list(range(9))
    assert os.getpid() not in {each["process"] for each in result["found"]}
    assert [each["process"] for each in ahead(mark, range(2))] == [os.getpid()] * 2
