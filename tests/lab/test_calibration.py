"""Geometry, luminance and loudness, against their closed forms."""

import math
import re
import sys
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from scipy.io import wavfile

from yoked.core.events import Event
from yoked.core.stimuli.kind import Placement
from yoked.core.stimuli.marks import Elements
from yoked.core.stimuli.sounds import Sound
from yoked.lab.devices import ports
from yoked.lab.rig import LuminanceSettings, SoundSettings, TriggerSettings, read_rig
from yoked.lab.scenes.layers import Canvas
from yoked.lab.scenes.loudness import Mixer, equal_loudness_db
from yoked.lab.scenes.luminance import match_colors
from yoked.lab.settings import SessionSettings
from yoked.lab.wording import read_wording
from yoked.stimuli.tones import tone_sequence
from yoked.study.sessions.rig_tools import preview
from yoked.support.errors import YokedError

RED, BLUE = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


def tone_event(hz):
    def render(rate):
        return tone_sequence([hz], rate, tone_s=0.3, gap_s=0, ramp_s=0.01)

    return Event("tone", 0.3, (Sound(render),))


def level_db(mixer, hz):
    return 20 * np.log10(np.abs(mixer.mix([tone_event(hz)], [0])[4800:9600]).max())


@pytest.mark.parametrize("gamma", [1.8, 2.2, 2.6])
def test_five_readings_match_red_to_blue_within_three_percent(gamma):
    def emitted(peak, level):
        return 0.1 + peak * (level / 255) ** gamma

    levels = (0, 64, 128, 192, 255)
    peaks = {"red_cd_m2": 25, "green_cd_m2": 85, "blue_cd_m2": 8}
    readings = {name: [emitted(peak, x) for x in levels] for name, peak in peaks.items()}
    matched = match_colors([RED, BLUE], LuminanceSettings(levels=levels, **readings))
    assert matched[BLUE] == (0, 0, 255)
    assert emitted(25, matched[RED][0]) == pytest.approx(emitted(8, 255), rel=0.03)


def test_degrees_become_pixels_by_the_tangent():
    bar = Elements(lambda _: Placement(np.array([[0, 20.0]]), np.array([90.0])), size_deg=(2, 1))
    ((quads,),) = Canvas((1920, 1080), 2000).scenes(Event("bar", 1, (bar,)), [(0,)])
    assert quads.corners.mean() == pytest.approx(2000j * math.tan(math.radians(20)), abs=1e-3)
    assert np.ptp(quads.corners.imag) == pytest.approx(4000 * math.tan(math.radians(1)), abs=1e-3)


def test_fields_are_interleaved_by_depth():
    def field(color, depths):
        placement = Placement(np.zeros((2, 2)), np.zeros(2), np.array(depths))
        return Elements(lambda _: placement, size_deg=(1, 1), color=color)

    event = Event("both", 1, (field(RED, [0.9, 0.2]), field(BLUE, [0.1, 0.5])))
    ((quads,),) = Canvas((100, 100), 100).scenes(event, [(0, 0)])
    assert quads.colors.view(np.uint8)[:, 0].tolist() == [0, 255, 0, 255]


def test_equal_loudness_follows_the_standards_contour():
    assert equal_loudness_db([100, 500, 1000, 3150], 60) == pytest.approx(
        [78.7, 62.1, 60, 56.4], abs=0.1
    )
    settings = SessionSettings(level_db_spl=60, equal_loudness=True)
    mixer = Mixer(SoundSettings(reference_db_spl=80), settings)
    levels = [level_db(mixer, hz) for hz in (100, 500, 1000, 3150)]
    assert levels == pytest.approx([-21.3, -37.9, -40, -43.6], abs=0.15)


def test_the_headphones_response_is_evened_out():
    rig = SoundSettings(reference_db_spl=75, response_hz=(250, 1000), response_db=(69, 75))
    mixer = Mixer(rig, SessionSettings())
    assert [level_db(mixer, hz) for hz in (250, 500, 1000)] == pytest.approx(
        [-24, -27, -30], abs=0.1
    )


def test_a_level_that_would_clip_is_refused_before_the_session(make_study):
    study = make_study("tones", rig="[sound]\nreference_db_spl = 40")
    with pytest.raises(YokedError, match=r"would clip by 5\.0 dB"):
        preview(study)
    mixer = Mixer(SoundSettings(), SessionSettings(), level_dbfs=-3)
    with pytest.raises(YokedError, match=r"would clip by 3\.0 dB"):
        mixer.mix([tone_event(500)] * 2, [0, 0])


def test_preview_shows_the_calibrated_colours(make_study):
    study = make_study(n_bars=200)
    path = study.root / "rig.toml"
    path.write_text(
        re.sub(r"(?m)^# (\w+ = )", r"\1", path.read_text("utf-8")), "utf-8"
    )  # the template's examples
    files = preview(study)
    assert [file.stem for file in files[:2]] == ["1-noise", "2-target"]
    with PIL.Image.open(files[1]) as picture:
        commonest = [color for _, color in sorted(picture.getcolors(10**6))[-3:]]
    assert set(commonest) == {(51, 51, 51), (157, 0, 0), (0, 0, 255)}


def test_preview_writes_the_trials_sound(make_study):
    rate, samples = wavfile.read(preview(make_study("tones"), trial=2)[-1])
    assert (rate, len(samples)) == (48_000, 52_800)
    assert np.abs(samples).max() == pytest.approx(10 ** (-30 / 20), rel=1e-3)


READINGS = """[luminance]
levels = [255, 0, 128]
red_cd_m2 = [9, 0, 2]
green_cd_m2 = [30, 0, 7]
blue_cd_m2 = [4, 0, 1]
"""


def test_a_rig_file_may_come_in_any_order_case_and_encoding(tmp_path):
    text = (
        READINGS
        + """Measured = 2026-01-31
[Sound]
response_hz = [1000, 100]
response_db = [75, 72.5]
[triggers]
kind = "LSL"
port = "Kabine Süd"
"""
    )
    (tmp_path / "rig.toml").write_text(text, encoding="utf-16", newline="\r\n")
    rig = read_rig(tmp_path / "rig.toml")
    assert (rig.luminance.levels, rig.luminance.green_cd_m2) == ((0, 128, 255), (0, 7, 30))
    assert (rig.sound.response_hz, rig.sound.response_db) == ((100, 1000), (72.5, 75))
    assert (rig.triggers.kind, rig.triggers.port) == ("lsl", "Kabine Süd")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[screen]\nwidht_cm = 50", "Did you mean 'screen.width_cm'"),
        ("[screen]\ndistance_cm = 0.6", "greater than or equal to 5"),
        (
            "[luminance]\nlevels = [0, 128, 255]\nred_cd_m2 = [0, 9, 5]",
            "green_cd_m2 has 0 values, and needs one for each of the 3",
        ),
        ("[sound]\nresponse_hz = [100, 300]\nresponse_db = [72,5, 74]", "Decimals take a point"),
        ("[sound]\nresponse_hz = [100, 100]\nresponse_db = [72, 74]", "holds a value twice"),
        (
            READINGS.replace("[9, 0, 2]", "[9, 3, 2]"),
            "red_cd_m2 must start at 0 or above, and rise",
        ),
        ('[triggers]\nport = "COM3"', "set kind"),
        ("[screen]\nwidth_cm = 53,5", "not valid TOML"),
    ],
)
def test_a_wrong_rig_file_is_explained(tmp_path, text, message):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(YokedError, match=message):
        read_rig(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [('brake = "Rest"', "Did you mean 'break'"), ('pause = "Press $kes"', "Did you mean 'keys'")],
)
def test_wrong_wording_is_explained(tmp_path, text, message):
    (tmp_path / "instructions.toml").write_text(f"[screens]\n{text}")
    with pytest.raises(YokedError, match=message):
        read_wording(tmp_path / "instructions.toml")


def test_a_parallel_port_is_pulsed_for_whole_frames_and_left_at_zero(monkeypatch):
    written = []
    pins = SimpleNamespace(setData=written.append, readData=lambda: written[-1])
    driver = SimpleNamespace(parallel=SimpleNamespace(ParallelPort=lambda address: pins))
    monkeypatch.setitem(sys.modules, "psychopy", driver)
    monkeypatch.setattr(ports, "load_psychopy", lambda: None)
    settings = TriggerSettings(kind="parallel", port="0x378")
    line = ports.TriggerLine(settings)
    line.count_frames_at(240)
    line.send(21)
    on_the_pins = [line.pass_frame() or written[-1] for _ in range(4)]
    line.send(30)
    line.close()
    assert (on_the_pins, written) == ([21, 21, 0, 0], [0, 21, 0, 30, 0])

    pins.readData = lambda: 255
    with pytest.raises(YokedError, match="nothing answers there"):
        ports.TriggerLine(settings)
