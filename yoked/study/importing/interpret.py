"""One file's cells as a trial table, with an account of what was understood."""

import re
import unicodedata
from dataclasses import dataclass, field

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.names import column_key, listed, look_up, shown, unknown_name
from yoked.core.table import as_labels, is_whole, refuse_rows
from yoked.core.task import Task
from yoked.study.importing import programs, values
from yoked.study.importing.columns import (
    NAMES_A_PARTICIPANT,
    Vocabulary,
    column_of,
    refuse_unmapped,
)
from yoked.study.importing.recipe import Recipe
from yoked.study.importing.selection import selected

_HOLDS_RESPONSES = r"^(resp|response|choi.*|key|.*\.keys)$"
_NUMBERS_A_TRIAL = r"^trials?_?(n|no|nr|num|number|id|idx|index)?$"


@dataclass
class Interpretation:
    """Turns cells into trials, step by step, noting each decision that a user should see."""

    task: Task
    vocabulary: Vocabulary
    recipe: Recipe
    participant: str | None
    session: int | None
    name_in_path: str
    notes: list[str] = field(default_factory=list)

    def trials(self, cells: pd.DataFrame, matches: dict[str, str]) -> pd.DataFrame:
        """Return the typed table, still indexed by line, with `trial` unset if it is to be made."""
        unused = [name for name in cells if name not in matches.values()]
        cells, self.notes = selected(cells, self.recipe.where, matches)
        table = pd.DataFrame({ours: column_of(cells, theirs) for ours, theirs in matches.items()})
        if "choice" not in table:
            likely = (name for name in unused if re.search(_HOLDS_RESPONSES, name))
            guess = next(likely, "THEIR_COLUMN")
            raise YokedError(
                f"There is no column 'choice'. Name the one that holds the responses, as in "
                f"--map choice={shown(guess)}. The file has: {listed(cells.columns)}."
            )
        self.notes += [f"{o} is read from '{shown(t)}'" for o, t in matches.items() if o != t]
        self.notes += [f"columns left out: {listed(unused)}"] if unused else []
        table = self._with_key(self._trial_rows(self._cleaned(table), cells), cells, unused)
        return self._in_seconds(self._typed(table), cells)

    def _cleaned(self, table: pd.DataFrame) -> pd.DataFrame:
        """Unwrap lists, rename values and mark the gaps."""
        for name in {"choice", "answer", "response_time"} & set(table):
            table[name] = values.list_item(table[name], 0)
        renames: dict[str, dict[str, str]] = {}
        for given, ours in self.recipe.values.items():
            column, colon, theirs = given.partition(":")
            if colon and theirs and column_key(column) not in table:
                raise unknown_name("column", column, table.columns)
            for name in [column_key(column)] if colon and theirs else ["choice", "answer"]:
                renames.setdefault(name, {})[theirs or given] = ours
        for name in table:
            column = values.renamed(table[name], renames.get(name, {}))
            if name == "participant":  # NA may be somebody's initials
                table[name] = column.mask(column == "")
            else:
                table[name] = values.with_gaps(column, labels=self._labels(name))
        return table

    def _trial_rows(self, table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        """Leave out instruction screens and the like, and mark practice."""
        stimuli = [name for name in self.task.stimulus_columns if name in table]
        is_trial = table[[*stimuli, "choice"]].notna().any(axis="columns")
        if "trial" in table:
            is_trial |= table["trial"].notna()
        if program := programs.program_of(cells):
            kinds = programs.row_kinds(cells)
            is_trial = table[stimuli or ["choice"]].notna().any(axis="columns")
            is_trial &= (is_trial & table["choice"].notna()).groupby(kinds).transform("any")
            if program == "jsPsych" and self.task.withheld is None:
                programs.refuse_unmarked_screens(table["choice"][is_trial])
            if "phase" not in table and (practice := programs.is_practice(kinds) & is_trial).any():
                table["phase"] = practice.map({True: "practice", False: "main"})
                self.notes.append(f"{practice.sum():,} rows are practice, by their {program} name")
        if not is_trial.any():
            raise YokedError("No row holds a trial. Check the column that 'choice' is read from.")
        if not is_trial.all():
            self.notes.append(f"{(~is_trial).sum():,} rows are not trials, and are left out")
        return table[is_trial]

    def _with_key(
        self, table: pd.DataFrame, cells: pd.DataFrame, unused: list[str]
    ) -> pd.DataFrame:
        if self.participant is not None:
            if "participant" in table and table["participant"].nunique() > 1:
                raise YokedError("--participant names one person, but the file holds several.")
            table["participant"] = str(self.participant)
        elif "participant" not in table:
            refuse_unmapped("participant", NAMES_A_PARTICIPANT, unused, "--participant ID")
            table["participant"] = self.name_in_path
            self.notes.append("the participant is named after the file")
        table["participant"] = _as_ids(table)
        if self.session is not None:
            table["session"] = str(self.session)
        if "trial" not in table:
            if not programs.program_of(cells) and not self.recipe.number_trials:
                refuse_unmapped("trial", _NUMBERS_A_TRIAL, unused, "--number-trials")
            return self._in_running_order(table, cells)
        return table

    def _in_running_order(self, table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        order = programs.running_order(cells.loc[table.index])
        keys = pd.concat([table.filter(["participant", "session"]), order], axis="columns")
        if order.empty or order.isna().any(axis=None) or keys.duplicated().any():
            self.notes.append("trials are numbered in the order of the rows")
            return table
        self.notes.append(f"trials are numbered as {programs.program_of(cells)} ran them")
        return table.loc[order.sort_values(list(order)).index]

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        numeric = [name for name in table if name in self.vocabulary.numbers]
        mark = values.decimal_mark(table[name] for name in numeric)
        for name in table.columns.drop("participant"):
            if name in self.vocabulary.labels:
                table[name] = as_labels(table[name], self._labels(name))
                continue
            try:
                table[name] = values.to_numbers(table[name], files_mark=mark)
            except YokedError:
                if name in numeric:
                    raise
        for name in numeric:
            is_count = self.vocabulary.numbers[name] and is_whole(table[name]).all()
            table[name] = table[name].astype(int if is_count else float)
        for name in {"choice", "answer", "phase"} & set(table):
            allowed, prefix = self._labels(name), "phase:" if name == "phase" else ""
            refuse_rows(
                table,
                name,
                table[name].notna() & ~table[name].isin(allowed),
                f"it must be one of {', '.join(allowed)}. Say what it means with "
                f"--value {prefix}THEIRS={allowed[-1]}",
            )
        return table

    def _in_seconds(self, table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        units = {column_key(name): unit.lower() for name, unit in self.recipe.units.items()}
        for name, unit in units.items():
            if unit not in values.UNITS:
                raise unknown_name("unit", unit, values.UNITS)
            look_up("numeric column", name, dict(table.select_dtypes("number").items()))
        if "response_time" in table:
            usual = "ms" if programs.program_of(cells) == "jsPsych" else None
            units["response_time"] = values.response_time_unit(
                table["response_time"], table["participant"], units.get("response_time", usual)
            )
        for name in (name for name, unit in units.items() if unit == "ms"):
            table[name] /= 1000
            self.notes.append(f"{name} is converted from milliseconds to seconds")
        return table

    def _labels(self, name: str) -> tuple[str, ...]:
        return self.vocabulary.labels.get(name, ())


def _as_ids(table: pd.DataFrame) -> pd.Series:
    """Spell accents one way, since macOS and Windows differ in that."""
    given = table["participant"]
    ids = {each: unicodedata.normalize("NFC", each.strip()) for each in given.dropna().unique()}
    refuse_rows(table, "participant", ~given.isin(filter(ids.get, ids)), "every trial needs one")
    unprintable = [each for each in ids if {"Cc", "Cs"} & set(map(unicodedata.category, each))]
    refuse_rows(
        table,
        "participant",
        given.isin(unprintable),
        "an ID cannot hold a line break, a tab or another control character",
    )
    return given.map(ids)
