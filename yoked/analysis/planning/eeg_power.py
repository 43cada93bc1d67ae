"""The power of a task's planned EEG contrast, from simulated single-trial power."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from yoked.analysis.planning.power_grid import Grid, Power, estimate_power
from yoked.core.jobs import JobMap
from yoked.core.table import is_included, require_columns
from yoked.core.task import Task
from yoked.core.trials import Trials, to_table
from yoked.eeg.alignment.timing import eeg_contrast, is_surprising
from yoked.eeg.group.statistics import contrast_db
from yoked.eeg.simulation.power_model import POWER_MODELS, PowerModel
from yoked.support.errors import YokedError
from yoked.support.names import look_up
from yoked.support.settings import Settings, validate

P_REJECTED = 0.1
_N_RUNS = 20


class _Band(Settings):
    effect_db: float = Field(ge=-30, le=30)
    effect_sd_db: float = Field(ge=0, le=30)
    block_sd_db: float = Field(ge=0, le=30)
    trial_sd_db: float = Field(gt=0, le=30)


@dataclass(frozen=True)
class Recorded:
    """A virtual participant whose power in each band is measured."""

    bands: Mapping[str, PowerModel]
    p_rejected: float
    model = None

    @classmethod
    def assuming(cls, changes: Mapping[str, float]) -> Self:
        """Take the usual assumptions with some changed, by names such as ``alpha.effect_db``."""
        values = cls(POWER_MODELS, P_REJECTED).assumptions()
        for name in changes:
            look_up("assumption", name, values)
        values |= changes
        if not 0 <= values["p_rejected"] < 1:
            raise YokedError(f"p_rejected must be from 0 to below 1, not {values['p_rejected']}.")
        bands = {}
        for band in POWER_MODELS:
            own = {name: values[f"{band}.{name}"] for name in _Band.model_fields}
            bands[band] = PowerModel(**validate(_Band, own, band).model_dump())
        return cls(bands, values["p_rejected"])

    def assumptions(self) -> dict[str, float]:
        """Return every assumed value by name."""
        return {
            f"{band}.{name}": getattr(model, name)
            for band, model in self.bands.items()
            for name in _Band.model_fields
        } | {"p_rejected": self.p_rejected}

    def differences(
        self, task: Task, sessions: list[Trials], rng: np.random.Generator
    ) -> Mapping[str, NDArray[np.float64]]:
        """Return the planned contrast in each band, in dB."""
        contrast = eeg_contrast(task)
        assert contrast
        require_columns(sessions[0].columns, [contrast.column], f"The contrast of '{task.name}'")
        kept = [session.take(is_included(session.columns)) for session in sessions]
        labels = np.concatenate([session[contrast.column] for session in kept]).astype(str)
        is_level, is_versus = labels == str(contrast.level), labels == str(contrast.versus)
        affected = is_surprising(task, to_table([Trials({contrast.column: labels})]))
        blocks = np.concatenate([s["block"] * len(kept) + i for i, s in enumerate(kept)])

        def run(model: PowerModel) -> float:
            clean = rng.random(len(labels)) >= self.p_rejected
            power = model.draw(affected, blocks, rng)
            return contrast_db(power, is_level & clean, is_versus & clean)

        return {
            band: np.array([run(model) for _ in range(_N_RUNS)])
            for band, model in self.bands.items()
        }


def eeg_power(
    task: Task,
    assumptions: Mapping[str, float] | None = None,
    *,
    n_participants: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    n_virtual: int | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> Power:
    """Estimate the power and false-positive rate of the planned EEG contrast in each band.

    Under the null the mean effect is zero, while people still differ in theirs and power still
    wanders from block to block. The options are those of `power`.

    Parameters
    ----------
    task
        The design, with its planned contrast.
    assumptions
        Values to change: for ``alpha`` or ``theta``, the `effect_db` and its SD between people,
        `effect_sd_db`, and the SDs between blocks and trials, `block_sd_db` and `trial_sd_db`;
        and `p_rejected`, the share of trials lost to artefacts.

    Examples
    --------
    >>> from yoked.experiments import Orientation
    >>> result = eeg_power(Orientation(), {"alpha.effect_db": -0.5}, n_participants=4, n_virtual=8)
    >>> result.table["contrast"].unique().tolist()
    ['alpha', 'theta']
    """
    if eeg_contrast(task) is None:
        raise YokedError(f"'{task.name}' declares no contrast, so it has no test to plan for.")
    grid = Grid.of(
        n_participants=n_participants, n_trials=n_trials, alpha=alpha, n_virtual=n_virtual
    )
    changes = dict(assumptions or {})
    no_effect = {f"{band}.effect_db": 0.0 for band in POWER_MODELS}
    affected = [Recorded.assuming(changes)] * grid.pool_size
    unaffected = [Recorded.assuming(changes | no_effect)] * grid.pool_size
    return estimate_power(task, affected, unaffected, grid, seed=seed, jobs=jobs)
