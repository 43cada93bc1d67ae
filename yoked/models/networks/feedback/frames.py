"""A batch of trials as arrays of pixels. Workers make these, and so load no torch."""

import numpy as np

from yoked.core.jobs import Record
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError


def render(item: tuple[Task, Trials, float, np.random.Generator]) -> Record:
    """Return the `scenes` with so much noise, each distinct cue once, and each scene's cue."""
    task, trials, noise, rng = item
    # In single precision, since Apple's GPUs have no other.
    frames = task.encode(trials, dt=1.0, noise=noise, rng=rng).inputs.astype(np.float32, copy=False)
    side = frames.shape[2]
    if frames.shape != (len(trials), 2, side, side, 3):
        raise YokedError(
            f"A feedback network needs a trial as a cue and a scene, of shape (2, side, side, 3), "
            f"but '{task.name}' gives {frames.shape[1:]}. Train a 'rate-network' on it instead."
        )
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(cue.tobytes(), row) for row, cue in enumerate(frames[:, 0])]
    distinct, cue_index = np.unique(firsts, return_inverse=True)
    return {"cues": frames[distinct, 0], "cue_index": cue_index, "scenes": frames[:, 1]}
