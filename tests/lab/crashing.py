"""Killing a rehearsal with SIGKILL at a random moment, and resuming it."""

import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.lab.journal import journal_trials
from yoked.study.creation import init

AUTOPILOT = ("--autopilot", "learned-prior", "--fast")
N_TRIALS = 60
_DESIGN = {"blocks": "HV", "n_block_trials": 30, "n_practice": 4, "n_staircase": 40}
_JOURNAL = "simulated/sub-rehearsal001/ses-1/journal.jsonl"


def sequence(journal: Path) -> pd.DataFrame:
    """Return all that a crash must leave as it was: every column but the run and its clock."""
    return journal_trials(journal).drop(columns=["run", "onset_s"])


def crash_and_resume(
    folder: Path,
    seed: int,
    environment: Mapping[str, str],
    *,
    task: str = "flicker",
    design: Mapping[str, object] = _DESIGN,
    autopilot: tuple[str, ...] = AUTOPILOT,
) -> int:
    """Kill one rehearsal, resume it and compare. Return how many trials the kill left."""

    def start(study: Path, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "yoked", "run", *arguments, "--study", str(study)]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen(command, env=environment, **quiet)

    fresh = (*autopilot, "--trials", str(N_TRIALS))
    if not (unharmed := folder / "unharmed").exists():
        assert start(init(unharmed, task=task, seed=1, design=design).root, *fresh).wait() == 0
    study = init(folder / f"killed-{seed}", task=task, seed=1, design=design).root
    journal, rng = study / _JOURNAL, np.random.default_rng(seed)
    # Aiming by size spreads the kills over the session, however fast the machine is.
    size = rng.uniform(0, 0.9) * (unharmed / _JOURNAL).stat().st_size
    with start(study, *fresh) as session:
        while session.poll() is None and (not journal.exists() or journal.stat().st_size < size):
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.015))
        session.kill()
    kept, n_kept = journal.read_bytes(), len(journal_trials(journal))
    assert n_kept == N_TRIALS or start(study, "--resume").wait() == 0
    assert journal.read_bytes().startswith(kept)
    pd.testing.assert_frame_equal(sequence(journal), sequence(unharmed / _JOURNAL))
    return n_kept
