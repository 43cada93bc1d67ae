"""What a person needs to judge each independent component."""

from typing import TYPE_CHECKING

import numpy as np

from yoked.eeg.arrays import Array

if TYPE_CHECKING:
    import mne

    from yoked.eeg.cleaning.components import Components

TRACE_S = 6.0
SPECTRUM_HZ = np.arange(1.0, 40.5, 0.5)
_N_WINDOWS = 40
_WINDOW_S = 2.0


def component_facts(
    ica: "Components", raw: "mne.io.BaseRaw", inputs: list[str], to_sources: Array
) -> dict[str, Array]:
    """Return each component's spectrum and a stretch of its course.

    ``to_sources @ raw[inputs]`` gives the sources. The stretch is that in which the component is
    at its strongest, among some spread over the recording, so that a blink is there to be seen.
    """
    rate_hz = raw.info["sfreq"]
    n_trace, width = (min(round(s * rate_hz), raw.n_times) for s in (TRACE_S, _WINDOW_S))
    starts = np.unique(np.linspace(0, raw.n_times - n_trace, _N_WINDOWS).astype(int))
    picks = [raw.ch_names.index(name) for name in inputs]
    sources = np.stack([to_sources @ raw.get_data(picks, at, at + n_trace) for at in starts], 1)
    power = np.abs(np.fft.rfft(sources[..., :width] * np.hanning(width))) ** 2
    hz = np.fft.rfftfreq(width, 1 / rate_hz)
    shown = np.less_equal(SPECTRUM_HZ, min(raw.info["lowpass"], hz[-1]))
    spectra = np.array([np.interp(SPECTRUM_HZ, hz, each) for each in power.mean(axis=1)])
    # The very strongest is often a one-off movement, which says little of the component.
    strong = np.argsort(sources.var(axis=2), axis=1)[:, int(0.9 * len(starts))]
    variances = (ica.patterns**2).sum(axis=0)
    return {
        "spectra": np.where(shown, spectra, np.nan).astype(np.float32),
        "traces": sources[np.arange(len(sources)), strong].astype(np.float32),
        "shares": variances / variances.sum(),
    }
