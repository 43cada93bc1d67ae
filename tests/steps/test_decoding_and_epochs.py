import html
import re
import shutil

import mne
import numpy as np
import pandas as pd
import pytest
import tomlkit

import yoked as yk
from yoked.eeg.measures.wavelets import time_grid
from yoked.models import LearnedPrior
from yoked.steps.decoding import Decoding
from yoked.steps.eeg import analyze_eeg, update_eeg
from yoked.steps.epochs import write_epochs
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.eeg.recordings import attach_recordings
from yoked.study.freshness import stale_results
from yoked.study.store import add_trials

NAME = "Zebedee"
CHANNELS = ["Fp1", "Fp2", "F3", "F4", "Fz", "C3", "C4", "Cz", "P3", "P4", "Pz", "Oz", "EOG"]


def recording(trials, rng):
    """Noise with blinks, in which a vertical target adds 30 µV at Oz from 0.2 to 0.4 s."""
    uv = rng.laplace(0, 3, (len(CHANNELS), round(128 * (trials["onset_s"].max() + 5))))
    blinks = np.convolve(rng.random(uv.shape[1]) < 0.002, np.hanning(40), "same")
    uv[[0, 1, -1]] += np.outer([100, 100, 300], blinks)
    for onset_s in trials.loc[trials["answer"] == "vertical", "onset_s"]:
        uv[-2, round(128 * onset_s) + 26 : round(128 * onset_s) + 51] += 30
    raw = mne.io.RawArray(uv * 1e-6, mne.create_info(CHANNELS, 128, ["eeg"] * 12 + ["eog"]))
    raw.info["description"], raw.info["subject_info"] = NAME, {"first_name": NAME}
    marks = mne.Annotations(trials["onset_s"], 0, trials["code"].astype(str))
    return raw.set_annotations(marks + mne.Annotations(20, 0.1, f"BAD {NAME} coughed"))


def with_settings(study, **tables):
    path = study.root / "study.toml"
    document = tomlkit.parse(path.read_text("utf-8"))
    for name, values in tables.items():
        document.setdefault(name, {}).update(values)
    path.write_text(tomlkit.dumps(document), "utf-8")
    return yk.Study.open(study.root)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("decoding"), np.random.default_rng(0)
    study = init(folder / "study", task="flicker", seed=1, design={"n_staircase": 0})
    trials = yk.simulate(study.task, LearnedPrior(), n_participants=1, seed=1)
    trials = trials[trials["phase"] == "main"].groupby("block").head(16).head(64)
    trials = trials.assign(
        source="human",
        participant="p01",
        onset_s=3 + np.cumsum(rng.integers(128, 192, 64)) / 128,
        code=np.where(trials["answer"] == "vertical", 21, 22),
        comment=f"by {NAME}",
        excluded=[None] * 63 + [f"{NAME} sneezed"],
    )
    add_trials(study, trials)
    with mne.use_log_level("error"):
        recording(trials, rng).save(folder / "p01_raw.fif")
    attach_recordings(study, [folder / "p01_raw.fif"])
    return with_settings(study, eeg={"trigger_column": "code", "good_channels": CHANNELS[:-1]})


@pytest.fixture
def study(recorded, tmp_path):
    return yk.Study.open(shutil.copytree(recorded.root, tmp_path / "study"))


def test_a_study_decodes_what_it_can_and_names_the_rest(study):
    columns = ["answer", "context", "anser", "correct"]
    study = with_settings(study, decoding={"columns": columns, "generalisation": True})
    analysis = Analysis(Cohort.load(study))
    result, step = analysis[Decoding], Decoding(analysis)
    peak = pd.read_table(study.results / "decoding/peaks.tsv").iloc[0]
    assert peak["column"] == "answer"
    assert peak["peak"] > 0.95
    assert 0.2 <= peak["peak_s"] <= 0.4
    left_out = " ".join(step.omissions())
    assert "'anser' was not decoded" in left_out
    assert "'context' was not decoded. It is confounded with blocks" in left_out
    assert result.columns[1].target.classes == ("right", "wrong")
    (section,) = step.sections(result)
    assert "This is no test" in str(section.findings[0])
    methods = step.methods(result)["Decoding"]
    assert "answer (horizontal, vertical) and correct (right, wrong) were decoded" in methods
    assert "permutation" not in methods
    assert "were decoded" in Decoding.preregistration(study)["Decoding"]
    stale = stale_results(with_settings(study, eeg={"reject_uv": 100}))
    assert study.results / "decoding" in [each.path for each in stale]


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # from within MNE
def test_epochs_open_in_mne_give_our_potentials_and_go_with_a_withdrawal(study):
    (path,) = write_epochs(study)
    epochs = mne.read_epochs(path, verbose="error")
    assert epochs.get_channel_types() == ["eeg"] * 12 + ["eog"]
    assert np.ptp(epochs.get_data("eog")) > 200e-6
    assert NAME.encode() not in path.read_bytes()
    measured = analyze_eeg(Cohort.load(study)).trials.dropna(subset="vn_uv")
    assert epochs.metadata["trial"].tolist() == measured["trial"].tolist()
    assert epochs.metadata["answer"].tolist() == measured["answer"].tolist()
    for answer, ours in measured.groupby("answer")["vn_uv"].mean().items():
        evoked = epochs[f"answer == '{answer}'"].average("Oz")
        in_window = np.interp(time_grid((0.15, 0.3)), evoked.times, evoked.data[0])
        assert 1e6 * in_window.mean() == pytest.approx(ours, abs=0.05)
    yk.withdraw(study, "p01")
    assert not list(study.root.rglob("*.fif"))


def test_the_quality_pages_lines_override_the_components(study):
    before = update_eeg(Cohort.load(study)).sessions[0].result
    assert list(before.quality["removed_components"]) == ["0"]
    assert len(before.arrays["component_patterns"]) == 11
    page = html.unescape((study.results / "eeg/quality/sub-p01.html").read_text("utf-8"))
    lines = "\n".join(re.findall(r">(\[eeg\.overrides.*?|remove_components = .*?)</td>", page))
    with (study.root / "study.toml").open("a", encoding="utf-8") as file:
        file.write("\n" + lines.replace("[0]", "[0, 4]"))
    after = analyze_eeg(Cohort.load(yk.Study.open(study.root))).sessions[0].result
    assert list(after.quality["removed_components"]) == ["0", "4"]


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # from within MNE
def test_later_analyses_reuse_the_ica_and_get_the_same_epochs(study, monkeypatch):
    (path,) = write_epochs(study)
    first = mne.read_epochs(path, verbose="error").get_data()
    monkeypatch.setattr("yoked.eeg.cleaning.components._orthogonal", None)  # no ICA can be fitted
    changed = with_settings(study, eeg={"alpha_hz": [9, 13]})
    assert "ICA" in analyze_eeg(Cohort.load(changed)).quality["eye_removal"].item()
    (path,) = write_epochs(changed)
    np.testing.assert_array_equal(mne.read_epochs(path, verbose="error").get_data(), first)
