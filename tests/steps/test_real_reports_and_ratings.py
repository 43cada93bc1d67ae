"""Real people's colour reports and confidence ratings, from their files to the results' tables."""

import pandas as pd
import pytest

import yoked as yk
from yoked.steps.behaviour import Behaviour
from yoked.steps.fit import Fit, fit_study
from yoked.steps.scores import Scores
from yoked.steps.step import Analysis
from yoked.support.tsv import read_tsv

pytestmark = pytest.mark.filterwarnings("ignore::yoked.YokedWarning")


def imported(folder, task, path):
    study = yk.init(folder / "s", task=task, networks={"n_networks": 0})
    yk.import_files(study, [path])
    return Analysis(yk.Cohort.load(study))


def test_colour_fits_reach_the_reference(tmp_path, real_data):
    folder = real_data / "behaviour"
    analysis = imported(tmp_path, "color-wheel", folder / "fougnie2012_color_reports.csv")
    analysis[Scores]
    fits = read_tsv(analysis.cohort.results / "fits.tsv")
    reference = pd.read_csv(folder / "fougnie2012_reference.csv")
    assert list(fits["log_likelihood"]) == pytest.approx(list(reference["loglik"]), abs=0.01)
    for name in ("kappa", "sd_deg", "p_guess"):
        assert list(fits[name]) == pytest.approx(list(reference[name]), rel=0.002)
    scores = read_tsv(analysis.cohort.results / "scores.tsv")
    assert list(scores["held_out_log_likelihood"]) == list(fits["held_out_log_likelihood"])


def test_meta_d_prime_matches_the_reference(tmp_path, real_data):
    folder = real_data / "behaviour"
    analysis = imported(tmp_path, "confidence", folder / "hellmann2023_confidence.csv")
    analysis[Behaviour]
    people = read_tsv(analysis.cohort.results / "behaviour" / "participants.tsv")
    found = people.set_index(people["participant"].astype(int))["meta_d_prime"].to_dict()
    reference = pd.read_csv(folder / "hellmann2023_reference.csv", index_col="participant")
    assert found == pytest.approx(reference["meta_d"].to_dict(), abs=0.005)


def test_a_usual_observer_that_lacks_its_columns_is_named_as_not_done(tmp_path):
    table = pd.DataFrame({"participant": "a", "trial": range(1, 41), "target_deg": 0})
    table.assign(report_deg=range(-20, 20)).to_csv(tmp_path / "errors.csv", index=False)
    analysis = imported(tmp_path, "color-wheel", tmp_path / "errors.csv")
    assert list(analysis[Fit].observers) == ["mixture"]
    (sentence,) = Fit(analysis).omissions()
    assert "'swap'" in sentence
    assert "other_1_deg" in sentence
    with pytest.raises(yk.YokedError, match="other_1_deg"):
        fit_study(analysis.cohort, models=["swap"])
