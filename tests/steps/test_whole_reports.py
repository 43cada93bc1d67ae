import shutil
from pathlib import Path

import numpy as np
import pytest

import yoked as yk
from tests.legibility import Page, legible_figures  # noqa: F401
from yoked.models import LearnedPrior
from yoked.report.page import FigureBlock
from yoked.report.style import NETWORK
from yoked.steps.report import Report
from yoked.steps.step import Analysis
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

pytestmark = pytest.mark.usefixtures("legible_figures")
IDS = ["<img src=x onerror=alert(1)>", "$a_b$", "参加者", "007", "site-north-" * 4 + "17"]


def awkward_study(folder, n_people):
    shutil.copy(Path(__file__).with_name("awkward_task.py"), folder)
    settings = 'format = 1\nname = "<u>x</u>"\ntask = "tally"\nseed = 1\n'
    settings += "[fit]\nn_folds = 2\n[tiny_rnn]\nn_averaged = 1\n"
    (folder / "study.toml").write_text(settings)
    study = yk.Study.open(folder)
    observer = study.catalog.observers["near-miss"]()
    trials = yk.simulate(study.task, observer, n_participants=n_people, seed=1)
    names = dict(zip(trials["participant"].unique(), IDS, strict=False))
    times = 0.4 + 0.1 * trials["n_dots"] + np.random.default_rng(0).gamma(2, 0.1, len(trials))
    trials = trials.replace({"participant": names}).assign(source="human", response_time=times)
    add_trials(study, trials)
    return study


@pytest.mark.parametrize("n_people", [1, 5, 32])
def test_ten_choices_and_unruly_labels_make_a_legible_page(tmp_path, n_people):
    page = Page(yk.analyze(awkward_study(tmp_path, n_people)))
    assert page.faults() == []
    assert not {"b", "i", "u"} & {tag for tag, _ in page.elements}
    for words in ("<script>alert(1)</script>", "<i>often</i>", "Confusion matrices"):
        assert words in page.text
    assert "planned" not in page.text.partition("Participants. ")[0].lower()


def test_confusions_are_those_of_the_trials_in_the_task_s_order(tmp_path):
    cohort = yk.Cohort.load(awkward_study(tmp_path, 2))
    blocks = [
        block for section in Report(Analysis(cohort)).all_sections() for block in section.blocks
    ]
    figures = {block.name: block.figure for block in blocks if isinstance(block, FigureBlock)}
    trials, expected = cohort.trials, np.zeros((10, 10))
    for (_, answer), rows in trials.groupby(["participant", "answer"]):
        for choice in rows["choice"]:
            expected[9 - int(answer), 9 - int(choice)] += 100 / len(rows) / 2
    expected[0] = np.nan  # nine dots were never shown
    for name in ("behaviour-confusion", "comparison-confusion"):
        drawn = figures[name].axes[0].images[0].get_array().filled(np.nan)
        np.testing.assert_allclose(drawn, expected, atol=1e-9)
    table = read_tsv(cohort.results / "comparison.tsv", text=["level"])
    by_answer = table.query("source == 'human' and measure == 'accuracy' and condition == 'answer'")
    assert by_answer["level"].tolist() == list("876543210")
    np.testing.assert_allclose(100 * by_answer["mean"], np.diag(expected)[1:], rtol=1e-4)


def test_each_model_keeps_its_colour_through_a_legible_report(tmp_path):
    networks = {"n_networks": 1, "n_units": 16, "dt": 0.02, "min_updates": 100, "max_updates": 100}
    fit = {"models": ["learned-prior", "fixed-criterion"], "n_folds": 0}
    study = yk.init(tmp_path, task="orientation", seed=1, networks=networks, fit=fit)
    add_trials(study, yk.simulate(study.task, LearnedPrior(), n_participants=2, n_trials=300))
    page = Page(yk.analyze(study))
    assert page.faults() == []
    assert "Bayesian information criterion" in page.text
    sections = Report(Analysis(yk.Cohort.load(study))).all_sections()
    figures = {b.name: b.figure for s in sections for b in s.blocks if isinstance(b, FigureBlock)}
    legend = figures["comparison-accuracy"].legends[0]
    colors = {
        t.get_text(): h.get_color()
        for t, h in zip(legend.texts, legend.legend_handles, strict=True)
    }
    assert colors["rate-network"] == figures["network-training"].axes[0].lines[0].get_color()
    assert colors["rate-network"] == NETWORK
    ranking = figures["fit-ranking"].axes[0]
    assert ranking.lines[0].get_color() == colors[ranking.get_yticklabels()[0].get_text()]
