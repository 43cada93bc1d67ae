"""The studies and files that pages take for granted: small, simulated, in the current folder."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.experiments import Orientation
from yoked.models import FixedCriterion

DESIGNS = {
    "flicker": {"blocks": "HHVN", "n_block_trials": 20, "n_staircase": 0},
    "orientation": {"n_trials": 120, "run_lengths": [20, 30]},
    "tones": {"sessions": ["unbiased"], "n_unbiased_trials": 100},
}
QUICK = {
    "fit": {"n_folds": 0, "n_chains": 2, "n_tune": 100, "n_draws": 100},
    "networks": {"n_networks": 0},
}


def study(task, *, observer=None):
    made = yk.init(".", task=task, seed=1, design=DESIGNS[task], **QUICK)
    if observer:
        yk.add_virtual_participants(made, observer, n_participants=3)
    return made


def journal():
    made = study("orientation")
    outcome = yk.run(made, autopilot="fixed-criterion", n_trials=4, fast=True)
    shutil.copytree(outcome.folder.path, "data/sub-p001/ses-1")


def norton_table():
    trials = yk.simulate(Orientation(n_trials=40), FixedCriterion(), n_participants=2)
    trials = trials.drop(columns=["source", "instance"]).assign(task="covert")
    renamed = trials.rename(columns={"choice": "response", "answer": "category"})
    renamed.to_csv("norton2019_changing_priors.csv", index=False)


def plain_tables():
    rng, n = np.random.default_rng(1), 60
    stim = np.resize(["LL", "WL", "WW"], 2 * n)
    columns = {
        "participant": np.repeat([0, 1], n),
        "stim": stim,
        "rt": 0.4 + rng.gamma(3, 0.25, 2 * n),
        "response": rng.binomial(1, 0.7, 2 * n),
        "theta": rng.normal(size=2 * n),
        "dbs": np.resize([0, 1], 2 * n),
        "conf": np.where(stim == "WL", "LC", "HC"),
    }
    pd.DataFrame(columns).to_csv("cavanagh2011_theta.csv", index=False)
    levels = {"participant": [1, 2], "vibration_hz": [0, 32], "speed_cm_s": [1, 6, 11, 16]}
    counts = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    counts = counts.assign(n_faster=rng.binomial(20, counts["speed_cm_s"] / 17), n=20)
    counts.to_csv("dallmann2015_counts.csv", index=False)


def connectomes():
    rng = np.random.default_rng(1)
    np.savetxt("fc.csv", np.corrcoef(rng.normal(size=(12, 30))), delimiter=",")
    np.savetxt("sc.csv", np.corrcoef(rng.normal(size=(12, 30))) ** 2, delimiter=",")
    np.savetxt("xyz.csv", rng.normal(size=(12, 3)), delimiter=",")


def moving_activity():
    activity, positions = yk.Hill().moving(1.0, n_trials=1, seed=1)
    np.save("activity.npy", activity[0])
    np.savetxt("true.csv", positions[0])
    np.savetxt("speeds.csv", np.ones(len(positions[0])))


def recordings():
    """A study with two people's trials, and beside it one recording under each name in use."""
    mne = pytest.importorskip("mne")
    from yoked import eeg

    made = study("flicker")
    trials = yk.simulate(made.task, FixedCriterion(), n_participants=1, n_trials=24)
    log = eeg.log_session(made.task, trials, np.random.default_rng(1))
    trials = trials.drop(columns="source").assign(
        onset_s=log.trials["onset_s"],
        response_time=log.trials["response_time"],
        code=[
            next(event.trigger for event in made.task.timeline(row) if event.locks_eeg)
            for row in trials.to_dict("records")
        ],
    )
    trials.to_csv("trials.csv", index=False)
    pd.concat(trials.assign(participant=each) for each in ("p01", "p02")).to_csv("people.csv")
    yk.import_files(made, ["people.csv"])

    with mne.use_log_level("error"):
        raw = eeg.simulate_recording(log, rate_hz=128, artefacts=eeg.NO_ARTEFACTS).raw
        raw.annotations.rename({code: f"Stimulus/S{code}" for code in raw.annotations.description})
        events = {"onset_s": raw.annotations.onset, "code": list(raw.annotations.description)}
        pd.DataFrame(events).to_csv("events.csv", index=False)
        half_s = raw.times[-1] // 2
        first, second = raw.copy().crop(0, half_s), raw.copy().crop(half_s)
        files = {"p01.bdf": raw, "p01.vhdr": raw, "a.vhdr": first, "b.vhdr": second}
        for name, part in (files | {"open.edf": first, "closed.edf": second}).items():
            part.export(name)
        first.set_annotations(mne.Annotations([5, 10, 15, 20], 0, "13Hz"))
        first.apply_function(lambda volts: 1000 * volts, picks="all").save("led_raw.fif")


GIVENS = {
    "guides/conditions.md": [plain_tables],
    "guides/importing.md": [norton_table, plain_tables],
    "reference/comparing.md": [partial(study, "orientation", observer="learned-prior")],
    "reference/dissection.md": [connectomes],
    "reference/eeg.md": [recordings],
    "reference/formulas.md": [plain_tables],
    "reference/importing.md": [plain_tables],
    "reference/journal.md": [journal],
    "reference/moving-bump.md": [moving_activity],
    "reference/sessions.md": [partial(study, "flicker")],
}
