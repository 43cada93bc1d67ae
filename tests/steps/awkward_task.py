"""A study's own task and observer, with ten choices, no contrast and unruly labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import yoked as yk

CUES = (
    "<script>alert(1)</script>",
    "$x^{2$ and a label that goes on for far longer than any axis could hold",
    "_under\nscore",
    "赤い球",
)


@dataclass(frozen=True)
class Tally(yk.Task):
    """Say how many <b>dots</b> there were."""

    n_trials: int = yk.setting(60, "Trials in a session.")

    choices = tuple("9876543210")
    keys = choices
    stimulus_columns = ("n_dots",)
    conditions = ("answer", "cue", "scene")
    observers = ("near-miss",)

    def schedule(self, rng, *, session, cell):
        n_dots = rng.permutation(np.resize(np.arange(9), self.n_trials))
        columns = {"n_dots": n_dots, "answer": n_dots.astype(str)}
        columns["cue"] = np.resize(CUES, self.n_trials)
        columns["scene"] = np.resize([f"scene number {n}" for n in range(55)], self.n_trials)
        return pd.DataFrame(columns)

    def timeline(self, trial):
        return [yk.Event("dots", 2.0, (yk.FIXATION,), opens_response=True, ends_on_response=True)]


@dataclass(frozen=True)
class NearMiss(yk.Observer):
    """Is right, or else says one more."""

    requires = ("n_dots",)
    p_one_more_than_there_really_were: float = yk.parameter(
        0.25, bounds=(0.01, 0.99), description="how <i>often</i> the count is one too high " * 3
    )

    def predict(self, trials):
        places, p_more = 9 - trials["n_dots"].astype(int), self.p_one_more_than_there_really_were
        return (1 - p_more) * np.eye(10)[places] + p_more * np.eye(10)[places - 1]
