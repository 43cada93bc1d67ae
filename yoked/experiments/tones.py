"""Three tones, any of which may be a distractor: was the trial low or high?

The tones, their probabilities and the sessions follow Sheth, Collina, Kording, Cohen and Geffen.
Timing, blocks and practice are ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.declarations import setting
from yoked.core.encoding import Encoding, hold
from yoked.core.events import Event
from yoked.core.ranges import Range
from yoked.core.schedule import REPEATS_DESCRIPTION
from yoked.core.stimuli.marks import FIXATION, Text
from yoked.core.stimuli.sounds import Sound
from yoked.core.table import require_columns
from yoked.core.task import Axis, Task, require_design, verdict
from yoked.core.trials import Trial, Trials
from yoked.experiments.expectation_labels import (
    EXPECTATION_NOTE,
    LIKELY_MINUS_RARE,
    expectation_labels,
)
from yoked.stimuli.tones import tone_sequence
from yoked.stimuli.tuning import tuning_curves
from yoked.support.names import spelled_as

GRID_HZ = np.round(90 * 1.003 ** (40 * np.arange(30))).astype(int)
TONE_COLUMNS = ("tone_1_hz", "tone_2_hz", "tone_3_hz")
LOG_TONE_COLUMNS = ("tone_1_log_hz", "tone_2_log_hz", "tone_3_log_hz")
SESSION_TYPES = ("unbiased", "biased-low", "biased-high")
NETWORK_TONE_S = 0.1
NETWORK_DECISION_S = 0.2
NETWORK_NOISE_SD = 0.15
"""In log10 Hz, once for each tone."""


@dataclass(frozen=True)
class Tones(Task):
    """Categorise three tones as low or high, ignoring the distractors among them.

    >>> Tones().n_sessions, Tones(sessions=("unbiased",)).n_sessions
    (3, 1)
    """

    sessions: tuple[str, ...] = setting(
        SESSION_TYPES,
        "Each session's type. Alternate participants swap biased-low and biased-high.",
    )
    n_unbiased_trials: int = setting(600, "Trials in an unbiased session.")
    n_biased_trials: int = setting(800, "Trials in a biased session.")
    n_block_trials: int = setting(200, "Trials between breaks.")
    n_practice: int = setting(40, "Unbiased practice trials; the first quarter has no distractors.")
    p_likely: float = setting(0.7, "Share of the commoner category in a biased session.")
    p_distractor_tone: float = setting(0.3, "Chance that a tone is a distractor.")
    means_log_hz: tuple[float, float] = setting((2.55, 2.85), "Low and high mean, in log10 Hz.")
    sd_log_hz: float = setting(0.1, "SD of signal tones about their mean, in log10 Hz.")
    tone_s: float = setting(0.3, "Duration of a tone.")
    gap_s: float = setting(0.1, "Silence between tones.")
    ramp_s: float = setting(0.01, "Rise and fall of a tone.")
    deadline_s: float = setting(2.0, "Time to answer, from the end of the third tone.")
    feedback_s: float = setting(0.5, "Duration of the feedback.")
    pause_s: float = setting(0.5, "Pause after it.")
    p_repeated: float = setting(0.0, REPEATS_DESCRIPTION)

    choices = ("low", "high")
    keys = ("l", "h")
    n_cells = 2
    instructions = (
        "You will hear three tones. Most come from either a low or a high group, but some are "
        "random and tell you nothing. After the third tone, report which group it was."
    )
    stimulus_columns = (*TONE_COLUMNS, "p_low_trial")
    sample_columns = LOG_TONE_COLUMNS
    column_ranges: ClassVar = {
        **dict.fromkeys(TONE_COLUMNS, Range(20, 20_000, "Hz")),
        "p_low_trial": Range(0, 1),
    }
    conditions = ("expectation", "n_distractors", "session_type")
    column_labels: ClassVar = {"n_distractors": "Distractors"}
    column_notes: ClassVar = {
        "expectation": EXPECTATION_NOTE,
        "n_distractors": "How many of the three tones were random, and told nothing.",
        "session_type": "Whether low or high trials were the commoner in the session.",
    }
    contrast = LIKELY_MINUS_RARE
    anovas = ({"expectation": ("likely", "neutral", "rare"), "n_distractors": (0, 1, 2)},)
    prior = Axis("p_low_trial", "P(low)")
    psychometric = Axis("mean_log_hz", "Mean of the three tones (log10 Hz)")
    triggers: ClassVar = {"low": 21, "high": 22, "respond": 25, "feedback": 30}
    observers = ("probabilistic", "signal", "random-choice")
    sessions_differ = True
    power_observers = ("learning-probabilistic", "probabilistic")

    def __post_init__(self) -> None:
        sessions = tuple(spelled_as(SESSION_TYPES, name) for name in self.sessions)
        object.__setattr__(self, "sessions", sessions)
        counts = (self.n_unbiased_trials, self.n_biased_trials, self.n_block_trials)
        durations = (self.tone_s, self.ramp_s, self.deadline_s, self.feedback_s, self.pause_s)
        known_sessions = self.sessions and set(self.sessions) <= set(SESSION_TYPES)
        rules = {
            f"sessions must list some of {', '.join(SESSION_TYPES)}": known_sessions,
            "trial counts must be above 0": min(counts) > 0 and self.n_practice >= 0,
            "p_likely must be above 0.5 and at most 1": 0.5 < self.p_likely <= 1,
            "p_distractor_tone must be from 0 to 1": 0 <= self.p_distractor_tone <= 1,
            "means_log_hz must be low, then high": self.means_log_hz[0] < self.means_log_hz[1],
            "sd_log_hz must be above 0": self.sd_log_hz > 0,
            "durations must be above 0": min(durations) > 0 and self.gap_s >= 0,
        }
        require_design(self, rules)

    @property
    def n_sessions(self) -> int:
        return len(self.sessions)

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        kind = self.sessions[session - 1]
        if cell % 2 and {"biased-low", "biased-high"} <= set(self.sessions):
            kind = {"biased-low": "biased-high", "biased-high": "biased-low"}.get(kind, kind)
        p_low = {"biased-low": self.p_likely, "biased-high": round(1 - self.p_likely, 9)}
        n_trials = self.n_unbiased_trials if kind == "unbiased" else self.n_biased_trials
        practice = self._draw(rng, self.n_practice, 0.5, n_clean=self.n_practice // 4)
        main = self._draw(rng, n_trials, p_low.get(kind, 0.5))
        parts = [
            practice.assign(block=0, phase="practice"),
            main.assign(block=1 + np.arange(n_trials) // self.n_block_trials, phase="main"),
        ]
        return pd.concat(parts, ignore_index=True).assign(session_type=kind)

    def _draw(
        self, rng: np.random.Generator, n_trials: int, p_low: float, *, n_clean: int = 0
    ) -> pd.DataFrame:
        is_low = rng.permutation(n_trials) < round(p_low * n_trials)
        shape = (n_trials, len(TONE_COLUMNS))
        signals = rng.normal(np.where(is_low, *self.means_log_hz)[:, None], self.sd_log_hz, shape)
        nearest = np.abs(signals[..., None] - np.log10(GRID_HZ)).argmin(axis=-1)
        is_distractor = rng.random(shape) < self.p_distractor_tone
        is_distractor[:n_clean] = False
        tones = np.where(is_distractor, rng.choice(GRID_HZ, shape), GRID_HZ[nearest])
        return pd.DataFrame(tones, columns=TONE_COLUMNS).assign(
            n_distractors=is_distractor.sum(axis=1),
            p_low_trial=p_low,
            answer=np.where(is_low, *self.choices),
        )

    def timeline(self, trial: Trial) -> Sequence[Event]:
        frequencies = [trial[column] for column in TONE_COLUMNS]
        render = partial(
            tone_sequence, frequencies, tone_s=self.tone_s, gap_s=self.gap_s, ramp_s=self.ramp_s
        )
        return [
            Event(
                "tones",
                3 * self.tone_s + 2 * self.gap_s,
                (Sound(render), FIXATION),
                trigger=self.triggers[trial["answer"]],
                locks_eeg=True,
            ),
            Event(
                "respond",
                self.deadline_s,
                (Text("Low or high?"),),
                trigger=self.triggers["respond"],
                opens_response=True,
                ends_on_response=True,
            ),
        ]

    def feedback(self, trial: Trial, choice: str | None) -> Sequence[Event]:
        shown = (verdict(trial, choice),)
        return [
            Event("feedback", self.feedback_s, shown, trigger=self.triggers["feedback"]),
            Event("pause", self.pause_s, (FIXATION,)),
        ]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        derived: dict[str, Any] = expectation_labels(table, "p_low_trial", "low")
        if set(TONE_COLUMNS) <= set(table):
            log_hz = np.log10(table[list(TONE_COLUMNS)].to_numpy(float))
            derived |= zip(LOG_TONE_COLUMNS, log_hz.T, strict=True)
            derived["mean_log_hz"] = log_hz.mean(axis=1)
        return derived

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Twelve channels tuned to pitch hear the tones in turn, shortened, then silence."""
        require_columns(trials.columns, TONE_COLUMNS, "A network")
        tones = np.log10(np.column_stack([trials[column] for column in TONE_COLUMNS]))
        heard = rng.normal(tones, noise * NETWORK_NOISE_SD)
        channels = tuning_curves(heard, span=(1.8, 3.6), n_channels=12)
        opens = round(len(TONE_COLUMNS) * NETWORK_TONE_S / dt)
        inputs = hold(
            channels, NETWORK_TONE_S, dt=dt, n_steps=opens + round(NETWORK_DECISION_S / dt)
        )
        encoding = Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=opens)
        return replace(encoding, stimulus_step=0)
