"""Sit five tasks in the real window with real keys and mouse, kill each, and resume it.

It saves a picture of every screen in FOLDER. `stream` is an oddball of 200 trials, with presses at
every phase of the interval. It needs Xvfb, xdotool and pulseaudio.

Usage: python -m benchmarks.check_tasks FOLDER [TASK ... | stream]
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageGrab

import yoked as yk
from tests.lab.operating import RIG, rehearsal, xdotool
from yoked.core.outcomes import earn
from yoked.lab.controls import controls_of
from yoked.lab.journal import Journal, read_journal
from yoked.lab.quality import sheet

TASKS = ("contrast", "color-wheel", "confidence", "bandit", "oddball")
N_TRIALS, KILLED_IN = 7, 4
N_STREAMED, INTERVAL_S = 200, 0.5
WIDTH_PX, HEIGHT_PX = 1000, 720
_SOUND = "[sound]\nbuffer_s = 0.1\nreference_db_spl = 71\n"
_XDOTOOL_NAMES = {name: name.title() for name in ("left", "right", "up", "down")}

Environment = dict[str, str]


@contextmanager
def virtual_rig(folder: Path) -> Iterator[Environment]:
    """Start a screen and a sound server of our own."""
    size = f"{WIDTH_PX}x{HEIGHT_PX}x24"
    screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", size]
    sound = [
        *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
        "--load=module-null-sink sink_name=ears rate=48000 channels=2 norewinds=1",
        f"--load=module-native-protocol-unix socket={folder}/s auth-anonymous=1",
    ]
    environment = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder))
    environment |= {"PULSE_SERVER": f"unix:{folder}/s", "JACK_NO_START_SERVER": "1"}
    environment = {**os.environ, **environment}
    with (
        subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as display,
        subprocess.Popen(sound, env=environment, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            assert display.stdout
            yield environment | {"DISPLAY": f":{display.stdout.readline().decode().strip()}"}
        finally:
            display.terminate()
            server.terminate()


def new_study(root: Path, task: str, rig: str, **design: Any) -> yk.Study:
    session = {"headphone_check": False, "break_s": 0}
    study = yk.init(root, task=task, seed=1, design=design, session=session)
    (root / "rig.toml").write_text(rig + _SOUND)
    return study


def journal_of(study: yk.Study) -> Journal:
    (folder,) = study.session_folders(simulated=True)
    return read_journal(folder.journal)


def answer(task: yk.Task, window: dict[str, Any], environment: Environment, pictures: Path) -> Any:
    """Give a response that depends on the trial's number, and return it."""
    name, trial = window["name"], window["trial"]
    values = task.all_responses[name].examples
    value = values[trial["trial"] % len(values)]
    action = controls_of(task, task.key_map(0))[name].action(value, trial)
    time.sleep(0.3 if task.withheld else 0.8)  # long enough for a question to follow a mask
    if isinstance(action, str):
        xdotool(environment, "key", _XDOTOOL_NAMES.get(action, action))
    elif action is not None:
        degrees = math.hypot(*action)
        scale = window["distance_px"] * math.tan(math.radians(degrees)) / degrees
        x, y = WIDTH_PX / 2 + scale * action[0], HEIGHT_PX / 2 - scale * action[1]
        xdotool(environment, "mousemove", int(x), int(y), "sleep", 0.3)
        ImageGrab.grab(xdisplay=environment["DISPLAY"]).save(pictures / f"pointing-at-{name}.png")
        xdotool(environment, "click", 1)
    return value


def check_task(name: str, root: Path, environment: Environment, pictures: Path) -> None:
    study, given = new_study(root, name, RIG), {}
    pictures.mkdir(parents=True, exist_ok=True)
    with rehearsal(study, environment, pictures, n_trials=N_TRIALS) as (process, windows):
        for window in windows:
            if window["trial"]["trial"] == KILLED_IN:
                interrupted = window["trial"]
                process.kill()
                break
            key = (window["trial"]["trial"], window["name"])
            given[key] = answer(study.task, window, environment, pictures)
    n_kept = len(journal_of(study).rows)
    with rehearsal(study, environment, pictures, resume=True) as (process, windows):
        for window in windows:
            key = (window["trial"]["trial"], window["name"])
            assert key[0] != KILLED_IN or window["trial"] == interrupted, "another trial came"
            given[key] = answer(study.task, window, environment, pictures)
        assert process.wait() == 0
    journal = journal_of(study)
    assert journal.finished
    for (number, response), value in given.items():
        row = journal.rows[number - 1]
        # A pixel of the wheel is about a third of a degree.
        assert row[response] == value or abs(row[response] - value) < 0.5, (row, value)
        assert earn(study.task, row).items() <= row.items()
    print(f"{name}: {len(given)} responses as given; killed in trial {KILLED_IN}, {n_kept} kept.")
    print(*sheet(journal), sep="\n")


def check_stream(root: Path, environment: Environment) -> None:
    design = {"n_blocks": 1, "n_block_trials": N_STREAMED, "n_practice": 0}
    study = new_study(root, "oddball", "", interval_s=INTERVAL_S, **design)
    # A little slower than the tones, so that presses drift through every phase of the interval.
    n_presses = int(0.85 * N_STREAMED)
    taps = ["key", "--delay", "0", "space", "sleep", str(1.12 * INTERVAL_S + 0.003)] * n_presses
    with rehearsal(study, environment) as (process, windows):
        next(windows)
        with subprocess.Popen(["xdotool", *taps], env=environment):
            list(windows)
        assert process.wait() == 0
    journal = journal_of(study)
    trials, frame_s = journal.trials, 1 / journal.runs[0]["timing"]["refresh_hz"]
    errors = np.abs(np.diff(trials["onset_s"]) - INTERVAL_S)
    times = trials["response_time"].dropna()
    print(
        f"stream: {(errors <= frame_s).sum()} of {len(errors)} intervals within a frame "
        f"({1000 * frame_s:.1f} ms); median error {1000 * np.median(errors):.2f} ms, largest "
        f"{1000 * errors.max():.1f} ms. {len(times)} of {n_presses} presses are responses, "
        f"{(times > INTERVAL_S - 0.1).sum()} of them in the last 0.1 s of their trial."
    )
    print(*sheet(journal), sep="\n")
    assert len(times) == n_presses, "a press was lost"
    assert errors.max() <= frame_s, "an interval was off by more than a frame; is the machine busy?"


def main(pictures: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, virtual_rig(Path(scratch)) as environment:
        for name in names or (*TASKS, "stream"):
            if name == "stream":
                check_stream(Path(scratch, name), environment)
            else:
                check_task(name, Path(scratch, name), environment, Path(pictures, name))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
