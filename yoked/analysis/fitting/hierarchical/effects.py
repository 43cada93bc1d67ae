"""The population's effects of conditions, groups and covariates, in the parameters' own units."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.fitting.coefficients import MOST_DIFFERENCES
from yoked.analysis.fitting.hierarchical.between import Regression
from yoked.analysis.fitting.hierarchical.laplace import Scale
from yoked.analysis.fitting.likelihood import Floats, free_parameters
from yoked.core.formulas.varying import Varying
from yoked.core.observer import Observer
from yoked.report.wording import ranged

COLUMNS = ("parameter", "kind", "term", "unit", "estimate", "lower", "upper", "p_positive")


class Effect(NamedTuple):
    """One effect, named as in `Fits.coefficient_tests`, with its draws by chain."""

    parameter: str
    kind: str
    term: str
    unit: str
    draws: Floats


def population_effects(
    observer: Observer, regressions: Sequence[Regression], scale: Scale, posterior: Any
) -> list[Effect]:
    """Return the effects within people, their differences, and the effects between people."""
    names, mean = list(free_parameters(observer)), posterior["mean"].to_numpy()
    medians = dict(zip(names, np.moveaxis(scale.values(mean), -1, 0), strict=True))
    found, n_used = list(_within(observer, medians)), 0
    for each in regressions:
        slopes = posterior["slope"].to_numpy()[..., n_used : n_used + each.basis.shape[1]]
        found += _between(observer, each, scale, mean, slopes @ each.to_coefficients.T)
        n_used += each.basis.shape[1]
    return found


def effect_table(effects: Sequence[Effect], levels: Sequence[float]) -> pd.DataFrame:
    """Sum each effect up by these three quantiles, and by the chance that it is above 0."""
    rows = [(*e[:4], *np.quantile(e.draws, levels), np.mean(e.draws > 0)) for e in effects]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def sentence(row: pd.Series, interval: float) -> str:
    """Put a row of `effect_table` in words."""
    what = f"the effect of {row['term']} on {row['parameter']}"
    if row["kind"] == "difference":
        what = f"the difference {row['term']} in {row['parameter']}"
    unit = f" {row['unit']}" if isinstance(row["unit"], str) and row["unit"] else ""
    size = ranged(row["estimate"], row["lower"], row["upper"])
    verdict = "includes 0"
    if is_clear(row):
        verdict = "lies above 0" if row["lower"] > 0 else "lies below 0"
    return f"In the population, {what} is {size}{unit}; the {interval:.0%} interval {verdict}."


def is_clear(rows: Any) -> Any:
    """Say whether an effect's interval leaves out 0."""
    return (rows["lower"] > 0) | (rows["upper"] < 0)


def _within(observer: Observer, medians: dict[str, Floats]) -> Iterator[Effect]:
    for effects in observer.effects if isinstance(observer, Varying) else ():
        design, names = effects.design, effects.names
        units = [observer.parameters()[name].unit for name in names]
        for name, column, unit in zip(names, design.columns, units, strict=True):
            if name in medians and not design.is_baseline(column):
                yield Effect(effects.parameter, "effect", column.label, unit, medians[name])
        pairs = design.pairs()
        for i, j in pairs if len(pairs) <= MOST_DIFFERENCES else ():
            if names[i] in medians or names[j] in medians:
                first, second = (medians.get(names[k], getattr(observer, names[k])) for k in (i, j))
                term = f"({design.columns[i].label}) - ({design.columns[j].label})"
                yield Effect(effects.parameter, "difference", term, units[i], first - second)


def _between(
    observer: Observer, regression: Regression, scale: Scale, mean: Floats, coefficients: Floats
) -> Iterator[Effect]:
    """Give a level's change in the median from the reference level, and a number's slope."""
    design, declared = regression.design, free_parameters(observer)
    place = list(declared).index(regression.name)
    parameter, _, within = regression.name.removesuffix("]").partition("[")
    prefix = "" if within in ("", "intercept") else f"{within}:"

    def median(departure: Floats) -> Floats:
        return scale.values(mean + departure[..., None])[..., place]

    references = design.at({c.factor.column: c.levels[0] for c in design.codings if c.levels})
    start = coefficients @ (references - [column.mean for column in design.columns])[1:]
    for column, own in zip(design.columns[1:], np.moveaxis(coefficients, -1, 0), strict=True):
        unit = declared[regression.name].unit
        if any(level is None for _, level, _ in column.parts):
            draws, unit = own * scale.jacobian(mean)[..., place], f"{unit} per unit".strip()
        else:
            draws = median(start + own) - median(start)
        yield Effect(parameter, "between", prefix + column.label, unit, draws)
