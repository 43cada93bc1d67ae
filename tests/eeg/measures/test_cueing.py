"""A cueing task: the example, maps of bands with sides or their own event, and bare files."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked import YokedError
from yoked.eeg import EegSettings, analyze_files
from yoked.eeg.measures.power import own_maps
from yoked.eeg.session import plans_correct_trials
from yoked.experiments import Orientation

EXAMPLE = Path(__file__).parents[3] / "examples" / "posner.py"
TIMES = np.arange(-128, 257) / 128


def test_the_example_keeps_its_promises_and_balances_its_cues():
    task = runpy.run_path(str(EXAMPLE))["Posner"](n_trials=64)
    yk.check_task(task)
    assert list(EegSettings().for_task(task).measured) == ["attention", "p3"]
    trials = task.schedule(np.random.default_rng(0), session=1, cell=0)
    counts = trials.groupby(["validity", "cued", "answer"]).size()
    assert counts.tolist() == [4] * 4 + [12] * 4


def test_maps_show_a_fall_opposite_the_side_and_after_a_bands_own_event():
    side, rhythm = np.array(["left"] * 5 + ["right"] * 2), np.sin(2 * np.pi * 10 * TIMES)
    data = [
        size * rhythm * np.where(np.outer(side == opposite, TIMES > 0), 0.5, 1)
        for size, opposite in ((9e-6, "right"), (3e-6, "left"))
    ]
    info, metadata = mne.create_info(["PO7", "PO8"], 128, "eeg"), pd.DataFrame({"side": side})
    epochs = mne.EpochsArray(np.stack(data, axis=1), info, tmin=-1, metadata=metadata)
    band = {"window_s": [0.5, 1], "band_hz": [8, 12], "channels": ["PO7", "PO8"]}
    settings = EegSettings(
        measures={
            "sided": band | {"side_column": "side"},
            "late": band | {"channels": "PO8", "locked_to": "target"},
        }
    )
    for name, names in (("sided", ["contralateral", "ipsilateral"]), ("late", ["left", "right"])):
        maps = own_maps(settings.bands[name], {None: epochs, "target": epochs}, "side", settings)
        at_10_hz = maps[f"{name} time-frequency"][:, 6, maps[f"{name} times_s"] == 0.75]
        assert maps[f"{name} time-frequency conditions"].tolist() == names
        np.testing.assert_allclose(at_10_hz.ravel(), [0.25, 1], atol=0.01)
        np.testing.assert_allclose(maps[f"{name} scalp"], [[1, 0.25], [0.25, 1]], atol=0.01)


@pytest.mark.usefixtures("ignoring_notes")
def test_bare_files_lock_to_the_markers_before_or_after_each_event(noise, tmp_path):
    raw = noise(seconds=70, rate_hz=128).apply_function(lambda x: x / 5)
    cues_s = 3 + 5 * np.arange(12)
    targets_s = cues_s + 2.5 + np.arange(12) / 8
    for onsets_s, size in ((cues_s, -20e-6), (targets_s, 30e-6)):
        for first in np.rint(128 * onsets_s).astype(int):
            raw[2, first + 16 : first + 80] = raw[2, first + 16 : first + 80][0] + size
    marks = [*["11"] * 12, *["21", "22"] * 5, "21"]  # the last target has none
    raw.set_annotations(mne.Annotations([*cues_s, *targets_s[:-1]], 0, marks))
    raw.save(path := tmp_path / "cued_raw.fif")

    def measured(events, locked_to):
        measure = {"channels": "Pz", "window_s": [0.25, 0.5], "locked_to": locked_to}
        settings = EegSettings(measures={"own": measure}, reference="recorded")
        return analyze_files([path], events=events, settings=settings)

    after = measured([11], ["after:21", 22])
    assert after.trials["own_uv"].count() == 11
    assert after.conditions["own_uv"].item() == pytest.approx(30, abs=2)
    assert "1 of 12 trials have no marker" in " ".join(after.recordings[0].notes)
    np.testing.assert_allclose(measured([21, 22], "before:11").conditions["own_uv"], -20, atol=2)
    with pytest.raises(YokedError, match="as in before:11"):
        measured([11], "21")


def test_a_plan_says_correct_trials_only_where_the_analysis_takes_them():
    @dataclass(frozen=True)
    class Errors(Orientation):
        eeg_contrast = yk.Contrast("result", "error", "right")

        def derive(self, table):
            if "choice" not in table:
                return super().derive(table)
            is_right = table["choice"].astype("str") == table["answer"].astype("str")
            return {**super().derive(table), "result": np.where(is_right, "right", "error")}

    settings = EegSettings(planned_trials="correct")
    assert plans_correct_trials(Orientation(n_trials=80), settings)
    assert not plans_correct_trials(Errors(n_trials=80), settings)
    imported = pd.DataFrame({"answer": "a", "choice": ["a", "b"], "result": ["right", "error"]})
    assert not plans_correct_trials(Errors(), settings, imported)
