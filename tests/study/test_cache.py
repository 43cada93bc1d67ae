import os

import numpy as np
import pytest

import yoked as yk
from yoked.core.jobs import LocalJobs, Workers
from yoked.steps.compare import Compare
from yoked.steps.step import Analysis
from yoked.study.cache import CachedJobs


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
        assert Analysis(yk.Cohort.load(study, jobs=workers))[Compare]
        return workers.ran

    first, second = jobs_after_adding(3), jobs_after_adding(1)
    assert len(second) == len(set(second)) >= 2
    assert all(first.count(name) == 3 for name in second)
