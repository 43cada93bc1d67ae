"""One spectrum's aperiodic slope and true peaks, by specparam."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from yoked.eeg.arrays import Array
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.settings import MOST_PEAKS, PEAK_WIDTHS_HZ
from yoked.support.errors import require_extra

_PEAK_SDS, _LOWEST_PEAK_DB = 5, 1.0
PEAK_REACH_HZ = 4
_LOWEST_FITTED_DB = 1.0
"""Alike for every spectrum, so that the slope does not depend on the number of trials."""
_FINE_STEP_HZ = 0.05
_STEEPEST, _STEEPEST_AT_THE_TOP = 4, 7
"""Exponents that only a filter gives: overall, and in the top fifth of the range."""


class Peak(NamedTuple):
    """A rhythm. Its height is above the aperiodic line, and its width is at half its prominence."""

    frequency_hz: float
    height_db: float
    width_hz: float


@dataclass(frozen=True)
class SpectrumFit:
    """The line is log10(density) = offset - exponent * log10(frequency), in µV²/Hz and Hz."""

    exponent: float = np.nan
    offset: float = np.nan
    r_squared: float = np.nan
    peaks: list[Peak] = field(default_factory=list)
    problem: str | None = None

    def tallest(self, span_hz: tuple[float, float]) -> Peak | None:
        """Return the tallest peak in a range, if there is one."""
        inside = [each for each in self.peaks if span_hz[0] <= each.frequency_hz <= span_hz[1]]
        return max(inside, key=lambda each: each.height_db, default=None)


def needed_height_db(n_windows: int) -> float:
    """Return how far a peak must stand above its valleys, in a mean of so many periodograms."""
    return max(_LOWEST_PEAK_DB, _PEAK_SDS * decibels(np.e) / np.sqrt(n_windows))


def fit_spectrum(frequencies_hz: Array, density: Array, n_windows: int) -> SpectrumFit:
    """Fit a density, at evenly spaced frequencies, that is the mean of some periodograms.

    Examples
    --------
    >>> hz = np.arange(2, 35, 0.5)
    >>> fit = fit_spectrum(hz, 10 ** (1 + 0.8 * np.exp(-0.5 * (hz - 10.3) ** 2)) / hz**1.5, 100)
    >>> round(fit.exponent, 1), round(fit.offset, 1), fit.tallest((7, 14)).frequency_hz
    (1.5, 1.0, 10.3)
    """
    require_extra("eeg", "specparam")
    from specparam import SpectralModel

    if len(frequencies_hz) < 10 or frequencies_hz[-1] < 3 * frequencies_hz[0]:
        return SpectrumFit(problem="Too narrow a range of frequencies is left for a slope.")
    if not (density > 0).all():
        return SpectrumFit(problem="It has no power at some frequencies.")
    model = SpectralModel(
        peak_width_limits=PEAK_WIDTHS_HZ,
        max_n_peaks=MOST_PEAKS,
        min_peak_height=_LOWEST_FITTED_DB / 10,
        verbose=False,
    )
    model.fit(frequencies_hz, density)
    if not model.results.has_model:
        return SpectrumFit(problem="The fit did not converge.")
    offset, exponent = map(float, model.get_params("aperiodic"))
    top = frequencies_hz >= min(0.8 * frequencies_hz[-1], frequencies_hz[-4])
    fall = -np.polyfit(np.log(frequencies_hz[top]), np.log(density[top]), 1)[0]
    # Noise tilts so short a stretch, so it must be steep by three standard errors more.
    error = 1.5 / np.sqrt(n_windows * top.sum()) / np.log(frequencies_hz[top]).std()
    if exponent > _STEEPEST or fall > max(_STEEPEST_AT_THE_TOP, exponent + 3 * error):
        return SpectrumFit(
            problem=f"Power falls away below {frequencies_hz[-1]:g} Hz as it does after a filter. "
            "End spectra_hz well under the recording's low-pass edge."
        )
    gaussians = model.results.params.periodic.get_params("fit").reshape(-1, 3)
    peaks = _true_peaks(frequencies_hz, gaussians, exponent, needed_height_db(n_windows))
    return SpectrumFit(
        exponent, offset, float(model.results.metrics.results["gof_rsquared"]), peaks
    )


def _true_peaks(
    frequencies_hz: Array, gaussians: Array, exponent: float, needed_db: float
) -> list[Peak]:
    """Find the peaks of the Gaussians' sum, as specparam often spends two on one rhythm.

    It also fits noise, and the bend of a spectrum that is no straight line. So a peak must stand
    above its valleys by more than chance, and the spectrum itself must rise into it.
    """
    from scipy.signal import find_peaks, peak_widths

    hz = np.arange(frequencies_hz[0], frequencies_hz[-1], _FINE_STEP_HZ)
    centres, heights, sds = gaussians.T
    above_db = 10 * np.exp(-0.5 * ((hz[:, None] - centres) / sds) ** 2) @ heights
    reach = round(PEAK_REACH_HZ / _FINE_STEP_HZ)
    places, found = find_peaks(above_db, prominence=needed_db, wlen=2 * reach + 1, width=0)
    is_rising = np.diff(above_db - 10 * exponent * np.log10(hz)) > 0
    # The highest point of a flat top is a matter of noise, so take the middle of the top quarter.
    *_, lefts, rights = peak_widths(above_db, places, rel_height=0.25, wlen=2 * reach + 1)
    middles_hz = np.round(hz[0] + _FINE_STEP_HZ * (lefts + rights) / 2, 2)
    peaks = map(Peak, middles_hz.tolist(), above_db[places], found["widths"] * _FINE_STEP_HZ)
    return [
        peak
        for peak, base, place in zip(peaks, found["left_bases"], places, strict=True)
        if is_rising[base:place].any()
    ]
