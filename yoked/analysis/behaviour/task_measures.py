"""A task's measures of behaviour: all that its trials allow, and the one that it plans to test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from yoked.analysis.behaviour.kinds import (
    SMALLEST_SHARE,
    Kind,
    Labels,
    Number,
    Preference,
    has_values,
    kind_of,
)
from yoked.analysis.behaviour.measure import (
    Distribution,
    Measure,
    mean_of,
)
from yoked.core.outcomes import blank_outcome
from yoked.core.task import Task
from yoked.report.wording import in_words
from yoked.support.names import unknown_name

RESPONSE_TIME = Measure(
    "response_time",
    "response time",
    "ms",
    "response_time",
    lambda trials, groups: trials["response_time"].groupby(groups).median(),
    smallest_miss=0.005,
    is_tested=True,
    definition="A participant's response time was the median, leaving out any wrong answers.",
)


@dataclass(frozen=True)
class ResponseMeasures:
    """All that some trials allow, besides the accuracy and speed of a task's own choice."""

    measures: tuple[Measure, ...] = ()
    distributions: tuple[Distribution, ...] = ()
    omissions: tuple[str, ...] = ()

    @property
    def by_name(self) -> dict[str, Measure]:
        """The measures, in order."""
        return {measure.name: measure for measure in self.measures}


def response_measures(task: Task, scored: pd.DataFrame) -> ResponseMeasures:
    """Return the measures of a task's responses and outcomes, as far as these trials have them."""
    wanted: list[Kind] = []
    is_planned = task.contrast and task.contrast.measure in [x.name for x in _shares(task)]
    if task.choices and (is_planned or not has_right_answers(task, scored)):
        wanted.append(Preference(task, "choice", task.all_responses["choice"], scored))
    wanted += [kind_of(each)(task, name, each, scored) for name, each in task.responses.items()]
    for name, blank in blank_outcome(task).items():
        wanted.append((Labels if isinstance(blank, str) else Number)(task, name, None, scored))
    kinds = [kind for kind in wanted if has_values(scored, kind.column)]
    absent = [
        f"'{kind.column}' was not analysed: no scored trial has a value of it."
        for kind in wanted
        if not has_values(scored, kind.column)
    ]
    return ResponseMeasures(
        tuple(measure for kind in kinds for measure in kind.measures()),
        tuple(each for kind in kinds for each in kind.distributions()),
        (*absent, *(sentence for kind in kinds for sentence in kind.omissions())),
    )


def describe_responses(task: Task) -> str:
    """Say what a task asks for besides its choice, and what follows from that.

    >>> from yoked.experiments import Confidence
    >>> describe_responses(Confidence())
    "Each trial also asked for 'confidence' (a rating from 1 to 5)."
    """
    sentences = []
    asked = [
        f"'{name}' ({kind_of(each)(task, name, each, pd.DataFrame()).described()})"
        for name, each in task.responses.items()
    ]
    if asked:
        sentences.append(
            f"Each trial {'also ' if task.choices else ''}asked for {in_words(asked)}."
        )
    if outcomes := [f"'{name}'" for name in blank_outcome(task)]:
        sentences.append(f"What followed from the response was recorded as {in_words(outcomes)}.")
    return " ".join(sentences)


def has_right_answers(task: Task, trials: pd.DataFrame) -> bool:
    """Say whether accuracy means anything. A planned test of it, or a prior, promises answers."""
    is_planned = task.contrast and task.contrast.is_of_accuracy
    is_promised = task.has_display and (is_planned or task.prior)
    return bool(task.choices and (has_values(trials, "answer") or is_promised))


def planned_measure(task: Task) -> Measure | None:
    """Return what a task's `contrast` tests: the measure that it names, or the `main_measure`."""
    if task.contrast is None or task.contrast.measure is None:
        return main_measure(task)
    measures = {each.name: each for each in _plannable_measures(task)}
    if task.contrast.measure not in measures:
        raise unknown_name("measure for the planned test", task.contrast.measure, measures)
    return measures[task.contrast.measure]


def _plannable_measures(task: Task) -> Iterator[Measure]:
    """Yield the measures that contrasts take, as far as they are known before there are trials."""
    yield from filter(None, [main_measure(task), RESPONSE_TIME])
    kinds = [_on_examples(task, name, each) for name, each in task.responses.items()]
    for name, blank in blank_outcome(task).items():
        if not isinstance(blank, str):
            kinds.append(Number(task, name, None, pd.DataFrame({name: [0, 1]})))
    yield from (each for kind in kinds for each in kind.measures() if each.is_tested)
    yield from _shares(task)


def _shares(task: Task) -> Iterator[Measure]:
    """Yield how often each of a task's own choices is made: with two, only the second."""
    if task.choices:
        choice = task.all_responses["choice"]
        yield from Preference(task, "choice", choice, pd.DataFrame()).measures()


def _on_examples(task: Task, name: str, response: Any) -> Kind:
    examples = pd.DataFrame(dict.fromkeys([name, response.target or name], response.examples))
    return kind_of(response)(task, name, response, examples)


def main_measure(task: Task) -> Measure | None:
    """Return accuracy, or else the first response's measure."""
    if task.choices and not getattr(task, "has_answers", True):
        return next(_shares(task), None)
    if task.choices:
        accuracy = mean_of(lambda trials: trials["accuracy"])
        return Measure("accuracy", "accuracy", "%", "choice", accuracy, SMALLEST_SHARE)
    return next(_on_examples(task, *next(iter(task.responses.items()))).measures(), None)


def measured_columns(task: Task) -> list[str]:
    """Name the columns that the measures read, besides the choice and its answer."""
    targets = [response.target for response in task.responses.values() if response.target]
    return list(dict.fromkeys([*task.responses, *targets, *blank_outcome(task)]))
