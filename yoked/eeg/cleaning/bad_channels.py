"""Finding the channels that recorded nothing, or something other than EEG."""

import mne
import numpy as np

from yoked.eeg.arrays import Array
from yoked.eeg.io.channels import channel_names, require_channels
from yoked.eeg.io.reading import chunks
from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.eeg.settings import DEFAULTS
from yoked.support.errors import YokedError

FEWEST_CHANNELS = 12
"""Below this, neither an outlier among the channels nor an ICA means much."""
_FLAT_SHARE = 0.02


def find_bad_channels(
    raw: mne.io.BaseRaw, settings: RecordingSettings = DEFAULTS
) -> dict[str, str]:
    """Return the reason for each bad EEG channel of a high-passed recording."""
    eeg = channel_names(raw, "eeg")
    # The channels' dot products give all their distances, with no copy of the recording.
    products = sum(chunk @ chunk.T for chunk in chunks(raw, eeg))
    sizes = np.sqrt(np.diag(products))
    bad = dict.fromkeys(raw.info["bads"], "marked in the file")
    bad |= dict.fromkeys(require_channels(raw, settings.bad_channels, "bad_channels"), "by setting")
    bad |= {eeg[row]: "flat" for row in np.flatnonzero(sizes < _FLAT_SHARE * np.median(sizes))}
    if len(rows := [row for row, name in enumerate(eeg) if name not in bad]) >= FEWEST_CHANNELS:
        distances = np.sqrt(np.maximum(sizes[:, None] ** 2 + sizes**2 - 2 * products, 0))
        factors = outlier_factors(distances[np.ix_(rows, rows)], min(20, len(rows) // 2))
        for row, factor in zip(rows, factors, strict=True):
            if factor >= settings.outlier_threshold:
                bad[eeg[row]] = f"outlier factor {factor:.1f}"
    kept = require_channels(raw, settings.good_channels, "good_channels")
    bad = {name: bad[name] for name in eeg if name in bad and name not in kept}
    if len(bad) > len(eeg) / 2:
        raise YokedError(f"{len(bad)} of its {len(eeg)} channels are bad: {', '.join(bad)}.")
    if len(bad) > len(eeg) / 10:
        note(f"{len(bad)} of {len(eeg)} channels are bad. Check them, and set good_channels.")
    return bad


def outlier_factors(distances: Array, n_neighbours: int) -> Array:
    """Return the local outlier factor: how much denser a point's neighbours lie than it does."""
    from sklearn.neighbors import LocalOutlierFactor  # slow to import, and small caps do without

    fitted = LocalOutlierFactor(n_neighbours, metric="precomputed").fit(distances)
    return -fitted.negative_outlier_factor_
