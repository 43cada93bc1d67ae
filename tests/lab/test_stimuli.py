"""What reaches the eye and the ear, measured from pixels and samples."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import soundfile
from matplotlib.path import Path as Outline
from scipy.optimize import least_squares

import yoked as yk
from tests.lab import screenshots
from tests.lab.screenshots import CONTRASTS, GREY, emitted, gabor, readings
from yoked.lab.rig import LuminanceSettings, SoundSettings
from yoked.lab.scenes.contrast import ContrastScale
from yoked.lab.scenes.layers import Canvas, updates_by_frame
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.scenes.stills import paint
from yoked.lab.settings import SessionSettings

PX_PER_DEG = 40


@pytest.fixture(scope="module")
def shots(desktop, tmp_path_factory):
    pytest.importorskip("psychopy")
    folder = tmp_path_factory.mktemp("shots")
    picture = PIL.Image.new("RGBA", (400, 400), (0, 255, 0, 0))
    picture.paste((0, 0, 255, 128), (0, 0, 200, 400))
    picture.save(folder / "half.png")
    command = [sys.executable, "-m", "tests.lab.screenshots", folder]
    subprocess.run(command, env=desktop, cwd=Path(__file__).parents[2], check=True, timeout=300)
    with np.load(folder / "shots.npz") as stored:
        return dict(stored)


def fitted_gabor(light, px_per_deg):
    """Fit a Gabor to the middle of a picture, starting from the peak of its spectrum."""
    row, column = (n // 2 for n in light.shape)
    light = light[row - 128 : row + 128, column - 128 : column + 128]
    x = (np.arange(256) - 127.5) / px_per_deg
    x, y = np.meshgrid(x, -x)
    contrast = light / light.mean() - 1
    spectrum = np.abs(np.fft.rfft2(contrast * np.exp(-(x**2 + y**2) / 2)))
    down, across = np.unravel_index(spectrum.argmax(), spectrum.shape)
    start = np.fft.fftfreq(256, 1 / px_per_deg)[[across, down]] * [1, -1]

    def fit(values):
        phase = math.tau * (values[0] * x + values[1] * y)
        envelope = np.exp(-(x**2 + y**2) / (2 * values[2] ** 2))
        parts = [np.ones_like(x), envelope * np.cos(phase), envelope * np.sin(phase)]
        parts = np.reshape(parts, (3, -1))
        weights = np.linalg.solve(parts @ parts.T, parts @ light.ravel())
        return weights, (weights @ parts - light.ravel()) / contrast.std()

    across, up, sigma = least_squares(lambda values: fit(values)[1], [*start, 1.0]).x
    (mean, cosine, sine), _ = fit([across, up, sigma])
    return {
        "contrast": math.hypot(cosine, sine) / mean,
        "frequency_cpd": math.hypot(across, up),
        "orientation_deg": math.degrees(math.atan2(across, -up)),
        "phase_deg": math.degrees(math.atan2(-sine, cosine)),
        "sigma_deg": sigma,
        "mean": mean,
    }


def on_the_screen(pixels):
    cm_a_degree = screenshots.DISTANCE_CM * math.tan(math.radians(1))
    return fitted_gabor(emitted(pixels), cm_a_degree * pixels.shape[1] / screenshots.WIDTH_CM)


def painted(*stimuli, luminance=None, background=GREY):
    scale = ContrastScale(background, LuminanceSettings(**(luminance or readings())))
    canvas = Canvas((300, 300), PX_PER_DEG / math.radians(1), scale=scale)
    return np.asarray(paint(canvas.still(*stimuli), canvas.size_px, background, "Arial"))


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_the_windows_gabor_is_as_declared(shots, contrast):
    found = on_the_screen(shots[f"gabor {contrast}"])
    assert found["contrast"] == pytest.approx(contrast, rel=0.02)
    assert found["frequency_cpd"] == pytest.approx(2.5, rel=0.002)
    assert found["orientation_deg"] == pytest.approx(30, abs=0.2)
    assert found["phase_deg"] == pytest.approx(0, abs=1)
    assert found["sigma_deg"] == pytest.approx(0.8, rel=0.02)
    assert found["mean"] == pytest.approx(emitted(np.full(3, 128)), rel=0.001)


def test_no_contrast_leaves_every_pixel_of_the_background(shots):
    assert (shots["gabor 0"] == 128).all()


def test_drift_moves_the_stripes_by_the_frames_time(shots):
    assert on_the_screen(shots["drifted"])["phase_deg"] == pytest.approx(-360 * 2 * 0.1, abs=0.5)
    still = yk.Event("still", 1, (gabor(0.3),))
    assert len(set(updates_by_frame(still, 100))) == 1


def test_the_preview_shows_what_the_window_does(shots):
    difference = np.abs(shots["mixture"].astype(int) - shots["preview"]).max(axis=2)
    difference[[342, 343, 376, 377]] = 0  # the rectangle's edges, which Pillow draws wider
    assert (difference > 1).sum() < 100
    assert (difference > 0).mean() < 0.01


def test_a_files_transparency_shows_what_is_behind(shots):
    assert shots["mixture"][360, 650] == pytest.approx([127, 0, 128], abs=1)
    assert shots["mixture"][360, 700].tolist() == [255, 0, 0]
    assert not shots["mixture"][360, 600:750, 1].any()  # the hidden green bleeds nowhere


def srgb(share):
    return np.where(share < 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("curve", [lambda x: x**1.8, lambda x: x**2.6, srgb])
@pytest.mark.parametrize("contrast", [0.01, 0.8])
def test_five_readings_give_the_contrast_on_other_screens(curve, contrast):
    pixels = painted(gabor(contrast), luminance=readings(curve))
    found = fitted_gabor(emitted(pixels, curve), PX_PER_DEG)
    assert found["contrast"] == pytest.approx(contrast, rel=0.02)


def test_contrast_counts_the_light_of_a_dull_black_and_keeps_the_hue():
    dull = {name: np.add(x, 3 * (name != "levels")).tolist() for name, x in readings().items()}
    pixels = painted(gabor(0.5), luminance=dull, background=(0.6, 0.4, 0.0))
    found = fitted_gabor(emitted(pixels) + 3, PX_PER_DEG)
    assert found["contrast"] == pytest.approx(0.5, rel=0.01)
    assert pixels[..., 0] / pixels[..., 1] == pytest.approx(1.5, rel=0.03)


@pytest.mark.parametrize("distribution", ["gaussian", "binary"])
def test_noise_has_its_contrast_and_its_checks(distribution):
    noise = yk.Noise(
        7, contrast=0.3, size_deg=(7.5, 7.5), check_deg=0.05, distribution=distribution
    )
    contrast = emitted(painted(noise)) / emitted(np.full(3, 128)) - 1
    assert contrast.std() == pytest.approx(0.3, rel=0.015)
    assert contrast[::2, ::2] == pytest.approx(noise.checks(), abs=0.025)
    assert not np.array_equal(noise.checks(0), noise.checks(1))


def test_a_gabor_in_noise_adds_to_it():
    noise = yk.Noise(7, contrast=0.2, size_deg=(7, 7))
    light = emitted(painted(noise, gabor(0.2))) - emitted(painted(noise)) + emitted(np.full(3, 128))
    assert fitted_gabor(light, PX_PER_DEG)["contrast"] == pytest.approx(0.2, rel=0.01)


def test_a_contrast_beyond_the_screen_is_never_cut_off_in_silence():
    with pytest.raises(yk.YokedError, match=r"this screen reaches 0\.2"):
        painted(gabor(0.5), background=(0.9, 0.9, 0.9))
    with pytest.raises(yk.YokedError, match=r"add up to a contrast of 1\.4"):
        painted(gabor(0.7), gabor(0.7))


ARROW = [(-1, -1), (0, 2), (1, -1), (0, 0)]


@pytest.mark.parametrize(
    ("shape", "area_deg2"),
    [
        (yk.Shape("disc", size_deg=2), math.pi),
        (yk.Shape("ring", size_deg=(3, 3), line_deg=0.2), math.pi * 3 * 0.2),
        (yk.Shape("rectangle", size_deg=(3, 1), orientation_deg=20), 3),
        (yk.Shape("rectangle", size_deg=2, line_deg=0.5), 2.5**2 - 1.5**2),
        (yk.Shape("polygon", points_deg=ARROW), 2),
        (yk.Shape("polygon", points_deg=[(-1, -1), (1, 1), (-1, 1), (1, -1)]), 2),
        (yk.Shape("line", points_deg=[(0, 0), (0, 0), (3, 4)]), 0.5),
    ],
)
def test_shapes_have_their_areas(shape, area_deg2):
    shape.check()
    (quads,) = Canvas((100, 100), 1 / math.radians(1)).still(shape)
    corners = quads.corners.astype(complex)
    areas = (corners.conj() * np.roll(corners, -1, axis=1)).imag.sum(axis=1) / 2
    assert np.abs(areas).sum() == pytest.approx(area_deg2, rel=0.005)


def test_a_concave_polygon_is_filled_where_it_should_be():
    pixels = painted(yk.Shape("polygon", points_deg=ARROW, position_deg=(1, 0)))
    x, y = np.meshgrid(np.arange(300) - 149.5, 149.5 - np.arange(300))
    points = np.column_stack([x.ravel(), y.ravel()]) / PX_PER_DEG - (1, 0)
    inside, lit = Outline(ARROW).contains_points(points), pixels[..., 0].ravel() == 255
    assert (inside & lit).sum() / (inside | lit).sum() > 0.92


def test_pixels_become_degrees_again():
    canvas = Canvas((1920, 1080), 900)
    assert canvas.to_degrees(canvas.to_pixels((20, -12))) == pytest.approx((20, -12), abs=1e-4)
    assert canvas.to_degrees(0j) == (0, 0)


def test_image_files_keep_their_shape_their_way_up_and_their_greys(tmp_path):
    sideways = PIL.Image.fromarray(np.repeat([[0, 255]], 40, axis=1).repeat(40, 0).astype(np.uint8))
    (exif := PIL.Image.Exif())[274] = 6  # a camera's note to turn it clockwise
    sideways.save(tmp_path / "photo.jpg", exif=exif)
    pixels = painted(yk.ImageFile(tmp_path / "photo.jpg", size_deg=2))[..., 0]
    assert (np.abs(pixels[150 - 40] - 128.0) > 100).sum() == 80
    assert np.ptp(np.flatnonzero(pixels[:, 150] != 128)) + 1 == 160
    assert pixels[110, 150] < 5 < 250 < pixels[190, 150]

    PIL.Image.fromarray(np.full((4, 4), 257 * 60, np.uint16)).save(tmp_path / "deep.png")
    assert painted(yk.ImageFile(tmp_path / "deep.png", size_deg=2))[150, 150].tolist() == [60] * 3

    stripes = np.tile(np.array([0, 200], np.uint8), (800, 400))
    PIL.Image.fromarray(stripes).save(tmp_path / "fine.png")
    shrunk = painted(yk.ImageFile(tmp_path / "fine.png", size_deg=2))[120:180, 120:180]
    assert shrunk == pytest.approx(100, abs=2)


@pytest.mark.parametrize(("name", "stored_hz"), [("a.wav", 44_100), ("a.flac", 96_000)])
def test_sound_files_keep_their_pitch_their_length_and_their_ears(tmp_path, name, stored_hz):
    def tones(rate_hz):
        return [0.5, 0.25] * np.sin(math.tau * np.outer(np.arange(rate_hz) / rate_hz, [440, 3000]))

    soundfile.write(tmp_path / name, tones(stored_hz), stored_hz)
    mono = yk.Sound(lambda rate_hz: np.full(rate_hz, 0.1))
    event = yk.Event("both", 1, (yk.SoundFile(tmp_path / name, gain_db=-20), mono))
    samples = Mixer(SoundSettings(), SessionSettings(), level_dbfs=0).mix([event], [0.5])
    assert samples.shape == (72_000, 2)
    assert not samples[:24_000].any()
    expected = 0.1 * tones(48_000) + 0.1
    assert np.abs(samples[24_000:] - expected)[100:-100].max() < 1e-4


def test_equal_loudness_treats_each_ear_as_it_would_one():
    def tone(rate_hz):
        return 0.1 * np.sin(math.tau * 200 * np.arange(4800) / rate_hz)

    mixer = Mixer(SoundSettings(), SessionSettings(equal_loudness=True))
    left = yk.Sound(lambda rate_hz: np.column_stack([tone(rate_hz), np.zeros(4800)]))
    mono, stereo = (mixer.mix([yk.Event("a", 1, (x,))], [0]) for x in (yk.Sound(tone), left))
    assert np.array_equal(stereo, np.column_stack([mono, np.zeros(4800)]))
