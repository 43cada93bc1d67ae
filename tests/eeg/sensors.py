"""Simulated photodiodes and microphones, made at a fine rate and sampled as by an amplifier."""

import numpy as np
from scipy.signal import butter, lfilter, sosfiltfilt


def sensor(
    onsets_s,
    durations_s,
    rate_hz,
    rng,
    *,
    pixel_s=0.0,
    pwm=None,
    tone_hz=None,
    coupling_s=None,
    mains=(50, 0.0),
    noise=0.02,
    gain=1.0,
    n_fine=8,
):
    """Return the samples of a sensor that is stimulated from each onset on.

    `pixel_s` and `coupling_s` are time constants, `pwm` is a backlight's rate and duty, and `mains`
    is a hum's rate and size. Sizes are shares of the step.
    """
    fine_hz = n_fine * rate_hz
    times_s = np.arange(n_fine * round((np.nanmax(onsets_s) + 2) * rate_hz)) / fine_hz
    level = np.zeros(len(times_s))
    for onset_s, duration_s in np.broadcast(onsets_s, durations_s):
        if np.isfinite(onset_s):
            lit = slice(round(onset_s * fine_hz), round((onset_s + duration_s) * fine_hz))
            level[lit] = np.sin(2 * np.pi * tone_hz * (times_s[lit] - onset_s)) if tone_hz else 1
    if pixel_s:
        level = _lagging(level, pixel_s * fine_hz)
    if pwm:
        level *= (times_s * pwm[0] % 1 < pwm[1]) / pwm[1]
    if coupling_s:
        level -= _lagging(level, coupling_s * fine_hz)
    level = sosfiltfilt(butter(2, 0.4 * rate_hz, fs=fine_hz, output="sos"), level)[::n_fine]
    hum = mains[1] * np.sin(2 * np.pi * (mains[0] + 0.03) * times_s[::n_fine])
    return gain * (3 + level + hum + rng.normal(0, noise, len(level)))


def _lagging(values, n_samples):
    kept = np.exp(-1 / n_samples)
    return lfilter([1 - kept], [1, -kept], values)
