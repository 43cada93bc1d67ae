"""Running a session of a study: who, which session, and whether it may start."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yoked.core.contracts.tasks import require_drawable, require_presentable
from yoked.core.guards import rendering
from yoked.core.observer import Observer
from yoked.core.schedule import draw_schedule
from yoked.core.table import HUMAN
from yoked.core.task import require_display
from yoked.lab.checks import disk_problem
from yoked.lab.design import STIMULI_FIELD, describe_design, design_changes, schedule_hash
from yoked.lab.devices.stage import description_problem
from yoked.lab.findings import Finding
from yoked.lab.journal import (
    REHEARSAL,
    Journal,
    Record,
    create_journal,
    read_header,
    read_journal,
)
from yoked.lab.plan import Plan
from yoked.lab.quality import sheet
from yoked.lab.rig import RIG_FILE, Rig, read_rig
from yoked.lab.scenes.contrast import calibration_problem, contrast_problem
from yoked.lab.session.routine import present_session
from yoked.lab.wording import WORDING_FILE, read_wording
from yoked.study.enrolment.admission import (
    Admission,
    admit,
    cell_of,
    claim_participant,
    next_session,
    unfinished_session,
)
from yoked.study.enrolment.allocation import DRAWN_FIELD, GROUP_FIELD, for_group, group_of
from yoked.study.enrolment.participants import FILLED_IN, enrol, require_pseudonym
from yoked.study.folder import SessionFolder, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.support.errors import YokedError, warn_user
from yoked.support.files import write_text
from yoked.support.names import column_key, plain, shown
from yoked.support.progress import console
from yoked.support.results import shows


@shows("stopped_by", "sheet")
@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    folder: SessionFolder
    sheet: list[Finding]
    stopped_by: str | None
    """Why trials remain, if any do."""


def run(
    study: Study,
    *,
    participant: str | None = None,
    session: int | None = None,
    resume: bool = False,
    n_trials: int | None = None,
    rehearsal: bool = False,
    autopilot: str | None = None,
    fast: bool = False,
    consented: bool = False,
    screened: bool = False,
    notes: str = "",
    new_design: str | None = None,
    rig: str | os.PathLike[str] | None = None,
    confirm: Callable[[str], bool] | None = None,
) -> Outcome:
    """Run a lab session, or the rest of one, and return its closing sheet.

    A session that cannot start raises, and leaves nothing behind. One that stops later returns,
    with its reason under `stopped_by` and every finished trial on disk.

    Parameters
    ----------
    study
        An open study.
    participant, session
        By default a new participant with the next ID, and that participant's next session.
    resume
        Continue an unfinished session as it was started. With no `participant`, the only one.
    n_trials
        Shortens the session to this many trials.
    rehearsal
        Runs on any screen, needs no consent, and is stored with the simulated data.
    autopilot
        The name of an observer, which then answers. It implies a rehearsal.
    fast
        Gives a rehearsal a fake clock. It shows one frame of each event, or none with no screen.
    consented, screened
        The participant has signed the current consent form, and has passed the screening for
        photosensitivity. Both are remembered.
    notes
        Kept in the journal. Write nothing that identifies a person.
    new_design
        Why the design differs from that of the last person's session, which is otherwise refused.
    rig
        A file to use in place of the study's ``rig.toml``.
    confirm
        Asks the operator a yes-or-no question, for what the arguments leave open.
    """
    require_display(study.task, "Running a session")
    rehearsal = rehearsal or autopilot is not None
    if participant is not None:
        require_pseudonym(participant)
    if resume:
        folder = unfinished_session(study, participant, session, rehearsals_only=rehearsal)
        started = read_header(folder.journal)
        participant, rehearsal = folder.participant, started["source"] != HUMAN
        if n_trials not in (None, started["n_trials_asked"]):
            raise YokedError("A resumed session keeps its length, so leave out --trials.")
        n_trials, fast = started["n_trials_asked"], fast or started["fast"]
        autopilot = autopilot or started["autopilot"]
    if fast and not rehearsal:
        raise YokedError("--fast is for rehearsals only. Add --autopilot OBSERVER.")
    if not resume:
        require_drawable(study.task)
    observer = _observer(study, autopilot) if autopilot else None
    if problem := disk_problem(study.root):
        raise YokedError(problem)
    if not rehearsal and (problem := description_problem(study_rig(study, rig))):
        raise YokedError(problem)

    with claim_participant(study, participant, rehearsal=rehearsal) as participant:
        if resume:
            group, was_drawn = started.get(GROUP_FIELD), False
        else:
            group, was_drawn = group_of(study, participant, rehearsal=rehearsal)
        study = for_group(study, group)
        if autopilot:
            observer = _observer(study, autopilot)
        if not resume:
            folder = next_session(study, participant, session, rehearsal=rehearsal)
        elif read_journal(folder.journal).finished:
            raise YokedError(f"Another 'yoked run' has just finished {participant}'s session.")
        cell = (
            started["cell"]
            if resume
            else cell_of(study, participant, rehearsal=rehearsal, group=group)
        )
        plan = plan_session(study, participant, folder.session, cell, n_trials=n_trials, rig=rig)
        earlier = started if resume else None
        if not resume and not rehearsal:
            earlier = _last_header(study, group)
        known = earlier["design"] if earlier else None
        stimuli = _checked_stimuli(plan, read_journal(folder.journal) if resume else None)
        design = describe_design(study.task, plan.settings, study.settings.seed, began_with=known)
        design |= stimuli
        design["schedule_hash"] = schedule_hash(plan.schedule)
        if observer:
            trials = study.task.as_trials(plan.schedule).unanswered()
            observer.respond(study.task, trials, np.random.default_rng(0))  # refuses a broken one
        if resume:
            _require_same_session(folder, started, design)
        elif earlier and not new_design:
            _require_same_design(earlier, design)
        admission = Admission()
        if not rehearsal:
            needs = plan.needs
            if problem := calibration_problem(plan.rig, needs) or contrast_problem(plan.rig, needs):
                raise YokedError(problem)
            admission = admit(
                study,
                participant,
                plan.needs,
                consented=consented,
                screened=screened,
                confirm=confirm,
            )
        header = {
            "participant": participant,
            "session": folder.session,
            "cell": cell,
            **({} if group is None else {GROUP_FIELD: group, DRAWN_FIELD: was_drawn}),
            "source": REHEARSAL if rehearsal else HUMAN,
            "autopilot": autopilot,
            "fast": fast,
            "n_trials_asked": n_trials,
            "n_planned": len(plan.schedule),
            "choices": study.task.choices,
            "key_map": plan.key_map,
            "responses": study.task.time_columns,
            "withheld": study.task.withheld,
            "has_answer": "answer" in plan.schedule,
            "n_rests": len(plan.rests),
            **admission._asdict(),
            "notes": notes,
            "new_design": new_design,
            **design,
        }
        return _run_claimed(study, folder, plan, header, observer, resume=resume)


def plan_session(
    study: Study,
    participant: str = "preview",
    session: int = 1,
    cell: int = 0,
    *,
    n_trials: int | None = None,
    rig: str | os.PathLike[str] | None = None,
) -> Plan:
    """Draw a session's trials, and read the rig and the wording that go with them."""
    require_display(study.task, "Showing a trial")
    task, seed = study.task, study.settings.seed
    if not 1 <= session <= task.n_sessions:
        raise YokedError(f"Sessions of '{task.name}' are numbered from 1 to {task.n_sessions}.")
    schedule = draw_schedule(
        task, seed=seed, participant=participant, session=session, cell=cell, n_trials=n_trials
    )
    wording = read_wording(study.root / WORDING_FILE)
    return Plan(
        task, schedule, task.key_map(cell), study.settings.session, study_rig(study, rig), wording
    )


def _checked_stimuli(plan: Plan, resumed: Journal | None) -> Record:
    """Refuse a session that could not be finished, and return its stimuli's part of the header."""
    try:
        done = resumed.rows if resumed else ()
        return {STIMULI_FIELD: require_presentable(plan.task, plan.schedule, done)}
    except YokedError as error:
        if resumed is None or STIMULI_FIELD in resumed.header:
            raise
        # It began before tasks were checked, and correcting the task could forbid resuming it.
        warn_user(str(error))
        return {}


def _run_claimed(
    study: Study,
    folder: SessionFolder,
    plan: Plan,
    header: Record,
    observer: Observer | None,
    *,
    resume: bool,
) -> Outcome:
    rehearsal, has_begun, stopped_by = header["source"] != HUMAN, False, None

    def begin() -> Journal:
        nonlocal has_begun
        values = {name: str(header[name]) for name in FILLED_IN if header[name] is not None}
        if (group := header.get(GROUP_FIELD)) and not resume:
            values[column_key(study.settings.groups.column)] = group
        if group or not rehearsal:
            enrol(study, folder.participant, values, simulated=rehearsal)
        if not resume:
            create_journal(folder.journal, header)
        whose = (
            f"{folder.participant}, in the group {shown(group)}" if group else folder.participant
        )
        console.print(f"Starting session {folder.session} of {whose}.", markup=False)
        journal, has_begun = read_journal(folder.journal), True
        return journal

    try:
        with rendering(study.task):
            present_session(
                plan,
                folder.journal,
                begin,
                rehearsal=rehearsal,
                autopilot=observer,
                fast=header["fast"],
                notes=header["notes"],
            )
    except (YokedError, KeyboardInterrupt) as error:
        if not has_begun or not folder.journal.exists():
            raise
        stopped_by = str(error) or "The session was interrupted."
    finally:
        if has_begun:
            set_aside_stale_results(study)
    journal = read_journal(folder.journal)
    findings = sheet(journal)
    path = folder.path / f"sheet-run-{len(journal.runs)}.txt"
    if not path.exists():
        with suppress(OSError):  # the sheet can be worked out again, and must not hide the cause
            write_text(path, "".join(f"{finding}\n" for finding in findings))
    return Outcome(folder, findings, None if journal.finished else stopped_by)


def study_rig(study: Study, path: str | os.PathLike[str] | None) -> Rig:
    """Read the rig in a file, or else the study's own."""
    own = study.root / RIG_FILE
    return read_rig(Path(path or own)) if path or own.exists() else Rig()


def _observer(study: Study, name: str) -> Observer:
    return study.catalog.observer(name.lower()).for_task(study.task)


def _require_same_session(folder: SessionFolder, started: Record, design: Record) -> None:
    changes = design_changes(started, design)
    if changes or started["schedule_hash"] != design["schedule_hash"]:
        cause = "; ".join(changes) or "this version of yoked or NumPy draws other trials"
        raise YokedError(
            f"Session {folder.session} of {folder.participant} cannot be resumed, because {cause}. "
            "Put things back as they were when it began."
        )


def _last_header(study: Study, group: str | None) -> Record | None:
    pilots = study.pilots
    folders = [f for f in study.session_folders(simulated=False) if f.participant not in pilots]
    headers = [read_header(folder.journal) for folder in folders if folder.journal.exists()]
    if study.settings.groups.design:
        headers = [
            each for each in headers if plain(each.get(GROUP_FIELD, "")) == plain(group or "")
        ]
    return max(headers, key=lambda header: header["at"], default=None)


def _require_same_design(last: Record, design: Record) -> None:
    if changes := design_changes(last, design):
        raise YokedError(
            f"The design has changed since {last['participant']} was tested: {'; '.join(changes)}. "
            "Put it back or, if you mean it, give the reason with --new-design TEXT."
        )
