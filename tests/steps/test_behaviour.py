from dataclasses import replace

import pytest

import yoked as yk
from tests.steps.results import sections
from yoked.models import LearnedPrior
from yoked.report.page import Caution, FigureBlock, write_page
from yoked.steps.behaviour import Behaviour
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

pytestmark = pytest.mark.usefixtures("legible_figures")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    design = {"n_practice": 0, "n_staircase": 0, "n_block_trials": 40}
    study = init(tmp_path_factory.mktemp("study"), task="flicker", seed=1, design=design)
    add_trials(study, yk.simulate(study.task, LearnedPrior(), n_participants=4))
    return Cohort.load(study)


def report(cohort, trials):
    found = sections(Behaviour, replace(cohort, trials=trials))
    write_page(cohort.results / "x.html", title="", provenance="", simulated=True, sections=found)
    return found[0]


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def test_the_section_leads_with_the_planned_test_and_writes_its_tables(cohort):
    section = report(cohort, cohort.trials)
    planned = read_tsv(cohort.results / "behaviour" / "contrasts.tsv").iloc[0]
    assert planned["simulated"]
    assert str(section.findings[0]).startswith("4 simulated participants answered 2,560 trials")
    assert f"t(3) = {planned['t']:.2f}" in str(section.findings[1])
    assert len(blocks(section, FigureBlock)) == 3
    (caution,) = blocks(section, Caution)  # neutral blocks open or close every session
    assert "the tests of 'Expectation' and 'P(horizontal)'" in caution.text


def test_one_participant_gets_a_difference_and_no_test(cohort):
    section = report(cohort, cohort.trials[cohort.trials["participant"] == "sim001"])
    assert "needs two or more participants" in str(section.findings[1])


def test_a_table_of_choices_alone_gets_a_caution(cohort):
    section = report(cohort, cohort.trials[["participant", "trial", "choice"]])
    assert "answers are not known" in str(section.findings[0])
    assert "could not be worked out" in blocks(section, Caution)[0].text


def test_a_participant_with_an_empty_cell_is_left_out_and_counted(cohort):
    trials = cohort.trials
    is_gone = (trials["participant"] == "sim002") & (trials["expectation"] == "rare")
    section = report(cohort, trials[~is_gone])
    assert "t(2) =" in str(section.findings[1])
    assert "fewer than all 4" in blocks(section, Caution)[0].text


def test_a_handful_of_trials_still_makes_a_page(cohort):
    section = report(cohort, cohort.trials[cohort.trials["trial"] % 200 == 1])
    assert "answered 16 trials" in str(section.findings[0])
