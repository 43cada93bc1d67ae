"""From a BrainVision file to single-trial band power and whole-head maps, against plain MNE.

Each contender runs in a new process, so its time includes its imports, except in the row that
leaves them out of both sides. yoked also works out induced power, evoked potentials and spectra,
which the peers do not.
"""

import contextlib
import re
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.measure import Row, in_own_process
from tests.eeg.comparison import CODES, largest_differences, with_yoked, write_recording


def rows():
    with tempfile.TemporaryDirectory() as folder:
        work = "EEG, 64 channels, 512 Hz, 10 min"
        path = in_own_process(write_recording, Path(folder) / "ten.vhdr", 200, 512)[0]
        runs = [[in_own_process(each, path) for each in (with_yoked, _tuned)] for _ in range(3)]
        ours, tuned = (
            (side[0][0], statistics.median(run[1] for run in side), max(run[2] for run in side))
            for side in zip(*runs, strict=True)
        )
        tutorial = in_own_process(_tutorial, path)
        for name, peer, target in (("tuned MNE", tuned, 2), ("tutorial MNE", tutorial, 6)):
            trials, maps = largest_differences(ours[0], peer[0])
            agreement = f"{trials:.4f} dB trials, {maps:.4f} dB maps"
            yield Row(
                work, f"{name}, {peer[1]:.1f} s", peer[1] / ours[1], target, agreement, ours[2]
            )
        yield Row(
            f"{work}: memory",
            f"tuned MNE, {tuned[2]:.0f} MB",
            tuned[2] / ours[2],
            1 / 0.6,
            "",
            ours[2],
        )

        short = in_own_process(write_recording, Path(folder) / "short.vhdr", 24, 128)[0]
        mine, theirs = (in_own_process(_warmed, f, short, path)[0] for f in (with_yoked, _tuned))
        yield Row(f"{work}: no imports", f"tuned MNE, {theirs:.1f} s", theirs / mine, 2)

        _, seconds, peak_mb = in_own_process(_with_command, path)
        yield Row(f"{work}: yoked eeg", "tuned MNE", tuned[1] / seconds, 2, peak_mb=peak_mb)

        path = in_own_process(_write_hour, Path(folder) / "hour.vhdr")[0]
        result, seconds, peak_mb = in_own_process(with_yoked, path)
        done = f"{len(result['kept'])} trials in {seconds:.0f} s"
        yield Row("EEG, 2048 Hz, 1 hour: memory", "2000 MB", 2000 / peak_mb, 1, done, peak_mb)


def _warmed(work, short, path):
    """Time the work once a short file, at another rate, has made it load all that it imports."""
    work(short)
    start = time.process_time()
    work(path)
    return time.process_time() - start


def _with_command(path):
    from yoked.cli import app

    events = [f"--event={code}" for code in CODES]
    with contextlib.redirect_stdout(None):
        app(["eeg", str(path), "--out", str(path.parent / "out"), *events], standalone_mode=False)


def _tuned(path):
    from tests.eeg.plain_mne import tuned

    return tuned(path, CODES)


def _tutorial(path):
    from tests.eeg.plain_mne import tutorial

    return tutorial(path, CODES)


def _write_hour(path):
    """Repeat two simulated minutes until they fill an hour."""
    write_recording(path, 36, 2048)
    data, markers = path.with_suffix(".eeg"), path.with_suffix(".vmrk")
    samples, text = data.read_bytes(), markers.read_text()
    n_samples = len(samples) // (65 * 2)
    found = re.findall(r"=(Stimulus,S *\d+),(\d+)", text)
    with data.open("ab") as more_data, markers.open("a") as more_markers:
        for repeat in range(1, 3600 * 2048 // n_samples + 1):
            more_data.write(samples)
            for number, (name, sample) in enumerate(found, 1000 * repeat):
                more_markers.write(f"Mk{number}={name},{int(sample) + repeat * n_samples},1,0\n")
    return path
