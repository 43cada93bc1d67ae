"""Crossnobis distances over time against rsatoolbox, with the same noise precision and folds."""

import numpy as np

from benchmarks.measure import Row, median_seconds
from yoked.eeg.models.similarity import crossnobis

N_CHANNELS, N_TIMES, N_FOLDS = 64, 64, 5


def with_rsatoolbox(uv, conditions, folds, precision):
    from rsatoolbox.data import TemporalDataset
    from rsatoolbox.rdm import calc_rdm_movie

    data = TemporalDataset(
        uv,
        obs_descriptors={"condition": conditions, "fold": folds},
        time_descriptors={"time": np.arange(uv.shape[2])},
    )
    found = calc_rdm_movie(data, "crossnobis", "condition", precision, cv_descriptor="fold")
    return found.dissimilarities.T


def compared(n_conditions, n_trials):
    rng = np.random.default_rng(0)
    conditions, folds = (
        np.arange(n_trials) % n_conditions,
        np.arange(n_trials) * N_FOLDS // n_trials,
    )
    mixing = rng.normal(size=(N_CHANNELS, N_CHANNELS)) + 4 * np.eye(N_CHANNELS)
    uv = mixing @ rng.normal(size=(n_trials, N_CHANNELS, N_TIMES))
    uv += rng.normal(size=(n_conditions, N_CHANNELS, N_TIMES))[conditions]
    precision = np.linalg.inv(mixing @ mixing.T + np.eye(N_CHANNELS))
    runs = {
        "ours": lambda: crossnobis(uv, conditions, folds, precision=precision),
        "peer": lambda: with_rsatoolbox(uv, conditions, folds, precision),
    }
    # This first call also leaves the peer's imports out of the timing.
    gap = np.abs(runs["ours"]() - runs["peer"]()).max()
    seconds = median_seconds(runs)
    work = (
        f"Crossnobis, {n_conditions} conditions in {n_trials} trials x {N_CHANNELS} channels x "
        f"{N_TIMES} times"
    )
    agreement = f"distances within {gap:.1g}; {1000 * seconds['ours']:.0f} ms"
    return Row(work, "rsatoolbox calc_rdm_movie", seconds["peer"] / seconds["ours"], 30, agreement)


def rows():
    yield compared(8, 400)
    yield compared(24, 720)
