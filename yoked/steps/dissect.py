"""Dissection in a study's report. It is there for as long as ``results/dissection`` exists.

The analyses are imported on use, so that a report without them starts no more slowly.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoked.core.jobs import JobMap
from yoked.models.networks.participants import Networks
from yoked.report.page import Caution, Section
from yoked.steps.step import Step
from yoked.steps.train import Train
from yoked.study.folder import Study
from yoked.study.inputs import MATRICES_FILE, file_hash
from yoked.support.errors import YokedError
from yoked.support.files import remove
from yoked.support.seeds import derive_seed

if TYPE_CHECKING:
    from yoked.analysis.dissection.results import Dissection


def dissection_folder(study: Study) -> Path:
    """Return where a study's dissection lies."""
    return study.results / "dissection"


def study_dissection(study: Study, networks: Networks, jobs: JobMap) -> "Dissection":
    """Dissect a study's networks with the study's seed."""
    from yoked.analysis.dissection.networks import dissect

    seed = derive_seed(study.settings.seed, "dissection")
    return dissect(study.task, networks, seed=seed, jobs=jobs)


def sections(study: Study, networks: Networks | None, jobs: JobMap) -> list[Section]:
    """If dissection was asked for, write its files afresh and return its sections."""
    folder = dissection_folder(study)
    if not folder.is_dir():
        return []
    for name in ("report.html", "figures", "arrays.npz", *(p.name for p in folder.glob("*.tsv"))):
        remove(folder / name)
    return [
        *(_network_sections(study, networks, jobs) if networks else []),
        *([_imaging_section(study, jobs)] if (folder / MATRICES_FILE).is_file() else []),
    ]


def _network_sections(study: Study, networks: Networks, jobs: JobMap) -> list[Section]:
    from yoked.analysis.dissection import section as dissection

    try:
        result = study_dissection(study, networks, jobs)
    except YokedError as error:  # the rest of the report stands without it
        return [Section("Network populations", [Caution(f"Not dissected. {error}")])]
    dissection.write_dissection(result, dissection_folder(study))
    return dissection.sections(result)


def _imaging_section(study: Study, jobs: JobMap) -> Section:
    from yoked.analysis.dissection import imaging_section as imaging
    from yoked.analysis.dissection.imaging import examine_connectome
    from yoked.analysis.dissection.imaging_files import load_connectome
    from yoked.analysis.dissection.imaging_result import ImagingCheck

    folder = dissection_folder(study)
    item = (load_connectome(folder / MATRICES_FILE), derive_seed(study.settings.seed, "imaging"))
    [record] = jobs(examine_connectome, [item], label="Imaging check")
    return imaging.section(ImagingCheck(record), folder)


_IMAGING = "the imaging matrices"


class Dissect(Step[Any]):
    """The networks taken apart, once that has been asked for."""

    name = command = "dissect"
    rests_on = (*Train.rests_on, _IMAGING)
    writes = (
        "dissection/[!.]*.tsv",
        "dissection/arrays.npz",
        "dissection/report.html",
        "dissection/figures",
    )
    needs_trials = False

    def run(self) -> Any:
        return sections(self.study, self.analysis[Train], self.cohort.jobs) or None

    def sections(self, result: Any) -> Iterable[Section]:
        return result

    @classmethod
    def inputs(cls, study: Study) -> Mapping[str, Any]:
        return {_IMAGING: [file_hash(p) for p in dissection_folder(study).glob(MATRICES_FILE)]}
