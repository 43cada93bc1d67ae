import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The tests already run side by side, so threads and default workers would only wait for each other.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1")
gc.set_threshold(50_000)  # with every library loaded, each full collection takes most of a second

collect_ignore_glob = ["*_direct.py"]  # helpers that need torch

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def blank_images():
    """Figures are made, but become images only under `drawn_figures` and `legible_figures`."""
    import numpy as np

    def blank(job):
        figure, formats = job
        return {"inches": figure.get_size_inches()} | dict.fromkeys(formats, np.zeros(1, np.uint8))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("yoked.report.page.render", blank)
        yield


@pytest.fixture(scope="module")
def drawn_figures(blank_images):
    from yoked.report.rendering import render

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("yoked.report.page.render", render)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and reference values, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def yoked_command():
    """Runs the command line in a process of its own, and checks how it ended."""

    def run(*arguments, fails=False, **options):
        command = [sys.executable, "-m", "yoked", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done

    return run
