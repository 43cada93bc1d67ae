"""``yoked import``: reading every file, checking the whole, and only then storing it."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.names import column_key, did_you_mean, shown
from yoked.core.progress import track
from yoked.core.table import HUMAN
from yoked.core.tsv import unguarded
from yoked.study.eeg.recordings import SUFFIXES, Attached, attach_recordings
from yoked.study.fitting import study_observers
from yoked.study.folder import Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.importing.bids import bids_sessions
from yoked.study.importing.cells import read_cells
from yoked.study.importing.columns import USUAL_NAMES, Vocabulary, match_columns
from yoked.study.importing.interpret import Interpretation
from yoked.study.importing.recipe import Recipe, Recipes
from yoked.study.importing.selection import lasting
from yoked.study.sharing.bids.dataset import is_made_by_yoked
from yoked.study.store import add_trials, refuse_look_alikes

MAX_SESSIONS = 100_000
MAX_PADDED_CHARACTERS = 250_000_000
_SESSION = ["participant", "session"]


@dataclass(frozen=True)
class Imported:
    """What an import understood, and how much of it was new."""

    trials: pd.DataFrame
    notes: list[str]
    n_added: int
    recordings: list[Attached]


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
    participant: str | None = None,
    session: int | None = None,
    preview: bool = False,
) -> Imported:
    """Add people's trial tables, EEG recordings or a BIDS data set to a study.

    Parameters
    ----------
    study, files
        Text tables, Excel workbooks, recordings, or the folder of a BIDS data set.
    map
        Our column's name to theirs: ``{"choice": "key_resp.keys"}``.
    where
        Keep only the rows with these values.
    values
        Their value to ours: ``{"l": "low"}`` for choices and answers, ``{"phase:test": "main"}``
        for another column.
    units
        ``{"response_time": "ms"}``.
    keep
        Further columns to store. Others are left out, since they may identify somebody.
    number_trials
        Number the trials through each session: by `block` and `trial`, or else by row.
    sheet, participant, session
        For files that leave these open.
    preview
        Change nothing.
    """
    given = Recipe(
        map=_as_text(map),
        where=_as_text(where),
        values=_as_text(values),
        units=_as_text(units),
        keep=(keep,) if isinstance(keep, str) else tuple(keep),
        number_trials=number_trials,
    )
    reading = _Reading(study, given, sheet, participant, session)
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]
    for path in track(paths, total=len(paths), label="Reading"):
        reading.add(path)
    trials, n_added = reading.checked_trials(), 0
    if not preview and len(trials):
        n_added = add_trials(study, trials)
        with study.locked():
            reading.recipes.save()
    if n_added:
        set_aside_stale_results(study)
    offered = [] if preview else reading.recordings.items()
    attached = [
        each
        for (who, number), group in offered
        for each in attach_recordings(study, group, participant=who, session=number)
    ]
    return Imported(trials, reading.summary(), n_added, attached)


@dataclass
class _Reading:
    study: Study
    given: Recipe
    sheet: str | None
    participant: str | None
    session: int | None
    tables: list[pd.DataFrame] = field(default_factory=list)
    recordings: dict[tuple[str | None, int | None], list[Path]] = field(default_factory=dict)
    """By participant and session, where those are known."""
    notes: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.vocabulary, self.recipes = Vocabulary.of(self.study), Recipes(self.study.root)
        usual = [name for names in USUAL_NAMES.values() for name in names]
        mapped = [*self.given.map.values(), *self.given.where, *self.recipes.their_columns]
        self.known = {column_key(name) for name in self.vocabulary.names}
        self.expected = self.known | {column_key(name) for name in [*usual, *mapped]}

    def add(self, path: Path) -> None:
        if not path.exists():
            raise YokedError(f"There is no file {path}.")
        if path.is_dir():
            self._add_data_set(path)
        elif path.name.lower().endswith(tuple(SUFFIXES)):
            self.recordings.setdefault((self.participant, self.session), []).append(path)
        else:
            cells = read_cells(path, expected=self.expected, sheet=self.sheet)
            self._add_table(path, unguarded(cells))

    def _add_data_set(self, root: Path) -> None:
        tasks = (task for name, task in self.given.where.items() if column_key(name) == "task")
        sessions, is_ours = bids_sessions(root, next(tasks, None)), is_made_by_yoked(root)
        for session in track(sessions, total=len(sessions), label="Reading"):
            cells = unguarded(session.cells(self.expected))
            # Our own export holds only what a study stored, so all of it is wanted.
            extra = cells.columns.difference([*self.known, "task"]) if is_ours else ()
            first = self._add_table(session.tables[0], cells, keep=tuple(extra)).iloc[0]
            if session.recordings and first["source"] != HUMAN:
                self.notes["simulated recordings are not imported"] += 1
            elif session.recordings:
                self.recordings[first["participant"], int(first["session"])] = session.recordings

    def _add_table(
        self, path: Path, cells: pd.DataFrame, keep: tuple[str, ...] = ()
    ) -> pd.DataFrame:
        given = self.given.model_copy(update={"keep": self.given.keep + keep})
        recipe = self.recipes.completed(given, cells.columns)
        reader = Interpretation(
            self.study.task, self.vocabulary, recipe, self.participant, self.session, path.stem
        )
        try:
            matches = match_columns(cells, self.vocabulary, recipe)
            table = self._marked_by_source(reader.trials(cells, matches))
            table = self.study.task.prepare(_numbered(table, renumber=recipe.number_trials))
            self._check_usable(table, cells)
        except YokedError as error:
            raise YokedError(f"{path}: {error}") from error
        self.notes.update(["earlier options are used again"] * (recipe != given) + reader.notes)
        where = lasting(cells, recipe.where, matches)
        self.recipes.remember(recipe.model_copy(update={"where": where}), cells.columns)
        self.tables.append(table)
        return table

    def _marked_by_source(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep `source` only where it names a model: simulated trials must stay marked."""
        if "source" not in table:
            return table.drop(columns="instance", errors="ignore")
        is_model = table["source"].isin(self.study.catalog.simulated_sources)
        return table.assign(source=table["source"].where(is_model, HUMAN))

    def _check_usable(self, table: pd.DataFrame, cells: pd.DataFrame) -> None:
        task = self.study.task
        for observer in study_observers(self.study):
            for name in (name for name in observer.requires if name not in table):
                absent = [each for each in task.stimulus_columns if each not in table]
                wanted = absent[0] if absent and name not in (*absent, "answer") else name
                raise YokedError(
                    f"There is no column '{wanted}', which the observer '{observer.name}' needs."
                    f"{did_you_mean(wanted, cells.columns.difference(table.columns))} "
                    f"Name it with --map {wanted}=THEIR_COLUMN."
                )
        answered = table.groupby(_SESSION)["choice"].count()
        for participant, session in answered.index[answered == 0]:
            raise YokedError(
                f"Participant {shown(participant)} has no response in session {session}. If these "
                "rows belong to another task, leave them out with --where."
            )

    def checked_trials(self) -> pd.DataFrame:
        if not self.tables:
            return pd.DataFrame()
        table = pd.concat(self.tables, ignore_index=True)
        _refuse_excess(table)
        refuse_look_alikes(table["participant"].unique())
        # The same trial in two files, as when a file is named twice, counts once.
        return self.study.task.prepare(table.drop_duplicates() if len(self.tables) > 1 else table)

    def summary(self) -> list[str]:
        n_files, n_recorded = len(self.tables), sum(map(len, self.recordings.values()))
        return [f"{n_recorded} files belong to recordings"] * bool(n_recorded) + [
            note if count == n_files else f"{note} ({count} of {n_files} files)"
            for note, count in self.notes.items()
        ]


def _as_text(pairs: Mapping[Any, Any] | None) -> dict[str, str]:
    return {str(key): "" if value is None else str(value) for key, value in (pairs or {}).items()}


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


def _numbered(table: pd.DataFrame, *, renumber: bool) -> pd.DataFrame:
    if "trial" in table and not renumber:
        return table
    if {"block", "trial"} <= set(table):
        table = table.sort_values(["block", "trial"], kind="stable")
    sessions = table.groupby([name for name in _SESSION if name in table], dropna=False)
    return table.assign(trial=sessions.cumcount() + 1)
