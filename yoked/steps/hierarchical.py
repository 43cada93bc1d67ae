"""``yoked fit --hierarchical``: population models, which take minutes and so are stored."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd

from yoked.core.formulas.varying import set_up
from yoked.steps.fit import PREDICTORS, Fit, observers_to_fit
from yoked.steps.groups import study_people
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.enrolment.covariates import covariates_input
from yoked.study.folder import Study
from yoked.study.freshness import EACH_FOLDER, aside_path
from yoked.study.inputs import Input
from yoked.study.observers import study_observers
from yoked.study.predictors import with_predictors
from yoked.support.errors import YokedError
from yoked.support.files import replacing, replacing_folder, write_text
from yoked.support.tsv import read_tsv, write_tsv

if TYPE_CHECKING:
    from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
    from yoked.report.page import Section

FOLDER = "hierarchical"
_SUMMARY = "summary.json"
_TRACE = "trace.nc"
_TABLES = ("population", "estimates", "checks", "effects")
_SAMPLER_SETTINGS = {"n_chains", "n_tune", "n_draws", "interval", "tabulate"}
_OWN_INPUT = "the hierarchical fit's settings"
_PEOPLE = "the groups or covariates of the hierarchical fit"

Stored = dict[str, "HierarchicalFit | None"]
"""By observer, with None for a fit that is out of date."""


class Hierarchical(Step[Stored]):
    """Population models. Only their own command samples them; the report shows what is stored."""

    name = "hierarchical"
    command = "fit --hierarchical"
    rests_on = (Input.OWN_OBSERVERS, Input.LIBRARIES, _OWN_INPUT, PREDICTORS, _PEOPLE)
    writes = (f"{FOLDER}/{EACH_FOLDER}",)
    is_costly = True
    packages = ("nutpie", "arviz")

    def run(self) -> Stored | None:
        return stored_fits(self.cohort) or None

    def sections(self, result: Stored) -> Iterator["Section"]:
        from yoked.analysis.fitting.hierarchical.section import section

        task, observers = self.cohort.task, {}
        if current := [name for name, fit in result.items() if fit is not None]:
            every = task.as_trials(task.prepare(with_predictors(self.cohort).trials))
            for each in study_observers(self.study, current):
                observers[each.name] = set_up(each, task, every, by_person=True)
        yield section(result, observers, self.analysis[Fit], task, self.cohort.who)

    def methods(self, result: Stored) -> dict[str, str]:
        from yoked.analysis.fitting.hierarchical.methods import describe_hierarchical

        if not (current := {name: fit for name, fit in result.items() if fit is not None}):
            return {}
        return {"Population model": describe_hierarchical(current, self.study.settings.fit)}

    @classmethod
    def inputs(cls, study: Study) -> dict[str, Any]:
        # Not all of [fit], so that changing n_starts, say, does not discard minutes of sampling.
        unused = {"models", "n_starts", "n_folds", "share_sessions"}
        groups = study.settings.groups
        people = (
            groups.column,
            groups.levels,
            groups.columns,
            covariates_input(study, groups.columns),
        )
        return {_OWN_INPUT: study.settings.fit.model_dump_json(exclude=unused), _PEOPLE: people}


def fit_study_hierarchical(
    cohort: Cohort, *, models: Sequence[str] | None = None, jobs: int = 1
) -> dict[str, "HierarchicalFit"]:
    """Fit each observer that has no current fit, and return them all by name, without traces.

    Each one's files, with its trace for ArviZ, are in ``results/hierarchical/NAME``.
    """
    from yoked.analysis.fitting.by_design import design_dependent
    from yoked.analysis.fitting.hierarchical.sampling import fit_hierarchical

    observers = observers_to_fit(cohort, models)
    if dependent := design_dependent([observers_to_fit(p, models) for p in cohort.by_design()]):
        raise YokedError(
            f"A hierarchical fit of '{dependent[0]}' cannot be done: it assumes one design, such "
            "as one deadline, and these sessions had several. Use 'yoked fit', which takes each "
            "session's own, or leave those of the other designs out under [exclusions]."
        )
    options = cohort.study.settings.fit.model_dump(include=_SAMPLER_SETTINGS)
    options |= {"seed": cohort.seed(FOLDER), "warn": False, "jobs": jobs}
    trials, between, problem = _with_people(cohort, with_predictors(cohort).trials)
    with cohort.updating():
        for observer in observers:
            if _read(cohort, observer.name) is None:
                fit = fit_hierarchical(cohort.task, observer, trials, between=between, **options)
                if problem:
                    fit.warnings.append(f"For '{observer.name}', [groups] was not used. {problem}")
                _write(cohort, observer.name, fit)
        return {each.name: stored for each in observers if (stored := _read(cohort, each.name))}


def stored_fits(cohort: Cohort) -> Stored:
    """Return every fit that has been made, whether or not it is still current."""
    study = cohort.study
    with cohort.updating():
        folders = {name: _folder(cohort, name) for name in study.catalog.observers}
        return {
            name: _read(cohort, name)
            for name, folder in folders.items()
            if folder.exists() or aside_path(study, folder).exists()
        }


def _with_people(cohort: Cohort, trials: pd.DataFrame) -> tuple[pd.DataFrame, str | None, str]:
    """Add the columns that ``[groups]`` names. Return their formula too, or why there is none."""
    if not cohort.study.settings.groups.columns:
        return trials, None, ""
    if isinstance(people := study_people(cohort), str):
        return trials, None, people
    terms, trials = [], trials.copy()
    for name, values in people.table.items():
        if name in people.numeric:
            terms.append(f"`{name}`")
        else:  # as in the tests of groups, a difference is an earlier level minus the last
            terms.append(f"C(`{name}`, reference={values.cat.categories[-1]!r})")
            values = values.astype("str")
        # A column that changes within a person is the trials' own, which the fit will refuse.
        if name not in trials or trials.groupby("participant")[name].nunique().max() <= 1:
            trials[name] = trials["participant"].map(values)
    return trials, " + ".join(terms), ""


def _folder(cohort: Cohort, name: str) -> Path:
    return cohort.results / FOLDER / quote(name, safe="").replace(".", "%2E")


def _write(cohort: Cohort, name: str, fit: "HierarchicalFit") -> None:
    summary = {"model": name, "diagnostics": fit.diagnostics, "warnings": fit.warnings}
    with replacing_folder(_folder(cohort, name)) as folder:
        with replacing(folder / _TRACE) as scratch:
            fit.trace.to_netcdf(str(scratch), engine="h5netcdf")
        for table in _TABLES:
            write_tsv(getattr(fit, table), folder / f"{table}.tsv")
        write_text(folder / _SUMMARY, json.dumps(summary, indent=2) + "\n")


def _read(cohort: Cohort, name: str) -> "HierarchicalFit | None":
    """Return a whole stored fit. Call it within `Cohort.updating`, which sets stale ones aside."""
    from yoked.analysis.fitting.hierarchical.results import HierarchicalFit

    folder = _folder(cohort, name)
    if not (folder / _TRACE).is_file():
        return None
    try:
        summary = json.loads((folder / _SUMMARY).read_bytes())
        tables: dict[str, Any] = {
            table: read_tsv(folder / f"{table}.tsv", text=["level", "term", "unit"])
            for table in _TABLES
        }
        return HierarchicalFit(
            None, **tables, diagnostics=summary["diagnostics"], warnings=summary["warnings"]
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
