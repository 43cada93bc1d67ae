"""Everybody's decoding, pooled and tested."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from yoked.core.jobs import Record
from yoked.eeg.courses import Course
from yoked.eeg.decoding.recording import DecodingPlan
from yoked.eeg.decoding.targets import Target
from yoked.report.wording import first_of
from yoked.support.results import shows
from yoked.support.seeds import derive_seed

FOLDER = "decoding"
_FACTS = ["n_trials", "n_without_value", "n_folds", "held_out", "problem"]


@dataclass(frozen=True)
class DecodedColumn:
    """How well one column is decoded."""

    target: Target
    participants: list[str]
    course: Course
    generalisation: Course | None


@shows("omissions", "peaks", "sessions")
@dataclass(frozen=True)
class DecodingResult:
    """The columns that were decoded, and what was left out."""

    columns: Sequence[DecodedColumn] = ()
    sessions: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each column and session: its trials and folds, or its problem."""
    omissions: Sequence[str] = ()
    """A sentence for each column or session that was left out, and then why."""

    @property
    def peaks(self) -> pd.DataFrame:
        """A row a column: the highest mean score, and its time."""
        rows = [
            (each.target.column, each.target.score, len(each.participants), *each.course.peak)
            for each in self.columns
        ]
        return pd.DataFrame(rows, columns=["column", "score", "n_participants", "peak", "peak_s"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file."""
        parts: dict[str, list[pd.DataFrame]] = {}
        for each in self.columns:
            for name, table in _tables(each):
                table.insert(0, "column", each.target.column)
                parts.setdefault(name, []).append(table)
        joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
        return {"peaks": self.peaks, "sessions": self.sessions, **joined}


def pool_decoding(
    records: Mapping[tuple[str, int], Record], plan: DecodingPlan, *, n_permutations: int, seed: int
) -> DecodingResult:
    """Average each participant's sessions by their trials, and test the participants' scores."""
    columns, tables, omissions = [], [], []
    for number, target in enumerate(plan.targets):
        facts = [each.get(f"facts_{number}", each) for each in records.values()]
        table = pd.DataFrame(list(records), columns=["participant", "session"])
        table = table.join(pd.DataFrame(facts).reindex(columns=_FACTS))
        tables.append(table := table.assign(column=target.column)[["column", *table.columns]])
        omissions += _omissions(target, table)
        people: dict[str, list[Record]] = {}
        for (participant, _), record in records.items():
            if f"scores_{number}" in record:
                people.setdefault(participant, []).append(record)
        if not people:
            continue
        times_s = next(iter(people.values()))[0]["times_s"]
        courses = {
            name: Course.tested(
                times_s,
                np.array([_mean(own, name, number) for own in people.values()]),
                target.chance,
                n_permutations=n_permutations,
                seed=derive_seed(seed, target.column, name),
            )
            for name in (
                ["scores", "generalisation"] if plan.settings.generalisation else ["scores"]
            )
        }
        columns.append(
            DecodedColumn(target, list(people), courses["scores"], courses.get("generalisation"))
        )
    counts = dict.fromkeys(_FACTS[:3], "Int64")
    return DecodingResult(columns, pd.concat(tables, ignore_index=True).astype(counts), omissions)


def not_decoded(column: str, reason: object) -> str:
    """Say that a column was not decoded at all."""
    return f"The column '{column}' was not decoded. {reason}"


def _mean(records: list[Record], name: str, number: int) -> np.ndarray:
    n_trials = [each[f"facts_{number}"]["n_trials"] for each in records]
    return np.average([each[f"{name}_{number}"] for each in records], 0, n_trials)


def _omissions(target: Target, sessions: pd.DataFrame) -> list[str]:
    failed = sessions[sessions["problem"].notna()]
    if failed.empty:
        return []
    names = [f"{who}/{n}" for who, n in zip(failed["participant"], failed["session"], strict=True)]
    # A reason that is about the column says more than one about a file.
    first = int(failed["n_trials"].notna().to_numpy().argmax())
    reason = failed["problem"].iloc[first]
    if len(sessions) > 1:
        reason = f"In {names[first]}: {reason} Each session's reason is in {FOLDER}/sessions.tsv."
    if len(failed) == len(sessions):
        return [not_decoded(target.column, reason)]
    left_out = f"{len(failed)} of {len(sessions)} sessions ({first_of(names, 4)})"
    return [f"The decoding of '{target.column}' leaves out {left_out}. {reason}"]


def _tables(each: DecodedColumn) -> Iterator[tuple[str, pd.DataFrame]]:
    course = each.course
    points = pd.MultiIndex.from_product(
        [each.participants, course.times_s.tolist()], names=["participant", "time_s"]
    )
    yield "participants", points.to_frame(index=False).assign(score=course.scores.ravel())
    yield "course", course.table()
    yield "clusters", course.cluster_table().assign(test="course")
    if each.generalisation is not None:
        yield "generalisation", each.generalisation.table()
        yield "clusters", each.generalisation.cluster_table().assign(test="generalisation")
