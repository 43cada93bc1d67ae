"""Planting the `effect` of a named measure in a simulated recording."""

from typing import NamedTuple

import numpy as np

from yoked.eeg.arrays import Array, Mask
from yoked.eeg.measures.definitions import BandPower, Measure
from yoked.eeg.simulation.head import Head
from yoked.eeg.simulation.power_model import EFFECT_SD
from yoked.eeg.simulation.signals import TimeAxis, add_source
from yoked.support.errors import YokedError

_RHYTHM_UV = 15.0
_MEAN_OF_HANN_MIDDLE = 0.5 + 1 / np.pi


class Effect(NamedTuple):
    """The trials on which a measure's effect is planted."""

    measure: Measure
    delays_s: Array
    """From each trial's onset to what the measure locks to; NaN on a trial without the effect."""
    is_left: Array | None
    """For a lateralised measure: 1 on the left, 0 on the right, and NaN with no side."""

    def add_to(
        self,
        data_uv: Array,
        head: Head,
        axis: TimeAxis,
        onsets_s: Array,
        person: np.random.Generator,
        rng: np.random.Generator,
    ) -> None:
        """Add a source under the measure's channels, or one under each side's."""
        measure, times_s = self.measure, onsets_s + self.delays_s
        size = (measure.effect or 0.0) * person.normal(1, EFFECT_SD)
        places: list[tuple[tuple[str, ...], tuple[str, ...], Mask]]
        places = [(measure.channels, (), np.isfinite(times_s))]
        if self.is_left is not None:
            left, right = measure.channels[::2], measure.channels[1::2]
            places = [(right, left, self.is_left == 1), (left, right, self.is_left == 0)]
        start_s, end_s = measure.window_s
        for under, opposite, is_planted in places:
            at_s = times_s[is_planted & np.isfinite(times_s)]
            if isinstance(measure, BandPower):
                low_hz, high_hz = measure.band_hz
                in_band = (axis.frequencies_hz >= low_hz - 0.5) & (
                    axis.frequencies_hz <= high_hz + 0.5
                )
                gain_db = axis.bumps(at_s + start_s - 0.2, at_s + end_s + 0.2, size, 0.15)
                signal = (
                    _RHYTHM_UV * 10 ** (gain_db / 20) * axis.noise(in_band.astype(float), 1, rng)[0]
                )
                pattern = self._pattern(head, under, ())
            else:  # a Hann wave of twice the window's length, whose mean in the window is `size`
                half_s = (end_s - start_s) / 2
                height = size / _MEAN_OF_HANN_MIDDLE
                signal = axis.bumps(at_s + start_s - half_s, at_s + end_s + half_s, height, np.inf)
                pattern = self._pattern(head, under, opposite)
            add_source(data_uv, pattern, signal)

    def _pattern(self, head: Head, under: tuple[str, ...], opposite: tuple[str, ...]) -> Array:
        """Scale a source so that its channels, less the opposite ones or the average, show 1."""
        rows = self._rows(head, under)
        pattern = np.mean([head.under(head.channels[row]) for row in rows], axis=0)
        reference = pattern[self._rows(head, opposite)] if opposite else pattern
        return pattern / (pattern[rows].mean() - reference.mean())

    def _rows(self, head: Head, names: tuple[str, ...]) -> list[int]:
        wanted = {name.lower() for name in names}
        if rows := [row for row, name in enumerate(head.channels) if name.lower() in wanted]:
            return rows
        raise YokedError(
            f"The effect of {self.measure.name} cannot be planted: the simulated cap, BioSemi's "
            f"64, has none of {' '.join(names)}. Add a channel that it has, or leave out effect."
        )
