"""A planned contrast between numbers, such as two set sizes, is tested like one between words."""

import yoked as yk
from tests.eeg.simulated_studies import UNCLEANED, analysed, simulated_study
from yoked.eeg import NO_ARTEFACTS
from yoked.experiments import Flicker


def test_an_effect_that_is_planted_on_one_number_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(Flicker, "eeg_contrast", yk.Contrast("flicker_hz", 50.0, 33.33))
    study = simulated_study(tmp_path, seed=1, n_participants=2, n_trials=92, artefacts=NO_ARTEFACTS)
    result = analysed(study, **UNCLEANED)
    alpha = result.tests.set_index("measure").loc["alpha_db"]
    assert (alpha["contrast"], alpha["n_participants"]) == ("50 minus 33.33", 2)
    assert alpha["mean"] < -0.5
    assert len(result.within) == 4
    assert not result.follows_time
