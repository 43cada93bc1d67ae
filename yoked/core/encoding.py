"""Trials as a network receives them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.core.trials import Trials

FloatArray = NDArray[np.float32]


@dataclass(frozen=True)
class Encoding:
    """Inputs, targets and loss mask, each of shape (trials, steps, ...)."""

    inputs: FloatArray
    targets: FloatArray
    mask: FloatArray
    response_step: int
    """The step at which the response window opens."""
    stimulus_step: int | None = None
    """The step at which the event that EEG locks to begins, if that is another."""
    n_standing: int = 0
    """How many of the last inputs, such as a prior, stay on between stimuli."""
    n_padding: NDArray[np.intp] | None = None
    """If trials differ in length: by how many steps each one's response window comes early."""

    @classmethod
    def of_choices(
        cls, inputs: NDArray[np.floating], answers: NDArray[np.intp], *, n_choices: int, opens: int
    ) -> "Encoding":
        """Ask for one output a choice: all 0 until step `opens`, then 1 for the right answer."""
        targets = np.zeros((*inputs.shape[:2], n_choices), np.float32)
        targets[:, opens:] = (answers[:, None] == np.arange(n_choices))[:, None]
        return cls(inputs.astype(np.float32), targets, np.ones_like(targets), opens)

    @classmethod
    def of_responses(
        cls, inputs: NDArray[np.floating], trials: Trials, *, opens: int
    ) -> "Encoding":
        """Ask for every response's target from step `opens`, on the outputs that its kind takes.

        A choice's outputs are 0 until then, and the others are free. So are those of a response
        with no target.
        """
        is_open = np.arange(inputs.shape[1])[:, None] >= opens
        targets, masks = [], []
        for name, kind in trials.all_responses.items():
            values = trials.columns.get(str(kind.target), kind.blank(len(trials)))
            wanted = np.nan_to_num(kind.network_target(values))[:, None] * is_open
            is_asked = kind.is_answered(values)[:, None, None] & (is_open | (name == "choice"))
            targets.append(wanted)
            masks.append(np.broadcast_to(is_asked, wanted.shape))
        target, mask = (np.concatenate(x, axis=2, dtype=np.float32) for x in (targets, masks))
        return cls(inputs.astype(np.float32), target, mask, opens)

    @property
    def onset(self) -> int:
        """The step at which the stimulus begins."""
        return self.response_step if self.stimulus_step is None else self.stimulus_step

    def problem(self, n_trials: int) -> str:
        """Say what makes this no encoding of `n_trials` trials, if anything does."""
        shapes = self.inputs.shape, self.targets.shape, self.mask.shape
        if len(shapes[0]) < 3 or len(shapes[1]) != 3 or shapes[1] != shapes[2]:
            return (
                "must give inputs of shape (trials, steps, ...), and targets and mask of shape "
                f"(trials, steps, outputs), not {shapes}"
            )
        if shapes[0][:2] != shapes[1][:2] or shapes[0][0] != n_trials:
            return f"must give the same steps for each of {n_trials} trials, not {shapes}"
        if not 0 <= self.response_step < shapes[0][1]:
            return f"opens the response at step {self.response_step} of only {shapes[0][1]}"
        if not all(np.isfinite(part).all() for part in (self.inputs, self.targets, self.mask)):
            return "gave values that are missing or infinite"
        return ""

    def epoch(self, n_before: int, n_after: int) -> FloatArray:
        """Return the inputs around the stimulus's onset, with no stimulus outside the trial."""
        inputs = self.inputs.reshape(*self.inputs.shape[:2], -1)
        steps = self.onset + np.arange(-n_before, n_after)
        epoch = inputs[:, steps.clip(0, inputs.shape[1] - 1)]
        epoch[:, (steps < 0) | (steps >= inputs.shape[1]), : inputs.shape[2] - self.n_standing] = 0
        return epoch

    def response_window(self, outputs: FloatArray) -> FloatArray:
        """Return the outputs (trials, steps, outputs) in each trial's response window."""
        if self.n_padding is None:
            return outputs[:, self.response_step :]
        steps = np.arange(self.response_step, outputs.shape[1]) - self.n_padding[:, None]
        return outputs[np.arange(len(outputs))[:, None], steps]

    def strictly_met(self, outputs: FloatArray) -> NDArray[np.bool_]:
        """Mark trials on which each wanted output passed 0.7, and every other stayed within 0.3."""
        window = self.response_window(outputs)
        is_wanted = self.response_window(self.targets)[:, -1] > 0.5
        is_met = np.where(is_wanted, window.max(axis=1) > 0.7, np.abs(window).max(axis=1) < 0.3)
        return np.asarray(is_met.all(axis=1))


def race(outputs: FloatArray, threshold: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the first output to lead all others by a margin, and the step at which it does.

    The margin falls from `threshold` to 0 at the last step, so every trial has a winner.

    >>> [int(x[0]) for x in race(np.array([[[0.3, 0.0], [0.0, 0.5], [0.9, 0.0]]]), 0.8)]
    [1, 1]
    """
    best, second = np.full((2, *outputs.shape[:2]), -np.inf, outputs.dtype)
    for output in np.moveaxis(outputs, 2, 0):  # many times faster than sorting short rows
        best, second = np.maximum(best, output), np.maximum(second, np.minimum(best, output))
    steps = (best - second >= np.linspace(0, threshold, outputs.shape[1])[::-1]).argmax(axis=1)
    return outputs[np.arange(len(outputs)), steps].argmax(axis=1), steps


def lead(evidence: NDArray[np.floating], choices: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return by how much each choice's evidence (trials, choices) exceeds its best rival's.

    >>> lead(np.array([[0.75, 0.25], [0.75, 0.25]]), np.arange(2)).tolist()
    [0.5, -0.5]
    """
    is_chosen = np.arange(evidence.shape[1]) == choices[:, None]
    rivals = np.where(is_chosen, -np.inf, evidence).max(axis=1)
    return (evidence[np.arange(len(choices)), choices] - rivals).astype(float)


def hold(values: NDArray[np.floating], period: float, *, dt: float, n_steps: int) -> FloatArray:
    """Resample values that are each held for `period` seconds (axis 1) to steps of `dt`.

    Each step gets the mean over its span, so nothing is lost when `dt` does not divide `period`.
    Steps past the last value are 0.

    >>> hold(np.array([[3.0, 6.0]]), 0.03, dt=0.02, n_steps=3).round(3).tolist()
    [[3.0, 4.5, 6.0]]
    """
    steps = np.arange(n_steps + 1) * dt
    edges = np.arange(values.shape[1] + 1) * period
    overlap = np.minimum(steps[1:, None], edges[1:]) - np.maximum(steps[:-1, None], edges[:-1])
    shares = (overlap.clip(0) / dt).astype(np.float32)
    return np.moveaxis(np.tensordot(values.astype(np.float32), shares, axes=(1, 1)), -1, 1)
