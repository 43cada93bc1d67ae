"""A study's networks: trained once for its task, whoever takes part."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from yoked.core.jobs import JobMap
from yoked.core.task import Task
from yoked.models.networks.participants import Networks
from yoked.models.networks.settings import NetworkSettings
from yoked.models.networks.training import train
from yoked.report.page import Section
from yoked.steps.step import Step
from yoked.study.cache import CachedJobs
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.support.errors import YokedWarning
from yoked.support.files import replacing
from yoked.support.seeds import derive_seed
from yoked.support.tsv import write_tsv


def why_no_networks(study: Study) -> str:
    """Say why a study has no networks; empty if it has some."""
    if study.settings.networks.n_networks == 0:
        return "Networks are switched off: n_networks is 0 under [networks] in study.toml."
    if type(study.task).encode is Task.encode:
        return f"Networks cannot do '{study.task.name}' until it has an encode method."
    return ""


def training_seed(study: Study) -> int:
    """Return the seed from which a study's networks start."""
    return derive_seed(study.settings.seed, "networks")


def train_study(study: Study, jobs: JobMap | int = 1) -> Networks | None:
    """Train a study's networks from their last checkpoints, and write them to its results.

    Returns None if the study has none. Those that never met the stop rule are named in the
    result's `caution`.
    """
    if why_no_networks(study):
        return None
    settings = study.settings.networks
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* never met the stop rule", YokedWarning)
        networks = train(
            study.task,
            settings.network,
            n_networks=settings.n_networks,
            seed=training_seed(study),
            jobs=jobs if isinstance(jobs, CachedJobs) else cached_jobs(study, jobs),
        )
    with updating(study):
        _write(study, networks)
    return replace(networks, match_accuracy=settings.match_accuracy)


def _write(study: Study, networks: Networks) -> None:
    folder = study.results / "networks"
    write_tsv(networks.table, folder / "networks.tsv")
    write_tsv(networks.curves, folder / "learning_curves.tsv")
    arrays = [member.arrays() for member in networks]
    stacked: dict[str, Any] = {name: [each[name] for each in arrays] for name in arrays[0]}
    with replacing(folder / "weights.npz") as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **stacked)


class Train(Step[Any]):
    """The study's trained networks."""

    name = "networks"
    command = "train"
    settings_type = NetworkSettings
    writes = ("networks/networks.tsv", "networks/learning_curves.tsv", "networks/*.npz")
    needs_trials = False

    def run(self) -> Any:
        self.announce("Training networks")
        return train_study(self.study, self.cohort.jobs)

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Networks": text._networks_used(self.study, result)}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Networks": text.describe_networks(study)}

    def sections(self, result: Any) -> Iterable[Section]:
        from yoked.analysis.networks.section import sections
        from yoked.steps.eeg import Eeg

        return sections(self.cohort, result, self.analysis[Eeg])
