"""The decoders' errors in the paper's experiment, and as one thing at a time is varied."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from yoked.analysis.ring.decoding import decode
from yoked.analysis.ring.result import Decoding
from yoked.core.jobs import Record
from yoked.models.double_ring import DoubleRing
from yoked.replications.claims import Request
from yoked.stimuli.hill import Hill
from yoked.support.seeds import derive_rng, derive_seed


@dataclass(frozen=True)
class Condition:
    """One setting of the experiment."""

    speed_deg: float = float(np.degrees(0.02))
    noise_sd: float = Hill.noise_sd
    gain: float = DoubleRing.gain
    told_share: float = 1.0
    """The speed that the decoders are told, over the true one."""
    shuffled: Literal["steps", "positions"] | None = None
    """For a control: the stimulus jumps about, or its positions do not match the activity."""

    def decoding(self, seed: int) -> Decoding:
        """Simulate 20 trials of 100 steps, and decode them."""
        hill, told = Hill(noise_sd=self.noise_sd), self.told_share * self.speed_deg
        activity, positions = hill.moving(self.speed_deg, seed=seed)
        if self.shuffled:
            order = derive_rng(seed, "shuffle").permutation(activity.shape[1])
            if self.shuffled == "steps":
                activity, positions = activity[:, order], positions[:, order]
            else:
                positions = np.roll(positions, 1, axis=0)
        return decode(activity, told, positions_deg=positions, hill=hill, ring=_ring(self.gain))


@cache
def _ring(gain: float) -> DoubleRing:
    """Shared, since each ring calibrates its speed once."""
    return DoubleRing(gain=gain)


USUAL = Condition()
SWEEPS = {
    "speed_deg": tuple(np.degrees([0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14]).tolist()),
    "noise_sd": (0.1, 0.25, 0.5, 0.75, 1.0, 1.5),
    "gain": (0.01, 0.02, 0.05, 0.1, 0.3, 1.0),
    "told_share": (0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.2),
}


@dataclass(frozen=True)
class Results:
    """Everything measured."""

    n_repeats: int
    example: Decoding
    """The first repeat."""
    sweeps: pd.DataFrame
    """A row for each sweep, value, repeat and decoder."""
    shuffled: dict[str, pd.DataFrame]
    """The errors in each control, of shape (repeats, decoders)."""

    def at(self, sweep: str, value: float, column: str = "error_deg") -> pd.DataFrame:
        """Return one condition's errors, of shape (repeats, decoders)."""
        rows = self.sweeps[(self.sweeps["sweep"] == sweep) & (self.sweeps["value"] == value)]
        return rows.pivot(index="repeat", columns="decoder", values=column)

    def usual(self, column: str = "error_deg") -> pd.DataFrame:
        """Return the errors in the paper's experiment."""
        return self.at("gain", USUAL.gain, column)


def run(request: Request) -> Results:
    """Measure every condition, with the same noise in each."""
    seeds = [derive_seed(request.seed, "hills", n) for n in range(2 if request.quick else 10)]
    points = [(sweep, value) for sweep, values in SWEEPS.items() for value in values]
    items = [(replace(USUAL, **{sweep: value}), seeds) for sweep, value in points]
    records = request.jobs(_measure, items, label="Decoding")
    tables = [
        pd.DataFrame(record).assign(sweep=sweep, value=value)
        for (sweep, value), record in zip(points, records, strict=True)
    ]
    controls = [Condition(shuffled="steps"), Condition(shuffled="positions")]
    records = request.jobs(_measure, [(each, seeds) for each in controls], label="Controls")
    shuffled = {
        str(each.shuffled): pd.DataFrame(record).pivot(
            index="repeat", columns="decoder", values="error_deg"
        )
        for each, record in zip(controls, records, strict=True)
    }
    sweeps = pd.concat(tables, ignore_index=True)
    return Results(len(seeds), USUAL.decoding(seeds[0]), sweeps, shuffled)


def _measure(item: tuple[Condition, list[int]]) -> Record:
    condition, seeds = item
    tables = [condition.decoding(seed).errors.assign(repeat=n) for n, seed in enumerate(seeds, 1)]
    table = pd.concat(tables).drop(columns=["low", "high"])
    return {str(name): column.tolist() for name, column in table.items()}
