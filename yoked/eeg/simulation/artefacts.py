"""All that goes wrong in a simulated recording."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array
from yoked.eeg.simulation.head import Head
from yoked.eeg.simulation.signals import TimeAxis, add_source
from yoked.support.seeds import derive_rng

_EYES = np.array([0.0, 1.0, -0.3])
_BLINK_S = (0, 0.08, 0.3)
"""The lids shut faster than they open, which is what gives a blink its power at theta."""
_MUSCLES = ((-1.0, 0.1, -0.3), (1.0, 0.1, -0.3))
_REGION_CHANNELS = ("P1", "P2", "FC1", "FC2")
_OTHER_CHANNELS = ("C5", "C6", "CP5", "CP6", "F5", "F6", "P7", "P8")


@dataclass(frozen=True)
class Artefacts:
    """How much of each artefact there is. Each has its own random draws."""

    blinks_per_minute: float = 15
    blink_uv: float = 150
    """Their mean size at the forehead."""
    p_locked_blink: float = 0.3
    """The chance of a blink just after the target, on surprising trials only."""
    drift_uv: float = 40
    muscle_uv: float = 10
    mains_uv: float = 2.5
    mains_hz: float = 60
    pops_per_minute: float = 0.5
    """Jumps of one electrode, large enough to cost a trial."""
    n_bad_channels: int = 2
    """The first lies inside a region."""
    p_lost_trigger: float = 0.01
    p_spurious_trigger: float = 0.005

    def add_to(
        self, data_uv: Array, head: Head, axis: TimeAxis, locked_s: Array, seed: int
    ) -> list[str]:
        """Add the artefacts to the EEG and, in the last row, the EOG. Return the bad channels."""
        minutes, end_s, n_eeg = axis.times_s[-1] / 60, axis.times_s[-1], len(head.channels)

        rng = derive_rng(seed, "blinks")
        locked_s = locked_s[rng.random(len(locked_s)) < self.p_locked_blink]
        starts = np.append(
            rng.uniform(0, end_s, round(self.blinks_per_minute * minutes)),
            locked_s + rng.uniform(0.2, 0.4, len(locked_s)),
        )
        blinks = np.zeros(axis.n_samples)
        heights = self.blink_uv * rng.uniform(2 / 3, 4 / 3, len(starts))
        for start, height in zip(starts, heights, strict=True):
            span = axis.between(start, start + _BLINK_S[-1])
            closure = np.interp(axis.times_s[span] - start, _BLINK_S, [0, 1, 0])
            blinks[span] += height * np.sin(np.pi / 2 * closure) ** 2
        add_source(data_uv, np.append(head.near(_EYES, falloff_rad=0.9), -1.2), blinks)

        rng = derive_rng(seed, "muscle")
        for direction in _MUSCLES if self.muscle_uv else ():
            starts = rng.uniform(0, end_s, round(2 * minutes))
            tension = axis.bumps(
                starts, starts + rng.uniform(0.5, 3, len(starts)), self.muscle_uv, 0.2
            )
            crackle = axis.noise(np.minimum(axis.frequencies_hz / 30, 1) ** 2, 1, rng)[0]
            add_source(data_uv, head.near(np.array(direction), falloff_rad=0.25), tension * crackle)

        rng = derive_rng(seed, "mains")
        if self.mains_uv and self.mains_hz < axis.rate_hz / 2:
            hum = np.sin(2 * np.pi * self.mains_hz * axis.times_s + 3 * axis.slow(20, rng))
            add_source(data_uv, self.mains_uv * rng.uniform(0.4, 1.6, len(data_uv)), hum)

        rng = derive_rng(seed, "drift")
        for channel in data_uv if self.drift_uv else ():
            channel += self.drift_uv * axis.slow(30, rng)

        rng = derive_rng(seed, "pops")
        for start in rng.uniform(0, end_s, round(self.pops_per_minute * minutes)):
            span = axis.between(start, start + 2)
            data_uv[rng.integers(n_eeg), span] += 300 * np.exp((start - axis.times_s[span]) / 0.15)

        rng = derive_rng(seed, "bad channels")
        candidates = [rng.choice(_REGION_CHANNELS), *rng.permutation(_OTHER_CHANNELS)]
        bad = candidates[: self.n_bad_channels]
        for name in bad:
            noise = axis.noise(np.maximum(axis.frequencies_hz, 2) ** -0.5, 1, rng)[0]
            data_uv[head.channels.index(name)] += 70 * noise
        return [str(name) for name in bad]

    def corrupt(self, triggers: pd.DataFrame, seed: int) -> pd.DataFrame:
        """Lose some triggers, and add others at random times with codes that are in use."""
        rng, n_sent = derive_rng(seed, "triggers"), len(triggers)
        lost = rng.choice(n_sent, int(self.p_lost_trigger * n_sent), replace=False)
        spurious = triggers.sample(int(self.p_spurious_trigger * n_sent), random_state=rng)
        spurious = spurious.assign(time_s=rng.uniform(0, triggers["time_s"].max(), len(spurious)))
        arrived = pd.concat([triggers.drop(triggers.index[lost]), spurious])
        return arrived.sort_values("time_s", ignore_index=True)


NO_ARTEFACTS = Artefacts(
    blinks_per_minute=0,
    p_locked_blink=0,
    drift_uv=0,
    muscle_uv=0,
    mains_uv=0,
    pops_per_minute=0,
    n_bad_channels=0,
    p_lost_trigger=0,
    p_spurious_trigger=0,
)
