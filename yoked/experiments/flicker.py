"""Flickering bars under changing probabilities.

Red and blue bars are redrawn at two rates. Briefly, some bars of one colour line up, and the
participant says whether they were horizontal or vertical. The rates, the 70/30 blocks and the
block-pair conditions follow Rungratsameetaweemana and colleagues; every other value is ours.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.adaptive.staircase import Staircase
from yoked.core.declarations import setting
from yoked.core.encoding import Encoding, FloatArray, hold
from yoked.core.events import Event
from yoked.core.ranges import Range
from yoked.core.schedule import REPEATS_DESCRIPTION
from yoked.core.stimuli.marks import FIXATION, Elements
from yoked.core.table import require_columns
from yoked.core.task import Axis, Contrast, Task, require_design, verdict
from yoked.core.trials import Trial, Trials, recorded, stimulus_seed
from yoked.experiments.expectation_labels import (
    EXPECTATION_NOTE,
    LIKELY_MINUS_RARE,
    expectation_labels,
)
from yoked.stimuli.bars import SEGMENT, BarField, vertical_energy
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.stored_fields import IF_ABSENT

COLORS = {"red": (1.0, 0.0, 0.0), "blue": (0.0, 0.0, 1.0)}
TARGET_DEG = {"horizontal": 0, "vertical": 90}
STAGES = ("noise", "target", "noise-after")
MIRROR = str.maketrans("HV", "VH")
MAINS_HZ = (50, 60)
N_EARLY = 20
"""Trials at the start of a block, while the block before still shapes expectations."""
NETWORK_LEAD_IN_S = 0.12
NETWORK_UPDATE_S = 0.01
"""An update of energy 1 delivers an input of 1 for this long."""
NETWORK_NOISE_SD = 1.8
"""Per update, in units of coherence: a network is then 79% right near a coherence of 0.5."""


@dataclass(frozen=True)
class Flicker(Task):
    """Report whether briefly aligned bars were horizontal or vertical.

    >>> Flicker(blocks="HVN").n_cells
    8
    """

    blocks: str = setting(
        "HHVNVVHNHVVNVHHN",
        "Each block's likely target: H, V, or N for neither. Mirrored for alternate participants.",
    )
    n_block_trials: int = setting(80, "Trials in each block.")
    p_likely: float = setting(0.7, "Share of the likely target in an H or V block.")
    n_practice: int = setting(12, "Practice trials, at the starting coherence.")
    n_staircase: int = setting(80, "Staircase trials. With 0, coherence stays as set.")
    coherence: float = setting(0.7, "Share of the target colour's bars that align, at the start.")
    coherence_step: float = setting(0.04, "Step of the 3-down-1-up staircase.")
    rates_hz: tuple[float, float] = setting(
        (33.33, 50.0), "Slow and fast update rates. Each must divide the screen's refresh rate."
    )
    noise_s: tuple[float, float] = setting(
        (1.02, 1.44), "Shortest and longest flicker before the target."
    )
    target_s: float = setting(0.84, "Duration of the target.")
    noise_after_s: float = setting(0.6, "Flicker after the target; its end is the deadline.")
    feedback_s: float = setting(0.3, "Duration of the feedback.")
    blank_s: tuple[float, float] = setting((0.7, 1.0), "Shortest and longest pause after it.")
    n_bars: int = setting(200, "Bars of each colour.")
    bar_deg: tuple[float, float] = setting((1.4, 0.18), "Length and width of a bar.")
    annulus_deg: tuple[float, float] = setting(
        (2.4, 22.0), "Inner and outer diameter of the field."
    )
    p_repeated: float = setting(0.0, REPEATS_DESCRIPTION)
    counterbalance_contexts: bool = dataclasses.field(
        default=True,
        metadata={
            "description": "Order of contexts varied between participants: so that a slow drift "
            "cannot pass for their effect. A study.toml without this line has one order.",
            IF_ABSENT: False,
        },
    )

    choices = ("horizontal", "vertical")
    keys = ("f", "j")
    instructions = (
        "Keep your eyes on the dot. Red and blue bars will flicker around it. For a moment, many "
        "bars of one colour will line up. Report whether they were horizontal or vertical, as "
        "quickly and accurately as you can."
    )
    stimulus_columns = ("target_deg", "flicker_hz", "coherence", "p_horizontal", "noise_s")
    column_ranges: ClassVar = {
        "target_deg": Range(0, 90, "deg"),
        "flicker_hz": Range(0.1, 1000, "Hz"),
        "coherence": Range(0, 1),
        "p_horizontal": Range(0, 1),
        "noise_s": Range(0, 60, "s"),
    }
    conditions = ("expectation", "context", "flicker_hz", "target_color")
    column_labels: ClassVar = {"flicker_hz": "Flicker (Hz)", "target_color": "Target colour"}
    column_notes: ClassVar = {
        "expectation": EXPECTATION_NOTE,
        "context": "Whether a block favoured the same answer as the block before (expected), the "
        "opposite one (unexpected), or neither answer (neutral). A biased block that came first, "
        "or after a neutral one, is training.",
        "flicker_hz": "How often the bars of the target's colour were redrawn.",
        "target_color": "The colour of the bars that lined up.",
    }
    contrast = LIKELY_MINUS_RARE
    eeg_contrast = Contrast("context", "unexpected", "expected")
    further_contrasts: ClassVar = {
        "context, whole blocks": Contrast("context", "expected", "unexpected"),
        f"context, first {N_EARLY} trials": Contrast("early_context", "expected", "unexpected"),
        "carry-over into neutral blocks": Contrast("carry_over", "was likely", "was rare"),
    }
    anovas = (
        {"expectation": ("likely", "neutral", "rare"), "flicker_hz": ()},
        {"context": ("expected", "neutral", "unexpected"), "flicker_hz": ()},
    )
    prior = Axis("p_horizontal", "P(horizontal)")
    psychometric = Axis("evidence", "Evidence for vertical (coherence x √updates)")
    triggers: ClassVar = {"flicker": 10, "horizontal": 21, "vertical": 22, "feedback": 30}
    observers = ("fixed-criterion", "learned-prior", "conservative-prior")
    power_observers = ("conservative-prior", "fixed-criterion")

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", self.blocks.strip().upper())
        known_blocks = self.blocks and set(self.blocks) <= set("HVN")
        slow, fast = self.rates_hz
        rules = {
            "blocks must be a run of the letters H, V and N": known_blocks,
            "n_block_trials and n_bars must be above 0": min(self.n_block_trials, self.n_bars) > 0,
            "trial counts cannot be negative": min(self.n_practice, self.n_staircase) >= 0,
            "p_likely must be above 0.5 and at most 1": 0.5 < self.p_likely <= 1,
            "coherence must be above 0 and at most 1": 0 < self.coherence <= 1,
            "coherence_step must lie between 0 and 1": 0 < self.coherence_step < 1,
            "rates_hz must be a slow and a faster rate": 0 < slow < fast < 500,
            "durations must be above 0": min(self.target_s, self.feedback_s, *self.blank_s) > 0,
            "noise_s must be a shortest and a longest time": 0 < self.noise_s[0] <= self.noise_s[1],
            "annulus_deg must be inner, then outer": 0 <= self.annulus_deg[0] < self.annulus_deg[1],
        }
        require_design(self, rules)
        for name in ("target_s", "noise_after_s", "noise_s"):
            n_cycles = np.divide(getattr(self, name), self.cycle_s)
            is_whole = np.allclose(n_cycles, np.maximum(np.round(n_cycles), 1), atol=0.01)
            rule = (
                f"{name} must be a multiple of {self.cycle_s:.6g} s, so that both colours update "
                "together when the target starts and ends"
            )
            require_design(self, {rule: is_whole})

    @property
    def n_cells(self) -> int:
        return 8 if self.counterbalance_contexts else 4

    @property
    def periods(self) -> list[Fraction]:
        """Seconds between updates, exactly: 33.33 Hz is read as every 3/100 s."""
        return [_period(rate) for rate in self.rates_hz]

    @property
    def cycle_s(self) -> float:
        """The time after which both colours update together again."""
        slow, fast = self.periods
        return math.lcm(slow.numerator, fast.numerator) / math.gcd(
            slow.denominator, fast.denominator
        )

    def key_map(self, cell: int) -> dict[str, str]:
        is_swapped = cell // 2 % 2
        return dict(zip(self.keys, self.choices[::-1] if is_swapped else self.choices, strict=True))

    def block_order(self, cell: int) -> str:
        """Return each block's likely target in a counterbalancing cell.

        Each pair of cells has expected and unexpected blocks in each other's places, and the next
        pair runs backwards, which moves the neutral ones. Cells 4 to 7 cross both with the
        mirroring and the keys.

        >>> [Flicker(blocks="HHVN").block_order(cell) for cell in range(4)]
        ['HHVN', 'VHHN', 'NVHH', 'NHHV']
        """
        is_mirrored, is_second_pair, is_late = (bool(cell >> bit & 1) for bit in range(3))
        order = self.blocks
        if self.counterbalance_contexts and is_second_pair != is_late:
            order = order[::-1]
        if self.counterbalance_contexts and is_mirrored != is_late:
            order = _with_contexts_exchanged(order)
        return order.translate(MIRROR) if is_mirrored else order

    def for_screen(self, refresh_hz: float) -> Mapping[str, Any]:
        """Take the nearest two rates that EEG can tell from hum and from each other's harmonics."""
        most = math.ceil(refresh_hz / self.rates_hz[0]) + 3
        holds = [n for n in range(1, most) if min(abs(refresh_hz / n - hz) for hz in MAINS_HZ) >= 1]
        pairs = [(slow, fast) for fast, slow in itertools.combinations(holds, 2) if slow % fast]
        asked = np.divide(refresh_hz, self.rates_hz)
        if np.allclose(asked, asked.round(), rtol=0.005):
            return {}
        slow, fast = min(pairs, key=lambda pair: np.square(np.log(pair / asked)).sum())
        cycle_s = math.lcm(slow, fast) / refresh_hz

        def in_cycles(seconds: float) -> float:
            return round(max(1, round(seconds / cycle_s)) * cycle_s, 4)

        return {
            "rates_hz": (round(refresh_hz / slow, 3), round(refresh_hz / fast, 3)),
            "noise_s": tuple(map(in_cycles, self.noise_s)),
            "target_s": in_cycles(self.target_s),
            "noise_after_s": in_cycles(self.noise_after_s),
        }

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        order = self.block_order(cell)
        warm_up = {"practice": self.n_practice, "staircase": self.n_staircase}
        blocks = [
            self._block(rng, n_trials, "N", previous="N").assign(block=0, phase=phase)
            for phase, n_trials in warm_up.items()
            if n_trials
        ]
        for number, (previous, likely) in enumerate(zip("N" + order, order, strict=False), 1):
            block = self._block(rng, self.n_block_trials, likely, previous=previous)
            blocks.append(block.assign(block=number, phase="main"))
        return pd.concat(blocks, ignore_index=True)

    def _block(
        self, rng: np.random.Generator, n_trials: int, likely: str, *, previous: str
    ) -> pd.DataFrame:
        p_horizontal = {"H": self.p_likely, "V": round(1 - self.p_likely, 9), "N": 0.5}[likely]
        order = rng.permutation(n_trials)
        # Dealing colour x rate in turn, before the shuffle, balances them within each target.
        variants = rng.permutation(4)[order % 4]
        answers = np.where(order < round(p_horizontal * n_trials), *self.choices)
        shortest, longest = (round(seconds / self.cycle_s) for seconds in self.noise_s)
        n_cycles = rng.integers(shortest, longest, n_trials, endpoint=True)
        return pd.DataFrame(
            {
                "target_deg": [TARGET_DEG[answer] for answer in answers],
                "target_color": np.array(list(COLORS))[variants // 2],
                "flicker_hz": np.array(self.rates_hz, float)[variants % 2],
                "coherence": self.coherence,
                "p_horizontal": p_horizontal,
                "context": _context(likely, previous),
                "previous_likely": {"H": "horizontal", "V": "vertical", "N": "neither"}[previous],
                "trial_in_block": np.arange(1, n_trials + 1),
                "noise_s": (n_cycles * self.cycle_s).round(9),
                "blank_s": rng.uniform(*self.blank_s, n_trials).round(2),
                "answer": answers,
            }
        )

    def adapt(self, staircase: Sequence[Trial], *, finished: bool) -> Mapping[str, Any]:
        limits = (1 / self.n_bars, 1.0)
        rule = Staircase("coherence", start=self.coherence, step=self.coherence_step, limits=limits)
        # The deadline is part of this task, so a late answer counts as a wrong one.
        track = rule.after(trial["choice"] == trial["answer"] for trial in staircase)
        has_settled = len(track.reversals) >= 2
        level = round(track.threshold() if finished and has_settled else track.level, 6)
        # Recorded as shown: a whole number of bars.
        return {"coherence": round(level * self.n_bars) / self.n_bars}

    def timeline(self, trial: Trial) -> Sequence[Event]:
        def shown(stage: str, duration: float) -> tuple[Elements, ...]:
            bars = (
                Elements(
                    field.place,
                    size_deg=self.bar_deg,
                    color=COLORS[color],
                    period=period,
                    match_luminance=True,
                )
                for color, (period, field) in self._fields(trial, stage, duration).items()
            )
            return (*bars, FIXATION)

        noise_s = recorded(trial, "noise_s", self.noise_s[0])
        return [
            Event("noise", noise_s, shown("noise", noise_s), trigger=self.triggers["flicker"]),
            Event(
                "target",
                self.target_s,
                shown("target", self.target_s),
                trigger=self.triggers[trial["answer"]],
                opens_response=True,
                locks_eeg=True,
            ),
            Event("noise-after", self.noise_after_s, shown("noise-after", self.noise_after_s)),
        ]

    def _fields(
        self, trial: Trial, stage: str, duration: float
    ) -> dict[str, tuple[float, BarField]]:
        """Return each colour's update period and bars during one stage of a trial."""
        target_is_fast = trial["flicker_hz"] > sum(self.rates_hz) / 2
        (slow, fast), fields = self.periods, {}
        for index, color in enumerate(COLORS):
            is_target = color == recorded(trial, "target_color", "red")
            period = float(fast if is_target == target_is_fast else slow)
            fields[color] = (
                period,
                BarField(
                    seed=(stimulus_seed(trial), STAGES.index(stage), index),
                    n_updates=round(duration / period),
                    n_bars=self.n_bars,
                    diameters_deg=self.annulus_deg,
                    coherence=trial["coherence"] if is_target and stage == "target" else 0.0,
                    aligned_deg=trial["target_deg"],
                ),
            )
        return fields

    def feedback(self, trial: Trial, choice: str | None) -> Sequence[Event]:
        shown = (verdict(trial, choice),)
        return [
            Event("feedback", self.feedback_s, shown, trigger=self.triggers["feedback"]),
            Event("blank", recorded(trial, "blank_s", self.blank_s[0]), (FIXATION,)),
        ]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        derived: dict[str, Any] = {}
        if "target_deg" in table:
            angles = table["target_deg"]
            refuse_rows(table, "target_deg", ~angles.isin([0, 90]), "it must be 0 or 90")
            if "answer" not in table:
                derived["answer"] = angles.map({deg: name for name, deg in TARGET_DEG.items()})
        elif "answer" in table:
            derived["target_deg"] = table["answer"].map(TARGET_DEG)
        table = table.assign(**derived)
        if {"target_deg", "coherence", "flicker_hz"} <= set(table):
            coherence, rate = table["coherence"], table["flicker_hz"]
            strength = coherence * np.sqrt((rate * self.target_s).round())
            derived["evidence"] = strength.where(table["target_deg"] == 90, -strength)
            derived["separation"] = 2 * strength
            derived["category_sd"] = 0.0
        derived |= _history_labels(table)
        return derived | expectation_labels(table, "p_horizontal", "horizontal")

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        trials = self._block(rng, 2000, "N", previous="N")
        return trials.assign(coherence=rng.uniform(0.1, 1, len(trials)), stimulus_seed=np.nan)

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """One channel a colour: the vertical energy of its bars, with fresh noise at each update.

        Every update delivers the same amount of input, so the faster colour delivers more in a
        second. The lead-in is cut to its last few updates, and the input ends with the target.
        """
        require_columns(trials.columns, ("target_deg", "coherence", "flicker_hz"), "A network")
        opens = math.ceil(NETWORK_LEAD_IN_S / self.cycle_s - 1e-6) * self.cycle_s
        n_steps = round((opens + self.target_s) / dt)
        inputs = np.zeros((len(trials), n_steps, len(COLORS)), np.float32)
        target_is_fast = trials["flicker_hz"] > sum(self.rates_hz) / 2
        target_is_blue = trials.columns.get("target_color", "red") == "blue"
        for is_fast, period in enumerate(map(float, self.periods)):
            is_target = target_is_fast == is_fast
            colors = (is_target == target_is_blue).astype(int)
            coherences = trials["coherence"] * is_target
            energy = self._energy(trials, colors, coherences, period, round(opens / period), rng)
            energy += noise * NETWORK_NOISE_SD * rng.standard_normal(energy.shape, np.float32)
            held = hold(energy * (NETWORK_UPDATE_S / period), period, dt=dt, n_steps=n_steps)
            inputs[np.arange(len(trials)), :, colors] = held
        return Encoding.of_choices(
            inputs, trials.answer_index, n_choices=2, opens=round(opens / dt)
        )

    def _energy(
        self,
        trials: Trials,
        colors: NDArray[np.intp],
        coherences: NDArray[np.float64],
        period: float,
        n_before: int,
        rng: np.random.Generator,
    ) -> FloatArray:
        """Return one field's energy at each update: of the very bars shown, if those are known."""
        n_during, angles = round(self.target_s / period), trials["target_deg"]
        aligned = np.outer(coherences, np.arange(n_before + n_during) >= n_before)
        scatter = np.sqrt((1 - aligned) / (2 * self.n_bars)) * rng.standard_normal(aligned.shape)
        energy = (np.where(angles == 90, 1, -1)[:, None] * aligned + scatter).astype(np.float32)
        lead_in_s = trials.columns.get("noise_s", np.full(len(trials), self.noise_s[0]))
        known = trials.stimulus_seeds()
        rows = np.fromiter(known, np.intp)
        before, during = both = np.zeros((2, len(rows)), SEGMENT)
        seeds = both["seed"]
        seeds[..., 0], seeds[..., 1], seeds[..., 2] = list(known.values()), [[0], [1]], colors[rows]
        before["first_update"] = np.fmax(np.round(lead_in_s[rows] / period) - n_before, 0)
        during["coherence"], during["aligned_deg"] = coherences[rows], angles[rows]
        energy[rows, :n_before] = vertical_energy(before, n_before, self.n_bars)
        energy[rows, n_before:] = vertical_energy(during, n_during, self.n_bars)
        return energy


def _history_labels(table: pd.DataFrame) -> dict[str, Any]:
    """Label the trials on which the block before can show: early ones, and neutral ones."""
    labels = {}
    if {"context", "trial_in_block"} <= set(table):
        is_early = as_numbers(table, "trial_in_block") <= N_EARLY
        labels["early_context"] = table["context"].where(is_early, "later")
    if {"context", "previous_likely", "answer"} <= set(table):
        previous = table["previous_likely"]
        carries = (table["context"] == "neutral") & previous.isin(list(TARGET_DEG))
        was = np.where(table["answer"] == previous, "was likely", "was rare")
        labels["carry_over"] = np.where(carries & table["answer"].notna(), was, "neither")
    return labels


def _with_contexts_exchanged(order: str) -> str:
    """Make expected blocks unexpected, and the reverse. An order that lacks either is kept."""
    if not {"expected", "unexpected"} <= set(map(_context, order[1:], order)):
        return order
    return "N".join(
        "".join(likely.translate(MIRROR) if i % 2 else likely for i, likely in enumerate(run))
        for run in order.split("N")
    )


def _context(likely: str, previous: str) -> str:
    """Label a block by how its likely target follows on from the block before."""
    if likely == "N":
        return "neutral"
    if previous == "N":
        return "training"
    return "expected" if likely == previous else "unexpected"


@cache
def _period(rate_hz: float) -> Fraction:
    return Fraction(1 / rate_hz).limit_denominator(500)
