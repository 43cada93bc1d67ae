"""Whether anything that reaches a network tells the two levels of a contrast apart."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.labels import level_labels
from yoked.core.task import Contrast, Task
from yoked.core.trials import Trials, to_table
from yoked.models.networks.examples import with_answers

_N_SHUFFLED = 60
_MOST_SESSIONS = 24
_PRIOR_RATE = 0.05
_MOST_SWITCHES = 0.25
"""As a share of those by chance. Levels that follow from a column hardly switch along it."""


def is_seen(
    task: Task, sessions: Sequence[Trials], contrast: Contrast, dt: float, *, expects: bool
) -> bool:
    """Say whether the levels follow from the answer and one column that the encoding reads.

    For a network that `expects`, they may also follow from the prior, or from its recent mean.
    """
    sessions = [with_answers(session) for session in sessions[:_MOST_SESSIONS]]
    table = to_table(sessions)
    labels = level_labels(table[contrast.column]).to_numpy()
    rng, is_compared = np.random.default_rng(0), np.isin(labels, [contrast.level, contrast.versus])
    rows = rng.permutation(np.flatnonzero(is_compared))
    is_first = labels[rows] == contrast.level
    by_chance = 2 * len(rows) * is_first.mean() * (1 - is_first.mean())
    some = task.as_trials(table.iloc[rows[:_N_SHUFFLED]]).unanswered()
    keys = [[], *([table[name]] for name in _encoded(task, some, contrast.column, dt))]
    if expects and task.prior is not None and task.prior.column in table:
        priors = table.groupby(["participant", "session"], sort=False)[task.prior.column]
        recent = priors.transform(lambda values: values.ewm(alpha=_PRIOR_RATE).mean())
        keys += [[table[task.prior.column]], [recent]]
    for key in keys:
        ranks = [pd.factorize(column, sort=True)[0][rows] for column in (*key, table["answer"])]
        if np.count_nonzero(np.diff(is_first[np.lexsort(ranks)])) <= _MOST_SWITCHES * by_chance:
            return True
    return False


def _encoded(task: Task, trials: Trials, column: str, dt: float) -> Iterator[str]:
    """Yield the columns whose shuffling changes a network's inputs."""

    def inputs(of: Trials) -> NDArray[Any]:
        return task.encode(of, dt=dt, noise=0.0, rng=np.random.default_rng(0)).inputs

    usual, axis = inputs(trials), task.psychometric
    names = [column, *task.stimulus_columns, *task.conditions, *([axis.column] if axis else [])]
    for name in dict.fromkeys(names):
        if name in trials:
            shuffled = trials.with_columns(**{name: np.roll(trials[name], 1)})
            if not np.array_equal(inputs(shuffled), usual):
                yield name
