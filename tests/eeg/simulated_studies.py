"""Studies with planted EEG effects, and how their power varies."""

import dataclasses

import numpy as np
import pandas as pd

import yoked as yk
from yoked.eeg import NO_ARTEFACTS, Brain
from yoked.eeg.group.statistics import contrast_db
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.simulation.power_model import POWER_MODELS
from yoked.models import LearnedPrior
from yoked.steps.eeg import analyze_eeg
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.store import add_trials

NO_EFFECT = Brain(
    alpha=dataclasses.replace(Brain.alpha, effect_db=0),
    theta=dataclasses.replace(Brain.theta, effect_db=0),
    effect_sd_db=0,
)
LOCKED_BLINKS = dataclasses.replace(NO_ARTEFACTS, p_locked_blink=1, blink_uv=300)
UNCLEANED = {"eye_removal": "none", "reject_uv": 1e4, "outlier_threshold": 1e4}


def simulated_study(folder, *, seed, n_participants=20, n_trials=200, **options):
    """Make a flicker study whose virtual participants have recordings."""
    study = init(folder, task="flicker", seed=seed, design={"n_staircase": 0})
    trials = yk.simulate(study.task, LearnedPrior(), n_participants=n_participants, seed=seed)
    add_trials(study, trials)
    simulate_recordings(study, trials, seed=seed, n_trials=n_trials, rate_hz=128, **options)
    return study


def analysed(study, **changes):
    """Analyse a study with some of its EEG settings changed."""
    eeg = study.settings.eeg.model_copy(update=changes)
    settings = study.settings.model_copy(update={"eeg": eeg})
    return analyze_eeg(Cohort.load(dataclasses.replace(study, settings=settings)))


def spreads(trials, column):
    """Return SDs in dB: of trials in a block, of blocks in a context, and of people's effects."""
    kept = trials.dropna(subset=column)
    blocks = kept.groupby(["participant", "context", "block"])[column].agg(["mean", "var", "size"])
    of_means = blocks["mean"].groupby(["participant", "context"]).var().mean()
    effects = [
        contrast_db(
            10 ** (own[column] / 10), own["context"] == "unexpected", own["context"] == "expected"
        )
        for _, own in kept.groupby("participant")
    ]
    return {
        "trial SD": np.sqrt(blocks["var"].mean()),
        "block SD": np.sqrt(max(0, of_means - (blocks["var"] / blocks["size"]).mean())),
        "effect SD": np.std(effects, ddof=1),
        "effect": np.mean(effects),
    }


def power_model_spreads(trials, band, n_studies=200):
    """Return `spreads` for many studies drawn by `PowerModel` on the same trials."""
    kept, rng = trials.dropna(subset=f"{band}_db"), np.random.default_rng(0)
    people = [
        (own["context"] == "unexpected", own["block"]) for _, own in kept.groupby("participant")
    ]
    draws = (
        np.concatenate([POWER_MODELS[band].draw(*each, rng) for each in people])
        for _ in range(n_studies)
    )
    kept = kept[["participant", "context", "block"]]
    return pd.DataFrame(spreads(kept.assign(drawn=decibels(each)), "drawn") for each in draws)
