"""`check` passes only what will run, and `run` refuses the same before anybody sits down."""

import json
import sys

import numpy as np
import pytest

import yoked as yk
from yoked.core.contracts.sessions import SessionChecker
from yoked.study.sessions import running
from yoked.study.sessions.rig_tools import check, preview
from yoked.study.sessions.running import run
from yoked.support.errors import YokedWarning

SOURCE = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np, pandas as pd, yoked as yk

HERE = Path(__file__).parent

def picture(name):
    return yk.Image(lambda update: np.load(HERE / f"{name}.npy"), size_deg=(2, 2))

def sound(seconds, shape=()):
    return yk.Sound(lambda rate: np.full((round(seconds * rate), *shape), 0.1))

@dataclass(frozen=True)
class Base(yk.Task):
    choices, keys = ("old", "new"), ("f", "j")
    n_sessions = n_cells = 2

    def schedule(self, rng, *, session, cell):
        faces = [f"face{n}" for n in rng.choice(6, 4, replace=False)]
        return pd.DataFrame({"face": faces, "late": session * cell, "answer": ["old", "new"] * 2})

    def shown(self, trial):
        return (picture(trial["face"]),)

    def timeline(self, trial):
        return [
            yk.Event("cue", 0.2, self.shown(trial), opens_response=True),
            yk.Event("respond", 0.3, ends_on_response=True),
        ]

@dataclass(frozen=True)
class Faces(Base):
    %s
"""
PERSON = {"consented": True, "screened": True}


@pytest.fixture
def make(tmp_path):
    def make(body="pass"):
        (tmp_path / "faces.py").write_text(SOURCE % body.replace("\n", "\n    "))
        for n in range(6):
            np.save(tmp_path / f"face{n}.npy", np.random.default_rng(n).random((40, 40, 3)))
        yk.init(tmp_path, task="faces", seed=1)
        rig = "[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"
        (tmp_path / "rig.toml").write_text(rig)
        return yk.Study.open(tmp_path)

    yield make
    for name in [name for name in sys.modules if name.startswith("yoked_study_")]:
        if sys.modules[name].__file__.startswith(str(tmp_path)):
            del sys.modules[name]


def failures(study):
    return [each.detail for each in check(study, no_rig=True) if each.verdict == "fail"]


def late(stimulus):
    """Only the second session of the second cell has it, and not on its first trial."""
    return f"def shown(self, t): return ({stimulus},) if t['late'] == 2 and t['trial'] > 1 else ()"


def image(pixels, period=None):
    return f"yk.Image(lambda k: {pixels}, size_deg=(1, 1), period={period})"


FAULTS = {
    "session 2 of cell 1, trial 2.*lost.npy.*faces.py, line": late("picture('lost')"),
    r"not shape \(4, 4, 2\)": late(image("np.ones((4, 4, 2))")),
    "not from 255 to 255": late(image("np.full((4, 4, 3), 255)")),
    "KeyError: 1": late(image("{0: np.ones((4, 4, 3)), 2: np.ones((4, 4, 3))}[k]", 0.08)),
    "For stereo": late("sound(0.1, [3])"),
    "lasts 3 s, but the next trial can cut it short after 0.7 s": late("sound(3)"),
    "Text needs a string": late("yk.Text(7)"),
    "each from 0 to 1": late("yk.Text('a', color=(255, 0, 0))"),
    "needs a comma": "def shown(self, trial): return (yk.FIXATION)",
    "different each time": late(image("np.random.default_rng().random((4, 4, 3))")),
    "frown.npy": (
        "def feedback(self, trial, choice):\n"
        "    return [yk.Event('verdict', 0.5, (picture('face0' if choice else 'frown'),))]"
    ),
    "24 choices": "choices = ('old', 'new', *map(str, range(22)))\nkeys = ('f', 'j', *choices[2:])",
    "lower case": "keys = ('F', 'J')",
    "two jobs": "keys = ('escape', 'j')",
    "block must be a whole number": (
        "def schedule(self, rng, **at): return super().schedule(rng, **at).assign(block='A')"
    ),
    "every response is wrong.*from 0 to 1": (
        "def schedule(self, rng, **at):\n"
        "    phases = ['staircase'] * 3 + ['main']\n"
        "    return super().schedule(rng, **at).assign(level=0.5, phase=phases)\n"
        "def adapt(self, done, *, finished):\n"
        "    return {'level': 0.5 + 0.2 * sum(t['choice'] != t['answer'] for t in done)}\n"
        f"def shown(self, trial): return ({image('np.ones((2, 2, 3)) * trial[LEVEL]')},)"
    ).replace("LEVEL", "'level'"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_would_stop_a_session_fails_the_check_and_is_not_run(make, booth, fault):
    study = make(FAULTS[fault])
    (failure,) = failures(study)
    with pytest.raises(yk.YokedError, match=fault) as refusal:
        run(study, **PERSON)
    assert str(refusal.value)[-30:] in failure
    assert not booth.shown
    assert not study.session_folders(simulated=False)


def test_every_file_of_a_pool_is_looked_for(make):
    study = make()
    for n in range(6):
        (path := study.root / f"face{n}.npy").rename(away := study.root / "away")
        assert f"face{n}.npy" in failures(study)[0]
        away.rename(path)
    assert failures(study) == []


def test_a_test_that_cannot_be_run_fails_the_check_but_keeps_nobody_from_being_tested(make, booth):
    study = make("contrast = yk.Contrast('late', 2, 7)")
    assert "late = 7" in failures(study)[0]
    with pytest.warns(YokedWarning, match="late = 7"):
        assert run(study, **PERSON).stopped_by is None


def test_a_built_in_design_that_lacks_a_test_is_warned_of(make_study):
    findings = list(check(make_study(blocks="N"), no_rig=True))
    assert [each.verdict for each in findings] == ["pass", "warn"]
    assert "expectation" in findings[1].detail


def test_a_sound_may_run_on_into_later_events(make):
    assert failures(make(late("sound(0.6)"))) == []


def test_a_changed_image_is_a_new_design_but_a_rounding_error_is_not(make, booth):
    study = make()
    assert run(study, **PERSON).stopped_by is None
    pixels = np.load(path := study.root / "face3.npy")
    np.save(path, pixels.astype("float32"))
    assert run(study, **PERSON).stopped_by is None
    pixels[:3, :3] = 0
    np.save(path, pixels)
    with pytest.raises(yk.YokedError, match=r"design has changed.*an image or a sound"):
        run(study, **PERSON)
    assert run(study, new_design="retouched", **PERSON).stopped_by is None


def test_the_fingerprint_stays_what_journals_have_stored(make):
    stored = [0.126299, -6.016872, -10.389032]
    assert SessionChecker(make().task).check_design()[:3] == pytest.approx(stored, abs=1e-4)


def test_a_file_that_goes_in_mid_session_stops_it_with_a_message(make, booth):
    study = make()

    def tidy_up(scene):
        for path in study.root.glob("*.npy") if booth.time > 2 else ():
            path.unlink()

    booth.on_flip = tidy_up
    assert "The task 'faces' failed with FileNotFoundError" in run(study, **PERSON).stopped_by
    with pytest.raises(yk.YokedError, match=r"faces\.py, line"):
        preview(study)


def test_a_session_from_before_the_checks_resumes_with_a_warning(make, booth, monkeypatch):
    study = make(late("sound(3)"))
    booth.on_flip = lambda scene: booth.press("escape") if booth.time > 4 else None
    with monkeypatch.context() as earlier:
        earlier.setattr(running, "_checked_stimuli", lambda *_: {})
        folder = (outcome := run(study, **PERSON)).folder
    assert outcome.stopped_by
    assert "stimuli_fingerprint" not in json.loads(
        folder.journal.read_text("utf-8").splitlines()[0]
    )
    booth.on_flip, booth._keys = (lambda scene: None), []
    with pytest.warns(YokedWarning, match="cut it short"):
        assert run(study, resume=True, **PERSON).stopped_by is None


def test_an_autopilot_that_is_broken_leaves_nothing(make, no_screen):
    study = make()
    (study.root / "nan.py").write_text(
        "import numpy as np, yoked as yk\nfrom dataclasses import dataclass\n"
        "@dataclass(frozen=True)\nclass Blank(yk.Observer):\n"
        "    def predict(self, trials): return np.full((len(trials), 2), np.nan)\n"
    )
    with pytest.raises(yk.YokedError, match=r"'blank'.*NaN"):
        run(yk.Study.open(study.root), autopilot="blank", fast=True)
    assert not study.session_folders(simulated=True)
