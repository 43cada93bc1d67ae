"""``yoked init --from``: a study of existing data, whose task is read off the table."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.labels import level_labels
from yoked.core.table import KEY, RESPONSE_COLUMNS
from yoked.core.table_task import Table
from yoked.core.task import Task
from yoked.core.variants import design_values
from yoked.eeg.io.formats import is_recording_file
from yoked.study.creation import make_study, refuse_a_study
from yoked.study.folder import Study
from yoked.study.importing.account import Account
from yoked.study.importing.columns import Vocabulary, match_columns
from yoked.study.importing.description import described
from yoked.study.importing.identity import names_somebody
from yoked.study.importing.recipe import Recipe
from yoked.study.importing.samples import read_samples, with_samples
from yoked.study.importing.trials import Imported, import_files
from yoked.support.errors import YokedError
from yoked.support.files import remove
from yoked.support.names import listed
from yoked.support.progress import console
from yoked.support.readers.cells import read_cells
from yoked.support.settings import validate
from yoked.support.tsv import unguarded

_MEANINGS = ("map", "where", "values", "units", "keep", "number_trials")


def init_from(
    folder: str | os.PathLike[str],
    table: str | os.PathLike[str],
    *,
    seed: int | None = None,
    design: Mapping[str, Any] | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    **options: Any,
) -> Study:
    """Make a study of existing data, whose task has no display, and import the table.

    It prints how the columns were read.

    Parameters
    ----------
    folder, seed
        As for `init`.
    table
        A file with a row for each trial, or with counts by level. Every column is kept.
    design
        What is not to be read off the table: ``{"axis": "speed", "conditions": ["side"]}``.
    settings
        Other settings, by table: ``{"fit": {"models": ["psychometric"]}}``.
    **options
        Those of `import_files`, such as `map`, `where` and `samples`.
    """
    study, imported = import_as_study(
        Path(folder), Path(table), seed, design or {}, settings or {}, options
    )
    for note in imported.notes:
        console.print(f"- {note}")
    return study


def import_as_study(
    root: Path,
    path: Path,
    seed: int | None,
    design: Mapping[str, Any],
    settings: Mapping[str, Mapping[str, Any]],
    options: Mapping[str, Any],
) -> tuple[Study, Imported]:
    """Do as `init_from`, and give the account of the import too."""
    refuse_a_study(root)
    if not path.is_file() or is_recording_file(path):
        raise YokedError(f"There is no table {path}. Name one file; yoked import adds more.")
    recipe = Recipe.of(**{name: options[name] for name in _MEANINGS if name in options})
    vocabulary, encoding = Vocabulary.of_table(None), options.get("encoding")
    expected = vocabulary.expected(recipe)
    cells = unguarded(
        read_cells(path, expected=expected, sheet=options.get("sheet"), encoding=encoding)
    )
    cells.attrs, found, notes = {}, {}, []
    try:
        matches = match_columns(cells, vocabulary, recipe)
        if options.get("samples") is not None:
            samples = read_samples(Path(options["samples"]), expected, encoding)
            cells, names = with_samples(cells, samples, matches, (), Account())
            found["sample_columns"] = tuple(names)
        task = described(cells, recipe, found)
    except YokedError as error:
        raise YokedError(f"{path}: {error}") from error
    task = validate(Table, design_values(task) | dict(design), "design")
    is_named = "participant" in matches or names_somebody(matches, path.stem)
    if not is_named and options.get("participant") is None:
        options = {**options, "participant": "1"}
        notes.append("no column names a participant, so these are the trials of one, called 1")
    tables = {"networks": {"n_networks": 0}, **settings}
    with _undone_on_failure(root):
        imported = import_files(make_study(root, task, seed, tables), path, **options)
        task.require_own_columns(list(imported.trials))
        study = Study.open(root)
    hints = _hints(study.task, imported.trials)
    return study, replace(imported, notes=[*notes, *imported.notes, *_reading(task), *hints])


def _reading(task: Table) -> Iterator[str]:
    """Say what was read off the table, since that is what a user has to check."""
    if task.choices:
        yield f"the choices are {listed(task.choices)}"
    if task.withheld:
        yield f"a trial with no response counts as {listed([task.withheld])}"
    yield from (f"{name} is a rating from 1 to {n}" for name, n in task.ratings.items())
    yield from (f"{name} is a number from {a:g} to {b:g}" for name, (a, b) in task.reports.items())
    yield from (f"{name} is on a circle of {n:g} degrees" for name, n in task.angles.items())
    if task.axis:
        yield f"psychometric curves run along {listed([task.axis])}"
    if task.conditions:
        yield f"behaviour is broken down by {listed(task.conditions)}"
    if task.outcomes:
        yield f"taken to follow from the responses: {listed(task.outcomes)}"


def _hints(task: Task, trials: pd.DataFrame) -> Iterator[str]:
    """Point to what a table seems to hold, but does not say plainly enough to be read so."""
    again = "make the study again with --map"
    others = trials.drop(columns=[*KEY, "block", *RESPONSE_COLUMNS], errors="ignore")
    if task.choices and "answer" not in trials:
        for name, column in others.drop(columns=list(getattr(task, "outcomes", ()))).items():
            if set(level_labels(column.drop_duplicates()).dropna()) == set(task.choices):
                yield f"there is no accuracy. If {name} is the right choice, {again} answer={name}"
                break
    if "response_time" not in trials:
        for name in others.filter(regex=r"(^|[_.])rt([_.]|$)").columns[:1]:
            yield f"there are no times. If {name} holds them, {again} response_time={name}"
    if "q-learning" in task.observers and "block" in trials and trials["block"].nunique() > 1:
        yield (
            "q-learning carries its values from block to block. If each block has new options, "
            'write q-learning.by = "block" under [fit.options] in study.toml'
        )


@contextmanager
def _undone_on_failure(root: Path) -> Iterator[None]:
    """Leave the folder as it was found, unless the block ends well."""
    absent = [folder for folder in (root, *root.parents) if not folder.exists()]

    def entries() -> set[Path]:
        return {*root.glob("*"), *root.glob("data/*"), *root.glob("forms/*")}

    before = entries()
    try:
        yield
    except BaseException:
        for path in entries() - before:
            remove(path)
        for folder in absent:
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        raise
