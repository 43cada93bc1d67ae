"""Trained networks as participants, and as the twins of people."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.dynamics import Dynamics
from yoked.core.encoding import Encoding
from yoked.core.jobs import JobMap, LocalJobs, Record
from yoked.core.model import Twin
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.examples import encode_session
from yoked.models.networks.family import UPDATES_A_ROUND, Family, Learner, Lesson, Network, Weights
from yoked.models.networks.matching import match_noise
from yoked.support.errors import YokedError


@dataclass(frozen=True, eq=False, repr=False)
class Member(ABC):
    """One trained network, which answers trials with choices and response times."""

    network: Family
    task_name: str
    number: int
    weights: Weights
    curve: NDArray[np.float64]
    """Mean loss and accuracy over the training trials of every 100 updates."""
    met_stop_rule: bool
    input_noise: float = 1.0
    """Scales the task's sensory noise, which was 1 in training."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the cached dynamics, which would change the hash of a job's inputs.
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        return f"<{self.name} {self.number}, trained on {self.task_name}>"

    @property
    def name(self) -> str:
        """Becomes the `source` of its trials."""
        return self.network.name

    @property
    def n_updates(self) -> int:
        """How long it trained."""
        return len(self.curve) * UPDATES_A_ROUND

    def with_noise(self, input_noise: float) -> Self:
        """Return the same network with more or less sensory noise."""
        return replace(self, input_noise=input_noise)

    def arrays(self) -> dict[str, Any]:
        """Return all that another program needs to run it, by name."""
        return dict(self.weights)

    @abstractmethod
    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order."""

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return this network with its input noise fitted to the person's accuracy."""
        return Networks([self]).twins(task, session)

    def _require_own(self, task: Task) -> None:
        if task.name != self.task_name:
            raise YokedError(f"This network was trained on '{self.task_name}', not '{task.name}'.")


@dataclass(frozen=True, eq=False, repr=False)
class TrainedNetwork(Member):
    """A trained pool of recurrent units."""

    network: Network

    @cached_property
    def dynamics(self) -> Dynamics:
        """Its weights and equations, for running it on any input and for dissection."""
        return self.network.dynamics(self.weights)

    def arrays(self) -> dict[str, Any]:
        return {each.name: getattr(self.dynamics, each.name) for each in fields(self.dynamics)}  # type: ignore[arg-type]

    def encode(
        self,
        task: Task,
        trials: Trials,
        rng: np.random.Generator,
        *,
        rows: slice | NDArray[np.intp] = slice(None),
    ) -> Encoding:
        """Return a session, or some `rows`, as this network receives it, tracked prior included."""
        self._require_own(task)
        return encode_session(task, self.network, trials, self.input_noise, rng, rows)

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session in order. What it tracks or learns on the way is then forgotten."""
        network, examples = self.network, self.encode(task, trials, rng)
        if network.expectation == "learning":
            lesson = Lesson(Learner(self.weights), examples, rng)
            [(_, outputs)] = network.learn([lesson], batch_size=1, rate=network.online_rate)
        else:
            outputs = self.dynamics.run(examples.inputs, rng).outputs
        window = network.as_targets(examples.response_window(outputs))
        choices, times = task.decode(window, dt=network.dt, threshold=network.threshold)
        return Responses(choices, times + network.non_decision_s)


@dataclass(frozen=True, repr=False)
class Networks(Sequence[Any]):
    """What `train` returns: a sequence of networks, which gives every person twins."""

    members: Sequence[Member]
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
        items = [(task, list(self), _without_timing(session)) for session in sessions]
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


def _without_timing(session: Trials) -> Trials:
    """Leave out what a replay leaves out, so that it and a report share one cached fit."""
    names = sorted(session.columns.keys() - {"onset_s", "dropped_frames"})
    return Trials({name: session[name] for name in names}, session.choices)


def _match_session(item: tuple[Task, list[Member], Trials]) -> Record:
    task, members, session = item
    return {"fits": [match_noise(task, member, session) for member in members]}
