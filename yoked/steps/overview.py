"""The report's opening section: what the task, its conditions and the models are."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from yoked.core.labels import column_label, level_label, summary_of
from yoked.core.observer import Observer
from yoked.core.table import is_scored
from yoked.core.task import Task
from yoked.models.networks.family import Family
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import first_of
from yoked.steps.step import Step
from yoked.steps.train import why_no_networks
from yoked.study.cohort import Cohort
from yoked.study.folder import Study
from yoked.study.observers import study_observers

_MOST_LISTED = 12
_ALONE = (
    "With one participant there are no intervals or tests across participants, although captions "
    "mention them."
)


def section(cohort: Cohort) -> Section:
    """Give a reader who does not know the task what the other sections take for granted."""
    task, scored = cohort.task, cohort.trials[is_scored(cohort.trials)]
    choices = first_of(task.choices, _MOST_LISTED)
    findings = [summary_of(task)] if summary_of(task) else []
    what = " ".join([*findings, f"Choices: {choices}."])
    if task.contrast and (note := task.column_notes.get(task.contrast.column)):
        label = column_label(task, task.contrast.column)
        findings.append(f"{label}: {note} The planned contrast is {task.contrast}.")
    blocks: list[Block] = [what, *_conditions(task, scored), *_models(cohort)]
    if scored["participant"].nunique() == 1:
        blocks.append(Caution(_ALONE))
    return Section("The task", blocks, findings)


def _conditions(task: Task, scored: pd.DataFrame) -> Iterator[TableBlock]:
    rows = [
        (column_label(task, name), task.column_notes.get(name), _levels(values), name)
        for name in task.conditions
        if name in scored and len(values := scored[name].dropna())
    ]
    if rows:
        table = pd.DataFrame(rows, columns=["Condition", "Meaning", "Levels", "Column"])
        caption = "The conditions, with the column of the trial table that holds each."
        yield TableBlock(table, caption)


def _levels(values: pd.Series) -> str:
    levels = values.drop_duplicates().sort_values().tolist()
    if len(levels) > _MOST_LISTED and pd.api.types.is_numeric_dtype(values):
        return f"{levels[0]:.3g} to {levels[-1]:.3g}"
    return first_of([level_label(level) for level in levels], _MOST_LISTED)


def _models(cohort: Cohort) -> Iterator[TableBlock]:
    study = cohort.study
    models: list[Observer | Family] = [*study_observers(study)]
    if not why_no_networks(study):
        models.append(study.settings.networks.network)
    if models:
        rows = [(model.name, summary_of(model)) for model in models]
        caption = "The models that are set beside the participants."
        yield TableBlock(pd.DataFrame(rows, columns=["Model", "What it does"]), caption)


class Overview(Step[Any]):
    """The participants, the task and the models."""

    name = "overview"

    def run(self) -> Any:
        return self.cohort

    def sections(self, result: Any) -> Iterable[Section]:
        return [section(result)]

    def methods(self, result: Any) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Participants": text._participants(result), "Task": text._tasks(result)}

    @classmethod
    def preregistration(cls, study: Study) -> Mapping[str, str]:
        from yoked.steps import methods_text as text

        return {"Design": text.describe_task(study.task)}
