"""Two or more noisy streams of numbers: which had the larger mean?

This is the perceptual decision task of Tanner and colleagues, "Discrete boundaries between neural
populations in recurrent neural networks", with the coherences and timing of NeuroGym's version. The
display for people is ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.declarations import setting
from yoked.core.encoding import Encoding, FloatArray, hold
from yoked.core.events import Event
from yoked.core.ranges import Range
from yoked.core.schedule import REPEATS_DESCRIPTION, block_columns
from yoked.core.stimuli.kind import Placement
from yoked.core.stimuli.marks import FIXATION, Elements, Text
from yoked.core.table import require_columns
from yoked.core.task import Axis, Task, require_design
from yoked.core.trials import Trial, Trials, stimulus_seed
from yoked.support.columns import refuse_rows

MOST_STREAMS = 8
_SPACING_DEG, _BAR_DEG, _DEG_PER_UNIT = 2.0, (1.2, 0.15), 8.0


@dataclass(frozen=True)
class Streams(Task):
    """Bars side by side jump up and down: say which was highest on average.

    The target stream's mean is ``0.5 + coherence / 2``, and every other's ``0.5 - coherence / 2``.

    >>> Streams(n_streams=3).choices
    ('stream-1', 'stream-2', 'stream-3')
    """

    n_streams: int = setting(2, f"Streams to choose among: from 2 to {MOST_STREAMS}.")
    coherences: tuple[float, ...] = setting(
        (0.0, 0.064, 0.128, 0.256, 0.512), "By how much the target's mean exceeds the others'."
    )
    noise_sd: float = setting(0.1, "SD of each sample about its stream's mean.")
    n_samples: int = setting(20, "Samples in each stream.")
    fewest_training_samples: int = setting(5, "Fewest samples in a network's training.")
    sample_s: float = setting(0.1, "Duration of a sample: whole frames.")
    n_trials: int = setting(300, "Trials in the session.")
    n_block_trials: int = setting(100, "Trials between breaks.")
    n_practice: int = setting(10, "Practice trials, at the highest coherence.")
    fixation_s: float = setting(0.5, "Fixation before the streams.")
    deadline_s: float = setting(2.0, "Time to answer, once they have ended.")
    p_repeated: float = setting(0.0, REPEATS_DESCRIPTION)

    instructions = (
        "Keep your eyes on the dot. Bars will jump up and down beside it. When they stop, say "
        "which was highest on average. The streams are numbered from the left."
    )
    stimulus_columns = ("target", "coherence")
    column_ranges: ClassVar = {"coherence": Range(0, 1)}
    conditions = ("coherence",)
    column_notes: ClassVar = {"coherence": "By how much the target's mean exceeded the others'."}
    psychometric = Axis("evidence", "Coherence (with two streams, positive towards the second)")
    triggers: ClassVar = {"respond": 30} | {f"stream-{n + 1}": 21 + n for n in range(MOST_STREAMS)}
    observers = ("psychometric",)

    def __post_init__(self) -> None:
        levels, counts = self.coherences, (self.n_trials, self.n_block_trials)
        are_coherences = any(levels) and all(0 <= level <= 1 for level in levels)
        rules = {
            f"n_streams must be from 2 to {MOST_STREAMS}": 2 <= self.n_streams <= MOST_STREAMS,
            "coherences must be from 0 to 1, and not all 0": are_coherences,
            "noise_sd and n_practice cannot be negative": min(self.noise_sd, self.n_practice) >= 0,
            "n_samples must be from fewest_training_samples to 1000": (
                1 <= self.fewest_training_samples <= self.n_samples <= 1000
            ),
            "trial counts must be above 0": min(counts) > 0,
            "durations must be above 0": min(self.sample_s, self.fixation_s, self.deadline_s) > 0,
        }
        require_design(self, rules)

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(f"stream-{n + 1}" for n in range(self.n_streams))

    @property
    def keys(self) -> tuple[str, ...]:
        return ("f", "j") if self.n_streams == 2 else tuple("12345678"[: self.n_streams])

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        n_cells = self.n_streams * len(self.coherences)
        cells = rng.permutation(np.resize(rng.permutation(n_cells), self.n_trials))
        levels, targets = np.divmod(cells, self.n_streams)
        targets = np.concatenate([rng.integers(self.n_streams, size=self.n_practice), targets])
        return pd.DataFrame(
            {
                **block_columns(len(targets), self.n_practice, self.n_block_trials),
                "target": 1 + targets,
                "coherence": np.concatenate(
                    [[max(self.coherences)] * self.n_practice, np.take(self.coherences, levels)]
                ),
                "answer": np.take(self.choices, targets),
            }
        )

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        n_trials, lengths = 10_000, (self.fewest_training_samples, self.n_samples)
        return pd.DataFrame(
            {
                "target": 1 + rng.integers(self.n_streams, size=n_trials),
                "coherence": rng.choice(self.coherences, n_trials),
                "training_samples": rng.integers(*lengths, size=n_trials, endpoint=True),
                "stimulus_seed": np.nan,
            }
        )

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        if "target" not in table:
            return {}
        unknown = ~table["target"].isin(range(1, self.n_streams + 1))
        refuse_rows(table, "target", unknown, f"it must be from 1 to {self.n_streams}")
        derived = {"answer": np.take(self.choices, table["target"].to_numpy(int) - 1)}
        if "coherence" in table:
            coherence = table["coherence"]
            is_negative = (table["target"] == 1) & (self.n_streams == 2)
            derived["evidence"] = np.where(is_negative, 0 - coherence, coherence)
        return derived

    def timeline(self, trial: Trial) -> Sequence[Event]:
        @cache
        def heights() -> FloatArray:
            is_target = 1 + np.arange(self.n_streams) == trial["target"]
            noise = self.noise_sd * self._noise(stimulus_seed(trial))
            return _DEG_PER_UNIT * (noise + (is_target - 0.5) * trial["coherence"])

        def place(update: int) -> Placement:
            across = _SPACING_DEG * (np.arange(self.n_streams) - (self.n_streams - 1) / 2)
            return Placement(np.column_stack([across, heights()[update]]), np.zeros(self.n_streams))

        return [
            Event("fixation", self.fixation_s, (FIXATION,)),
            Event(
                "streams",
                self.n_samples * self.sample_s,
                (Elements(place, size_deg=_BAR_DEG, period=self.sample_s), FIXATION),
                trigger=self.triggers[trial["answer"]],
                locks_eeg=True,
            ),
            Event(
                "respond",
                self.deadline_s,
                (Text("Which was highest?"),),
                trigger=self.triggers["respond"],
                opens_response=True,
                ends_on_response=True,
            ),
        ]

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Fixation, then a channel a stream. All fall to 0 for a sample, to ask for the answer."""
        require_columns(trials.columns, self.stimulus_columns, "A network")
        n_trials, targets = len(trials), trials["target"].astype(np.intp) - 1
        samples = rng.standard_normal((n_trials, self.n_samples, self.n_streams), np.float32)
        for row, seed in trials.stimulus_seeds().items():
            samples[row] = self._noise(seed)
        samples *= noise * self.noise_sd
        is_target = np.arange(self.n_streams) == targets[:, None]
        means = (0.5 + (is_target - 0.5) * trials["coherence"][:, None]).astype(np.float32)
        lengths = trials.columns.get("training_samples", np.full(n_trials, self.n_samples))
        inputs = np.zeros((n_trials, self.n_samples + 2, 1 + self.n_streams), np.float32)
        inputs[..., 0] = is_fixating = np.arange(self.n_samples + 2) <= lengths[:, None]
        for stream in range(self.n_streams):  # far faster than broadcasting over so short an axis
            values = samples[..., stream] + means[:, stream, None]
            inputs[:, 1:-1, 1 + stream] = values * is_fixating[:, 1:-1]
        onset, opens = (round(n * self.sample_s / dt) for n in (1, self.n_samples + 1))
        if dt != self.sample_s:
            inputs = hold(inputs, self.sample_s, dt=dt, n_steps=opens + max(onset, 1))
        n_padding = opens - np.round((lengths + 1) * self.sample_s / dt).astype(np.intp)
        steps = np.arange(inputs.shape[1]) + n_padding[:, None]
        wanted = np.dstack([(steps >= opens) & each[:, None] for each in is_target.T])
        mask = np.dstack([steps < inputs.shape[1]] * self.n_streams)
        parts = (inputs, wanted.astype(np.float32), mask.astype(np.float32))
        return Encoding(*parts, opens, onset, n_padding=n_padding if n_padding.any() else None)

    def _noise(self, seed: int) -> FloatArray:
        shape = (self.n_samples, self.n_streams)
        return np.random.default_rng(seed).standard_normal(shape, np.float32)
