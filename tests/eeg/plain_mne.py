"""yoked's default EEG analysis written in plain MNE: the tests' oracle, and the benchmark's peer.

Both versions give single-trial band power and whole-head condition maps, in dB against the pooled
baseline.
"""

import warnings

import mne
import numpy as np
from mne.preprocessing import ICA, find_bad_channels_lof
from mne.time_frequency import tfr_array_morlet

FREQUENCIES = np.arange(4.0, 31)
BASELINE_S = (-0.5, -0.25)
BANDS = {
    "alpha": ((8, 12), (0.3, 1.0), ["P1", "Pz", "P2", "POz"]),
    "theta": ((4, 7), (0.25, 0.625), ["Fz", "FCz", "FC1", "FC2"]),
}
REJECT = {"eeg": 150e-6}
ICA_TOLERANCE = 1e-4


def tuned(path, codes, n_components=20):
    """Decimate before every costly step, clean only the epochs, and free memory early."""
    with mne.use_log_level("error"):
        raw, events = _read(path, codes)
        step = round(raw.info["sfreq"] / 128)
        info = mne.create_info(raw.ch_names, raw.info["sfreq"] / step, raw.get_channel_types())
        decimated = np.empty((len(raw.ch_names), -(-raw.n_times // step)))
        for row, channel in enumerate(decimated):
            channel[:] = raw.get_data([row])[0, ::step]
        epochs = mne.Epochs(raw, events, tmin=-1, tmax=2, baseline=None, decim=step, preload=True)
        del raw
        steady = mne.io.RawArray(decimated, info).set_montage("colin27_1005")
        ica = _fit_ica(steady.filter(1, None, picks="all"), epochs.info, n_components, decim=2)
        del steady, decimated
        ica.apply(epochs.set_eeg_reference()).interpolate_bads().pick("eeg").drop_bad(REJECT)

        result, rate = {"kept": epochs.selection}, epochs.info["sfreq"]
        for name, (band, window, channels) in BANDS.items():
            hz = FREQUENCIES[_within(FREQUENCIES, band)]
            power = tfr_array_morlet(epochs.get_data(channels), rate, hz, hz / 2, output="power")
            result[name] = _single_trials(power, epochs.times, window)
        maps = [
            tfr_array_morlet(
                epochs[str(code)].get_data(copy=False),
                rate,
                FREQUENCIES,
                FREQUENCIES / 2,
                output="avg_power",
                decim=4,
            )
            for code in codes
        ]
        return result | {"maps": _maps(maps, epochs, codes, epochs.times[::4])}


def tutorial(path, codes):
    """Work at the full rate and on every channel, as MNE's tutorials do."""
    with mne.use_log_level("error"):
        raw, events = _read(path, codes)
        ica = _fit_ica(
            raw.copy().filter(1, None, picks="all"),
            raw.info,
            20,
            decim=round(raw.info["sfreq"] / 64),
        )
        ica.apply(raw.set_eeg_reference()).interpolate_bads()
        epochs = mne.Epochs(
            raw, events, tmin=-1, tmax=2, baseline=None, picks="eeg", reject=REJECT, preload=True
        )
        step = round(raw.info["sfreq"] / 128)
        tfr = epochs.compute_tfr("morlet", FREQUENCIES, n_cycles=FREQUENCIES / 2, decim=step)
        result = {"kept": epochs.selection}
        for name, (band, window, channels) in BANDS.items():
            power = tfr.get_data(channels, fmin=band[0], fmax=band[1])
            result[name] = _single_trials(power, tfr.times, window)
        maps = [tfr[str(code)].average().data[..., ::4] for code in codes]
        return result | {"maps": _maps(maps, epochs, codes, tfr.times[::4])}


def _read(path, codes):
    raw = mne.io.read_raw_brainvision(path, eog=["VEOG"], preload=True).set_montage("colin27_1005")
    events, _ = mne.events_from_annotations(raw, {f"Stimulus/S{code:3d}": code for code in codes})
    return raw.filter(0.1, 40, picks="all"), events


def _fit_ica(steady, info, n_components, *, decim):
    info["bads"] = steady.info["bads"] = find_bad_channels_lof(steady, picks="eeg", threshold=2.5)
    start = {"w_init": np.eye(n_components), "tol": ICA_TOLERANCE}
    ica = ICA(n_components, rng=0, max_iter=200, fit_params=start)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "FastICA did not converge")
        ica.fit(steady.set_eeg_reference(), picks="eeg", decim=decim)
    correlations = np.corrcoef(steady.get_data("eog"), ica.get_sources(steady).get_data())[0, 1:]
    ica.exclude = np.flatnonzero(np.abs(correlations) >= 0.5).tolist()
    return ica


def _within(values, span):
    return (values > span[0] - 1e-9) & (values < span[1] + 1e-9)


def _single_trials(power, times, window):
    baseline = power[..., _within(times, BASELINE_S)].mean()
    return 10 * np.log10(power[..., _within(times, window)].mean(axis=(1, 2, 3)) / baseline)


def _maps(maps, epochs, codes, times):
    counts = [(epochs.events[:, 2] == code).sum() for code in codes]
    pooled = np.average(maps, axis=0, weights=counts)[..., _within(times, BASELINE_S)].mean(axis=-1)
    return 10 * np.log10(np.array(maps)[..., _within(times, (-0.6, 1.6))] / pooled[..., None])
