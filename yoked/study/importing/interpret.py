"""One file's cells as a trial table, with an account of every row and column."""

import re
from dataclasses import dataclass

import pandas as pd

from yoked.core.contracts.analyses import MOST_LEVELS
from yoked.core.counts import COUNT, Counts, as_trials
from yoked.core.outcomes import blank_outcome
from yoked.core.table import (
    HUMAN,
    NO,
    RESPONSE_COLUMNS,
    as_labels,
    has_blanks_for_withheld,
    is_whole,
)
from yoked.core.table_choices import is_coded_miss, refuse_doubtful_blanks
from yoked.core.table_practice import without_practice
from yoked.core.table_reading import refuse_unnamed_counts, with_presses
from yoked.study.folder import Study
from yoked.study.importing import identity, order, practice, programs, screens
from yoked.study.importing.account import Account
from yoked.study.importing.bids import BidsSession
from yoked.study.importing.columns import Vocabulary, column_of, refuse_unmapped
from yoked.study.importing.recipe import Recipe
from yoked.study.importing.selection import selected
from yoked.study.importing.units import (
    StatedUnits,
    converted,
    refuse_unstated_radians,
    without_unit,
)
from yoked.support.columns import refuse_rows
from yoked.support.errors import YokedError
from yoked.support.names import column_key, did_you_mean, listed, plain, shown
from yoked.support.readers import values

_HOLDS_RESPONSES = r"^(resp|response|choi.*|report.*|rating|key|.*\.keys|.*\.resp)$"
_NUMBERS_A_TRIAL = r"^trials?_?(n|no|nr|num|number|id|idx|index)?$"
_SESSION = ["participant", "session"]


@dataclass
class Interpretation:
    """Turns cells into trials, step by step, and enters each decision in the account."""

    study: Study
    vocabulary: Vocabulary
    recipe: Recipe
    """The options given, completed by those remembered."""
    given: Recipe
    matches: dict[str, str]
    account: Account
    participant: str | None
    session: int | None
    file_stem: str
    bids: BidsSession | None = None
    is_ours: bool = False
    """Whether yoked exported this table, so that each cell means what it says."""

    def __post_init__(self) -> None:
        self.task = self.study.task
        self.first = next(iter(self.task.all_responses))
        self.declined = {column_key(ours) for ours, theirs in self.recipe.map.items() if not theirs}
        self.counts = Counts.among(self.matches) if self.first == "choice" else None
        self.is_counted = bool(self.counts or self.recipe.map.get(COUNT))

    def trials(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the file's trials, checked and numbered."""
        cells = selected(cells, self.recipe.where, self.matches, self.account)
        raw = self._columns(cells)
        cells = cells.loc[:, ~cells.columns.duplicated()]
        unread = cells.drop(columns=list(self.matches.values()), errors="ignore")
        table = self._trial_rows(self._cleaned(raw), raw, cells)
        table = self._identified(table, unread)
        if table.empty:
            return table
        cells = cells.loc[table.index]
        if "phase" in self.declined:
            table = without_practice(table)
        elif "phase" not in table and not self.is_ours:
            labels = cells.drop(columns=self.matches.get("participant", []))
            if (phases := practice.phases(labels, self.account)) is not None:
                table["phase"] = phases
        table = self._marked_by_source(self._typed(table))
        if not self.is_ours:
            table = self._with_misses_marked(table)
            self._check_exclusions(table)
        if self.recipe.units or not self.is_ours:
            times, units = tuple(self.task.time_columns.values()), self._units(cells)
            refuse_unstated_radians(table, self.vocabulary.angles, units)
            ranges, responses = self.vocabulary.ranges, self.task.responses
            table = converted(table, ranges, units, self.account, times=times, responses=responses)
        for name, kind in self.task.responses.items():
            if name in table:
                table[name] = kind.checked(table, name)
        if self.is_counted:
            return self._prepared(self._from_counts(table), unread)
        if self.vocabulary.is_open:
            refuse_unnamed_counts(table)
            unread = table.drop(columns=list(self.vocabulary.names), errors="ignore")
        is_numbered_anew = self.recipe.number_trials or "trial" in self.declined
        if "trial" not in table and not is_numbered_anew and not programs.program_of(cells):
            refuse_unmapped("trial", _NUMBERS_A_TRIAL, unread.columns, "--number-trials")
        table = order.numbered(table, cells, self.account, renumber=is_numbered_anew)
        if self.bids:
            table = self.bids.with_design(table, self.task)
        return self._prepared(table, unread)

    def _from_counts(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.counts:
            if unknown := set(self.counts.choices).difference(self.task.choices):
                raise YokedError(
                    f"These counts are of '{shown(min(unknown))}', but the study's choices are "
                    f"{listed(self.task.choices)}. Name each count's column, as in "
                    f"--map n_{self.task.choices[-1]}=COLUMN."
                )
            table = self.counts.by_choice(table)
        trials = as_trials(table)
        self.account.rows_are = "counts"
        self.account.count("trials made from counts, whose order is not known", len(trials))
        return trials.assign(**{order.IS_RENUMBERED: False})

    def _columns(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the columns that are read, under our names."""
        matches = self.matches
        unread = [name for name in cells if name not in matches.values()]
        raw = pd.DataFrame({ours: column_of(cells, theirs) for ours, theirs in matches.items()})
        if self.counts:
            raw["choice"] = self.task.choices[0]  # until the counts are turned into trials
        if self.first not in raw and not self._has_only_times(raw):
            likely = (name for name in unread if re.search(_HOLDS_RESPONSES, name))
            guess = next(likely, "THEIR_COLUMN")
            raise YokedError(
                f"There is no column '{self.first}'. Name the one that holds the responses, as in "
                f"--map {self.first}={shown(guess)}. The file has: {listed(cells.columns)}."
            )
        self.account.note(*(f"{o} is read from '{shown(t)}'" for o, t in matches.items() if o != t))
        if unread:
            self.account.note(
                f"columns left out, unless named with --map or --keep: {listed(unread)}"
            )
        return raw

    def _cleaned(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Unwrap lists, rename values and mark the gaps."""
        table = raw.copy()
        given_in = (*RESPONSE_COLUMNS, *self.task.responses, *self.task.time_columns.values())
        for name in (name for name in dict.fromkeys(given_in) if name in table):
            table[name] = values.list_item(raw[name], 0)
            n_lists = raw[name].str.match(r"\[\s*[^\s,]+[\s,]+[^\s,\]]").sum()
            self.account.count(f"lists under {name}, of which the first item is taken", n_lists)
        renames = self.recipe.renames(table.columns, self.first)
        for name in table:
            names = renames.get(name, {})
            column = values.renamed(table[name], names)
            if name == "phase" and "*" in names:
                column = column.where(column.map(plain).isin(self._labels(name)), names["*"])
            if name == "participant":  # NA may be somebody's initials
                table[name] = column.mask(column == "")
            else:
                table[name] = values.with_gaps(column, labels=self._labels(name))
        return with_presses(table, self.recipe.map) if self._has_only_times(raw) else table

    def _has_only_times(self, raw: pd.DataFrame) -> bool:
        return self.vocabulary.is_open and "choice" in with_presses(raw[:0], self.recipe.map)

    def _trial_rows(
        self, table: pd.DataFrame, raw: pd.DataFrame, cells: pd.DataFrame
    ) -> pd.DataFrame:
        """Leave out instruction screens and the like."""
        if self.is_ours:
            return table
        describing = [name for name in self.task.stimulus_columns if name in table]
        describing = describing or [name for name in self.vocabulary.scheduled if name in table]
        filled = table[describing].notna()
        if "answer" in table:
            # Where the right answer is to press nothing, programs write 'None', or nothing at all.
            has_answer = table["answer"].notna() | raw["answer"].isin(["None", "null"])
            is_spelled_out = (has_answer & ~self._is_press(table["answer"])).any()
            if not describing and (self.task.withheld is None or is_spelled_out):
                describing, filled = ["answer"], has_answer.to_frame()
        answered, theirs = table[self.first].notna(), self.matches.get(self.first, "")
        table = screens.without_screens(table, cells, filled, answered, theirs, self.account)
        if table[self.first].isna().all():
            raise YokedError(
                f"No row holds a response. Check the column that '{self.first}' is read from."
            )
        screens.refuse_hidden_screens(
            table, cells, describing, self.first, is_selected=bool(self.recipe.where)
        )
        return table

    def _identified(self, table: pd.DataFrame, unread: pd.DataFrame) -> pd.DataFrame:
        if self.vocabulary.is_open:  # all is read, and some of it may say who or when
            unread = table.drop(columns=list(self.vocabulary.names), errors="ignore")
        ids = identity.participants(table, unread, self.participant, self.file_stem, self.account)
        gone = [each for each in ids.unique() if self.study.has_withdrawn(each)]
        table = table.assign(participant=ids)
        table = self.account.leave_out(table, ids.isin(gone), "of people who have withdrawn")
        if "session" in self.declined:
            unread = unread[[]]
        return identity.with_session(table, unread, self.session, self.account)

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        numeric = [name for name in table if name in self.vocabulary.numbers]
        mark = values.decimal_mark(table[name] for name in numeric)
        for name in table.columns.drop("participant"):
            if name in self.vocabulary.labels:
                table[name] = as_labels(table[name], self._labels(name))
                continue
            is_guessed = self.vocabulary.is_open and name not in map(column_key, self.recipe.keep)
            if is_guessed and name not in numeric:
                table[name] = without_unit(table[name], self.account)
            try:
                table[name] = values.to_numbers(table[name], files_mark=mark)
            except YokedError as error:
                if name in self.task.responses:
                    raise YokedError(
                        f"{error} Say what it means, as in --value {name}:THEIRS=NUMBER, or "
                        f"--value {name}:THEIRS= for no response."
                    ) from error
                if name == "session":
                    raise YokedError(
                        f"{error} Number each name, as in --value session:pre=1 --value "
                        f"session:post=2. {_how_to_decline(name)}."
                    ) from error
                if name in numeric:
                    raise YokedError(f"{error} {_how_to_decline(name)}.") from error
                if is_guessed and _is_numeric(table[name]):
                    raise YokedError(
                        f"{error} Others in it are, so correct that cell, or add --value "
                        f"{shown(name)}:THEIRS= for no value. If it holds labels, add --keep "
                        f"{shown(name)}."
                    ) from error
        for name in numeric:
            is_count = self.vocabulary.numbers[name] and is_whole(table[name]).all()
            table[name] = table[name].astype(int if is_count else float)
        if self.vocabulary.is_open and self.first == "choice":
            is_miss = is_coded_miss(table, self.task.choices)
            labels = listed(table["choice"][is_miss].unique())
            self.account.count(f"unanswered trials, whose choice was {labels}", is_miss.sum())
            table["choice"] = table["choice"].mask(is_miss)
        for name in (*self.task.all_responses, "answer", "phase"):
            if name not in table or not (allowed := self._labels(name)):
                continue
            prefix = "" if name in (self.first, "answer") else f"{name}:"
            rule = (
                f"it must be one of {', '.join(allowed)}. Say what it means, as in "
                f"--value {prefix}THEIRS={allowed[-1]}"
            )
            if name in self.task.all_responses:
                rule += f", or --value {prefix}THEIRS= for no response"
            else:
                rule += f". {_how_to_decline(name)}"
            refuse_rows(table, name, table[name].notna() & ~table[name].isin(allowed), rule)
        return table

    def _marked_by_source(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep `source` only where it names a model: simulated trials must stay marked."""
        if "source" not in table:
            if "instance" in table:
                self.account.note("column instance is left out, since no source names a model")
            return table.drop(columns="instance", errors="ignore")
        is_model = table["source"].isin(self.study.catalog.simulated_sources)
        self.account.count("simulated trials, by their source", is_model.sum())
        if (~is_model & (table["source"] != HUMAN)).any():
            self.account.note("a source that names no model is stored as human")
            if self.vocabulary.is_open:
                self.account.note("the file's own source is kept as source_in_file")
                table = table.assign(source_in_file=table["source"])
        return table.assign(source=table["source"].where(is_model, HUMAN))

    def _with_misses_marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """Undo the placeholders that programs write where no key was pressed, or none was right."""
        withheld, count = self.task.withheld, self.account.count
        if "answer" in table:
            gaps = table["answer"].isna()
            if has_blanks_for_withheld(table, withheld):
                table["answer"] = table["answer"].fillna(withheld)
                count(f"trials with no right key, whose answer is {withheld}", gaps.sum())
            else:
                count("trials with no answer", gaps.sum())
        if withheld is not None:
            if self.vocabulary.is_open:
                refuse_doubtful_blanks(table, withheld)
            count(
                f"trials with no response, whose choice is {withheld}", table["choice"].isna().sum()
            )
        table = self._with_later_misses_marked(table)
        if "response_time" not in table:
            return table
        is_unpressed = ~self._is_press(table[self.first]) & table["response_time"].notna()
        count("response times left out, on trials with no response", is_unpressed.sum())
        table["response_time"] = times = table["response_time"].mask(is_unpressed)
        is_impossible = (times <= 0) & ~_is_excluded(table) & (table.get("phase") != "practice")
        has_own_range = "response_time" in self.task.column_ranges and not self.vocabulary.is_open
        if self.vocabulary.is_open:  # nothing says that people could not answer ahead of time
            count("response times of 0, which are kept", (is_impossible & (times == 0)).sum())
            is_impossible &= times < 0
        if is_impossible.any() and not has_own_range:
            rule = (
                "a response takes some time. If this stands for no time, add "
                f"--value response_time:{times[is_impossible].iloc[0]:g}= with nothing after it. "
                "If the press came too early, give the trial a reason in a column 'excluded'"
            )
            if times[is_impossible].nunique() > MOST_LEVELS:
                rule += ". If its sign marks the choice, save the choice in a column of its own"
            refuse_rows(table, "response_time", is_impossible, rule)
        return table

    def _with_later_misses_marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """Do the same for further responses, and for outcomes, which a miss does not have."""
        count = self.account.count
        is_answered = table[self.first].notna() | (self.task.withheld is not None)
        outcomes, times = blank_outcome(self.task), self.task.time_columns
        for name in (*list(times)[1:], *outcomes):
            if name not in table:
                self.account.note(f"there is no column for {name}")
                continue
            count(f"answered trials with no {name}", (is_answered & table[name].isna()).sum())
            column, has_none = (
                (name, ~is_answered) if name in outcomes else (times[name], table[name].isna())
            )
            if column in table:
                what = "response" if name in outcomes else name
                count(
                    f"values of {column} left out, on trials with no {what}",
                    table[column][has_none].count(),
                )
                table[column] = table[column].mask(has_none)
        return table

    def _units(self, cells: pd.DataFrame) -> StatedUnits:
        theirs = self.bids.units() if self.bids else {}
        if programs.program_of(cells) == programs.JSPSYCH:
            theirs.setdefault("rt", "ms")
        by_file = {ours: theirs[name] for ours, name in self.matches.items() if name in theirs}
        given, remembered = (
            {
                key: u
                for name, u in each.units.items()
                if (key := column_key(name)) not in self.declined
            }
            for each in (self.given, self.recipe)
        )
        return StatedUnits(given, by_file, remembered)

    def _check_exclusions(self, table: pd.DataFrame) -> None:
        """Any word under `excluded` is a reason, so a word for 'keep' would exclude."""
        if not (is_excluded := _is_excluded(table)).any():
            return
        reasons = table["excluded"][is_excluded].value_counts().index
        if is_excluded.all():
            raise YokedError(
                f"Column 'excluded' would exclude every trial, as {listed(reasons, most=5)}. For a "
                f"word that keeps a trial, add --value excluded:{shown(reasons[0])}= with nothing "
                "after it. To exclude a whole person, add --map excluded= with no name, and list "
                "them under [exclusions] in study.toml."
            )
        self.account.count(f"excluded trials, as {listed(reasons, most=5)}", is_excluded.sum())

    def _prepared(self, table: pd.DataFrame, unread: pd.DataFrame) -> pd.DataFrame:
        prepared = self.task.prepare(table.assign(**{"<line>": table.index}))
        read = table.loc[prepared.pop("<line>")]
        self._require_what_observers_need(prepared, unread)
        for name in (name for name in self.vocabulary.derived if name in read):
            differs = values.differ(read[name], prepared[name].set_axis(read.index))
            if name == "answer":
                rule = f"the task works out another from the stimulus. {_how_to_decline(name)}"
                refuse_rows(read, name, differs, rule)
            self.account.count(f"values of {name} replaced by the task's own", differs.sum())
        answered = prepared.groupby(_SESSION)[self.first].count()
        if (answered == 0).any():
            who, session = answered.idxmin()
            raise YokedError(
                f"Participant {shown(who)} has no response in session {session}. Leave these rows "
                f'out, as in --where "participant!={shown(who)}".'
            )
        return prepared

    def _require_what_observers_need(self, table: pd.DataFrame, unread: pd.DataFrame) -> None:
        absent = [name for name in self.task.stimulus_columns if name not in table]
        lacking = {
            observer: [name for name in names if name not in table]
            for observer, names in self.vocabulary.required.items()
        }
        essential = (*absent, *self.vocabulary.derived, *self.task.conditions, "answer")
        for observer, names in lacking.items():
            for name in names:
                is_derived = name in self.vocabulary.derived and name != "answer"
                wanted = absent[0] if absent and is_derived and name not in absent else name
                guess = did_you_mean(wanted, unread.columns)
                problem = f"no column '{wanted}', which the observer '{observer}' needs"
                # The trials are still of use where only some observers read a further column.
                is_further = name in self.vocabulary.scheduled and name not in essential
                if guess or not is_further or all(lacking.values()):
                    raise YokedError(
                        f"There is {problem}.{guess} Name it with --map {wanted}=THEIR_COLUMN."
                    )
                self.account.note(f"there is {problem}, so it cannot be fitted")

    def _is_press(self, labels: pd.Series) -> pd.Series:
        if self.task.withheld is None:
            return labels.notna()
        withheld = [x for x in labels.dropna().unique() if plain(x) == plain(self.task.withheld)]
        return labels.notna() & ~labels.isin(withheld)

    def _labels(self, name: str) -> tuple[str, ...]:
        return self.vocabulary.labels.get(name, ())


def _is_numeric(cells: pd.Series) -> bool:
    """Tell numbers with a stray cell, which a formula would take for labels, from 1, 2, catch."""
    distinct = pd.Series(cells.dropna().unique())
    is_number = values.sortable(distinct).notna()
    is_spoilt = distinct[~is_number].str.contains(r"\d|^#").all()
    return bool(is_number.mean() >= 0.5 and (is_spoilt or is_number.sum() > MOST_LEVELS))


def _is_excluded(table: pd.DataFrame) -> pd.Series:
    if "excluded" not in table:
        return pd.Series(False, table.index)
    words = table["excluded"]
    return words.isin([word for word in words.dropna().unique() if plain(word) not in NO])


def _how_to_decline(name: str) -> str:
    return f"If the column means something else, leave it out by --map {name}= with no name"
