"""A column as something to decode, and the reasons why a recording cannot give it."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.labels import level_label
from yoked.core.table import require_columns
from yoked.eeg.arrays import Array, Indices
from yoked.eeg.decoding.decoders import FEWEST_FOR_CORRELATION
from yoked.eeg.folds import Folds
from yoked.report.wording import counted
from yoked.support.errors import YokedError
from yoked.support.names import shown, spelled_as, unknown_name

MOST_CLASSES = 12
MOST_AUTOCORRELATION = 0.5
MOST_TREND = 0.3
_SURE_Z = 3.0
"""So many standard errors keep a shuffled order in a short session from being refused."""
_DRIFT = "so a slow drift in the EEG would pass for it. Decode a column that is in random order."


class Target(NamedTuple):
    """A column, and the classes to tell apart. With none, it holds numbers to predict."""

    column: str
    classes: tuple[str, ...] = ()

    @property
    def score(self) -> str:
        """The name of its score."""
        return "AUC" if self.classes else "r"

    @property
    def chance(self) -> float:
        """The score of a decoder that knows nothing."""
        return 0.5 if self.classes else 0.0

    def values(self, trials: pd.DataFrame) -> Array:
        """Return each trial's number, or its class's place, or NaN where it has none."""
        if not self.classes:
            return trials[self.column].replace([np.inf, -np.inf], np.nan).to_numpy(float)
        places = {name: place for place, name in enumerate(self.classes)}
        return _labels(trials[self.column]).map(places).to_numpy(float)


def target_of(trials: pd.DataFrame, column: str, classes: Sequence[str] = ()) -> Target:
    """Decide how a column is decoded, from everybody's trials."""
    require_columns(trials.columns, [column], "Decoding")
    present = sorted(_labels(trials[column]).dropna().unique())
    if len(present) < 2:
        raise YokedError("It has fewer than two different values.")
    if not classes and len(present) > 2 and trials[column].dtype.kind in "iuf":
        return Target(column)
    chosen = tuple(dict.fromkeys(spelled_as(present, each) for each in classes)) or tuple(present)
    if not 2 <= len(chosen) <= MOST_CLASSES:
        raise YokedError(
            f"It has {len(chosen):,} classes, and 2 to {MOST_CLASSES} can be told apart. List "
            f"those that matter in classes.{column}."
        )
    for name in chosen:
        if name not in present:
            raise unknown_name("value", name, present)
    return Target(column, chosen)


def require_decodable(
    target: Target, values: Indices | Array, folds: Folds, min_trials: int
) -> None:
    """Refuse a class that is too rare, and a column that follows the blocks or the time."""
    if not target.classes:
        _require_variation(values, folds, min_trials)
        require_random_order(values[:, None], folds)
        return
    members = values[:, None] == np.arange(len(target.classes))
    for name, n_trials in zip(target.classes, members.sum(axis=0), strict=True):
        if n_trials < min_trials:
            raise YokedError(
                f"The class '{shown(name)}' has {counted(n_trials, 'kept trial')}, and min_trials "
                f"is {min_trials}.{_other_classes(target)}"
            )
    counts = np.zeros((folds.block.max() + 1, len(target.classes)))
    np.add.at(counts, folds.block, members)
    for pair in map(list, combinations(range(len(target.classes)), 2)):
        has_both = counts[:, pair].min(axis=1) > 0
        n_folds = len(np.unique(folds.fold[has_both[folds.block]]))
        if n_folds < 2 or counts[has_both][:, pair].sum(axis=0).min() < min_trials / 2:
            first, second = (shown(target.classes[each]) for each in pair)
            raise YokedError(
                f"It is confounded with {_plural(folds)}: '{first}' and '{second}' seldom or never "
                f"share one, {_DRIFT}{_other_classes(target)}"
            )
    require_random_order(members.astype(float), folds)


def require_random_order(columns: np.ndarray, folds: Folds) -> None:
    """Refuse (trials, columns) that change slowly or steadily within blocks, as drift does."""
    table = pd.DataFrame(np.column_stack([np.arange(len(columns)), columns]))
    centred = (table - table.groupby(folds.block).transform("mean")).to_numpy()
    centred = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    order, centred, by_chance = centred[:, 0], centred[:, 1:], _SURE_Z / np.sqrt(len(columns))
    is_next = np.diff(folds.block) == 0
    autocorrelation = (centred[1:] * centred[:-1])[is_next].sum(axis=0).max()
    if autocorrelation > max(MOST_AUTOCORRELATION, by_chance):
        raise YokedError(
            f"It changes slowly (r = {autocorrelation:.2f} from one trial to the next), {_DRIFT}"
        )
    if (trend := np.abs(order @ centred).max()) > max(MOST_TREND, by_chance):
        raise YokedError(
            f"It follows the order of trials within {_plural(folds)} (r = {trend:.2f}), {_DRIFT}"
        )


def _require_variation(values: np.ndarray, folds: Folds, min_trials: int) -> None:
    if len(values) < 2 * min_trials:
        raise YokedError(
            f"It has a value on {counted(len(values), 'kept trial')}, and a regression needs "
            "twice min_trials."
        )
    blocks = pd.Series(values).groupby(folds.block)
    varies = (blocks.nunique() > 1) & (blocks.size() >= FEWEST_FOR_CORRELATION)
    is_scored = varies[folds.block].to_numpy()
    if len(np.unique(folds.fold[is_scored])) < 2 or is_scored.sum() < min_trials:
        raise YokedError(
            f"It is confounded with {_plural(folds)}: it hardly varies within one, {_DRIFT}"
        )


def _other_classes(target: Target) -> str:
    return f" To leave a class out, set classes.{target.column}." if len(target.classes) > 2 else ""


def _plural(folds: Folds) -> str:
    return "stretches of the recording" if folds.unit == "stretch" else f"{folds.unit}s"


def _labels(column: pd.Series) -> pd.Series:
    """Spell values alike, whether a session holds them as whole numbers or not."""
    column = column.astype(float) if column.dtype.kind in "iu" else column
    return column.astype(object).map(level_label, na_action="ignore")
