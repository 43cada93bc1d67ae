"""Zero-phase FIR filters, designed as MNE designs them.

MNE's kernels differ from these in the last digit, which is enough to renumber the components of an
ICA that does not converge. Users name those by number, so the kernels are worked out here.
"""

import numpy as np
from scipy import fft

from yoked.eeg.arrays import Array

_HAMMING_LENGTH = 3.3
"""A Hamming-windowed filter needs this many seconds, divided by its transition's width."""


def low_pass_kernel(edge_hz: float, rate_hz: float) -> Array:
    """Return a filter that passes all below an edge."""
    if edge_hz >= 0.49 * rate_hz:
        return np.ones(1)
    width_hz = min(max(edge_hz / 4, 2), rate_hz / 2 - edge_hz)
    return _windowed_sinc(edge_hz + width_hz / 2, width_hz, rate_hz)


def high_pass_kernel(edge_hz: float, rate_hz: float) -> Array:
    """Return a filter that passes all above an edge."""
    width_hz = min(max(edge_hz / 4, 2), edge_hz)
    kernel = -_windowed_sinc(edge_hz - width_hz / 2, width_hz, rate_hz)
    kernel[len(kernel) // 2] += 1
    return kernel


def convolve(data: Array, kernel: Array) -> Array:
    """Convolve along the last axis, keeping only the samples that the kernel fully covers."""
    n_samples = data.shape[-1]
    n_fft = fft.next_fast_len(n_samples, real=True)
    spectrum = fft.rfft(data, n_fft)
    spectrum *= fft.rfft(kernel.astype(data.dtype), n_fft)
    return fft.irfft(spectrum, n_fft)[..., len(kernel) - 1 : n_samples]


def extend(data: Array, n_before: int, n_after: int) -> Array:
    """Continue signals past their ends by point reflection, which adds no step."""
    return np.pad(data, ((0, 0), (n_before, n_after)), "reflect", reflect_type="odd")


def _windowed_sinc(cutoff_hz: float, width_hz: float, rate_hz: float) -> Array:
    half = round(_HAMMING_LENGTH * rate_hz / width_hz) // 2
    samples = np.arange(-half, half + 1)
    kernel = np.sinc(2 * cutoff_hz / rate_hz * samples) * np.hamming(len(samples))
    return kernel / kernel.sum()
