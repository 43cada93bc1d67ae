"""Who does which session next, and whether they may: IDs, cells, consent and screening."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import NamedTuple

from yoked.lab.journal import REHEARSAL, read_header, read_journal
from yoked.lab.needs import Needs
from yoked.study.enrolment.allocation import members
from yoked.study.enrolment.copies import id_ending
from yoked.study.enrolment.participants import InUse, claimed, emptiest_cell, read_participants
from yoked.study.folder import SessionFolder, Study
from yoked.study.storage.records import BEGAN_AS
from yoked.support.errors import YokedError
from yoked.support.names import refuse_case_clashes


class Admission(NamedTuple):
    """What is on record for a participant as a session starts."""

    consent_version: str | None = None
    screening: str | None = None


@contextmanager
def claim_participant(study: Study, participant: str | None, *, rehearsal: bool) -> Iterator[str]:
    """Hold the participant who was named or, with None, the next free ID."""
    with ExitStack() as held:
        if participant is None:
            prefix = REHEARSAL if rehearsal else "p"
            ending = "" if rehearsal else id_ending(study.root)
            pattern = re.compile(rf"{prefix}(\d+)(?:[a-z]{{4}})?", re.IGNORECASE)
            matches = map(pattern.fullmatch, _known(study))
            numbers = {int(match[1]) for match in matches if match}
            # Some withdrawals are known by their date alone, and their numbers are taken too.
            n_given = len(numbers) + (0 if rehearsal else study.n_withdrawn)
            for number in count(1 + max([n_given, *numbers])):
                if study.has_withdrawn(participant := f"{prefix}{number:03d}{ending}"):
                    continue
                # An ID that another booth is setting up is held, but not yet on record.
                with suppress(InUse):
                    held.enter_context(claimed(study, participant))
                    if participant not in _known(study):
                        break
        else:
            refuse_case_clashes([*_known(study), participant])
            if study.has_withdrawn(participant):
                raise YokedError(
                    f"{participant} has withdrawn, and that ID is never used again. Leave out "
                    "--participant to enrol somebody under a new ID."
                )
            held.enter_context(claimed(study, participant))
        assert participant
        yield participant


def next_session(
    study: Study, participant: str, session: int | None, *, rehearsal: bool
) -> SessionFolder:
    """Return the place of the session that was named, or of the participant's next."""
    begun = _sessions(study, participant, rehearsal=rehearsal)
    if session is None:
        if begun and _is_unfinished(begun[-1]):
            raise YokedError(
                f"Session {begun[-1].session} of {participant} is unfinished. Continue it with "
                "--resume, or leave it and name a later one with --session."
            )
        session = begun[-1].session + 1 if begun else 1
        if session > study.task.n_sessions:
            raise YokedError(
                f"{participant} has done every session. Leave out --participant to enrol "
                "somebody new."
            )
    if session in [folder.session for folder in begun]:
        raise YokedError(
            f"Session {session} of {participant} exists, and is never overwritten. If it is "
            "unfinished, use --resume."
        )
    return study.session_folder(participant, session, simulated=rehearsal)


def unfinished_session(
    study: Study, participant: str | None, session: int | None, *, rehearsals_only: bool
) -> SessionFolder:
    """Return the one unfinished session that fits what was given."""
    found = [
        folder
        for simulated in ([True] if rehearsals_only else [False, True])
        for folder in study.session_folders(simulated=simulated)
        if participant in (None, folder.participant)
        and session in (None, folder.session)
        and _is_unfinished(folder)
    ]
    if not found:
        whose = f" of {participant}" if participant else ""
        kind = "rehearsal" if rehearsals_only else "session"
        raise YokedError(f"There is no unfinished {kind}{whose} to resume. See: yoked status")
    if len(found) > 1:
        sessions = ", ".join(f"{folder.participant} session {folder.session}" for folder in found)
        raise YokedError(
            f"Several sessions are unfinished: {sessions}. Choose with --participant and --session."
        )
    if began_as := read_header(found[0].journal).get(BEGAN_AS):
        raise YokedError(
            f"This session's trials were drawn for the ID {began_as}, which a merge has changed. "
            "Resume it in the copy where it began, and merge again."
        )
    return found[0]


def cell_of(study: Study, participant: str, *, rehearsal: bool, group: str | None = None) -> int:
    """Return the counterbalancing cell that a participant has, or is to get within their group."""
    for folder in _sessions(study, participant, rehearsal=rehearsal):
        if folder.journal.exists():
            return int(read_header(folder.journal)["cell"])
    if rehearsal:
        folders = study.session_folders(simulated=True)
        return len({f.participant for f in folders if f.journal.exists()}) % study.task.n_cells
    rows = read_participants(study)
    peers = rows if group is None else members(study, rows, group)
    return int(rows.get(participant, {}).get("cell") or emptiest_cell(study, peers))


def admit(
    study: Study,
    participant: str,
    needs: Needs,
    *,
    consented: bool,
    screened: bool,
    confirm: Callable[[str], bool] | None,
) -> Admission:
    """Raise unless consent and, for a task that flickers, a passed screening are on record."""
    row = read_participants(study).get(participant, {})
    version = study.settings.session.consent_version
    if needs.flashes and row.get("screening") == "failed":
        raise YokedError(f"{participant} failed the photosensitivity screening and cannot do this.")

    def affirmed(question: str) -> bool:
        return confirm is not None and confirm(question)

    consented = consented or row.get("consent_version") == version
    if not consented and not affirmed(f"Has {participant} signed consent form version {version}?"):
        raise YokedError(
            f"{participant} has no consent on record for version {version} of the form. Once it is "
            "signed, add --consented."
        )
    screened = screened or row.get("screening") == "passed"
    if needs.flashes and not screened:
        if not affirmed(f"This task flickers. Has {participant} passed the screening form?"):
            raise YokedError(
                f"This task flickers, and {participant} has no photosensitivity screening on "
                "record. Go through forms/screening.md and, only if it is passed, add --screened."
            )
        screened = True
    return Admission(version, "passed" if screened and row.get("screening") != "failed" else None)


def _known(study: Study) -> list[str]:
    return [*read_participants(study), *(f.participant for f in study.all_session_folders())]


def _sessions(study: Study, participant: str, *, rehearsal: bool) -> list[SessionFolder]:
    """List the sessions that have trials or a journal; a recording alone makes none."""
    return [
        folder
        for folder in study.session_folders(simulated=rehearsal)
        if folder.participant == participant and (folder.journal.exists() or folder.tables)
    ]


def _is_unfinished(folder: SessionFolder) -> bool:
    return folder.journal.exists() and not read_journal(folder.journal).finished
