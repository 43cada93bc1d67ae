"""What a comparison shows, in sentences that name a model's failure only where it is clear."""

from collections.abc import Iterator, Mapping

import pandas as pd

from yoked.analysis.behaviour.measure import ALL, Measure
from yoked.analysis.comparison.compare import Comparison
from yoked.analysis.comparison.figures import headline_number
from yoked.core.labels import column_label
from yoked.report.page import Finding, Priority
from yoked.report.prose import in_a_sentence
from yoked.report.wording import counted, in_words
from yoked.stats.group_tests import holm

_LEVEL = 0.05
_SMALLEST_MISS = 0.02
"""Of a weight, a bin's share, or a time in seconds.

In a large study even the true model differs a little, since its parameters are estimates.
"""
_CHECKS = {
    "history": "the pull of earlier trials",
    "kernel": "the weights of samples",
    "response_time": "response times",
}


def findings(comparison: Comparison, who: str) -> list[Finding]:
    """Say where the twins match the participants, and where they do not."""
    return [
        *(
            _headline(comparison, measure, rows, who)
            for measure, rows in comparison.headlines()
            if len(rows) > 1
        ),
        *_other_failures(comparison, who),
        *_one_step_ahead(comparison),
        *_left_out(comparison),
    ]


def _clear_misses(cells: pd.DataFrame, smallest: Mapping[str, float]) -> pd.DataFrame:
    """Return the models' cells that differ from the people by enough, corrected for them all."""
    cells = cells.dropna(subset="difference_low")
    p = holm(cells["p"].fillna(0))  # a difference that is the same for everybody has no t
    limits = [smallest.get(name, _SMALLEST_MISS) for name in cells["measure"]]
    is_large = (cells["difference"].abs() >= limits) & (cells["difference"] != 0)
    return cells[(p < _LEVEL) & is_large]


def _headline(comparison: Comparison, measure: Measure, rows: pd.DataFrame, who: str) -> Finding:
    rows = rows.set_index("source", drop=False)
    twins = rows.drop(comparison.reference)
    sizes = rows["mean"].map(lambda mean: headline_number(measure, mean))
    if measure.name == "effect":
        unit = measure.difference_unit.removeprefix("percentage ")
        target = f"an effect of {sizes.iloc[0]} {unit}".strip()
    else:
        article = "an" if measure.noun[0] in "aeiou" else "a"
        target = f"{article} {measure.noun} of {measure.spelled(rows['mean'].iloc[0])}"
    missed = twins.index.isin(_clear_misses(twins, {measure.name: measure.smallest_miss}).index)
    is_tested = twins["difference_low"].notna()
    verdicts = {
        "{} clearly differed": missed,
        "{} did not clearly differ": is_tested & ~missed,
        "{} could not be tested": ~is_tested,
    }
    parts = [
        words.format(in_words(f"{name} ({sizes[name]})" for name in twins.index[applies]))
        for words, applies in verdicts.items()
        if applies.any()
    ]
    seen = "choices" if measure.column == "choice" else "responses"
    cautions = [f"A fitted twin has seen these {seen}, so a match counts for less than a miss."]
    if absent := comparison.left_out().get(measure.column):
        cautions.append(f"Left out, with no '{measure.column}' to measure: {in_words(absent)}.")
    if not is_tested.all():
        cautions.append("A test needs at least two participants.")
    if fewer := list(twins.index[twins["n_participants"] < rows["n_participants"].iloc[0]]):
        cautions.append(f"Not everybody has a twin of {in_words(fewer)}.")
    if helped := [name for name in twins.index if name in comparison.one_step_ahead]:
        cautions.append(f"The participant's own history was given to {in_words(helped)}.")
    return Finding(
        f"Beside {target} in {who}, {'; '.join(parts)}.",
        " ".join(cautions),
        Priority.COMPARISON,
    )


def _other_failures(comparison: Comparison, who: str) -> Iterator[Finding]:
    table, responses = comparison.table, comparison.responses
    checks = {x.name: f"the {x.noun} by condition" for x in responses.measures if x.is_tested}
    is_by_condition = table["measure"].isin(checks) & (table["condition"] != ALL)
    profiles = {x.name: f"the distribution of {x.noun}" for x in responses.distributions} | _CHECKS
    checks |= profiles
    cells = table[is_by_condition | table["measure"].isin(profiles)]
    cells = cells.dropna(subset="difference_low")
    if cells.empty:
        return
    smallest = {each.name: each.smallest_miss for each in responses.measures}
    misses = _clear_misses(_confirmed(cells, table), smallest)
    if misses.empty:
        checked = [words for measure, words in checks.items() if measure in set(cells["measure"])]
        n = counted(cells["n_participants"].max(), "participant")
        yield Finding(
            f"No model was found to differ, on average, from the {who} in "
            f"{_joined(checked, 'or')}.",
            f"That does not show that they match: with {n} and a correction for "
            f"{counted(len(cells), 'test')}, even a large difference can be missed.",
            Priority.DETAIL,
        )
        return
    failures = [
        f"{checks[str(measure)]} ({in_words(rows['source'].unique())})"
        for measure, rows in misses.groupby("measure")
    ]
    caution = "This says where a model fails on average, and not why; those not named may fail too."
    if "response_time" in set(misses["measure"]):
        caution += " Times count even for a model that was not fitted to them."
    yield Finding(
        f"Twins clearly differed from the {who} in {_joined(failures, 'and')}.",
        caution,
        Priority.RESULT,
    )


def _joined(places: list[str], word: str) -> str:
    *others, last = places
    return f"{', in '.join(others)} {word} in {last}" if others else last


def _confirmed(cells: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Count a difference in `history` only as far as `raw_history`, which is unbiased, shows it."""
    key = ["source", "measure", "level", "x"]
    raw = table[table["measure"] == "raw_history"].assign(measure="history")
    both = cells.merge(raw[[*key, "difference", "p"]], "left", key, suffixes=("", "_raw"))
    limit = both["difference_raw"].fillna(both["difference"])
    shared = both["difference"].clip(limit.clip(upper=0), limit.clip(lower=0))
    return both.assign(difference=shared, p=both[["p", "p_raw"]].max(axis=1))


def _left_out(comparison: Comparison) -> Iterator[Finding]:
    for column, models in comparison.left_out().items():
        label = in_a_sentence(column_label(comparison.task, column))
        yield Finding(
            f"The measures of {label} leave out {in_words(models)}, whose twins have none of "
            "their own.",
            priority=Priority.DETAIL,
        )


def _one_step_ahead(comparison: Comparison) -> Iterator[Finding]:
    read = comparison.one_step_ahead
    for columns in dict.fromkeys(read.values()):
        models = in_words(model for model in read if read[model] == columns)
        yield Finding(
            f"Each twin of {models} reads {columns}, which yoked cannot work out for its own "
            "choices, so it was scored one step ahead: each trial from the participant's history.",
            "It might do better or worse if it were left to itself.",
            Priority.DETAIL,
        )
