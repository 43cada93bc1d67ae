"""Each trial's delay after its trigger: a sensor's if the recording has one, or else the rig's."""

from typing import Any

import mne
import numpy as np
import pandas as pd

from yoked.eeg.io.channels import MICROPHONE, PHOTODIODE, require_channels, sensor_channels
from yoked.eeg.recording_settings import RecordingSettings
from yoked.eeg.result import note
from yoked.report.wording import first_of


def onset_delays(
    raw: mne.io.BaseRaw,
    samples: pd.Series,
    settings: RecordingSettings,
    *,
    triggers: pd.Series,
    trial_numbers: pd.Series,
    is_heard: bool | None = None,
) -> tuple[pd.Series, dict[str, Any]]:
    """Return the delay of each trial, given its trigger's sample, and facts for a table of quality.

    `triggers` has the samples of all the recording's triggers. `is_heard` says whether the event
    is a sound, if that is known.
    """
    fixed_s, placed = settings.screen_delay_s or 0.0, samples.dropna()
    fixed = pd.Series(fixed_s, samples.index), {"screen_delay_s": fixed_s}
    if (channel := _channel(raw, settings, is_heard)) is None:
        return fixed
    from yoked.eeg.alignment.edges import NoEdges, find_edges

    at = np.rint(placed).to_numpy(int)
    signal = raw.get_data([raw.ch_names.index(channel)])[0]
    try:
        edges = find_edges(signal, raw.info["sfreq"], at, others=np.setdiff1d(triggers, at))
    except NoEdges as error:
        note(f"{channel} {error}. So every trial has the fixed delay of {1000 * fixed_s:g} ms.")
        return fixed
    if missing := [str(number) for number in trial_numbers[placed.index[~edges.is_found]]]:
        note(
            f"{channel} shows no edge on {len(missing)} of {len(at)} trials, which have the "
            f"others' mean delay of {1000 * edges.delay_s:.1f} ms: {first_of(missing, 40)}."
        )
    delays_s = pd.Series(edges.delays_s, placed.index).reindex(samples.index)
    return delays_s.fillna(edges.delay_s), {
        "screen_delay_s": edges.delay_s,
        "onset_channel": channel,
        "onset_jitter_ms": 1000 * edges.jitter_s,
        "n_without_edge": len(missing),
    }


def _channel(raw: mne.io.BaseRaw, settings: RecordingSettings, is_heard: bool | None) -> str | None:
    choice = settings.onset_channel.lower()
    if choice not in ("auto", "none"):
        return require_channels(raw, [settings.onset_channel], "onset_channel")[0]
    # The photodiode's square lights up with a sound too, but at the screen's time.
    kinds = {None: (PHOTODIODE, MICROPHONE), False: (PHOTODIODE,), True: (MICROPHONE,)}[is_heard]
    found = [name for kind in kinds for name in sensor_channels(raw, kind)]
    if choice == "auto" and len(found) == 1:
        return found[0]
    if found:
        note(f"To time each trial by {' or '.join(found)}, set onset_channel to that name.")
    return None
