"""Bad channels, reference, eye artefacts and interpolation, in that order and as one matrix."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import mne
import numpy as np

from yoked.core.errors import YokedError, YokedWarning
from yoked.eeg.channels import (
    channel_names,
    flat_positions,
    has_positions,
    head_centre,
    require_channels,
)
from yoked.eeg.settings import DEFAULTS, EegSettings, RecordingSettings
from yoked.eeg.wavelets import Array

FEWEST_CHANNELS = 12
"""Below this, neither an outlier among the channels nor an ICA means much."""
_ICA_RATE_HZ = 64
_MOST_ICA_SAMPLES = 80_000
_GROSS_VOLTS = 1e-3
_EYE_STAND_INS = (("Fp1", "Fp2"), ("Fpz", "AF7", "AF8"))
_FRONTAL = 0.45
"""An eye component peaks at least this far forward, where the forehead is at 1."""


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
    ica: "mne.preprocessing.ICA | None" = None
    removed: dict[int, float] = field(default_factory=dict)
    """Each removed component's correlation with the eyes."""

    def apply(self, raw: mne.io.BaseRaw) -> mne.io.RawArray:
        """Return the cleaned EEG of what `filter_recording` gave."""
        data = np.empty((len(self.matrix), raw.n_times))
        for start in range(0, raw.n_times, n_piece := 8192):
            piece = raw.get_data(self.inputs, start, start + n_piece)
            data[:, start : start + n_piece] = self.matrix @ piece
        cleaned = mne.io.RawArray(data, self.info, verbose="error")
        return cleaned.set_annotations(raw.annotations, verbose="error")


def find_bad_channels(
    raw: mne.io.BaseRaw, settings: RecordingSettings = DEFAULTS
) -> dict[str, str]:
    """Return the reason for each bad EEG channel of a high-passed recording."""
    eeg = channel_names(raw, "eeg")
    bad = {name: "marked in the file" for name in raw.info["bads"] if name in eeg}
    bad |= dict.fromkeys(require_channels(raw, settings.bad_channels, "bad_channels"), "by setting")
    sds = np.array([raw.get_data([name]).std() for name in eeg])
    bad |= {name: "flat" for name, sd in zip(eeg, sds, strict=True) if sd < 0.02 * np.median(sds)}
    if len(rest := [name for name in eeg if name not in bad]) >= FEWEST_CHANNELS:
        _, scores = mne.preprocessing.find_bad_channels_lof(
            raw, min(20, len(rest) // 2), picks=rest, return_scores=True, verbose="error"
        )
        for name, score in zip(rest, -scores, strict=True):
            if score >= settings.outlier_threshold:
                bad[name] = f"outlier factor {score:.1f}"
    kept = require_channels(raw, settings.good_channels, "good_channels")
    bad = {name: bad[name] for name in eeg if name in bad and name not in kept}
    if len(bad) > len(eeg) / 2:
        raise YokedError(f"{len(bad)} of its {len(eeg)} channels are bad: {', '.join(bad)}.")
    if len(bad) > len(eeg) / 10:
        _warn(f"{len(bad)} of {len(eeg)} channels are bad. Check them, and set good_channels.")
    return bad


def fit_cleaning(
    raw: mne.io.BaseRaw, settings: EegSettings = DEFAULTS, *, seed: int = 0
) -> Cleaning:
    """Work out how to clean a recording, from the copy that `without_drift` gives.

    Bad channels stay out of the reference and the ICA, and are interpolated last.
    """
    bad = find_bad_channels(raw, settings)
    eeg, inputs = channel_names(raw, "eeg"), channel_names(raw, "eeg", "eog")
    good = [name for name in eeg if name not in bad]
    samples, identity = _calm_samples(raw, inputs, good), np.eye(len(inputs))
    is_live = dict(zip(inputs, samples.std(axis=1) > 1e-7, strict=True))
    eog = [name for name in channel_names(raw, "eog") if is_live[name]]
    stand_ins = ([name for name in names if name in good] for names in _EYE_STAND_INS)
    eyes = eog or next(filter(None, stand_ins), [])
    to_eyes, matrix = (identity[[inputs.index(name) for name in names]] for names in (eyes, good))
    if settings.reference != "recorded" and len(good) > 1:
        matrix = matrix - matrix.mean(axis=0)

    ica, removed, method = None, {}, settings.eye_removal
    if method in ("auto", "ica") and len(good) >= FEWEST_CHANNELS:
        info = _pick(raw.info, good)
        ica = _fit_ica(matrix @ samples, info, settings.n_components, seed)
        sources = _as_matrix(ica.get_sources, info) @ matrix @ samples
        removed = _eye_components(ica, sources, to_eyes @ samples, settings)
        ica.exclude = list(removed)
        matrix = _as_matrix(ica.apply, info) @ matrix
        done = f"ICA, {len(removed)} of {ica.n_components_} components removed"
        done += f", judged by {' and '.join(eyes)}" if eyes else ""
    elif method != "none" and eog:
        slopes = np.linalg.lstsq((to_eyes @ samples).T, (matrix @ samples).T)[0]
        matrix, done = matrix - slopes.T @ to_eyes, f"regression on {' and '.join(eog)}"
    else:
        done = "none"
    if method != "none" and (done == "none" or not (eyes or removed)):
        _warn("Blinks were not removed: that needs an EOG channel, or a full cap with Fp1 or Fp2.")

    info = _pick(raw.info, eeg if has_positions(raw.info) else good)
    matrix = _interpolated(matrix, info, good)
    if not isinstance(settings.reference, str):
        for name in (names := require_channels(raw, settings.reference, "reference")):
            if name not in info.ch_names:
                raise YokedError(f"The reference {name} is not a usable EEG channel.")
        matrix = matrix - matrix[[info.ch_names.index(name) for name in names]].mean(axis=0)
    return Cleaning(matrix, inputs, info, bad, done, ica, removed)


def _calm_samples(raw: mne.io.BaseRaw, names: list[str], good: list[str]) -> Array:
    """Return about 64 samples a second, without the stretches that would swamp any fit."""
    rate_hz, judged = raw.info["sfreq"], [names.index(name) for name in good]
    step = max(round(rate_hz / _ICA_RATE_HZ), math.ceil(raw.n_times / _MOST_ICA_SAMPLES))
    width = step * math.ceil(2 * rate_hz / step)
    pieces = (raw.get_data(names, start, start + width) for start in range(0, raw.n_times, width))
    thinned = [piece[:, ::step].copy() for piece in pieces]
    calm = [piece for piece in thinned if np.ptp(piece[judged], axis=1).max() < _GROSS_VOLTS]
    return np.hstack(calm if len(calm) > len(thinned) / 2 else thinned)


def _fit_ica(data: Array, info: mne.Info, n_components: int, seed: int) -> "mne.preprocessing.ICA":
    variances = np.linalg.eigvalsh(data @ data.T)
    rank = int((variances > 1e-6 * variances[-1]).sum())
    if rank < 2:
        raise YokedError("All its channels carry the same signal. Check the reference electrode.")
    n_supported = max(2, math.isqrt(data.shape[1] // 8))
    ica = mne.preprocessing.ICA(
        min(n_components, rank, n_supported), rng=seed % 2**32, max_iter=200, verbose="error"
    )
    with warnings.catch_warnings():
        # Near-Gaussian sources never settle. The eyes do, within the first few iterations.
        warnings.filterwarnings("ignore", "FastICA did not converge")
        return ica.fit(mne.io.RawArray(data, info, verbose="error"), verbose="error")


def _eye_components(
    ica: "mne.preprocessing.ICA", sources: Array, eyes: Array, settings: RecordingSettings
) -> dict[int, float]:
    correlations = np.abs(np.corrcoef(sources, eyes)[: len(sources), len(sources) :])
    closest = correlations.max(axis=1, initial=0)
    if settings.remove_components is not None:
        if max(settings.remove_components, default=0) >= len(sources):
            raise YokedError(f"remove_components counts from 0 to {len(sources) - 1} here.")
        return {number: float(closest[number]) for number in settings.remove_components}
    # Strong alpha shows at the forehead too, so following the eye channels is not enough.
    forward = flat_positions(ica.info)[np.abs(ica.get_components()).argmax(axis=0), 1]
    is_eyes = (closest >= settings.eog_correlation) & ~(forward < _FRONTAL)
    return {int(number): float(closest[number]) for number in np.flatnonzero(is_eyes)}


def _interpolated(matrix: Array, info: mne.Info, good: list[str]) -> Array:
    """Add a row for each channel of `info` that is not good, by spherical splines."""
    bads = [name for name in info.ch_names if name not in good]
    if not bads:
        return matrix

    def interpolate(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
        raw.info["bads"] = bads
        return raw.interpolate_bads(origin=head_centre(info))

    return _as_matrix(interpolate, info)[:, np.isin(info.ch_names, good)] @ matrix


def _as_matrix(operation: Callable[[mne.io.BaseRaw], mne.io.BaseRaw], info: mne.Info) -> Array:
    """Return the matrix of an operation of MNE's, by showing it one channel at a time."""
    probes = np.eye(len(info.ch_names), len(info.ch_names) + 1)
    with mne.use_log_level("error"):
        answers = operation(mne.io.RawArray(probes, info)).get_data()
    return answers[:, :-1] - answers[:, -1:]


def _pick(info: mne.Info, names: list[str]) -> mne.Info:
    picked = mne.pick_info(info, [info.ch_names.index(name) for name in names], verbose="error")
    picked["bads"] = []
    return picked


def _warn(message: str) -> None:
    warnings.warn(message, YokedWarning, stacklevel=3)
