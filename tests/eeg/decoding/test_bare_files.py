import mne
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from yoked import YokedError
from yoked.cli import app

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # from within MNE


def yoked_eeg(files, out, *options, settings=()):
    changes = [word for each in settings for word in ("--set", each)]
    arguments = ["eeg", *map(str, files), "--out", str(out), "--jobs", "1", *options, *changes]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_oddball_reference(eeg_data, tmp_path):
    """The recipe's baseline is 27 whole samples. Its AUC at 0.320 s is only 0.001 lower."""
    settings = [
        *("decoding.columns=condition", "filter_hz=[1,30]", "reference=recorded"),
        *("epoch_s=[-0.11,0.8]", f"erp_baseline_s=[{-26.5 / 256},{0.5 / 256}]"),
        *("eye_removal=none", "reject_uv=10000"),
        *("measures.p3.channels=TP9,TP10", "measures.p3.window_s=[0.3,0.4]"),
    ]
    files = sorted(eeg_data.glob("oddball/*.fif"))
    events = ("--event", "target", "--event", "standard")
    yoked_eeg(files, tmp_path, *events, "--epochs", settings=settings)
    peak = pd.read_table(tmp_path / "decoding/peaks.tsv").iloc[0]
    assert peak["peak"] == pytest.approx(0.650, abs=0.01)
    assert peak["peak_s"] == pytest.approx(0.336, abs=0.001)
    epochs = mne.concatenate_epochs(list(map(mne.read_epochs, tmp_path.glob("recordings/*.fif"))))
    # One standard comes too early in its run for this longer epoch.
    assert (len(epochs["target"]), len(epochs["standard"])) == (185, 974)
    target, standard = (epochs[name].average(["TP9", "TP10"]) for name in events[1::2])
    wave = 1e6 * (target.data - standard.data).mean(axis=0)
    ours = pd.read_table(tmp_path / "differences.tsv").query("measure == 'p3_uv'").iloc[-1]
    in_window = np.interp(np.linspace(0.3, 0.4, 101), target.times, wave)
    assert in_window.mean() == pytest.approx(ours["difference"], abs=0.05)


def test_files_are_runs_or_people_and_need_no_measure(noise, tmp_path):
    files, out = [tmp_path / f"{name}_raw.fif" for name in "ab"], tmp_path / "out"
    for seed, path in enumerate(files):
        raw = noise(["TP9", "TP10"], seconds=45, rate_hz=128, seed=seed)
        codes = np.random.default_rng(seed).permutation(["1", "2"] * 20)
        raw.set_annotations(mne.Annotations(2 + np.arange(40), 0, codes)).save(path)
    events = ("--event", "1", "--event", "2")
    said = yoked_eeg(files, out, *events, "--epochs", settings=["decoding.columns=condition"])
    assert "as runs of one person" in said
    assert "nothing was measured" in said
    sessions = pd.read_table(out / "decoding/sessions.tsv")
    assert sessions[["n_trials", "n_folds", "held_out"]].to_numpy().tolist() == [[80, 2, "run"]]
    assert len(list(out.glob("recordings/*-epo.fif"))) == 2

    with pytest.raises(YokedError, match="The class '1' has 20 kept trials"):
        yoked_eeg(files, out, *events, settings=["decoding.files=people", "decoding.min_trials=21"])
    assert pd.read_table(out / "decoding/sessions.tsv")["participant"].tolist() == [
        "a_raw",
        "b_raw",
    ]
    assert not [*out.glob("recordings/*.fif"), *out.glob("decoding/co*"), *out.glob("*/*.html")]

    for options, setting, message in [
        (events[:2], "decoding.columns=condition", "two or more"),
        (events, "decoding.columns=choice", "only their events"),
        (events, "decoding=true", "decoding.columns=condition"),
        (events, "decoding.window_s=[0,5]", "the epoch only"),
    ]:
        with pytest.raises(YokedError, match=message):
            yoked_eeg(files, out, *options, settings=[setting])
