"""Two evoked potentials: the early visual negativity, and the centro-parietal positivity."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.epochs import Measures, group_epochs, group_means, region_uv
from yoked.eeg.measures.wavelets import time_grid
from yoked.eeg.settings import DEFAULTS, EegSettings


def evoked_potentials(
    epochs: mne.BaseEpochs,
    *,
    by: Sequence[str] = (),
    at_response: mne.BaseEpochs | None = None,
    settings: EegSettings = DEFAULTS,
) -> Measures:
    """Measure `vn_uv` and `cpp_uv` against each trial's own voltage baseline.

    With the same trials locked to the response, it also gives `cpp_slope_uv_per_s`.
    """
    components = {
        "vn": (settings.vn_channels, settings.vn_s),
        "cpp": (settings.cpp_channels, settings.cpp_s),
    }
    trials: dict[str, pd.Series] = {}
    conditions: dict[str, pd.Series] = {}
    courses = {}

    def keep(
        locked: mne.BaseEpochs, column: str, values: Array, name: str, waves: Array, at_s: Array
    ) -> None:
        index, members = group_epochs(locked, by)
        trials[column] = pd.Series(values, locked.selection)
        conditions[column] = pd.Series(group_means(members, values), index)
        courses[name] = pd.DataFrame(_at(locked, group_means(members, waves), at_s), index, at_s)

    for name, (channels, window_s) in components.items():
        if (data := region_uv(epochs, channels)) is None:
            continue
        waves = data.mean(axis=1)
        baseline = _at(epochs, waves, time_grid(settings.erp_baseline_s)).mean(
            axis=1, keepdims=True
        )
        amplitudes = _at(epochs, waves - baseline, time_grid(window_s)).mean(axis=1)
        end_s = min(max(1.0, window_s[1]), settings.epoch_s[1])
        shown = time_grid((settings.erp_baseline_s[0], end_s))
        keep(epochs, f"{name}_uv", amplitudes, name, waves - baseline, shown)
        if name == "cpp" and at_response is not None:
            rows = np.searchsorted(epochs.selection, at_response.selection)
            data = region_uv(at_response, channels)
            assert data is not None
            waves, rise = data.mean(axis=1) - baseline[rows], time_grid(settings.cpp_slope_s)
            slopes = np.polyfit(rise, _at(at_response, waves, rise).T, 1)[0]
            shown = time_grid((min(-0.6, rise[0]), 0.2))
            keep(at_response, "cpp_slope_uv_per_s", slopes, "cpp_response", waves, shown)
    return Measures(pd.DataFrame(trials), pd.DataFrame(conditions), courses)


def _at(epochs: mne.BaseEpochs, waves: Array, at_s: Array) -> Array:
    """Interpolate waves at times that are the same for every sampling rate."""
    times = epochs.times
    return np.array([np.interp(at_s, times, wave) for wave in waves]).reshape(-1, len(at_s))
