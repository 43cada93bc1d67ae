"""Copies of built-in tasks, and starter observers for each kind of response."""

import dataclasses

import pandas as pd
import pytest

import yoked as yk
from yoked.study.plugins.catalog import Catalog
from yoked.study.plugins.starters import new_observer, new_task
from yoked.study.plugins.starters.copies import built_in_tasks

OWN_TASK = """
from dataclasses import dataclass
import pandas as pd
import yoked as yk

@dataclass(frozen=True)
class Judge(yk.Task):
    responses = {"judged": yk.%s}

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"size": rng.uniform(0, 100, 40)})

    def timeline(self, trial):
        return [yk.Event("ask", 2, opens_response=True, ends_on_response=True)]
"""


@pytest.mark.parametrize("like", built_in_tasks())
def test_a_copy_is_the_same_task_under_its_own_name(like, tmp_path):
    new_task(tmp_path, "mine", like=like)
    copy, original = Catalog(tmp_path).tasks["mine"](), built_in_tasks()[like]()
    assert (type(copy).__name__, dataclasses.asdict(copy)) == ("Mine", dataclasses.asdict(original))
    drawn = [yk.draw_schedule(x, seed=1, participant="p", n_trials=8) for x in (copy, original)]
    pd.testing.assert_frame_equal(*drawn)


def test_a_copy_needs_no_new_name_and_an_untouched_study_runs_it(tmp_path):
    yk.init(tmp_path, task="orientation")
    with pytest.raises(yk.YokedError, match="bandit"):
        new_task(tmp_path, like="bandits")
    assert new_task(tmp_path, like="bandit") == (tmp_path / "my_bandit.py", True)
    assert yk.Study.open(tmp_path).task.name == "my-bandit"


@pytest.mark.parametrize(
    "kind",
    [
        "Rating(4)",
        "Choice(('yes', 'no'), ('y', 'n'))",
        "Continuous(0, 100)",
        "Continuous(0, 100, target='size')",
        "Circular(180)",
        "Circular(target='size')",
    ],
)
def test_the_starter_observer_suits_the_first_response(kind, tmp_path):
    (tmp_path / "judge.py").write_text(OWN_TASK % kind)
    yk.init(tmp_path, task="judge")
    new_observer(tmp_path, "mine")
    study = yk.Study.open(tmp_path)
    checks = yk.check_observer(study.catalog.observer("mine"), study.task)
    assert [each for each in checks if each.problem] == []
