"""The design that is planned, and the designs that the sessions had."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.core.design import example_session, response_window_s
from yoked.core.labels import summary_of
from yoked.core.order import is_from_counts
from yoked.core.outcomes import as_ended
from yoked.core.table_task import Table
from yoked.core.task import Task
from yoked.core.variants import design_values
from yoked.lab.design import describe_design
from yoked.report.prose import stated_fields
from yoked.report.wording import counted, first_of, in_words, span
from yoked.steps.step import Step
from yoked.steps.train import why_no_networks
from yoked.study.designs import Design, differing_fields, plain_design, run_by_other_code, stated
from yoked.study.folder import Study
from yoked.study.plans import content_hash, frozen_plan

if TYPE_CHECKING:
    from yoked.report.page import Section

_N_TIMED_TRIALS = 200
"""About how many trials are read to find the range of each event's duration."""


class Designs(Step[Sequence[Design]]):
    """Describes the task. It has a section only where a session's design is not that now set."""

    name = "designs"

    def run(self) -> Sequence[Design]:
        if isinstance(task := self.cohort.task, Table) and not self.cohort.simulated:
            task.require_own_columns(list(self.cohort.trials))
        return self.cohort.designs or [Design(self.cohort.task, self.cohort.session_folders)]

    def sections(self, result: Sequence[Design]) -> Iterator["Section"]:
        from yoked.report.page import Finding, Priority, Section, TableBlock

        findings = [Finding(*each, Priority.NOTICE) for each in self._notices(result)]
        if not findings:
            return
        names = differing_fields([self.cohort.task_as_set, *(design.task for design in result)])
        rows = [
            (
                stated(task, names) or "as in study.toml",
                len(sessions),
                first_of([f"{each.participant}/{each.session}" for each in sessions], 12),
            )
            for task, sessions in result
        ]
        table = pd.DataFrame(rows, columns=["Design", "Sessions", "Participant/session"])
        block = TableBlock(table, "The designs that sessions had.")
        yield Section("Designs", [block] if self.cohort.task.has_display else [], findings)

    def methods(self, result: Sequence[Design]) -> dict[str, str]:
        if not self.cohort.task.has_display:
            origin = "Trials were imported from a table."
            if self.cohort.simulated:
                origin = "Virtual participants answered the trials of people in an imported table."
            text = f"{origin} {_describe_task(self.cohort.task)}"
            if is_from_counts(self.cohort.trials):
                text += " The table counted responses, so the order of trials was not known."
            return {"Task": text}
        varied, texts = differing_fields(design.task for design in result), []
        for number, design in enumerate(result, 1):
            if varied:
                own = {name: getattr(design.task, name) for name in varied}
                texts.append(
                    f"Design {number} of {len(result)}, in "
                    f"{counted(len(design.sessions), 'session')}, was set apart by: "
                    f"{stated_fields(design.task, own) or 'values that were left unset'}."
                )
            texts += self._as_it_was_run(design)
        return {"Task": " ".join(texts)}

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        return {"Design": _describe_task(study.task)}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> dict[str, Any]:
        settings = study.settings
        fields = {name.split(".")[1] for name in planned if name.startswith("design.")}
        code = {
            path.name: content_hash(path.read_bytes().decode("latin-1").splitlines())
            for path in sorted(study.root.glob("*.py"))
            if path in study.catalog.files or f"code.{path.name}" in planned
        }
        common = {"task": study.task.name, "seed": settings.seed, "code": code}
        if not study.task.has_display:
            return common | {"design": plain_design(study.task)}
        design = describe_design(
            study.task, settings.session, settings.seed, began_with=fields if planned else None
        )
        files = {"stimulus_files": design["files"]} if "files" in design else {}
        return (
            files
            | common
            | {
                "design": design["design"] | {"trials_and_events": design["probe_hash"]},
                "session": design["settings"],
            }
        )

    def _notices(self, designs: Sequence[Design]) -> Iterator[tuple[str, str]]:
        """Yield each sentence with its caution."""
        yield from ((note, "") for note in self.cohort.design_notes)
        if (plan := frozen_plan(self.study)) and plan.n_seen and not self.cohort.simulated:
            yield (
                f"The data of {counted(plan.n_seen, 'person', 'people')} was already in the study "
                "when its plan was frozen.",
                "So the plan does not show that the analysis was chosen before the data was seen.",
            )
        if len(designs) > 1:
            varied = differing_fields(design.task for design in designs)
            listed = "; ".join(
                f"{stated(task, varied)} in {counted(len(sessions), 'session')}"
                for task, sessions in designs
            )
            caution = "Means and tests pool them all. Each session's fits and twins follow its own."
            if not why_no_networks(self.study):
                caution += " Networks, their circuit and field potential follow the first alone."
            yield f"The sessions had {len(designs)} designs: {listed}.", caution
        if n_other := sum(len(run_by_other_code(self.study, each)) for each in designs):
            yield (
                "The task's code no longer gives the trials, events or keys of "
                f"{counted(n_other, 'session')}.",
                "Deadlines, twins and EEG timing follow the code as it is now, so put it back if "
                "the change bears on them.",
            )

    def _as_it_was_run(self, design: Design) -> Iterator[str]:
        """Describe a design only as far as yoked knows what its sessions were shown."""
        task, sessions = design
        n_imported = 0 if self.cohort.simulated else sum(not f.journal.exists() for f in sessions)
        if n_imported == len(sessions):
            yield (
                f"Trials were imported, and analysed as the task '{task.name}'. {summary_of(task)} "
                "The stimuli and timing are those of the original experiment, and yoked does not "
                "know them."
            )
            return
        n_other = len(run_by_other_code(self.study, design))
        is_known = n_imported + n_other < len(sessions)
        yield _describe_task(task) if is_known else f"The task was '{task.name}'."
        if n_other:
            yield (
                f"{counted(n_other, 'session')} of {len(sessions)} ran with an earlier version of "
                "the task's code, which is not described here. The journals hold each event."
            )
        if n_imported:
            yield (
                f"Of {len(sessions)} sessions, {counted(n_imported, 'was', 'were')} imported, and "
                "yoked does not know their stimuli and timing."
            )


def _describe_task(task: Task) -> str:
    from yoked.analysis.behaviour.task_measures import describe_responses

    choices = f"The choices were {in_words(task.choices)}." if task.choices else ""
    responses = f"{choices} {describe_responses(task)}".strip()
    if not task.has_display:
        return f"{responses} (To be written: the stimuli and timing, which a table does not hold.)"
    session = example_session(task)
    trials = list(session.take(session["phase"] == "main").rows())
    durations_ms: dict[str, list[float]] = {}
    open_ended = set()
    for trial in trials[:: max(1, len(trials) // _N_TIMED_TRIALS)]:
        choice = trial.get("answer") or next(iter(task.choices), None)
        for event in (*task.timeline(trial), *task.feedback(as_ended(task, trial, choice), choice)):
            durations_ms.setdefault(event.name, []).append(1000 * event.duration)
            if event.ends_on_response:
                open_ended.add(event.name)
    events = (
        f"{name} ({'up to ' if name in open_ended else ''}{span(ms)} ms)"
        for name, ms in durations_ms.items()
    )
    phases = pd.Series(session["phase"]).value_counts(sort=False)
    design = stated_fields(task, design_values(task))
    values = f" The design's values were: {design}." if design else ""
    sessions = "There was one session, with"
    if task.n_sessions > 1:
        sessions = f"There were {task.n_sessions} sessions, the first with"
    return (
        f"The task was '{task.name}'. {summary_of(task)} {responses} {sessions} "
        f"{in_words(f'{n} {phase}' for phase, n in phases.items())} trials. The parts of a trial "
        f"were {in_words(events)}. Responses were accepted for {response_window_s(task):g} s."
        f"{values}"
    )
