"""The trials on which a network is dissected, and the task's structure as they reveal it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from yoked.core.dynamics import Dynamics
from yoked.core.encoding import Encoding, FloatArray
from yoked.support.errors import YokedError

_MOST_STEPS_RECORDED = 40


@dataclass(frozen=True, eq=False)
class Probe:
    """Encoded trials, in which every choice is the answer about equally often."""

    examples: Encoding
    answers: NDArray[np.intp]
    is_scored: NDArray[np.bool_]
    """False where the stimulus favours no answer."""
    choices: tuple[str, ...]
    choose: Callable[[FloatArray], NDArray[np.intp]]
    """Reads choices from the outputs in the response window."""

    def __post_init__(self) -> None:
        if not self.stimulus_channels.any():
            raise YokedError("Every trial has the same input, so there is nothing to dissect.")
        for index, choice in enumerate(self.choices):
            if not np.any(self.is_scored & (self.answers == index)):
                raise YokedError(f"Dissection needs trials whose right answer is '{choice}'.")

    @cached_property
    def inputs(self) -> FloatArray:
        """Shape (trials, steps, channels)."""
        return self.examples.inputs.reshape(*self.examples.inputs.shape[:2], -1)

    @cached_property
    def stimulus_channels(self) -> NDArray[np.bool_]:
        """The inputs that differ between trials, which leaves out fixation and the even prior."""
        return np.ptp(self.inputs, axis=0).any(axis=0)

    @cached_property
    def stimulus(self) -> slice:
        """The steps from the stimulus's onset to the response window, or else to its own end."""
        varying = np.flatnonzero(np.ptp(self.inputs, axis=0).any(axis=1))
        onset, opens = self.examples.onset, self.examples.response_step
        start = onset if onset <= varying[-1] else varying[0]
        return slice(int(start), int(opens if opens > start else varying[-1] + 1))

    @cached_property
    def neutral(self) -> FloatArray:
        """The mean input at each step, which favours no choice; shape (steps, channels)."""
        return self._by_answer(self.inputs).mean(axis=0)

    @cached_property
    def held_input(self) -> FloatArray:
        """The neutral input during the stimulus, under which the dynamics are mapped."""
        return self.neutral[self.stimulus].mean(axis=0)

    @cached_property
    def input_axes(self) -> FloatArray:
        """For each choice, how its trials' input differs from the rest's; (choices, channels)."""
        return self._contrasts(self.inputs[:, self.stimulus].mean(axis=1))

    @cached_property
    def evidence(self) -> FloatArray:
        """The running sum of the input along each choice's axis; (trials, steps, choices)."""
        increments = (self.inputs - self.neutral) @ self.input_axes.T
        increments[:, : self.stimulus.start] = 0
        return increments.cumsum(axis=1)

    def leads(self, outputs: FloatArray) -> FloatArray:
        """Turn the last axis from outputs to choices: each one's output less the others' mean."""
        axes = self._contrasts(self.examples.targets[:, -1])
        return outputs[..., : axes.shape[1]] @ axes.T

    @cached_property
    def recorded_steps(self) -> NDArray[np.intp]:
        """The steps at which states are kept: all of them, or an even sample of a long trial."""
        sample = np.linspace(0, self.inputs.shape[1] - 1, _MOST_STEPS_RECORDED).round().astype(int)
        return np.union1d(sample, [self.stimulus.start, self.stimulus.stop - 1])

    @cached_property
    def during_stimulus(self) -> NDArray[np.bool_]:
        """Which of the recorded steps fall within the stimulus."""
        steps = self.recorded_steps
        return (self.stimulus.start <= steps) & (steps < self.stimulus.stop)

    def states(self, dynamics: Dynamics, rng: np.random.Generator) -> FloatArray:
        """Return a network's state after each recorded step; shape (trials, steps, units)."""
        kept: list[FloatArray] = []
        for segment in np.split(self.inputs, self.recorded_steps + 1, axis=1)[:-1]:
            kept.append(dynamics.run(segment, rng, state=kept[-1] if kept else None).state)
        return np.stack(kept, axis=1)

    def _by_answer(self, values: FloatArray) -> FloatArray:
        return np.stack([values[self.answers == k].mean(axis=0) for k in range(len(self.choices))])

    def _contrasts(self, values: FloatArray) -> FloatArray:
        means, n = self._by_answer(values), len(self.choices)
        return (means - means.mean(axis=0)) * (n / (n - 1))
