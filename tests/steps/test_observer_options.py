import pytest

import yoked as yk
from tests.models.observers.test_units_and_shapes import Signed
from yoked.analysis.fitting.methods import describe_observers
from yoked.steps.fit import _parameters
from yoked.steps.plan import deviations
from yoked.study.observers import study_observers


def study_with(tmp_path, **fit):
    return yk.init(tmp_path / "s", task="orientation", fit={"models": ["psychometric"], **fit})


def test_options_reach_the_observer_the_methods_and_the_plan(tmp_path):
    study = study_with(tmp_path)
    plan, _ = yk.freeze(study)
    path = study.root / "study.toml"
    options = "\n[fit.options]\npsychometric.falling = true\npsychometric.axis = 'stimulus_deg'\n"
    path.write_text(path.read_text("utf-8") + options, "utf-8")
    study = yk.Study.open(study.root)
    (curve,) = study_observers(study)
    shape = {"of_accuracy": False, "falling": True, "chance": None, "distribution": "normal"}
    assert curve.options() == {"axis": "stimulus_deg", **shape}
    assert "falling curve (yes)" in describe_observers(
        [curve], study.settings.fit, share_sessions=True
    )
    assert "fit.options.psychometric.falling" in [each[0] for each in deviations(study, plan)]


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ({"options": {"psychometric": {"of_acuracy": True}}}, "Did you mean 'of_accuracy'"),
        ({"options": {"psychometrik": {"falling": True}}}, "Did you mean 'psychometric'"),
        ({"options": {"psychometric": {"falling": "no"}}}, "valid boolean, not 'no'"),
        ({"options": {"psychometric": {"spread": 2}}}, "is a parameter"),
        ({"options": {"diffusion": {"deadline_s": -1}}}, "a time in seconds"),
        ({"fixed": {"of_accuracy": 1}}, r"set it under \[fit.options\]"),
        ({"fixed": {"psychometric": {"of_accuracy": 1}}}, r"set it under \[fit.options\]"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, fit, message):
    with pytest.raises(yk.YokedError, match=message):
        study_observers(study_with(tmp_path, **fit))


def test_bounds_that_widened_with_the_unit_are_no_deviation_from_an_earlier_plan():
    observer, key = yk.models.Diffusion().for_task(Signed(0.01)), "observers.diffusion.drift"
    earlier = {f"{key}.bounds": [0, 20], f"{key}.plausible": [0.05, 0.6]}
    assert _parameters(observer, {})["drift"]["bounds"] == (0, 2000)
    drift = _parameters(observer, earlier)["drift"]
    assert (drift["bounds"], drift["plausible"]) == ([0, 20], [0.05, 0.6])
