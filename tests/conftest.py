import gc
import io
import os
import subprocess
import sys
import warnings
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The tests already run side by side, so threads and default workers would only wait for each other.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1")
gc.set_threshold(50_000)  # with every library loaded, each full collection takes most of a second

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


@pytest.fixture(scope="session", autouse=True)
def hidden_screen():
    """A fast rehearsal in this process opens no window, even where there is a screen."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("yoked.lab.devices.stage.has_display", lambda: False)
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_files():
    """Syncing each file, and searching every package for plug-ins, would take a tenth of a run."""
    installed = cache(lambda _path, group: entry_points(group=group))
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux":  # elsewhere it can fail, which the tests should find
            patch.setattr(os, "fsync", lambda _: None)
        patch.setattr(
            "yoked.study.plugins.catalog.entry_points",
            lambda group: installed(tuple(sys.path), group),
        )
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
    """Runs the command line, and checks how it ended.

    It gets a process of its own, which costs seconds, only with `own_process` or an `env`.
    """

    def run(*arguments, fails=False, own_process=False, **options):
        words = [str(each) for each in arguments]
        if own_process or "env" in options:
            command = [sys.executable, "-m", "yoked", *words]
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **options
            )
        else:
            done = run_in_this_process(words, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done

    return run


def run_in_this_process(words, cwd="."):
    from yoked.cli import main
    from yoked.support.errors import YokedWarning

    def show(message, category, filename, lineno, *_):
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno))

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("default", YokedWarning)
        patch.setattr(warnings, "showwarning", show)
        patch.setattr(warnings, "formatwarning", warnings.formatwarning)  # main replaces it
        patch.setattr(sys, "argv", ["yoked", *words])
        patch.setattr(sys, "stdin", io.StringIO())
        patch.setattr(sys, "stdout", stdout := io.StringIO())
        patch.setattr(sys, "stderr", stderr := io.StringIO())
        patch.chdir(cwd)
        with pytest.raises(SystemExit) as ending:
            main()
    if isinstance(status := ending.value.code, str):
        print(status, file=stderr)
        status = 1
    return subprocess.CompletedProcess(words, status or 0, stdout.getvalue(), stderr.getvalue())
