"""The groups and covariates in ``participants.tsv``, matched to those who have trials."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from yoked.core.design import example_session
from yoked.core.outcomes import blank_outcome
from yoked.core.table import HUMAN, KEY, RESERVED_COLUMNS, RESPONSE_COLUMNS
from yoked.core.variants import DESIGN_COLUMN
from yoked.study.enrolment.participants import (
    COLUMNS,
    fill_in,
    participant_cells,
    participants_path,
    read_participants,
    without_zeros,
)
from yoked.study.folder import Study
from yoked.support.covariates import as_labels, is_blank, typed
from yoked.support.errors import YokedError
from yoked.support.names import column_key, listed, plain, shown, unknown_name
from yoked.support.progress import console

PRIVATE = ("consent_version", "screening", "notes")
"""Columns that are read only where they are named."""
_LONGEST_LABEL = 30
_BY_IMPORT = " To take it from an imported table, run: yoked import FILE --keep {} --replace"


def people_cells(
    study: Study, people: Iterable[str], names: Collection[str] | None, *, simulated: bool
) -> pd.DataFrame:
    """Return these people's cells as text, in those of the named columns that the file has."""
    rows, people = read_participants(study, simulated=simulated), list(people)
    header = next(iter(rows.values()), None) or participant_cells(study, simulated=simulated)
    columns = [name for name in header if name != "participant"]
    columns = [c for c in columns if (c not in PRIVATE if names is None else c in names)]
    table = pd.DataFrame(index=pd.Index(people, name="participant"))
    listed_as = _listed_as(study, rows, people, simulated=simulated)
    for column in columns:
        cells = []
        for person in people:
            given = [cell for name in listed_as[person] if not is_blank(cell := rows[name][column])]
            if names is not None and len(set(map(plain, given))) > 1:
                raise YokedError(
                    f"{participants_path(study, simulated=simulated)} lists one person as "
                    f"{listed(listed_as[person])}, and these rows differ in '{column}'. Keep one."
                )
            cells.append(given[0] if given else None)
        table[column] = pd.Series(cells, table.index, dtype="str")
    return table


def covariates(
    study: Study,
    trials: pd.DataFrame,
    names: Iterable[str] | None,
    *,
    labels: Collection[str] = (),
    simulated: bool,
) -> pd.DataFrame:
    """Return the named columns, or all but the `PRIVATE` ones, for each participant of `trials`.

    An imported column that is constant within each person fills in what the file leaves empty.
    """
    people, path = trials["participant"].unique(), participants_path(study, simulated=simulated)
    keys = None if names is None else {name: column_key(name) for name in names}
    cells = people_cells(
        study, people, None if keys is None else keys.values(), simulated=simulated
    )
    if keys is None:
        return pd.DataFrame({name: _typed_or_labels(cells[name]) for name in cells}, cells.index)
    table = pd.DataFrame(index=cells.index)
    for name, key in keys.items():
        if key not in cells and key not in trials:
            known = people_cells(study, people, None, simulated=simulated)
            remedy = "" if simulated else _BY_IMPORT.format(shown(name))
            raise YokedError(f"{path}: {unknown_name('column', name, known)}{remedy}")
        column = cells.get(key, pd.Series(index=cells.index, dtype="str"))
        if key in trials:
            in_trials = _by_person(trials, key)
            if in_trials is None:
                raise YokedError(
                    f"'{shown(name)}' changes from trial to trial or from session to session, so "
                    f"it cannot describe a person. Give the column in {path} another name."
                )
            column = column.fillna(in_trials)
        try:
            table[name] = as_labels(column) if name in labels else typed(column.rename(name))
        except YokedError as error:
            raise YokedError(f"{path}: {error}") from error
    return table


def covariates_input(study: Study, names: Iterable[str]) -> object:
    """Return what a step's `inputs` holds so that an edit to these columns outdates its results."""
    if not (keys := sorted(map(column_key, names))):
        return None
    try:
        return [
            (simulated, person, key, row[key])
            for simulated in (False, True)
            for person, row in sorted(read_participants(study, simulated=simulated).items())
            for key in keys
            if row.get(key)
        ]
    except YokedError as error:  # the step that reads the file will refuse it
        return str(error)


def record_constant_columns(study: Study, trials: pd.DataFrame) -> list[str]:
    """Copy imported columns that describe people to ``participants.tsv``, and name them.

    Such a column is constant within each person, and either differs between people or is in the
    file already. No cell that is filled in changes. Call it without the study's lock.
    """
    task, simulated = study.task, bool((trials.get("source", pd.Series(HUMAN)) != HUMAN).any())
    own = {*KEY, *RESPONSE_COLUMNS, *RESERVED_COLUMNS, DESIGN_COLUMN, *COLUMNS, *task.responses}
    own |= {"from_counts", *blank_outcome(task)}
    if task.has_display:  # a table's example trials are some of its own, with all their columns
        own.update(example_session(task).columns)
    people = list(trials["participant"].unique())
    if len(people) == len(trials):  # with one row each, every column is constant
        return []
    with study.locked():
        rows = read_participants(study, simulated=simulated)
        known = people_cells(study, people, None, simulated=simulated)
        listed_as = _listed_as(study, rows, people, simulated=simulated)
        found, new = [], defaultdict[str, dict[str, str]](dict)
        for name in (name for name in trials if name not in own):
            values = _by_person(trials, name)
            if values is None or not _describes_people(values, is_known=name in known):
                continue
            found.append(name)
            filled = known[name].dropna().to_dict() if name in known else {}
            for person, value in values.dropna().items():
                if person not in filled:
                    new[next(iter(listed_as[person]), person)][name] = value
            if differing := [p for p, v in values.dropna().items() if _differ(filled.get(p, v), v)]:
                console.print(
                    f"participants.tsv has another '{shown(name)}' than these trials for "
                    f"{listed(differing, most=5)}. It was kept, and the analysis uses it.",
                    markup=False,
                )
        fill_in(study, new, simulated=simulated)
    return found


def _listed_as(
    study: Study, ids: Collection[str], people: Collection[str], *, simulated: bool
) -> dict[str, list[str]]:
    """Find each person's rows, although a spreadsheet saves 007 as 7, and p1 may be typed P1."""

    def loose(name: str) -> str:
        return without_zeros(plain(name).removeprefix("sub-"))

    everybody = {*people, *(() if simulated else study.people)}
    rows, owners = defaultdict(list), defaultdict(list)
    for name in ids:
        if name not in everybody:
            rows[loose(name)].append(name)
    for name in everybody:
        owners[loose(name)].append(name)
    return {
        name: ([name] if name in ids else [])
        + (rows[loose(name)] if len(owners[loose(name)]) == 1 else [])
        for name in people
    }


def _by_person(trials: pd.DataFrame, name: str) -> pd.Series | None:
    """Return each person's one value in a column as text, or None if anybody has several."""
    values = trials[name].groupby(trials["participant"], sort=False)
    return None if (values.nunique() > 1).any() else as_labels(values.first())


def _describes_people(values: pd.Series, *, is_known: bool) -> bool:
    """Tell numbers and shared labels from free text, such as a date or a file's name."""
    given = values.dropna()
    if is_known or given.nunique() < 2:
        return is_known and len(given) > 0
    is_numeric = pd.to_numeric(given, errors="coerce").notna().all()
    is_shared = given.nunique() <= len(given) / 2 and given.str.len().max() <= _LONGEST_LABEL
    return bool(is_numeric or is_shared)


def _differ(first: str, second: str) -> bool:
    return plain(first).replace(",", ".") != plain(second).replace(",", ".")


def _typed_or_labels(cells: pd.Series) -> pd.Series:
    try:
        return typed(cells)
    except YokedError:  # only a column that is in use has to be right
        return as_labels(cells)
