"""Who is in which group, and the design that each group has."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from yoked.core.task import Task
from yoked.core.variants import variant
from yoked.lab.journal import read_header
from yoked.study.designs import differing_fields
from yoked.study.enrolment.covariates import people_cells
from yoked.study.enrolment.participants import (
    Participant,
    fill_in,
    participants_path,
    read_participants,
)
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.support.errors import YokedError
from yoked.support.names import column_key, plain, shown, spelled_as, unknown_name
from yoked.support.seeds import derive_rng

GROUP_FIELD = "group"
"""In a journal's header, the group that the session was run for."""
DRAWN_FIELD = "group_was_drawn"


def for_group(study: Study, level: str | None) -> Study:
    """Return the study with the design that one group has."""
    if level is None:
        return study
    where = f"{study.root / SETTINGS_FILE}, under [groups.design.{shown(level)}]"
    task = variant(study.task, study.settings.groups.design_of(level), where)
    if (task.choices, task.n_cells) != (study.task.choices, study.task.n_cells):
        raise YokedError(f"{where}: every group needs the same choices and counterbalancing cells.")
    return replace(study, task=task)


def group_studies(study: Study) -> list[Study]:
    """Return the study as each group has it, or else the study alone."""
    groups = study.settings.groups
    return [for_group(study, level) for level in groups.levels] if groups.design else [study]


def is_as_set(study: Study, task: Task) -> bool:
    """Say whether ``study.toml`` gives this design, to everybody or to a group."""
    return any(not differing_fields([each.task, task]) for each in (study, *group_studies(study)))


def known_level(study: Study, given: str) -> str:
    """Return a group as ``[groups]`` spells it, or refuse one that it does not list."""
    levels = study.settings.groups.levels
    if (level := spelled_as(levels, given)) not in levels and levels:
        raise unknown_name("level", given, levels)
    return level


def group_of(study: Study, participant: str, *, rehearsal: bool) -> tuple[str | None, bool]:
    """Return the group that a person has or is to get, and whether it was drawn just now.

    It is None unless the study allocates people, or gives groups designs of their own.
    """
    settings = study.settings.groups
    if not settings.allocate and not settings.design:
        return None, False
    group_studies(study)  # a mistake in any group's design shows at the first session
    path, column = participants_path(study, simulated=rehearsal), column_key(settings.column)
    cells = people_cells(study, [participant], [column], simulated=rehearsal).dropna(axis=1)
    typed = cells[column].iloc[0] if column in cells else None
    if had := groups_run(study, simulated=rehearsal, only=participant).get(participant):
        require_group_as_run(study, participant, typed, had, simulated=rehearsal)
    if given := typed or had:
        try:
            return known_level(study, given), False
        except YokedError as error:
            raise YokedError(f"{path}, for {participant}: {error}") from error
    has_begun = any(
        folder.participant == participant and (folder.journal.exists() or folder.tables)
        for folder in study.session_folders(simulated=rehearsal)
    )
    if not rehearsal and (has_begun or not settings.allocate):
        raise YokedError(
            f"{participant} has no group. Write it in the column '{shown(settings.column)}' of "
            f"{path}, and run again with --participant {participant}."
        )
    rows = read_participants(study, simulated=rehearsal)
    counts = [len(members(study, rows, level)) for level in settings.levels]
    rng = derive_rng(study.settings.seed, participant, "group")
    return settings.levels[next_group(counts, settings.n_per_block, rng)], True


def record_simulated_group(study: Study, participants: Iterable[str], level: str | None) -> None:
    """Give new simulated participants their group, or none, whoever had their IDs before."""
    if level is not None or participants_path(study, simulated=True).exists():
        cells = {column_key(study.settings.groups.column or "group"): level or ""}
        with study.locked():
            fill_in(study, dict.fromkeys(participants, cells), simulated=True)


def next_group(counts: list[int], n_per_block: int, rng: np.random.Generator) -> int:
    """Draw one of the places that are left in the current block.

    From empty groups this gives permuted blocks. It needs only the counts, so after a withdrawal
    or a merge it fills the smaller groups first.

    >>> next_group([2, 1], 2, np.random.default_rng(0))
    1
    """
    full = (min(counts) // n_per_block + 1) * n_per_block
    places = np.maximum(full - np.array(counts), 0)
    return int(rng.choice(len(counts), p=places / places.sum()))


def members(study: Study, rows: Mapping[str, Participant], level: str) -> dict[str, Participant]:
    """Return the rows of a group, less pilots and those who failed the screening."""
    column, pilots = column_key(study.settings.groups.column), study.pilots
    return {
        name: row
        for name, row in rows.items()
        if plain(row.get(column, "")) == plain(level)
        and name not in pilots
        and row["screening"] != "failed"
    }


def groups_run(study: Study, *, simulated: bool, only: str | None = None) -> dict[str, str]:
    """Return the group that each person's lab sessions were run for."""
    return {
        folder.participant: level
        for folder in study.session_folders(simulated=simulated)
        if only in (None, folder.participant)
        and folder.journal.exists()
        and (level := read_header(folder.journal).get(GROUP_FIELD))
    }


def require_group_as_run(
    study: Study, participant: str, typed: str | None, had: str, *, simulated: bool
) -> None:
    """Refuse a cell that puts somebody in another of the groups than they were tested in.

    A group that has been renamed throughout, as after unblinding, is no longer among the levels.
    """
    levels = set(map(plain, study.settings.groups.levels))
    if typed and plain(had) in levels and plain(typed) != plain(had):
        path = participants_path(study, simulated=simulated)
        raise YokedError(
            f"{participant} was tested in the group '{shown(had)}', but {path} now has "
            f"'{shown(typed)}'. Put it back, or empty the cell to leave them out of the comparison."
        )
