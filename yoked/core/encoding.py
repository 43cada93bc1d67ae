"""Trials as a network receives them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float32]


@dataclass(frozen=True)
class Encoding:
    """Inputs, targets and loss mask, each of shape (trials, steps, ...)."""

    inputs: Signal
    targets: Signal
    mask: Signal
    response_step: int
    """The step at which the response window opens."""

    @classmethod
    def of_choices(
        cls, inputs: NDArray[np.floating], answers: NDArray[np.intp], *, n_choices: int, opens: int
    ) -> "Encoding":
        """Ask for one output a choice: all 0 until step `opens`, then 1 for the right answer."""
        targets = np.zeros((*inputs.shape[:2], n_choices), np.float32)
        targets[:, opens:] = (answers[:, None] == np.arange(n_choices))[:, None]
        return cls(inputs.astype(np.float32), targets, np.ones_like(targets), opens)


def hold(values: NDArray[np.floating], period: float, *, dt: float, n_steps: int) -> Signal:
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
