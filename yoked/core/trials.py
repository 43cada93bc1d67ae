"""Trials as models read them: plain arrays, one session at a time, in the order they ran."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.responses.discrete import Choice
from yoked.core.responses.kind import Response, time_column
from yoked.core.table import ANSWERED, RESPONSE_COLUMNS, SESSION_KEY, is_blank, is_scored
from yoked.support.errors import YokedError

Trial = Mapping[str, Any]
"""One row of a trial table."""

NO_CHOICE = -1


class SessionKey(NamedTuple):
    """Who answered, and in which session."""

    source: str
    instance: int
    participant: str
    session: int


class Trials:
    """Columns of a trial table as arrays: ``trials["coherence"]``.

    Parameters
    ----------
    columns
        Arrays of equal length, by name.
    choices
        The task's choices, which give `answer_index` and `choice_index` their meaning.
    responses
        The task's other responses, by column.
    """

    def __init__(
        self,
        columns: Mapping[str, NDArray[Any]],
        choices: Sequence[str] = (),
        responses: Mapping[str, Response] | None = None,
    ) -> None:
        self.responses = dict(responses or {})
        self.columns = dict(columns)
        self.choices = tuple(choices)

    @classmethod
    def from_table(cls, table: pd.DataFrame, choices: Sequence[str] = ()) -> "Trials":
        """Take a table's rows as they stand. Missing text becomes the empty string."""
        columns = {str(name): _as_array(column) for name, column in table.items()}
        return cls(columns, choices or table.attrs.get("choices", ()), table.attrs.get("responses"))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the cached properties, which would change the hash of a job's inputs.
        if self.responses:
            return Trials, (self.columns, self.choices, self.responses)
        return Trials, (self.columns, self.choices)

    def take(self, rows: slice | NDArray[Any]) -> "Trials":
        """Return some of the rows."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Trials(columns, self.choices, self.responses)

    def with_columns(self, **columns: NDArray[Any]) -> "Trials":
        """Return a copy with columns added or replaced."""
        return Trials(self.columns | columns, self.choices, self.responses)

    def with_responses(self, responses: "Responses") -> "Trials":
        """Return a copy in which a model's responses replace the recorded ones.

        A response that the model does not give is left blank.
        """
        columns, names = {}, list(self.all_responses) if self.responses else []
        if self.choices or not self.responses:
            columns["choice"] = np.array([*self.choices, ""])[responses.choice_index]
        for name, kind in self.responses.items():
            columns[name] = kind.blank(len(self))
            columns[time_column(name, names)] = np.full(len(self), np.nan)
        columns |= {"response_time": responses.times, **responses.columns}
        if "choice" not in columns:
            columns[ANSWERED] = self.responses[names[0]].is_answered(columns[names[0]])
        return self.with_columns(**columns)

    def unanswered(self) -> "Trials":
        """Return a copy with no responses, which is what a model is given to answer."""
        return self.with_responses(Responses.blank(len(self)))

    def rows(self) -> Iterator[Trial]:
        """Yield each trial as a mapping of plain Python values.

        A column that is empty throughout is left out, as if absent, unless it is a response.
        """
        present = {
            name: self._plain(name, values)
            for name, values in self.columns.items()
            if name in RESPONSE_COLUMNS or not is_blank(values).all()
        }
        for values in zip(*present.values(), strict=True):
            yield dict(zip(present, values, strict=True))

    def row(self, position: int) -> Trial:
        """Return one trial as `rows` would, but with every column."""
        return {name: self._plain(name, x[position:][:1])[0] for name, x in self.columns.items()}

    def _plain(self, name: str, values: NDArray[Any]) -> list[Any]:
        """A task's own text is NaN where it is missing, as the lab gives it."""
        if values.dtype.kind != "U" or name in RESPONSE_COLUMNS or name in self.responses:
            return values.tolist()
        return [value or np.nan for value in values.tolist()]

    def stimulus_seeds(self) -> dict[int, int]:
        """Return each known stimulus seed by its row. Imported trials usually have none."""
        seeds = self.columns.get("stimulus_seed", np.empty(0))
        rows = np.flatnonzero(np.isfinite(seeds))
        return dict(zip(rows.tolist(), seeds[rows].astype(np.int64).tolist(), strict=True))

    def session_rows(self) -> list[NDArray[np.intp]]:
        """Return the row numbers of each session, in the order that its trials ran."""
        key = [self[name] for name in SESSION_KEY if name in self]
        order = np.lexsort([self.columns.get("trial", np.arange(len(self))), *key[::-1]])
        starts = np.zeros(max(len(self) - 1, 0), bool)
        for values in key:
            starts |= values[order[1:]] != values[order[:-1]]
        return np.split(order, np.flatnonzero(starts) + 1)

    def sessions(self) -> list["Trials"]:
        """Split into sessions."""
        return [self.take(rows) for rows in self.session_rows()]

    @property
    def key(self) -> SessionKey:
        """The session of the first trial."""
        return SessionKey(*(self[name][0].item() for name in SESSION_KEY))

    @cached_property
    def all_responses(self) -> dict[str, Response]:
        """Every response in order, with the choice first if there is one."""
        first = {"choice": Choice(self.choices, target="answer")} if self.choices else {}
        return {**first, **self.responses}

    @cached_property
    def answer_index(self) -> NDArray[np.intp]:
        """Each right answer's place in `choices`, or `NO_CHOICE` where it is not known."""
        return self._index("answer")

    @cached_property
    def choice_index(self) -> NDArray[np.intp]:
        """Each choice's place in `choices`, or `NO_CHOICE` where none was made."""
        return self._index("choice")

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        """Which trials count: answered, in the main phase, and not excluded."""
        return is_scored(self.columns)

    def _index(self, column: str) -> NDArray[np.intp]:
        if not self.choices:
            raise YokedError(
                f"Reading '{column}' needs the task's choices: pass task.prepare(table) instead."
            )
        index = np.full(len(self), NO_CHOICE, np.intp)
        for position, choice in enumerate(self.choices):
            index[self[column] == choice] = position
        return index


class _FirstResponse(NamedTuple):
    choice_index: NDArray[np.intp]
    """Places in the task's choices, or `NO_CHOICE`."""
    times: NDArray[np.float64]
    """Seconds from the opening of the response window; NaN for a model with no clock."""


class Responses(_FirstResponse):
    """What a model did on each trial. It unpacks as ``choice_index, times``.

    `columns` holds any other responses, their times and their outcomes, by name.
    """

    columns: dict[str, NDArray[Any]] = {}  # noqa: RUF012

    def __new__(
        cls,
        choice_index: NDArray[np.intp],
        times: NDArray[np.float64],
        columns: Mapping[str, NDArray[Any]] | None = None,
    ) -> "Responses":
        responses = super().__new__(cls, choice_index, times)
        responses.columns = dict(columns or {})
        return responses

    @classmethod
    def of(cls, **columns: NDArray[Any]) -> "Responses":
        """Return responses with no choice and no clock, as in ``Responses.of(report_deg=...)``."""
        return cls(*cls.blank(len(next(iter(columns.values())))), columns)

    def take(self, rows: slice | NDArray[Any]) -> "Responses":
        """Return those of some trials."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Responses(self.choice_index[rows], self.times[rows], columns)

    @classmethod
    def blank(cls, n_trials: int) -> "Responses":
        """Return no response on any trial."""
        return cls(np.full(n_trials, NO_CHOICE), np.full(n_trials, np.nan))


def recorded(trial: Trial, name: str, default: Any) -> Any:
    """Return a trial's value, or `default` where an imported trial has none or a blank."""
    value = trial.get(name)
    return default if pd.isna(value) or value == "" else value


def stimulus_seed(trial: Trial) -> int:
    """Return a trial's stimulus seed, or its number where an imported trial has none."""
    return int(recorded(trial, "stimulus_seed", trial["trial"]))


def _as_array(column: pd.Series) -> NDArray[Any]:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    # Converting each distinct label once is many times faster than converting each row.
    codes, labels = pd.factorize(column)
    return np.array([*map(str, labels), ""])[codes]


def to_table(sessions: Sequence[Trials]) -> pd.DataFrame:
    """Join sessions that have the same columns into one table."""
    columns = {}
    for name in sessions[0].columns:
        values = np.concatenate([session[name] for session in sessions])
        is_text = values.dtype.kind == "U"
        columns[name] = pd.Series(values, dtype="str").mask(values == "") if is_text else values
    table = pd.DataFrame(columns)
    table.attrs["choices"] = sessions[0].choices
    if sessions[0].responses:
        table.attrs["responses"] = sessions[0].responses
    return table
