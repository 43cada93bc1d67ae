"""The task of existing data: it has responses and columns, and no display."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from yoked.core.declarations import setting
from yoked.core.events import Event
from yoked.core.labels import level_label, name_in_words
from yoked.core.order import FROM_COUNTS
from yoked.core.ranges import Range
from yoked.core.responses.discrete import Rating
from yoked.core.responses.kind import Response
from yoked.core.responses.reports import Circular, Continuous
from yoked.core.table import ANSWERED, KEY, require_columns
from yoked.core.task import Axis, Contrast, Task, require_design, require_display
from yoked.core.trials import Trial
from yoked.support.columns import as_numbers
from yoked.support.errors import YokedError
from yoked.support.names import plain, shown

N_EXAMPLE_PEOPLE = 20
"""How many people's trials a `Table` carries, for virtual participants to take in turn."""
MEAN_SAMPLE = "mean_sample"
_MEDIAN_TIMES_S = (0.01, 100)
_LAB_COLUMNS = ("excluded", "onset_s", "dropped_frames", "stimulus_seed")
_Level = str | bool | float


class _Examples(NamedTuple):
    people: list[list[pd.DataFrame]]
    """The sessions of each who did the usual number of them."""
    columns: tuple[str, ...]
    fingerprint: str


@dataclass(frozen=True)
class Table(Task):
    """The trials come from a table, which does not say what was shown or for how long.

    Its fields say what the columns are. `task_of` reads them off a table.
    """

    choices: tuple[str, ...] = setting(
        (), "The labels under choice. Of two, the second is the one that models count or rise to."
    )
    withheld: str | None = setting(None, "The choice that no response means, as in go/no-go.")  # type: ignore[misc]
    ratings: dict[str, int] = field(
        default_factory=dict,
        metadata={"description": "Ratings from 1, with the highest: { confidence = 5 }."},
    )
    reports: dict[str, tuple[float, float]] = field(
        default_factory=dict,
        metadata={"description": "Numbers on a line, with its ends: { report = [0, 100] }."},
    )
    angles: dict[str, float] = field(
        default_factory=dict,
        metadata={"description": "Reports on a circle, with its degrees: { report_deg = 360 }."},
    )
    conditions: tuple[str, ...] = setting((), "Columns by which behaviour is broken down.")  # type: ignore[misc]
    axis: str = setting("", "The numeric column along which the second choice grows likelier.")
    sample_columns: tuple[str, ...] = setting((), "A trial's samples of evidence, in order.")  # type: ignore[misc]
    outcomes: tuple[str, ...] = setting(
        (), "Columns that follow from the responses, such as reward. No model can earn its own."
    )
    planned: tuple[str, _Level, _Level] | tuple[str, _Level, _Level, str] | None = setting(
        None,
        'The planned test, of one level minus another: ["side", "left", "right"]. A fourth entry '
        'names its measure, such as "response_time".',
    )
    deadline_s: float | None = setting(None, "The time that was allowed to respond, if limited.")

    has_display = False
    # Nothing says that people could not answer ahead of time, so a time of 0 is let through.
    column_ranges: ClassVar = {"response_time": Range(0, unit="s")}

    def __post_init__(self) -> None:
        further = [*self.ratings, *self.reports, *self.angles]
        rules = {
            "there must be choices, a rating or a report": self.choices or further,
            "a column can be only one kind of response": len(set(further)) == len(further),
            "deadline_s must be above 0": self.deadline_s is None or self.deadline_s > 0,
            "withheld must be one of the choices": self.withheld in (None, *self.choices),
            "axis needs choices": self.choices or not self.axis,
        }
        require_design(self, rules)
        self.all_responses  # noqa: B018 (each kind checks itself)

    def on(self, trials: Callable[[], pd.DataFrame]) -> Self:
        """Return a copy whose schedule is that of some people's trials, read when first needed."""
        copy = replace(self)
        vars(copy)["_read"] = trials
        return copy

    @property
    def responses(self) -> Mapping[str, Response]:  # type: ignore[override]
        def target(name: str) -> str | None:
            return name.replace("report", "target") if name.startswith("report") else None

        return {
            **{name: Circular(full, target=target(name)) for name, full in self.angles.items()},
            **{name: Continuous(*ends, target=target(name)) for name, ends in self.reports.items()},
            **{name: Rating(n_levels) for name, n_levels in self.ratings.items()},
        }

    @property
    def psychometric(self) -> Axis | None:  # type: ignore[override]
        return Axis(self.axis, name_in_words(self.axis)) if self.axis else None

    @cached_property
    def contrast(self) -> Contrast | None:  # type: ignore[override]
        """The planned test, with its levels as the trials have them: "TRUE" as True, "1" as 1."""
        if not self.planned:
            return None
        typed = Contrast(*self.planned)
        columns = (x[typed.column] for own in self._people for x in own if typed.column in x)
        found = {plain(level_label(x)): x for each in columns for x in each.unique().tolist()}
        level, versus = (found.get(plain(level_label(x)), x) for x in (typed.level, typed.versus))
        return replace(typed, level=level, versus=versus)

    @property
    def has_trials(self) -> bool:
        """Whether it has anybody's trials to make a schedule of."""
        return bool(self._people)

    @property
    def has_answers(self) -> bool:
        """Whether its trials say which choice was right."""
        return "answer" in self._columns

    @property
    def observers(self) -> tuple[str, ...]:  # type: ignore[override]
        """Those that the columns plainly call for, and guessing to set them against."""
        columns, is_binary = self._columns, len(self.choices) == 2
        is_ordered, has_two_keys = FROM_COUNTS not in columns, is_binary and not self.withheld
        suited = {
            "psychometric": self.axis and (is_binary or "answer" in columns),
            "diffusion": has_two_keys and "response_time" in columns and "reward" not in columns,
            "logistic-regression": has_two_keys and is_ordered,
            "q-learning": self.choices and is_ordered and "reward" in columns,
            "mixture": "report_deg" in self.angles and "target_deg" in columns,
            "guessing": True,
        }
        return tuple(name for name, suits in suited.items() if suits)

    @property
    def n_sessions(self) -> int:
        return len(self._people[0]) if self._people else 1

    @property
    def n_cells(self) -> int:
        return len(self._people) or 1

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        """Return one person's trials, without anything that followed from their responses."""
        if not self._people:
            raise YokedError("There are no trials to simulate on. Import a table first.")
        given = [*self.all_responses, *self.time_columns.values(), ANSWERED, *self.outcomes]
        trials = self._people[cell][session - 1]
        # Text that the design does not name may be a comment or a name, and is not to be copied.
        named = ["answer", "phase", *self.conditions, *(self.planned or ())[:1]]
        text = trials.select_dtypes("str").columns.difference(named)
        return trials.drop(columns=[*KEY, *_LAB_COLUMNS, *given, *text], errors="ignore")

    def timeline(self, trial: Trial) -> Sequence[Event]:
        require_display(self, "Timing a trial's events")
        return []

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        samples = [as_numbers(table, name) for name in self.sample_columns if name in table]
        return {MEAN_SAMPLE: pd.concat(samples, axis="columns").mean(axis=1)} if samples else {}

    def prepare(self, table: pd.DataFrame, *, any_range: bool = False) -> pd.DataFrame:
        table = super().prepare(table, any_range=any_range)
        if "response_time" in table and not any_range:
            _require_seconds(table)
        # A column of labels is read as numbers from a session in which they all look like one.
        mixed = table.columns[table.dtypes == "object"]
        return table.astype(dict.fromkeys(mixed, "str")) if len(mixed) else table

    def require_own_columns(self, columns: Sequence[str]) -> None:
        """Refuse a design that names a column which the trials lack."""
        for name in ("conditions", "sample_columns", "outcomes"):
            require_columns(columns, getattr(self, name), f"{name} under [design]")
        require_columns(columns, filter(None, [self.axis]), "axis under [design]")
        require_columns(columns, (self.planned or ())[:1], "planned under [design]")

    def __repr__(self) -> str:
        # Results are remembered by a task's repr, so it has to tell two tables apart.
        design = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name in vars(self)
        }
        values = ", ".join(f"{name}={value!r}" for name, value in design.items() if value)
        return f"Table({values}, trials={self._examples.fingerprint!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Send workers the trials themselves, since they may not see the study's folder."""
        self._examples  # noqa: B018
        return {name: value for name, value in vars(self).items() if name != "_read"}

    @property
    def _people(self) -> list[list[pd.DataFrame]]:
        return self._examples.people

    @property
    def _columns(self) -> tuple[str, ...]:
        return self._examples.columns

    @property
    def _examples(self) -> _Examples:
        state = vars(self)
        if "_kept" not in state:
            if "_read" not in state or (table := state["_read"]()).empty:
                return _Examples([], (), "")
            people = [
                [rows.dropna(axis="columns", how="all") for _, rows in own.groupby("session")]
                for _, own in table.groupby(["source", "instance", "participant"])
            ]
            usual = pd.Series(map(len, people)).mode().iloc[-1]
            content = pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()
            fingerprint = hashlib.sha256(repr(list(table)).encode() + content).hexdigest()[:12]
            people = [own for own in people if len(own) == usual]
            columns = tuple(table.columns[table.notna().any()])
            state["_kept"] = _Examples(people, columns, fingerprint)
        return state["_kept"]


def _require_seconds(table: pd.DataFrame) -> None:
    medians = table["response_time"].groupby(table["participant"]).median().dropna()
    if len(unusual := medians[~medians.between(*_MEDIAN_TIMES_S)]):
        raise YokedError(
            f"The median response time of participant {shown(unusual.index[0])} is "
            f"{unusual.iloc[0]:g}, and times must be in seconds. Divide milliseconds by 1000, once."
        )


def example_people(participants: Sequence[str]) -> list[str]:
    """Choose whose trials a `Table` carries: spread evenly, since groups are often in a row."""
    places = np.linspace(0, len(participants) - 1, min(len(participants), N_EXAMPLE_PEOPLE))
    return [participants[round(place)] for place in places]
