"""Mixture models of reports on a circle: the target, a guess, or another item by mistake."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import i0e, i1e

from yoked.core.declarations import parameter
from yoked.core.observer import Observer
from yoked.core.responses.kind import Density, Floats
from yoked.core.responses.reports import Circular
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError


@dataclass(frozen=True)
class Mixture(Observer):
    """Reports the target with von Mises noise, or else guesses (Zhang and Luck, 2008).

    >>> round(Mixture(kappa=11.07).quantities()["sd_deg"], 1)
    17.6
    """

    fitted_to = "report_deg"
    requires = ("target_deg",)
    kappa: float = parameter(
        10.0, bounds=(0.2, 1000), plausible=(4, 25), description="concentration round the item"
    )
    p_guess: float = parameter(
        0.15, bounds=(0, 1), plausible=(0.02, 0.5), description="share of trials that are guesses"
    )

    def predict(self, trials: Trials) -> Density:
        def density(report: Floats) -> Floats:
            recalled = self._around(trials, trials["target_deg"], report)
            return (1 - self.p_guess) * recalled + self.p_guess / (2 * np.pi)

        return density

    def quantities(self) -> Mapping[str, float]:
        """Give the circular SD of the noise, with the period taken as 360 degrees."""
        length = i1e(self.kappa) / i0e(self.kappa)
        return {"sd_deg": math.degrees(math.sqrt(-2 * math.log(length)))}

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if not isinstance(task.responses["report_deg"], Circular):
            raise YokedError(f"'{self.name}' needs report_deg to be a yk.Circular response.")

    def _around(self, trials: Trials, item: Floats, report: Floats) -> Floats:
        """Return the von Mises density per radian, with the period as the whole circle."""
        angle = (report - item) * (2 * np.pi / getattr(trials.responses["report_deg"], "period"))  # noqa: B009
        return np.exp(self.kappa * (np.cos(angle) - 1)) / (2 * np.pi * i0e(self.kappa))


@dataclass(frozen=True)
class Swap(Mixture):
    """Reports the target, another of the items, or a guess (Bays, Catalao and Husain, 2009).

    The other items are in `other_1_deg`, `other_2_deg` and so on, blank beyond the set size. A
    trial with none has no swaps. Shares that add up to more than 1 are scaled down to do so.
    """

    requires = ("target_deg", "other_1_deg")  # type: ignore[assignment]
    p_swap: float = parameter(
        0.1,
        bounds=(0, 1),
        plausible=(0.02, 0.3),
        description="share of trials on which another item is reported",
    )

    def predict(self, trials: Trials) -> Density:
        others = _others(trials)
        is_shown = np.isfinite(others)
        n_others = is_shown.sum(axis=0)
        total = max(self.p_guess + self.p_swap, 1)
        p_guess, p_swap = self.p_guess / total, self.p_swap / total * (n_others > 0)
        items = np.vstack([trials["target_deg"], np.nan_to_num(others)])
        p_target = np.maximum(1 - p_guess - p_swap, 0)
        shares = np.vstack([p_target, is_shown * p_swap / np.maximum(n_others, 1)])

        def density(report: Floats) -> Floats:
            total = np.full(np.shape(report), p_guess / (2 * np.pi))
            for item, share in zip(items, shares, strict=True):
                total += share * self._around(trials, item, report)
            return total

        return density

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if "set_size" not in trials:
            return
        n_others = np.isfinite(_others(trials)).sum(axis=0)
        differs = np.isfinite(trials["set_size"]) & (n_others != trials["set_size"] - 1)
        if differs.any():
            row = differs.argmax()
            raise YokedError(
                f"'{self.name}' needs every other item, in other_1_deg, other_2_deg and so on, but "
                f"a trial with a set_size of {trials['set_size'][row]:g} has {n_others[row]}."
            )


def _others(trials: Trials) -> Floats:
    """Return the items that were not asked for, as (items, trials)."""
    names = [name for name in trials.columns if re.fullmatch(r"other_\d+_deg", name)]
    try:
        return np.array([trials[name] for name in names], float)
    except ValueError:
        raise YokedError(f"{', '.join(names)} must hold degrees, or be blank.") from None
