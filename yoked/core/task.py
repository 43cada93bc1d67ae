"""The one definition that people, observers and networks all run on."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.encoding import Encoding, FloatArray, race
from yoked.core.events import Event
from yoked.core.guards import guard_methods
from yoked.core.ranges import Range, check_ranges
from yoked.core.responses.discrete import Choice
from yoked.core.responses.kind import Response, time_column
from yoked.core.stimuli.kind import Color
from yoked.core.stimuli.marks import FIXATION, Text
from yoked.core.table import (
    ANSWERED,
    SESSION_KEY,
    check_table,
    has_blanks_for_withheld,
    in_reading_order,
)
from yoked.core.table_practice import with_flagged_practice
from yoked.core.trials import Responses, Trial, Trials, recorded
from yoked.core.triggers import RESPONSE_CODES
from yoked.core.variants import DESIGN_COLUMN, variant
from yoked.support.columns import as_numbers, refuse_rows
from yoked.support.errors import YokedError
from yoked.support.names import kebab_case

_USERS_METHODS = (
    *("schedule", "adapt", "timeline", "feedback", "derive", "key_map"),
    *("outcome", "next_trial", "rest_before", "for_screen"),
    *("encode", "decode", "training_schedule", "curriculum"),
)


@dataclass(frozen=True)
class Contrast:
    """A planned comparison: trials where `column` is `level`, minus those where it is `versus`.

    Levels are words or numbers, as the column has them. `measure` names what the planned test is
    of, such as ``"response_time"``. By default that is accuracy or, in a task with no choice, the
    first response's error or mean.
    """

    column: str
    level: Any
    versus: Any
    measure: str | None = None

    @property
    def is_of_accuracy(self) -> bool:
        """Whether it tests accuracy, in a task whose choices have right answers."""
        return self.measure in (None, "accuracy")

    def __str__(self) -> str:
        return f"{self.level} minus {self.versus}"


@dataclass(frozen=True)
class Axis:
    """A numeric column, and its label with the unit."""

    column: str
    label: str


class Task(ABC):
    """An experiment. Subclasses are frozen dataclasses whose fields are the design.

    A subclass declares `choices` and `keys`, or `responses`, and writes `schedule` and `timeline`;
    with `encode`, networks can do it too. Everything else has a default.
    """

    name: ClassVar[str]
    """Taken from the class name, as in ``random-dots``."""
    instructions: ClassVar[str] = "Answer as quickly and accurately as you can."
    responses: ClassVar[Mapping[str, Response]] = {}
    """What is asked for after the choice or in its place, such as a `Rating`, by column."""
    withheld: ClassVar[str | None] = None
    """The choice that not responding means, in a go/no-go task. It has no key."""
    stimulus_columns: ClassVar[tuple[str, ...]] = ()
    """Numeric columns that describe the stimulus. A session that has one has no gaps in it."""
    sample_columns: ClassVar[tuple[str, ...]] = ()
    """Numeric columns that hold a trial's samples of evidence, in order and on one scale."""
    conditions: ClassVar[tuple[str, ...]] = ()
    """Columns by which accuracy and EEG are broken down."""
    column_ranges: ClassVar[Mapping[str, Range]] = {}
    """The values that numeric columns can hold, and their unit. A table with others is refused."""
    column_labels: ClassVar[Mapping[str, str]] = {}
    """What figures and tables call a column, with its unit. By default, its name in words."""
    column_notes: ClassVar[Mapping[str, str]] = {}
    """What a condition's levels mean, for readers of the report."""
    contrast: ClassVar[Contrast | None] = None
    """The planned test of behaviour: of accuracy, unless it names another `measure`."""
    eeg_contrast: ClassVar[Contrast | None] = None
    """The planned test of EEG power; `contrast` if not given."""
    eeg_measures: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What EEG measures, in place of the standard four: tables like ``[eeg.measures.NAME]``."""
    further_contrasts: ClassVar[Mapping[str, Contrast]] = {}
    """More tests of accuracy and response time, by the name that the report gives them."""
    anovas: ClassVar[tuple[Mapping[str, tuple[Any, ...]], ...]] = ()
    """Each ANOVA's crossed columns, with their levels or () for all. Unset: one a condition."""
    prior: ClassVar[Axis | None] = None
    """The true probability of one answer. d' and criterion are worked out within its levels."""
    psychometric: ClassVar[Axis | None] = None
    """The column along which the second choice grows likelier."""
    triggers: ClassVar[Mapping[str, int]] = {}
    """Every code that the timeline can send, from 1 to 99, by what it means."""
    observers: ClassVar[tuple[str, ...]] = ()
    """The observers that a new study fits."""
    sessions_differ: ClassVar[bool] = False
    """Whether a person's sessions differ by design, so that each gets parameters of its own."""
    network: ClassVar[str] = "rate-network"
    """The kind of network that a new study trains."""
    power_observers: ClassVar[tuple[str, str] | None] = None
    """For power analysis: an observer that shows the planned effect, and one that cannot."""
    background: ClassVar[Color] = (0.2, 0.2, 0.2)
    has_display: ClassVar[bool] = True
    """False for the task of an existing table, whose fields only say what its columns are."""
    p_repeated: float = 0.0
    """Share of the main trials that repeat an earlier one exactly. Make it a field to offer it."""

    def __init_subclass__(cls) -> None:
        if "name" not in cls.__dict__:
            cls.name = kebab_case(cls.__name__)
        guard_methods(cls, "task", *_USERS_METHODS)

    @property
    def choices(self) -> tuple[str, ...]:
        """What can be answered. Probabilities and indices follow this order."""
        return ()

    @property
    def keys(self) -> tuple[str, ...]:
        """The key of each choice, in order, leaving out the withheld one. With none, buttons."""
        return ()

    @property
    def all_responses(self) -> dict[str, Response]:
        """Every response in order, by column: `choice` if there are choices, then `responses`."""
        if not self.choices:
            return dict(self.responses)
        choice = Choice(self.choices, self.keys, withheld=self.withheld, target="answer")
        return {"choice": choice, **self.responses}

    @property
    def time_columns(self) -> dict[str, str]:
        """The column of each response's time. The first is `response_time`."""
        names = list(self.all_responses)
        return {name: time_column(name, names) for name in names}

    @property
    def n_sessions(self) -> int:
        """How many sessions each participant does."""
        return 1

    @property
    def n_cells(self) -> int:
        """How many counterbalancing cells participants are dealt into, in turn."""
        return 1

    def key_map(self, cell: int) -> dict[str, str]:
        """Return the choice that each key stands for in a counterbalancing cell."""
        pressed = [choice for choice in self.choices if choice != self.withheld]
        return dict(zip(self.keys, pressed, strict=True)) if self.keys else {}

    @abstractmethod
    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        """Draw one session: a row a trial, in order, with the task's columns and any `answer`.

        `block` and `phase` are optional. `draw_schedule` adds trial numbers and stimulus seeds.
        """

    def adapt(self, staircase: Sequence[Trial], *, finished: bool) -> Mapping[str, Any]:
        """Return values that replace the scheduled ones in all later trials.

        Called after each trial of the staircase phase, with those trials so far and their
        `choice`. `finished` is true after the last of them.
        """
        return {}

    def next_trial(self, scheduled: Trial, history: Sequence[Trial]) -> Mapping[str, Any]:
        """Return values that replace the scheduled ones in the next trial, in any phase.

        `history` holds the session's earlier trials, with their responses and outcomes, or None
        where there were none. The result must follow from the arguments alone, so that a session
        can resume. `scheduled` already has the values of `adapt`.
        """
        return {}

    def outcome(self, trial: Trial, rng: np.random.Generator) -> Mapping[str, Any]:
        """Return the columns that follow from a trial's responses, such as `reward`.

        `feedback` and later trials can read them. `rng` is the trial's own. A trial without its
        first response has no outcome.
        """
        return {}

    @abstractmethod
    def timeline(self, trial: Trial) -> Sequence[Event]:
        """Return the events of one trial, up to the close of the response window."""

    def feedback(self, trial: Trial, choice: str | None) -> Sequence[Event]:
        """Return the events that close a trial."""
        pause = Event("pause", 0.5, (FIXATION,))
        if not self.choices or (choice is not None and recorded(trial, "answer", None) is None):
            return [pause]
        return [Event("feedback", 0.5, (verdict(trial, choice),)), pause]

    def rest_before(self, block: int | None) -> Sequence[Event]:
        """Return events with no trial and no response that come before a block, as for resting EEG.

        `block` is None for those after the last one.
        """
        return []

    def for_screen(self, refresh_hz: float) -> Mapping[str, Any]:
        """Return the design values to use on a screen that cannot show this design.

        yoked rounds each duration and rate to whole frames, so write this only where they are tied.
        """
        return {}

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        """Return the columns that follow from others, as far as the table has what they need."""
        return {}

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Summarise each trial's stimulus as a network's input, at steps of `dt` seconds.

        `noise` scales the sensory noise, drawn from `rng`; at 1 the task is about as hard for a
        network as it is for people.
        """
        raise YokedError(f"Networks cannot do '{self.name}' until it has an encode method.")

    def decode(self, outputs: FloatArray, *, dt: float, threshold: float) -> Responses:
        """Read responses from a network's outputs (trials, steps, outputs) in the response window.

        The first choice to lead by `threshold` is made, as suits `Encoding.of_choices`. Any
        outputs after the choices' are the other responses', which are read at the last step.
        """
        n_further = [kind.n_outputs for kind in self.responses.values()]
        further = {}
        if n_further and outputs.shape[2] == len(self.choices) + sum(n_further):
            parts = np.split(outputs[:, -1, len(self.choices) :], np.cumsum(n_further)[:-1], axis=1)
            for (name, kind), part in zip(self.responses.items(), parts, strict=True):
                further[name] = kind.read_out(part)
            if not self.choices:
                return Responses.of(**further)
            outputs = outputs[:, :, : len(self.choices)]
        if outputs.shape[2] != len(self.choices):
            raise YokedError(
                f"'{self.name}' must encode one output for each choice, or have a decode method."
            )
        chosen, steps = race(outputs, threshold)
        is_pressed = np.array([choice != self.withheld for choice in self.choices])
        return Responses(chosen, np.where(is_pressed[chosen], (steps + 1) * dt, np.nan), further)

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        """Draw trials to train a network on; they should span every level that people can get."""
        return self.schedule(rng, session=1, cell=0)

    def curriculum(self, rng: np.random.Generator, *, progress: float) -> pd.DataFrame:
        """Draw trials, in order, for a feedback network that is this far (0 to 1) in training."""
        return self.training_schedule(rng).sample(frac=1, random_state=rng)

    def prepare(self, table: pd.DataFrame, *, any_range: bool = False) -> pd.DataFrame:
        """Return a trial table checked against this task, sorted, and with its derived columns.

        `any_range` lets values outside `column_ranges` through, so that stored trials can always
        be opened, to be replaced or withdrawn.
        """
        if isinstance(table, pd.DataFrame):
            table = table.assign(**self._checked_stimuli(table))
        table = check_table(table, self.choices)
        table = with_flagged_practice(table, (*self.conditions, *self.stimulus_columns))
        if self.withheld is not None and "choice" in table:
            table["choice"] = table["choice"].fillna(self.withheld)
            if "response_time" in table:  # programs write 0 or the deadline
                is_pressed = table["choice"] != self.withheld
                table["response_time"] = table["response_time"].where(is_pressed)
            if has_blanks_for_withheld(table, self.withheld) and self._always_has_an_answer():
                table["answer"] = table["answer"].fillna(self.withheld)
        if self.responses:
            table = self._with_checked_responses(table)
        if not any_range:
            check_ranges(table, self.column_ranges)
        return in_reading_order(self._with_derived(table))

    def as_trials(self, table: pd.DataFrame) -> Trials:
        """Return a prepared table as models read it."""
        return Trials(Trials.from_table(table).columns, self.choices, self.responses)

    def _always_has_an_answer(self) -> bool:
        if not self.has_display:
            return False
        example = self.schedule(np.random.default_rng(0), session=1, cell=0)
        return "answer" in example and not example["answer"].hasnans

    def _with_checked_responses(self, table: pd.DataFrame) -> pd.DataFrame:
        for name, kind in self.responses.items():
            if not isinstance(kind, Response) or name in ("choice", "time") or "+" in name:
                raise YokedError(
                    f"responses of '{self.name}' must give each a column of its own and a kind, "
                    'as in {"confidence": yk.Rating(5)}.'
                )
        for name, kind in self.responses.items():
            if name in table:
                table[name] = kind.checked(table, name)
            if (time := self.time_columns[name]) in table:
                table[time] = as_numbers(table, time).astype(float)
                refuse_rows(table, time, table[time] < 0, "a time cannot be negative")
        if not self.choices:
            table = table.drop(columns="choice", errors="ignore")
            if (first := next(iter(self.responses))) in table:
                table[ANSWERED] = self.responses[first].is_answered(table[first])
        table.attrs["responses"] = dict(self.responses)
        return table

    def _with_derived(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the derived columns, each session's by the design that it had."""
        if DESIGN_COLUMN not in table:
            return table.assign(**self.derive(table))
        parts = []
        for values, rows in table.groupby(table[DESIGN_COLUMN].fillna("{}")):
            own = variant(self, json.loads(str(values)), f"Column '{DESIGN_COLUMN}'")
            parts.append(rows.assign(**own.derive(rows)))
        derived = pd.concat(parts).sort_index()
        derived.attrs = table.attrs
        return derived

    def _checked_stimuli(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the stimulus columns that had to be turned into numbers."""
        given = {name: table[name] for name in self.stimulus_columns if name in table}
        numbers = {name: as_numbers(table, name) for name in given}
        for name, values in numbers.items():
            if not values.hasnans:
                continue
            # Some sessions of a study may lack a column altogether, as imported ones often do.
            sessions = [table[key] for key in SESSION_KEY if key in table] or np.zeros(len(table))
            is_gap = values.isna()
            if not is_gap.all():
                is_gap &= ~is_gap.groupby(sessions, dropna=False).transform("all")
            refuse_rows(table, name, is_gap, "every trial needs its stimulus")
        return {name: v for name, v in numbers.items() if v.dtype != given[name].dtype}


def possible_choices(task: Task) -> list[str | None]:
    """Return every way that a trial can end. None is no response, unless that is a choice."""
    return [*task.choices] if task.withheld else [*task.choices, None]


def rests_of(task: Task, blocks: Sequence[int]) -> dict[int | None, list[Event]]:
    """Return the events of each rest that a session with these blocks has."""
    rests = {block: task.rest_before(block) for block in (*blocks, None)}
    for events in rests.values():
        if not isinstance(events, Sequence) or not all(isinstance(x, Event) for x in events):
            raise YokedError(f"rest_before of '{task.name}' must return a list of Events, or [].")
        if any(event.opens_response or event.locks_eeg for event in events):
            raise YokedError(f"A rest of '{task.name}' cannot open a response or lock EEG.")
    return {block: list(events) for block, events in rests.items() if events}


def response_code(task: Task, name: str, value: Any) -> int:
    """Return the trigger code of a response. Each one's codes follow those of the one before."""
    kinds = task.all_responses
    n_before = sum(kinds[each].n_codes for each in list(kinds)[: list(kinds).index(name)])
    return RESPONSE_CODES[n_before + kinds[name].code_index(value)]


def response_times(task: Task, trial: Trial) -> dict[str | bool, float]:
    """Return the times of a trial's responses, for `event_onsets`."""
    columns: dict[str | bool, str] = {True: "response_time"}
    columns.update(task.time_columns.items())
    return {name: recorded(trial, column, np.nan) for name, column in columns.items()}


def verdict(trial: Trial, choice: str | None) -> Text:
    """Return the usual feedback: correct, wrong or too late."""
    if choice is None:
        return Text("Too late")
    return Text("Correct" if choice == trial["answer"] else "Wrong")


def require_display(task: Task, purpose: str) -> None:
    """Refuse something that needs to know what a trial shows, where that is not known."""
    if not task.has_display:
        raise YokedError(
            f"{purpose} needs a display, and a study that was made from a table has none. Make a "
            "study of a task, with yoked init DIR --task NAME, and import the table there."
        )


def require_design(task: Task, rules: Mapping[str, object]) -> None:
    """Refuse a design for the first rule that does not hold; for a task's ``__post_init__``."""
    for rule, holds in rules.items():
        if not holds:
            raise YokedError(f"In the design of '{task.name}', {rule}.")
