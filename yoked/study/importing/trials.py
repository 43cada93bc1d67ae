"""``yoked import``: reading every file, checking the whole, and only then storing it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.table import HUMAN
from yoked.core.variants import DESIGN_COLUMN
from yoked.eeg.io.formats import is_recording_file
from yoked.study.eeg.recordings import Attached, attach_recordings
from yoked.study.enrolment.covariates import record_constant_columns
from yoked.study.folder import Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.importing.account import Account
from yoked.study.importing.bids import bids_sessions, mark_pilots, passed_over
from yoked.study.importing.columns import Vocabulary, match_columns
from yoked.study.importing.interpret import Interpretation
from yoked.study.importing.order import joined
from yoked.study.importing.recipe import Recipe, Recipes
from yoked.study.importing.samples import read_samples, sample_names, with_samples
from yoked.study.importing.selection import worth_remembering
from yoked.study.store import add_trials
from yoked.support.errors import YokedError
from yoked.support.names import column_key, listed, refuse_case_clashes, shown
from yoked.support.progress import track
from yoked.support.readers.cells import read_cells, refuse_doubtful_letters
from yoked.support.results import shows
from yoked.support.sidecars import is_made_by_yoked
from yoked.support.tsv import unguarded

MAX_SESSIONS = 100_000
MAX_PADDED_CHARACTERS = 250_000_000
_SESSION = ["participant", "session"]


@shows("n_rows", "n_added", "notes", "left_out", "recordings", "trials")
@dataclass(frozen=True)
class Imported:
    """What an import understood, and how much of it was new."""

    trials: pd.DataFrame
    notes: list[str]
    n_added: int
    recordings: list[Attached]
    n_rows: int = 0
    """How many rows were read. Each is in `trials`, or is counted in `left_out`."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""


def import_files(
    study: Study,
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    map: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    values: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    number_trials: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    participant: str | None = None,
    session: int | None = None,
    events: str | os.PathLike[str] | None = None,
    samples: str | os.PathLike[str] | None = None,
    replace: bool = False,
    preview: bool = False,
) -> Imported:
    """Add people's trial tables, EEG recordings or a BIDS data set to a study.

    Parameters
    ----------
    study, files
        Text tables, Excel workbooks, recordings, or the folder of a BIDS data set.
    map
        Our column's name to theirs: ``{"choice": "key_resp.keys"}``. With ``{"block": ""}``,
        the file's column of that name is not read.
    where
        Keep only the rows with these values, or leave some out: ``{"stimulus!": "+"}``.
    values
        Their value to ours: ``{"l": "low"}`` for choices and answers, ``{"phase:test": "main"}``
        for another column.
    units
        ``{"response_time": "ms", "p_a": "percent"}``.
    keep
        Further columns to store. Others are left out, since they may identify somebody.
    number_trials
        Number the trials through each session: by `block` and `trial` where no pair of them
        repeats, or else by row.
    sheet, encoding, participant, session
        For files that leave these open.
    events
        A separate file that holds a recording's events.
    samples
        A second table, with a row for each sample of each trial of one file.
    replace
        Replace sessions or recordings that are already stored. The old ones are set aside.
    preview
        Change nothing.
    """
    given = Recipe.of(map, where, values, units, keep, number_trials)
    reading = _Reading(study, given, sheet, encoding, participant, session, samples)
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]
    if samples is not None and (len(paths) > 1 or paths[0].is_dir() or is_recording_file(paths[0])):
        raise YokedError("--samples goes with one table of trials. Import each pair by itself.")
    for path in track(paths, total=len(paths), label="Reading"):
        reading.add(path)
    if events is not None and len(reading.recordings) != 1:
        raise YokedError("--events goes with one session's recording. Name that file as well.")
    trials, n_added = reading.checked_trials(), 0
    if not preview and len(trials):
        n_added = add_trials(study, trials, replace=replace)
        mark_pilots(study, reading.pilots)
        with study.locked():
            reading.recipes.save()
        if names := record_constant_columns(study, trials):
            reading.data_set_notes.append(f"also in participants.tsv: {listed(names)}")
        if n_added or replace or reading.pilots:
            set_aside_stale_results(study)
    offered = [] if preview else reading.recordings.items()
    attached = [
        each
        for (who, number), group in offered
        for each in attach_recordings(
            study,
            group,
            participant=who,
            session=number,
            events=None if events is None else Path(events),
            replace=replace,
        )
    ]
    account = reading.account
    account.count(
        "files that belong to recordings", sum(len(f) for f in reading.recordings.values())
    )
    notes = [*reading.data_set_notes, *account.lines()]
    return Imported(trials, notes, n_added, attached, account.n_rows, dict(account.left_out))


@dataclass
class _Reading:
    study: Study
    given: Recipe
    sheet: str | None
    encoding: str | None
    participant: str | None
    session: int | None
    samples: str | os.PathLike[str] | None
    tables: list[tuple[str, pd.DataFrame]] = field(default_factory=list)
    """Each with its file's name."""
    recordings: dict[tuple[str | None, int | None], list[Path]] = field(default_factory=dict)
    """By participant and session, where those are known."""
    pilots: set[str] = field(default_factory=set)
    account: Account = field(default_factory=Account)
    data_set_notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.vocabulary, self.recipes = Vocabulary.of(self.study), Recipes(self.study.root)
        self.known = {column_key(name) for name in self.vocabulary.names}
        self.expected = self.vocabulary.expected(self.given, self.recipes.their_columns)

    def add(self, path: Path) -> None:
        if not path.exists():
            raise YokedError(f"There is no file {path}.")
        if is_recording_file(path):
            self.recordings.setdefault((self.participant, self.session), []).append(path)
        elif path.is_dir():
            self._add_data_set(path)
        else:
            cells = read_cells(
                path, expected=self.expected, sheet=self.sheet, encoding=self.encoding
            )
            self._add_table(path, cells, self.given)

    def _add_data_set(self, root: Path) -> None:
        tasks = (task for name, task in self.given.where.items() if column_key(name) == "task")
        sessions, is_ours = bids_sessions(root, next(tasks, None)), is_made_by_yoked(root)
        self.data_set_notes += passed_over(root, sessions)
        for session in track(sessions, total=len(sessions), label="Reading"):
            cells = session.cells(self.expected)
            if self.vocabulary.is_open and (cells["task"] == self.study.task.name).all():
                cells = cells.drop(columns="task")  # it came from the files' names
            # Our own export holds only what a study stored, so all of it is wanted.
            extra = (
                unguarded(cells).columns.difference([*self.known, "task", DESIGN_COLUMN])
                if is_ours
                else ()
            )
            given = self.given.model_copy(update={"keep": (*self.given.keep, *extra)})
            table = self._add_table(session.tables[0], cells, given, bids=session, is_ours=is_ours)
            self.account.note(*session.notes)
            if table.empty:
                self.account.count(
                    "recordings of people who have withdrawn, left out", len(session.recordings)
                )
                continue
            first = table.iloc[0]
            if session.is_pilot:
                self.pilots.add(first["participant"])
            if first["source"] != HUMAN:
                self.account.count("simulated recordings, left out", len(session.recordings))
            elif session.recordings:
                self.recordings[first["participant"], int(first["session"])] = session.recordings

    def _add_table(
        self, path: Path, read: pd.DataFrame, given: Recipe, **about: Any
    ) -> pd.DataFrame:
        self.account.open_file(read)
        cells = unguarded(read)
        cells.attrs = {}
        recipe = self.recipes.completed(given, columns := cells.columns)
        if earlier := [each for each in recipe.as_options() if each not in given.as_options()]:
            self.account.note("earlier options are used again", f"they are {' '.join(earlier)}")
        try:
            if self.samples is not None:
                samples = read_samples(Path(self.samples), self.expected, self.encoding)
                wanted = sample_names(self.study.task, self.vocabulary.derived)
                names = match_columns(cells, self.vocabulary, recipe)
                cells, _ = with_samples(cells, samples, names, wanted, self.account)
            matches = match_columns(cells, self.vocabulary, recipe)
            table = Interpretation(
                self.study,
                self.vocabulary,
                recipe,
                given,
                matches,
                self.account,
                self.participant,
                self.session,
                path.stem,
                **about,
            ).trials(cells)
            refuse_doubtful_letters(read, table)
        except YokedError as error:
            message = f"{path}: {error}"
            if self.vocabulary.is_open and "it must be" in message and self.study.people:
                message += " The labels and ranges of responses are under [design] in study.toml."
            if earlier:
                message += f" Used again from import.toml: {' '.join(earlier)}"
            if read.attrs.get("is_encoding_assumed") and "--encoding" not in message:
                message += " The file is not UTF-8: if its letters look wrong, give --encoding."
            raise YokedError(message) from error
        where = worth_remembering(cells, recipe.where, matches)
        self.recipes.remember(recipe.model_copy(update={"where": where}), columns)
        if not table.empty:
            self.tables.append((path.name, table))
        return table

    def checked_trials(self) -> pd.DataFrame:
        if not self.tables:
            return pd.DataFrame()
        table = joined(self.tables, self.account)
        _refuse_excess(table)
        refuse_case_clashes(table["participant"].unique())
        return self.study.task.prepare(table)


def _refuse_excess(table: pd.DataFrame) -> None:
    if table.groupby(_SESSION).ngroups > MAX_SESSIONS:
        raise YokedError(
            f"These trials are past the limit of {MAX_SESSIONS:,} sessions. Check the columns "
            "that 'participant' and 'session' are read from."
        )
    # Models read text as arrays in which every cell is as wide as the longest.
    longest = MAX_PADDED_CHARACTERS // len(table)
    for name, cells in table.select_dtypes("str").items():
        if cells.str.len().max() > longest:
            raise YokedError(
                f"Column '{shown(name)}' has text that is past the limit of {longest:,} characters "
                f"a cell for {len(table):,} trials. Shorten it, or do not keep the column."
            )
