import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.simulation import saving
from yoked.steps.compare import Compare
from yoked.steps.step import Analysis
from yoked.study.store import add_trials

KEY = ["participant", "session", "trial"]


def test_twins_trials_join_the_people_s_and_go_with_a_withdrawal(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_ROWS_AT_ONCE", 50)
    fit = {"n_folds": 0, "models": ["fixed-criterion", "learned-prior"]}
    design, networks = {"n_trials": 60}, {"n_networks": 0}
    study = yk.init(tmp_path, task="orientation", seed=1, design=design, networks=networks, fit=fit)
    people = yk.simulate(study.task, study.catalog.observers["learned-prior"](), n_participants=3)
    for name, (_, trials) in zip(("007", "p2", "p3"), people.groupby("participant"), strict=True):
        add_trials(study, trials.assign(source="human", participant=name))

    def analysed():
        cohort = yk.Cohort.load(yk.Study.open(tmp_path))
        comparison = Analysis(cohort)[Compare]
        twins = pd.read_csv(path, sep="\t", dtype={"participant": str})
        return comparison, twins.merge(cohort.trials, on=KEY, suffixes=("_twin", ""))

    path = study.results / "twin_trials.tsv.gz"
    comparison, both = analysed()
    assert len(both) == 2 * len(people)
    assert set(both["choice_twin"]) == {"A", "B"}
    main = both.query("phase == 'main' and source_twin == 'learned-prior'")
    p_right = np.where(main["answer"] == "A", main["p_choose_A"], main["p_choose_B"])
    accuracy = comparison.overview().loc["learned-prior", "accuracy"]
    assert p_right.mean() == pytest.approx(accuracy, abs=1e-4)

    yk.withdraw(study, "p2")
    assert not path.exists()
    assert set(analysed()[1]["participant"]) == {"007", "p3"}
