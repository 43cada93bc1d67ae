"""The report's table of parameters across participants."""

import numpy as np
import pandas as pd

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.likelihood import free_parameters, is_pooled
from yoked.core.labels import level_label
from yoked.core.table import is_included
from yoked.core.task import Task
from yoked.report.wording import decimals_for, ranged
from yoked.stats.intervals import mean_interval

_SESSION = ["participant", "session"]
_HEADINGS = ["Observer", "Parameter", "Sessions", "Median", "Mean", "Unit", "Meaning"]


def session_kinds(task: Task, trials: pd.DataFrame) -> pd.Series | None:
    """Name each session by the conditions that hold throughout it and differ between sessions.

    If none does, but the task says that its sessions differ, their numbers name them.
    """
    names = [name for name in task.conditions if name in trials]
    prior = [task.prior.column] if task.prior and task.prior.column in trials else []
    included = trials.loc[is_included(trials), list(dict.fromkeys([*_SESSION, *names, *prior]))]
    sessions = included.groupby(_SESSION)
    is_steady = (sessions.nunique() <= 1).all() & (included.nunique() > 1)
    for candidates in (names, prior):
        if steady := [name for name in candidates if is_steady[name]]:
            return sessions[steady].first().map(level_label).agg(", ".join, axis=1)
    if task.sessions_differ and included["session"].nunique() > 1:
        return sessions["session"].first().map("session {}".format)
    return None


def parameter_summary(fits: Fits, kinds: pd.Series | None) -> pd.DataFrame:
    """Summarise each kind of session apart, since opposite biases would cancel in one mean."""
    rows = []
    for model, table in fits.table.groupby("model", sort=False):
        observer = fits.observers[str(model)]
        free = free_parameters(observer)
        described = {name: (each.unit, each.description) for name, each in free.items()}
        # Noise alone lifts the mean of a quantity that drops a sign, so it is left out.
        derived = [name for name in observer.quantities() if name not in observer.folded]
        described |= dict.fromkeys(derived, ("", "follows from the parameters"))
        for name, meaning in described.items():
            is_shared = free[name].shared if name in free else is_pooled(observer)
            labels = ["all"] * len(table)
            if kinds is not None and not is_shared:
                labels = kinds.reindex(pd.MultiIndex.from_frame(table[_SESSION])).tolist()
            for kind, own in table.groupby(pd.Series(labels, table.index)):
                values = own.groupby("participant")[name].mean()
                median, decimals = values.median(), decimals_for(values)
                bounds = free[name].bounds if name in free else (-np.inf, np.inf)
                mean = ranged(*np.clip(mean_interval(values)[:3], *bounds), decimals=decimals)
                middle = ranged(median, median, median, decimals=decimals)
                rows.append((model, name, kind, middle, mean, *meaning))
    summary = pd.DataFrame(rows, columns=_HEADINGS)
    return summary.drop(columns="Sessions") if (summary["Sessions"] == "all").all() else summary
