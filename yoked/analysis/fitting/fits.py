"""The result of fitting: a table, its ranking and warnings, and each session's fitted observers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.analysis.fitting.likelihood import free_parameters
from yoked.core.model import Twin
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY
from yoked.core.task import Task
from yoked.core.trials import SessionKey, Trials
from yoked.report.wording import first_of
from yoked.stats.intervals import mean_interval
from yoked.support.errors import YokedError
from yoked.support.names import look_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PERSON = ["source", "instance", "participant"]
_ADVICE = {
    "on a bound": (
        "{names} ended on a bound",
        "Those responses are best explained at or past the end of its range. If the bound means "
        "something, as no lapses or no learning does, fix it there or prefer a simpler observer. "
        "If not, check the data's units and that the responses follow the stimuli.",
    ),
    "not separable": (
        "the data cannot tell {names} apart",
        "Do not interpret them one by one: fix one, share it across sessions, or fit "
        "hierarchically.",
    ),
    "not constrained": (
        "the data do not constrain {names}",
        "Do not interpret it: fix it, share it across sessions, or collect more trials.",
    ),
    "starts disagree": (
        "no two starts agreed on the best fit",
        "A better one may exist: raise n_starts, or free fewer parameters.",
    ),
    "impossible responses": (
        "some responses are all but impossible",
        "These few trials can decide the fit and the ranking: add lapses.",
    ),
}


@dataclass(frozen=True, eq=False)
class Fits:
    """What `fit` returns. Give it to `replay` to have each person's fitted observers as twins."""

    table: pd.DataFrame
    """A row for each session and observer."""
    observers: Mapping[str, Observer]
    """By name, as they were before fitting."""
    sessions: Sequence[SessionKey] = field(repr=False)
    """All but the wholly excluded, even those with nothing to score."""
    interval: float | None
    """The level of the ``_lower`` and ``_upper`` columns."""

    def observer(self, participant: str, session: int, model: str) -> Observer:
        """Return one session's fitted observer."""
        look_up("model", model, self.observers)
        rows = [row for row in self._rows.get((participant, session), []) if row["model"] == model]
        if len(rows) != 1:
            raise YokedError(
                f"There are {len(rows)} fits of '{model}' to session {session} of participant "
                f"{participant}, not one."
            )
        return self._fitted(rows[0])

    def twins(self, task: Task, session: Trials) -> Iterator[Twin]:
        """Yield the observers that were fitted to this participant's session."""
        key = session.key
        rows = self._rows.get((key.participant, key.session), [])
        same_source = [row for row in rows if (row["source"], row["instance"]) == key[:2]]
        return (Twin(self._fitted(row)) for row in same_source or rows)

    def bic_by_participant(self, fitted_to: str = "choice") -> pd.DataFrame:
        """Return BIC summed over sessions: a row a participant, and a column an observer."""
        rows = self.table[self.table["fitted_to"] == fitted_to]
        summed = rows.pivot_table("bic", _PERSON, "model", "sum")
        return summed[summed.sum().sort_values(kind="stable").index]

    def ranking(self) -> pd.DataFrame:
        """Rank the observers by summed BIC, among those that were fitted to the same data.

        `delta_bic` is the excess over the winner, summed; `mean_delta_bic` is that excess for an
        average participant, with its 95% interval; `n_best` counts whom each observer fits best.
        """
        summed = ["log_likelihood", "bic", "aic", "held_out_log_likelihood"]
        totals = self.table.groupby("model")[[name for name in summed if name in self.table]].sum()
        rows = []
        for fitted_to in sorted(set(self.table["fitted_to"])):
            bic = self.bic_by_participant(fitted_to)
            for model in bic:
                excess = bic[model] - bic.iloc[:, 0]
                mean = mean_interval(excess)
                rows.append(
                    {"model": model, "fitted_to": fitted_to, "n_participants": len(bic)}
                    | {"n_best": int((bic.idxmin(axis=1) == model).sum())}
                    | totals.loc[model].to_dict()
                    | {"delta_bic": excess.sum(), "mean_delta_bic": mean.mean}
                    | {"mean_delta_bic_lower": mean.low, "mean_delta_bic_upper": mean.high}
                )
        return pd.DataFrame(rows)

    @cached_property
    def warnings(self) -> list[str]:
        """What deserves a look, each with the sessions concerned and a remedy."""
        messages, missing = [], {}
        for model, observer in self.observers.items():
            rows = self.table[self.table["model"] == model]
            keys = list(map(SessionKey._make, rows[list(SESSION_KEY)].to_numpy(object)))
            missing[observer.fitted_to] = sorted(set(self.sessions) - set(keys))
            concerned: dict[str, list[SessionKey]] = {}
            for key, problems in zip(keys, rows["warnings"], strict=True):
                for problem in filter(None, problems.split("; ")):
                    concerned.setdefault(problem, []).append(key)
            for problem, where in sorted(concerned.items()):
                kind, _, names = problem.partition(": ")
                finding, remedy = _ADVICE.get(kind) or (
                    "{names}",
                    observer.remedies.get(problem, ""),
                )
                names = names if kind in _ADVICE else problem
                messages.append(
                    f"For '{model}', {finding.format(names=names)} in {len(where)} of {len(rows)} "
                    f"fits ({_listed(where)}). {remedy}"
                )
        for fitted_to, where in missing.items():
            if where:
                lacking = "a response" if fitted_to == "choice" else "a response time"
                messages.append(
                    f"Not fitted to {fitted_to}: {_listed(where)}. No included trial of the main "
                    f"phase has {lacking} there; check the exclusions and the data."
                )
        return messages

    def plot(self) -> "Figure":
        """Draw how far each observer's BIC is from the winner's, for each participant."""
        from yoked.analysis.fitting.figures import plot_ranking

        kinds = sorted(set(self.table["fitted_to"]))
        return plot_ranking({kind: self.bic_by_participant(kind) for kind in kinds}, self.observers)

    def plot_parameters(self, model: str | None = None) -> "Figure":
        """Draw an observer's estimates with their intervals; by default, the winner's."""
        from yoked.analysis.fitting.figures import plot_parameters

        model = model or self.ranking()["model"][0]
        observer = look_up("model", model, self.observers)
        return plot_parameters(self.table, observer, self.observers)

    @cached_property
    def _rows(self) -> dict[tuple[str, int], list[dict[Any, Any]]]:
        rows: dict[tuple[str, int], list[dict[Any, Any]]] = {}
        for row in self.table.to_dict("records"):
            rows.setdefault((row["participant"], row["session"]), []).append(row)
        return rows

    def _fitted(self, row: Mapping[str, Any]) -> Observer:
        observer = self.observers[row["model"]]
        return observer.with_values({name: row[name] for name in free_parameters(observer)})


def _listed(keys: Sequence[SessionKey]) -> str:
    return first_of([f"{key.participant} session {key.session}" for key in keys], 3)
