import yoked as yk
from yoked.study.plugins.starters import new_task
from yoked.study.store import add_trials


def test_labels_that_look_like_numbers_stay_text(tmp_path):
    path, _ = new_task(yk.init(tmp_path, task="tones").root, "tilt")
    path.write_text(
        path.read_text("utf-8").replace('"easy"', '"007"').replace('"hard"', '"7"'), "utf-8"
    )
    study = yk.Study.open(tmp_path)
    trials = yk.add_virtual_participants(study, "psychometric", n_participants=1)
    assert set(yk.load_trials(study, simulated=True)[study.task.contrast.column]) == {"007", "7"}
    assert add_trials(study, trials) == 0
