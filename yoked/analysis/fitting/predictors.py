"""What formulas ask of a cohort: predictors with values, and designs that identify each fit."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.fitting.coefficients import second_level
from yoked.analysis.fitting.ranking import PERSON
from yoked.core.formulas.design import is_missing
from yoked.core.formulas.effects import Effects, counted, is_between, person_numbers
from yoked.core.formulas.varying import Varying
from yoked.core.model import is_timed
from yoked.core.observer import Observer
from yoked.core.table import ANSWERED, is_scored
from yoked.core.trials import Trials
from yoked.report.wording import first_of
from yoked.support.errors import YokedError
from yoked.support.names import shown

MISSING = "a predictor is missing"
"""The reason with which such trials are excluded, from the fits alone."""
People = Sequence[Sequence[Trials]]


def named_by(observers: Iterable[Observer]) -> list[str]:
    """Name the columns that these observers' formulas read."""
    varying = (each for each in observers if isinstance(each, Varying))
    return list(dict.fromkeys(name for each in varying for name in each.predictors))


def without_missing(table: pd.DataFrame, predictors: Iterable[str]) -> pd.DataFrame:
    """Exclude the scored trials that lack a predictor, so that rivals are fitted to the same ones.

    What describes a person is not needed until the second level.
    """
    names = [name for name in predictors if name in table]
    if not names or not {"choice", ANSWERED} & set(table):
        return table
    trials = Trials.from_table(
        table[list(dict.fromkeys([*table.columns.intersection(PERSON), *names]))]
    )
    scored, people = is_scored(table), person_numbers(trials)
    lacking = np.zeros(len(table), bool)
    for name in names:
        is_blank = is_missing(trials[name]) & scored
        if is_blank.any() and is_blank.sum() == scored.sum():
            raise YokedError(f"A formula reads '{shown(name)}', which no scored trial has.")
        if is_blank.any() and not is_between(trials[name][scored], people[scored]):
            lacking |= is_blank
    if not lacking.any():
        return table
    reasons = table.get("excluded", pd.Series(index=table.index, dtype="str"))
    return table.assign(excluded=reasons.astype("str").mask(lacking, MISSING))


def count_left_out(people: People) -> dict[str, int]:
    """Count the trials that `without_missing` excluded, for each participant who had any."""
    counts = Counter[str]()
    for session in (session for own in people for session in own if "excluded" in session):
        counts[session.key.participant] += int((session["excluded"] == MISSING).sum())
    return dict(+counts)


def require_identifiable(observers: Iterable[Observer], people: People) -> None:
    """Refuse a formula whose coefficients everybody's trials, or somebody's, cannot determine."""
    for observer in (each for each in observers if isinstance(each, Varying)):
        for session in (session for own in people for session in own):
            observer.evaluation.require(
                observer.plain, {e.parameter: e.matrix(session) for e in observer.effects}
            )
        for effects in observer.effects:
            _require_identifiable(observer, effects, people)


def _require_identifiable(observer: Varying, effects: Effects, people: People) -> None:
    declared = [observer.parameters()[name] for name in effects.names]
    is_free = np.array([each.free for each in declared])
    is_joint = all(each.shared for each in declared if each.free)
    is_planned = not any(session.scored.any() for own in people for session in own)
    matrices: dict[tuple[object, str, bool], list[np.ndarray]] = {}
    for own in people:
        for session in own:
            rows = counted(session) if is_planned else session.scored
            if is_timed(observer) and not is_planned:
                rows = rows & np.isfinite(session["response_time"])
            key, is_apart = session.key, len(own) > 1 and not is_joint
            label = f"{key.participant} session {key.session}" if is_apart else key.participant
            if rows.any():
                matrices.setdefault((key[:2], label, is_apart), []).append(
                    effects.matrix(session)[rows]
                )
    if not matrices or not is_free.any():
        return
    subject = (
        f"For '{observer.name}', {effects.parameter} ~ {shown(effects.formula)} cannot be fitted"
    )
    everybody = np.concatenate([each for own in matrices.values() for each in own])
    if cause := effects.design.unidentified(everybody, is_free):
        raise YokedError(f"{subject}: {cause}. Take a term out of the formula.")
    causes = {
        k: effects.design.unidentified(np.concatenate(m), is_free) for k, m in matrices.items()
    }
    if failed := [key for key, cause in causes.items() if cause]:
        remedy = "Simplify the formula, or leave them out under [exclusions] or from the table."
        if failed[0][2]:
            remedy = "If that column changes between sessions, fit with share_sessions = true."
        raise YokedError(
            f"{subject} to {first_of([shown(key[1]) for key in failed], 5)}. For "
            f"{shown(failed[0][1])}, {causes[failed[0]]}. {remedy}"
        )


def person_covariates(observers: Iterable[Observer], people: People) -> pd.DataFrame | None:
    """Return each person's values for the second level, once that is known to be possible."""
    every = [effects for each in observers if isinstance(each, Varying) for effects in each.effects]
    if not (names := list(dict.fromkeys(f.column for effects in every for f in effects.between))):
        return None
    rows = [
        pd.DataFrame({name: session[name][session.scored] for name in (*PERSON, *names)})
        for own in people
        for session in own
    ]
    covariates = pd.concat(rows).replace("", np.nan).groupby(PERSON).first()
    for effects in every:
        for column in effects.design.columns:
            if effects.between_terms(column):
                second_level(effects, column, covariates)
    return covariates
