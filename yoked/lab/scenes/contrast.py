"""From contrast to the screen's levels: linear in luminance, and dithered between two levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import Color
from yoked.lab.needs import Needs
from yoked.lab.rig import LuminanceSettings, Rig
from yoked.lab.scenes.luminance import TYPICAL_GAMMA, to_levels

ASSUMED = f"assumes a gamma of {TYPICAL_GAMMA}"
"""What a rehearsal or a preview does on a rig with no readings."""
N_ENTRIES = 2049
DITHER_STEPS = (0.7548776662, 0.5698402910)
"""The R2 sequence, whose values cover 0 to 1 evenly within any small patch of pixels."""
DITHER_MARGIN = 0.001
"""Keeps rounding from speckling pixels that are exactly on a level."""
_MOST_SHORTFALL = 0.02
"""No screen's black is quite dark, so a contrast of 1 must be allowed to fall a little short."""
_LEVELS = np.arange(256)
_SHARES_OF_WHITE = np.array([[0.2126], [0.7152], [0.0722]])


@dataclass(frozen=True)
class ContrastScale:
    """The contrasts round one background on one screen. Its hue stays the same throughout."""

    background: Color = (0.5, 0.5, 0.5)
    readings: LuminanceSettings = LuminanceSettings()  # noqa: RUF009

    @cached_property
    def mean_cd_m2(self) -> float:
        """The background's luminance; with no readings, as a share of white's."""
        black = sum(each[0] for each in self.readings.readings if each) / 3
        return float(self._at_background.sum() + black)

    @cached_property
    def highest(self) -> float:
        """The highest contrast that fits between the screen's black and its brightest."""
        lit = self._at_background > 0
        if not lit.any():
            return 0.0
        room_above = (self._emitted[lit, -1] / self._at_background[lit]).min() - 1
        return float(min(room_above, 1) * self._at_background.sum() / self.mean_cd_m2)

    @cached_property
    def table(self) -> NDArray[np.float32]:
        """Red, green and blue for contrasts from -1 to 1, in levels with their fractions."""
        gain = np.ones(N_ENTRIES)
        if self._at_background.any():
            gain += np.linspace(-1, 1, N_ENTRIES) * self.mean_cd_m2 / self._at_background.sum()
        pairs = zip(self._at_background, self._emitted, strict=True)
        levels = [np.interp(gain * mean, emitted, _LEVELS) for mean, emitted in pairs]
        return np.column_stack(levels).astype(np.float32)

    def levels(self, contrast: NDArray[Any], x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.uint8]:
        """Return the levels of the pixels centred at x and y, as the window's shader does."""
        entries = np.linspace(-1, 1, N_ENTRIES)
        exact = np.stack([np.interp(contrast, entries, each) for each in self.table.T], axis=-1)
        dither = (DITHER_STEPS[0] * x + DITHER_STEPS[1] * y) % 1
        dither = DITHER_MARGIN + dither * (1 - 2 * DITHER_MARGIN)
        return np.floor(exact + dither[..., None]).astype(np.uint8)

    def reach_problem(self, peak: float, *, slack: float = 0.0) -> str | None:
        """Say if a contrast would be cut off."""
        if peak <= self.highest * (1 + _MOST_SHORTFALL + slack):
            return None
        if peak > 1 + _MOST_SHORTFALL:
            return (
                f"Gratings and noise that overlap add up to a contrast of {peak:.3g}, which is "
                "darker than black. Lower them; Gaussian noise peaks at 2.5 times its contrast."
            )
        return (
            f"The task asks for a contrast of {peak:.3g}, and round a background of "
            f"{self.background} this screen reaches {self.highest:.3g}. Lower the contrast, or "
            "give the task a background nearer (0.7, 0.7, 0.7)."
        )

    def describe(self) -> dict[str, Any]:
        """Return what a journal records of it."""
        is_calibrated = bool(self.readings.levels)
        return {
            "calibrated": is_calibrated,
            "measured": self.readings.measured,
            "assumed_gamma": None if is_calibrated else TYPICAL_GAMMA,
            "background_cd_m2": round(self.mean_cd_m2, 3) if is_calibrated else None,
            "highest": round(self.highest, 4),
        }

    @cached_property
    def _emitted(self) -> NDArray[np.float64]:
        """Each primary's light above black, at every level."""
        if not self.readings.levels:
            return _SHARES_OF_WHITE * (_LEVELS / 255) ** TYPICAL_GAMMA
        from scipy.interpolate import PchipInterpolator

        # On log axes any gamma is a straight line. A smooth curve leaves no kink at a reading.
        known, wanted = np.log(self.readings.levels[1:]), np.log(_LEVELS[1:])
        emitted = np.zeros((3, len(_LEVELS)))
        for primary, measured in enumerate(np.array(self.readings.readings)):
            light = np.log(measured[1:] - measured[0])
            below = (light[1] - light[0]) / (known[1] - known[0]) * np.minimum(wanted - known[0], 0)
            between = PchipInterpolator(known, light)(np.maximum(wanted, known[0]))
            emitted[primary, 1:] = np.exp(between + below)
        return emitted

    @cached_property
    def _at_background(self) -> NDArray[np.float64]:
        return self._emitted[np.arange(3), to_levels(self.background)]


def calibration_problem(rig: Rig, needs: Needs) -> str | None:
    """Say if the task has contrasts and the rig no readings."""
    if needs.peak_contrast is None or rig.luminance.levels:
        return None
    return (
        "The task shows gratings or noise, whose contrast is unknown without photometer readings. "
        "Measure 'yoked check --photometer', and fill in [luminance] in the rig's file."
    )


def contrast_problem(rig: Rig, needs: Needs) -> str | None:
    """Say if the screen cannot show the task's gratings or noise as they are declared."""
    if needs.peak_contrast is None:
        return None
    if (refresh_hz := rig.screen.refresh_hz) and needs.drift_hz >= refresh_hz / 2:
        return (
            f"A grating drifts at {needs.drift_hz:g} Hz, which a screen of {refresh_hz:g} Hz "
            f"cannot show. Keep drift_hz under {refresh_hz / 2:g}."
        )
    return ContrastScale(needs.background, rig.luminance).reach_problem(needs.peak_contrast)


def describe_contrast(rig: Rig, needs: Needs) -> dict[str, Any] | None:
    """Return what a journal records of the calibration; None for a task with no contrasts."""
    if needs.peak_contrast is None:
        return None
    return ContrastScale(needs.background, rig.luminance).describe()
