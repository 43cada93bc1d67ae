"""The result of fitting: a table, its ranking and warnings, and each session's fitted observers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.analysis.fitting.coefficients import coefficient_table, coefficient_tests, split_by_group
from yoked.analysis.fitting.likelihood import free_parameters, is_pooled
from yoked.analysis.fitting.ranking import PERSON, bic_by_participant, rank
from yoked.core.formulas.varying import Varying
from yoked.core.model import Twin
from yoked.core.observer import Observer
from yoked.core.table import SESSION_KEY
from yoked.core.task import Task
from yoked.core.trials import SessionKey, Trials
from yoked.report.wording import counted, first_of
from yoked.support.errors import YokedError
from yoked.support.names import look_up
from yoked.support.results import shows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUMMED_COLUMNS = (
    *("n_trials", "n_parameters", "log_likelihood", "bic", "aic", "held_out_log_likelihood"),
    *("n_held_out", "choice_log_likelihood", "held_out_choice_log_likelihood"),
)
"""The columns of a table of fits that add up over sessions."""
_SCORES = {
    "n_held_out": "n_trials",
    "held_out_choice_log_likelihood": "held_out_log_likelihood",
    "choice_log_likelihood": "log_likelihood",
}
_ADVICE = {
    "on a bound": (
        "{names} ended on a bound",
        "Those responses are best explained at or past the end of its range. If the bound means "
        "something, as no lapses or no learning does, fix it there or prefer a simpler observer. "
        "If not, the trials may say little of it, as those placed at a threshold do of a slope. "
        "Also check the data's units, and that the responses follow the stimuli.",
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


@shows("ranking", "table", "coefficient_tests")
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
    covariates: pd.DataFrame | None = field(default=None, repr=False, kw_only=True)
    """By person, the formulas' predictors that are constant within everybody."""
    left_out: Mapping[str, int] = field(default_factory=dict, repr=False, kw_only=True)
    """By participant, the answered trials that were not scored for want of a predictor."""
    joined: pd.DataFrame | None = field(default=None, repr=False, kw_only=True)
    """By participant, session and trial, predictors that the people's own table lacks."""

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

    def bic_by_participant(self, fitted_to: str | None = None) -> pd.DataFrame:
        """Return BIC summed over sessions: a row a participant, and a column an observer.

        By default it is of the observers that come first in the `ranking`.
        """
        kinds = dict.fromkeys(sorted(self.table["fitted_to"]))
        if fitted_to is not None:
            look_up("fitted_to", fitted_to, kinds)
        return bic_by_participant(self.table, fitted_to or next(iter(kinds)))

    def ranking(self) -> pd.DataFrame:
        """Rank the observers by how common each is, among those fitted to the same data.

        `frequency` is its estimated share of the population, and `protected_exceedance` the
        probability that it is the commonest; both are NaN for one with no rival. `is_winner` needs
        0.95, and is true for at most one: observers of choices come first. `n_best` counts whom
        it alone fits best. `delta_bic` is its summed BIC less that of the first among its rivals,
        and `mean_delta_bic` is that for an average participant, with its 95% interval.
        """
        return self._ranking.copy()

    def scores(self) -> pd.DataFrame | None:
        """Return each participant's log-likelihood of the first response, held out and fitted."""
        if "n_held_out" not in self.table:
            return None
        groups = self.table.groupby(["participant", "model"], sort=False)
        return groups[list(_SCORES)].sum().rename(columns=_SCORES).reset_index()

    def estimates(self, model: str) -> pd.DataFrame:
        """Return an observer's rows, or one a participant where sessions share all parameters."""
        observer = look_up("model", model, self.observers)
        rows = self.table[self.table["model"] == model]
        if not is_pooled(observer):
            return rows
        # Sessions whose designs an observer depends on are fitted apart, and so have other values.
        fits = rows.groupby([*PERSON, *free_parameters(observer)], sort=False)
        totals = fits[[name for name in SUMMED_COLUMNS if name in rows]].transform("sum")
        totals["warnings"] = fits["warnings"].transform(_joined_warnings)
        return rows.assign(**totals)[fits.cumcount() == 0].drop(columns="session")

    def coefficients(self) -> pd.DataFrame:
        """Return the formulas' estimates, with a row for each fit and coefficient.

        What follows from the parameters, such as a jnd, has a row for each combination of levels.
        """
        return coefficient_table(self._with_formulas())

    def coefficient_tests(self) -> pd.DataFrame:
        """Test the coefficients across people, by t tests with 95% limits.

        The `kind` of a row is a parameter's `value` or an `effect` on it, the `difference` between
        two coefficients, or the regression of one on what differs `between` people. `p_holm` is
        corrected for all the tests of its `parameter`.
        """
        return coefficient_tests(self._with_formulas(), self.covariates)

    @property
    def has_formulas(self) -> bool:
        """Whether any observer with a formula was fitted."""
        return any(isinstance(self.observers[x], Varying) for x in self.table["model"].unique())

    def _with_formulas(self) -> list[tuple[Varying, pd.DataFrame]]:
        if not self.has_formulas:
            raise YokedError("No fitted observer has a formula. Give one with observer.varying.")
        varying = [each for each in self.observers.values() if isinstance(each, Varying)]
        return [(each, rows) for each in varying if len(rows := self.estimates(each.name))]

    @cached_property
    def warnings(self) -> list[str]:
        """What deserves a look, each with the fits concerned and a remedy."""
        messages, missing = [], {}
        if self.left_out:
            by_person = [f"{n:,} of {who}" for who, n in self.left_out.items()]
            messages.append(
                f"For want of a predictor's value, no observer was fitted to "
                f"{counted(sum(self.left_out.values()), 'answered trial')} "
                f"({first_of(by_person, 3)}). Those that learn still saw them."
            )
        for model, observer in self.observers.items():
            keys = self.table.loc[self.table["model"] == model, list(SESSION_KEY)].to_numpy(object)
            unfitted = set(self.sessions) - set(map(SessionKey._make, keys))
            missing[observer.fitted_to] = [_label(key._asdict()) for key in sorted(unfitted)]
            rows = self.estimates(model).to_dict("records")
            concerned: dict[str, list[str]] = {}
            for row in rows:
                for problem in filter(None, row["warnings"].split("; ")):
                    concerned.setdefault(problem, []).append(_label(row))
            for problem, where in sorted(concerned.items()):
                kind, _, names = problem.partition(": ")
                finding, remedy = _ADVICE.get(kind) or (
                    "{names}",
                    observer.remedies.get(problem, ""),
                )
                names = names if kind in _ADVICE else problem
                messages.append(
                    f"For '{model}', {finding.format(names=names)} in {len(where)} of {len(rows)} "
                    f"fits ({first_of(where, 3)}). {remedy}"
                )
        for fitted_to, where in missing.items():
            if where:
                lacking = "a response time" if "time" in fitted_to.split("+") else "a response"
                messages.append(
                    f"Not fitted to {fitted_to}: {first_of(where, 3)}. No included trial of the "
                    f"main phase has {lacking} there; check the exclusions and the data."
                )
        return messages

    def plot(self) -> "Figure":
        """Draw how far each observer's BIC is from the first in rank, for each participant."""
        from yoked.analysis.fitting.figures import plot_ranking

        groups = self._ranking.groupby("fitted_to")["model"]
        bics = {str(kind): self.bic_by_participant(str(kind))[list(own)] for kind, own in groups}
        return plot_ranking(bics, self.observers)

    def plot_parameters(self, model: str | None = None) -> "Figure":
        """Draw an observer's estimates with their intervals; by default, the first in rank."""
        from yoked.analysis.fitting.figures import plot_parameters

        model = model or self.ranking()["model"][0]
        return plot_parameters(self.estimates(model), self.observers[model], self.observers)

    def plot_coefficients(self, model: str | None = None) -> "Figure":
        """Draw each person's coefficients, with their means; by default, of the first with any."""
        from yoked.analysis.fitting.figures import plot_coefficients

        tables = dict(iter(self.coefficients().groupby("model", sort=False)))
        table = look_up("model with a formula", model or str(next(iter(tables))), tables)
        observer = self.observers[table["model"].iloc[0]]
        assert isinstance(observer, Varying)
        return plot_coefficients(split_by_group(table, observer, self.covariates), self.observers)

    @cached_property
    def _ranking(self) -> pd.DataFrame:
        return rank(self.table)

    @cached_property
    def _rows(self) -> dict[tuple[str, int], list[dict[Any, Any]]]:
        rows: dict[tuple[str, int], list[dict[Any, Any]]] = {}
        for row in self.table.to_dict("records"):
            rows.setdefault((row["participant"], row["session"]), []).append(row)
        return rows

    def _fitted(self, row: Mapping[str, Any]) -> Observer:
        observer = self.observers[row["model"]]
        added = () if self.joined is None else self.joined.columns
        read = [name for name in added if name in observer.requires]
        if self.joined is not None and read and isinstance(observer, Varying):
            own = self.joined.loc[(row["participant"], row["session"]), read]
            observer = observer.carrying(Trials.from_table(own.reset_index()))
        return observer.with_values({name: row[name] for name in free_parameters(observer)})


def _label(row: Mapping[Any, Any]) -> str:
    who = str(row["participant"])
    if who.isdigit():  # a bare number would read as a count
        who = f"participant {who}"
    return f"{who} session {row['session']}" if "session" in row else who


def _joined_warnings(texts: pd.Series) -> str:
    return "; ".join(dict.fromkeys(each for text in texts for each in text.split("; ") if each))
