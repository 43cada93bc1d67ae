"""Files and contrasts: what is refused before anybody sits down, and what enters the hash."""

import shutil
import sys

import numpy as np
import PIL.Image
import pytest
import soundfile

import yoked as yk
from yoked.lab.checks import _task
from yoked.lab.design import describe_design, probe_hash
from yoked.lab.journal import read_journal
from yoked.lab.needs import needs_of
from yoked.lab.section import methods
from yoked.study.sessions.running import plan_session

SOURCE = """
from dataclasses import dataclass
import pandas as pd, yoked as yk

BEEP = yk.SoundFile("media/beep.wav")

@dataclass(frozen=True)
class Look(yk.Task):
    choices, keys, background = ("a", "b"), ("f", "j"), (0.5, 0.5, 0.5)

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": ["a", "b"], "contrast": 0.1})

    def timeline(self, trial):
        face = yk.ImageFile(f"media/{trial['answer']}.png", size_deg=2)
        return [yk.Event("look", 0.2, (%s,), opens_response=True)]
    %s
"""
GABOR = "yk.Grating(2, contrast=trial['contrast'], sigma_deg=0.3)"
SCREEN = "[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"
READINGS = "[luminance]\nlevels = [0, 128, 255]\n" + "".join(
    f"{primary}_cd_m2 = [%(black)s, 9, 40]\n" for primary in ("red", "green", "blue")
)
PERSON = {"consented": True, "screened": True}


@pytest.fixture
def make(tmp_path, monkeypatch):
    def make(shown, more="", black=None):
        (media := tmp_path / "study" / "media").mkdir(parents=True)
        (media.parent / "look.py").write_text(SOURCE % (shown, more))
        for name in "ab":
            PIL.Image.new("RGB", (8, 8), "red").save(media / f"{name}.png")
        soundfile.write(media / "beep.wav", np.full((800, 2), 0.1), 8000)
        yk.init(media.parent, task="look", seed=1, session={"headphone_check": False})
        luminance = "" if black is None else READINGS % {"black": black}
        (media.parent / "rig.toml").write_text(SCREEN + luminance)
        return yk.Study.open(media.parent)

    monkeypatch.chdir(tmp_path)
    yield make
    forget(tmp_path)


def forget(folder):
    for name in [name for name in sys.modules if name.startswith("yoked_study_")]:
        if sys.modules[name].__file__.startswith(str(folder)):
            del sys.modules[name]


def refusal(study, booth):
    with pytest.raises(yk.YokedError) as refused:
        yk.run(study, **PERSON)
    assert not booth.shown
    assert not study.session_folders(simulated=False)
    return str(refused.value)


def design_hash(study):
    return describe_design(study.task, study.settings.session, 1)["design_hash"]


@pytest.mark.parametrize("name", ["a.png", "beep.wav"])
def test_a_missing_or_damaged_file_is_refused_by_its_name(make, booth, name):
    study = make("face, BEEP")
    path = study.root / "media" / name
    path.write_bytes(path.read_bytes()[:30])
    assert f"Cannot read {path}" in refusal(study, booth)
    path.unlink()
    assert f"There is no file {path}" in refusal(study, booth)


def test_files_count_in_the_hash_and_their_folder_does_not(make, booth, tmp_path):
    study = make("face")
    yk.run(study, **PERSON)
    before = design_hash(study)
    shutil.copytree(study.root, tmp_path / "moved")
    forget(tmp_path)
    moved = yk.Study.open(tmp_path / "moved")
    assert design_hash(moved) == before
    PIL.Image.new("RGB", (8, 8), (254, 0, 0)).save(moved.root / "media" / "a.png")
    assert design_hash(moved) != before == design_hash(study)
    with pytest.raises(yk.YokedError, match=r"media/a\.png is not what it was"):
        yk.run(moved, **PERSON)


def test_contrast_needs_readings_except_in_a_rehearsal(make, booth):
    study = make(GABOR)
    assert "photometer readings" in refusal(study, booth)
    assert [(x.verdict, x.name) for x in _task(plan_session(study))] == [("fail", "Contrast")]
    with pytest.warns(yk.YokedWarning, match=r"rehearsal assumes a gamma of 2\.2"):
        outcome = yk.run(study, rehearsal=True)
    (run,) = read_journal(outcome.folder.journal).runs
    assert run["calibration"]["contrast"]["assumed_gamma"] == 2.2
    with pytest.warns(yk.YokedWarning, match=r"preview assumes a gamma of 2\.2"):
        assert yk.preview(study, "stills")


def test_a_calibrated_rig_runs_it(make, booth):
    outcome = yk.run(make(GABOR, black=0.03), **PERSON)
    (run,) = read_journal(outcome.folder.journal).runs
    assert run["calibration"]["contrast"]["background_cd_m2"] == pytest.approx(26.94)
    assert "26.9 cd/m²" in methods([read_journal(outcome.folder.journal)])["Presentation"]


HARDER = "def next_trial(self, scheduled, history): return {'contrast': 1.0 if history else 0.1}"
FAULTS = {
    "this screen reaches 0.88": (GABOR, HARDER, 2.5),
    "add up to a contrast of 1.2": (", ".join(["yk.Grating(1, contrast=0.6, size_deg=2)"] * 2),),
    "pixels can show 19": ("yk.Grating(30, contrast=0.1, size_deg=2)",),
    "drifts at 50 Hz": ("yk.Grating(1, contrast=0.1, size_deg=2, drift_hz=-50)",),
    "0.05 for 5%": ("yk.Grating(1, contrast=5, size_deg=2)",),
    "size_deg must be": ("yk.Grating(1, contrast=0.5)",),
    "darker than black": ("yk.Noise(1, contrast=0.5, size_deg=2)",),
    "disc": ("yk.Shape('circle', size_deg=2)",),
    "use yk.ImageFile": ("yk.Image('media/a.png', size_deg=(2, 2))",),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_cannot_be_shown_is_refused_with_its_cause(make, booth, fault):
    shown, *rest = FAULTS[fault]
    assert fault in refusal(make(shown, *(rest or ("", 0.03))), booth)


REST = "def rest_before(self, block): return [yk.Event('rest', %s, (BEEP,))] if block else []"


def test_a_rests_files_are_checked_and_hashed(make, booth):
    study = make("face", REST % 1)
    before = design_hash(study)
    soundfile.write(study.root / "media" / "beep.wav", np.full(16_000, 0.1), 8000)
    assert design_hash(study) != before
    assert "The sound of 'rest' lasts 2 s" in refusal(study, booth)


def test_rests_responses_and_outcomes_count_in_the_hash():
    def task(more):
        exec(SOURCE % ("face", more), space := {"__name__": __name__})
        return space["Look"]()

    changes = [
        *("", REST % 1, REST % 2),
        *(
            f"responses = {{'sure': yk.{kind}}}"
            for kind in ("Rating(4)", "Rating(5)", "Circular()")
        ),
        *(f"def outcome(self, trial, rng): return {{'reward': {n}}}" for n in (1, 2)),
    ]
    assert len({probe_hash(task(each)) for each in changes}) == len(changes)


@pytest.mark.parametrize(("shown", "flashes"), [("face", True), ("BEEP, yk.FIXATION", False)])
def test_a_fast_stream_of_pictures_calls_for_screening(make, shown, flashes):
    stream = """def feedback(self, trial, choice): return []
    def timeline(self, trial):
        face = yk.ImageFile(f"media/{trial['answer']}.png", size_deg=2)
        return [yk.Event("look", 0.1, (%s,), opens_response=True)]"""
    plan = plan_session(make(shown, stream % shown))
    assert needs_of(plan.task, plan.trials * 10).flashes == flashes


def test_flankers_may_each_have_full_contrast_and_fast_drift_calls_for_screening(make):
    flankers = "*(yk.Grating(2, contrast=1, sigma_deg=0.5, drift_hz=8, position_deg=(0, y))"
    needs = plan_session(make(flankers + " for y in (-2, 0, 2))")).needs
    assert needs.peak_contrast == pytest.approx(1, abs=0.001)
    assert needs.flashes
