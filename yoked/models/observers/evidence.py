"""What observers of signed evidence share: ranges that suit its unit, and a check of its sign."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from yoked.core.observer import Observer
from yoked.core.trials import Trials
from yoked.models.observers.trends import PLAIN_Z, trend_z

Kind = TypeVar("Kind", bound=Observer)
ANY_SIZE = 1e12
"""The upper bound of a parameter whose unit is not known until the task is."""
_REVERSED = "the choices go against the evidence"
REMEDIES = {
    _REVERSED: "Evidence must be positive towards the task's second choice. Check its sign, and "
    "whether the choices were swapped in those sessions."
}


class EvidenceScale(NamedTuple):
    """A parameter whose unit is that of the evidence, to some power."""

    name: str
    power: int
    plausible: tuple[float, float]
    """For evidence with an RMS of 1."""
    bounds: tuple[float, float]
    """For evidence with an RMS from 2 to 20. They widen by a power of ten for any other."""

    def for_design(self, observer: Kind, example: Trials) -> Kind:
        """Suit the parameter's ranges to the design's evidence, except those that a user chose."""
        return self._scaled(observer, _rms_evidence(example))

    def for_data(self, observer: Kind, example: Trials, trials: Trials) -> Kind:
        """Suit them to the data, if the design has no evidence or has it in another unit."""
        designed, found = _rms_evidence(example), _rms_evidence(trials)
        if not found or designed / 5 < found < designed * 5:
            return observer
        return self._scaled(observer, found)

    def _scaled(self, observer: Kind, size: float) -> Kind:
        declared, value = observer.parameters()[self.name], getattr(observer, self.name)
        lowest, highest = declared.bounds
        is_open = type(observer).parameters()[self.name].bounds[1] == ANY_SIZE
        if is_open and "bounds" not in declared.chosen:
            factor = 10.0 ** (self.power * math.floor(math.log10(size / 2))) if size else 1
            ends = [*self.bounds, *(float(f"{factor * end:g}") for end in self.bounds), value]
            if "plausible" in declared.chosen:
                ends += declared.plausible
            lowest, highest = min(ends), max(ends)
        plausible = declared.plausible
        if size and "plausible" not in declared.chosen:
            rounded = [float(f"{end * size**self.power:.2g}") for end in self.plausible]
            low, high = np.clip(rounded, lowest, highest).tolist()
            plausible = (low, high) if low < high else plausible
        return observer.redeclaring(
            self.name, bounds=(lowest, highest), plausible=plausible, chosen=declared.chosen
        )


def suited(
    observer: Kind, name: str, bounds: tuple[float, float], plausible: tuple[float, float]
) -> Kind:
    """Give a parameter these ranges, except any that a user chose. The bounds keep its value."""
    declared = observer.parameters()[name]
    if "plausible" in declared.chosen:
        plausible = declared.plausible
    if "bounds" in declared.chosen:
        bounds = declared.bounds
    else:
        ends = (*bounds, *plausible, getattr(observer, name))
        bounds = (min(ends), max(ends))
    low, high = np.clip(plausible, *bounds).tolist()
    plausible = (low, high) if low < high else bounds
    return observer.redeclaring(name, bounds=bounds, plausible=plausible, chosen=declared.chosen)


def reversed_evidence(session: Trials) -> str:
    """Name the fault if the second choice plainly grows rarer as the evidence for it grows."""
    z = trend_z(session, "evidence", session.choice_index, session.scored)
    return _REVERSED if z < -PLAIN_Z else ""


def _rms_evidence(trials: Trials) -> float:
    """Return 0 where there is none."""
    if "evidence" not in trials or trials["evidence"].dtype.kind not in "fiu":
        return 0.0
    known = trials["evidence"][np.isfinite(trials["evidence"])].astype(float)
    return math.sqrt(np.mean(known**2)) if len(known) else 0.0
