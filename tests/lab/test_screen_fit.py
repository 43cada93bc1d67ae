import tomllib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import yoked as yk
from yoked.cli import app
from yoked.experiments import Flicker
from yoked.lab.devices.refresh import Refresh, screen_problem
from yoked.lab.needs import needs_of
from yoked.lab.rig import read_rig
from yoked.lab.screen_fit import check_frames, fitted_to_screen
from yoked.study.plugins.catalog import Catalog
from yoked.support.editing import set_values

ONE_BAR = yk.Placement(np.zeros((1, 2)), np.zeros(1))


@dataclass(frozen=True)
class Primed(yk.Task):
    prime_ms: int = 25
    soas_s: tuple[float, ...] = (0.045, 0.055, 0.1)
    rate: float = 14.0
    size_deg: float = 0.025
    pause_s: float = 0.51
    choices, keys = ("a", "b"), ("f", "j")

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"soa": self.soas_s, "answer": "a"})

    def timeline(self, trial):
        dots = yk.Elements(lambda _: ONE_BAR, size_deg=(self.size_deg, 1), period=1 / self.rate)
        return [
            yk.Event("prime", self.prime_ms / 1000),
            yk.Event("gap", trial["soa"] - self.prime_ms / 1000),
            yk.Event("target", 1.0, (dots,), opens_response=True),
            yk.Event("pause", self.pause_s),
        ]


@dataclass(frozen=True)
class Fixed(Primed):
    def timeline(self, trial):
        return [yk.Event("flash", 0.01, opens_response=True)]


@cache
def needs(task):
    schedule = yk.draw_schedule(task, seed=1, participant="p", n_trials=12)
    return needs_of(task, schedule.to_dict("records"))


def can_be_shown(task, hz):
    return screen_problem(Refresh(hz, 0.1, vsync=True), hz, needs(task)) is None


def test_every_built_in_task_runs_on_common_screens_after_one_step(tmp_path):
    changed = set()
    for name, kind in Catalog(tmp_path).tasks.items():
        task = Flicker(blocks="N", n_staircase=0) if kind is Flicker else kind()
        for hz in (60, 120, 144, 240):
            fitted = fitted_to_screen(task, hz)
            assert can_be_shown(fitted, hz), (name, hz)
            changed |= {name} if fitted != task else set()
    assert changed == {"flicker", "six-stimuli", "confidence", "streams"}


def test_only_what_must_change_in_ones_own_task_does():
    fitted = fitted_to_screen(Primed(), 59.94)
    assert fitted == Primed(prime_ms=33, soas_s=(0.05, 0.06667, 0.1), rate=15.0)
    assert can_be_shown(fitted, 59.94)


def test_a_time_that_no_setting_gives_is_refused():
    with pytest.raises(yk.YokedError, match=r"cannot show 'flash'.*for_screen.*100 Hz"):
        fitted_to_screen(Fixed(), 60)


def test_the_check_gives_every_setting_at_once():
    task = Flicker(blocks="N", n_staircase=0)
    finding = check_frames(task, 60)
    assert finding.verdict == "fail"
    assert "Set the monitor and refresh_hz to 100 Hz" in finding.detail
    pasted = tomllib.loads(finding.detail.partition("\n")[2])
    assert pasted["rates_hz"] == [20, 30]  # 60 Hz would be hum, and a harmonic of 30
    assert check_frames(Flicker(blocks="N", **pasted), 60).verdict == "pass"
    assert check_frames(task, 100).verdict == "pass"


def test_init_fits_the_design_and_tells_the_rig(tmp_path):
    arguments = ["init", str(tmp_path), "--task", "flicker", "--refresh-hz", "120"]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert "rates_hz = [30.0, 40.0]  # in place of [33.33, 50.0]" in said
    assert yk.Study.open(tmp_path).task.target_s == 0.8
    assert read_rig(tmp_path / "rig.toml").screen.refresh_hz == 120


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n[sound]\n# delay_s = 1\n[screen]\n# delay_s = 0.3 # old monitor\n",
        "# mine\n[screen]\ndelay_s = 0.3 # old monitor\n[sound]\n# delay_s = 1",
        "# mine\n[Screen]\nDelay_s = 0.3 # old monitor\n",
        "# mine\n[sound]\n# delay_s = 0.3 # old monitor",
    ],
)
def test_a_value_is_set_in_its_own_table_and_comments_stay(tmp_path, text):
    (path := tmp_path / "rig.toml").write_text(text, "utf-8")
    set_values(path, "screen", {"delay_s": 0.01})
    rig = read_rig(path)
    assert (rig.screen.delay_s, rig.sound.delay_s) == (0.01, None)
    assert all(comment in path.read_text("utf-8") for comment in ("# mine", "# old monitor"))
