import pandas as pd
import pytest

from tests.lab.crashing import N_TRIALS, crash_and_resume, sequence
from yoked.study.sessions.running import run

BRIEF = {"sigma_deg": 0.1, "interval_s": 0.05, "gap_s": 0.05}

pytestmark = pytest.mark.filterwarnings("ignore:.*gamma:yoked.YokedWarning")


def test_a_killed_bayesian_rehearsal_resumes_to_the_same_contrasts(tmp_path, headless):
    autopilot = ("--autopilot", "weibull", "--fast")
    n_kept = crash_and_resume(
        tmp_path, 0, headless, task="contrast", design=BRIEF, autopilot=autopilot
    )
    assert 10 < n_kept < N_TRIALS


@pytest.mark.parametrize("placement", ["quest-plus", "staircase"])
def test_a_cut_journal_resumes_to_the_same_contrasts(make_study, no_screen, placement):
    study = make_study("contrast", placement=placement, n_trials=24, n_practice=2, **BRIEF)
    path = run(study, autopilot="weibull", fast=True).folder.journal
    expected = sequence(path)
    assert expected["contrast"].nunique() > 4
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:15]))
    run(study, resume=True)
    pd.testing.assert_frame_equal(sequence(path), expected)
