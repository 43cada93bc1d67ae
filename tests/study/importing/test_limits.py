"""What is past a limit is refused cheaply, and below the limits costs grow linearly."""

import json
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.support.readers.arrays import read_array

CAUSES = {
    "bytes.csv": "limit of 250 MB",
    "lines.csv": "limit of 5,000,000 lines",
    "columns.csv": "limit of 2,000 columns",
    "cells.csv": "limit of 50,000,000 cells",
    "ragged.csv": "limit of 50,000,000 cells",
    "cell.csv": "limit of 131,072 characters",
    "address.csv": "must be a number",
    "digits.csv": "must be a number",
    "kept.csv": "limit of 83,333 characters",
    "sessions.csv": "limit of 100,000 sessions",
    "packed.xlsx": "limit of 250 MB, once unpacked",
    "corner.xlsx": "limit of 2,000 columns",
    "row.xlsx": "limit of 1,048,576 rows",
    "packed.npz": "limit of 50,000,000 numbers",
    "shape.npy": "damaged",
    "bytes.toml": "limit of 1 MB",
    "key.toml": "limit of 30 levels",
    "lists.toml": "limit of 30 levels",
    "simulate --model signal --participants": "10000",
    "recover --participants": "100,000",
    "recover --trials": "design's 2,200",
    "power --participants": "500",
    "power --trials": "limit of 100,000",
    "power --virtual": "5000",
    "power --eeg --participants": "500",
    "fit --jobs": "1024",
}
GROWTH = 8


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_oversized_files_and_counts_are_refused_quickly_under_a_memory_cap(tmp_path):
    script = Path(__file__).with_name("oversized.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcomes = [json.loads(line) for line in done.stdout.splitlines()]
    assert [name for name, _, _ in outcomes] == list(CAUSES)
    for name, message, cpu_s in outcomes:
        assert CAUSES[name] in message
        assert len(message) < 500
        assert cpu_s < 15, name
    assert len(yk.load_trials(yk.Study.open(tmp_path / "study"))) == 1


def trials(n_rows, n_extra=0):
    table = pd.DataFrame({"participant": np.arange(n_rows) // 50, "trial": np.arange(n_rows)})
    tones = {f"tone_{n}_hz": 100.5 + table["trial"] for n in (1, 2, 3)}
    extra = pd.DataFrame(0.5, table.index, [f"extra {n}" for n in range(n_extra)])
    return table.assign(**tones, choice="low").join(extra)


def cost(read, path):
    start = time.process_time()
    read(path)
    cpu_s = time.process_time() - start
    tracemalloc.start()
    try:
        read(path)
        return cpu_s, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("make", "size", "is_array"),
    [
        (trials, 800, False),
        (lambda n: trials(5, n), 100, False),
        (lambda n: trials(n).drop(columns="choice"), 1000, True),
    ],
    ids=["rows", "columns", "array"],
)
def test_time_and_memory_grow_linearly(tmp_path, make, size, is_array):
    study = yk.init(tmp_path, task="tones", design={"sessions": ["unbiased"]})
    read = read_array if is_array else lambda path: yk.import_files(study, path, preview=True)
    for n in (size, GROWTH * size):
        make(n).to_csv(tmp_path / f"{n}.csv", sep=";", decimal=",", index=False)
    with pd.option_context("mode.string_storage", "python"):  # tracemalloc cannot see pyarrow's
        read(tmp_path / f"{size}.csv")
        small, large = (cost(read, tmp_path / f"{n}.csv") for n in (size, GROWTH * size))
    # Quadratic growth would be 64 times.
    assert large[0] < 3 * GROWTH * small[0]
    assert large[1] < 1.5 * GROWTH * small[1]
