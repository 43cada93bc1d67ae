"""Six noisy channels, one of which briefly rises: respond only if it was the first.

The probabilities, the duration and the offsets follow the network task of "Probabilistic
Information Processing in Humans and Recurrent Neural Networks", and the layout in time follows
later code for it (github.com/hkular/RNN_Geo). The display for people is ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.declarations import setting
from yoked.core.encoding import Encoding, FloatArray, hold
from yoked.core.events import Event
from yoked.core.stimuli.images import Image
from yoked.core.stimuli.marks import FIXATION
from yoked.core.table import require_columns
from yoked.core.task import Contrast, Task, require_design
from yoked.core.trials import Responses, Trial, Trials, recorded, stimulus_seed
from yoked.support.columns import refuse_rows

N_STIMULI = 6
SAMPLE_S = 0.005
"""Each channel's noise is drawn afresh this often."""
_RING_DEG, _PATCH_DEG, _GREY_PER_UNIT = 4.0, 2.0, 0.2


@dataclass(frozen=True)
class SixStimuli(Task):
    """Go if the first of six flickering patches briefly brightened; withhold for any other.

    >>> SixStimuli(offset=0.7).withheld
    'no-go'
    """

    p_stimuli: tuple[float, ...] = setting(
        (0.8, 0.04, 0.04, 0.04, 0.04, 0.04), "Share of each stimulus. The first means go."
    )
    offset: float = setting(0.6, "What the stimulus adds to its channel, in SDs of the noise.")
    n_trials: int = setting(500, "Trials in the session.")
    n_block_trials: int = setting(125, "Trials between breaks.")
    before_s: float = setting(0.25, "Noise before the stimulus.")
    stimulus_s: float = setting(0.125, "Duration of the stimulus.")
    after_s: float = setting(0.625, "Noise after it.")
    deadline_s: float = setting(0.5, "Further time for people to answer.")
    update_s: float = setting(
        0.025,
        "Time over which people see the noise averaged: whole frames, and a multiple of 0.005.",
    )

    choices = ("go", "no-go")
    withheld = "no-go"
    keys = ("space",)
    instructions = (
        "Keep your eyes on the dot. Six patches will flicker, and one will briefly grow brighter. "
        "Press the key if it was the top one. Otherwise do nothing."
    )
    stimulus_columns = ("stimulus", "offset")
    conditions = ("stimulus",)
    column_notes: ClassVar = {"stimulus": "Which patch brightened. Only the first means go."}
    contrast = Contrast("answer", "go", "no-go")
    triggers: ClassVar = {"noise": 10} | {f"stimulus-{n + 1}": 21 + n for n in range(N_STIMULI)}

    def __post_init__(self) -> None:
        def divides(part: float, *wholes: float) -> bool:
            counts = np.divide(wholes, max(part, 1e-9))
            return part > 0 and np.allclose(counts, np.maximum(counts.round(), 1), atol=1e-6)

        shares, stages = self.p_stimuli, (self.before_s, self.stimulus_s, self.after_s)
        are_shares = len(shares) == N_STIMULI and min(shares) >= 0 and abs(sum(shares) - 1) < 0.005
        stages_fit = divides(self.update_s, *stages)
        rules = {
            "p_stimuli must be six shares that sum to 1": are_shares,
            "offset and deadline_s must be above 0": min(self.offset, self.deadline_s) > 0,
            "trial counts must be above 0": min(self.n_trials, self.n_block_trials) > 0,
            f"update_s must be a multiple of {SAMPLE_S} s": divides(SAMPLE_S, self.update_s),
            "before_s, stimulus_s and after_s must be multiples of update_s": stages_fit,
        }
        require_design(self, rules)

    def for_screen(self, refresh_hz: float) -> Mapping[str, Any]:
        """Take the update, of whole frames and whole samples, that changes the design least."""
        names = ("update_s", "before_s", "stimulus_s", "after_s")
        asked = np.array([getattr(self, name) for name in names])
        updates = SAMPLE_S * np.arange(1, 201)
        frames = updates * refresh_hz
        designs = [
            update * np.array([1, *np.maximum(np.round(asked[1:] / update), 1)])
            for update in updates[np.isclose(frames, frames.round(), rtol=0.004)]
        ]
        nearest = min(designs, key=lambda design: abs(np.log(design / asked)).sum(), default=asked)
        return dict(zip(names, nearest.round(3).tolist(), strict=True))

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        places = (rng.permutation(self.n_trials) + 0.5) / self.n_trials
        stimuli = 1 + np.searchsorted(np.cumsum(self.p_stimuli) / sum(self.p_stimuli), places)
        return pd.DataFrame(
            {
                "block": 1 + np.arange(self.n_trials) // self.n_block_trials,
                "stimulus": stimuli,
                "offset": self.offset,
                "answer": np.where(stimuli == 1, *self.choices),
            }
        )

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        shares = np.divide(self.p_stimuli, sum(self.p_stimuli))
        stimuli = 1 + rng.choice(N_STIMULI, 10_000, p=shares)
        return pd.DataFrame({"stimulus": stimuli, "offset": self.offset, "stimulus_seed": np.nan})

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        if "stimulus" not in table:
            return {}
        unknown = ~table["stimulus"].isin(range(1, N_STIMULI + 1))
        refuse_rows(table, "stimulus", unknown, f"it must be from 1 to {N_STIMULI}")
        return {"answer": np.where(table["stimulus"] == 1, *self.choices)}

    def timeline(self, trial: Trial) -> Sequence[Event]:
        @cache
        def greys() -> NDArray[np.floating]:
            samples = self._noise(stimulus_seed(trial))
            offset = recorded(trial, "offset", self.offset)
            samples[self._window, int(trial["stimulus"]) - 1] += offset
            means = samples.reshape(-1, round(self.update_s / SAMPLE_S), N_STIMULI).mean(axis=1)
            return (0.5 + _GREY_PER_UNIT * means).clip(0, 1)

        def render(start_s: float, channel: int, update: int) -> NDArray[np.floating]:
            return np.full((1, 1, 3), greys()[round(start_s / self.update_s) + update, channel])

        def shown(start_s: float) -> tuple[Any, ...]:
            places = _RING_DEG * 1j * np.exp(-2j * np.pi * np.arange(N_STIMULI) / N_STIMULI)
            patches = (
                Image(
                    partial(render, start_s, channel),
                    size_deg=(_PATCH_DEG, _PATCH_DEG),
                    position_deg=(place.real, place.imag),
                    period=self.update_s,
                )
                for channel, place in enumerate(places)
            )
            return (*patches, FIXATION)

        return [
            Event("noise", self.before_s, shown(0), trigger=self.triggers["noise"]),
            Event(
                "stimulus",
                self.stimulus_s,
                shown(self.before_s),
                trigger=self.triggers[f"stimulus-{int(trial['stimulus'])}"],
                opens_response=True,
                locks_eeg=True,
            ),
            Event("noise-after", self.after_s, shown(self.before_s + self.stimulus_s)),
            Event("respond", self.deadline_s, (FIXATION,), ends_on_response=True),
        ]

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Six channels in, and one output that rises to 1 after the first stimulus."""
        require_columns(trials.columns, ("stimulus",), "A network")
        samples = rng.standard_normal((len(trials), self._n_samples, N_STIMULI), np.float32)
        for row, seed in trials.stimulus_seeds().items():
            samples[row] = self._noise(seed)
        samples *= noise
        offsets = np.reshape(trials.columns.get("offset", self.offset), (-1, 1))
        samples[np.arange(len(trials)), self._window, trials["stimulus"].astype(int) - 1] += offsets
        n_steps = round(self._n_samples * SAMPLE_S / dt)
        inputs = samples if dt == SAMPLE_S else hold(samples, SAMPLE_S, dt=dt, n_steps=n_steps)
        opens = round((self.before_s + self.stimulus_s) / dt)
        targets = np.zeros((len(trials), n_steps, 1), np.float32)
        targets[trials["stimulus"] == 1, opens:] = 1
        return Encoding(inputs, targets, np.ones_like(targets), opens, round(self.before_s / dt))

    def decode(self, outputs: FloatArray, *, dt: float, threshold: float) -> Responses:
        """Go if the output's mean is above one half; its time is when it first gets there."""
        goes = outputs[..., 0].mean(axis=1) > 0.5
        times = self.stimulus_s + dt * (1 + (outputs[..., 0] > 0.5).argmax(axis=1))
        return Responses(np.where(goes, 0, 1), np.where(goes, times, np.nan))

    @property
    def _n_samples(self) -> int:
        return round((self.before_s + self.stimulus_s + self.after_s) / SAMPLE_S)

    @property
    def _window(self) -> slice:
        start = round(self.before_s / SAMPLE_S)
        return slice(start, start + round(self.stimulus_s / SAMPLE_S))

    def _noise(self, seed: int) -> FloatArray:
        return np.random.default_rng(seed).standard_normal((self._n_samples, N_STIMULI), np.float32)
