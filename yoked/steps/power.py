"""Recovery and power for a study's own design, before it has any data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from yoked.analysis.behaviour.scores import PLANNED, named_contrasts
from yoked.analysis.planning import power_section as power_page
from yoked.analysis.planning import recovery_section as recovery_page
from yoked.analysis.planning.eeg_power import Recorded, eeg_power
from yoked.analysis.planning.power import power
from yoked.analysis.planning.power_grid import Power as PowerResult
from yoked.analysis.planning.recovery import recover
from yoked.core.jobs import JobMap
from yoked.core.observer import Observer
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.report.page import Section, TableBlock, write_page
from yoked.steps.step import Step
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.study.inputs import Input
from yoked.study.observers import study_observers
from yoked.support.errors import YokedError
from yoked.support.files import replacing_folder
from yoked.support.names import unknown_name
from yoked.support.seeds import derive_seed
from yoked.support.tsv import write_tsv

Assumptions = Mapping[str, float | tuple[float, float]]
"""For a parameter, one value for everybody, or a range to draw from."""


class Written(NamedTuple):
    """A page that was written, and what it found."""

    page: Path
    findings: list[str]


def recover_study(
    study: Study,
    *,
    models: Sequence[str] | None = None,
    assumptions: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `recover` with the observers as the study fits them, and write ``results/recovery``."""
    observers = _assuming(_some_observers(study, models), assumptions or {})
    recovery = recover(
        study.task,
        observers,
        n_starts=study.settings.fit.n_starts,
        seed=derive_seed(study.settings.seed, "recover"),
        jobs=cached_jobs(study, jobs),
        **options,
    )
    tables = {
        "estimates": recovery.estimates,
        "parameters": recovery.parameters(),
        "selections": recovery.selections,
        "models": recovery_page.model_table(recovery),
    }
    text = (
        f"{recovery.selections['participant'].nunique():,} participants were simulated from each "
        f"observer, for {recovery.n_trials:,} trials each. Correlations depend on how widely "
        "the parameters were drawn, and real people follow no observer exactly."
    )
    ranges = TableBlock(
        _ranges(observers), "Each participant's values are drawn evenly from these."
    )
    sections = [*recovery_page.sections(recovery), Section("Assumptions", [text, ranges])]
    return _write(study, "recovery", "Recovery", tables, sections)


def power_study(
    study: Study,
    *,
    model: str | None = None,
    null: str | None = None,
    assumptions: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `power` on the study's contrasts of accuracy, and write ``results/power``.

    `model` and `null` name observers, by default the task's `power_observers`.
    """
    task = study.task
    usual_model, usual_null = task.power_observers or (None, None)
    if not (model := model or usual_model):
        raise YokedError(
            "Name the observer that shows the effect with --model. Choose from: "
            f"{', '.join(each.name for each in _some_observers(study, None))}."
        )
    names = [model, *filter(None, [null or usual_null])]
    chosen = [study_observers(study, [name])[0] for name in names]
    observer, *unaffected = observers = _assuming(chosen, assumptions or {})
    result = power(
        task,
        observer,
        null=unaffected[0] if unaffected else None,
        seed=derive_seed(study.settings.seed, "power"),
        jobs=cached_jobs(study, jobs),
        **options,
    )
    compared = "; ".join(f"{name}: {each}" for name, each in named_contrasts(task).items())
    text = (
        f"Accuracy is compared ({compared}). With the effect, participants are '{observer.name}'. "
    )
    text += (
        f"With none, they are '{unaffected[0].name}'."
        if unaffected
        else "No observer without the effect was named, so the null is the same differences "
        "shifted to a mean of zero. That checks the test, but cannot reveal a confounded design."
    )
    assumed = power_page.Assumed(text, _ranges(observers), " percentage points", 100, (PLANNED,))
    return _write_power(study, "power", "Power", result, assumed)


def eeg_power_study(
    study: Study, *, assumptions: Assumptions | None = None, jobs: JobMap | int = 1, **options: Any
) -> Written:
    """Run `eeg_power` on the study's planned EEG contrast, and write ``results/eeg-power``."""
    values = {name: v for name, v in (assumptions or {}).items() if not isinstance(v, tuple)}
    for name in (assumptions or {}).keys() - values.keys():
        raise YokedError(f"{name} takes one value, not a range.")
    seed = derive_seed(study.settings.seed, "eeg power")
    result = eeg_power(study.task, values, seed=seed, jobs=cached_jobs(study, jobs), **options)
    recorded = Recorded.assuming(values)
    text = (
        f"Each band's power is compared, {eeg_contrast(study.task)}, in simulated single trials. "
        "With no effect, its mean is zero, but people still differ and power still wanders from "
        "block to block. The default sizes are those of yoked's simulated recordings, not of "
        "people: set your own from a pilot, or from the smallest effect that would matter."
    )
    table = pd.DataFrame(recorded.assumptions().items(), columns=["Name", "Value"])
    assumed = power_page.Assumed(text, table, " dB", 1, tuple(recorded.bands))
    return _write_power(study, "eeg-power", "EEG power analysis", result, assumed)


def _some_observers(study: Study, names: Sequence[str] | None) -> list[Observer]:
    if observers := study_observers(study, names):
        return observers
    raise YokedError(f"'{study.task.name}' has no observers of its own. Name one with --model.")


def _assuming(observers: Sequence[Observer], assumptions: Assumptions) -> list[Observer]:
    """Apply each assumption to every observer that has its parameter."""
    known = dict.fromkeys(name for observer in observers for name in observer.parameters())
    for name, value in assumptions.items():
        if name not in known:
            raise unknown_name("parameter", name, known)
        observers = [_with(o, name, value) if name in o.parameters() else o for o in observers]
    return list(observers)


def _with(observer: Observer, name: str, value: float | tuple[float, float]) -> Observer:
    if not isinstance(value, tuple):
        return observer.fixing(**{name: value})
    low, high = observer.parameters()[name].bounds
    if not low <= value[0] < value[1] <= high:
        raise YokedError(
            f"The range of {name} must run upwards within {low:g} to {high:g}, not from "
            f"{value[0]:g} to {value[1]:g}."
        )
    return observer.redeclaring(name, plausible=value, free=True)


def _ranges(observers: Sequence[Observer]) -> pd.DataFrame:
    rows = [
        (
            observer.name,
            name,
            "{:g} to {:g}".format(*each.plausible) if each.free else f"{getattr(observer, name):g}",
            each.unit,
        )
        for observer in observers
        for name, each in observer.parameters().items()
    ]
    return pd.DataFrame(rows, columns=["Observer", "Parameter", "Values", "Unit"])


def _write_power(
    study: Study, folder: str, title: str, result: PowerResult, assumed: power_page.Assumed
) -> Written:
    tables = {"power": result.table, "assumptions": assumed.values}
    return _write(study, folder, title, tables, power_page.sections(result, assumed))


def _write(
    study: Study,
    folder: str,
    title: str,
    tables: Mapping[str, pd.DataFrame],
    sections: Sequence[Section],
) -> Written:
    out = study.results / folder
    # Replaced whole, since an earlier run may have had other options.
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
    return Written(out / page.name, [each for section in sections for each in section.findings])


class Power(Step[Any]):
    """The power of the contrasts of accuracy."""

    name = command = "power"
    rests_on = ("[fit]", Input.OWN_OBSERVERS)
    writes = ("power",)
    needs_trials = False


class EegPower(Step[Any]):
    """The power of the EEG contrast."""

    name = "eeg-power"
    command = "power --eeg"
    writes = ("eeg-power",)
    needs_trials = False
