"""Results as tables of each person's values, which is what the tests between people take."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from yoked.analysis.behaviour.statistics import Behaviour
    from yoked.analysis.fitting.fits import Fits
    from yoked.core.task import Contrast


def behaviour_values(result: "Behaviour") -> Iterator[pd.DataFrame]:
    """Yield the measures over all trials, the task's contrasts, and the cells of its ANOVAs."""
    yield result.participants.set_index("participant").drop(columns="n_trials")
    for comparison, rows in result.differences.groupby("comparison", sort=False):
        rows = rows.drop_duplicates(["participant", "measure"])
        wide = rows.pivot(index="participant", columns="measure", values="difference")
        yield wide.add_suffix(f", {comparison}")
    for (anova, measure), cells in result.cells.groupby(["anova", "measure"], sort=False):
        factors = str(anova).split(" x ")
        levels = [cells["level"].astype("str")]
        if len(factors) > 1:
            later = cells["by"].str.split(", ")
            levels += (
                [cells["by"]]
                if len(factors) == 2
                else [later.str[i] for i in range(len(factors) - 1)]
            )
        index = pd.MultiIndex.from_arrays(
            [cells["participant"], *levels], names=["participant", *factors]
        )
        yield from _if_within(pd.DataFrame({measure: cells["value"].to_numpy()}, index))


def fitted_values(fits: "Fits", kinds: pd.Series | None = None) -> Iterator[pd.DataFrame]:
    """Yield each observer's estimates, averaged over sessions, and by the `kinds` of session."""
    from yoked.analysis.fitting.likelihood import free_parameters, is_pooled

    for model, rows in fits.table.groupby("model", sort=False):
        observer = fits.observers[str(model)]
        free = free_parameters(observer)
        names = [*free, *(name for name in observer.quantities() if name not in observer.folded)]
        table = rows.set_index(["participant", "session"])[names].add_prefix(f"{model}.")
        yield table.groupby("participant").mean()
        if kinds is not None and not is_pooled(observer):
            shared = [f"{model}.{name}" for name, each in free.items() if each.shared]
            kind = kinds.reindex(table.index).rename("session kind")
            yield from _if_within(table.drop(columns=shared).groupby(["participant", kind]).mean())


def eeg_values(participants: pd.DataFrame, contrast: "Contrast | None") -> Iterator[pd.DataFrame]:
    """Yield each measure averaged over conditions, its planned contrast, and its cells."""
    if participants.empty:
        return
    factors = {
        factor: rows.set_index(["participant", "condition"])
        .rename_axis(["participant", factor])
        .filter(regex="(?<!_pooled)_(db|uv|uv_per_s|peak_s)$")
        for factor, rows in participants.groupby("factor", sort=False)
    }
    first = contrast.column if contrast and contrast.column in factors else next(iter(factors))
    means = factors[first].groupby("participant").mean()
    # Where all trials were measured together, as for a lateralised measure, that value stands.
    yield factors["trials"].droplevel(1).combine_first(means) if "trials" in factors else means
    for factor, cells in factors.items():
        conditions = cells.index.get_level_values(1)
        if contrast and factor == contrast.column:
            level, versus = (
                cells[conditions == each].droplevel(1) for each in (contrast.level, contrast.versus)
            )
            yield (level - versus).add_suffix(f", {contrast}")
        yield from _if_within(cells)


def _if_within(cells: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Pass on cells only if their factors vary within people, as a group's own design does not."""
    levels = cells.index.to_frame(index=False).groupby("participant").nunique()
    if (levels.max() > 1).all():
        yield cells
