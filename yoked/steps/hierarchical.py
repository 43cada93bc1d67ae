"""``yoked fit --hierarchical``: population models, which take minutes and so are stored."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from yoked.steps.fit import Fit, observers_to_fit
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.freshness import EACH_FOLDER, aside_path
from yoked.study.inputs import Input
from yoked.study.observers import study_observers
from yoked.support.errors import YokedError
from yoked.support.files import replacing, replacing_folder, write_text
from yoked.support.tsv import read_tsv, write_tsv

if TYPE_CHECKING:
    from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
    from yoked.report.page import Section

FOLDER = "hierarchical"
_SUMMARY = "summary.json"
_TRACE = "trace.nc"
_TABLES = ("population", "estimates", "checks")
_SAMPLER_SETTINGS = {"n_chains", "n_tune", "n_draws", "interval", "tabulate"}
_OWN_INPUT = "the hierarchical fit's settings"

Stored = dict[str, "HierarchicalFit | None"]
"""By observer, with None for a fit that is out of date."""


class Hierarchical(Step[Stored]):
    """Population models. Only their own command samples them; the report shows what is stored."""

    name = "hierarchical"
    command = "fit --hierarchical"
    rests_on = (Input.OWN_OBSERVERS, Input.LIBRARIES, _OWN_INPUT)
    writes = (f"{FOLDER}/{EACH_FOLDER}",)
    is_costly = True

    def run(self) -> Stored | None:
        return stored_fits(self.cohort) or None

    def sections(self, result: Stored) -> Iterator["Section"]:
        from yoked.analysis.fitting.hierarchical.section import section

        observers = {each.name: each for each in study_observers(self.study, list(result))}
        yield section(result, observers, self.analysis[Fit], self.cohort.task, self.cohort.who)

    @classmethod
    def inputs(cls, study: Study) -> dict[str, Any]:
        # Not all of [fit], so that changing n_starts, say, does not discard minutes of sampling.
        unused = {"models", "n_starts", "n_folds", "share_sessions"}
        return {_OWN_INPUT: study.settings.fit.model_dump_json(exclude=unused)}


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
    with cohort.updating():
        for observer in observers:
            if _read(cohort, observer.name) is None:
                fit = fit_hierarchical(cohort.task, observer, cohort.trials, **options)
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
        tables = {table: read_tsv(folder / f"{table}.tsv", text=["level"]) for table in _TABLES}
        return HierarchicalFit(
            None, **tables, diagnostics=summary["diagnostics"], warnings=summary["warnings"]
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
