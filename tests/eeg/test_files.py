"""Recordings with no study: hostile names, the folder of results, and limits on size."""

import subprocess
import sys
from unittest.mock import patch

import mne
import numpy as np
import pandas as pd
import pytest

from yoked import YokedError
from yoked.eeg import EegSettings, analyze_files
from yoked.eeg.report.quality import write_quality_page
from yoked.support.tsv import read_tsv

LABELS = ["=1+1", "<script>alert(1)</script>", "../../up", "NA", r"$\frac{$", 'a"\tb']


@pytest.fixture
def recording(noise, tmp_path):
    def write(name, channels=("Fz", "Pz")):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        raw = noise(channels, rate_hz=128).set_annotations(
            mne.Annotations(range(3, 15, 2), 0, LABELS)
        )
        raw.save(path)
        return path

    return write


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def test_hostile_names_and_labels_stay_text(recording, tmp_path):
    channels = ("Fz", "Pz", "Cz", "@x<b>", "../c")
    markup = "&lt;" if sys.platform == "win32" else "<i>"  # which Windows bars from names
    names = [f"=SUM(1) {markup}.fif", "a/b_c/x.fif", "a_b/c/x.fif", "a/X.fif"]
    results = analyze_files([recording(name, channels) for name in names], events=LABELS)
    results.write(out := tmp_path / "out")
    assert len({name.casefold() for name in contents(out / "recordings")}) == 4
    assert all("/" not in name for name in contents(out / "recordings"))
    conditions = read_tsv(out / "conditions.tsv", text=["recording", "condition"])
    assert conditions["condition"].tolist() == sorted(LABELS) * 4
    assert conditions["recording"][0] == f"=SUM(1) {markup}"
    for table in out.glob("*.tsv"):
        text = pd.read_table(table, keep_default_na=False).select_dtypes("str")
        assert not text.stack().str.match("[=@]").any()
    page = write_quality_page(out / "q.html", "EEG", results.recordings[:1], simulated=False)
    html = page.read_text(encoding="utf-8")
    assert "&lt;script&gt;alert" in html
    assert not any(each in html for each in ("<script>alert", "@x<b>", f"(1) {markup}"))


def test_nothing_of_an_earlier_analysis_stays(recording, tmp_path):
    analyze_files([recording("old.fif")], events=["NA"]).write(out := tmp_path / "out")
    for name in ("quality.html", "notes.txt"):
        (out / name).touch()
    results = analyze_files([recording("new.fif")])
    interrupted = patch("yoked.eeg.files.write_tsv", side_effect=KeyboardInterrupt)
    with interrupted, pytest.raises(KeyboardInterrupt):
        results.write(out)
    assert contents(out) == ["notes.txt"]
    results.write(out)
    assert contents(out) == ["conditions.tsv", "notes.txt", "quality.tsv", "trials.tsv"]


def test_a_users_own_table_is_never_replaced(recording, tmp_path):
    (own := tmp_path / "trials.tsv").write_text("participant\ttrial\np1\t1\n")
    with pytest.raises(YokedError, match=r"trials\.tsv is not as yoked wrote it"):
        analyze_files([recording("a.fif")]).write(tmp_path)
    assert own.read_text("utf-8").startswith("participant")


def test_an_override_for_no_recording_is_refused(recording):
    with pytest.raises(YokedError, match="Did you mean 'open'"):
        analyze_files([recording("open.fif")], settings=EegSettings(overrides={"opn": {}}))


CAPPED = """
import resource, sys
from pathlib import Path
from yoked import YokedError
from yoked.eeg import EegSettings, analyze_files
from yoked.lab.journal import read_journal
import yoked.eeg.pipeline, yoked.eeg.io.triggers
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 500_000_000,) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        if path.suffix == ".jsonl":
            read_journal(path)
        settings = EegSettings(epoch_s=(-300, 300))
        print(analyze_files([path], events=[1], settings=settings).recordings[0].problem)
    except YokedError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap and sparse files")
def test_what_is_past_a_limit_is_refused_in_little_memory(noise, tmp_path):
    def sparse(path, n_bytes):
        with path.open("ab") as file:
            file.truncate(n_bytes)
        return path

    def brainvision(name, old="", new="", markers="", seconds=3):
        noise(seconds=seconds, rate_hz=128).export(path := tmp_path / f"{name}.vhdr")
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        with path.with_suffix(".vmrk").open("a") as file:
            file.write(markers)
        return path

    rattling = noise(("Cz", "Status"), kinds=["eeg", "stim"], seconds=2100, rate_hz=1000)
    rattling[1, :] = np.arange(rattling.n_times) % 2
    rattling.save(tmp_path / "rattling.fif")
    cases = {
        brainvision("a", "Channels=4", "Channels=2000"): "2,000 channels",
        brainvision("b", "=7812.5", "=0.001"): "samples a second, and the limit is 100,000",
        brainvision("c"): "channel-hours, and the limit is 2,000",
        brainvision("d"): "limit of 50 MB",
        brainvision("e", markers="Mk1=New Segment,,9,1,0\n" * 10_001): "10,001 pauses",
        brainvision("f", markers=events(), seconds=700): "samples in its epochs",
        tmp_path / "rattling.fif": "1,050,000 triggers",
        sparse(tmp_path / "g.xdf", 11 * 10**9): "11,000 MB to load at once",
        sparse(tmp_path / "h.jsonl", 10**9): "limit of 250 MB",
        sparse(tmp_path / "i.jsonl", 249 * 10**6): "not the header",
    }
    sparse(tmp_path / "a.eeg", 2000 * 4 * 512)
    sparse(tmp_path / "c.eeg", 16 * 10**9)
    sparse(tmp_path / "d.vmrk", 10**9)
    done = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for message, cause in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert cause in message


def events():
    return "".join(f"Mk{n}=Stimulus,S  1,{40_000 + n},1,0\n" for n in range(4000))
