"""Whether the model that drives simulated EEG wins, and none does if only the trials drive it.

The rule is `Verdict.of`. With `null` and `driven`, studies of 20 people are made directly as small
epochs. With `study`, one goes through the simulator, the cleaning, the fits and the report.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import yoked as yk
from tests.eeg.models import planted
from yoked.eeg.models.features import model_features, network_of
from yoked.eeg.models.nuisance import Nuisance
from yoked.eeg.models.regression import explained, unique_part
from yoked.eeg.models.verdict import Verdict
from yoked.models import LearnedPrior, RateNetwork
from yoked.report.page import write_page
from yoked.steps.eeg_models import EegModels
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort

N_POOL, N_PEOPLE, N_NULL, N_DRIVEN = 30, 20, 60, 15
RIVALS = {"frequency": LearnedPrior(alpha=0.15), "transitions": planted.Transitions()}
OTHERS = {"jagged": planted.Jagged(), "tiring": planted.Tiring()}
NULL = [
    ("the trial alone", None, 0, N_NULL, {"size": 1, "drift": 0}),
    ("the trial, three times as strongly, and drift", None, 0, N_NULL, {"size": 3, "drift": 3}),
]
DRIVEN = [
    (f"{name} at {size} SD, the trial and drift", name, size, N_DRIVEN, {})
    for name, size in (("frequency", 0.5), ("transitions", 0.5), ("frequency", 1), ("network", 1))
]


def arrays(cases):
    # Behaviour and features are costly, so the studies draw from a pool. Their EEG is always new.
    plan, sessions = planted.people(N_POOL, seed=1)
    network = network_of(yk.train(planted.TASK, RateNetwork(n_units=32, dt=0.02), seed=1)[0])
    models = RIVALS | OTHERS | {"network": network.with_noise(0)}
    models["untrained"] = models["network"].untrained(planted.TASK, 1)
    pool = []
    for session in sessions:
        nuisance = Nuisance.of(session, np.arange(len(session)), plan.columns, 10)
        found = {name: model_features(each, planted.TASK, session) for name, each in models.items()}
        features = [unique_part(each.from_history, nuisance) for each in found.values()]
        states = {name: planted.state(each, session) for name, each in RIVALS.items()}
        pool.append((session, nuisance, features, states | {"network": found["network"].whole}))
    rng = np.random.default_rng(2)
    for label, driver, size, n_studies, sizes in cases:
        verdicts = []
        for _ in range(n_studies):
            scores = []
            for number in rng.choice(N_POOL, N_PEOPLE, replace=False):
                session, nuisance, features, states = pool[number]
                uv = planted.eeg_of_the_trials(rng, session, **sizes)
                if driver:
                    uv += planted.planted(rng, states[driver], size)
                scores.append(100 * explained(uv, features, nuisance).mean(axis=1))
            verdicts.append(Verdict.of(pd.DataFrame(scores, columns=list(models)), ["untrained"]))
        print(f"EEG from {label}, {n_studies} studies")
        print("  winner:", dict(Counter(each.winner for each in verdicts)))
        print("  best that explains anything:", dict(Counter(each.best for each in verdicts)))
        means = pd.concat(each.ranking for each in verdicts).groupby("model")["mean"].mean()
        print("  mean % explained:", means.round(3).to_dict(), flush=True)


def study(folder=None):
    with tempfile.TemporaryDirectory() as scratch:
        made = yk.init(
            Path(folder or scratch) / "study",
            task="orientation",
            seed=1,
            design={
                "n_trials": 240,
                "n_block_trials": 60,
                "n_practice": 0,
                "run_lengths": [30, 50],
            },
            fit={"models": ["fixed-criterion", "learned-prior"], "n_folds": 0},
            networks={"n_networks": 1, "n_units": 32, "dt": 0.02},
            eeg_models={"compare": True},
        )
        values = {"alpha": "0.15:0.3"}
        yk.add_virtual_participants(
            made, "learned-prior", n_participants=8, values=values, eeg=True, model_uv=10
        )
        step = EegModels(Analysis(Cohort.load(made)))
        (section,) = step.sections(step.result)
        print(
            step.result.verdict.ranking.to_string(), *section.findings, *step.omissions(), sep="\n"
        )
        page, figures = made.root / "eeg-models.html", made.root / "figures"
        about = {"title": "Simulated", "provenance": "", "simulated": True}
        write_page(page, sections=[section], figures=figures, **about)


if __name__ == "__main__":
    parts = {"null": partial(arrays, NULL), "driven": partial(arrays, DRIVEN), "study": study}
    for name in sys.argv[1:2] or parts:
        parts[name](*sys.argv[2:])
