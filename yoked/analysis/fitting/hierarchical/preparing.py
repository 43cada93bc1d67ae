"""Suiting an observer and a table to a population model, and refusing what cannot be fitted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.fitting import predictors
from yoked.analysis.fitting.hierarchical.between import Regression, people_of, terms_between
from yoked.analysis.fitting.likelihood import counted_trials, free_parameters
from yoked.analysis.fitting.maximum_likelihood import prepare_fits
from yoked.core.formulas.effects import Effects
from yoked.core.formulas.parsing import formula_columns
from yoked.core.formulas.varying import Varying
from yoked.core.observer import Observer
from yoked.core.table import require_columns, require_one_record_a_session
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.report.wording import counted, first_of, in_words
from yoked.support.errors import YokedError
from yoked.support.names import shown

_FARTHEST_MEAN = 3
"""In its own SDs, how far from 0 a predictor may lie."""


class Prepared(NamedTuple):
    """What a population model is built from."""

    observer: Observer
    sessions: list[Trials]
    regressions: list[Regression]
    cautions: list[str]


def prepare(task: Task, observer: Observer, trials: pd.DataFrame, between: str | None) -> Prepared:
    """Set the observer up on the trials, and its means up on the people."""
    if not isinstance(observer, Observer):
        raise YokedError("A hierarchical fit takes one observer, such as Signal().")
    table, named = task.prepare(trials), formula_columns(between) if between else []
    require_one_record_a_session(table)
    require_columns(table.columns, named, "The formula of between")
    (observer,), people = prepare_fits(task, observer, table, keep=[*task.conditions, *named])
    if not (free := free_parameters(observer)):
        raise YokedError(f"'{observer.name}' has no free parameter to give a population.")
    sessions = [each for own in people for each in own if counted_trials(observer, each).any()]
    if len({session.key.participant for session in sessions}) < 2:
        raise YokedError("A hierarchical fit needs at least 2 participants with trials to score.")

    terms, cautions = terms_between(observer, between), []
    columns = list(dict.fromkeys(f.column for own in terms.values() for term in own for f in term))
    everybody = people_of(sessions, columns)
    known = everybody.dropna()
    regressions = [Regression.of(name, own, known) for name, own in terms.items()]
    if lacking := list(map(shown, everybody.index.difference(known.index))):
        blank = in_words(f"'{shown(name)}'" for name in everybody.columns[everybody.isna().any()])
        cautions.append(
            f"the population leaves out {first_of(lacking, 5)}, for want of a value of {blank}."
        )
        sessions = [each for each in sessions if each.key.participant in known.index]
    if n_left_out := sum(predictors.count_left_out([sessions]).values()):
        cautions.append(f"{counted(n_left_out, 'trial')} lacked a predictor, and went unscored.")

    predictors.require_identifiable([observer.sharing(*free)], [sessions])
    for effects in observer.effects if isinstance(observer, Varying) else ():
        if any(map(effects.design.is_baseline, effects.design.columns)):
            _require_centred(effects, sessions)
            observer = _with_room_for_effects(observer, effects)
    return Prepared(observer, sessions, regressions, cautions)


def _require_centred(effects: Effects, sessions: Sequence[Trials]) -> None:
    """An intercept far from every trial is tied to the slope, and fits no prior of its own."""
    for coding in (each for each in effects.design.codings if not each.levels):
        numbers = [coding.numbers(each[coding.factor.column][each.scored]) for each in sessions]
        if abs(coding.mean) > _FARTHEST_MEAN * np.nanstd(np.concatenate(numbers)):
            label = shown(coding.factor.label)
            raise YokedError(
                f"In {effects.parameter} ~ {shown(effects.formula)}, {label} lies far from 0 (its "
                f"mean is {coding.mean:.3g}), so a hierarchical fit's priors would flatten its "
                f"effect. Write center({label}) in its place."
            )


def _with_room_for_effects(observer: Observer, effects: Effects) -> Observer:
    """Let an effect be as large as its parameter's plausible range, unless the user gave it one.

    The range from which fits start is narrower, and as a prior would shrink an ordinary effect.
    """
    usual = effects.declarations(effects.declared.plausible[0])
    for name, column in zip(effects.names, effects.design.columns, strict=True):
        declared = observer.parameters()[name]
        if (
            not effects.design.is_baseline(column)
            and declared.plausible == usual[name][0].plausible
        ):
            most = effects.width / column.size
            plausible = np.clip((-most, most), *declared.bounds)
            observer = observer.redeclaring(name, plausible=tuple(plausible.tolist()))
    return observer
