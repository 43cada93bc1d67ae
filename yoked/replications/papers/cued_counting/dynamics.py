"""The top area's trajectory through a scene, on its principal components."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.trials import Trials
from yoked.experiments import Counting
from yoked.models.networks.feedback.trained import TrainedFeedbackNetwork

COMPONENTS = ["pc1", "pc2", "pc3"]
_N_RESAMPLES = 200


class Trajectories(NamedTuple):
    """The excitatory units of the top area, averaged over space."""

    states: pd.DataFrame
    """A row for each scene and step: its `count`, its `cue` and the `COMPONENTS`."""
    variance_shares: list[float]
    """Of all the variance, how much each component holds."""
    explained: pd.DataFrame
    """The share of the components' variance due to count and to cue, by `sample` and `step`.

    Sample 0 is the scenes themselves, and the others are drawn from them with replacement.
    """
    accuracy: float


def top_area_trajectories(
    task: Counting, network: TrainedFeedbackNetwork, scenes: Trials, rng: np.random.Generator
) -> Trajectories:
    """Run a network on scenes with colour cues. The components are of all steps together."""
    raw = network.top_states(task, scenes, rng).astype(float)
    (n_scenes, n_steps, n_channels), n = raw.shape, len(COMPONENTS)
    centred = raw - raw.mean(axis=(0, 1))
    _, singular_values, axes = np.linalg.svd(centred.reshape(-1, n_channels), full_matrices=False)
    scores = centred @ axes[:n].T
    labels = {"count": scenes.answer_index, "cue": scenes["cue_color"]}
    states = pd.DataFrame(scores.reshape(-1, n), columns=COMPONENTS).assign(
        step=np.tile(np.arange(n_steps) + 1, n_scenes),
        **{name: values.repeat(n_steps) for name, values in labels.items()},
    )
    samples = [np.arange(n_scenes), *rng.integers(n_scenes, size=(_N_RESAMPLES, n_scenes))]
    explained = pd.concat(
        pd.DataFrame(
            {name: explained_share(scores[rows], values[rows]) for name, values in labels.items()}
        ).assign(sample=number, step=np.arange(n_steps) + 1)
        for number, rows in enumerate(samples)
    )
    choices = network.probabilities(task, scenes, rng).argmax(1)
    shares = (singular_values[:n] ** 2 / np.sum(singular_values**2)).tolist()
    return Trajectories(states, shares, explained, float(np.mean(choices == scenes.answer_index)))


def explained_share(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return for each step the variance between groups over all variance, which is eta squared.

    >>> scores = np.array([[[-1.0], [1.0]], [[-1.0], [-1.0]], [[1.0], [1.0]], [[1.0], [-1.0]]])
    >>> explained_share(scores, np.array([0, 0, 1, 1])).tolist()
    [1.0, 0.0]
    """
    centred, members = scores - scores.mean(axis=0), (groups == x for x in pd.unique(groups))
    between = sum(rows.sum() * centred[rows].mean(axis=0) ** 2 for rows in members)
    return np.sum(between, axis=-1) / np.sum(centred**2, axis=(0, 2))
