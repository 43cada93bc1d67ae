"""Simulated recordings with planted effects. They test the pipeline, and are no evidence."""

from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from pybv import write_brainvision

from yoked.eeg.arrays import Array
from yoked.eeg.io.formats import SIMULATED_MARK
from yoked.eeg.simulation.artefacts import Artefacts
from yoked.eeg.simulation.head import Head, standard_head
from yoked.eeg.simulation.session_log import SessionLog
from yoked.eeg.simulation.signals import TimeAxis, add_source
from yoked.support.errors import YokedError
from yoked.support.results import shows
from yoked.support.seeds import derive_rng

_N_DIPOLES, _DIPOLES_AT_ONCE = 100, 20
_BACKGROUND_UV, _SENSOR_UV = 10.0, 1.5
_MARGIN_S = 4.0
_WAVE_S = (0.2, 0.6)


@dataclass(frozen=True)
class Rhythm:
    """Narrow-band noise from one dipole. Its gains are at the source: the scalp shows less."""

    under: str
    peak_hz: float
    amplitude_uv: float
    window_s: tuple[float, float]
    change_db: float
    """After every target."""
    effect_db: float
    """Added on surprising trials."""


@dataclass(frozen=True)
class Brain:
    """What a simulated recording holds besides artefacts."""

    alpha: Rhythm = Rhythm("Pz", 10.0, 9.0, (0.1, 1.2), change_db=-2.0, effect_db=-3.0)
    theta: Rhythm = Rhythm("FCz", 6.0, 7.0, (0.05, 0.8), change_db=2.0, effect_db=3.0)
    effect_sd_db: float = 1.0
    """How the changes and effects differ between people."""
    block_sd_db: float = 1.0
    ssvep_uv: float = 1.0
    vn_uv: float = -4.0
    cpp_uv: float = 6.0


@shows("bad_channels", "onsets_s")
@dataclass(frozen=True)
class SimulatedRecording:
    """A recording, with the truth about it."""

    raw: mne.io.RawArray
    onsets_s: Array
    """Each target's time in the recording."""
    bad_channels: list[str]

    def write(self, path: Path) -> Path:
        """Write it as BrainVision files, marked as simulated, and return the header's path."""
        rate_hz, marks = self.raw.info["sfreq"], self.raw.annotations
        markers = [{"onset": 0, "description": SIMULATED_MARK, "type": "Comment"}] + [
            {"onset": round(onset * rate_hz), "description": int(code)}
            for onset, code in zip(marks.onset, marks.description, strict=True)
        ]
        write_brainvision(
            data=self.raw.get_data(),
            sfreq=rate_hz,
            ch_names=self.raw.ch_names,
            fname_base=path.stem,
            folder_out=path.parent,
            events=markers,
            fmt="binary_int16",
        )
        return path.with_suffix(".vhdr")


def simulate_recording(
    log: SessionLog,
    *,
    seed: int = 0,
    person_seed: int | None = None,
    rate_hz: float = 256,
    brain: Brain | None = None,
    artefacts: Artefacts | None = None,
    sources_uv: Array | None = None,
) -> SimulatedRecording:
    """Simulate 64 channels and an EOG through one session.

    Parameters
    ----------
    log
        From `log_session`.
    seed
        Fixes the noise. The same seed with other `artefacts` gives the same brain activity.
    person_seed
        Fixes what a person keeps between sessions: their rhythms' sizes, peaks and effects.
    rate_hz
        At least 100.
    brain, artefacts
        By default, ``Brain()`` and ``Artefacts()``.
    sources_uv
        Shape (trials, sources), such as a multiple of ``model_features(...).whole``. Each source is
        a dipole of the person's own, with a wave from 0.2 to 0.6 s that is this high on each trial
        at its strongest channel.
    """
    if not 100 <= rate_hz <= 4096:
        raise YokedError(f"Simulated EEG needs a rate from 100 to 4096 Hz, not {rate_hz:g}.")
    brain, artefacts, head = brain or Brain(), artefacts or Artefacts(), standard_head()
    person_seed = seed if person_seed is None else person_seed
    speed = 1 + derive_rng(seed, "clock").uniform(-100e-6, 100e-6)
    axis = TimeAxis(round((speed * log.end_s + 2 * _MARGIN_S) * rate_hz), rate_hz)
    trials = log.trials.assign(onset_s=_MARGIN_S + speed * log.trials["onset_s"])

    data_uv = _background(head, axis, derive_rng(seed, "background"))
    for name, rhythm in (("alpha", brain.alpha), ("theta", brain.theta)):
        rngs = derive_rng(person_seed, name, "person"), derive_rng(seed, name)
        add_source(data_uv, head.under(rhythm.under), _rhythm(rhythm, brain, trials, axis, *rngs))
    size = derive_rng(person_seed, "evoked").lognormal(0, 0.25)
    visual, positivity = _evoked(brain, trials, axis)
    add_source(data_uv, size * head.under("Oz"), visual)
    add_source(data_uv, size * head.under("CPz"), positivity)
    onsets_s = trials["onset_s"].to_numpy()
    for effect in log.effects:
        name = effect.measure.name
        rngs = derive_rng(person_seed, name, "person's effect"), derive_rng(seed, name, "effect")
        effect.add_to(data_uv, head, axis, onsets_s, *rngs)
    if sources_uv is not None:
        _add_waves(data_uv, head, axis, onsets_s, sources_uv, person_seed)
    bad = artefacts.add_to(data_uv, head, axis, onsets_s[trials["is_surprising"]], seed)

    info = mne.create_info(
        [*head.channels, "VEOG"], rate_hz, ["eeg"] * len(head.channels) + ["eog"]
    )
    raw = mne.io.RawArray(np.multiply(data_uv, 1e-6, dtype=float), info, verbose="error")
    triggers = artefacts.corrupt(log.triggers, seed)
    times_s = _MARGIN_S + speed * triggers["time_s"]
    raw.set_annotations(mne.Annotations(times_s, 0, triggers["code"].astype("str").tolist()))
    return SimulatedRecording(raw, onsets_s, bad)


def _add_waves(
    data_uv: Array, head: Head, axis: TimeAxis, onsets_s: Array, sources_uv: Array, seed: int
) -> None:
    heights_uv = np.asarray(sources_uv, float)
    if (
        heights_uv.ndim != 2
        or len(heights_uv) != len(onsets_s)
        or not np.isfinite(heights_uv).all()
    ):
        raise YokedError(f"sources_uv needs a row of numbers for each of {len(onsets_s)} trials.")
    for number, own_uv in enumerate(heights_uv.T):
        pattern = head.random_patterns(1, derive_rng(seed, "source", number))[:, 0]
        wave = axis.bumps(onsets_s + _WAVE_S[0], onsets_s + _WAVE_S[1], own_uv, np.inf)
        add_source(data_uv, pattern / np.abs(pattern).max(), wave)


def _background(head: Head, axis: TimeAxis, rng: np.random.Generator) -> Array:
    """Return sensor noise plus 1/f dipoles, whose amplitudes wander so that ICA can part them."""
    data_uv = rng.standard_normal((len(head.channels) + 1, axis.n_samples), np.float32)
    data_uv *= _SENSOR_UV
    patterns = head.random_patterns(_N_DIPOLES, rng) * rng.lognormal(0, 0.4, _N_DIPOLES)
    patterns *= _BACKGROUND_UV / np.median(np.linalg.norm(patterns, axis=1))
    patterns = np.vstack([patterns, 0.5 * patterns[head.channels.index("Fp1")]]).astype(np.float32)
    amplitudes = np.maximum(axis.frequencies_hz, 1) ** -0.85
    for first in range(0, _N_DIPOLES, _DIPOLES_AT_ONCE):
        sources = axis.noise(amplitudes, _DIPOLES_AT_ONCE, rng)
        for source in sources:
            source *= np.exp(0.4 * axis.slow(2, rng) - 0.1, dtype=np.float32)
        data_uv += patterns[:, first : first + _DIPOLES_AT_ONCE] @ sources
    return data_uv


def _rhythm(
    rhythm: Rhythm,
    brain: Brain,
    trials: pd.DataFrame,
    axis: TimeAxis,
    person: np.random.Generator,
    rng: np.random.Generator,
) -> Array:
    size_db, peak_hz = person.normal([0, rhythm.peak_hz], [1.5, 0.4])
    change_db, effect_db = person.normal([rhythm.change_db, rhythm.effect_db], brain.effect_sd_db)
    noise = axis.noise(np.exp(-0.25 * (axis.frequencies_hz - peak_hz) ** 2), 1, rng)[0]
    onsets_s, (start_s, end_s) = trials["onset_s"].to_numpy(), rhythm.window_s
    blocks = pd.factorize(trials["block"])[0]
    wander_db = rng.normal(0, brain.block_sd_db, blocks.max() + 1)[blocks]
    level_db = np.interp(axis.times_s, onsets_s, wander_db)
    gains_db = change_db + effect_db * trials["is_surprising"]
    level_db += size_db + axis.bumps(onsets_s + start_s, onsets_s + end_s, gains_db, 0.15)
    return rhythm.amplitude_uv * 10 ** (level_db / 20) * noise


def _evoked(brain: Brain, trials: pd.DataFrame, axis: TimeAxis) -> tuple[Array, Array]:
    """Return the visual response with its SSVEP, and a positivity that builds to the response."""
    onsets_s = trials["onset_s"].to_numpy()
    visual = axis.bumps(onsets_s + 0.1, onsets_s + 0.35, brain.vn_uv, 0.125)
    positivity = np.zeros(axis.n_samples)
    for trial in trials.itertuples():
        if trial.rates_hz:
            start_s = trial.onset_s + trial.flicker_s
            span = axis.between(start_s, trial.onset_s + trial.flicker_end_s)
            for hz in (hz for hz in trial.rates_hz if hz < axis.rate_hz / 2):
                visual[span] += brain.ssvep_uv * np.sin(
                    2 * np.pi * hz * (axis.times_s[span] - start_s)
                )
        if np.isfinite(trial.response_time):
            peak_s = max(trial.opens_s + trial.response_time, 0.25)
            knots_s = trial.onset_s + np.array([0.15, peak_s, peak_s + 0.3])
            span = axis.between(knots_s[0], knots_s[-1])
            positivity[span] += np.interp(axis.times_s[span], knots_s, [0, brain.cpp_uv, 0])
    return visual, positivity
