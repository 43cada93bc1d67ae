"""Whether the tests that a task declares can be run on the trials that it draws."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.contracts.promises import located, require
from yoked.core.schedule import draw_schedule
from yoked.core.task import Contrast, Task
from yoked.support.names import unknown_name

MOST_LEVELS = 12
"""A column with more values than this is not guessed to be a condition."""
MOST_DECLARED_LEVELS = 20
"""A column with more is a continuous quantity, even if a task calls it a condition."""
_N_PEOPLE = 4
_WITHIN_ONLY = (
    "a task's own tests are within participants. Remove it, and name the groups under [groups] in "
    "study.toml."
)


def check_analyses(task: Task) -> None:
    """End a check unless each declared column exists, and each contrast and ANOVA has its cells."""
    people = [_main_trials(task, number) for number in range(max(task.n_cells, _N_PEOPLE))]
    axes = [each.column for each in (task.prior, task.psychometric) if each]
    for name in (*task.stimulus_columns, *task.conditions, *axes):
        _levels(people, name)
    contrasts = {"contrast": task.contrast, "eeg_contrast": task.eeg_contrast}
    contrasts |= {f"further_contrasts['{k}']": v for k, v in task.further_contrasts.items()}
    for name, contrast in contrasts.items():
        if contrast is not None:
            with located(name):
                _check_contrast(people, contrast)
                require(
                    contrast.measure in (None, task.contrast and task.contrast.measure),
                    "Only the planned test, contrast, names a measure. Leave it out here.",
                )
    require(
        all(isinstance(each, Mapping) for each in task.anovas),
        'anovas must be a tuple of dicts, with a comma after a single one: ({"cue": ()},).',
    )
    for factors in task.anovas:
        with located(f"The ANOVA of {' x '.join(factors)}"):
            _check_anova(people, factors)


def _main_trials(task: Task, number: int) -> pd.DataFrame:
    """Return all that one person is scored on, with made-up responses for `derive` to read."""
    sessions = (
        draw_schedule(
            task, seed=number, participant="check", session=session, cell=number % task.n_cells
        )
        for session in range(1, task.n_sessions + 1)
    )
    table, rng = pd.concat(sessions, ignore_index=True), np.random.default_rng(number)
    made_up = {name: rng.choice(x.examples, len(table)) for name, x in task.all_responses.items()}
    times = {name: rng.uniform(0.2, 1.5, len(table)) for name in task.time_columns.values()}
    table = task.prepare(table.assign(**made_up, **times), any_range=True)
    main = table[table["phase"] == "main"]
    require(len(main), "The schedule has no trial of the main phase.")
    return main


def _levels(people: Sequence[pd.DataFrame], column: str, wanted: Sequence[Any] = ()) -> list[Any]:
    """Return the levels that are wanted, or else all that occur."""
    if not any(column in each for each in people):
        raise unknown_name("column of the schedule", column, people[0].columns)
    columns = (each[column].dropna().tolist() for each in people if column in each)
    present = list(dict.fromkeys(itertools.chain(*columns)))
    for level in wanted:
        require(
            level in present,
            f"No trial of the main phase has {column} = {level!r} in this design. It has "
            f"{', '.join(map(repr, present[:MOST_LEVELS]))}.",
        )
    return list(wanted) or present


def _cells(person: pd.DataFrame, columns: Sequence[str]) -> set[tuple[Any, ...]]:
    return set(person.reindex(columns=columns).itertuples(index=False, name=None))


def _require_within(people: Sequence[pd.DataFrame], column: str, levels: Sequence[Any]) -> None:
    require(
        any({(level,) for level in levels} <= _cells(each, [column]) for each in people),
        f"Nobody gets all of {column} = {', '.join(map(repr, levels))}, and {_WITHIN_ONLY}",
    )


def _check_contrast(people: Sequence[pd.DataFrame], contrast: Contrast) -> None:
    require(isinstance(contrast, Contrast), "It must be a Contrast(column, level, versus).")
    require(contrast.level != contrast.versus, "It compares a level with itself.")
    levels = _levels(people, contrast.column, (contrast.level, contrast.versus))
    _require_within(people, contrast.column, levels)


def _check_anova(people: Sequence[pd.DataFrame], factors: Mapping[str, Sequence[Any]]) -> None:
    levels = {name: _levels(people, name, wanted) for name, wanted in factors.items()}
    # The analysis leaves out a factor that the design holds constant.
    levels = {name: found for name, found in levels.items() if len(found) > 1}
    require(levels, "None of its factors has two levels.")
    for name, found in levels.items():
        n_values = len(_levels(people, name))
        require(
            n_values <= MOST_DECLARED_LEVELS,
            f"{name} has {n_values} values, and a factor can have {MOST_DECLARED_LEVELS}. Group "
            "them in a column of their own.",
        )
        _require_within(people, name, found)
    grid = list(itertools.product(*levels.values()))
    filled = (_cells(each, list(levels)) for each in people)
    if empty := min(([cell for cell in grid if cell not in own] for own in filled), key=len):
        cell = " and ".join(f"{k} = {v!r}" for k, v in zip(levels, empty[0], strict=True))
        require(False, f"No trial has {cell}. List only levels that are fully crossed.")
