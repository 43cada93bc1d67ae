"""One session's models against its epochs, as one job."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.core.jobs import Record
from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.core.table import require_columns
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.eeg.arrays import Array
from yoked.eeg.models.features import model_features, network_of
from yoked.eeg.models.nuisance import Nuisance, nuisance_columns
from yoked.eeg.models.regression import explained, unique_part
from yoked.eeg.models.settings import EegModelSettings
from yoked.eeg.models.similarity import conditions_of, crossnobis, eeg_distances
from yoked.eeg.session import RecordedSession
from yoked.eeg.single_trials import SingleTrials, single_trials
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    import mne

CONDITION = "similarity_condition"
OBSERVER, NETWORK, CONTROL = "observer", "network", "control"


class Entrant(NamedTuple):
    """A model that faces one session. A person's twins of one name are averaged."""

    name: str
    kind: str
    model: Any


@dataclass
class Entrants:
    """Gives each session its models, and each trained network an untrained control."""

    sources: Sequence[TwinSource | Observer]
    seed: int
    """That of the training, so that a control has the weights from which its network began."""
    _untrained: dict[tuple[str, int], Any] = field(default_factory=dict)

    def of(self, task: Task, session: Trials) -> list[Entrant]:
        """Return a session's models, with the controls last."""
        models: list[Any] = []
        for source in self.sources:
            if isinstance(source, Observer):
                models.append(source.checked(task, session))
            else:
                models += [twin.model for twin in source.twins(task, session)]
        found = [
            Entrant(m.name, OBSERVER if isinstance(m, Observer) else NETWORK, m) for m in models
        ]
        observers = [each.name for each in found if each.kind == OBSERVER]
        if twice := [name for name in observers if observers.count(name) > 1]:
            raise YokedError(f"Two of the observers are called '{twice[0]}'. Give each once.")
        networks = [network_of(each.model) for each in found if each.kind == NETWORK]
        return [*found, *(self._control(task, each) for each in networks if each.n_updates)]

    def _control(self, task: Task, network: Any) -> Entrant:
        if (key := (network.name, network.number)) not in self._untrained:
            self._untrained[key] = network.untrained(task, self.seed)
        control = self._untrained[key].with_noise(network.input_noise)
        control = control.with_prior(network.prior_gain, network.prior_rate)
        return Entrant(f"untrained {network.name}", CONTROL, control)


@dataclass(frozen=True)
class ModelPlan:
    """What is done to every session."""

    settings: EegModelSettings
    window_s: tuple[float, float]
    baseline_s: tuple[float, float] | None
    columns: Sequence[str]
    """Those that are controlled for."""
    similarity_by: Sequence[str] = ()
    conditions: Sequence[str] = ()
    """The labels of the conditions of representational similarity."""
    omissions: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        task: Task,
        trials: pd.DataFrame,
        settings: EegModelSettings,
        window_s: tuple[float, float],
        baseline_s: tuple[float, float] | None,
    ) -> tuple["ModelPlan", pd.DataFrame]:
        """Return the plan, and the trials with the column `CONDITION`."""
        require_columns(trials.columns, settings.covariates, "eeg_models.covariates")
        columns = [name for name in nuisance_columns(task, settings.covariates) if name in trials]
        plan = partial(cls, settings, window_s, baseline_s, columns)
        if settings.similarity_by == ():
            return plan(), trials
        by = similarity_columns(task, settings)
        if settings.similarity_by is None:
            by = [name for name in by if name in trials]
        try:
            require_columns(trials.columns, by, "eeg_models.similarity_by")
            codes, labels = conditions_of(trials, by)
        except YokedError as error:
            return plan(omissions=[f"There is no representational similarity. {error}"]), trials
        return plan(by, labels), trials.assign(**{CONDITION: codes})

    def score_epochs(
        self, task: Task, session: Trials, entrants: Iterable[Entrant], epochs: "mne.BaseEpochs"
    ) -> Record:
        """Score a session's models on epochs whose metadata has `trial`."""
        rate_hz, baseline_s = self.settings.rate_hz, self.baseline_s
        every = single_trials(
            epochs, window_s=self.window_s, rate_hz=rate_hz, baseline_s=baseline_s
        )
        return self.score(task, session, entrants, every)

    def score(
        self, task: Task, session: Trials, entrants: Iterable[Entrant], every: SingleTrials
    ) -> Record:
        """Return the facts of `models`, their `explained` shares and distances, or a `problem`.

        Models face the whole session, since they learn from the trials with no clean EEG too.
        """
        rows = pd.Index(session["trial"]).get_indexer(pd.Index(every.trials["trial"]))
        if (rows < 0).any() or len(set(rows)) < len(rows):
            return {"problem": "Its epochs name a trial twice, or one that the table lacks."}
        kept = np.flatnonzero(session.scored[rows])
        kept = kept[rows[kept].argsort()]
        uv, rows = every.uv[kept], rows[kept]
        try:
            nuisance = Nuisance.of(session, rows, self.columns, self.settings.n_folds)
        except YokedError as error:
            return {"problem": str(error)}
        if not np.isfinite(uv).all() or not np.ptp(uv, axis=0).any(axis=0).all():
            return {"problem": "Its EEG has gaps, or is the same on every trial."}
        facts: list[Record] = []
        unique: list[Array] = []
        whole: list[Array] = []
        for name, kind, model in entrants:
            facts.append({"model": name, "kind": kind, "n_features": 0, "problem": ""})
            try:
                found = model_features(
                    model, task, session, n_components=self.settings.n_components
                )
            except YokedError as error:
                facts[-1]["problem"] = str(error)
                unique.append(np.empty((len(rows), 0)))
                whole.append(unique[-1])
                continue
            unique.append(unique_part(found.from_history[rows], nuisance))
            whole.append(found.whole[rows])
            facts[-1]["n_features"] = unique[-1].shape[1]
        record: Record = {"times_s": every.times_s, "n_trials": len(rows), "models": facts}
        record["explained"] = explained(uv, unique, nuisance)
        if self.conditions:
            codes, fold, n = session[CONDITION][rows], nuisance.fold, len(self.conditions)
            record["distances"] = eeg_distances(nuisance.without_drift(uv), codes, fold, n)
            # Removing drift also removes some of what differs between blocks, so models get it too.
            steady = (nuisance.without_drift(each)[:, :, None] for each in whole)
            record["model_distances"] = np.array(
                [
                    crossnobis(each, codes, fold, n_conditions=n)
                    if each.size
                    else np.full((n * (n - 1) // 2, 1), np.nan)
                    for each in steady
                ]
            )
        return record


def similarity_columns(task: Task, settings: EegModelSettings) -> list[str]:
    """Name the columns whose combinations are the conditions of representational similarity."""
    if settings.similarity_by is not None:
        return list(settings.similarity_by)
    answer = ["answer"] if task.choices else []
    return list(dict.fromkeys([*task.conditions[:1], *answer]))


def score_session(item: tuple[RecordedSession, ModelPlan, list[Entrant]]) -> Record:
    """Clean one session of a study, and score its models."""
    from yoked.eeg.epoching import from_epochs

    session, plan, entrants = item
    return from_epochs(session, partial(plan.score_epochs, session.task, session.trials, entrants))
