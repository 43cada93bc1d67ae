"""Everybody's scores, pooled and tested."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.jobs import Record
from yoked.eeg.arrays import Array
from yoked.eeg.courses import Course
from yoked.eeg.models.recording import CONTROL, ModelPlan
from yoked.eeg.models.similarity import REMEDY, correlations, noise_ceiling
from yoked.eeg.models.verdict import Verdict
from yoked.report.wording import first_of
from yoked.support.results import shows
from yoked.support.seeds import derive_seed

FOLDER = "eeg-models"
LOWER, UPPER = "noise ceiling, lower", "noise ceiling, upper"
_SESSIONS = ["participant", "session", "n_trials", "model", "kind", "n_features", "problem"]


class _Scored(NamedTuple):
    """One model on one session."""

    n_trials: int
    percent: Array
    distances: Array | None


@shows("omissions", "ranking", "sessions")
@dataclass(frozen=True)
class ModelResult:
    """How well each model explains the EEG, and what was left out."""

    omissions: Sequence[str] = ()
    plan: ModelPlan | None = None
    sessions: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each session and model or twin: its trials and features, or its problem."""
    explained: Mapping[str, Course] = field(default_factory=dict)
    """By model, the percentage of what the nuisance leaves. Only clusters above 0 count."""
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The means of those over the window: a row a participant, and a column a model."""
    verdict: Verdict | None = None
    """None if no model could be scored."""
    similarity: Mapping[str, Course] = field(default_factory=dict)
    """By model and bound of the noise ceiling, the correlation with the EEG's distances."""
    distances: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The EEG's mean crossnobis distance, for each pair of conditions and each time."""

    @property
    def ranking(self) -> pd.DataFrame:
        """A row a model, best first: its mean percentage, and whether it `explains` and `wins`."""
        return self.verdict.ranking if self.verdict else pd.DataFrame()

    def of_kind(self, kind: str) -> list[str]:
        """Name the scored observers, networks or controls."""
        names = set(self.sessions.loc[self.sessions["kind"] == kind, "model"])
        return [name for name in self.explained if name in names]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file."""
        tables = {"sessions": self.sessions}
        if self.verdict:
            scores = self.scores.melt(value_name="percent", ignore_index=False)
            clusters = _joined({name: c.cluster_table() for name, c in self.explained.items()})
            tables |= {
                "ranking": self.verdict.ranking,
                "differences": self.verdict.differences,
                "participants": scores.dropna().reset_index(),
                "course": _joined({name: each.table() for name, each in self.explained.items()}),
                "clusters": clusters[clusters["mass"] > 0],
            }
        if self.similarity:
            similarity = _joined({name: each.table() for name, each in self.similarity.items()})
            tables |= {"similarity": similarity.drop(columns="in_cluster")}
            tables |= {"distances": self.distances}
        return tables


def pool_models(
    records: Mapping[tuple[str, int], Record], plan: ModelPlan, *, n_permutations: int, seed: int
) -> ModelResult:
    """Average each participant's twins and sessions by their trials, and test the participants."""
    rows, models = [], dict[str, dict[str, list[_Scored]]]()
    for (participant, session), record in records.items():
        named = {"participant": participant, "session": session, "n_trials": record.get("n_trials")}
        facts = record.get("models") or [{"problem": record.get("problem", "It has no model.")}]
        rows += [named | each for each in facts]
        for n, each in enumerate(facts):
            if not each["problem"]:
                own = record["model_distances"][n] if plan.conditions else None
                scored = _Scored(record["n_trials"], 100 * record["explained"][n], own)
                models.setdefault(each["model"], {}).setdefault(participant, []).append(scored)
    sessions = pd.DataFrame(rows, columns=_SESSIONS)
    sessions = sessions.astype({"n_trials": "Int64", "n_features": "Int64"})
    result = ModelResult([*plan.omissions, *_omissions(sessions)], plan, sessions)
    if not models:
        return result
    times_s = next(each["times_s"] for each in records.values() if "times_s" in each)
    explained, scores = {}, {}
    for name, people in models.items():
        percent = np.array(
            [_mean([s.percent for s in own], [s.n_trials for s in own]) for own in people.values()]
        )
        own_seed = derive_seed(seed, name)
        course = Course.tested(times_s, percent, 0, n_permutations=n_permutations, seed=own_seed)
        explained[name] = _one_sided(course)
        scores[name] = pd.Series(percent.mean(axis=1), list(people))
    table = pd.DataFrame(scores).rename_axis(index="participant", columns="model")
    result = replace(result, explained=explained, scores=table)
    result = replace(result, verdict=Verdict.of(table, result.of_kind(CONTROL)))
    return _with_similarity(result, records, models, plan, times_s) if plan.conditions else result


def _with_similarity(
    result: ModelResult,
    records: Mapping[tuple[str, int], Record],
    models: Mapping[str, Mapping[str, list[_Scored]]],
    plan: ModelPlan,
    times_s: Array,
) -> ModelResult:
    eeg = {}
    for participant in result.scores.index:
        own = [r for (who, _), r in records.items() if who == participant and "distances" in r]
        eeg[participant] = _mean([r["distances"] for r in own], [r["n_trials"] for r in own])
    every, found = np.array(list(eeg.values())), {}
    for name, people in models.items():
        held = [_mean([s.distances for s in o], [s.n_trials for s in o]) for o in people.values()]
        found[name] = correlations(np.array([eeg[who] for who in people]), np.array(held))
    if len(every) > 1:
        found[LOWER], found[UPPER] = noise_ceiling(every)
    known = {name: r[~np.isnan(r).any(axis=1)] for name, r in found.items()}
    similarity = {name: Course(times_s, r, 0, None) for name, r in known.items() if len(r)}
    if not set(similarity) & set(models):
        omission = (
            "There is no representational similarity. No model's state differs between four "
            f"conditions that each occur in two folds of a session. {REMEDY}"
        )
        return replace(result, omissions=[*result.omissions, omission])
    first, second = np.array(plan.conditions)[np.array(np.triu_indices(len(plan.conditions), 1))]
    distances = {
        "condition": first.repeat(len(times_s)),
        "versus": second.repeat(len(times_s)),
        "time_s": np.tile(times_s, len(first)),
        "distance": _mean(list(every), [1] * len(every)).ravel(),
    }
    return replace(result, similarity=similarity, distances=pd.DataFrame(distances))


def _mean(arrays: Sequence[Array | None], weights: Sequence[int]) -> Array:
    return np.ma.filled(np.ma.average(np.ma.masked_invalid(np.array(arrays)), 0, weights), np.nan)


def _one_sided(course: Course) -> Course:
    """Disregard clusters below 0, which is where a useless model's held-out score lies."""
    if (clusters := course.clusters) is None:
        return course
    return replace(
        course, clusters=replace(clusters, p=np.where(clusters.masses > 0, clusters.p, 1))
    )


def _joined(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def _omissions(sessions: pd.DataFrame) -> Iterator[str]:
    named = sessions.assign(name=sessions["participant"] + "/" + sessions["session"].astype(str))
    n_sessions, faced = named["name"].nunique(), named[named["model"].notna()]
    if len(lost := named[named["model"].isna()]):
        yield (
            f"No model was tested against the EEG of {len(lost)} of {n_sessions} sessions "
            f"({first_of(lost['name'].tolist(), 4)}). In {lost['name'].iloc[0]}: "
            f"{lost['problem'].iloc[0]} Each reason is in {FOLDER}/sessions.tsv."
        )
    for model, own in faced.groupby("model", sort=False):
        scored = set(own.loc[own["problem"] == "", "name"])
        reason = next(filter(None, own["problem"]), "It has no fit or twin for those.")
        if not scored:
            yield f"'{model}' was not tested against the EEG. {reason}"
        elif lacking := [name for name in faced["name"].unique() if name not in scored]:
            yield f"'{model}' was not tested against the EEG of {first_of(lacking, 4)}. {reason}"
