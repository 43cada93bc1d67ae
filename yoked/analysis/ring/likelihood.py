"""Maximum-likelihood positions of a hill in white Gaussian noise, and their Cramer-Rao bounds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import minimize_scalar

from yoked.stimuli.hill import Array, Hill, bump, evenly_spaced
from yoked.support.errors import YokedError

GRID_DEG = evenly_spaced(400)
_FRAMES_AT_ONCE = 2000
_NEGLIGIBLE = 1e-9


class ByDecoder(NamedTuple):
    """Positions or bounds, in degrees, for each of the three maximum-likelihood decoders."""

    frame: Array
    """From the current step alone."""
    causal: Array
    """From the steps so far, given the speed."""
    whole_path: Array
    """From every step of the trial, later ones included, given the speed."""


def likeliest_positions(
    activity: Array, speeds_deg: Array, preferred_deg: Array, width_deg: float
) -> ByDecoder:
    """Decode activity (trials, steps, units) whose hill rises from 0 to 1.

    The log likelihood of a position is smooth and periodic, so it is kept as a few Fourier
    coefficients. Moving it back to the start of the path is then a shift of their phases.
    """
    templates = bump(preferred_deg[:, None] - GRID_DEG, width_deg)
    spectra = fft.rfft(np.vstack([templates, -0.5 * (templates**2).sum(axis=0)]))
    sizes = np.abs(spectra).max(axis=0)
    spectra = spectra[:, : 1 + np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max())[-1]].copy()
    frames = (activity @ spectra[:-1].view(float)).view(complex) + spectra[-1]
    travelled = speeds_deg.cumsum(axis=1)
    phase_shifts = np.exp(1j * np.radians(travelled)[..., None] * np.arange(spectra.shape[1]))
    starts = _peaks((frames * phase_shifts).cumsum(axis=1))
    return ByDecoder(_peaks(frames), starts + travelled, starts[:, -1:] + travelled)


def cramer_rao(hill: Hill, preferred_deg: Array, n_steps: int) -> ByDecoder:
    """Return, for each step, the least RMS error that an unbiased decoder of each kind can have.

    >>> bounds = cramer_rao(Hill(), evenly_spaced(100), 100)
    >>> [round(float(np.sqrt(np.mean(bound**2))), 2) for bound in bounds]
    [4.21, 0.96, 0.42]
    """
    offsets = preferred_deg[:, None] - GRID_DEG
    log_derivatives = np.sin(np.radians(offsets)) / np.radians(hill.width_deg) ** 2
    squared_gradient = ((hill.height * log_derivatives * bump(offsets, hill.width_deg)) ** 2).sum(
        axis=0
    )
    # Averaging the information before inverting it keeps this a bound for uneven populations too.
    one = np.full(n_steps, np.degrees(hill.noise_sd / np.sqrt(squared_gradient.mean())))
    return ByDecoder(one, one / np.sqrt(np.arange(1, n_steps + 1)), one / np.sqrt(n_steps))


def fit_hill(activity: Array, preferred_deg: Array) -> Hill:
    """Estimate a hill's shape and noise by least squares, with each step's position left free."""
    frames = activity.reshape(-1, activity.shape[-1])
    frames = frames[:: 1 + (len(frames) - 1) // _FRAMES_AT_ONCE]
    if not np.ptp(frames, axis=1).any():
        raise YokedError("All units are equally active at every step, so there is no hill to find.")

    def fitted(log_width: float) -> tuple[float, float, float]:
        templates = bump(preferred_deg - GRID_DEG[:, None], np.exp(log_width))
        shapes = templates - templates.mean(axis=1, keepdims=True)
        shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), _NEGLIGIBLE)
        hills = templates[(frames @ shapes.T).argmax(axis=1)]
        height = np.mean(hills * (frames - frames.mean())) / hills.var()
        baseline = frames.mean() - height * hills.mean()
        return height, baseline, np.mean((frames - baseline - height * hills) ** 2)

    best = minimize_scalar(
        lambda log_width: fitted(log_width)[2], bounds=np.log([3, 120]), options={"xatol": 0.005}
    )
    height, baseline, variance = map(float, fitted(best.x))
    if height <= 0:
        raise YokedError("The activity has no hill. Check the order of the units' positions.")
    noise_sd = (variance * frames.shape[1] / (frames.shape[1] - 1)) ** 0.5
    return Hill(
        width_deg=float(np.exp(best.x)), height=height, baseline=baseline, noise_sd=noise_sd
    )


def _peaks(spectra: NDArray[np.complex128]) -> Array:
    """Return where each curve is highest: on the grid, refined by a parabola."""
    flat, peaks = spectra.reshape(-1, spectra.shape[-1]), []
    for first in range(0, len(flat), _FRAMES_AT_ONCE):
        curves = fft.irfft(flat[first : first + _FRAMES_AT_ONCE], len(GRID_DEG))
        best = curves.argmax(axis=1)
        around = (best + np.array([[-1], [0], [1]])) % len(GRID_DEG)
        before, at, after = curves[np.arange(len(curves)), around]
        peaks.append(best + 0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-300))
    return np.concatenate(peaks).reshape(spectra.shape[:-1]) * GRID_DEG[1]
