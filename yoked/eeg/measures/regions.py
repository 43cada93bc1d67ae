"""A measure's own epochs, channels and trials."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.cleaning.epochs import group_epochs
from yoked.eeg.io.channels import region
from yoked.eeg.measures.definitions import RESPONSE, Measure, is_response

Locked = Mapping[str | None, mne.BaseEpochs]
"""Epochs of the same trials, by the `locked_to` that they were cut at."""


class Sides(NamedTuple):
    """The trials of a lateralised measure."""

    is_left: Mask
    has_side: Mask
    weights: Array
    """Shape (conditions, trials). Left and right count alike, however many trials each has, so
    that a lasting difference between the hemispheres cancels."""

    def contra_and_ipsi(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Sort the two hemispheres' (trials, times) by the side of each trial."""
        is_left = self.is_left[:, None]
        return np.where(is_left, right, left), np.where(is_left, left, right)


def by_lock(
    epochs: mne.BaseEpochs, at_response: mne.BaseEpochs | None, others: Locked | None
) -> Locked:
    """Gather the epochs at the task's event, at the response, and at anything else."""
    locked: dict[str | None, mne.BaseEpochs] = {None: epochs}
    if at_response is not None:
        locked[RESPONSE] = at_response
    return {**locked, **(others or {})}


def channels_of(measure: Measure, present: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split a measure's channels into those that it can use and those that are missing."""
    found, missing = region(present, measure.channels)
    if measure.side_column:
        names = measure.channels
        pairs = [region(present, pair)[0] for pair in zip(names[::2], names[1::2], strict=True)]
        found = [name for pair in pairs if len(pair) == 2 for name in pair]
    return found, missing


def epochs_of(measure: Measure, locked: Locked) -> tuple[mne.BaseEpochs, mne.BaseEpochs] | None:
    """Return the epochs of a measure's window and of its baseline, if it can be measured."""
    own = locked.get(measure.locked_to)
    if own is None or not channels_of(measure, own.ch_names)[0]:
        return None
    return own, locked[None] if is_response(measure.locked_to) else own


def voltages(measure: Measure, epochs: mne.BaseEpochs) -> Array:
    """Return (trials, channels, times) in µV. With sides, left and right channels alternate."""
    rows = [epochs.ch_names.index(name) for name in channels_of(measure, epochs.ch_names)[0]]
    return epochs.get_data(copy=False)[:, rows] * 1e6


def sides_of(measure: Measure, epochs: mne.BaseEpochs, by: Sequence[str]) -> Sides:
    """Read each trial's side from the metadata."""
    side, members = measure.is_left(epochs.metadata).to_numpy(), group_epochs(epochs, by)[1]
    halves = np.array([members & (side == 1), members & (side == 0)])
    weights = (halves / halves.sum(axis=-1, keepdims=True).clip(1)).sum(axis=0)
    totals = weights.sum(axis=1, keepdims=True)
    return Sides(side == 1, ~np.isnan(side), weights / np.where(totals > 0, totals, np.nan))


def own_count(measure: Measure, epochs: mne.BaseEpochs, by: Sequence[str]) -> dict[str, pd.Series]:
    """Count each condition's trials, for a measure that has fewer than the recording kept."""
    if measure.count_column == "n_trials":
        return {}
    index, members = group_epochs(epochs, by)
    if measure.side_column:
        members = members & sides_of(measure, epochs, by).has_side
    return {measure.count_column: pd.Series(members.sum(axis=1), index)}
