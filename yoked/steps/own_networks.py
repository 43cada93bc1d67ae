"""The torch modules in a study's own files, trained beside its built-in networks."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from yoked.core.jobs import JobMap
from yoked.models.networks.own.family import OwnNetwork
from yoked.models.networks.own.recipe import MAX_GRADIENT_NORM
from yoked.models.networks.own.settings import OwnNetworkSettings
from yoked.models.networks.participants import Networks
from yoked.report.prose import stated_fields
from yoked.report.wording import counted
from yoked.steps.step import Step
from yoked.steps.train import training_seed, write_networks
from yoked.study.cache import CachedJobs
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.study.own_networks import load_network, networks_to_train, untrained_modules
from yoked.study.plans import content_hash
from yoked.study.plugins.networks import ModuleClass
from yoked.support.errors import YokedWarning

FOLDER = "own-networks"
"""In ``results``, with a folder for each module."""
_FILES_INPUT = "your own networks"


class OwnNetworks(Step[list[Networks]]):
    """A set of trained networks for each module."""

    name = "own_networks"
    command = "train"
    settings_type = OwnNetworkSettings
    rests_on = (_FILES_INPUT,)
    writes = tuple(
        f"{FOLDER}/*/{name}" for name in ("networks.tsv", "learning_curves.tsv", "weights.npz")
    )
    needs_trials = False
    packages = ("torch",)

    def run(self) -> list[Networks] | None:
        if not (modules := networks_to_train(self.study)):
            return None
        self.announce("Training your own networks")
        return [train_own(self.study, each, self.cohort.jobs) for each in modules]

    def methods(self, result: list[Networks]) -> Mapping[str, str]:
        sizes = " ".join(f"Each '{each[0].name}' had {each[0].size_note}." for each in result)
        return {key: f"{text} {sizes}" for key, text in self.preregistration(self.study).items()}

    def omissions(self) -> Iterator[str]:
        return untrained_modules(self.study)

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        if not (modules := networks_to_train(study)):
            return {}
        settings = study.settings.own_networks
        sentences = [
            f"We trained {counted(settings.n_networks, 'network')} of the kind '{each.name}', a "
            f"PyTorch module of our own ({each.class_name} in {each.path.name}). {each.summary}"
            for each in modules
        ]
        recipe = {k: v for k, v in settings if k not in ("n_networks", "device")}
        values = stated_fields(OwnNetwork, recipe)
        sentences.append(
            "Such modules were trained on the task, and on nobody's answers, by Adam on the "
            f"squared error from the task's targets, with the gradient's norm clipped at "
            f"{MAX_GRADIENT_NORM:g}. Their values were: {values}."
        )
        return {"Own networks": " ".join(each.strip() for each in sentences)}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        hashes = _file_hashes(study)
        was_planned = any(name.startswith(f"{cls.name}.") for name in planned)
        values = study.settings.own_networks.model_dump(mode="json", exclude={"device"})
        return {cls.name: values, "code": hashes} if hashes or was_planned else {}

    @classmethod
    def inputs(cls, study: Study) -> Mapping[str, Any]:
        return {**super().inputs(study), _FILES_INPUT: _file_hashes(study)}


def train_own(study: Study, module: ModuleClass, jobs: JobMap | int = 1) -> Networks:
    """Check and train one module from its last checkpoints, and write it to the study's results."""
    from yoked.models.networks.training import train

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* never met the stop rule", YokedWarning)
        networks = train(
            study.task,
            load_network(study, module),
            n_networks=study.settings.own_networks.n_networks,
            seed=training_seed(study),
            jobs=jobs if isinstance(jobs, CachedJobs) else cached_jobs(study, jobs),
        )
    with updating(study):
        write_networks(networks, study.results / FOLDER / module.name)
    return networks


def _file_hashes(study: Study) -> dict[str, str]:
    paths = (each.path for each in study.catalog.networks)
    return {p.name: content_hash(p.read_bytes().decode("latin-1").splitlines()) for p in paths}
