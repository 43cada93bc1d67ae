"""``yoked fit``: fitting a study's observers, as its ``[fit]`` table asks."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.analysis.fitting.settings import FitSettings
from yoked.core.declarations import Parameter
from yoked.core.design import example_session
from yoked.core.formulas.varying import Varying, set_up
from yoked.core.guards import overrides
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.inputs import Input
from yoked.study.observers import PLANNED_SHARING, shares_sessions, study_observers
from yoked.study.plans import frozen_plan
from yoked.study.predictors import TRIAL, predictors_input, with_predictors
from yoked.support.errors import YokedError
from yoked.support.stored_fields import is_default, stored_fields
from yoked.support.tsv import read_tsv, write_tsv

if TYPE_CHECKING:
    from yoked.analysis.fitting.fits import Fits
    from yoked.report.page import Section

FITS_FILE = "fits.tsv"
RANKING_FILE = "ranking.tsv"
COEFFICIENTS_FILE = "coefficients.tsv"
TESTS_FILE = "coefficient_tests.tsv"
PREDICTORS = "the people's columns or the EEG that formulas read"
SHARING = "whether sessions share their parameters"
# Stored plans hold these. Never add to them: a later field enters where it is set.
_PARAMETER_FIELDS = ("bounds", "plausible", "unit", "free", "shared", "given")
# Early plans hold these for noise and drift, whatever the unit of the evidence.
_UNSCALED_BOUNDS = ([0.05, 100], [0, 20])


class Fit(Step["Fits"]):
    """Maximum-likelihood fits of the study's observers."""

    name = command = "fit"
    settings_type = FitSettings
    rests_on = (Input.OWN_OBSERVERS, SHARING, PREDICTORS)
    writes = (FITS_FILE, RANKING_FILE, COEFFICIENTS_FILE, TESTS_FILE)

    def run(self) -> "Fits | None":
        if not study_observers(self.study):
            return None
        self.announce("Fitting observers")
        return fit_study(self.cohort)

    def sections(self, result: "Fits") -> Iterator["Section"]:
        from yoked.analysis.fitting import coefficient_section
        from yoked.analysis.fitting.parameter_summary import session_kinds
        from yoked.analysis.fitting.section import section

        # A plan that is older than the rule on sessions also names summed BIC as its criterion.
        plan = frozen_plan(self.study)
        plans_summed_bic = plan is not None and PLANNED_SHARING not in plan.content
        kinds = session_kinds(self.cohort.task, self.cohort.trials)
        yield section(result, self.cohort.who, kinds=kinds, plans_summed_bic=plans_summed_bic)
        if result.has_formulas:
            yield coefficient_section.section(result, self.cohort.who)

    def methods(self, result: "Fits") -> dict[str, str]:
        from yoked.analysis.fitting.methods import describe_fits

        return {"Observers": describe_fits(result, self.settings)}

    def scores(self) -> pd.DataFrame | None:
        return self.result.scores() if self.result else None

    def person_values(self, result: "Fits") -> Iterator[pd.DataFrame]:
        from yoked.analysis.fitting.parameter_summary import session_kinds
        from yoked.analysis.groups.values import fitted_values

        return fitted_values(result, session_kinds(self.cohort.task, self.cohort.trials))

    def omissions(self) -> Iterator[str]:
        if fits := self.result:
            fitted = set(fits.table["model"])
            if unfitted := [name for name in fits.observers if name not in fitted]:
                yield f"Not fitted, for want of response times: {', '.join(unfitted)}."
            yield from (f"Not fitted: {cause}" for cause in _unsuited(self.cohort).values())
            for name, observer in fits.observers.items():
                reads_eeg = fits.joined is not None and set(fits.joined) & set(observer.requires)
                if reads_eeg and overrides(observer.unwrapped, "latents"):
                    yield f"EEG is not regressed on '{name}', whose formulas read the EEG."

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        from yoked.analysis.fitting.methods import describe_observers

        fit = study.settings.fit
        observers = [_as_designed(each, study) for each in study_observers(study)]
        shares = shares_sessions(study) or study.task.n_sessions == 1
        return {"Observers": describe_observers(observers, fit, share_sessions=shares)}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> dict[str, Any]:
        observers = {each.name: _parameters(each, planned) for each in study_observers(study)}
        # The rule in force is frozen, not the setting. Older plans hold none, and meant false.
        rule: bool | None = shares_sessions(study)
        if planned and PLANNED_SHARING not in planned and not rule:
            rule = None
        settings = super().plan(study, planned)[cls.name] | {"share_sessions": rule}
        return {cls.name: settings, "observers": observers}

    @classmethod
    def inputs(cls, study: Study) -> dict[str, Any]:
        own = {SHARING: shares_sessions(study), PREDICTORS: predictors_input(study)}
        return {**super().inputs(study), **own}


def fit_study(cohort: Cohort, *, models: Sequence[str] | None = None) -> "Fits":
    """Fit the cohort, and write ``fits.tsv`` and ``ranking.tsv``. Warnings stay in `Fits.warnings`.

    Other observers keep their rows for as long as those are up to date, and the study's usual
    ones stay in the ranking, so that nobody wins for want of rivals.
    """
    from yoked.analysis.fitting.ranking import rank

    observers, path = observers_to_fit(cohort, models), cohort.results / FITS_FILE
    rivals = [each.name for each in (*observers, *study_observers(cohort.study))]
    with cohort.updating():
        fits = fit_cohort(cohort, observers)
        write_tsv(table := _with_stored_rows(fits.table, path), path)
        ranked = table[table["model"].isin(rivals)]
        ranking = fits.ranking() if len(ranked) == len(fits.table) else rank(ranked)
        write_tsv(ranking, cohort.results / RANKING_FILE)
        if fits.has_formulas:
            tables = {COEFFICIENTS_FILE: fits.coefficients(), TESTS_FILE: fits.coefficient_tests()}
            for name, new in tables.items():
                write_tsv(_with_stored_rows(new, cohort.results / name), cohort.results / name)
    return fits


def observers_to_fit(cohort: Cohort, models: Sequence[str] | None) -> list[Observer]:
    """Return `study_observers`, less the task's usual ones that these trials do not suit."""
    if observers := study_observers(cohort.study, models):
        unsuited = {} if models else _unsuited(cohort)
        return [each for each in observers if each.name not in unsuited]
    raise YokedError(
        f"'{cohort.task.name}' has no observers to fit. Name some with --model, or as models "
        f"under [fit] in {SETTINGS_FILE}."
    )


def _unsuited(cohort: Cohort) -> dict[str, str]:
    """Say why these trials do not suit some of the task's usual observers, if they suit others.

    Imported data may lack what only one observer reads. One that the user has named is an error.
    """
    usual = [each for each in study_observers(cohort.study) if each.name in cohort.task.observers]
    if cohort.study.settings.fit.models is not None or len(usual) < 2:
        return {}
    trials, causes = cohort.task.as_trials(cohort.trials), {}
    for observer in usual:
        if isinstance(observer, Varying):  # it was asked for, so whatever stops it is an error
            continue
        if lacking := [name for name in observer.requires if name not in trials]:
            causes[observer.name] = f"'{observer.name}' needs a column '{lacking[0]}'."
            continue
        try:
            observer.for_data(cohort.task, trials).check_fits(cohort.task, trials)
        except YokedError as error:
            causes[observer.name] = str(error)
    return causes if len(causes) < len(usual) else {}


def fit_cohort(cohort: Cohort, observers: Sequence[Observer]) -> "Fits":
    """Fit with the study's settings and seed, and write no table.

    Sessions of different designs are fitted apart if an observer depends on the design.
    """
    extended = with_predictors(cohort)
    fits = _fit_by_design(extended, observers)
    if added := [name for name in extended.trials if name not in (*cohort.trials, "excluded")]:
        # Twins face the people's own table, so they take these columns with them.
        return dataclasses.replace(
            fits, joined=extended.trials.set_index(TRIAL)[added].sort_index()
        )
    return fits


def _fit_by_design(cohort: Cohort, observers: Sequence[Observer]) -> "Fits":
    from yoked.analysis.fitting.by_design import design_dependent, join_fits

    if len(parts := cohort.by_design()) == 1:
        return _fit(cohort, observers)
    names = [each.name for each in observers]
    by_design = [study_observers(part.study, names) for part in parts]
    if not (dependent := design_dependent(by_design)):
        return _fit(cohort, by_design[0])
    people = [who for part in parts for who in part.trials["participant"].unique()]
    sharing = [o.name for o in by_design[0] if any(p.shared for p in o.parameters().values())]
    if sharing and len(set(people)) < len(people):
        raise YokedError(
            f"'{sharing[0]}' cannot share a parameter across a person's sessions, since "
            f"those had designs that differ in what '{dependent[0]}' assumes. Remove shared "
            "under [fit], or fit these observers one at a time with --model."
        )
    # Levels and scaling are those of everybody's trials, whatever design they had.
    every, fitted = cohort.task.as_trials(cohort.task.prepare(cohort.trials)), []
    for part, own in zip(parts, by_design, strict=True):
        fitted.append(_fit(part, [set_up(each, part.task, every, by_person=True) for each in own]))
    return join_fits(fitted)


def _fit(cohort: Cohort, observers: Sequence[Observer]) -> "Fits":
    from yoked.analysis.fitting.maximum_likelihood import fit

    return fit(
        cohort.task,
        observers,
        cohort.trials,
        **cohort.study.settings.fit.model_dump(include={"n_starts", "interval", "n_folds"}),
        share_sessions=shares_sessions(cohort.study),
        seed=cohort.seed("fit"),
        warn=False,
        jobs=cohort.jobs,
    )


def _with_stored_rows(new: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the stored rows of observers that were not fitted this time."""
    try:
        old = read_tsv(path)
        kept = old[~old["model"].isin(new["model"])]
    except (FileNotFoundError, YokedError, KeyError):  # none yet, or saved in another form
        return new
    if kept.empty:
        return new
    table = pd.concat([kept, new])
    order = {model: n for n, model in enumerate(dict.fromkeys([*old["model"], *new["model"]]))}
    by_model = table.sort_values("model", key=lambda models: models.map(order))
    return by_model.sort_values([name for name in SESSION_KEY if name in table], kind="stable")


def _as_designed(observer: Observer, study: Study) -> Observer:
    """Settle ranges and switch parameters off as a fit will, as far as the design says."""
    task, observer = study.task, observer.for_task(study.task)
    if task.has_display:
        with suppress(YokedError):  # it reads columns that come only with the data
            return observer.for_data(task, example_session(task).unanswered())
    return observer


def _parameters(observer: Observer, planned: Mapping[str, Any]) -> dict[str, Any]:
    """Describe the parameters, except those added since the plan and fixed at their defaults."""
    declarations, prefix = observer.parameters(), f"observers.{observer.name}."
    in_plan = {key.removeprefix(prefix).split(".")[0] for key in planned if key.startswith(prefix)}
    return {
        name: _declaration(declared, planned, prefix + name) | {"value": getattr(observer, name)}
        for name, declared in declarations.items()
        if not in_plan or name in in_plan or declared.free or not _is_default(observer, name)
    }


def _is_default(observer: Observer, name: str) -> bool:
    owners = (observer, getattr(observer, "plain", observer), observer.unwrapped)
    return any(
        is_default(x, name) for x in owners if name in getattr(x, "__dataclass_fields__", ())
    )


def _declaration(declared: Parameter, planned: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Describe one parameter. Bounds that yoked has widened to suit the unit are no deviation."""
    fields = stored_fields(declared, _PARAMETER_FIELDS)
    fields.pop("chosen", None)
    bounds = planned.get(f"{key}.bounds")
    is_scaled = "evidence" in declared.unit and "bounds" not in declared.chosen
    if is_scaled and bounds in _UNSCALED_BOUNDS and bounds != list(declared.bounds):
        fields |= {"bounds": bounds, "plausible": planned.get(f"{key}.plausible")}
    return fields
