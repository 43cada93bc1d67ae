"""Each person's group and covariates, checked so that every test can be identified."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from yoked.report.wording import in_words
from yoked.support.covariates import as_labels, typed
from yoked.support.errors import YokedError
from yoked.support.names import did_you_mean, listed, plain, shown, unknown_name

MOST_GROUPS = 12
FEWEST_TO_CORRELATE = 4


class TooFew(YokedError):
    """More people could put this right."""


@dataclass(frozen=True)
class People:
    """Who is in which group, and their covariates."""

    table: pd.DataFrame
    """By participant: floats, or categoricals for the group and for covariates that are labels."""
    group: str | None

    @classmethod
    def of(cls, columns: pd.DataFrame, group: str | None, levels: Sequence[str]) -> "People":
        """Check columns that are indexed by participant. All but `group` are covariates."""
        table = pd.DataFrame(index=columns.index)
        for name, cells in columns.items():
            values = as_labels(cells) if name == group else typed(cells)
            if values.isna().all():
                raise YokedError(
                    f"'{shown(name)}' is empty for all who have results "
                    f"({listed(columns.index, most=3)}). Fill it in, in rows with those IDs."
                )
            if name == group or values.dtype.kind != "f":
                values = _as_groups(values, levels if name == group else ())
            elif values.nunique() < 2:
                raise YokedError(f"'{shown(name)}' is the same for everybody, so it has no effect.")
            elif values.count() < FEWEST_TO_CORRELATE:
                raise TooFew(
                    f"'{shown(name)}' is known for {values.count()} people, and a correlation "
                    f"needs {FEWEST_TO_CORRELATE}."
                )
            table[name] = values
        people = cls(table, group)
        if people.are_adjusted and (problem := unidentified(people.predictors())):
            kind = TooFew if problem.startswith("need") else YokedError
            raise kind(f"The effects of {in_words(map(shown, table))} {problem}.")
        return people

    @property
    def levels(self) -> list[str]:
        """The groups, in order."""
        return list(self.table[self.group].cat.categories) if self.group else []

    @property
    def numeric(self) -> list[str]:
        """The covariates that are numbers."""
        return list(self.table.select_dtypes("number"))

    @property
    def are_adjusted(self) -> bool:
        """Whether a regression says more than the contrasts or the correlation do."""
        return self.table.shape[1] > 1 or not (self.group or self.numeric)

    def column_of(self, predictor: str) -> str:
        """Return the column that one of the `predictors` comes from."""
        own = (
            name for name in self.table if predictor == name or predictor.startswith(f"{name}: ")
        )
        return str(next(own, self.group))

    def predictors(self) -> pd.DataFrame:
        """Return a regression's columns, for those who have them all. Last levels are baselines."""
        table, columns = self.table.dropna(), {}
        for name, values in table.items():
            if name in self.numeric:
                columns[str(name)] = values
                continue
            *others, last = values.cat.categories
            prefix = "" if name == self.group else f"{name}: "
            columns |= {f"{prefix}{level} minus {last}": values == level for level in others}
        return pd.DataFrame(columns).astype(float)


def complete_cells(values: pd.Series) -> tuple[pd.DataFrame, list[int]]:
    """Return a row for each person who has every cell, and the factors' numbers of levels."""
    factors = list(values.index.names[1:])
    levels = [_in_order(values.index.unique(name)) for name in factors]
    cells = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0]
    return values.unstack(factors).reindex(columns=cells).dropna(), list(map(len, levels))


def by_group(values: Any, people: People) -> dict[str, Any]:
    """Split a series or a table that is indexed by participant."""
    groups = people.table[people.group].reindex(values.index)
    return {level: values[groups == level] for level in people.levels}


def unidentified(predictors: pd.DataFrame) -> str | None:
    """Say why a regression cannot tell these columns apart, if it cannot."""
    n_people, n_columns = predictors.shape
    if n_people < n_columns + 3:
        return f"need {n_columns + 3} people who have them all, and there are {n_people}"
    scaled = ((predictors - predictors.mean()) / predictors.std()).fillna(0).to_numpy()
    for count, name in enumerate(predictors, 1):
        if np.linalg.matrix_rank(scaled[:, :count], tol=1e-8) < count:
            earlier = listed(predictors.columns[: count - 1])
            cause = f"follows from {earlier}" if scaled[:, count - 1].any() else "does not vary"
            return (
                f"cannot be told apart: among those who have them all, '{shown(name)}' {cause}. "
                "Leave a covariate out"
            )
    return None


def _in_order(levels: pd.Index) -> pd.Index:
    """Sort levels that are numbers, and leave words as they came."""
    numbers = pd.to_numeric(levels, errors="coerce")
    return levels if numbers.isna().any() else levels[numbers.argsort()]


def _as_groups(labels: pd.Series, levels: Sequence[str]) -> pd.Series:
    name, found = shown(labels.name), sorted(labels.dropna().unique())
    if levels:
        spelled = {plain(level): level for level in levels}
        if other := next((label for label in found if plain(label) not in spelled), None):
            whose = listed(labels.index[labels == other], most=5)
            raise YokedError(
                f"'{name}' is '{shown(other)}' for {whose}, and the levels are {listed(levels)}."
                f"{did_you_mean(other, levels)} Correct the levels or the cells, or empty a cell "
                "to leave that person out of the comparison."
            )
        for level in levels:
            if plain(level) not in map(plain, found):
                raise TooFew(f"Nobody is in this group. {unknown_name('level', level, found)}")
        labels, found = labels.map(lambda x: spelled[plain(x)], na_action="ignore"), list(levels)
    if len(found) < 2:
        raise YokedError(f"'{name}' is '{shown(found[0])}' for everybody, so no groups differ.")
    if len(found) > MOST_GROUPS:
        raise YokedError(
            f"'{name}' has {len(found)} different values, and the most groups are {MOST_GROUPS}. "
            "Only a column of numbers can have more, as a covariate."
        )
    for level in found:
        if len(members := labels.index[labels == level]) == 1:
            hint = did_you_mean(level, [each for each in found if each != level])
            raise TooFew(
                f"'{name}' is '{shown(level)}' for {shown(members[0])} alone, and a group of one "
                f"cannot be tested.{hint} Correct it, or empty the cell to leave that person out."
            )
    return labels.astype(pd.CategoricalDtype(found))
