"""The real PsychoPy window, keyboard, sound stream and ports, on virtual devices."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageGrab
from scipy import ndimage, signal

from tests.lab import operating
from yoked.core.triggers import block_code, counter_code, response_code
from yoked.experiments.counting import pictures
from yoked.lab.journal import read_journal

YOKED = (sys.executable, "-m", "yoked")
RED, BLUE, WHITE, GREY = (255, 0, 0), (0, 0, 255), (255, 255, 255), (51, 51, 51)
RATE_HZ = 48_000

PRIMITIVES = """
from dataclasses import dataclass
import numpy as np
import pandas as pd
import yoked as yk


def corner(update):
    pixels = np.zeros((3, 5, 3))
    pixels[0, 0, update % 3] = 1
    return pixels


def leaning(update):
    return yk.Placement(np.array([[6.0, -5.0]]), np.array([30.0]))


@dataclass(frozen=True)
class Gallery(yk.Task):
    choices = ("yes", "no")
    keys = ("y", "n")

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"answer": ["yes"]})

    def timeline(self, trial):
        shown = (
            yk.Image(corner, size_deg=(5, 3), position_deg=(-6, 5), period=1 / 30),
            yk.Elements(leaning, size_deg=(6, 2), shape="ellipse", color=(1, 1, 0)),
            yk.Text("Grüße", position_deg=(6, 5), height_deg=1.5, color=(0, 1, 1)),
        )
        return [yk.Event("all", 0.1, shown, opens_response=True)]

    def feedback(self, trial, choice):
        return []
"""


def only_journal(study):
    (folder,) = study.session_folders(simulated=True)
    return read_journal(folder.journal)


def film(study, observer, environment):
    out = study.root / "film.npz"
    command = [sys.executable, Path(__file__).with_name("filming.py"), study.root, observer, out]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(out) as saved:
        return saved["frames"]


def where(frame, color):
    return (frame[..., 0] == color[0]) & (frame[..., 1] == color[1]) & (frame[..., 2] == color[2])


def shape_of(mask):
    """The angle of a blob, anticlockwise from horizontal, and its SD along and across."""
    rows, columns = np.nonzero(mask)
    variances, axes = np.linalg.eigh(np.cov(columns, -rows))
    return np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) % 180, *np.sqrt(variances[::-1])


def lone_bars(frame, color):
    """The shapes of the bars of one colour that touch no other."""
    blobs, _ = ndimage.label(~where(frame, GREY), np.ones((3, 3)))
    cut = [(blobs[box] == n, frame[box]) for n, box in enumerate(ndimage.find_objects(blobs), 1)]
    shapes = np.array([shape_of(mask) for mask, part in cut if (part[mask] == color).all()])
    return shapes[(shapes[:, 2] < 1.6) & (shapes[:, 1] < 11.5)]


def tap(key, environment):
    subprocess.run(["xdotool", "key", "--delay", "0", key], env=environment, check=True)


def test_pixels_hold_the_colours_angles_coherence_and_cadence(make_study, desktop):
    study = make_study(coherence=0.5, n_bars=30, target_s=0.36, blank_s=(0.1, 0.1))
    frames = film(study, "fixed-criterion", desktop)
    (record,) = only_journal(study).of_type("trial")
    trial, (noise, target, after, *_) = record["row"], record["events"]
    frames = [frame for frame in frames if where(frame, RED).any()]
    assert len(frames) == noise["n_frames"] + target["n_frames"] + after["n_frames"]
    assert target["n_frames"] == 36
    assert set(map(tuple, frames[0][::2, ::2].reshape(-1, 3).tolist())) == {RED, BLUE, WHITE, GREY}

    target_color, other_color = (RED, BLUE) if trial["target_color"] == "red" else (BLUE, RED)
    hold = round(100 / trial["flicker_hz"])
    for color, n_held in ((target_color, hold), (other_color, 5 - hold)):
        masks = np.array([where(frame, color) for frame in frames])
        kept = (masks[1:] & masks[:-1]).sum(axis=(1, 2)) / masks[1:].sum(axis=(1, 2))
        assert (np.flatnonzero(kept < 0.5) + 1).tolist() == list(range(n_held, len(frames), n_held))

    def share_aligned(shown, color):
        bars = np.concatenate([lone_bars(frame, color) for frame in shown[::3]])
        px_per_deg = only_journal(study).runs[0]["timing"]["px_per_deg"]
        assert np.median(bars[:, 1]) * 12**0.5 / px_per_deg == pytest.approx(1.4, abs=0.04)
        return np.mean(np.abs((bars[:, 0] - trial["target_deg"] + 90) % 180 - 90) < 1)

    first, last = noise["n_frames"], noise["n_frames"] + 36
    assert share_aligned(frames[first:last], target_color) == pytest.approx(0.5, abs=0.08)
    assert share_aligned(frames[first:last], other_color) < 0.06
    assert share_aligned(frames[:first] + frames[last:], target_color) < 0.06


def test_a_users_images_ellipses_and_text_need_no_psychopy_code(make_study, desktop, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "gallery.py").write_text(PRIMITIVES, encoding="utf-8")
    study = make_study("gallery", rig='[screen]\nphotodiode = "bottom-left"\n')
    frames = [
        frame for frame in film(study, "guessing", desktop) if where(frame, (255, 255, 0)).any()
    ]
    px_per_deg = only_journal(study).runs[0]["timing"]["px_per_deg"]

    def centre_deg(mask):
        row, column = ndimage.center_of_mass(mask)
        return (column - 349.5) / px_per_deg, (349.5 - row) / px_per_deg

    assert len(frames) == 6
    for frame, color in zip(frames, [RED, RED, (0, 255, 0), (0, 255, 0), BLUE, BLUE], strict=True):
        assert centre_deg(where(frame, color)) == pytest.approx((-8, 6), abs=0.1)
    ellipse = where(frames[0], (255, 255, 0))
    angle, along, across = shape_of(ellipse)
    assert centre_deg(ellipse) == pytest.approx((6, -5), abs=0.1)
    assert angle == pytest.approx(30, abs=0.3)
    assert (4 * along / px_per_deg, 4 * across / px_per_deg) == pytest.approx((6, 2), abs=0.03)
    assert centre_deg(where(frames[0], (0, 255, 255))) == pytest.approx((6, 5), abs=0.5)
    assert where(frames[0][-60:, :60], (0, 0, 0)).all()


def test_the_counting_scene_on_screen_is_the_one_that_the_journal_names(make_study, desktop):
    study = make_study("counting", cue_s=0.05, fixation_s=0.05, screen_px=256)
    frames, journal = film(study, "guessing", desktop), only_journal(study)
    half = round(8 * journal.runs[0]["timing"]["px_per_deg"])
    box = (350 - half, 350 - half, 350 + half, 350 + half)
    seen = np.array([Image.fromarray(f).resize((32, 32), Image.BOX, box) for f in frames]) / 255
    for picture in pictures(journal.rows[0], 32):
        assert np.abs(seen - picture).mean(axis=(1, 2, 3)).min() < 0.006


def test_real_keys_answer_and_abort_while_a_serial_port_gets_the_codes(
    make_study, desktop, started, trigger_box
):
    design = {"blocks": "N", "n_practice": 0, "n_staircase": 0, "n_bars": 200, "target_s": 3.0}
    study = make_study(rig=trigger_box.rig, **design)
    codes, unread, delays = [], [], []

    def wait_for(*wanted, meanwhile=lambda: time.sleep(0.002)):
        while not codes or codes[-1] not in wanted:
            unread.extend(trigger_box.codes())
            if unread:
                codes.append(unread.pop(0))
            else:
                assert session.poll() is None, session.stderr.read()
                meanwhile()

    def go_on():
        tap("x", desktop)
        tap("space", desktop)
        time.sleep(0.1)

    command = [*YOKED, "run", "--rehearsal", "--study", study.root]
    with started(command, env=desktop, stderr=subprocess.PIPE, text=True) as session:
        wait_for(block_code(1), meanwhile=go_on)
        for key in ("j", "f"):
            wait_for(21, 22)
            seen_at = time.monotonic()
            time.sleep(0.3)
            earliest = time.monotonic() - seen_at
            tap(key, desktop)  # down and up within one frame
            delays.append(earliest)
            wait_for(30)
        wait_for(21, 22)
        screenshot = np.asarray(ImageGrab.grab(xdisplay=desktop["DISPLAY"]))
        tap("Escape", desktop)
        assert session.wait() == 1
        assert "abort key" in session.stderr.read()
    on_opening, *codes = codes + unread + trigger_box.codes()
    assert on_opening == 0

    assert min(where(screenshot, RED).sum(), where(screenshot, BLUE).sum()) > 10_000
    journal = only_journal(study)
    assert [row["choice"] for row in journal.rows] == ["vertical", "horizontal"]
    for row, delay in zip(journal.rows, delays, strict=True):
        assert delay < row["response_time"] < 3
    assert journal.records[-1]["reason"] == "aborted"
    expected = [block_code(1)]
    for row, index in zip(journal.rows, (1, 0), strict=True):
        target = study.task.triggers[row["answer"]]
        expected += [counter_code(row["trial"]), 10, target, response_code(index), 30]
    assert codes[::2][: len(expected)] == expected
    assert set(codes[1::2]) == {0}
    assert [code for trial in journal.of_type("trial") for code, _ in trial["codes"]] == expected


CLICKS = """
from dataclasses import dataclass
import numpy as np
import pandas as pd
import yoked as yk


def reds(degrees):
    return np.column_stack([degrees / 360, 0 * degrees, 1 + 0 * degrees])


@dataclass(frozen=True)
class Clicks(yk.Task):
    responses = {
        "hue_deg": yk.Circular(colors=reds, rotation="turn_deg"),
        "sure": yk.Rating(5, mouse=True),
    }

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"turn_deg": [rng.uniform(30, 330)]})

    def timeline(self, trial):
        return [yk.Event(x, 60, opens_response=x, ends_on_response=True) for x in self.responses]
"""


def test_real_clicks_report_the_colour_and_the_place_under_the_pointer(
    make_study, desktop, tmp_path
):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "clicks.py").write_text(CLICKS)
    study = make_study("clicks", rig=operating.RIG)

    def pixels(color):
        return np.nonzero(where(np.asarray(ImageGrab.grab(xdisplay=desktop["DISPLAY"])), color))

    def click(x, y):
        operating.xdotool(desktop, "sleep", 0.3, "mousemove", round(x), round(y), "click", 1)

    with operating.rehearsal(study, desktop) as (process, windows):
        assert next(windows)["name"] == "hue_deg"
        rows, columns = pixels((85, 0, 255))
        click(500, 360)  # not on the ring
        click(columns.mean(), rows.mean())
        assert next(windows)["name"] == "sure"
        rows, columns = pixels(WHITE)
        click(0.25 * columns.min() + 0.75 * columns.max(), np.median(rows))
        assert not list(windows)
        assert process.wait() == 0
    (row,) = only_journal(study).rows
    assert (row["hue_deg"], row["sure"]) == (pytest.approx(120, abs=1), 4)
    assert row["response_time"] > 0.6


def test_no_tap_is_missed_or_doubled_between_slow_polls(desktop):
    script = """
import subprocess, time
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.keyboard import Keyboard
clock = Clock()
keyboard = Keyboard(clock, ["f", "j"])
before = clock.now()
subprocess.run(["xdotool", "key", "--delay", "2", *"fj" * 15], check=True)
after = clock.now()
time.sleep(0.5)
presses = keyboard.presses() + keyboard.presses()
print("".join(key for key, at in presses if before < at < after + 0.25))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=desktop, capture_output=True, text=True
    )
    assert done.stdout.split()[-1:] == ["fj" * 15], done.stderr


def test_a_window_on_a_second_x_screen_hears_only_its_own_keys(desktop):
    script = """
import subprocess, time
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.inputs import Inputs
from yoked.lab.devices.keyboard import Keyboard
from yoked.lab.devices.window import Window
from yoked.lab.scenes.layers import Label
from yoked.lab.wording import Wording
window = Window((0, 0, 0), Wording(), screen=1, full=True)
inputs = Inputs(window, Keyboard(Clock(), []), [])
window.draw(window.prepare((Label("Words", 0j, 40, (1, 1, 1)),)))
assert window.psychopy.getMovieFrame(buffer="back").getbbox()
import pyglet
other, heard = pyglet.window.Window(50, 50, screen=window.psychopy.winHandle.screen), ""
for key, focused in zip("fpj", (window.psychopy.winHandle, other, window.psychopy.winHandle)):
    focused.activate()
    focused.dispatch_events()
    time.sleep(0.2)
    inputs.presses()
    subprocess.run(["xdotool", "key", key], check=True)
    time.sleep(0.3)
    window.attend()
    heard += "".join(press.key for press in inputs.presses())
print(window.size_px[0], heard)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=desktop, capture_output=True, text=True
    )
    assert done.stdout.split()[-2:] == ["800", "fj"], done.stderr


def test_recorded_tones_have_their_pitch_spacing_and_level(
    make_study, studio, started, yoked_command
):
    rig = "[sound]\nbuffer_s = 0.3\nreference_db_spl = 71\n"
    study = make_study("tones", rig=rig, n_unbiased_trials=3)
    record = f"parec -d ears.monitor --format=float32le --rate={RATE_HZ} --latency-msec=50".split()
    recording = study.root / "heard.raw"
    with recording.open("wb") as file, started(record, env=studio, stdout=file):
        yoked_command("run", "--autopilot", "probabilistic", "--study", study.root, env=studio)
    samples = np.fromfile(recording, np.float32)
    left, right = samples[: len(samples) // 2 * 2].reshape(-1, 2).T
    assert np.array_equal(left, right)
    assert np.abs(left).max() == pytest.approx(10 ** ((65 - 71 - 20) / 20), rel=0.01)

    audible = np.flatnonzero(np.abs(left) > 1e-7)
    onsets = audible[np.diff(audible, prepend=-RATE_HZ) > RATE_HZ // 20].reshape(3, 3)
    for starts, row in zip(onsets, only_journal(study).rows, strict=True):
        assert np.diff(starts) == pytest.approx([0.4 * RATE_HZ] * 2, abs=5)
        for number, start in enumerate(starts, 1):
            hz, power = signal.periodogram(
                left[start:][: int(0.3 * RATE_HZ)], RATE_HZ, "hann", 2**18
            )
            assert hz[power.argmax()] == pytest.approx(row[f"tone_{number}_hz"], abs=0.5)
    # Loose, since neither a virtual sink nor a busy machine keeps time between trials.
    flips = only_journal(study).trials["onset_s"]
    assert np.diff(onsets[:, 0]) / RATE_HZ == pytest.approx(np.diff(flips), abs=0.15)


def test_a_screen_without_vsync_is_refused_and_nobody_is_enrolled(
    make_study, desktop, yoked_command
):
    study = make_study(rig=True)
    arguments = ("run", "--consented", "--screened", "--study", study.root)
    assert "no steady vertical sync" in yoked_command(*arguments, fails=True, env=desktop).stderr
    assert not study.data_folder(simulated=False).exists()
    assert "p001" not in (study.root / "participants.tsv").read_text("utf-8")


def test_check_names_each_failure_with_its_fix(make_study, desktop, yoked_command, trigger_box):
    study = make_study("tones", rig=trigger_box.rig + '[sound]\ndevice = "no such card"\n')
    done = yoked_command("check", "--study", study.root, fails=True, env=desktop)
    assert "These failed: Sound, Geometry, Screen." in done.stderr
    assert "PASS  Disk" in done.stdout
    assert "PASS  Definitions" in done.stdout
    assert "Turn on vsync" in " ".join(done.stdout.split())
    assert trigger_box.codes() == [0, 1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, 128, 0]


LSL_RECORDER = """
import subprocess, sys, pylsl
session = subprocess.Popen([sys.executable, "-m", "yoked", *sys.argv[1:]], stdout=sys.stderr)
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "marks", timeout=120)[0], recover=False)
inlet.open_stream()
codes = []
while codes.count(30) < 3:
    sample, _ = inlet.pull_sample(timeout=60)
    codes += sample
del inlet
print(session.wait(), *codes)
"""


def test_lsl_carries_the_codes_and_a_lost_recorder_stops_the_session(make_study, headless, need):
    # Discovery multicasts, so it runs in a network of its own that has only loopback.
    need(shutil.which("ip") and shutil.which("unshare"), "the iproute2 and util-linux packages")
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
    ]
    allowed = subprocess.run([*isolated, "true"], capture_output=True).returncode == 0
    need(allowed, "permission to make a network namespace")
    study = make_study(rig='[triggers]\nkind = "lsl"\nport = "marks"\n', n_block_trials=1000)
    (config := study.root / "lsl_api.cfg").write_text("[multicast]\nResolveScope = machine\n")
    arguments = ["run", "--autopilot", "fixed-criterion", "--fast", "--study", study.root]
    done = subprocess.run(
        [*isolated, sys.executable, "-c", LSL_RECORDER, *arguments],
        env=headless | {"LSLAPICFG": str(config)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    status, *codes = map(int, done.stdout.split())
    journal = only_journal(study)
    assert codes == [code for trial in journal.of_type("trial")[:3] for code, _ in trial["codes"]]
    assert codes[:3] == [block_code(0), counter_code(1), 10]
    assert status == 1
    assert "nothing is recording it" in journal.records[-1]["detail"]
