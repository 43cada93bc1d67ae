"""``yoked power``: the power of a study's own design, before it has any data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from yoked.analysis.planning.assumptions import Assumptions, assuming, single_values
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap
from yoked.core.observer import Observer
from yoked.steps.step import Step
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.study.inputs import Input
from yoked.study.observers import observer_names, study_observers
from yoked.support.errors import YokedError
from yoked.support.files import replacing_folder
from yoked.support.seeds import derive_seed
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    from yoked.analysis.planning import power_grid, power_section
    from yoked.report.page import Section


class Power(Step[None]):
    """The power of the contrasts of behaviour."""

    name = command = "power"
    rests_on = ("[fit]", Input.OWN_OBSERVERS)
    writes = ("power",)
    needs_trials = False


class EegPower(Step[None]):
    """The power of the EEG contrast."""

    name = "eeg-power"
    command = "power --eeg"
    rests_on = ("[eeg]",)
    writes = ("eeg-power",)
    needs_trials = False


class Written(NamedTuple):
    """A page that was written, and what it found."""

    page: Path
    findings: list[str]


def power_study(
    study: Study,
    *,
    model: str | None = None,
    null: str | None = None,
    assumptions: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `power` on the study's contrasts of behaviour, and write ``results/power``.

    `model` and `null` name observers, by default the task's `power_observers`.
    """
    from yoked.analysis.planning.power import power, require_contrast
    from yoked.analysis.planning.power_section import assumed_of_behaviour

    require_contrast(study.task)
    usual_model, usual_null = study.task.power_observers or (None, None)
    model, null = model or usual_model, null or usual_null
    if not model:
        raise YokedError(
            "Name the observer that shows the effect with --model. Choose from: "
            f"{', '.join(each.name for each in observers_to_simulate(study, None))}."
        )
    chosen = [study_observers(study, [name])[0] for name in (model, null) if name]
    observers = assuming([set_up(each, study.task) for each in chosen], assumptions or {})
    result = power(
        study.task,
        observers[0],
        null=observers[1] if null else None,
        seed=derive_seed(study.settings.seed, "power"),
        jobs=cached_jobs(study, jobs),
        **options,
    )
    return _write(study, "power", "Power", result, assumed_of_behaviour(study.task, observers))


def eeg_power_study(
    study: Study, *, assumptions: Assumptions | None = None, jobs: JobMap | int = 1, **options: Any
) -> Written:
    """Run `eeg_power` on the study's planned EEG contrast, and write ``results/eeg-power``."""
    from yoked.analysis.planning.eeg_power import eeg_power
    from yoked.analysis.planning.power_section import assumed_of_eeg

    values, seed = single_values(assumptions or {}), derive_seed(study.settings.seed, "eeg power")
    task, settings, jobs = study.task, study.settings.eeg, cached_jobs(study, jobs)
    result = eeg_power(task, values, settings=settings, seed=seed, jobs=jobs, **options)
    assumed = assumed_of_eeg(task, settings, values)
    return _write(study, "eeg-power", "EEG power analysis", result, assumed)


def observers_to_simulate(study: Study, names: Sequence[str] | None) -> list[Observer]:
    """Return `study_observers`, of which there must be at least one."""
    if observers := study_observers(study, names):
        return observers
    raise YokedError(
        f"'{study.task.name}' has no observers of its own. Name one with --model: "
        f"{', '.join(observer_names(study))}."
    )


def write_planning_page(
    study: Study,
    folder: str,
    title: str,
    tables: Mapping[str, pd.DataFrame],
    sections: Sequence["Section"],
) -> Written:
    """Replace a folder of results whole, since an earlier run may have had other options."""
    from yoked.report.page import write_page

    out = study.results / folder
    with updating(study), replacing_folder(out) as scratch:
        for name, table in tables.items():
            write_tsv(table, scratch / f"{name}.tsv")
        page = write_page(
            scratch / "report.html",
            title=f"{title}: {study.settings.name}",
            provenance=f"Virtual participants did this study's design of '{study.task.name}'.",
            simulated=True,
            sections=sections,
            figures=scratch / "figures",
        )
    return Written(out / page.name, [str(each) for s in sections for each in s.findings])


def _write(
    study: Study,
    folder: str,
    title: str,
    result: "power_grid.Power",
    assumed: "power_section.Assumed",
) -> Written:
    from yoked.analysis.planning.power_section import sections

    tables = {"power": result.table, "assumptions": assumed.values}
    return write_planning_page(study, folder, title, tables, sections(result, assumed))
