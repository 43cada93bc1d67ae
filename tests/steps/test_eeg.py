import re
import shutil
import subprocess
import sys

import mne
import numpy as np
import pandas as pd
import pytest
import tomlkit

import yoked as yk
from tests.eeg.simulated_studies import (
    LOCKED_BLINKS,
    NO_EFFECT,
    UNCLEANED,
    analysed,
    power_model_spreads,
    simulated_study,
    spreads,
)
from yoked import YokedError
from yoked.core.model import Twin
from yoked.eeg import NO_ARTEFACTS, log_session, simulate_recording
from yoked.eeg.group.regression import latent_slopes, slope_tests
from yoked.eeg.report.section import sections
from yoked.experiments import Orientation
from yoked.lab.journal import read_journal
from yoked.models import LearnedPrior, Probabilistic
from yoked.report.page import FigureBlock, Finding, Priority, write_page
from yoked.steps.eeg import Eeg, analyze_eeg, fits_for_regression
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.eeg.recordings import attach_recordings
from yoked.study.eeg.session import recorded_session
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.store import add_trials


class KnownObserver:
    def twins(self, task, session):
        return [Twin(LearnedPrior())]


def planned(result):
    return result.tests.set_index("measure")["mean"][["alpha_db", "theta_db"]]


def page(cohort, result):
    found = sections(
        cohort.task,
        result,
        cohort.study.settings.eeg,
        who=cohort.who,
        simulated=cohort.simulated,
        pages="",
    )
    path = write_page(
        cohort.results / "eeg.html", title="", provenance="", simulated=True, sections=found
    )
    return path.read_text(encoding="utf-8"), found


@pytest.fixture(scope="module")
def flicker(tmp_path_factory):
    study = simulated_study(
        tmp_path_factory.mktemp("eeg") / "s", seed=1, n_participants=3, n_trials=96
    )
    cohort = Cohort.load(study)
    return cohort, analyze_eeg(cohort, fits=KnownObserver())


def test_planted_effects_survive_every_artefact(flicker, tmp_path):
    result = flicker[1]
    clean = simulated_study(
        tmp_path / "s", seed=1, n_participants=3, n_trials=96, artefacts=NO_ARTEFACTS
    )
    assert planned(result)["alpha_db"] < -1
    assert planned(result)["theta_db"] > 1
    np.testing.assert_allclose(planned(result), planned(analysed(clean)), atol=0.3)
    assert result.quality["bad_channels"].str.count("outlier").tolist() == [2, 2, 2]
    assert (result.participants.groupby("factor")["vn_uv"].mean() < -1).all()
    assert (result.participants.groupby("factor")["cpp_slope_uv_per_s"].mean() > 0).all()
    ssvep = result.ssvep.groupby("rate_hz")[["snr_db", "coherence"]].mean()
    np.testing.assert_allclose(ssvep.index, [100 / 3, 50])
    assert (ssvep > [2, 0.4]).all(axis=None)
    assert not result.ssvep["mains"].any()


def test_the_power_model_has_the_pipelines_trial_spread(flicker):
    for band in ("alpha", "theta"):
        drawn = power_model_spreads(flicker[1].trials, band, n_studies=10)["trial SD"].mean()
        assert spreads(flicker[1].trials, f"{band}_db")["trial SD"] == pytest.approx(
            drawn, rel=0.12
        )


def test_locked_blinks_give_theta_only_where_they_stay(tmp_path):
    options = {"seed": 1, "n_participants": 1, "n_trials": 96, "brain": NO_EFFECT}
    truth = planned(analysed(simulated_study(tmp_path / "a", artefacts=NO_ARTEFACTS, **options)))
    blinking = simulated_study(tmp_path / "b", artefacts=LOCKED_BLINKS, **options)
    assert (planned(analysed(blinking)) - truth).abs().max() < 0.3
    assert (planned(analysed(blinking, **UNCLEANED)) - truth)["theta_db"] > 1


def test_every_trial_has_a_row_with_measures_or_a_reason(flicker):
    cohort, result = flicker
    table = pd.read_table(cohort.results / "eeg/trials.tsv")
    assert table[["participant", "trial"]].equals(cohort.trials[["participant", "trial"]])
    assert (table["rejected"].isna() == table["alpha_db"].notna()).all()
    assert {"practice", "no trigger", "not in the recording"} <= set(table["rejected"])
    own = table[table["participant"] == "sim001"]
    means = 10 * np.log10((10 ** (own["theta_db"] / 10)).groupby(own["context"]).mean())
    listed = result.participants.query("participant == 'sim001' and factor == 'context'")
    np.testing.assert_allclose(listed.set_index("condition")["theta_db"][means.index], means)


def test_the_report_and_the_quality_pages(flicker, tmp_path):
    cohort, result = flicker
    html, found = page(cohort, result)
    assert sum(isinstance(b, FigureBlock) for section in found for b in section.blocks) == 6
    for words in ("planted", "no cluster can reach", "inside the flicker", "surprise"):
        assert words in html
    assert not list(cohort.results.glob("eeg/quality/*"))
    cohort = Cohort.load(yk.Study.open(shutil.copytree(cohort.study.root, tmp_path / "copy")))
    step = Eeg(Analysis(cohort))
    assert "under results/eeg/quality." in step.sections(step.result)[-1].blocks[0]
    assert len(list(cohort.results.glob("eeg/quality/sub-sim00?.html"))) == 3


def test_a_broken_recording_is_reported_and_the_rest_go_on(flicker, tmp_path, yoked_command):
    root = shutil.copytree(flicker[0].study.root, tmp_path / "copy")
    next(root.glob("simulated/sub-sim002/*/eeg/*/*.vmrk")).unlink()
    with (root / "study.toml").open("a") as settings:
        settings.write('\n[eeg.overrides.sim003]\nexclude = "slept"\n')
        settings.write('[eeg.overrides."sim001/1"]\nbad_channels = ["Pz"]\n')
    done = yoked_command("eeg", "--study", root, "--jobs", 1, fails=True)
    assert (root / "results/eeg/slopes.tsv").exists()
    assert not (root / "results/fits.tsv").exists()
    assert "1 of 3 recordings" in done.stderr
    assert "needs the file simulated.vmrk" in done.stderr

    cohort = Cohort.load(yk.Study.open(root))
    result = analyze_eeg(cohort)
    assert "Pz: by setting" in result.quality["bad_channels"][0]
    assert set(result.trials.query("participant != 'sim001'")["rejected"]) == {
        "recording not analysed"
    }
    assert set(result.clusters["permuted"]) == {"blocks"}
    html, _ = page(cohort, result)
    for words in ("[eeg.overrides]", "cannot be read", "8 blocks of one participant"):
        assert words in html
    assert "slept" not in html
    assert "simulated.vmrk" not in html


def test_an_override_for_nobody_is_refused(flicker):
    with pytest.raises(YokedError, match="Did you mean 'sim001'"):
        analysed(flicker[0].study, overrides={"sim01": {"scale": 2}})


def test_sessions_without_the_contrast_still_give_power(tmp_path):
    study = init(tmp_path / "s", task="tones", seed=1)
    trials = yk.simulate(study.task, Probabilistic(), seed=1, n_trials=30)
    add_trials(study, trials)
    assert len(simulate_recordings(study, trials[trials["session"] == 1], rate_hz=128)) == 1
    result = analyze_eeg(cohort := Cohort.load(study))
    assert result.tests.empty
    assert "both sides of the planned contrast" in page(cohort, result)[0]
    assert result.quality["problem"].fillna("").tolist() == ["", "No recording.", "No recording."]

    assert len(simulate_recordings(study, trials, rate_hz=128)) == 2
    result = analyze_eeg(Cohort.load(study))
    assert planned(result).notna().all()
    assert result.participants.query("factor == 'expectation'")["n_trials"].sum() > 70


def test_a_persons_restarted_recording_with_a_screen_delay(tmp_path):
    study = init(tmp_path / "s", task="orientation", seed=1)
    trials = yk.simulate(study.task, LearnedPrior(), seed=1, n_trials=70)
    log = log_session(study.task, trials, np.random.default_rng(0))
    timing = log.trials[["onset_s", "response_time"]]
    add_trials(study, trials.assign(source="human", participant="p1", **timing))
    recording = simulate_recording(log, rate_hz=128, artefacts=NO_ARTEFACTS)
    recording.raw.annotations.onset -= 0.125
    cuts = {
        "p1_b_raw.fif": (recording.onsets_s[40] - 1.5, None),
        "p1_a_raw.fif": (0, recording.onsets_s[35] + 1),
    }
    for name, span in cuts.items():
        recording.raw.copy().crop(*span).save(tmp_path / name, verbose="error")
    attach_recordings(study, [tmp_path / name for name in cuts])

    result = analysed(study, screen_delay_s=0.125)
    assert result.trials["rejected"][35].startswith("cut off")
    assert set(result.trials["rejected"][36:40]) == {"not in the recording"}
    assert result.trials["trigger"].eq("matched").sum() == 66
    own = result.measured[0].result
    wave = np.average(own.arrays["vn"], axis=0, weights=own.conditions["n_trials"])
    trough = np.convolve(wave, np.hanning(33), "same").argmin()
    assert own.arrays["vn_axis"][trough] == pytest.approx(0.225, abs=0.04)


def test_an_imported_table_aligns_by_its_own_code_column(real_data, tmp_path):
    study = init(tmp_path / "s", task="orientation", seed=1)
    table = pd.read_csv(real_data / "eeg/cueing/trials.csv")[["trial", "target_code"]]
    add_trials(study, study.task.prepare(table.assign(participant="p1", choice="A")))
    attach_recordings(study, [real_data / "eeg/cueing/recording_raw.fif"], participant="p1")
    assert "Set trigger_column" in analysed(study).quality["problem"][0]

    result = analysed(study, trigger_column="target_code")
    assert "none of the alpha region's channels" in result.quality["problem"][0]
    assert result.trials["sample"].notna().tolist() == [True] * 58 + [False] * 14

    result = analysed(
        study, trigger_column="target_code", alpha_channels=("TP9", "TP10"), reject_uv=500
    )
    assert result.trials["alpha_db"].count() > 40
    assert "14 of 72 trials lie outside" in page(Cohort.load(study), result)[0]


def test_power_that_follows_surprise_is_found_by_regression():
    task, rng = Orientation(), np.random.default_rng(0)
    trials = yk.simulate(task, LearnedPrior(), n_participants=8, seed=1)
    sessions = yk.Trials.from_table(trials).sessions()
    surprise = np.concatenate([LearnedPrior().latents(each)["surprise"] for each in sessions])
    columns = ["alpha_db", "alpha_baseline_db", "theta_db", "theta_baseline_db"]
    trials[columns] = rng.normal(0, 2.5, (len(trials), 4))
    trials["theta_db"] += 0.6 * surprise / surprise.std()
    tests = slope_tests(latent_slopes(task, trials, KnownObserver())).set_index(["latent", "band"])
    assert tests.loc[("surprise", "theta"), "mean"] == pytest.approx(0.6, abs=0.1)
    assert tests.index[tests["p_holm"] < 0.05].tolist() == [("surprise", "theta")]


def test_trials_that_suit_no_observer_only_lose_the_regression(tmp_path):
    study = init(tmp_path / "s", task="orientation", seed=1)
    table = pd.DataFrame({"participant": "p1", "trial": [1, 2], "choice": "A"})
    add_trials(study, study.task.prepare(table))
    with pytest.warns(yk.YokedWarning, match="not regressed"):
        assert fits_for_regression(Cohort.load(study)) is None


def test_a_study_with_no_recordings_loads_no_mne(tmp_path):
    study = init(tmp_path / "s", task="orientation", seed=1)
    add_trials(study, yk.simulate(study.task, LearnedPrior(), n_trials=10))
    script = (
        "import sys, yoked; from yoked.study.cohort import Cohort; import yoked.eeg.report.section;"
        "from yoked.steps.eeg import analyze_eeg;"
        "assert analyze_eeg(Cohort.load(yoked.Study.open(sys.argv[1]))) is None;"
        "assert 'mne' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, study.root], check=True)


def test_a_lab_sessions_own_codes_rates_and_delay(tmp_path, yoked_command):
    study = init(tmp_path / "s", task="flicker", seed=1, design={"n_staircase": 0})
    rig = study.root / "rig.toml"
    settings = tomlkit.parse(rig.read_text(encoding="utf-8"))
    settings["mains_hz"], settings["screen"]["delay_s"] = 50, 0.02
    rig.write_text(tomlkit.dumps(settings), encoding="utf-8")
    yoked_command(
        "run", "--study", study.root, "--autopilot", "learned-prior", "--trials", 16, "--fast"
    )
    (folder,) = study.session_folders(simulated=True)
    codes, times_s = np.array(
        [c for t in read_journal(folder.journal).of_type("trial") for c in t["codes"]]
    ).T

    times_s += 5 - times_s[0]
    data = np.random.default_rng(0).normal(0, 1e-5, (4, round(500 * (times_s[-1] + 5))))
    data[3] = 0
    for code, sample in zip(codes, np.rint(500 * times_s).astype(int), strict=True):
        data[3, sample : sample + 5] = code
    info = mne.create_info(["Fz", "Pz", "Oz", "Status"], 500, ["eeg"] * 3 + ["stim"])
    (folder.path / "eeg").mkdir()
    mne.io.RawArray(data, info, verbose="error").save(
        folder.path / "eeg/a_raw.fif", verbose="error"
    )

    result = analyze_eeg(Cohort.load(study))
    quality = result.quality.iloc[0]
    assert (quality["n_matched"], quality["screen_delay_s"]) == (16, 0.02)
    assert quality["residual_sd_ms"] < 2
    assert result.ssvep.groupby("rate_hz")["mains"].all().tolist() == [False, True]


def test_a_shortfall_is_announced_and_no_name_reaches_the_results(tmp_path, capfd):
    study = init(tmp_path / "s", task="orientation", seed=1)
    trials = yk.simulate(study.task, LearnedPrior(), seed=1, n_trials=20)
    log = log_session(study.task, trials, np.random.default_rng(0))
    recording = simulate_recording(log, rate_hz=128, artefacts=NO_ARTEFACTS)
    raw, timing = recording.raw, log.trials[["onset_s", "response_time"]]
    raw.annotations.append(recording.onsets_s[[3, 9]], 1, ["BAD_JaneDoe", "JaneDoe coughed"])
    for number, who in enumerate(("p1", "p2", "p3", "p4")):
        add_trials(study, trials.assign(source="human", participant=who, **timing))
        own = raw.copy().crop(0, raw.times[-1] - number / 8)
        if who == "p2":  # none of its triggers is a trial's
            own.annotations.delete(np.flatnonzero(own.annotations.duration < 1))
        own.save(path := tmp_path / f"{who}_JaneDoe_raw.fif", verbose="error")
        attach_recordings(study, [path])
    for who, n_bytes in (("p3", 100), ("p4", -30_000)):
        path = next(study.root.glob(f"data/**/{who}_JaneDoe_raw.fif"))
        path.write_bytes(path.read_bytes()[:n_bytes])
    with (study.root / "study.toml").open("a") as settings:
        settings.write("\n[eeg.overrides.p4]\nallow_truncated = true\n")

    cohort = Cohort.load(yk.Study.open(study.root))
    result = analyze_eeg(cohort)
    said = f"{len(result.measured)} of 4 EEG recordings could be analysed."
    assert result.quality["problem"].notna().tolist()[:3] == [False, True, True]
    assert page(cohort, result)[1][-1].findings == [Finding(said, priority=Priority.NOTICE)]
    console = "".join(capfd.readouterr())
    assert said in console
    assert "p3_JaneDoe_raw.fif" in console
    assert "marked bad" in set(result.trials["rejected"])
    for path in study.root.rglob("*"):
        if path.is_file() and path.relative_to(study.root).parts[0] != "data":
            assert b"JaneDoe" not in path.read_bytes(), path


def test_a_session_is_timed_by_the_design_that_it_had(flicker, tmp_path):
    root = shutil.copytree(flicker[0].study.root, tmp_path / "copy")
    text = (root / "study.toml").read_text(encoding="utf-8")
    text, n_changed = re.subn(r"(?m)^(# )?target_s =.*", "target_s = 0.24", text)
    (root / "study.toml").write_text(text, encoding="utf-8")
    (cohort, _), edited = flicker, yk.Study.open(root)
    found = recorded_session(edited, edited.session_folders(simulated=True)[0], cohort.trials)
    assert n_changed == 1
    assert found.task.target_s == cohort.task.target_s != edited.task.target_s


def test_sessions_of_two_designs_are_each_timed_by_their_own(tmp_path):
    study = init(tmp_path / "s", task="orientation", seed=1)
    fixations_s = {"p1": 0.5, "p2": 0.9}
    for participant, fixation_s in fixations_s.items():
        path = study.root / "study.toml"
        text = path.read_text(encoding="utf-8")
        text = re.sub(r"(?m)^(# )?fixation_s =.*", f"fixation_s = {fixation_s}", text)
        path.write_text(text, encoding="utf-8")
        study = yk.Study.open(study.root)
        trials = yk.simulate(study.task, LearnedPrior(), seed=1, n_trials=20)
        add_trials(study, trials := trials.assign(participant=participant))
        simulate_recordings(study, trials, rate_hz=100, artefacts=NO_ARTEFACTS)
    cohort = Cohort.load(study)
    assert len(cohort.designs) == 2
    for folder in cohort.session_folders:
        _, table, _ = recorded_session(cohort.study, folder, cohort.trials).align()
        assert (table["trigger"] == "matched").all()
        np.testing.assert_allclose(table["start_s"], -fixations_s[folder.participant])
