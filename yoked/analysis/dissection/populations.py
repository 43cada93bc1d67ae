"""Populations: units that fluctuate together, what they signal, and their input weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.dissection.communities import find_modules
from yoked.analysis.dissection.probe import Probe
from yoked.analysis.dissection.similarity import (
    NO_MODULE,
    centred_rows,
    correlations,
    cosines,
    module_test,
    unit_rows,
)
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Array, Labels, Outcome, against, shuffles

SILENT_SD = 1e-3
_N_ROTATIONS = 20
_MOST_CHANNELS_ROTATED = 100


def activity_modules(
    fluctuations: FloatArray, rng: np.random.Generator
) -> tuple[Labels, float, Array]:
    """Return the modules of activity (trials, steps, units), their Q, and the correlations."""
    by_unit = fluctuations.reshape(-1, fluctuations.shape[2]).T
    is_active = by_unit.std(axis=1) >= SILENT_SD
    correlation = correlations(by_unit * is_active[:, None])
    modules = np.full(len(by_unit), NO_MODULE)
    if not is_active.any():
        return modules, 0.0, correlation
    modules[is_active], q = find_modules(correlation[np.ix_(is_active, is_active)], rng)
    return modules, q, correlation


def sign_sectors(weights: NDArray[np.floating]) -> Labels:
    """Give one label to units whose weights have the same signs.

    >>> sign_sectors(np.array([[1.0, 2.0], [-1.0, 2.0], [3.0, 0.5]]))
    array([1, 0, 1])
    """
    return np.unique(weights > 0, axis=0, return_inverse=True)[1].ravel()


def collapse_test(summaries: pd.DataFrame, rng: np.random.Generator) -> Outcome:
    """Test whether networks with more input channels have fewer modules for each sign sector.

    `summaries` has a row a network, as `Dissection.summary` does. The statistic is minus the
    correlation of the two.
    """
    table = summaries.reindex(columns=["n_channels", "n_modules", "n_sectors"]).dropna()
    channels, modules, sectors = table.to_numpy(float).T
    if len(set(channels)) < 2 or len(set(modules / sectors)) < 2:
        return Outcome(untestable="it needs modular networks with different numbers of inputs")
    inputs, shares = unit_rows(centred_rows(np.array([channels, modules / sectors])))
    return against(-inputs @ shares, -inputs[shuffles(len(inputs), rng)] @ shares)


@dataclass(frozen=True, eq=False)
class Populations:
    """A network's modules. Silent units have none, and NaN for whatever needs activity."""

    modules: Labels
    modularity: float
    correlation: Array
    held_out: Outcome
    """Whether modules found in half of the trials are correlated in the other half."""
    selectivity: Array
    """Each unit's correlation with the evidence for each choice; shape (units, choices)."""
    weights: FloatArray
    """From the stimulus channels."""
    drive: Array
    """The input weights along each choice's axis; shape (units, choices)."""

    @classmethod
    def of(
        cls, dynamics: Dynamics, probe: Probe, states: FloatArray, rng: np.random.Generator
    ) -> Self:
        """Find them in the recorded states."""
        rates = dynamics.rates(states[:, probe.during_stimulus])
        # The time course that all trials share would swamp the correlations.
        fluctuations = rates - rates.mean(axis=0)
        modules, modularity, correlation = activity_modules(fluctuations, rng)
        first, second = (
            fluctuations[half] for half in np.array_split(rng.permutation(len(rates)), 2)
        )
        held_out_correlation = correlations(second.reshape(-1, len(modules)).T)
        held_out = module_test(held_out_correlation, activity_modules(first, rng)[0], rng)
        evidence = probe.evidence[:, probe.recorded_steps[probe.during_stimulus]]
        units, signals = (
            np.nan_to_num(unit_rows(centred_rows(each.reshape(-1, each.shape[2]).T)))
            for each in (fluctuations, evidence)
        )
        selectivity = np.where((modules == NO_MODULE)[:, None], np.nan, units @ signals.T)
        weights = dynamics.input_weights
        drive = weights @ np.nan_to_num(unit_rows(probe.input_axes)).T
        stimulus_weights = weights[:, probe.stimulus_channels]
        return cls(modules, modularity, correlation, held_out, selectivity, stimulus_weights, drive)

    @cached_property
    def is_active(self) -> NDArray[np.bool_]:
        """Which units vary from trial to trial."""
        return self.modules != NO_MODULE

    @cached_property
    def sides(self) -> Labels:
        """The choice whose evidence drives each unit most, by its input weights alone."""
        return self.drive.argmax(axis=1)

    @cached_property
    def module_selectivity(self) -> Array:
        """The mean over each module's units; shape (modules, choices)."""
        means = [self.selectivity[self.modules == m].mean(0) for m in range(self.modules.max() + 1)]
        return np.reshape(means, (-1, self.selectivity.shape[1]))

    def module_for(self, choice: int) -> NDArray[np.bool_]:
        """Mark the largest module that prefers a choice. It may have no units."""
        preferring = np.flatnonzero(self.module_selectivity.argmax(axis=1) == choice)
        return np.isin(self.modules, preferring[:1])

    def similarities(self) -> dict[str, Array]:
        """Return, by name, ways in which two units can be alike."""
        labels = {
            "selectivity": np.nan_to_num(self.selectivity).argmax(axis=1),
            "sign sector": sign_sectors(self.weights),
            "input side": self.sides,
        }
        alike = {name: (each == each[:, None]).astype(float) for name, each in labels.items()}
        return alike | {"input direction": cosines(self.weights)}

    def summary(self, rng: np.random.Generator) -> dict[str, float]:
        """Say how many modules there are, and how well selectivity and weights predict them."""
        from sklearn.metrics import adjusted_rand_score  # slow to import

        kept = self.is_active
        modules, weights = self.modules[kept], self.weights[kept]
        selectivity = self.selectivity[kept]
        counts = {
            "n_units": len(kept),
            "n_active": len(modules),
            "n_modules": len(self.module_selectivity),
            "modularity": self.modularity,
            "n_channels": self.weights.shape[1],
        }
        if len(self.module_selectivity) < 2:
            return counts
        sectors, preferred = sign_sectors(weights), self.module_selectivity.argmax(axis=1)
        pairs = zip(self.drive[kept].T, selectivity.T, strict=True)
        measures = {
            "n_sectors": sectors.max() + 1,
            "ari_selectivity": adjusted_rand_score(modules, selectivity.argmax(axis=1)),
            "ari_sectors": adjusted_rand_score(modules, sectors),
            "p_same_side": np.mean(preferred[modules] == self.sides[kept]),
            "r_drive": np.mean([correlations(np.array(pair))[0, 1] for pair in pairs]),
        }
        if 2 <= (n_channels := weights.shape[1]) <= _MOST_CHANNELS_ROTATED:
            rotations = np.linalg.qr(rng.normal(size=(_N_ROTATIONS, n_channels, n_channels))).Q
            rotated = [
                adjusted_rand_score(modules, sign_sectors(weights @ rotation))
                for rotation in rotations
            ]
            measures["ari_rotated"] = np.mean(rotated)
        return counts | measures
