"""What a file says of its own task, for a study that is made from it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from yoked.core.counts import Counts
from yoked.core.table_choices import meant_gaps
from yoked.core.table_description import RESPONSES, describe
from yoked.core.table_reading import require_responses, with_presses
from yoked.core.table_task import Table
from yoked.study.importing.account import Account
from yoked.study.importing.columns import Vocabulary, column_of, match_columns
from yoked.study.importing.recipe import Recipe
from yoked.study.importing.selection import selected
from yoked.study.importing.units import unit_name
from yoked.support.errors import YokedError
from yoked.support.names import column_key
from yoked.support.readers import values


def described(cells: pd.DataFrame, recipe: Recipe, design: Mapping[str, Any]) -> Table:
    """Return the task of a file's cells. Importing them is what checks every value."""
    matches = match_columns(cells, Vocabulary.of_table(None), recipe)
    cells = selected(cells, recipe.where, matches, Account())
    table = pd.DataFrame({ours: column_of(cells, theirs) for ours, theirs in matches.items()})
    table = with_presses(table, recipe.map)
    responses = [name for name in RESPONSES if name in table]
    counts = None if responses else Counts.among(table.columns)
    require_responses(table.columns, counts)
    renames = recipe.renames(table.columns, next(iter(responses), "choice"))
    for name in table:
        column = values.list_item(table[name], 0) if name in responses else table[name]
        table[name] = values.renamed(column, renames.get(name, {}))
    labels = []
    if {"choice", "response_time"} <= set(table):
        labels = meant_gaps(table["choice"], values.sortable(table["response_time"]))
    for name in table:
        is_of_choices = name in ("choice", "answer")
        table[name] = values.with_gaps(table[name], labels=labels if is_of_choices else ())
    if responses:
        table = table[table[responses[0]].notna()]
    if table.empty:
        raise YokedError(f"No row holds a response under '{matches[responses[0]]}'.")
    numeric = table.columns.difference(["participant", "choice", "answer"])
    mark = values.decimal_mark(table[name] for name in numeric)
    for name in numeric:
        with suppress(YokedError):  # then it holds labels
            table[name] = values.to_numbers(table[name], files_mark=mark)
    units = {column_key(name): unit_name(unit) for name, unit in recipe.units.items()}
    if units.get("report_deg") == "rad" and "report_deg" in table:
        design = {"angles": {"report_deg": 360.0}, **design}
    return describe(table, counts=counts, **design)
