"""Does theta on errors alone pass for an effect of expectation? All of it is simulated.

Virtual people make more errors on rare trials. Their single-trial theta is drawn as in the power
analysis, 2 dB higher on errors and alike in both conditions, and goes through the planned test.
"""

import dataclasses

import numpy as np
import pandas as pd

import yoked as yk
from yoked.core.table import is_scored
from yoked.eeg.alignment.timing import among_correct, eeg_contrast, is_correct
from yoked.eeg.cleaning.epochs import group_means, group_rows
from yoked.eeg.group.pooling import contrast_tests
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.simulation.power_model import THETA
from yoked.experiments import Flicker, Orientation
from yoked.models import LearnedPrior

N_STUDIES, N_PEOPLE, N_POOL = 1000, 20, 60
MOST_FALSE_POSITIVES = 0.07


def false_positives(task: yk.Task) -> pd.Series:
    """Return the share of studies in which theta differs, on correct trials and on all."""
    trials = yk.simulate(task, LearnedPrior(), n_participants=N_POOL, seed=1)
    trials = trials[is_scored(trials)]
    everything, (correct, labels) = eeg_contrast(task), among_correct(task, trials)
    trials = trials.assign(**{correct.column: labels}, is_error=~is_correct(task, trials))
    print(trials.groupby(everything.column)["is_error"].mean().round(2).to_dict(), "are errors")
    pool = [
        (
            own["is_error"].to_numpy(),
            own["block"].to_numpy(),
            *group_rows(own, [everything.column, correct.column]),
        )
        for _, own in trials.groupby("participant")
    ]
    model, rng, tests = dataclasses.replace(THETA, effect_db=2.0), np.random.default_rng(0), []
    for _ in range(N_STUDIES):
        rows = []
        for person in rng.choice(N_POOL, N_PEOPLE, replace=False):
            is_error, blocks, cells, members = pool[person]
            means = decibels(group_means(members, model.draw(is_error, blocks, rng)))
            rows += [(person, *cell, mean) for cell, mean in zip(cells, means, strict=True)]
        table = pd.DataFrame(rows, columns=["participant", "factor", "condition", "theta_db"])
        tests.append(contrast_tests(table, correct, in_all_trials=everything))
    return (pd.concat(tests)[["p", "all_trials_p"]] < 0.05).mean()


def main() -> None:
    for task in (Orientation(), Flicker(n_staircase=0)):
        rates = false_positives(task)
        print(
            f"{task.name}: {rates['p']:.1%} on correct trials, {rates['all_trials_p']:.1%} on all"
        )
        assert rates["p"] <= MOST_FALSE_POSITIVES


if __name__ == "__main__":
    main()
