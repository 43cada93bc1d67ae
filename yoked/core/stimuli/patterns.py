"""Gratings and noise, whose contrast is a share of the background's luminance."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from yoked.core.stimuli.kind import (
    Extent,
    Layer,
    Modulation,
    Painter,
    Point,
    Stimulus,
    as_pair,
    box_extent,
    is_number,
    require,
    require_numbers,
    require_position,
    require_positive,
    require_size,
)

_SIGMAS_ACROSS = 8
_CUT_SD = 2.5
_TAILS = math.erfc(_CUT_SD / math.sqrt(2))
_CUT_VARIANCE = (
    1
    - _TAILS
    - _CUT_SD * math.sqrt(2 / math.pi) * math.exp(-(_CUT_SD**2) / 2)
    + _CUT_SD**2 * _TAILS
)
_PEAK_OVER_RMS = {"gaussian": _CUT_SD / math.sqrt(_CUT_VARIANCE), "binary": 1.0}


@dataclass(frozen=True, kw_only=True)
class _Pattern(Stimulus):
    """A carrier, seen through an aperture and under an envelope."""

    contrast: float
    size_deg: float | Point | None = None
    sigma_deg: float | None = None
    position_deg: Point = (0.0, 0.0)

    @property
    def box_deg(self) -> Point:
        if self.size_deg is None:
            return as_pair(_SIGMAS_ACROSS * (self.sigma_deg or 0))
        return as_pair(self.size_deg)

    @property
    def peak(self) -> float:
        return self.contrast

    def covers(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
        width, height = self.box_deg
        if self.size_deg is not None and np.ndim(self.size_deg):
            return (np.abs(x) <= width / 2) & (np.abs(y) <= height / 2)
        return x**2 + y**2 <= (width / 2) ** 2

    def envelope(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        if not self.sigma_deg:
            return self.peak * self.covers(x, y)
        across, up = (np.exp(-((each / self.sigma_deg) ** 2) / 2) for each in (x, y))
        return self.peak * across * up * self.covers(x, y)

    def extent(self) -> Extent:
        return box_extent(self.position_deg, self.box_deg)

    def check(self) -> None:
        require(
            is_number(self.contrast) and 0 <= self.contrast <= 1,
            f"contrast must be from 0 to 1, as in 0.05 for 5%, not {self.contrast!r}.",
        )
        require_position(self.position_deg)
        require_positive(self.sigma_deg, "sigma_deg", or_none=True)
        if self.size_deg is not None or self.sigma_deg is None:
            require_size(self.size_deg, or_one=True)


@dataclass(frozen=True)
class Grating(_Pattern):
    """A sine grating, or with `sigma_deg` a Gabor.

    Parameters
    ----------
    frequency_cpd
        Cycles a degree.
    contrast
        Michelson contrast in luminance, from 0 to 1; a Gabor's at its centre.
    size_deg
        The diameter of a disc, or the width and height of a rectangle. A Gabor needs none.
    sigma_deg
        The standard deviation of a Gaussian envelope.
    orientation_deg
        Of the stripes, anticlockwise from horizontal.
    phase_deg
        At 0 the centre is on a light stripe, and at 180 on a dark one.
    drift_hz
        Cycles a second. Above 0, vertical stripes move right and horizontal ones down.
    """

    frequency_cpd: float
    _: KW_ONLY
    orientation_deg: float = 0.0
    phase_deg: float = 0.0
    drift_hz: float = 0.0

    hashed_fields = ("frequency_cpd", "contrast")

    @property
    def flicker_hz(self) -> float:
        return abs(self.drift_hz)

    @property
    def finest_cpd(self) -> float:
        return self.frequency_cpd

    @property
    def modulations(self) -> tuple[Modulation, ...]:
        return (self,)

    def carrier(self, x: NDArray[Any], y: NDArray[Any], update: int) -> NDArray[Any]:
        angle, radians_a_degree = math.radians(self.orientation_deg), math.tau * self.frequency_cpd
        across = radians_a_degree * math.sin(angle) * x + math.radians(self.phase_deg)
        return np.exp(1j * across) * np.exp(-1j * radians_a_degree * math.cos(angle) * y)

    def check(self) -> None:
        super().check()
        require_numbers(self, "frequency_cpd", "orientation_deg", "phase_deg", "drift_hz")
        require(self.frequency_cpd >= 0, "frequency_cpd must be 0 or above.")

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.modulate(self, update)


@dataclass(frozen=True)
class Noise(_Pattern):
    """White noise in square checks.

    Parameters
    ----------
    seed
        The same seed gives the same checks on any screen. Use the trial's ``stimulus_seed``.
    contrast
        Root mean square contrast in luminance.
    size_deg, sigma_deg
        As for a `Grating`.
    check_deg
        The side of one check.
    distribution
        ``"gaussian"``, limited to 2.5 standard deviations, or ``"binary"``.
    period
        Seconds between new draws; None for still noise.
    """

    seed: int
    _: KW_ONLY
    check_deg: float = 0.1
    distribution: Literal["gaussian", "binary"] = "gaussian"
    period: float | None = None

    hashed_fields = ("seed", "contrast", "check_deg", "distribution")

    @property
    def drift_hz(self) -> float:
        return 0.0

    @property
    def peak(self) -> float:
        return self.contrast * _PEAK_OVER_RMS[self.distribution]

    @property
    def update_s(self) -> float | None:
        return self.period

    @property
    def finest_cpd(self) -> float:
        return 1 / (2 * self.check_deg)

    @property
    def modulations(self) -> tuple[Modulation, ...]:
        return (self,)

    def checks(self, update: int = 0) -> NDArray[np.float64]:
        """Return each check's contrast before any aperture or envelope, top row first."""
        return self.peak * self._draws(update)

    def carrier(self, x: NDArray[Any], y: NDArray[Any], update: int) -> NDArray[Any]:
        draws = self._draws(update)
        rows, columns = (
            np.clip(each / self.check_deg + n / 2, 0, n - 1).astype(int)
            for each, n in zip((-y, x), draws.shape, strict=True)
        )
        return draws[rows, columns]

    def check(self) -> None:
        super().check()
        require(
            is_number(self.seed) and self.seed == int(self.seed) and self.seed >= 0,
            f"seed must be a whole number, such as the trial's stimulus_seed, not {self.seed!r}.",
        )
        require_positive(self.check_deg, "check_deg")
        require_positive(self.period, "period", or_none=True)
        require(self.distribution in _PEAK_OVER_RMS, 'distribution must be "gaussian" or "binary".')
        require(
            self.peak <= 1,
            f"Gaussian noise of contrast {self.contrast:g} would be darker than black. Use at most "
            f'{math.floor(100 / _PEAK_OVER_RMS["gaussian"]) / 100}, or distribution="binary".',
        )

    def draw(self, painter: Painter[Layer], update: int) -> Layer:
        return painter.modulate(self, update)

    def _draws(self, update: int) -> NDArray[np.float64]:
        """Return the checks within ±1."""
        shape = [max(math.ceil(side / self.check_deg - 1e-9), 1) for side in self.box_deg[::-1]]
        normal = np.random.default_rng([int(self.seed), update]).standard_normal(shape)
        return np.sign(normal) if self.distribution == "binary" else (normal / _CUT_SD).clip(-1, 1)
