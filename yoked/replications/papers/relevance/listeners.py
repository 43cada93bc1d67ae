"""The listeners whom the claims are measured on: a simulated cohort, or a study's."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from yoked.analysis.planning.sessions import planned_sessions
from yoked.analysis.simulation.population import draw_observers
from yoked.core.observer import Observer
from yoked.core.table import is_included, is_scored, require_columns
from yoked.core.trials import to_table
from yoked.experiments import Tones
from yoked.models import LearningProbabilistic, RandomChoice
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

N_GUESSERS = 2
LARGEST_SHIFT = 0.2
"""A simulated listener's prior moves towards the commoner category by up to the true shift."""
TOWARDS_LOW = {"unbiased": 0, "biased-low": 1, "biased-high": -1}


@dataclass(frozen=True)
class Listeners:
    """A trial table in which each session has its `session_type`."""

    task: Tones
    trials: pd.DataFrame
    simulated: bool
    guessers: tuple[str, ...] | None = None
    """Who was made to choose at random in the biased sessions, if that is known."""


def simulated(task: Tones, n_listeners: int, n_returning: int, seed: int) -> Listeners:
    """Simulate the paper's sample: some do all three sessions, and two of those then guess.

    Noise, belief in distractors, prior and learning are drawn independently of one another.
    """
    sessions, guessers = [], []
    drawn = draw_observers(LearningProbabilistic(), n_listeners, seed=seed)
    for number, listener in enumerate(drawn, 1):
        rng = derive_rng(seed, number, "relevance")
        shift = rng.uniform(0, LARGEST_SHIFT)
        for trials in planned_sessions(task, None, number, seed):
            towards_low = TOWARDS_LOW[trials["session_type"][0]]
            if towards_low and number > n_returning:
                continue
            p_low = listener.p_low + towards_low * shift
            model: Observer = listener.with_values({"p_low": p_low})
            if towards_low and number <= N_GUESSERS:
                model = RandomChoice(p_low=0.5 + towards_low * LARGEST_SHIFT)
                guessers.append(trials.key.participant)
            answered = trials.with_responses(model.respond(task, trials, rng))
            sessions.append(answered.with_columns(source=np.full(len(trials), "simulated")))
    return Listeners(task, to_table(sessions), True, tuple(sorted(set(guessers))))


def with_shuffled_choices(listeners: Listeners, seed: int) -> Listeners:
    """Return the control: the unbiased sessions, in which choices are dealt to trials at random."""
    trials = listeners.trials[is_scored(listeners.trials)]
    if (is_unbiased := trials["session_type"] == "unbiased").any():
        trials = trials[is_unbiased]
    shuffle = derive_rng(seed, "shuffled choices").permutation
    choices = trials.groupby(["participant", "session"])["choice"].transform(shuffle)
    return replace(listeners, trials=trials.assign(choice=choices))


def of_study(study: Study, *, n_most: int | None) -> Listeners:
    """Take a study's listeners after its exclusions, and tell its sessions apart."""
    if not isinstance(study.task, Tones):
        raise YokedError(
            f"The relevance paper needs a study of 'tones', and this one is of '{study.task.name}'."
        )
    cohort = Cohort.load(study)
    task, trials = cast("Tones", cohort.task), cohort.trials
    if len({cast("Tones", design.task).p_likely for design in cohort.designs}) > 1:
        raise YokedError(
            "The relevance paper needs one p_likely, and these sessions had several. Leave those "
            "of the other designs out under [exclusions] in study.toml."
        )
    require_columns(trials.columns, ["answer", "choice"], "The relevance replication")
    trials = trials[
        trials["participant"].isin(trials["participant"][is_scored(trials)].unique()[:n_most])
    ]
    # An imported table may not state its probabilities, but its right answers show them.
    is_low = (trials["answer"] == "low").astype(float).where(trials["answer"].notna())
    p_low = trials.get("p_low_trial", is_low).where(is_included(trials))
    lean = p_low.groupby([trials["participant"], trials["session"]]).transform("mean") - 0.5
    towards_low = (np.sign(lean) * (lean.abs() > (task.p_likely - 0.5) / 2)).fillna(0)
    trials = trials.assign(
        session_type=towards_low.map({sign: name for name, sign in TOWARDS_LOW.items()}),
        p_low_trial=(0.5 + towards_low * (task.p_likely - 0.5)).round(9),
    )
    return Listeners(task, trials, cohort.simulated)
