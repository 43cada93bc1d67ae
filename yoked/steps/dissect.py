"""``yoked dissect``: a study's networks taken apart, and the imaging check of a user's matrices."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from yoked.core.jobs import JobMap, job_map
from yoked.core.table import is_scored
from yoked.steps.report import analyze
from yoked.steps.step import Step
from yoked.steps.train import Train, train_study, why_no_networks
from yoked.study.cohort import Cohort, cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import results_locked, updating
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_seed

if TYPE_CHECKING:
    from yoked.analysis.dissection.imaging import Connectome
    from yoked.analysis.dissection.imaging_result import ImagingCheck
    from yoked.analysis.dissection.results import Dissection
    from yoked.models.networks.participants import Networks
    from yoked.report.page import Section

MATRICES_FILE = "imaging_matrices.npz"
"""What a user gave to ``yoked dissect``, kept beside its results."""
_MATRICES_INPUT = "the imaging matrices"


class Dissected(NamedTuple):
    """The step's result. A study may lack networks, matrices or both."""

    networks: "Dissection | None"
    refusal: str
    """Why the study's networks could not be dissected; empty if they were, or if it has none."""
    imaging: "ImagingCheck | None"


class Dissect(Step[Dissected]):
    """Runs for as long as ``results/dissection`` exists, which `dissect_study` makes."""

    name = command = "dissect"
    rests_on = (*Train.rests_on, _MATRICES_INPUT)
    writes = (
        "dissection/[!.]*.tsv",
        "dissection/arrays.npz",
        "dissection/report.html",
        "dissection/figures",
    )
    needs_trials = False

    def run(self) -> Dissected | None:
        if not _folder(self.study).is_dir():
            return None
        return _run(self.study, self.analysis[Train], self.cohort.jobs)

    def sections(self, result: Dissected) -> Iterator["Section"]:
        return _sections(result)

    @classmethod
    def inputs(cls, study: Study) -> Mapping[str, list[str]]:
        paths = _folder(study).glob(MATRICES_FILE)
        return {_MATRICES_INPUT: [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]}


def dissect_study(
    study: Study, *, connectome: "Connectome | None" = None, jobs: JobMap | int = 1
) -> Path:
    """Dissect a study's networks, now and in every later report, and return the report's path.

    A study with no trials yet gets a page of its own. A connectome replaces any earlier one.
    """
    from yoked.analysis.dissection.imaging_files import save_connectome
    from yoked.report.page import write_page

    cached, folder = cached_jobs(study, jobs), _folder(study)
    if (networks := train_study(study, cached)) is not None:
        _dissect(study, networks, cached)  # so that a refusal comes before the folder is made
    elif connectome is None:
        raise YokedError(why_no_networks(study))
    with results_locked(study):
        folder.mkdir(parents=True, exist_ok=True)
        if connectome is not None:
            save_connectome(connectome, folder / MATRICES_FILE)
    if study.session_folders(simulated=False) or study.session_folders(simulated=True):
        cohort = Cohort.load(study, jobs=jobs)
        if is_scored(cohort.trials).any():
            return analyze(cohort)
    with updating(study):
        result = _run(study, networks, cached)
        return write_page(
            folder / "report.html",
            title=f"{study.settings.name}: inside the networks",
            provenance=f"The networks are simulated, and do the {study.task.name} task.",
            simulated=result.imaging is None,
            sections=list(_sections(result)),
            figures=folder / "figures",
            jobs=job_map(jobs),
        )


def _folder(study: Study) -> Path:
    return study.results / "dissection"


def _dissect(study: Study, networks: "Networks", jobs: JobMap) -> "Dissection":
    from yoked.analysis.dissection.networks import dissect

    seed = derive_seed(study.settings.seed, "dissection")
    return dissect(study.task, networks, seed=seed, jobs=jobs)


def _run(study: Study, networks: "Networks | None", jobs: JobMap) -> Dissected:
    from yoked.analysis.dissection.imaging import examine_connectome
    from yoked.analysis.dissection.imaging_files import load_connectome
    from yoked.analysis.dissection.imaging_result import ImagingCheck

    folder = _folder(study)
    dissection, refusal, imaging = None, "", None
    if networks:
        try:
            dissection = _dissect(study, networks, jobs)
        except YokedError as error:  # the rest of the report stands without it
            refusal = str(error)
        else:
            dissection.save(folder)
    if (matrices := folder / MATRICES_FILE).is_file():
        item = (load_connectome(matrices), derive_seed(study.settings.seed, "imaging"))
        [record] = jobs(examine_connectome, [item], label="Imaging check")
        imaging = ImagingCheck(record)
        imaging.save(folder)
    return Dissected(dissection, refusal, imaging)


def _sections(result: Dissected) -> Iterator["Section"]:
    from yoked.analysis.dissection import imaging_section, section

    if result.networks:
        yield from section.sections(result.networks)
    if result.refusal:
        yield section.not_dissected(result.refusal)
    if result.imaging:
        yield imaging_section.section(result.imaging)
