"""A study's hierarchical fits, which take minutes and so are kept until their inputs change."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import joblib
import pandas as pd

from yoked.analysis.fitting.by_design import require_same_assumptions
from yoked.analysis.fitting.hierarchical.sampling import HierarchicalFit, fit_hierarchical
from yoked.core.observer import Observer
from yoked.steps.fit import Fit
from yoked.steps.step import Step
from yoked.study.cache import code_version
from yoked.study.cohort import Cohort
from yoked.study.freshness import EACH_FOLDER, aside_path
from yoked.study.observers import observers_to_fit, study_observers
from yoked.support.files import replacing, replacing_folder, write_text
from yoked.support.tsv import read_tsv, write_tsv

FOLDER = "hierarchical"
_SUMMARY = "summary.json"
_TRACE = "trace.nc"
_TABLES = ("population", "estimates", "checks")


def fit_study_hierarchical(
    cohort: Cohort, *, models: Sequence[str] | None = None, jobs: int = 1
) -> dict[str, HierarchicalFit]:
    """Fit each observer that has no current fit, and return them all by name, without traces.

    Each one's files, with its trace for ArviZ, are in ``results/hierarchical/NAME``.
    """
    observers, options = observers_to_fit(cohort, models), _options(cohort)
    suited = [(part, observers_to_fit(part, models)) for part in cohort.by_design()]
    require_same_assumptions(suited, "A hierarchical fit")
    with cohort.updating():
        for observer in observers:
            if _read(cohort, observer) is None:
                fit = fit_hierarchical(
                    cohort.task, observer, cohort.trials, **options, warn=False, jobs=jobs
                )
                _write(cohort, observer, fit)
        return {each.name: stored for each in observers if (stored := _read(cohort, each))}


def stored_fits(cohort: Cohort) -> dict[str, HierarchicalFit | None]:
    """Return the stored fits by name, with None where data, settings or code have changed."""
    study = cohort.study
    with cohort.updating():
        folders = {name: _folder(cohort, name) for name in study.catalog.observers}
        names = [n for n, at in folders.items() if at.exists() or aside_path(study, at).exists()]
        observers = study_observers(study, names) if names else []
        return {observer.name: _read(cohort, observer) for observer in observers}


def _folder(cohort: Cohort, name: str) -> Path:
    return cohort.results / FOLDER / quote(name, safe="").replace(".", "%2E")


def _options(cohort: Cohort) -> dict[str, Any]:
    wanted = {"n_chains", "n_tune", "n_draws", "interval", "tabulate"}
    return cohort.study.settings.fit.model_dump(include=wanted) | {"seed": cohort.seed(FOLDER)}


def _fingerprint(cohort: Cohort, observer: Observer) -> str:
    data = pd.util.hash_pandas_object(cohort.trials, index=False).to_numpy()
    return joblib.hash((code_version(), cohort.task, observer, data, _options(cohort)))


def _write(cohort: Cohort, observer: Observer, fit: HierarchicalFit) -> None:
    summary = {"model": observer.name, "diagnostics": fit.diagnostics, "warnings": fit.warnings}
    summary["inputs"] = _fingerprint(cohort, observer)
    with replacing_folder(_folder(cohort, observer.name)) as folder:
        with replacing(folder / _TRACE) as scratch:
            fit.trace.to_netcdf(str(scratch), engine="h5netcdf")
        for name in _TABLES:
            write_tsv(getattr(fit, name), folder / f"{name}.tsv")
        write_text(folder / _SUMMARY, json.dumps(summary, indent=2) + "\n")


def _read(cohort: Cohort, observer: Observer) -> HierarchicalFit | None:
    """Return a current fit. One set aside for a change that it does not rest on is taken back."""
    home = _folder(cohort, observer.name)
    folder = home if home.exists() else aside_path(cohort.study, home)
    try:
        summary = json.loads((folder / _SUMMARY).read_bytes())
        if summary["inputs"] != _fingerprint(cohort, observer) or not (folder / _TRACE).is_file():
            return None
        tables = {name: read_tsv(folder / f"{name}.tsv", text=["level"]) for name in _TABLES}
        fit = HierarchicalFit(
            None, **tables, diagnostics=summary["diagnostics"], warnings=summary["warnings"]
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if folder != home:
        home.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(home)
    return fit


class Hierarchical(Step[Any]):
    """Population models, which only their own command samples."""

    name = "hierarchical"
    command = "fit --hierarchical"
    rests_on = Fit.rests_on
    writes = (f"{FOLDER}/{EACH_FOLDER}",)
