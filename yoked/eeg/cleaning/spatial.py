"""Bad channels, reference, eye artefacts and interpolation, in that order and as one matrix."""

import math
from dataclasses import dataclass, field

import mne
import numpy as np
from mne.io.constants import FIFF

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.bad_channels import FEWEST_CHANNELS, find_bad_channels
from yoked.eeg.cleaning.component_facts import component_facts
from yoked.eeg.cleaning.components import Components, fit_components
from yoked.eeg.io.channels import (
    channel_names,
    flat_positions,
    has_positions,
    head_centre,
    require_channels,
)
from yoked.eeg.io.reading import chunks
from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.support.errors import YokedError
from yoked.support.results import shows

_ICA_RATE_HZ = 64
_MOST_ICA_SAMPLES = 80_000
_CHUNK = 8192
_GROSS_VOLTS = 1e-3
_BLINK_VOLTS, _BLINK_SDS, _FEWEST_BLINK_SAMPLES = 60e-6, 2, 20
_EOG_SUBSTITUTES = (("Fp1", "Fp2"), ("Fpz", "AF7", "AF8"))
_FRONTAL = 0.45
"""An eye component peaks at least this far forward, where the forehead is at 1."""


@shows("eye_removal", "bad_channels", "removed")
@dataclass(frozen=True)
class Cleaning:
    """What cleaning does to a recording: ``cleaned = matrix @ recorded``."""

    matrix: Array
    inputs: list[str]
    info: mne.Info
    """Of the cleaned channels. Bad ones are interpolated or, with no positions, left out."""
    bad_channels: dict[str, str]
    """The reason for each."""
    eye_removal: str
    """What was done, in words."""
    ica: Components | None = None
    removed: dict[int, float] = field(default_factory=dict)
    """Each removed component's correlation with the eyes."""
    component_arrays: dict[str, Array] = field(default_factory=dict)
    """What the quality page shows of the ICA: ``component_NAME`` has a row for each component."""

    def apply(self, raw: mne.io.BaseRaw) -> mne.io.RawArray:
        """Return the cleaned EEG of what `filter_recording` gave."""
        data = np.empty((len(self.matrix), raw.n_times))
        for number, chunk in enumerate(chunks(raw, self.inputs, _CHUNK)):
            data[:, number * _CHUNK : (number + 1) * _CHUNK] = self.matrix @ chunk
        cleaned = mne.io.RawArray(data, self.info, verbose="error")
        with cleaned.info._unlock():  # the cleaning was fitted to a copy with another filter
            cleaned.info.update({name: raw.info[name] for name in ("highpass", "lowpass")})
        return cleaned.set_annotations(raw.annotations, verbose="error")


def fit_cleaning(raw: mne.io.BaseRaw, settings: EegSettings = DEFAULTS) -> Cleaning:
    """Work out how to clean a recording, from the copy that `without_drift` gives.

    Bad channels stay out of the reference and the ICA, and are interpolated last.
    """
    bad = find_bad_channels(raw, settings)
    eeg, inputs = channel_names(raw, "eeg"), channel_names(raw, "eeg", "eog")
    good = [name for name in eeg if name not in bad]
    samples, identity = _fitting_samples(raw, inputs, good), np.eye(len(inputs))
    is_live = dict(zip(inputs, samples.std(axis=1) > 1e-7, strict=True))
    eog = [name for name in channel_names(raw, "eog") if is_live[name]]
    substitutes = ([name for name in names if name in good] for names in _EOG_SUBSTITUTES)
    eyes = eog or next(filter(None, substitutes), [])
    to_eyes = identity[[inputs.index(name) for name in eyes]]
    matrix: Array = identity[[inputs.index(name) for name in good]]
    if settings.reference != "recorded" and len(good) > 1:
        matrix = matrix - matrix.mean(axis=0)

    ica, removed, method = None, {}, settings.eye_removal
    facts: dict[str, Array] = {}
    if method in ("auto", "ica") and len(good) >= FEWEST_CHANNELS:
        ica = fit_components(matrix @ samples, good, n_components=settings.n_components)
        to_sources = ica.unmixing @ matrix
        sources, at_eyes = to_sources @ samples, to_eyes @ samples
        correlations = np.corrcoef(sources, at_eyes)[: len(sources), len(sources) :]
        closest = np.abs(correlations).max(axis=1, initial=0)
        chosen = _eye_components(ica, sources, at_eyes, closest, _pick(raw.info, good), settings)
        removed = {number: float(closest[number]) for number in chosen}
        facts = component_facts(ica, raw, inputs, to_sources)
        facts["eye_correlations"] = closest if eyes else np.full(len(sources), np.nan)
        ica = ica.without(tuple(removed))
        matrix = ica.removal() @ matrix
        done = f"ICA, {len(removed)} of {len(sources)} components removed"
        done += f", judged by {' and '.join(eyes)}" if eyes else ""
    elif method != "none" and eog:
        slopes = np.linalg.lstsq((to_eyes @ samples).T, (matrix @ samples).T)[0]
        matrix, done = matrix - slopes.T @ to_eyes, f"regression on {' and '.join(eog)}"
    else:
        done = "none"
    if method != "none" and (done == "none" or not (eyes or removed)):
        note("Blinks were not removed: that needs an EOG channel, or a full cap with Fp1 or Fp2.")

    info = _pick(raw.info, eeg if has_positions(raw.info) else good)
    matrix = _interpolated(matrix, info, good)
    if not isinstance(settings.reference, str):
        for name in (names := require_channels(raw, settings.reference, "reference")):
            if name not in info.ch_names:
                raise YokedError(f"The reference {name} is not a usable EEG channel.")
        matrix = matrix - matrix[[info.ch_names.index(name) for name in names]].mean(axis=0)
    if settings.reference != "recorded" and len(good) > 1:
        with info._unlock():
            info["custom_ref_applied"] = FIFF.FIFFV_MNE_CUSTOM_REF_ON
    if ica is not None:
        facts["patterns"] = np.full((len(ica.unmixing), len(info.ch_names)), np.nan)
        facts["patterns"][:, np.isin(info.ch_names, good)] = ica.patterns.T
    arrays = {f"component_{name}": values for name, values in facts.items()}
    return Cleaning(matrix, inputs, info, bad, done, ica, removed, arrays)


def _fitting_samples(raw: mne.io.BaseRaw, names: list[str], good: list[str]) -> Array:
    """Return about 64 samples a second, without the gross artefacts that would dominate a fit."""
    rate_hz, judged = raw.info["sfreq"], [names.index(name) for name in good]
    step = max(round(rate_hz / _ICA_RATE_HZ), math.ceil(raw.n_times / _MOST_ICA_SAMPLES))
    width = step * math.ceil(2 * rate_hz / step)
    decimated = [chunk[:, ::step].copy() for chunk in chunks(raw, names, width)]
    calm = [chunk for chunk in decimated if np.ptp(chunk[judged], axis=1).max() < _GROSS_VOLTS]
    return np.hstack(calm if len(calm) > len(decimated) / 2 else decimated)


def _eye_components(
    ica: Components,
    sources: Array,
    eyes: Array,
    closest: Array,
    info: mne.Info,
    settings: RecordingSettings,
) -> list[int]:
    """Return the components to remove. `closest` is each one's correlation with the eyes."""
    if settings.remove_components is not None:
        if max(settings.remove_components, default=0) >= len(sources):
            raise YokedError(f"remove_components counts from 0 to {len(sources) - 1} here.")
        return sorted(set(settings.remove_components))
    is_eyes = closest >= settings.eog_correlation
    # Rare blinks make for a low correlation, however much they harm the trials that they hit.
    for eye in eyes:
        if (is_blink := np.abs(eye) > _BLINK_VOLTS).sum() >= _FEWEST_BLINK_SAMPLES:
            during_blinks = np.abs(sources[:, is_blink] @ np.sign(eye[is_blink]))
            is_eyes |= during_blinks > _BLINK_SDS * is_blink.sum()
    # Strong alpha shows at the forehead too, so following the eye channels is not enough.
    is_eyes &= ~(flat_positions(info)[np.abs(ica.patterns).argmax(axis=0), 1] < _FRONTAL)
    return np.flatnonzero(is_eyes).tolist()


def _interpolated(matrix: Array, info: mne.Info, good: list[str]) -> Array:
    """Add a row for each channel of `info` that is not good, by spherical splines."""
    bads = [name for name in info.ch_names if name not in good]
    if not bads:
        return matrix

    # MNE's interpolation is linear, so applying it to the identity gives its matrix.
    probe = mne.io.RawArray(np.eye(len(info.ch_names)), info, verbose="error")
    probe.info["bads"] = bads
    probe.interpolate_bads(origin=head_centre(info), verbose="error")
    return probe.get_data()[:, np.isin(info.ch_names, good)] @ matrix


def _pick(info: mne.Info, names: list[str]) -> mne.Info:
    picked = mne.pick_info(info, [info.ch_names.index(name) for name in names], verbose="error")
    picked["bads"] = []
    return picked
