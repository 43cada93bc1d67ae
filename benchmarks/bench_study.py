"""Whole commands: two workers against one, and one more participant against a first analysis."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Cost, Failure, Row, each_of, run_python

N_LISTENERS = 120
N_PEOPLE = 30


def command(folder: Path, line: str) -> Cost:
    return run_python(folder, "-m", "yoked", *line.split())


def two_workers() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        command(study := Path(scratch), "init . --task tones --seed 1")
        command(study, f"simulate --model probabilistic --participants {N_LISTENERS} --jobs 1")
        costs, tables = [], set()
        for n_jobs in (1, 2):
            shutil.rmtree(study / "results", ignore_errors=True)
            costs.append(command(study, f"fit --jobs {n_jobs}"))
            tables.add((study / "results" / "fits.tsv").read_bytes())
    one, two = costs
    yield Row(
        f"yoked fit --jobs 2, {N_LISTENERS} listeners x 3 sessions ({two.clock_s:.0f} s)",
        "--jobs 1",
        one.clock_s / two.clock_s,
        target=1.8,
        agreement="identical" if len(tables) == 1 else "DIFFERENT",
        peak_mb=two.peak_mb,
    )


def one_more_participant() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        command(study := Path(scratch), "init . --task flicker --seed 1")
        costs, n_jobs = [], []
        for n in (N_PEOPLE, 1):
            command(study, f"simulate --model conservative-prior --participants {n} --jobs 1")
            costs.append(command(study, "analyze --jobs 1"))
            n_jobs.append(len(list(study.glob("results/cache/*"))) - sum(n_jobs))
    first, again = costs
    yield Row(
        f"yoked analyze after adding 1 to {N_PEOPLE} participants ({again.clock_s:.0f} s)",
        "the first analysis",
        first.clock_s / again.clock_s,
        agreement=f"{n_jobs[1]} jobs run, against {n_jobs[0]}",
        peak_mb=again.peak_mb,
    )


def rows() -> Iterator[Row | Failure]:
    return each_of({"two workers": two_workers, "one more participant": one_more_participant})
