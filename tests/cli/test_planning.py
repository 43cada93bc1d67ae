import pytest
from typer.testing import CliRunner

from yoked import YokedError
from yoked.cli import app
from yoked.study.creation import init
from yoked.support.tsv import read_tsv

OWN_OBSERVER = """
from dataclasses import dataclass
import numpy as np
import yoked as yk

@dataclass(frozen=True)
class Repeater(yk.Observer):
    requires = ("answer",)
    p_repeat: float = yk.parameter(0.7, bounds=(0.01, 0.99), plausible=(0.6, 0.95))

    def predict(self, trials):
        previous = np.r_[0.5, trials.answer_index[:-1]]
        p_b = 0.5 + (2 * self.p_repeat - 1) * (previous - 0.5)
        return np.column_stack([1 - p_b, p_b])
"""
SMALL = ("--participants", "4,8", "--virtual", "16")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "repeater.py").write_text(OWN_OBSERVER)
    return init(tmp_path, task="orientation", seed=1, design={"n_trials": 300})


def run(study, *arguments, jobs=1):
    arguments = [*arguments, "--study", str(study.root), "--jobs", str(jobs)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_recover_takes_a_studys_own_observer_before_any_data(study):
    models = ("--model", "repeater", "--model", "fixed-criterion")
    said = run(study, "recover", *models, "--participants", "6", "--set", "p_repeat=0.7:0.9")
    out = study.results / "recovery"
    estimates = read_tsv(out / "estimates.tsv")
    assert "12 of 12 participants" in said
    assert estimates["true"][estimates["model"] == "repeater"].between(0.7, 0.9).all()
    assert read_tsv(out / "models.tsv")["n_participants"].tolist() == [6, 0, 0, 6]
    assert len(list(out.glob("figures/*-simulated.svg"))) == 2
    assert "Simulated data." in (out / "report.html").read_text(encoding="utf-8")


def test_power_is_the_same_from_the_cache_and_for_any_number_of_workers(study):
    table = study.results / "power" / "power.tsv"
    said, first = (
        run(study, "power", "--model", "repeater", *SMALL, jobs=2),
        table.read_text("utf-8"),
    )
    cached = {path: path.stat().st_mtime_ns for path in (study.results / "cache").iterdir()}
    assert run(study, "power", "--model", "repeater", *SMALL) == said
    assert cached == {path: path.stat().st_mtime_ns for path in (study.results / "cache").iterdir()}
    for path in cached:
        path.unlink()
    run(study, "power", "--model", "repeater", *SMALL)
    assert table.read_text("utf-8") == first
    assert "With 300 trials each" in said


def test_a_null_that_shows_the_effect_is_flagged(study):
    said = run(study, "power", "--null", "learned-prior", "--trials", "300", *SMALL)
    assert "False positives in the planned contrast reach" in said


def test_eeg_power_takes_assumptions(study):
    run(study, "power", "--eeg", "--set", "theta.effect_db=6", "--trials", "300", *SMALL)
    effects = read_tsv(study.results / "eeg-power" / "power.tsv").groupby("contrast")["effect"]
    assert abs(effects.mean()["theta"]) == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("power --model repeter", "Did you mean 'repeater'"),
        ("power --set alfa=0.1", "Did you mean 'alpha'"),
        ("power --set alpha=fast", "takes a number"),
        ("power --set alpha=0.5:0.1", "must run upwards"),
        ("power --set alpha=7", "from 0 to 1"),
        ("power --participants 10;20", "whole numbers"),
        ("power --eeg --model repeater", "no --model"),
        ("power --eeg --set alpha.effect=1", "Did you mean 'alpha.effect_db'"),
        ("power --eeg --set alpha.trial_sd_db=0", "must be above 0"),
        ("power --eeg --set p_rejected=0:1", "not a range"),
        ("recover --model signal", "chooses between low, high"),
        ("recover --trials 0", "from 1 to"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(study, arguments, message):
    with pytest.raises(YokedError, match=message):
        run(study, *arguments.split())
    assert not study.results.exists()
