"""A steady stream of tones, with a press for each rare one (Squires, Squires and Hillyard 1975)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import yoked as yk

RAMP_S = 0.01


@dataclass(frozen=True)
class Oddball(yk.Task):
    """Press for the rare tone, in a stream with a fixed interval.

    >>> yk.draw_schedule(Oddball(), seed=1, participant="p")["answer"].value_counts().to_dict()
    {'no-go': 336, 'go': 84}
    """

    n_blocks: int = yk.setting(2, "Streams, with a break between them.")
    n_block_trials: int = yk.setting(200, "Tones in a stream.")
    n_practice: int = yk.setting(20, "Tones in the practice stream.")
    p_deviant: float = yk.setting(0.2, "Share of the tones that are deviants.")
    n_standards_between: int = yk.setting(2, "The fewest standards before each deviant.")
    standard_hz: float = yk.setting(1000.0, "Pitch of the common tone.")
    deviant_hz: float = yk.setting(1500.0, "Pitch of the rare tone.")
    tone_s: float = yk.setting(0.1, "Duration of a tone.")
    interval_s: float = yk.setting(1.0, "From one tone's onset to the next, and so to answer.")

    choices, keys, withheld = ("go", "no-go"), ("space",), "no-go"
    instructions = (
        "You will hear a steady stream of tones, most of them the same. A rare tone of another "
        "pitch means go: press as fast as you can. The common tone means no-go."
    )
    stimulus_columns = ("tone_hz",)
    column_ranges: ClassVar = {"tone_hz": yk.Range(20, 20_000, "Hz")}
    conditions = ("tone",)
    eeg_contrast = yk.Contrast("tone", "deviant", "standard")
    eeg_measures: ClassVar = {
        "mmn": {
            "label": "mismatch negativity",
            "channels": ("Fz", "FCz"),
            "window_s": (0.125, 0.225),
            "peak": "negative",
            "effect": -2.0,
        },
        "p3": {
            "label": "P3",
            "channels": ("Pz",),
            "window_s": (0.3, 0.6),
            "peak": "positive",
            "effect": 6.0,
        },
    }
    triggers: ClassVar = {"standard": 21, "deviant": 22}
    observers = ("guessing",)

    def __post_init__(self) -> None:
        pitches, n_between = (self.standard_hz, self.deviant_hz), self.n_standards_between
        rules = {
            "trial counts must be above 0": min(self.n_blocks, self.n_block_trials) > 0,
            "n_practice and n_standards_between cannot be negative": (
                min(self.n_practice, n_between) >= 0
            ),
            "p_deviant must be above 0, and leave room for n_standards_between": (
                0 < self.p_deviant * (n_between + 1) <= 1
            ),
            "the two pitches must differ": len(set(pitches)) == 2,
            f"tone_s must be from {2 * RAMP_S:g} to interval_s": (
                2 * RAMP_S <= self.tone_s <= self.interval_s
            ),
        }
        yk.require_design(self, rules)

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        lengths = [self.n_practice, *[self.n_block_trials] * self.n_blocks]
        is_deviant = np.concatenate([self._stream(rng, n_tones) for n_tones in lengths])
        return pd.DataFrame(
            {
                "tone_hz": np.where(is_deviant, self.deviant_hz, self.standard_hz),
                "answer": np.where(is_deviant, *self.choices),
                **yk.block_columns(len(is_deviant), self.n_practice, self.n_block_trials),
            }
        )

    def _stream(self, rng: np.random.Generator, n_tones: int) -> NDArray[np.bool_]:
        """Shuffle the deviants among the spare standards, then put the others before each."""
        n_deviants = int(self.p_deviant * n_tones + 1e-9)
        n_places = n_tones - n_deviants * self.n_standards_between
        places = np.sort(rng.choice(n_places, n_deviants, replace=False))
        places += self.n_standards_between * np.arange(1, n_deviants + 1)
        return np.isin(np.arange(n_tones), places)

    def timeline(self, trial: yk.Trial) -> Sequence[yk.Event]:
        def tone(rate_hz: int) -> NDArray[np.float64]:
            time = np.arange(round(self.tone_s * rate_hz)) / rate_hz
            ramps = np.sin(np.pi / 2 * np.minimum(np.minimum(time, time[::-1]) / RAMP_S, 1)) ** 2
            return ramps * np.sin(2 * np.pi * trial["tone_hz"] * time)

        shown, code = (yk.Sound(tone), yk.FIXATION), self.triggers[trial["tone"]]
        return [
            yk.Event(
                "tone", self.interval_s, shown, trigger=code, opens_response=True, locks_eeg=True
            )
        ]

    def feedback(self, trial: yk.Trial, choice: str | None) -> Sequence[yk.Event]:
        """With none, each tone follows the last with no gap."""
        return []

    def derive(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        if "answer" not in table:
            return {}
        return {"tone": table["answer"].map({"go": "deviant", "no-go": "standard"})}
