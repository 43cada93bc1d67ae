"""Trained networks as participants, and as the twins of people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from yoked.core.jobs import JobMap, LocalJobs, Record
from yoked.core.model import Twin
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.family import UPDATES_A_ROUND, TrainedNetwork
from yoked.models.networks.matching import without_timing


@dataclass(frozen=True, repr=False)
class Networks(Sequence[Any]):
    """What `train` returns: a sequence of networks, which gives every person twins."""

    members: Sequence[TrainedNetwork]
    jobs: JobMap = field(default_factory=LocalJobs)
    """Fits the twins' noise, and keeps the fits if it caches."""
    match_accuracy: bool = True
    """Whether a twin's input noise is fitted to its person, or left as it is."""

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.members[index]
        return replace(self, members=chosen) if isinstance(index, slice) else chosen

    def __repr__(self) -> str:
        return self.table.to_string(index=False)

    @property
    def table(self) -> pd.DataFrame:
        """How each network's training ended; loss and accuracy are of its last 100 updates."""
        rows = [
            (n.name, n.number, n.n_updates, n.met_stop_rule, *(n.curve[-1] if n.n_updates else ()))
            for n in self
        ]
        names = ["model", "network", "n_updates", "met_stop_rule", "loss", "accuracy"]
        return pd.DataFrame(rows, columns=names[: len(rows[0])]).reindex(columns=names)

    @property
    def curves(self) -> pd.DataFrame:
        """Loss and accuracy on the training trials, for every 100 updates of every network."""
        rows = [
            (member.number, UPDATES_A_ROUND * (index + 1), *scores)
            for member in self
            for index, scores in enumerate(member.curve)
        ]
        return pd.DataFrame(rows, columns=["network", "update", "loss", "accuracy"])

    @property
    def caution(self) -> str:
        """Names the networks that never met the stop rule; empty if all did."""
        failed = [member for member in self if member.n_updates and not member.met_stop_rule]
        if not failed:
            return ""
        return (
            f"{len(failed)} of {len(self)} networks never met the stop rule in "
            f"{failed[0].n_updates:,} updates (number {', '.join(str(n.number) for n in failed)}). "
            "They are kept. Raise max_updates or n_units, or lower stop_accuracy if the task "
            "allows no better."
        )

    def noise_fits(self, task: Task, sessions: Sequence[Trials]) -> pd.DataFrame:
        """Return each twin's input noise, its accuracy with that noise, and its person's."""
        items = [(task, list(self), without_timing(session)) for session in sessions]
        records = self.jobs(_match_session, items, label="Matching networks to people")
        return pd.DataFrame([fit for record in records for fit in record["fits"]])

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return every network, with its input noise fitted to the person's accuracy."""
        return self.twins_together(task, [session])[0]

    def twins_together(self, task: Task, sessions: Sequence[Trials]) -> list[list[Twin]]:
        """Return each session's twins, fitting one job a session."""
        if not self.match_accuracy or not sessions:
            return [[Twin(member, member.number) for member in self] for _ in sessions]
        fitted = self.noise_fits(task, sessions)["input_noise"].to_numpy().reshape(-1, len(self))
        return [
            [Twin(n.with_noise(noise), n.number) for n, noise in zip(self, noises, strict=True)]
            for noises in fitted.tolist()
        ]


def _match_session(item: tuple[Task, list[TrainedNetwork], Trials]) -> Record:
    task, members, session = item
    return {"fits": [member.fit_noise(task, session) for member in members]}
