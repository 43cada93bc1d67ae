"""Trained networks as participants, and as the twins of people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from yoked.core.jobs import JobMap, LocalJobs
from yoked.core.model import Twin
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.family import UPDATES_A_ROUND, TrainedNetwork
from yoked.models.networks.twins.fits import TwinFits, fit_twins, networks_of, unfitted_twins
from yoked.support.results import shows


@shows("caution", "table")
@dataclass(frozen=True, repr=False)
class Networks(Sequence[Any]):
    """What `train` returns: a sequence of networks, which gives every person twins."""

    members: Sequence[TrainedNetwork]
    jobs: JobMap = field(default_factory=LocalJobs)
    """Fits the twins, and keeps the fits if it caches."""
    match_accuracy: bool = True
    """Whether a twin is fitted to its person's choices, or left as it was trained."""
    n_twins: int | None = None
    """How many of the networks each person gets as twins; by default, all."""

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.members[index]
        return replace(self, members=chosen) if isinstance(index, slice) else chosen

    def __repr__(self) -> str:
        return self.table.to_string(index=False)

    @property
    def table(self) -> pd.DataFrame:
        """How each network's training ended; loss, and accuracy or error, are of 100 updates."""
        rows = [
            (n.name, n.number, n.n_updates, n.met_stop_rule, *(n.curve[-1] if n.n_updates else ()))
            for n in self
        ]
        names = ["model", "network", "n_updates", "met_stop_rule", "loss", self[0].measure]
        return pd.DataFrame(rows, columns=names[: len(rows[0])]).reindex(columns=names)

    @property
    def curves(self) -> pd.DataFrame:
        """Loss, and accuracy or error, on the training trials of every 100 updates."""
        rows = [
            (member.number, UPDATES_A_ROUND * (index + 1), *scores)
            for member in self
            for index, scores in enumerate(member.curve)
        ]
        return pd.DataFrame(rows, columns=["network", "update", "loss", self[0].measure])

    @property
    def caution(self) -> str:
        """Names the networks that never met the stop rule; empty if all did."""
        failed = [member for member in self if member.n_updates and not member.met_stop_rule]
        if not failed:
            return ""
        return (
            f"{len(failed)} of {len(self)} networks never met the stop rule in "
            f"{failed[0].n_updates:,} updates (number {', '.join(str(n.number) for n in failed)}). "
            f"They are kept. {failed[0].stop_advice}"
        )

    def fit(self, task: Task, sessions: Sequence[Trials], **options: Any) -> TwinFits:
        """Make each person's twins. Given `n_folds`, they are scored on held-out choices too."""
        if self.match_accuracy:
            options |= {"jobs": self.jobs, "n_twins": self.n_twins}
            return fit_twins(task, self.members, sessions, **options)
        twins = {
            (who, number): unfitted_twins(task, networks_of(who, self.members, self.n_twins))
            for _, _, who, number in (session.key for session in sessions)
        }
        return TwinFits(pd.DataFrame(), twins)

    def noise_fits(self, task: Task, sessions: Sequence[Trials]) -> pd.DataFrame:
        """Return each twin's noise and other parameters, its accuracy, and its person's."""
        return replace(self, match_accuracy=True).fit(task, sessions).table

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return the person's networks, fitted to this session's choices."""
        return self.twins_together(task, [session])[0]

    def twins_together(self, task: Task, sessions: Sequence[Trials]) -> list[list[Twin]]:
        """Return each session's twins. A person's sessions are fitted together."""
        fits = self.fit(task, sessions)
        return [list(fits.twins(task, session)) for session in sessions]
