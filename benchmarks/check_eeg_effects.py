"""Planted EEG effects, read back from 20 simulated people of 200 trials. About 4 CPU minutes.

Checks that artefacts do not move the effects, that blinks locked to the target give a theta effect
only where they are not cleaned, and that `PowerModel` varies as the pipeline's output does.
"""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import yoked as yk
from yoked.eeg import NO_ARTEFACTS, Artefacts, Brain
from yoked.eeg.group.statistics import contrast_db
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.settings import BANDS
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


def shortcut_spreads(trials, band, n_studies=200):
    """Return `spreads` for many studies drawn by the shortcut on the same trials."""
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


def main(seed=2):
    with tempfile.TemporaryDirectory() as scratch:

        def study(**options):
            return simulated_study(Path(tempfile.mkdtemp(dir=scratch)), seed=seed, **options)

        results = {
            "effects, all artefacts": analysed(study(artefacts=Artefacts())),
            "effects, no artefacts": analysed(study(artefacts=NO_ARTEFACTS)),
            "no effect, no artefacts": analysed(study(brain=NO_EFFECT, artefacts=NO_ARTEFACTS)),
        }
        for size_uv in (150, 300):
            blinks = dataclasses.replace(LOCKED_BLINKS, blink_uv=size_uv)
            blinking = study(brain=NO_EFFECT, artefacts=blinks)
            results[f"{size_uv} µV blinks, cleaned"] = analysed(blinking)
            results[f"{size_uv} µV blinks, not cleaned"] = analysed(blinking, **UNCLEANED)
    tests = pd.concat({name: each.tests[each.tests["planned"]] for name, each in results.items()})
    print(tests.droplevel(1)[["measure", "n_participants", "mean", "low", "high", "p"]].to_string())
    found = results["effects, all artefacts"]
    print(found.clusters.groupby(["band", "map"]).head(1).drop(columns="extent").to_string())
    for band in BANDS:
        drawn = shortcut_spreads(found.trials, band).quantile([0.5, 0.025, 0.975]).T
        drawn.columns = ["shortcut", "2.5%", "97.5%"]
        print(f"\n{band}\n{drawn.assign(pipeline=spreads(found.trials, f'{band}_db')).round(2)}")


if __name__ == "__main__":
    main()
