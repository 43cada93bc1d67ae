"""Leaving out trials and participants by rules set beforehand. No row is ever dropped."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import pandas as pd
from pydantic import Field, model_validator

from yoked.core.table import is_answered, is_included, is_scored
from yoked.core.task import Task
from yoked.support.columns import as_numbers
from yoked.support.errors import YokedError, warn_user
from yoked.support.names import unknown_name
from yoked.support.settings import Settings


class ExclusionSettings(Settings):
    """The ``[exclusions]`` table of ``study.toml``. A rule that is not set excludes nothing."""

    min_response_time_s: float | None = Field(
        None, ge=0, description="Exclude trials answered sooner, such as anticipations under 0.15."
    )
    max_response_time_s: float | None = Field(
        None, gt=0, description="Exclude trials answered later than this many seconds."
    )
    max_dropped_frames: int | None = Field(
        None, ge=0, description="Exclude trials on which the screen dropped more frames."
    )
    min_accuracy: float | None = Field(
        None, ge=0, le=1, description="Exclude participants with a lower share right, such as 0.55."
    )
    max_unanswered: float | None = Field(
        None, ge=0, le=1, description="Exclude participants who left a larger share unanswered."
    )
    max_same_choice: float | None = Field(
        None, gt=0, le=1, description="Exclude participants who gave one choice a larger share."
    )
    min_trials: int | None = Field(
        None, ge=1, description="Exclude participants left with fewer answered trials in all."
    )
    min_sessions: int | None = Field(
        None, ge=1, description="Exclude participants left with fewer sessions."
    )
    participants: dict[str, str] = Field(
        {}, description='Exclude these participants, each with a reason: { ID = "fell asleep" }.'
    )

    @model_validator(mode="after")
    def _leaves_some_times(self) -> Self:
        if (self.min_response_time_s or 0) >= (self.max_response_time_s or float("inf")):
            raise ValueError("min_response_time_s must be below max_response_time_s.")
        return self


class _Rule(NamedTuple):
    column: str
    breaks: Callable[[Any, Any], Any]
    reason: str
    in_methods: str


_TRIAL_RULES = {
    "min_response_time_s": _Rule(
        "response_time",
        operator.lt,
        "response time under {limit:g} s",
        "the response came in under {limit:g} s",
    ),
    "max_response_time_s": _Rule(
        "response_time",
        operator.gt,
        "response time over {limit:g} s",
        "the response took over {limit:g} s",
    ),
    "max_dropped_frames": _Rule(
        "dropped_frames",
        operator.gt,
        "over {limit} dropped frames",
        "the number of dropped frames was above {limit}",
    ),
}
_PARTICIPANT_RULES = {
    "min_accuracy": _Rule(
        "accuracy",
        operator.lt,
        "accuracy {value:.1%}, under {limit:.1%}",
        "their accuracy was under {percent:g}%",
    ),
    "max_unanswered": _Rule(
        "unanswered",
        operator.gt,
        "{value:.1%} unanswered, over {limit:.1%}",
        "they left over {percent:g}% of trials unanswered",
    ),
    "max_same_choice": _Rule(
        "same",
        operator.gt,
        "{value:.1%} the same choice, over {limit:.1%}",
        "they gave one choice on over {percent:g}% of trials",
    ),
    "min_trials": _Rule(
        "n_trials",
        operator.lt,
        "{value:.0f} of the {limit} trials needed",
        "they were left with fewer than {limit} answered trials",
    ),
    "min_sessions": _Rule(
        "n_sessions",
        operator.lt,
        "{value:.0f} of the {limit} sessions needed",
        "they were left with fewer than {limit} sessions",
    ),
}


def apply_exclusions(
    trials: pd.DataFrame,
    rules: ExclusionSettings,
    *,
    task: Task | None = None,
    simulated: bool = False,
) -> pd.DataFrame:
    """Return the trial table with a reason under `excluded` wherever a rule applies.

    Trial rules come first, and participants are judged on the trials that remain. Only the main
    phase is marked, and a trial keeps the first reason that it got. Rules that mean nothing for
    the `task` are not applied.

    Examples
    --------
    >>> trials = pd.DataFrame(
    ...     {"participant": "p1", "trial": [1, 2], "choice": "A", "response_time": [0.1, 0.6]}
    ... )
    >>> apply_exclusions(trials, ExclusionSettings(min_response_time_s=0.15))["excluded"][0]
    'response time under 0.15 s'
    """
    if not rules.model_dump(exclude_defaults=True):
        return trials
    unsuited = _unsuited_rules(trials, rules, task)
    rules = rules.model_copy(update=dict.fromkeys(unsuited))
    if not simulated:
        for name, why in unsuited.items():
            message = f"exclusions.{name} was not applied: {why}. Remove the rule."
            warn_user(message)
    marked = trials if "excluded" in trials else trials.assign(excluded=pd.Series(dtype="str"))
    for rule, limit, values in _checks(_TRIAL_RULES, rules, trials, simulated):
        marked = _mark(marked, rule.breaks(values, limit), rule.reason.format(limit=limit))
    reasons = marked["participant"].map(_participant_reasons(marked, rules, simulated))
    marked = _mark(marked, reasons.notna(), reasons.astype("str"))
    if not is_scored(marked).any() and is_scored(trials).any():
        raise YokedError(
            "The rules under [exclusions] in study.toml leave no trial to analyse (the commonest "
            f"reason: {marked['excluded'].mode()[0]}). Times are in seconds, shares from 0 to 1."
        )
    return marked


def describe_rules(rules: ExclusionSettings) -> str:
    """State the rules that are set, as a paper would.

    >>> describe_rules(ExclusionSettings(min_accuracy=0.55))
    'Participants were excluded if their accuracy was under 55%.'
    """
    sentences = []
    for excluded, known in {"Trials": _TRIAL_RULES, "Participants": _PARTICIPANT_RULES}.items():
        conditions = [
            rule.in_methods.format(limit=limit, percent=100 * limit)
            for name, rule in known.items()
            if (limit := getattr(rules, name)) is not None
        ]
        if conditions:
            sentences.append(f"{excluded} were excluded if {', or if '.join(conditions)}.")
    return " ".join(sentences)


def list_exclusions(trials: pd.DataFrame) -> pd.DataFrame:
    """Count each participant's excluded trials of the main phase, by reason."""
    main = trials.reindex(columns=["participant", "trial", "excluded"])
    if "phase" in trials:
        main = main[trials["phase"] == "main"]
    people = pd.Series(is_included(main), main.index).groupby(main["participant"])
    counts = main.groupby(["participant", "excluded"]).size().reset_index(name="n_excluded")
    return counts.rename(columns={"excluded": "reason"}).assign(
        n_trials=counts["participant"].map(people.size()),
        participant_excluded=~counts["participant"].map(people.any()).astype(bool),
    )


def unapplied_rules(
    trials: pd.DataFrame, rules: ExclusionSettings, task: Task | None = None
) -> list[str]:
    """Name the rules that are set, and for which these trials give nothing to judge."""
    stated = rules.model_dump(exclude_defaults=True)
    needs = {name: rule.column for name, rule in _TRIAL_RULES.items()} | {"min_accuracy": "answer"}
    lacking = [
        name for name, column in needs.items() if name in stated and not _has(trials, column)
    ]
    return list(dict.fromkeys([*lacking, *_unsuited_rules(trials, rules, task)]))


def _unsuited_rules(
    trials: pd.DataFrame, rules: ExclusionSettings, task: Task | None
) -> dict[str, str]:
    """Say why each rule that is set could never judge this kind of response."""
    unsuited = {}
    if "choice" not in trials:
        unsuited["min_accuracy"] = "the task has no choice that is right or wrong"
        unsuited["max_same_choice"] = "the task has no choice"
    if task is not None and task.withheld is not None:
        unsuited["max_unanswered"] = f"not responding is the choice '{task.withheld}'"
    return {name: why for name, why in unsuited.items() if getattr(rules, name) is not None}


def _has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def _mark(trials: pd.DataFrame, applies: pd.Series, reason: str | pd.Series) -> pd.DataFrame:
    return trials.assign(excluded=trials["excluded"].mask(applies & is_included(trials), reason))


def _checks(
    known: dict[str, _Rule], rules: ExclusionSettings, table: pd.DataFrame, simulated: bool
) -> Iterator[tuple[_Rule, float, pd.Series]]:
    """Yield each rule that is set, with its limit and the values that it judges."""
    for name, rule in known.items():
        if (limit := getattr(rules, name)) is None:
            continue
        if _has(table, rule.column):
            yield rule, limit, as_numbers(table, rule.column)
        elif not simulated:
            warn_user(
                f"exclusions.{name} was not applied: these trials give no {rule.column}. Import "
                "the column that it needs, or remove the rule."
            )


def _participant_reasons(
    trials: pd.DataFrame, rules: ExclusionSettings, simulated: bool
) -> dict[str, str]:
    measures = _participant_measures(trials)
    reasons: dict[str, list[str]] = {}
    for participant in rules.participants:
        if participant in measures.index:
            # The reason that was typed stays in study.toml, since it may tell who this is.
            reasons[participant] = ["listed in study.toml"]
        elif not simulated:
            unknown = unknown_name("participant", participant, measures.index)
            warn_user(f"Under [exclusions]: {unknown}")
    for rule, limit, values in _checks(_PARTICIPANT_RULES, rules, measures, simulated):
        for participant, value in values[rule.breaks(values, limit)].items():
            reasons.setdefault(participant, []).append(rule.reason.format(value=value, limit=limit))
    return {participant: "; ".join(listed) for participant, listed in reasons.items()}


def _participant_measures(trials: pd.DataFrame) -> pd.DataFrame:
    needed = trials.reindex(columns=["participant", "session", "answer", "choice"])
    needed["unanswered"] = ~is_answered(trials)
    included, scored = needed[is_included(trials)], needed[is_scored(trials)]
    judged, people = scored[scored["answer"].notna()], scored.groupby("participant")
    shares = people["choice"].value_counts(normalize=True)
    measures = pd.DataFrame(
        {
            "accuracy": (judged["choice"] == judged["answer"])
            .groupby(judged["participant"])
            .mean(),
            "unanswered": included["unanswered"].groupby(included["participant"]).mean(),
            "same": shares.groupby("participant").max(),
            "n_trials": people.size(),
            "n_sessions": people["session"].nunique(),
        },
        index=trials["participant"].unique(),
    )
    return measures.fillna({"n_trials": 0, "n_sessions": 0})
