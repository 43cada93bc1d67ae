"""Recalling one of several colours on a wheel. Sizes, timing and the wheel's colours are ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import yoked as yk

LIGHTNESS, CHROMA = 70, 38
"""The wheel is a circle round grey in CIELAB, about the widest that sRGB holds at this L*."""
WHITE_XYZ = np.array([0.9505, 1.0, 1.089])
XYZ_TO_RGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)


def colors(hues_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row of sRGB values for each hue."""
    hues = np.radians(hues_deg)
    offsets = np.column_stack([np.cos(hues) / 500, np.zeros(len(hues)), -np.sin(hues) / 200])
    xyz = WHITE_XYZ * ((LIGHTNESS + 16) / 116 + CHROMA * offsets) ** 3
    return 1.055 * (xyz @ XYZ_TO_RGB.T) ** (1 / 2.4) - 0.055


@dataclass(frozen=True)
class ColorWheel(yk.Task):
    """See coloured squares, and after a delay click the colour of the one that is asked for."""

    set_sizes: tuple[int, ...] = yk.setting((2, 4, 6), "How many squares a trial can have.")
    n_blocks: int = yk.setting(5, "Blocks, with a break after each.")
    n_repeats: int = yk.setting(20, "Trials of each set size in a block.")
    n_practice: int = yk.setting(6, "Practice trials.")
    square_deg: float = yk.setting(1.2, "Side of a square.")
    eccentricity_deg: float = yk.setting(3.5, "Distance of the squares from the centre.")
    sample_s: float = yk.setting(0.2, "How long the squares are shown.")
    delay_s: float = yk.setting(0.9, "How long they must be remembered.")
    deadline_s: float = yk.setting(10.0, "Time to answer.")

    responses: ClassVar = {
        "report_deg": yk.Circular(target="target_deg", colors=colors, rotation="wheel_deg")
    }
    instructions = (
        "Coloured squares will appear briefly. Remember their colours. A white square will then "
        "mark the place of one of them. Click its colour on the wheel, as exactly as you can."
    )
    stimulus_columns = ("set_size", "target_deg", "place_deg", "wheel_deg")
    column_ranges: ClassVar = {"set_size": yk.Range(1), "target_deg": yk.Range(-180, 360, "deg")}
    conditions = ("set_size",)
    triggers: ClassVar = {"sample": 21, "probe": 22}
    observers = ("mixture", "swap")

    def __post_init__(self) -> None:
        if min(self.set_sizes, default=0) < 1 or min(self.n_blocks, self.n_repeats) < 1:
            raise yk.YokedError("set_sizes, n_blocks and n_repeats must each be at least 1.")
        if self.n_practice < 0:
            raise yk.YokedError("n_practice cannot be negative.")

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        blocks = [np.resize(sorted(self.set_sizes), self.n_practice)]
        blocks += [rng.permutation(self.set_sizes * self.n_repeats) for _ in range(self.n_blocks)]
        block = np.repeat(np.arange(len(blocks)), [len(sizes) for sizes in blocks])
        table = pd.DataFrame({"block": block, "phase": np.where(block, "main", "practice")})
        table["set_size"] = np.concatenate(blocks)
        for name in ("target_deg", "place_deg", "wheel_deg"):
            table[name] = rng.uniform(0, 360, len(table))
        for k in range(1, max(self.set_sizes)):
            hues = rng.uniform(0, 360, len(table))
            table[f"other_{k}_deg"] = np.where(k < table["set_size"], hues, np.nan)
        return table

    def timeline(self, trial: yk.Trial) -> Sequence[yk.Event]:
        # The squares are evenly spaced, from the target's place. Imported trials may lack some.
        others = [trial[name] for name in trial if name.startswith("other_")]
        hues = pd.to_numeric([trial.get("target_deg"), *others], errors="coerce")
        hues = hues[np.isfinite(hues)]
        first = np.nan_to_num(trial.get("place_deg", 0))
        places = first + np.linspace(0, 360, len(hues), endpoint=False)
        squares = map(self._square, places, colors(hues))
        return [
            yk.Event("fixation", 0.5, (yk.FIXATION,)),
            yk.Event(
                "sample",
                self.sample_s,
                (yk.FIXATION, *squares),
                trigger=self.triggers["sample"],
                locks_eeg=True,
            ),
            yk.Event("delay", self.delay_s, (yk.FIXATION,)),
            yk.Event(
                "probe",
                self.deadline_s,
                (yk.FIXATION, self._square(first, np.ones(3))),
                trigger=self.triggers["probe"],
                opens_response=True,
                ends_on_response=True,
            ),
        ]

    def _square(self, place_deg: float, color: NDArray[np.float64]) -> yk.Shape:
        at = self.eccentricity_deg * np.exp(1j * np.radians(place_deg))
        return yk.Shape(
            "rectangle",
            size_deg=self.square_deg,
            color=tuple(color),
            position_deg=(at.real, at.imag),
        )

    def encode(
        self, trials: yk.Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> yk.Encoding:
        """Each of eight places gives its hue's cosine and sine, and after a delay one is cued."""
        n_trials, n_places = len(trials), max(8, *self.set_sizes)
        sizes = np.fmax(trials.columns.get("set_size", np.ones(n_trials)), 1)
        if sizes.max() > n_places:
            raise yk.YokedError(f"For networks, set_sizes must include {sizes.max():g}.")
        hues = rng.uniform(0, 360, (n_trials, n_places))  # for squares that a table lacks
        for k, name in enumerate(["target_deg", *(f"other_{k}_deg" for k in range(1, n_places))]):
            if name in trials:
                hues[:, k] = np.where(np.isnan(trials[name]), hues[:, k], trials[name])
        items = rng.random(hues.shape).argsort(axis=1)  # the one at each place
        angles = np.radians(np.take_along_axis(hues, items, axis=1))
        shown = np.hstack([np.cos(angles), np.sin(angles)]) * np.tile(items < sizes[:, None], 2)
        periods = np.zeros((n_trials, 4, 3 * n_places))
        periods[:, 0, n_places:] = 5 * rng.normal(shown, 0.1 * noise)
        periods[:, 2:, :n_places] = 12 * (items == 0)[:, None]
        inputs = yk.hold(periods, 0.1, dt=dt, n_steps=round(0.4 / dt))
        return yk.Encoding.of_responses(inputs, trials, opens=round(0.32 / dt))
