"""Decoding over time against MNE's sliding and generalising estimators, with the same LDA."""

import numpy as np
import pandas as pd

from benchmarks.measure import Row, median_seconds
from yoked.eeg.decoding.decoders import decode
from yoked.eeg.folds import block_folds

N_TRIALS, N_CHANNELS, N_TIMES, N_BLOCKS = 400, 64, 128, 5


def with_mne(uv, classes, blocks, *, solver, generalisation=False):
    from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import LeaveOneGroupOut

    kind = GeneralizingEstimator if generalisation else SlidingEstimator
    decoder = kind(LinearDiscriminantAnalysis(solver), scoring="roc_auc", verbose="error")
    folds = LeaveOneGroupOut()
    return cross_val_multiscore(decoder, uv, classes, blocks, cv=folds, verbose="error").mean(0)


def compared(work, peer_name, ours, peer, target=None):
    # This first call also leaves the peer's imports out of the timing.
    gap = np.abs(ours() - peer()).max()
    seconds = median_seconds({"ours": ours, "peer": peer})
    agreement = f"AUC within {gap:.1g}; {seconds['ours']:.2f} s"
    return Row(work, peer_name, seconds["peer"] / seconds["ours"], target, agreement)


def rows():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=N_TRIALS)
    mixing = rng.normal(size=(N_CHANNELS, N_CHANNELS)) + 4 * np.eye(N_CHANNELS)
    uv = mixing @ rng.normal(size=(N_TRIALS, N_CHANNELS, N_TIMES))
    uv[classes == 1, :8, N_TIMES // 3 : N_TIMES // 2] += 2
    blocks = np.arange(N_TRIALS) * N_BLOCKS // N_TRIALS
    folds, size = block_folds(pd.DataFrame({"block": blocks}), N_BLOCKS), f"{N_TRIALS} trials"
    for solver in ("svd", "lsqr"):
        yield compared(
            f"Decoding, {size} x {N_CHANNELS} channels x {N_TIMES} times",
            f"MNE SlidingEstimator, LDA ({solver})",
            lambda: decode(uv, classes, folds, shrinkage=0).scores,
            lambda solver=solver: with_mne(uv, classes, blocks, solver=solver),
            target=10,
        )
    few = uv[:, :, ::8]
    yield compared(
        f"Generalisation, {size} x {N_CHANNELS} channels x {few.shape[2]} times",
        "MNE GeneralizingEstimator, LDA (svd)",
        lambda: decode(few, classes, folds, shrinkage=0, generalisation=True).generalisation,
        lambda: with_mne(few, classes, blocks, solver="svd", generalisation=True),
    )
