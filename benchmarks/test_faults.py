"""A small run of ``benchmarks.check_faults``."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs POSIX processes")
def test_stopped_and_overlapping_commands_damage_nothing_and_leave_nothing_stale():
    pytest.importorskip("mne")
    cases = ["init", "import", "simulate", "withdraw", "fit"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.check_faults", "1", *cases],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("25 faults and 9 overlaps; 0 failed.\n"), done.stdout + done.stderr
