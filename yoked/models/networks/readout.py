"""From the outputs in a response window to all of a trial's responses."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray, lead
from yoked.core.responses.kind import Floats
from yoked.core.task import Task
from yoked.core.trials import Responses
from yoked.models.networks.examples import Recipe, as_evidence
from yoked.models.networks.responses import CONFIDENCE, rates_confidence, taught


class Reader(Recipe, Protocol):
    """The settings of a family that its responses depend on."""

    @property
    def threshold(self) -> float: ...
    @property
    def non_decision_s(self) -> float: ...


def read_responses(task: Task, network: Reader, window: FloatArray) -> Responses:
    """Return what the task decodes, and a confidence that rises with the choice's final lead."""
    decoded = task.decode(window, dt=network.dt, threshold=network.threshold)
    columns = decoded.columns
    if type(task).decode is Task.decode:  # outputs that had no target mean nothing
        columns = {name: columns[name] for name in taught(task) if name in columns}
    if rates_confidence(task) and CONFIDENCE not in columns:
        evidence = as_evidence(task, network, window[:, -1:])[:, 0]
        kind, n_trials = task.responses[CONFIDENCE], len(window)
        # Leads from 0 to 1 are spread evenly over the scale.
        even = kind.distribution(kind.guess(n_trials), n_trials)
        columns[CONFIDENCE] = kind.sample(even, lead(evidence, decoded.choice_index).clip(0, 1))
    return Responses(decoded.choice_index, decoded.times + network.non_decision_s, columns)


def taught_outputs(task: Task, network: Reader, window: FloatArray) -> dict[str, Floats]:
    """Return the last outputs (trials, outputs) of each taught response other than the choice."""
    columns = task.decode(window, dt=network.dt, threshold=network.threshold).columns
    kinds = {name: kind for name, kind in taught(task).items() if name in columns}
    if type(task).decode is not Task.decode:
        return {name: kind.network_target(columns[name]) for name, kind in kinds.items()}
    ends = np.cumsum([len(task.choices), *(kind.n_outputs for kind in task.responses.values())])
    parts: list[NDArray[np.float64]] = np.split(window[:, -1].astype(float), ends, axis=1)[1:-1]
    return {name: part for name, part in zip(task.responses, parts, strict=True) if name in kinds}


def steps_to_lead(
    evidence: FloatArray, choices: NDArray[np.intp], threshold: float
) -> NDArray[np.intp]:
    """Return how many steps each choice takes to lead by a threshold that falls to 0 at the end.

    >>> steps_to_lead(np.array([[[0.3, 0.0], [0.0, 0.5], [0.9, 0.0]]] * 2), np.arange(2), 0.8)
    array([3, 2])
    """
    rivals, rows = np.moveaxis(evidence, 2, 0).copy(), np.arange(len(choices))
    chosen = rivals[choices, rows]
    rivals[choices, rows] = -np.inf
    has_won = chosen - rivals.max(axis=0) >= np.linspace(threshold, 0, evidence.shape[1])
    has_won[:, -1] = True
    return has_won.argmax(axis=1) + 1
