"""Measures that users and tasks declare, from the settings to the report."""

from dataclasses import dataclass
from typing import ClassVar

import mne
import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked import YokedError
from yoked.eeg import (
    NO_ARTEFACTS,
    EegSettings,
    band_power,
    evoked_potentials,
    log_session,
    simulate_recording,
)
from yoked.eeg.alignment.timing import among_correct
from yoked.eeg.group.pooling import SessionResult
from yoked.eeg.group.result import analyze_group
from yoked.eeg.report.methods import describe_analysis
from yoked.eeg.report.section import sections
from yoked.eeg.result import RecordingResult
from yoked.eeg.session import RecordedSession, analyze_session
from yoked.eeg.simulation.power_model import EFFECT_SD
from yoked.experiments import Oddball, Orientation
from yoked.report.page import FigureBlock
from yoked.steps.eeg import Eeg
from yoked.steps.plan import deviations
from yoked.support.seeds import derive_rng
from yoked.support.settings import validate

TIMES = np.arange(-128, 257) / 128
PAIR = {"channels": ["PO7", "PO8"], "side_column": "side"}


@dataclass(frozen=True)
class Cued(yk.Task):
    """EEG locks to a cue, and a target follows on one side."""

    choices, keys = ("a", "b"), ("f", "j")
    eeg_contrast = yk.Contrast("kind", "rare", "common")
    triggers: ClassVar = {"cue": 10, "target": 20}
    eeg_measures: ClassVar = {
        "n2pc": PAIR | {"window_s": (0.2, 0.3), "locked_to": "target", "effect": -24},
        "cnv": {"channels": "Cz", "window_s": (0.3, 0.5), "locked_to": "cue", "effect": -20},
        "ern": {"channels": "Fz", "window_s": (0, 0.1), "locked_to": "response", "effect": 25},
        "absent": {"channels": "M1", "window_s": (0, 0.1), "planned": False},
    }

    def schedule(self, rng, *, session, cell):
        n = np.arange(48)
        table = {"kind": np.where(n % 3, "common", "rare"), "answer": "a", "block": 1 + n // 6}
        sides, waits = np.where(n % 2, "Left", "right"), rng.uniform(0.9, 1.2, len(n))
        return pd.DataFrame(table | {"side": sides, "wait_s": waits})

    def timeline(self, trial):
        return [
            yk.Event("cue", trial["wait_s"], trigger=10, locks_eeg=True),
            yk.Event("target", 1.0, trigger=20, opens_response=True, ends_on_response=True),
        ]


def epochs_of(left_uv, right_uv, **columns):
    data = np.stack([left_uv, right_uv], axis=1) * 1e-6
    info = mne.create_info(["PO7", "PO8"], 128, "eeg")
    return mne.EpochsArray(data, info, tmin=-1, metadata=pd.DataFrame(columns), verbose="error")


def only(**measure):
    return EegSettings(measures={"own": measure}).for_files()


def test_a_lateralised_potential_ignores_a_lasting_difference_between_hemispheres():
    side = np.array([-4.0] * 9 + [4.0] * 3 + [0.0])
    wave = -2 * np.exp(-0.5 * ((TIMES - 0.2537) / 0.03) ** 2)
    left, right = np.outer(side > 0, wave) + 5 * (TIMES > 0.05), np.outer(side < 0, wave)
    settings = only(**PAIR, window_s=[0.2, 0.3], peak="negative")
    found = evoked_potentials(epochs_of(left, right, side=side), settings=settings)
    fine = np.linspace(0.2, 0.3, 1001)
    mean = -2 * np.exp(-0.5 * ((fine - 0.2537) / 0.03) ** 2).mean()
    row = found.conditions.iloc[0]
    assert row["own_uv"] == pytest.approx(mean, abs=0.02)
    assert row["own_peak_s"] == pytest.approx(0.2537, abs=0.001)
    assert row["n_own"] == found.trials["own_uv"].count() == 12


def test_lateralised_power_is_the_ratio_of_the_two_sides():
    side, rhythm = np.array(["left"] * 5 + ["right"] * 2), np.sin(2 * np.pi * 10 * TIMES)
    left, right = (
        size * rhythm * np.where(np.outer(side == opposite, TIMES > 0), 0.5, 1)
        for size, opposite in ((9, "right"), (3, "left"))
    )
    settings = only(**PAIR, window_s=[0.5, 1], band_hz=[8, 12])
    found = band_power(epochs_of(left, right, side=side), settings=settings)
    np.testing.assert_allclose(found.trials["own_db"], -6.02, atol=0.02)
    np.testing.assert_allclose(
        found.conditions[["own_db", "own_baseline_db"]], [[-6.02, 0]], atol=0.02
    )


def test_power_at_the_response_has_the_baseline_from_before_the_stimulus():
    rhythm = np.sin(2 * np.pi * 20 * TIMES + np.array([[0], [1]]))
    beta = {"channels": "PO7", "window_s": [-0.3, 0], "band_hz": [15, 25], "locked_to": "response"}
    at_stimulus, at_response = (epochs_of(size * rhythm, rhythm, n=[1, 2]) for size in (1, 2))
    settings = EegSettings(measures={"beta": beta})
    found = band_power(at_stimulus, at_response=at_response, settings=settings)
    np.testing.assert_allclose(found.trials["beta_db"], 6.02, atol=0.01)


def test_a_wave_that_only_rises_has_no_peak():
    ramp = np.tile(TIMES, (2, 1))
    settings = only(channels="PO7", window_s=[0.2, 0.4], peak="positive")
    found = evoked_potentials(epochs_of(ramp, ramp, n=[1, 2]), settings=settings)
    assert found.conditions["own_peak_s"].isna().all()


def test_a_task_replaces_the_standard_measures_and_a_study_has_the_last_word():
    own = {"p3": {"window_s": [0.3, 0.5]}, "mmn": False, "theta": {}}
    settings = EegSettings(measures=own, theta_hz=(4, 8)).for_task(Oddball())
    assert list(settings.measured) == ["theta", "p3"]
    assert settings.measured["p3"].window_s == (0.3, 0.5)
    assert settings.measured["p3"].channels == ("Pz",)
    assert settings.bands["theta"].band_hz == (4, 8)
    assert settings.for_task(Oddball()) == settings
    assert list(EegSettings(epoch_s=(-0.2, 0.7)).for_task(Oddball()).measured) == ["mmn", "p3"]


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"a": {"channels": "Pz"}}, "measures.a: window_s is missing"),
        ({"a": {"chanels": "Pz"}}, "Did you mean 'channels'"),
        ({"a": {"channels": "Pz", "window_s": [1, 3]}}, "a.window_s needs epoch_s .* to 3.0"),
        ({"a": {"channels": "Pz", "window_s": [300, 400]}}, "is in seconds"),
        ({"a": PAIR | {"channels": ["PO8", "PO7"], "window_s": [0, 1]}}, "left one first"),
        ({"alpha": {"band_hz": [30, 45]}}, "alpha.band_hz must lie inside frequencies_hz"),
        ({"alpha": {"peak": "negative"}}, "peak does not apply to a measure in dB"),
        ({"alpha_induced": {"channels": "Pz", "window_s": [0, 1]}}, "both give alpha_induced"),
        ({"../a": {}}, "cannot be called"),
        ({"p3": False}, "no such measure to drop"),
        (dict.fromkeys(("alpha", "theta", "vn", "cpp"), False), "Every EEG measure is dropped"),
    ],
)
def test_a_measure_that_cannot_be_taken_is_refused(measures, message):
    with pytest.raises(YokedError, match=message):
        validate(EegSettings, {"measures": measures}, "study.toml").for_task(Orientation())


def test_planted_effects_are_found_at_their_own_events_and_told_by_name(tmp_path):
    task, settings = Cued(), EegSettings(planned_trials="correct", eye_removal="none")
    trials = yk.draw_schedule(task, seed=1, participant="sim001")
    trials = task.prepare(trials.assign(choice=np.where(trials["trial"] % 7, "a", "b")))
    log = log_session(task, trials, np.random.default_rng(0))
    trials = trials.assign(**log.trials[["onset_s", "response_time"]])
    recording = simulate_recording(log, rate_hz=128, artefacts=NO_ARTEFACTS)
    path = recording.write(tmp_path / "a.vhdr")
    session = RecordedSession("a", task, task.as_trials(trials), [path], settings, {}, [])
    own = RecordingResult.from_record(analyze_session(session))
    assert own.problem is None
    assert any("none of the absent region's channels" in note for note in own.notes)
    key = ("sim001", 1)
    result = analyze_group(
        task, trials, [SessionResult(*key, own)], all_sessions=[key], settings=settings, seed=0
    )

    tests = result.tests[result.tests["planned"]].set_index("measure")
    for effect in log.effects:
        measure = effect.measure
        own_size = derive_rng(0, measure.name, "person's effect").normal(1, EFFECT_SD)
        # The background is much alike on the two sides, so their difference is less noisy.
        noise_uv = 2.5 if measure.side_column else 6
        assert tests["mean"][measure.column] == pytest.approx(
            own_size * measure.effect, abs=noise_uv
        )
    peaks_s = result.differences.drop_duplicates("measure").set_index("measure")["peak_s"]
    np.testing.assert_allclose(peaks_s[["n2pc_uv", "ern_uv"]], [0.25, 0.05], atol=0.03)
    for column, rows in (
        ("mean", trials["choice"] == "a"),
        ("all_trials_mean", trials["trial"] > 0),
    ):
        means = result.trials[rows].groupby("kind")["cnv_uv"].mean()
        assert tests.loc["cnv_uv", column] == pytest.approx(means["rare"] - means["common"])
    assert [each.name for each in result.unmeasured] == ["absent"]

    section = sections(task, result, settings, who="people", simulated=True, pages="")[0]
    figure = next(each for each in section.blocks if isinstance(each, FigureBlock)).figure
    assert [axes.get_xlabel() for axes in figure.axes] == [
        f"Time from {event} (s)" for event in ("target", "cue", "response")
    ]
    said = " ".join(each.text for each in section.findings)
    assert "On correct rare trials" in said
    assert "cnv window was more negative" in said
    methods = describe_analysis(settings, result)
    assert "0.3 to 0.5 s from the cue" in methods
    assert "alpha" not in methods.lower()


def test_errors_stay_where_they_are_the_point():
    class Errors(Cued):
        eeg_contrast = yk.Contrast("outcome", "error", "correct")

    trials = pd.DataFrame({"choice": ["a", "b"], "answer": "a", "outcome": ["correct", "error"]})
    assert among_correct(Errors(), trials) is None
    assert among_correct(Cued(), trials.assign(kind="rare"))[1].notna().tolist() == [True, False]


def test_only_new_studies_plan_correct_trials_and_a_changed_measure_is_a_deviation(tmp_path):
    study = yk.init(tmp_path, task="oddball")
    (text,) = Eeg.preregistration(study).values()
    assert "Mismatch negativity was" in text
    assert "s from the tone" in text
    assert "on correct trials" in text
    assert "visual" not in text.lower()
    plan, _ = yk.freeze(study)
    assert not deviations(study, plan)

    path = tmp_path / "study.toml"
    older = path.read_text(encoding="utf-8").replace('planned_trials = "correct"', "")
    path.write_text(f"{older}\n[eeg.measures.p3]\nwindow_s = [0.3, 0.5]\n", encoding="utf-8")
    changed = {each.name: each.now for each in deviations(yk.Study.open(tmp_path), plan)}
    assert changed == {"eeg.planned_trials": "all", "eeg.measures.p3.window_s": [0.3, 0.5]}


def test_the_power_of_a_lateralised_potential_matches_theory():
    from scipy import stats

    n, small = 12, {"n2pc.effect_uv": -1.5, "n2pc.effect_sd_uv": 0, "p_rejected": 0}
    settings = EegSettings(measures={"cnv": False, "ern": False})
    table = yk.eeg_power(
        Cued(), small, settings=settings, n_participants=n, n_trials=48, n_virtual=40
    ).table
    shift, limit = 1.5 / (10 * np.sqrt(2 / 48)) * np.sqrt(n), stats.t.ppf(0.975, n - 1)
    assert table["contrast"].tolist() == ["n2pc"]
    assert table["power"][0] == pytest.approx(stats.nct.sf(limit, n - 1, shift), abs=0.08)
    with pytest.raises(YokedError, match="How large is the effect in vn"):
        yk.eeg_power(Orientation(), settings=EegSettings(measures={"vn": {"planned": True}}))
