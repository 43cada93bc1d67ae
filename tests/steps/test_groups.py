"""Groups and covariates in a study, from participants.tsv to the results."""

import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.groups.power import group_power
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Bandit
from yoked.models import QLearning
from yoked.steps.groups import Groups
from yoked.steps.step import Analysis
from yoked.study.enrolment.participants import read_participants
from yoked.study.freshness import stale_results

IDS = [f"{number:03d}" for number in range(1, 7)]
SITES = dict(zip(IDS, ["north"] * 3 + ["south"] * 3, strict=True))


def new_study(folder, **groups):
    return yk.init(folder, task="bandit", seed=1, fit={"models": []}, groups=groups)


@pytest.fixture(scope="module")
def trials():
    table = yk.simulate(Bandit(n_trials=20), draw_observers(QLearning(), 6), seed=1)
    table = table[["participant", "trial", "block", "answer", "choice", "reward"]]
    return table.assign(participant=table["participant"].str[3:])


def imported(folder, trials, text, **groups):
    study = new_study(folder / "study", **groups)
    (study.root / "participants.tsv").write_text(text)
    trials.to_csv(folder / "trials.csv", index=False)
    keep = [name for name in ("site", "remark") if name in trials]
    yk.import_files(study, [folder / "trials.csv"], keep=keep)
    return study


def test_a_typed_file_reaches_the_tests_and_only_its_used_columns_outdate_them(tmp_path, trials):
    text = (
        "Participant;Group;Age;notes\n1;1;20,5;Byron\n2; 1.0;31;\n3;1;N/A;\n4;2;44;\n5;2;27;\n"
        "6;2;38;\n7;2;99;\n"
    )
    study = imported(tmp_path, trials, text, column="group", covariates=["AGE"])
    cohort = yk.Cohort.load(study)
    assert cohort.participants["age"].dropna().tolist() == [20.5, 31, 44, 27, 38]
    assert "notes" not in cohort.participants
    step = Groups(Analysis(cohort))
    row = step.result.table.iloc[0]
    accuracy = (trials["choice"] == trials["answer"]).groupby(trials["participant"]).mean()
    expected = stats.ttest_ind(accuracy[:3], accuracy[3:], equal_var=False)
    assert (row["effect"], row["t"]) == ("1 minus 2", pytest.approx(expected.statistic))
    (section,) = step.sections(step.result)
    assert "'AGE' is not known for 1 of 6 people (003)" in section.findings[-1].text

    path = study.root / "participants.tsv"
    path.write_text(text.replace("Byron", "Shelley"))
    assert not stale_results(study)
    path.write_text(text.replace("3;1;", "3;3;"))
    assert [each.path.name for each in stale_results(study)] == ["groups"]
    with pytest.raises(yk.YokedError, match="003 alone, and a group of one"):
        Analysis(yk.Cohort.load(study))[Groups]


def test_the_report_gives_measures_in_words_and_in_their_usual_units(tmp_path, trials):
    is_north = trials["participant"].map(SITES) == "north"
    seconds = 0.5 + 0.2 * is_north + 0.001 * trials["participant"].astype(int)
    study = new_study(tmp_path / "study", column="site", planned=["response_time"])
    table = trials.assign(site=trials["participant"].map(SITES), response_time=seconds)
    table.to_csv(tmp_path / "trials.csv", index=False)
    yk.import_files(study, [tmp_path / "trials.csv"], keep=["site"])
    step = Groups(Analysis(yk.Cohort.load(study)))
    (section,) = step.sections(step.result)
    claim = "Planned: response time (ms) differed by site: north minus south was 197.0 (95% "
    assert section.findings[0].text.startswith(claim)
    assert step.result.table["estimate"][0] == pytest.approx(0.197)
    assert not section.blocks[1].table["Measure"].str.contains("_").any()


def test_an_import_fills_in_shared_labels_and_keeps_what_was_typed(tmp_path, trials):
    table = trials.assign(
        site=trials["participant"].map(SITES), remark="by " + trials["participant"]
    )
    rows = read_participants(imported(tmp_path, table, "participant\tsite\n1\teast\n"))
    assert [row["site"] for row in rows.values()] == ["east", *list(SITES.values())[1:]]
    assert "remark" not in rows["1"]


def test_simulated_groups_have_their_parameters_and_their_design(tmp_path):
    design = {"slow": {"n_trials": 10}, "fast": {"n_trials": 12}}
    study = new_study(tmp_path, column="arm", levels=["slow", "fast"], design=design)
    for group, alpha in {"slow": "0.1:0.2", "FAST": "0.8:0.9"}.items():
        yk.add_virtual_participants(
            study, "q-learning", n_participants=2, values={"alpha": alpha}, group=group
        )
    cohort = yk.Cohort.load(study)
    assert cohort.participants["arm"].tolist() == ["slow", "slow", "fast", "fast"]
    assert cohort.trials.groupby("participant").size().tolist() == [10, 10, 12, 12]
    truths = [
        pd.read_json(p)["parameters"]["alpha"] for p in sorted(tmp_path.glob("*/*/sim*.json"))
    ]
    assert 0.1 < min(truths[:2]) < max(truths[:2]) < 0.2 < 0.8 < min(truths[2:])
    assert not read_participants(study)
    with pytest.raises(yk.YokedError, match="Unknown level 'slwo'"):
        yk.add_virtual_participants(study, "q-learning", n_participants=1, group="slwo")


def test_power_finds_learners_against_guessers():
    learner, guesser = QLearning().fixing(alpha=0.6, beta=10), QLearning().fixing(beta=0.01)
    options = {"measures": ["accuracy"], "n_participants": [2, 8], "n_virtual": 16}
    small, large = group_power(Bandit(n_trials=45), learner, guesser, **options).table.itertuples()
    assert small.power < 0.9 < large.power
    assert large.effect > 0.15
    assert 0.02 < large.false_positive_rate < 0.08
