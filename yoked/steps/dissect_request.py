"""``yoked dissect`` in a study: adding the pages to its report."""

from pathlib import Path

from yoked.analysis.dissection.imaging import Connectome
from yoked.analysis.dissection.imaging_files import save_connectome
from yoked.core.jobs import JobMap, job_map
from yoked.core.table import is_scored
from yoked.report.page import write_page
from yoked.steps import dissect as pages
from yoked.steps.report import analyze
from yoked.steps.train import train_study, why_no_networks
from yoked.study.cohort import Cohort, cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import results_locked, updating
from yoked.study.inputs import MATRICES_FILE
from yoked.support.errors import YokedError


def dissect_study(
    study: Study, *, connectome: Connectome | None = None, jobs: JobMap | int = 1
) -> Path:
    """Dissect a study's networks, now and in every later report, and return the report's path.

    A study with no trials yet gets a page of its own. A connectome's imaging check joins the
    pages, in place of any earlier one.
    """
    cached, folder = cached_jobs(study, jobs), pages.dissection_folder(study)
    if (networks := train_study(study, cached)) is not None:
        pages.study_dissection(study, networks, cached)  # to refuse before any change
    elif connectome is None:
        raise YokedError(why_no_networks(study))
    with results_locked(study):
        folder.mkdir(parents=True, exist_ok=True)
        if connectome is not None:
            save_connectome(connectome, folder / MATRICES_FILE)
    if any(study.session_folders(simulated=kind) for kind in (False, True)):
        cohort = Cohort.load(study, jobs=jobs)
        if is_scored(cohort.trials).any():
            return analyze(cohort)
    with updating(study):
        return write_page(
            folder / "report.html",
            title=f"{study.settings.name}: inside the networks",
            provenance=f"The networks are simulated, and do the {study.task.name} task.",
            simulated=not (folder / MATRICES_FILE).exists(),
            sections=pages.sections(study, networks, cached),
            figures=folder / "figures",
            jobs=job_map(jobs),
        )
