"""Whole commands: two workers against one, and one more participant against a first analysis."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yoked as yk
from benchmarks.measure import Row, median_seconds

N_LISTENERS = 120
N_PEOPLE = 30


def command(study: yk.Study, *arguments: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "yoked", *arguments], cwd=study.root, check=True, capture_output=True
    )


def two_workers(folder: Path) -> Row:
    study = yk.init(folder, task="tones", seed=1)
    yk.add_virtual_participants(study, "probabilistic", n_participants=N_LISTENERS)
    tables = set()

    def fit(n_jobs: int) -> None:
        shutil.rmtree(study.results, ignore_errors=True)
        command(study, "fit", "--jobs", str(n_jobs))
        tables.add((study.results / "fits.tsv").read_bytes())

    contenders = {"one": lambda: fit(1), "two": lambda: fit(2)}
    seconds = median_seconds(contenders, n_rounds=1, clock=time.perf_counter)
    return Row(
        f"yoked fit --jobs 2, {N_LISTENERS} listeners x 3 sessions ({seconds['two']:.0f} s)",
        "--jobs 1",
        seconds["one"] / seconds["two"],
        target=1.8,
        agreement="identical" if len(tables) == 1 else "DIFFERENT",
    )


def one_more_participant(folder: Path) -> Row:
    study = yk.init(folder, task="flicker", seed=1)
    seconds, n_jobs = [], []
    for n_participants in (N_PEOPLE, 1):
        yk.add_virtual_participants(study, "conservative-prior", n_participants=n_participants)
        start = time.perf_counter()
        command(study, "analyze", "--jobs", "1")
        seconds.append(time.perf_counter() - start)
        n_jobs.append(len(list(study.results.glob("cache/*"))) - sum(n_jobs))
    return Row(
        f"yoked analyze after adding 1 to {N_PEOPLE} participants ({seconds[1]:.0f} s)",
        "the first analysis",
        seconds[0] / seconds[1],
        agreement=f"{n_jobs[1]} jobs run, against {n_jobs[0]}",
    )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield two_workers(Path(scratch) / "tones")
        yield one_more_participant(Path(scratch) / "flicker")
