"""Fitting a study's observers, as its ``[fit]`` table asks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from yoked.analysis.fitting.by_design import fit_by_design
from yoked.analysis.fitting.maximum_likelihood import Fits, fit
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY
from yoked.study.cohort import Cohort
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.support.errors import YokedError
from yoked.support.names import look_up, spelled_as, unknown_name
from yoked.support.tsv import read_tsv, write_tsv

FITS_FILE = "fits.tsv"


def study_observers(study: Study, names: Sequence[str] | None = None) -> list[Observer]:
    """Return observers with the study's free, fixed, shared and lapse settings applied.

    By default they are the study's `models` or, if that is unset, the task's and the study's own.
    """
    usual = study.settings.fit.models
    if usual is None:
        usual = (*study.task.observers, *study.catalog.local_observers)
    known = study.catalog.observers
    wanted = list(dict.fromkeys(spelled_as(known, name) for name in names or usual))
    # Settings are checked against the usual observers too, so that --model does not trip over them.
    observers = {}
    for name in dict.fromkeys([*wanted, *(spelled_as(known, name) for name in usual)]):
        observer = study.catalog.observer(name).for_task(study.task)
        observers[name] = observer.with_lapses() if study.settings.fit.lapses else observer
    try:
        _apply_settings(study, observers)
    except YokedError as error:
        raise YokedError(f"{study.root / SETTINGS_FILE}, under [fit]: {error}") from error
    return [observers[name] for name in wanted]


def observers_to_fit(cohort: Cohort, models: Sequence[str] | None) -> list[Observer]:
    """Return `study_observers`, of which there must be at least one."""
    if observers := study_observers(cohort.study, models):
        return observers
    raise YokedError(
        f"'{cohort.task.name}' has no observers to fit. Name some with --model, or as models "
        f"under [fit] in {SETTINGS_FILE}."
    )


def fit_study(cohort: Cohort, *, models: Sequence[str] | None = None) -> Fits:
    """Fit the cohort, and write ``fits.tsv``. Warnings are left in `Fits.warnings`.

    Other observers keep their rows there, for as long as those are up to date.
    """
    observers, path = observers_to_fit(cohort, models), cohort.results / FITS_FILE
    with cohort.updating():
        fits = fit_cohort(cohort, observers)
        write_tsv(_with_others(fits.table, path), path)
    return fits


def fit_cohort(cohort: Cohort, observers: Sequence[Observer]) -> Fits:
    """Fit with the study's settings and seed, each session by its own design; write no table."""
    if len(parts := cohort.by_design()) == 1:
        return _fit(cohort, observers)
    names = [each.name for each in observers]
    suited = [(part, study_observers(part.study, names)) for part in parts]
    return fit_by_design(cohort, suited, _fit)


def _fit(cohort: Cohort, observers: Sequence[Observer]) -> Fits:
    settings = cohort.study.settings.fit
    return fit(
        cohort.task,
        observers,
        cohort.trials,
        seed=cohort.seed("fit"),
        n_starts=settings.n_starts,
        interval=settings.interval,
        n_folds=settings.n_folds,
        warn=False,
        jobs=cohort.jobs,
    )


def _with_others(new: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the stored rows of observers that were not fitted this time."""
    try:
        old = read_tsv(path)
        kept = old[~old["model"].isin(new["model"])]
    except (FileNotFoundError, YokedError, KeyError):  # none yet, or saved in another form
        return new
    if kept.empty:
        return new
    table = pd.concat([kept, new])
    place = {model: n for n, model in enumerate(dict.fromkeys([*old["model"], *new["model"]]))}
    by_model = table.sort_values("model", key=lambda models: models.map(place))
    return by_model.sort_values(list(SESSION_KEY), kind="stable")


def _apply_settings(study: Study, observers: dict[str, Observer]) -> None:
    settings = study.settings.fit
    fixed: dict[str, float] = {}
    for key, value in settings.fixed.items():
        # TOML reads signal.sigma = 0.2 as a table.
        nested = value.items() if isinstance(value, Mapping) else ()
        fixed |= {f"{key}.{name}": each for name, each in nested} if nested else {key: value}  # type: ignore[dict-item]
    for clash in set(fixed) & {*settings.free, *settings.shared}:
        raise YokedError(f"'{clash}' is fixed, so it cannot also be free or shared.")
    # What names an observer comes last, and so overrides what is said of all.
    for entry in sorted([*settings.free, *settings.shared, *fixed], key=lambda entry: "." in entry):
        model, _, name = entry.rpartition(".")
        for each in _concerned(study, observers, model, name):
            if entry in fixed:
                observers[each] = observers[each].fixing(**{name: fixed[entry]})
            elif entry in settings.shared:
                observers[each] = observers[each].sharing(name)
            else:
                observers[each] = observers[each].freeing(name)


def _concerned(study: Study, observers: Mapping[str, Observer], model: str, name: str) -> list[str]:
    if model:
        model = spelled_as(study.catalog.observers, model)
        look_up("observer", model, study.catalog.observers)
        return [model] if model in observers else []
    concerned = [each for each, observer in observers.items() if name in observer.parameters()]
    if not concerned:
        known = dict.fromkeys(each for o in observers.values() for each in o.parameters())
        raise unknown_name("parameter", name, known)
    return concerned
