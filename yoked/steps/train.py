"""``yoked train``: a study's networks, trained once for its task, whoever takes part."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from yoked.core.guards import overrides
from yoked.core.jobs import JobMap
from yoked.core.labels import summary_of
from yoked.models.networks.family import Family
from yoked.models.networks.feedback.recipe import PRESETS
from yoked.models.networks.participants import Networks
from yoked.models.networks.responses import left_blank, why_untrainable
from yoked.models.networks.settings import NetworkSettings
from yoked.report.prose import stated_fields
from yoked.report.wording import counted
from yoked.steps.step import Step
from yoked.study.cache import CachedJobs
from yoked.study.cohort import cached_jobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.study.plans import frozen_plan
from yoked.support.errors import YokedWarning
from yoked.support.files import replacing
from yoked.support.seeds import derive_seed
from yoked.support.tsv import write_tsv

_FIRST_PAPER_UPDATES = 100_000
"""What a plan means that names the 'paper' preset and no number. Today's plans name the number."""


class Train(Step[Networks]):
    """The study's networks. `Twins` reports on their training, beside what was fitted."""

    name = "networks"
    command = "train"
    settings_type = NetworkSettings
    writes = ("networks/networks.tsv", "networks/learning_curves.tsv", "networks/*.npz")
    needs_trials = False

    def run(self) -> Networks | None:
        if why_no_networks(self.study):
            return None
        self.announce("Training networks")
        return train_study(self.study, self.cohort.jobs)

    def methods(self, result: Networks) -> Mapping[str, str]:
        if result[0].n_updates:
            return self.preregistration(self.study)
        networks = f"{counted(len(result), 'network')} of the kind '{result[0].name}'"
        return {"Networks": f"{networks} took part untrained."}

    @property
    def is_asked_for(self) -> bool:
        return overrides(self.study.task, "encode") or self.settings != NetworkSettings()

    def omissions(self) -> Iterator[str]:
        if self.settings.n_networks and (reason := why_no_networks(self.study)):
            yield f"No network was trained. {reason}"
        elif not why_untrainable(self.study.task) and (blank := left_blank(self.study.task)):
            yield (
                f"Networks and their twins give no {', '.join(blank)}. They give a choice, any "
                "response with a target, and a rating of that choice that is named confidence."
            )

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        # Which machine does the work is no part of a plan.
        devices: Any = {"device": True, "relu": {"device"}, "feedback": {"device"}}
        values = study.settings.networks.model_dump(mode="json", exclude=devices)
        if _leaves_updates_to_paper_preset(values["feedback"]) and not _has_first_preset(study):
            values["feedback"]["n_updates"] = PRESETS["paper"].n_updates
        return {cls.name: values}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        if why_no_networks(study):
            return {}
        settings, network = study.settings.networks, _network(study).suited_to(study.task)
        recipe = {k: v for k, v in asdict(network).items() if k not in ("device", "engine")}
        values = stated_fields(network, recipe)
        text = (
            f"We trained {counted(settings.n_networks, 'network')} of the kind '{network.name}' "
            f"on the task. {summary_of(network)} Its values were: {values}."
        )
        if settings.match_accuracy and not study.task.choices:
            text += (
                " A twin's noise and lapses were fitted to its participant's reports, and its "
                "weights were left as trained."
            )
        elif settings.match_accuracy:
            text += (
                " A twin's noise, use of the prior, bias and lapses were fitted to its "
                "participant's choices, and its weights were left as trained."
            )
        return {"Networks": text}


def _network(study: Study) -> Family:
    """Return what a study trains, with the 'paper' preset's number of updates spelled out."""
    network = study.settings.networks.network
    if not _leaves_updates_to_paper_preset(asdict(network)):
        return network
    n_updates = _FIRST_PAPER_UPDATES if _has_first_preset(study) else network.last_update
    return replace(network, n_updates=n_updates)


def _leaves_updates_to_paper_preset(values: Mapping[str, Any], prefix: str = "") -> bool:
    return values.get(f"{prefix}preset") == "paper" and values.get(f"{prefix}n_updates") is None


def _has_first_preset(study: Study) -> bool:
    plan = frozen_plan(study)
    return plan is not None and _leaves_updates_to_paper_preset(plan.content, "networks.feedback.")


def why_no_networks(study: Study) -> str:
    """Say why a study has no networks; empty if it has some."""
    if reason := why_untrainable(study.task):
        return reason
    if study.settings.networks.n_networks == 0:
        return "Networks are switched off: n_networks is 0 under [networks] in study.toml."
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
    from yoked.models.networks.training import train

    settings = study.settings.networks
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* never met the stop rule", YokedWarning)
        networks = train(
            study.task,
            _network(study),
            n_networks=settings.n_networks,
            seed=training_seed(study),
            jobs=jobs if isinstance(jobs, CachedJobs) else cached_jobs(study, jobs),
        )
    with updating(study):
        write_networks(networks, study.results / "networks")
    return replace(networks, match_accuracy=settings.match_accuracy, n_twins=settings.n_twins)


def write_networks(networks: Networks, folder: Path) -> None:
    """Write how the networks' training went, and their weights."""
    write_tsv(networks.table, folder / "networks.tsv")
    write_tsv(networks.curves, folder / "learning_curves.tsv")
    arrays = [network.arrays() for network in networks]
    stacked: dict[str, Any] = {name: [each[name] for each in arrays] for name in arrays[0]}
    with replacing(folder / "weights.npz") as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **stacked)
