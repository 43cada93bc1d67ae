"""The report's first section: what the task, its conditions and the models are."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from yoked.core.labels import column_label, level_label, summary_of
from yoked.core.table import is_included, is_scored
from yoked.core.task import Task
from yoked.report.wording import counted, first_of, in_words, span
from yoked.steps.step import Step
from yoked.steps.train import why_no_networks
from yoked.study.folder import Study
from yoked.study.observers import study_observers
from yoked.study.own_networks import networks_to_train

if TYPE_CHECKING:
    from yoked.report.page import Block, Section

_MOST_LISTED = 12
_ONE_PARTICIPANT = (
    "With one participant there are no intervals or tests across participants, although captions "
    "mention them."
)


class Overview(Step[pd.DataFrame]):
    """What the other sections take for granted. Its result is the scored trials' conditions."""

    name = "overview"

    def run(self) -> pd.DataFrame:
        trials = self.cohort.trials
        columns = dict.fromkeys(["participant", "session", *self.cohort.task.conditions])
        return trials.filter(columns)[is_scored(trials)]

    def sections(self, result: pd.DataFrame) -> Iterator["Section"]:
        from yoked.analysis.behaviour.task_measures import describe_responses
        from yoked.report.page import Caution, Section, TableBlock

        task = self.cohort.task
        choices = f"Choices: {first_of(task.choices, _MOST_LISTED)}." if task.choices else ""
        sentences = (summary_of(task), choices, describe_responses(task))
        blocks: list[Block] = [" ".join(filter(None, sentences))]
        if task.contrast and (note := task.column_notes.get(task.contrast.column)):
            label = column_label(task, task.contrast.column)
            blocks.append(f"{label}: {note} The planned contrast is {task.contrast}.")
        if len(conditions := _conditions(task, result)):
            caption = "The conditions, with the column of the trial table that holds each."
            blocks.append(TableBlock(conditions, caption))
        if len(models := _models(self.study)):
            blocks.append(TableBlock(models, "The study's models."))
        if result["participant"].nunique() == 1:
            blocks.append(Caution(_ONE_PARTICIPANT))
        yield Section("The task", blocks)

    def methods(self, result: pd.DataFrame) -> dict[str, str]:
        cohort, study, trials = self.cohort, self.study, self.cohort.trials
        n = trials["participant"].nunique()
        opening = f"{counted(n, 'person', 'people')} took part"
        if cohort.simulated:
            sources = in_words(trials["source"].unique())
            opening = f"{counted(n, 'participant was', 'participants were')} simulated ({sources})"
        sessions = result.groupby("participant")["session"]
        n_trials, n_sessions = sessions.size(), sessions.nunique()
        n_unanswered = int(is_included(trials).sum()) - len(result)
        missed = f"; {n_unanswered:,} more went unanswered" if n_unanswered else ""
        text = (
            f"{opening}, and {len(n_trials)} entered the analysis, each with {span(n_trials)} "
            f"scored trials in {span(n_sessions)} session{'s' if n_sessions.max() > 1 else ''} "
            f"({len(result):,} trials in all{missed})."
        )
        if not cohort.simulated and not cohort.pilots and study.pilots:
            text += f" {counted(len(study.pilots), 'pilot is', 'pilots are')} not included."
        if not cohort.simulated and study.n_withdrawn:
            text += f" {study.n_withdrawn} more withdrew, and their data was deleted."
        return {"Participants": text}


def _conditions(task: Task, scored: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (column_label(task, name), task.column_notes.get(name), _levels(values), name)
        for name in task.conditions
        if name in scored and len(values := scored[name].dropna())
    ]
    return pd.DataFrame(rows, columns=["Condition", "Meaning", "Levels", "Column"])


def _levels(values: pd.Series) -> str:
    levels = values.drop_duplicates().sort_values().tolist()
    if len(levels) > _MOST_LISTED and pd.api.types.is_numeric_dtype(values):
        return f"{levels[0]:.3g} to {levels[-1]:.3g}"
    return first_of([level_label(level) for level in levels], _MOST_LISTED)


def _models(study: Study) -> pd.DataFrame:
    networks = [] if why_no_networks(study) else [study.settings.networks.network]
    rows = [(model.name, summary_of(model)) for model in [*study_observers(study), *networks]]
    rows += [(each.name, each.summary) for each in networks_to_train(study)]
    return pd.DataFrame(rows, columns=["Model", "What it does"])
