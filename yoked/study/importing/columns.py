"""Which of a file's columns is which of the study's."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from yoked.core import table_reading
from yoked.core.model import predicted_responses
from yoked.core.outcomes import blank_outcome
from yoked.core.ranges import Range
from yoked.core.schedule import draw_schedule
from yoked.core.table import ANSWERED, KEY, PHASES, RESERVED_COLUMNS, RESPONSE_COLUMNS
from yoked.core.table_description import RESPONSES
from yoked.core.task import Task
from yoked.core.variants import DESIGN_COLUMN
from yoked.study.folder import Study
from yoked.study.importing.recipe import Recipe
from yoked.study.observers import study_observers
from yoked.support.errors import YokedError
from yoked.support.names import column_key, plain, shown, unknown_name
from yoked.support.readers.cells import MAX_COLUMNS
from yoked.support.readers.values import list_item

USUAL_NAMES = {
    "participant": ("participant_id", "subject", "subject_id"),
    "response_time": ("rt",),
}
_RESERVED_NUMBERS = {
    "response_time": False,
    "onset_s": False,
    "repeat_of": False,
    "dropped_frames": True,
    "run": True,
}
_FULL_TURN_RAD = 2 * math.pi
_LIST_ITEM = re.compile(r"(.+)\[(\d+)\]")


@dataclass(frozen=True)
class Vocabulary:
    """The columns that a study knows."""

    numbers: dict[str, bool]
    """Numeric columns, each with whether the task holds whole numbers in it."""
    labels: dict[str, tuple[str, ...]]
    """Text columns, each with the labels that the task gives it."""
    names: tuple[str, ...]
    """All of them, in a table's order. One that is in neither of the above may hold either."""
    scheduled: tuple[str, ...]
    """The task's own, which every trial has."""
    derived: tuple[str, ...]
    """Those that the task works out from others."""
    required: dict[str, tuple[str, ...]]
    """Those that each of the study's observers needs."""
    ranges: dict[str, Range]
    """What numeric columns and responses can hold."""
    angles: tuple[str, ...]
    """Reports on a circle, with the columns that the task sets round it."""
    usual_names: dict[str, tuple[str, ...]]
    """What files often call a column."""
    is_open: bool = False
    """Whether every other column is kept too, and `--map` can give it any name."""

    @classmethod
    def of_table(cls, task: Task | None) -> "Vocabulary":
        """Know only the responses: those of a task with no display, or else all that could be."""
        labels = {"phase": PHASES, "excluded": ()}
        numbers = dict.fromkeys(["session", "trial"], True) | {"response_time": False}
        names = [*KEY, "block", "answer", *(() if task else RESPONSES)]
        usual, ranges = dict(table_reading.USUAL_NAMES), {}
        angles = _angles(task, pd.DataFrame()) if task else ()
        if task:
            if task.choices:
                labels |= dict.fromkeys(["answer", "choice"], task.choices)
            else:
                del usual["choice"]
                names.remove("answer")
            numbers |= dict.fromkeys([*task.responses, *task.time_columns.values()], False)
            numbers |= dict.fromkeys(task.sample_columns, False)
            numbers |= {kind.target: False for kind in task.responses.values() if kind.target}
            usual |= {c: (f"{r}_rt",) for r, c in task.time_columns.items() if c not in usual}
            ranges = dict.fromkeys(angles, Range(unit="deg")) | _limits(task)
        known = tuple(dict.fromkeys([*names, *labels, *numbers]))
        return cls(numbers, labels, known, (), (), {}, ranges, angles, usual, is_open=True)

    @classmethod
    def of(cls, study: Study) -> "Vocabulary":
        """Learn the columns from a schedule of the study's task, and from its observers."""
        if not (task := study.task).has_display:
            return cls.of_table(task)
        sessions = range(1, task.n_sessions + 1)
        drawn = pd.concat(draw_schedule(task, seed=0, participant="", session=s) for s in sessions)
        drawn = drawn.drop(columns=ANSWERED if not task.choices else [], errors="ignore")
        numeric = drawn.select_dtypes("number").dtypes
        numbers = {str(name): kind.kind == "i" for name, kind in numeric.items()}
        labels = {
            str(name): tuple(column.dropna().unique())
            for name, column in drawn.select_dtypes("str").items()
        }
        labels |= {"answer": task.choices} if "answer" in drawn else {}
        for name, kind in task.all_responses.items():
            if kind.missing == "":
                labels[name] = tuple(kind.examples)
            else:
                numbers[name] = False
        for name, blank in blank_outcome(task).items():
            if blank == "":
                labels[name] = ()
            else:
                numbers[name] = False
        labels |= {"phase": PHASES, "excluded": ()}
        numbers |= {name: False for name in task.column_ranges if name not in numbers}
        further_times = {c: name for name, c in task.time_columns.items() if c != "response_time"}
        numbers |= dict.fromkeys(further_times, False)
        local = [name for o in study.catalog.local_observers.values() for name in o.requires]
        names = dict.fromkeys([*drawn, *labels, *numbers, *_RESERVED_NUMBERS, *local])
        ours = (*KEY, "block", *RESPONSE_COLUMNS, *RESERVED_COLUMNS, *_RESERVED_NUMBERS)
        required = {
            each.name: (
                *each.unwrapped.requires,
                *(r for r in predicted_responses(each) if r in task.responses),
            )
            for each in study_observers(study)
        }
        limits = _limits(task)
        angles = _angles(task, drawn)
        ranges = dict.fromkeys(angles, Range(unit="deg")) | limits | dict(task.column_ranges)
        return cls(
            numbers | _RESERVED_NUMBERS,
            labels,
            tuple(names),
            scheduled=tuple(n for n in drawn if n not in ours and drawn[n].notna().all()),
            derived=tuple(task.derive(drawn.reset_index(drop=True))),
            required=required,
            ranges=ranges,
            angles=angles,
            usual_names=USUAL_NAMES | {c: (f"{name}_rt",) for c, name in further_times.items()},
        )

    def expected(self, recipe: Recipe, further: Iterable[str] = ()) -> set[str]:
        """Return the names by which a file's header is known."""
        usual = [name for names in self.usual_names.values() for name in names]
        names = [*self.names, *usual, *recipe.map.values(), *recipe.where, *further]
        return {column_key(name) for name in names if name}


def _limits(task: Task) -> dict[str, Range]:
    return {name: kind.limits for name, kind in task.responses.items() if kind.limits}


def _angles(task: Task, drawn: pd.DataFrame) -> tuple[str, ...]:
    reports = {name: task.responses[name] for name, r in _limits(task).items() if r.unit == "deg"}
    if not reports:
        return ()
    targets = [kind.target for kind in reports.values() if kind.target]
    largest = drawn.filter(regex="_deg$").select_dtypes("number").abs().max()
    return tuple(dict.fromkeys([*reports, *targets, *largest.index[largest > 4 * _FULL_TURN_RAD]]))


def match_columns(cells: pd.DataFrame, vocabulary: Vocabulary, recipe: Recipe) -> dict[str, str]:
    """Return, for each of the study's columns that the file has, the file's name for it."""
    ours_by_key = {column_key(name): name for name in vocabulary.names}
    mapped = {}
    for ours, theirs in recipe.map.items():
        if vocabulary.is_open:
            ours_by_key.setdefault(column_key(ours), column_key(ours))
        if column_key(ours) not in ours_by_key:
            error = unknown_name("column", ours, vocabulary.names)
            raise YokedError(f"--map takes ours=theirs. {error}")
        mapped[ours_by_key[column_key(ours)]] = theirs and their_name(cells, theirs)
    free = [name for name in cells if name not in mapped.values()]
    matches = {ours: key for ours in vocabulary.names if (key := their_name(cells, ours)) in free}
    for ours, usual in vocabulary.usual_names.items():
        if ours not in matches and (found := table_reading.usual_name(ours, usual, free)):
            matches[ours] = found
    matches |= mapped
    keys = (key for key in map(column_key, recipe.keep) if key not in ours_by_key)
    kept = {key: their_name(cells, key) for key in keys}
    if vocabulary.is_open:
        read = {*matches, *matches.values()}
        kept |= {name: name for name in cells if name not in read and name != ANSWERED}
        kept |= {ours: theirs for ours, theirs in mapped.items() if theirs}
    if DESIGN_COLUMN in kept:
        raise YokedError(f"'{DESIGN_COLUMN}' is a name of yoked's own, so it cannot be kept.")
    # A column that is mapped to no name is not read.
    return {ours: matches[ours] for ours in vocabulary.names if matches.get(ours)} | kept


def their_name(cells: pd.DataFrame, name: str) -> str:
    """Return the file's key for a name: ``tone_1_(hz)``, say, for ``tone_1_hz``."""
    if (key := column_key(name)) in cells:
        return key
    alike = {theirs for theirs in cells if _words(theirs) == _words(key)}
    return alike.pop() if len(alike) == 1 else key


def column_of(cells: pd.DataFrame, theirs: str) -> pd.Series:
    """Return a file's column or, for a name like ``tones[0]``, one item of its lists."""
    if theirs not in cells and (item := _LIST_ITEM.fullmatch(theirs)):
        return list_item(column_of(cells, item[1]), int(item[2]))
    if theirs not in cells:
        raise unknown_name("column", theirs, cells.columns)
    copies = cells[[theirs]]
    if not copies.eq(copies.iloc[:, 0], axis="index").all(axis=None):
        raise YokedError(f"Two different columns are called '{shown(theirs)}'. Rename one of them.")
    return copies.iloc[:, 0]


def refuse_unmapped(ours: str, pattern: str, unused: Collection[str], otherwise: str) -> None:
    """Refuse to make up a key column while the file seems to have it under another name."""
    for theirs in map(shown, unused):
        if re.search(pattern, theirs):
            raise YokedError(
                f"There is no column '{ours}'. Did you mean '{theirs}'? If so, add "
                f"--map {ours}={theirs}. If not, add {otherwise}."
            )


@lru_cache(2 * MAX_COLUMNS)
def _words(key: str) -> list[str]:
    return re.findall(r"[^_()\[\] ]+", plain(key))
