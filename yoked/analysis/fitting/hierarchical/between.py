"""Groups and covariates, as predictors of a population's means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.analysis.fitting.coefficients import design_across_people
from yoked.analysis.fitting.likelihood import Floats, free_parameters
from yoked.core.formulas.design import Design
from yoked.core.formulas.parsing import Term, parse
from yoked.core.formulas.varying import Varying
from yoked.core.observer import Observer
from yoked.core.trials import Trials
from yoked.support.errors import YokedError
from yoked.support.names import shown


@dataclass(frozen=True, eq=False)
class Regression:
    """How the mean of one free parameter or coefficient differs between people."""

    name: str
    design: Design
    basis: pd.DataFrame
    """By participant, the design's columns after the intercept, made uncorrelated, with a mean of
    0 and an SD of 1. So no unit, origin or reference level changes what the priors say."""
    to_coefficients: Floats
    """Turns slopes on the `basis` into coefficients of the design's own columns."""

    @classmethod
    def of(cls, name: str, terms: Sequence[Term], people: pd.DataFrame) -> "Regression":
        """Refuse a design that these people cannot identify."""
        try:
            design, matrix = design_across_people(terms, people)
        except YokedError as error:
            labels = " + ".join(":".join(factor.label for factor in term) for term in terms)
            raise YokedError(
                f"The population's mean of {name} cannot follow {shown(labels)}. {error}"
            ) from error
        centred = (matrix - matrix.mean()).iloc[:, 1:]
        to_coefficients = np.linalg.inv(np.linalg.qr(centred / len(centred) ** 0.5, mode="r"))
        return cls(name, design, centred @ to_coefficients, to_coefficients)


def terms_between(observer: Observer, between: str | None) -> dict[str, list[Term]]:
    """Return the terms that each mean follows: its own formula's, then those of `between`."""
    free, own = free_parameters(observer), dict(_own_terms(observer))
    if held := [name for name, terms in own.items() if terms and name not in free]:
        raise YokedError(f"{held[0]} is fixed, so it cannot differ between people as well.")
    found = {}
    for name in free:
        terms = own.get(name, [])
        taken = {factor.column for term in terms for factor in term}
        for term in parse(between) if between else ():
            if not {factor.column for factor in term} <= taken:
                terms = [*terms, term]
        if terms:
            found[name] = terms
    return found


def people_of(sessions: Sequence[Trials], columns: Sequence[str]) -> pd.DataFrame:
    """Return each participant's value in these columns; NaN where it is not known."""
    rows = pd.concat(
        pd.DataFrame({x: each[x][each.scored] for x in columns}, each["participant"][each.scored])
        for each in sessions
    )
    by_person = rows.replace(["", np.inf, -np.inf], np.nan).groupby(level=0)
    for name, n_values in by_person.nunique().items():
        if n_values.max() > 1:
            raise YokedError(
                f"'{shown(name)}' changes within participant {shown(n_values.idxmax())}, so it "
                "cannot tell people apart. Correct it, or put it in a parameter's formula."
            )
    return by_person.first()


def _own_terms(observer: Observer) -> Iterator[tuple[str, list[Term]]]:
    for effects in observer.effects if isinstance(observer, Varying) else ():
        yield from zip(
            effects.names, map(effects.between_terms, effects.design.columns), strict=True
        )
