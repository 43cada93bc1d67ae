"""From the file to filtered data at about 128 Hz, without ever holding it at its full rate."""

import math
from copy import deepcopy

import mne
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.fir import convolve, extend, high_pass_kernel, low_pass_kernel
from yoked.eeg.io.annotations import add_breaks, annotation_samples, annotations_starting, segments
from yoked.eeg.io.channels import channel_names
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.support.errors import YokedError

PLAUSIBLE_SD_UV = (0.5, 500.0)
_LOWEST_RATE_HZ = 125.0
_OUTPUTS_PER_PRODUCT = 32
_CHANNELS_AT_ONCE = 8
_VALUES_PER_READ = 500_000


def filter_recording(raw: mne.io.BaseRaw, settings: EegSettings = DEFAULTS) -> mne.io.RawArray:
    """Return the EEG and EOG, scaled, band-passed and decimated to about 128 samples a second.

    The filters have zero phase, and stop at breaks. Times are unchanged.
    """
    rate_hz, (low_hz, high_hz) = raw.info["sfreq"], settings.filter_hz
    if rate_hz <= 2 * settings.frequencies_hz[1]:
        raise YokedError(
            f"It has {rate_hz:g} samples a second, too few for power at "
            f"{settings.frequencies_hz[1]:g} Hz. Lower frequencies_hz."
        )
    if raw.n_times < 2 * rate_hz:
        raise YokedError(f"It lasts {raw.n_times / rate_hz:.1f} s, and at least 2 s are needed.")
    # Above three times the cut-off, all that could alias lies in the filter's stop band.
    step = max(1, math.floor(rate_hz / max(_LOWEST_RATE_HZ, 3.125 * high_hz) + 0.01))
    kernel = low_pass_kernel(high_hz, rate_hz)
    names = channel_names(raw, "eeg", "eog")
    data = np.empty((len(names), math.ceil(raw.n_times / step)))
    for segment in segments(raw):
        _low_pass(raw, names, segment, settings.scale * kernel, step, out=data)

    info = mne.create_info(names, rate_hz / step, raw.get_channel_types(names))
    for channel, name in zip(info["chs"], names, strict=True):
        channel["loc"] = raw.info["chs"][raw.ch_names.index(name)]["loc"].copy()
    info["bads"] = [name for name in raw.info["bads"] if name in names]
    with info._unlock():  # MNE has no public way to record a filter that it did not run
        for name in ("dig", "line_freq", "custom_ref_applied", "highpass"):
            info[name] = deepcopy(raw.info[name])
        info["lowpass"] = min(raw.info["lowpass"], high_hz)
    filtered = mne.io.RawArray(data, info, verbose="error")
    is_bad = annotations_starting(raw, "bad")
    filtered.annotations.append(
        annotation_samples(raw)[is_bad] / rate_hz,
        raw.annotations.duration[is_bad],
        raw.annotations.description[is_bad],
    )
    add_breaks(filtered, np.ceil(np.array(segments(raw))[1:, 0] / step) * step / rate_hz)
    return _high_pass(filtered, low_hz)


def without_drift(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
    """Return the copy, high-passed at 1 Hz, on which units, channels and ICA are judged."""
    return _high_pass(raw.copy(), 1.0)


def check_units(raw: mne.io.BaseRaw, *, scale: float = 1.0) -> float:
    """Return the median channel's SD in µV, or raise if no scalp gives that.

    `raw` must be high-passed, and `scale` is what it was already multiplied by.
    """
    width = round(2 * raw.info["sfreq"])
    starts = np.linspace(0, max(raw.n_times - width, 0), 31).astype(int)
    sds = [raw.get_data("eeg", start, start + width).std(axis=1) for start in starts]
    sd_uv, (least, most) = float(np.median(sds)) * 1e6, PLAUSIBLE_SD_UV
    if sd_uv < 1e-9:
        raise YokedError("Most of its channels are flat. Check that the cap was connected.")
    if not least <= sd_uv <= most:
        factor = 1000.0 ** round(math.log(15 / sd_uv, 1000))
        raise YokedError(
            f"Its median channel has an SD of {sd_uv:.3g} µV, and EEG has {least:g} to {most:g}: "
            f"the file's unit is probably wrong, or the cap was not connected. If it is the unit, "
            f"set scale = {scale * factor:g}, which gives {sd_uv * factor:.3g} µV."
        )
    return sd_uv


def _high_pass(raw: mne.io.BaseRaw, edge_hz: float) -> mne.io.BaseRaw:
    kernel = high_pass_kernel(edge_hz, raw.info["sfreq"])
    half = len(kernel) // 2
    for start, stop in segments(raw):
        for first in range(0, len(raw.ch_names), _CHANNELS_AT_ONCE):
            rows = slice(first, min(first + _CHANNELS_AT_ONCE, len(raw.ch_names)))
            data = raw[rows, start:stop][0]
            data = (data - data[:, :1]).astype(np.float32)
            raw[rows, start:stop] = convolve(extend(data, half, half), kernel)
    with raw.info._unlock():
        raw.info["highpass"] = max(raw.info["highpass"], edge_hz)
    return raw


def _low_pass(
    raw: mne.io.BaseRaw,
    names: list[str],
    segment: tuple[int, int],
    kernel: Array,
    step: int,
    *,
    out: Array,
) -> None:
    """Filter one segment chunk by chunk, working out only every `step`-th sample.

    Shifted copies of the kernel stand side by side in a matrix, so the work is a matrix product.
    """
    n_block, half = _OUTPUTS_PER_PRODUCT, len(kernel) // 2
    shifted = np.zeros(((n_block - 1) * step + len(kernel), n_block))
    for column in range(n_block):
        shifted[column * step : column * step + len(kernel), column] = kernel
    first, last = (math.ceil(sample / step) for sample in segment)
    n_chunk = n_block * max(16, _VALUES_PER_READ // (len(names) * step * n_block))
    picks = [raw.ch_names.index(name) for name in names]
    for start in range(first, last, n_chunk):
        n_outputs = min(n_chunk, last - start)
        begin = start * step - half
        end = begin + (math.ceil(n_outputs / n_block) - 1) * n_block * step + len(shifted)
        inside = max(begin, segment[0]), min(end, segment[1])
        chunk = raw.get_data(picks, *inside, verbose="error")
        if inside != (begin, end):
            chunk = extend(chunk, inside[0] - begin, end - inside[1])
        if not np.isfinite(chunk.sum()):  # a gap becomes a step or a flat line, and is rejected
            chunk = np.nan_to_num(chunk, posinf=0, neginf=0)
        windows = sliding_window_view(chunk, len(shifted), axis=1)[:, :: n_block * step]
        blocks = windows.swapaxes(0, 1) @ shifted
        out[:, start : start + n_outputs] = np.hstack(blocks)[:, :n_outputs]
