"""Two rigs: real servers that the tests start themselves, and a simulated booth."""

import math
import os
import re
import shutil
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from yoked.lab.devices import stage
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.keyboard import Press
from yoked.lab.scenes.layers import Label
from yoked.study.creation import init
from yoked.support.errors import YokedWarning

SHORT_DESIGNS = {
    "flicker": {
        "blocks": "HV",
        "n_block_trials": 4,
        "n_practice": 1,
        "n_staircase": 7,
        "n_bars": 20,
        "noise_s": (0.12, 0.18),
        "target_s": 0.24,
        "noise_after_s": 0.36,
        "feedback_s": 0.1,
        "blank_s": (0.3, 0.4),
    },
    "tones": {"n_unbiased_trials": 4, "n_biased_trials": 4, "n_practice": 0},
}
GEOMETRY = "[screen]\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 100\n"
HIDE_THE_SCREEN = "from yoked.lab.devices import window\nwindow.has_display = lambda: False\n"


@pytest.fixture
def make_study(tmp_path):
    """Makes a short study. `rig` is the text of its rig.toml; with True, a 100 Hz screen's."""

    def make(task="flicker", *, rig=None, name="study", session=None, **design):
        design = SHORT_DESIGNS.get(task, {}) | design
        study = init(tmp_path / name, task=task, seed=1, design=design, session=session or {})
        if rig is not None:
            text = "mains_hz = 60\n" + GEOMETRY if rig is True else rig
            (study.root / "rig.toml").write_text(text)
        return study

    return make


@pytest.fixture(scope="session")
def need():
    """Skips a test whose system package is missing. In CI on Linux, that is a failure."""

    def need(condition, what):
        if not condition:
            is_expected = os.environ.get("CI") == "true" and sys.platform == "linux"
            (pytest.fail if is_expected else pytest.skip)(f"needs {what}")

    return need


@pytest.fixture(scope="session")
def started():
    """Runs a process for the length of a block."""

    @contextmanager
    def started(command, **options):
        command = [str(part) for part in command]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
            try:
                yield process
            finally:
                process.terminate()

    return started


@pytest.fixture(scope="session")
def headless(tmp_path_factory):
    """An environment with no screen, no sound server and a home of its own."""
    home = tmp_path_factory.mktemp("home")
    ours = {"HOME": str(home), "PULSE_SERVER": f"unix:{home}/none", "JACK_NO_START_SERVER": "1"}
    if sys.platform != "linux":  # where there is always a screen
        (home / "sitecustomize.py").write_text(HIDE_THE_SCREEN)
        ours["PYTHONPATH"] = os.pathsep.join([str(home), *sys.path])
    return {name: value for name, value in os.environ.items() if name != "DISPLAY"} | ours


@pytest.fixture(scope="session")
def desktop(need, started, headless):
    """That environment, with a virtual screen."""
    need(sys.platform == "linux" and shutil.which("Xvfb"), "Linux, with the xvfb package")
    need(shutil.which("xdotool"), "the xdotool package")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "1000x720x24",
        *["-screen", "1", "800x720x24"],
    ]
    with started(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield headless | {"DISPLAY": f":{server.stdout.readline().strip()}"}


@pytest.fixture
def studio(need, started, desktop, tmp_path_factory):
    """That desktop, with a private sound server whose only output can be recorded."""
    need(shutil.which("pulseaudio") and shutil.which("parec"), "pulseaudio and pulseaudio-utils")
    folder = tmp_path_factory.mktemp("pulse")
    environment = desktop | {"PULSE_SERVER": f"unix:{folder}/s", "XDG_RUNTIME_DIR": str(folder)}
    command = [
        *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
        "--load=module-null-sink sink_name=ears rate=48000 channels=2 format=float32le norewinds=1",
        f"--load=module-native-protocol-unix socket={folder}/s auth-anonymous=1",
    ]
    with started(command, env=environment, stderr=subprocess.DEVNULL) as server:
        while not (folder / "s").exists():
            assert server.poll() is None, "the sound server did not start"
            time.sleep(0.05)
        yield environment


@pytest.fixture
def trigger_box():
    """A serial port's far end. `codes()` returns what has arrived since the last call."""
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    import tty

    far, near = pty.openpty()
    tty.setraw(near)
    os.set_blocking(far, False)
    with os.fdopen(far, "rb", buffering=0) as reader:
        yield SimpleNamespace(
            rig=f'[triggers]\nkind = "serial"\nport = "{os.ttyname(near)}"\n',
            codes=lambda: list(reader.read(4096) or b""),
            unplug=reader.close,
        )
    os.close(near)


class Booth(Clock):
    """Clock, window, keyboard and speaker at once, in simulated time, with a person in the chair.

    The person leaves every screen of words, and answers as `on_flip` and `on_words` tell them to.
    """

    size_px, name, notice_s = (1920, 1080), "simulated headphones", 0.15
    hides_vsync, is_focused, accepts_warning = False, True, True

    def __init__(self):
        self.time, self.refresh_hz, self.vsync = 0.0, 100.0, True
        self.shown, self.words, self.played, self._keys, self._drawn = [], [], [], [], ()
        self.on_flip = lambda scene: None
        self.on_words = lambda words: self.press("space", after=0.2)

    def now(self):
        return self.time

    def sleep_until(self, moment):
        self.time = max(self.time, moment)
        assert self.time < 3600, f"stuck at {self.words[-1:]}"

    def device_offset(self):
        return 0.0

    def prepare(self, scene):
        return scene

    def draw(self, scene):
        self._drawn = scene

    def flip(self):
        n_refreshes = math.floor(self.time * self.refresh_hz + 1e-6) + 1
        self.time = n_refreshes / self.refresh_hz if self.vsync else self.time + 0.003
        scene, self._drawn = self._drawn, ()
        self.shown.append((self.time, scene))
        if scene and isinstance(scene[0], Label) and scene[0].height == self.size_px[1] / 34:
            self.words.append(scene[0].text)
            if "seizure" in scene[0].text and self.accepts_warning:
                self.press(re.findall(r"Press (\w+)", scene[0].text)[-1].lower(), after=0.2)
            self.on_words(scene[0].text)
        self.on_flip(scene)

    def press(self, key, *, after=0.0):
        self._keys.append(Press(key, self.time + after))

    def presses(self):
        due = [press for press in self._keys if press.time <= self.time]
        self._keys = [press for press in self._keys if press.time > self.time]
        return due

    def has_focus(self):
        return self.is_focused

    def load(self, samples):
        self._samples = samples

    def start(self, when):
        self.played.append((when, self._samples))

    def play(self, samples):
        self.played.append((self.time, samples))

    def started(self):
        return self.played[-1][0]

    def n_underruns(self):
        return 0

    def close(self):
        pass

    attend = ignore_refresh = close


@pytest.fixture
def booth(monkeypatch):
    """Puts a simulated booth in place of the devices."""
    booth = Booth()
    for device in ("Clock", "Window", "Keyboard", "Speaker"):
        monkeypatch.setattr(stage, device, lambda *_, **__: booth)
    monkeypatch.setattr(stage, "has_display", lambda: True)
    return booth


@pytest.fixture
def no_screen(monkeypatch):
    """Lets fast rehearsals run in this process, with no window and no warning about the mains."""
    monkeypatch.setattr(stage, "has_display", lambda: False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*mains frequency", YokedWarning)
        yield
