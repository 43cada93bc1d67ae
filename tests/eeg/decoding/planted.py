"""Epochs of noise with a slow drift, and with or without an effect from 0.2 to 0.4 s."""

import mne
import numpy as np
import pandas as pd

from yoked.eeg.decoding.recording import DecodingPlan
from yoked.eeg.decoding.result import pool_decoding
from yoked.eeg.decoding.settings import DecodingSettings
from yoked.eeg.decoding.targets import target_of
from yoked.eeg.settings import EegSettings

N_TRIALS, N_BLOCKS, N_CHANNELS = 160, 8, 6
BLOCKS = np.arange(N_TRIALS) * N_BLOCKS // N_TRIALS
TIMES_S = np.arange(-8, 20) / 32
EEG = EegSettings()


def epochs_of(rng, values, *, effect=0.0, drift=0.0, blocks=BLOCKS):
    """The drift is in the evoked response, so a baseline does not take it away."""
    uv = rng.normal(size=(N_TRIALS, N_CHANNELS, len(TIMES_S)))
    numbers = pd.factorize(values, sort=True)[0] if values.dtype.kind == "U" else values
    uv[:, 0, (TIMES_S >= 0.2) & (TIMES_S <= 0.4)] += effect * numbers[:, None]
    walk = np.linspace(-1, 1, N_TRIALS) + rng.normal(0, 0.05, N_TRIALS).cumsum()
    uv[:, 1, TIMES_S > 0] += drift * walk[:, None]
    trials = pd.DataFrame({"block": blocks, "cue": values})
    info = mne.create_info(N_CHANNELS, 32, "eeg")
    return mne.EpochsArray(uv * 1e-6, info, tmin=TIMES_S[0], metadata=trials, verbose="error")


def decoded(people, classes=(), **settings):
    """Decode `cue` in each person's epochs, and pool them."""
    target = target_of(pd.concat([each.metadata for each in people]), "cue", classes)
    chosen = DecodingSettings(columns=["cue"], window_s=(-0.2, 0.55), rate_hz=32, **settings)
    plan = DecodingPlan.of([target], chosen, EEG)
    records = {(f"p{number}", 1): plan.decode(each) for number, each in enumerate(people)}
    return pool_decoding(records, plan, n_permutations=1000, seed=0)


def cues(rng, p_right=0.5):
    return np.where(rng.random(N_TRIALS) < p_right, "right", "left")
