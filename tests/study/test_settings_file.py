import json
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import yoked as yk
from yoked.cli import app
from yoked.study.settings import settings_type


def appended(study, text):
    with (study.root / "study.toml").open("a", encoding="utf-8") as file:
        file.write(text)
    return yk.Study.open(study.root)


def test_a_new_file_is_short_and_opens_with_the_first_decisions(tmp_path):
    yk.init(tmp_path, task="orientation")
    text = (tmp_path / "study.toml").read_text("utf-8")
    values = tomllib.loads(text)
    tables = [name for name, value in values.items() if isinstance(value, dict)]
    assert tables[:4] == ["design", "exclusions", "fit", "groups"]
    assert values["networks"] == {"n_networks": 4}
    assert len(text.splitlines()) < 110


def test_what_init_is_given_is_written_however_deep_it_lies(tmp_path):
    given = {
        "networks": {"model": "relu-network", "relu": {"dt": 0.05}},
        "groups": {"column": "arm", "levels": ["a", "b"], "design": {"a": {"n_trials": 40}}},
        "slurm": {"queue": "short"},
    }
    settings = yk.init(tmp_path, task="orientation", **given).settings
    assert (settings.networks.model, settings.networks.relu.dt) == ("relu-network", 0.05)
    assert (settings.groups.design, settings.slurm.queue) == ({"a": {"n_trials": 40}}, "short")


def test_tables_can_be_added_at_the_end(tmp_path):
    added = (
        '[fit.formulas]\nsigma = "p_a"\n[fit.fixed]\nalpha = 0.1\n'
        '[decoding]\ncolumns = ["answer"]\n[eeg.measures]\nvn = false\n'
    )
    settings = appended(yk.init(tmp_path, task="orientation"), added).settings
    assert (settings.fit.fixed, settings.decoding.columns) == ({"alpha": 0.1}, ("answer",))


@pytest.mark.parametrize(
    "added", ["[fit]\nlapses = true\n", 'planned_trials = "all"\n', "[exclusions.participants]\n"]
)
def test_a_repeat_is_refused_with_its_remedy(tmp_path, added):
    with pytest.raises(yk.YokedError, match=r"(?s)at line \d+.*already given further up"):
        appended(yk.init(tmp_path, task="orientation"), added)


def test_the_command_prints_a_file_that_means_the_same(tmp_path):
    study = yk.init(tmp_path, task="counting", fit={"n_starts": 7})

    def printed(*table):
        return CliRunner().invoke(app, ["settings", *table, "--study", str(tmp_path)]).output

    assert tomllib.loads(printed("[Fit]"))["fit"]["n_starts"] == 7
    assert list(tomllib.loads(printed("eeg"))) == ["eeg"]
    (tmp_path / "study.toml").write_text(printed(), "utf-8")
    assert yk.Study.open(tmp_path).settings == study.settings


def test_no_default_changes_since_files_leave_them_out():
    """To recommend another value, have `make_study` write it. Add new settings at each release."""
    released = json.loads(Path(__file__).with_name("defaults.json").read_text("utf-8"))
    now = settings_type()(format=1, name="", task="", seed=0).model_dump(mode="json")

    def as_far_as_released(values, kept):
        if not isinstance(kept, dict) or not kept:
            return values
        return {name: as_far_as_released(values[name], each) for name, each in kept.items()}

    assert as_far_as_released(now, released) == released
