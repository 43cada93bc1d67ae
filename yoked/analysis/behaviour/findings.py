"""What behaviour shows, in sentences that claim a difference only where its test does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.measure import Measure
from yoked.analysis.behaviour.scores import PLANNED
from yoked.analysis.behaviour.statistics import Behaviour, is_planned
from yoked.analysis.behaviour.task_measures import RESPONSE_TIME, main_measure, planned_measure
from yoked.core.guards import overrides
from yoked.core.labels import capitalised, column_label, level_label, sides_of
from yoked.core.table import is_included, is_scored
from yoked.core.task import Task
from yoked.report.page import Finding, Priority
from yoked.report.wording import FOLLOWS_TIME, counted, in_words, p_value, with_interval
from yoked.stats.group_tests import holm, paired_test
from yoked.stats.intervals import mean_interval

_ALPHA = 0.05
_MOST_LEADING = 2
_NO_PROOF = "That is no proof of no effect: any within the interval remains possible."
_NO_TEST = "There is no test, which needs two or more participants who differ."


class _Words(NamedTuple):
    """How a sentence gives a difference in some measure."""

    noun: str
    unit: str
    scale: int
    decimals: int = 1
    ways: tuple[str, str] = ("higher", "lower")


def findings(
    task: Task, behaviour: Behaviour, trials: pd.DataFrame, *, simulated: bool
) -> list[Finding]:
    """Say who answered what and how well, and what the tests found."""
    headlines = [each for each in behaviour.responses.measures if each.is_headline]
    return [
        _overall(task, behaviour.participants, trials, simulated=simulated),
        *_hits(task, trials),
        *_planned(task, behaviour),
        *(
            _right_and_wrong(each, behaviour) if each.sides else _mean(each, behaviour.participants)
            for each in headlines
        ),
        *_by_condition(task, behaviour),
    ]


def _overall(
    task: Task, participants: pd.DataFrame, trials: pd.DataFrame, *, simulated: bool
) -> Finding:
    n, n_answered = len(participants), int(participants["n_trials"].sum())
    who = counted(n, "simulated participant") if simulated else counted(n, "person", "people")
    answered = f"{who} answered {counted(n_answered, 'trial')}"
    caution = "Only included trials of the main phase count"
    if (n_unanswered := int(is_included(trials).sum()) - n_answered) > 0:
        caution += f", less {n_unanswered:,} with no response"
    if "accuracy" in participants and overrides(task, "next_trial"):
        caution += ". The task adapted to the responses, so accuracy may be set by its rule"
    if "accuracy" not in participants:
        text = f"{answered}."
    elif (accuracy := mean_interval(participants["accuracy"])).n:
        text = f"{answered}, with an accuracy of {with_interval(accuracy, '%', scale=100)}."
    else:
        text = f"{answered}. The right answers are not known, so accuracy is not either."
    if simulated and "source" in trials and trials["source"].nunique() > 1:
        sources = trials.groupby("source")["participant"].nunique()
        kinds = in_words(f"{n} {source}" for source, n in sources.items())
        caution += f". Several kinds of simulated participant are pooled: {kinds}"
    return Finding(text, f"{caution}.")


def _hits(task: Task, trials: pd.DataFrame) -> Iterator[Finding]:
    """Give both rates of a go/no-go task, where never or always pressing can score well."""
    if task.withheld is None or len(task.choices) != 2 or "answer" not in trials:
        return
    scored = trials[is_scored(trials)].dropna(subset="answer")
    is_pressed, is_target = (scored[name] != task.withheld for name in ("choice", "answer"))
    hits, false_alarms = (
        mean_interval(is_pressed[among].groupby(scored["participant"]).mean())
        for among in (is_target, ~is_target)
    )
    if hits.n and false_alarms.n:
        share = is_target.mean()
        habit = "Always" if share > 0.5 else "Never"
        yield Finding(
            f"The hit rate was {with_interval(hits, '%', scale=100)}, and the false-alarm rate "
            f"{with_interval(false_alarms, '%', scale=100)}.",
            f"{habit} pressing would give an accuracy of {max(share, 1 - share):.1%}.",
        )


def _mean(measure: Measure, participants: pd.DataFrame) -> Finding:
    mean, low, high, n = mean_interval(participants[measure.name])
    if not n:
        return Finding(f"The {measure.noun} could not be worked out for any participant.")
    text = f"The {measure.noun} was {measure.spelled(mean)}"
    if n > 1:
        limits = np.clip([low, high], 0, 1) if measure.unit == "%" else (low, high)
        text += (
            f" (95% interval {' to '.join(measure.spelled(x, with_unit=False) for x in limits)})"
        )
    return Finding(f"{text}.", _with_count(measure.caution, n, len(participants)))


def _right_and_wrong(gap: Measure, behaviour: Behaviour) -> Finding:
    noun = behaviour.responses.by_name[f"mean_{gap.column}"].noun
    people = behaviour.participants.dropna(subset=gap.name)
    if people.empty:
        return Finding(f"No participant has a {noun} for both right and wrong answers.")
    right, wrong = (gap.spelled(people[side].mean()) for side in gap.sides)
    text = f"{capitalised(noun)} was {right} on right answers and {wrong} on wrong ones"
    test = paired_test(people[gap.name])
    if np.isnan(test.p):
        caution = _NO_TEST
    else:
        is_clear = test.p < _ALPHA
        size, low, high = (format(x, f"+z.{gap.decimals}f") for x in test[:3])
        text += (
            f", {'a clear' if is_clear else 'no clear'} difference ({size}, 95% interval {low} to "
            f"{high}; t({test.n - 1}) = {test.t:.2f}, {p_value(test.p)})"
        )
        caution = gap.caution if is_clear else _NO_PROOF
    return Finding(f"{text}.", _with_count(caution, test.n, len(behaviour.participants)))


def _with_count(caution: str, n: int, n_everybody: int) -> str:
    if n == n_everybody:
        return caution
    return f"It could be worked out for {n} of {n_everybody} participants. {caution}".strip()


def _by_condition(task: Task, behaviour: Behaviour) -> Iterator[Finding]:
    """Give each one-way ANOVA of a response or an outcome, corrected for all of them.

    With no planned test, those of accuracy and speed are given too, and the clearest lead.
    """
    measures, tests = behaviour.responses.by_name, behaviour.anovas.dropna(subset="p")
    if not task.contrast:
        measures = {x.name: x for x in filter(None, [main_measure(task), RESPONSE_TIME])} | measures
    tests = tests[tests["measure"].isin(list(measures)) & ~tests["anova"].str.contains(" x ")]
    if task.contrast and (planned := planned_measure(task)):  # with two levels, it is that test
        is_same = (tests["anova"] == task.contrast.column) & (tests["measure"] == planned.name)
        tests = tests[~(is_same & np.isclose(tests["df_effect"] / tests["epsilon"], 1))]
    leading = [] if task.contrast else tests.sort_values("p").index[:_MOST_LEADING]
    for test, p in zip(tests.itertuples(), holm(tests["p"]), strict=True):
        measure, factor = measures[str(test.measure)], column_label(task, str(test.anova))
        cells = behaviour.cells
        cells = cells[(cells["anova"] == test.anova) & (cells["measure"] == test.measure)]
        means = cells.pivot(index="participant", columns="level", values="value").dropna().mean()
        low, high = (
            f"{measure.spelled(round(means[level], 10))} at {level_label(level)}"
            for level in (means.idxmin(), means.idxmax())
        )
        verb = "varied" if p < _ALPHA else "did not clearly vary"
        factor = factor.lower() if factor[1:].islower() else factor
        statistic = f"F({test.df_effect:.3g}, {test.df_error:.3g}) = {test.f:.2f}, {p_value(p)}"
        caution = "This test is exploratory"
        caution += f", and p is corrected for {len(tests)} such tests." if len(tests) > 1 else "."
        if p >= _ALPHA:
            caution += " It is no proof of no effect."
        elif test.follows_time:
            caution = f"{FOLLOWS_TIME} {caution}"
        usual = Priority.RESULT if measure.is_headline and not task.contrast else Priority.DETAIL
        yield Finding(
            f"The {measure.noun} {verb} with {factor}: from {low} to {high} ({statistic}).",
            _with_count(caution, test.n_participants, len(behaviour.participants)),
            Priority.EFFECT if test.Index in leading and p < _ALPHA else usual,
        )


def _planned(task: Task, behaviour: Behaviour) -> Iterator[Finding]:
    tests, people = behaviour.contrasts, behaviour.differences
    measures = [*filter(None, [main_measure(task)]), *behaviour.responses.measures]
    words = {x.name: _Words(x.noun, x.difference_unit, x.scale, x.decimals) for x in measures}
    words["response_time"] = _Words("response time", "ms", 1000, ways=("longer", "shorter"))
    tests = tests.assign(is_planned=is_planned(task, tests))
    for _, row in tests[tests["contrast"] == PLANNED].iterrows():
        if row["is_planned"]:
            caution = _planned_caution(task, row, people["difference"][is_planned(task, people)])
            priority = Priority.EFFECT
        else:
            caution, priority = _unplanned_caution(row), Priority.DETAIL
        if np.isnan(row["p"]):
            caution = _NO_TEST
        elif row["follows_time"] and row["p"] < _ALPHA:
            caution = f"{FOLLOWS_TIME} {caution}"
        caution = _with_count(caution, row["n_participants"], len(behaviour.participants))
        yield Finding(_difference(task, row, words[row["measure"]]), caution, priority)


def _difference(task: Task, test: pd.Series, words: _Words) -> str:
    """Claim a difference only where its test does, corrected if it was not the planned one."""
    assert task.contrast
    level, versus = sides_of(task.contrast)
    what = f"In the planned test, {words.noun}" if test["is_planned"] else capitalised(words.noun)
    # A narrow interval gets more decimals, so that no effect is said to be 0.0 higher.
    width = words.scale * (test["high"] - test["low"])
    decimals = words.decimals + int(sum(width < 10.0 ** (n - words.decimals) for n in (1, 0, -1)))
    size, low, high = (
        format(words.scale * test[name], f"+z.{decimals}f")
        for name in ("difference", "low", "high")
    )
    size = f"{size} {words.unit}".strip()
    way = words.ways[int(test["difference"] < 0)]
    claim = f"{what} was {size[1:]} {way} on {level} than on {versus}"
    if np.isnan(test["p"]):
        return f"{claim} trials, in {counted(test['n_participants'], 'participant')}."
    statistic = f"t({test['n_participants'] - 1}) = {test['t']:.2f}, {p_value(test['p'])}"
    details = f"95% interval {low} to {high}; {statistic}"
    if test["p" if test["is_planned"] else "p_holm"] < _ALPHA:
        return f"{claim} trials ({details})."
    return f"{what} did not clearly differ between {level} and {versus} trials ({size}, {details})."


def _planned_caution(task: Task, test: pd.Series, differences: pd.Series) -> str:
    if not test["p"] < _ALPHA:
        return _NO_PROOF
    n_alike = int((differences * test["difference"] > 0).sum())
    caution = f"It is a mean, with that sign in {n_alike} of {len(differences)} participants."
    if task.prior and test["measure"] == "accuracy":
        caution += " A shift of criterion can do this, with no change in sensitivity."
    return caution


def _unplanned_caution(test: pd.Series) -> str:
    verdict = "it holds" if test["p_holm"] < _ALPHA else "it is not clear"
    return (
        f"This test was not the planned one. Corrected for any others, {verdict} "
        f"({p_value(test['p_holm'])})."
    )
