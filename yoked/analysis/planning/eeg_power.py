"""The power of a task's planned EEG tests, from simulated single-trial measures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.planning.power_grid import Grid, Power, estimate_power
from yoked.core.jobs import JobMap
from yoked.core.labels import level_labels
from yoked.core.table import is_included, require_columns
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.eeg.alignment.timing import eeg_contrast, is_surprising
from yoked.eeg.measures.definitions import Measure
from yoked.eeg.session import plans_correct_trials
from yoked.eeg.settings import DEFAULTS, EegSettings
from yoked.eeg.simulation.power_model import (
    EFFECT_SD,
    POWER_MODELS,
    THETA,
    PotentialModel,
    PowerModel,
)
from yoked.support.errors import YokedError
from yoked.support.names import look_up

P_REJECTED = 0.1
P_ERROR = 0.2
TRIAL_SD_UV = 10.0
_LARGEST = 30
_N_RUNS = 20

_Model = PowerModel | PotentialModel


@dataclass(frozen=True)
class Recorded:
    """A virtual participant in whom each planned measure is taken."""

    measures: tuple[Measure, ...]
    models: Mapping[str, _Model]
    p_lost: Mapping[str, float]
    """The share of trials lost to artefacts and, where errors are left out, to those."""
    model = None

    @classmethod
    def assuming(cls, task: Task, settings: EegSettings, changes: Mapping[str, float]) -> Self:
        """Take the usual assumptions with some changed, by names such as ``alpha.effect_db``."""
        planned = [each for each in settings.for_task(task).measured.values() if each.planned]
        measures = tuple(each for each in planned if each.side_column or eeg_contrast(task))
        if not measures:
            lacks = "declares no contrast" if planned else "has no planned EEG measure"
            raise YokedError(f"'{task.name}' {lacks}, so it has no test to plan for.")
        p_lost = {"p_rejected": P_REJECTED}
        if plans_correct_trials(task, settings):
            p_lost["p_error"] = P_ERROR
        usual = {each.name: _usual_model(each, changes) for each in measures}
        values = cls(measures, usual, p_lost).assumptions()
        for name in changes:
            look_up("assumption", name, values)
        values |= changes
        for name, value in values.items():
            _check_assumption(name, value)
        models = {
            name: type(model)(*(values[f"{name}.{field}"] for field in asdict(model)))
            for name, model in usual.items()
        }
        return cls(measures, models, {name: values[name] for name in p_lost})

    def assumptions(self) -> dict[str, float]:
        """Return every assumed value by name."""
        return {
            f"{name}.{field}": value
            for name, model in self.models.items()
            for field, value in asdict(model).items()
        } | dict(self.p_lost)

    def without_effects(self) -> Self:
        """Return the same participant with a mean effect of zero."""
        # Either kind of model has its mean effect first.
        models = {name: type(each)(0.0, *astuple(each)[1:]) for name, each in self.models.items()}
        return replace(self, models=models)

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        """Return the planned effect in each measure, in its own unit."""
        kept = [session.take(is_included(session.columns)) for session in sessions]
        blocks = np.concatenate([s["block"] * len(kept) + i for i, s in enumerate(kept)])
        return {each.name: self._runs(task, each, kept, blocks, rng) for each in self.measures}

    def _runs(
        self,
        task: Task,
        measure: Measure,
        sessions: list[Trials],
        blocks: np.ndarray,
        rng: np.random.Generator,
    ) -> NDArray[np.float64]:
        model, contrast = self.models[measure.name], eeg_contrast(task)
        p_lost = self.p_lost["p_rejected"]
        column = measure.side_column or (contrast.column if contrast else "")
        require_columns(sessions[0].columns, [column], f"The test of {measure.name}")
        labels = np.concatenate([session[column] for session in sessions])
        if measure.side_column:
            # Each trial is measured twice: on its opposite side of the head, and on its own.
            has_side = measure.is_left(pd.DataFrame({column: labels})).notna().to_numpy()
            blocks, n_copies = np.tile(blocks[has_side], 2), 2
            affected = is_level = np.repeat([True, False], has_side.sum())
            is_versus = ~is_level
        else:
            assert contrast
            labels, n_copies = level_labels(pd.Series(labels)).to_numpy(), 1
            is_level, is_versus = labels == contrast.level, labels == contrast.versus
            affected = is_surprising(task, to_table([Trials({column: labels})]))
            p_lost += (1 - p_lost) * self.p_lost.get("p_error", 0)
        effects = []
        for _ in range(_N_RUNS):
            clean = np.tile(rng.random(len(blocks) // n_copies) >= p_lost, n_copies)
            values = model.draw(affected, blocks, rng)
            effects.append(model.difference(values, is_level & clean, is_versus & clean))
        return np.array(effects)


def _usual_model(measure: Measure, changes: Mapping[str, float]) -> _Model:
    if measure.effect is None and measure.name in POWER_MODELS:
        return POWER_MODELS[measure.name]
    name = f"{measure.name}.effect_{measure.suffix}"
    effect = changes.get(name, measure.effect)
    if effect is None:
        raise YokedError(
            f"How large is the effect in {measure.name}? Give its effect, in {measure.unit}, under "
            f"[eeg.measures.{measure.name}], or assume one with --set {name}=SIZE."
        )
    if measure.unit == "dB":
        return replace(POWER_MODELS.get(measure.name, THETA), effect_db=effect)
    # The spread follows the stated effect, so that assuming no effect still lets people differ.
    return PotentialModel(effect, EFFECT_SD * abs(measure.effect or effect), 0.0, TRIAL_SD_UV)


def _check_assumption(name: str, value: float) -> None:
    if name.startswith("p_") and "." not in name:
        if not 0 <= value < 1:
            raise YokedError(f"{name} must be from 0 to below 1, not {value}.")
        return
    field = name.partition(".")[2]
    least = 0 if "_sd_" in field else -_LARGEST
    if not least <= value <= _LARGEST:
        raise YokedError(f"{name} must be from {least} to {_LARGEST}, not {value}.")
    if field.startswith("trial_sd") and value == 0:
        raise YokedError(f"{name} must be above 0.")


def eeg_power(
    task: Task,
    assumptions: Mapping[str, float] | None = None,
    *,
    settings: EegSettings = DEFAULTS,
    n_participants: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    n_virtual: int | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Power:
    """Estimate the power and false-positive rate of the planned test of each EEG measure.

    Under the null the mean effect is zero, while people still differ in theirs and power still
    wanders from block to block. The options are those of `power`.

    Parameters
    ----------
    task
        The design, with its planned contrast.
    assumptions
        Values to change: for a band such as ``alpha``, the `effect_db` and its SD between people,
        `effect_sd_db`, and the SDs between blocks and trials, `block_sd_db` and `trial_sd_db`. A
        potential has the same in ``_uv``. `p_rejected` is the share of trials lost to artefacts,
        and `p_error` that of errors, where the contrast takes correct trials.
    settings
        Any measures besides the task's, and the trials that the contrast takes.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> result = eeg_power(Orientation(), {"alpha.effect_db": -0.5}, n_participants=4, n_virtual=8)
    >>> result.table["contrast"].unique().tolist()
    ['alpha', 'theta']
    """
    recorded = Recorded.assuming(task, settings, assumptions or {})
    grid = Grid.of(
        n_participants=n_participants, n_trials=n_trials, alpha=alpha, n_virtual=n_virtual
    )
    affected, unaffected = (
        [each] * grid.pool_size for each in (recorded, recorded.without_effects())
    )
    return estimate_power(task, affected, unaffected, grid, seed=seed, jobs=jobs)
