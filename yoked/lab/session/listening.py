"""Before a session with sound: setting the volume, and checking that headphones are on.

The check follows Woods, Siegel, Traer and McDermott (2017), Attention, Perception, & Psychophysics
79: 2064-2072. Over loudspeakers, a tone in opposite phase cancels and passes for the quietest.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from yoked.lab.scenes.loudness import REFERENCE_HZ, Mixer
from yoked.lab.session.presenter import Presenter

KEYS = ("up", "down", "1", "2", "3")
N_CHECK_TRIALS, N_TO_PASS = 6, 5
_STEP_DB = 2.0
_QUIETEST_DBFS = -70.0
_CHECK_HZ, _CHECK_TONE_S, _CHECK_GAP_S = 200, 1.0, 0.5

Say = Callable[..., None]
"""Puts up one of the wording's screens, by name."""


def set_volume(presenter: Presenter, say: Say, *, adjustable: bool, headroom_db: float) -> None:
    """Repeat a tone until the listener accepts it, which also proves that the device is heard."""
    mixer, speaker, done = presenter.mixer, presenter.stage.speaker, presenter.settings.continue_key
    assert speaker
    say("volume" if adjustable else "sound_test")
    key = None
    while key != done:
        if key:
            level = mixer.level_dbfs + (_STEP_DB if key == "up" else -_STEP_DB)
            mixer.level_dbfs = min(max(level, _QUIETEST_DBFS), headroom_db)
        speaker.play(mixer.scaled(mixer.tone(REFERENCE_HZ, 0.4)))
        key = presenter.wait([done, "up", "down"] if adjustable else [done], seconds=1.2)


def check_headphones(presenter: Presenter, say: Say, rng: np.random.Generator) -> int:
    """Run the check once, and return how many trials were right."""
    mixer, speaker = presenter.mixer, presenter.stage.speaker
    assert speaker
    say("headphones")
    presenter.wait([presenter.settings.continue_key])
    n_correct = 0
    for _ in range(N_CHECK_TRIALS):
        quiet, opposed, _ = rng.permutation(3)
        samples = check_triplet(mixer, quiet=quiet, opposed=opposed)
        say("headphones_listen")
        presenter.wait(seconds=_CHECK_GAP_S)
        speaker.play(samples)
        presenter.wait(seconds=len(samples) / mixer.rig.rate_hz)
        say("headphones_question")
        n_correct += presenter.wait(["1", "2", "3"]) == str(quiet + 1)
    return n_correct


def check_triplet(mixer: Mixer, *, quiet: int, opposed: int) -> NDArray[np.float32]:
    """Return three tones in stereo: one 6 dB down, and one in opposite phase at the two ears."""
    gains = np.ones((3, 2))
    gains[quiet], gains[opposed, 1] = 10 ** (-6 / 20), -1
    n_gap = round(_CHECK_GAP_S * mixer.rig.rate_hz)
    tone = np.pad(mixer.tone(_CHECK_HZ, _CHECK_TONE_S), (0, n_gap))
    return mixer.scaled(np.concatenate([np.outer(tone, ears) for ears in gains])[:-n_gap])
