"""Mixture models of reports on a circle: the target, a guess, or another item by mistake."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from scipy.special import i0e, i1e

from yoked.core.declarations import parameter
from yoked.core.observer import Observer
from yoked.core.responses.kind import Density, Floats
from yoked.core.responses.reports import Circular
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.support.errors import YokedError

_FEWEST_GUESSES = 0.001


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
        items, shares, p_guess = self._components(trials)
        radians = 2 * np.pi / _period(trials)

        def density(report: Floats) -> Floats:
            total = np.zeros(np.shape(report))
            for item, share in zip(items, shares, strict=True):
                total += share * np.exp(self.kappa * (np.cos((report - item) * radians) - 1))
            return (total / i0e(self.kappa) + p_guess) / (2 * np.pi)

        return density

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        items, shares, _ = self._components(trials)
        n_trials, period = len(trials), _period(trials)
        recalled = items + rng.vonmises(0, self.kappa, n_trials) * period / (2 * np.pi)
        options = np.vstack([recalled, rng.uniform(0, period, n_trials)])
        chosen = (rng.random(n_trials) >= shares.cumsum(axis=0)).sum(axis=0)
        return Responses.of(report_deg=options[chosen, np.arange(n_trials)] % period)

    def for_task(self, task: Task) -> Self:
        """Keep fits from ruling out guesses, or one held-out guess could decide a comparison."""
        if "bounds" in self.parameters()["p_guess"].chosen:
            return self
        return self.redeclaring("p_guess", bounds=(_FEWEST_GUESSES, 1))

    def quantities(self) -> Mapping[str, float]:
        """Give the circular SD of the noise, with the period taken as 360 degrees."""
        length = i1e(self.kappa) / i0e(self.kappa)
        return {"sd_deg": math.degrees(math.sqrt(-2 * math.log(length)))}

    def check_fits(self, task: Task, trials: Trials) -> None:
        super().check_fits(task, trials)
        if not isinstance(task.responses["report_deg"], Circular):
            raise YokedError(f"'{self.name}' needs report_deg to be a yk.Circular response.")
        if not np.isfinite(trials["target_deg"]).all():
            raise YokedError(f"'{self.name}' needs target_deg on every trial.")

    def _components(self, trials: Trials) -> tuple[Floats, Floats, float]:
        """Return the items and the chance of each, as (items, trials), and that of a guess."""
        return trials["target_deg"][None], np.full((1, len(trials)), 1 - self.p_guess), self.p_guess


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

    def _components(self, trials: Trials) -> tuple[Floats, Floats, float]:
        others = _others(trials)
        is_shown = np.isfinite(others)
        n_others = is_shown.sum(axis=0)
        total = max(self.p_guess + self.p_swap, 1)
        p_guess, p_swap = self.p_guess / total, self.p_swap / total * (n_others > 0)
        items = np.vstack([trials["target_deg"], np.nan_to_num(others)])
        p_target = np.maximum(1 - p_guess - p_swap, 0)
        shares = np.vstack([p_target, is_shown * p_swap / np.maximum(n_others, 1)])
        return items, shares, p_guess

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


def _period(trials: Trials) -> float:
    return cast(Circular, trials.responses["report_deg"]).period


def _others(trials: Trials) -> Floats:
    """Return the items that were not asked for, as (items, trials)."""
    names = [name for name in trials.columns if re.fullmatch(r"other_\d+_deg", name)]
    try:
        return np.array([trials[name] for name in names], float)
    except ValueError:
        raise YokedError(f"{', '.join(names)} must hold degrees, or be blank.") from None
