"""Logistic regression of the choice on the stimulus and on what earlier trials held."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from yoked.core.declarations import Parameter, parameter, setting
from yoked.core.design import example_session
from yoked.core.observer import Observer, Probabilities
from yoked.core.outcomes import blank_outcome
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.observers import signed
from yoked.models.observers.evidence import ANY_SIZE, suited
from yoked.models.observers.priors import require_two_choices
from yoked.models.observers.signed import ANSWER, NONE
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
MOST_LAGS = 50
_MOST_LOG_ODDS = 50
_ANY = (-ANY_SIZE, ANY_SIZE)


@dataclass(frozen=True)
class LogisticRegression(Observer):
    """Makes the second choice with log odds that add a bias, the stimulus and earlier trials.

    `slope` multiplies the column `evidence`. Each column in `history` has a weight for each of the
    last `n_lags` trials, such as `choice_1`. A choice or an answer counts as -1 for the first and 1
    for the second, and a reward is multiplied by the choice that earned it.

    >>> sticky = LogisticRegression(evidence="none").with_values({"choice_1": np.log(3)})
    >>> sticky.predict(Trials({"choice": np.array(["b", "a", "a"])}, "ab"))[:, 1]
    array([0.5 , 0.75, 0.25])
    """

    requires = ("choice",)
    bias: float = parameter(
        0.0, bounds=_ANY, plausible=(-0.5, 0.5), unit="log odds", description="intercept"
    )
    slope: float = parameter(
        1.0,
        bounds=_ANY,
        plausible=(0.5, 2),
        unit="log odds per unit of evidence",
        description="weight of the stimulus",
    )
    evidence: str | None = setting(None, "The stimulus.")
    """A column of numbers, ``"answer"`` or ``"none"``. By default, the task's psychometric axis."""
    history: str | None = setting(None, "What is read of earlier trials.")
    """Columns joined by ``+``. By default `choice`, and `reward` or else `answer` if known."""
    n_lags: int = setting(1, "Earlier trials that are read.")
    _weights: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    """The values of the history's parameters, which the options name and so cannot be fields."""

    def __post_init__(self) -> None:
        if not isinstance(self.n_lags, int) or not 0 <= self.n_lags <= MOST_LAGS:
            raise YokedError(f"n_lags must be a whole number up to {MOST_LAGS}, not {self.n_lags}.")
        earlier, weights = self.parameters(), dict(self._weights)
        declared = {name: earlier[name] for name in type(self).parameters()}
        for name, (column, lag) in self._terms.items():
            description = f"weight of the {column} at lag {lag}"
            usual = Parameter(_ANY, (-0.5, 0.5), "log odds", True, description)
            declared[name], vars(self)[name] = earlier.get(name, usual), weights.get(name, 0.0)
        columns = [self.evidence or NONE, *(column for column, _ in self._terms.values())]
        columns += ["choice"] if "reward" in columns else []
        vars(self).update(
            _redeclared=declared,
            per_trial=tuple(declared),
            requires=tuple(name for name in dict.fromkeys(columns) if name != NONE),
        )
        super().__post_init__()

    def predictors(self, trials: Trials) -> dict[str, Floats]:
        """Return what each parameter multiplies. Anything unknown counts as 0."""
        column = self.evidence or signed.usual_column(trials)
        stimulus = signed.signed_values(trials, column) if column != NONE else np.zeros(len(trials))
        found = {"bias": np.ones(len(trials)), "slope": np.nan_to_num(stimulus)}
        for name, (column, lag) in self._terms.items():
            if lag == 1:
                values = np.nan_to_num(signed.signed_values(trials, column))
                if column == "reward":
                    values = values * signed.signed_values(trials, "choice")
            found[name] = np.append(np.zeros(lag), values)[: len(trials)]
        return found

    def predict(self, trials: Trials) -> Probabilities:
        log_odds = self._log_odds(self.predictors(trials))
        return expit(np.column_stack([-log_odds, log_odds]))

    def trial_gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        predictors, side = self.predictors(trials), signed.signed_values(trials, "choice")
        p_chosen = expit(side * self._log_odds(predictors))
        weights = weights * (trials.choice_index != NO_CHOICE)
        total = weights @ np.log(np.maximum(p_chosen, SMALLEST_PROBABILITY))
        d_log_odds = weights * side * (1 - p_chosen) * (p_chosen > SMALLEST_PROBABILITY)
        return float(total), np.array([d_log_odds * predictors[name] for name in names])

    def for_task(self, task: Task) -> Self:
        """Take the terms that the task has, and ranges that suit their units."""
        example = example_session(task)
        usual = "choice + answer" if signed.has_both_answers(example) else "choice"
        if _has_rewards(task, example):
            usual = "choice + reward"
        observer = self._replace(history=self.history or usual)
        return observer._with_ranges(observer._column(task, example), example)

    def for_data(self, task: Task, trials: Trials) -> Self:
        column, declared = self._column(task, trials), self.parameters()
        if not self.evidence:
            if signed.gives_the_sign(self, declared["slope"].predictors, column, trials):
                raise YokedError(
                    f"slope of '{self.name}' already multiplies '{column}', so its formula must "
                    "not hold the stimulus too. Put such predictors in the formula of bias."
                )
            added = declared["bias"].predictors
            if column in added or (
                column == ANSWER and signed.gives_the_sign(self, added, column, trials)
            ):
                column = NONE
        observer = self._replace(evidence=column)
        if column == NONE:
            if declared["slope"].predictors:
                raise YokedError(
                    f"slope of '{self.name}' has a formula, but nothing to multiply. Name the "
                    "stimulus's column in the option evidence, or give the formula to bias."
                )
            observer = observer.with_values({"slope": 0.0})
            observer = observer.redeclaring("slope", free=False, shared=False)
        return observer._with_ranges(column, trials)

    def check_fits(self, task: Task, trials: Trials) -> None:
        require_two_choices(self, task)
        has_responses = "choice" in trials and trials.scored.any()
        responses = dict.fromkeys(["choice", *blank_outcome(task)], np.zeros(len(trials)))
        super().check_fits(task, trials if has_responses else trials.with_columns(**responses))
        signed.require_values(self, self.evidence or signed.usual_column(trials), trials)
        for column, _ in self._terms.values():
            if column in trials and not signed.is_numeric(trials, column):
                raise YokedError(
                    f"The history of '{self.name}' takes choice, answer and columns of numbers, "
                    f"but '{column}' holds text."
                )
        if has_responses:
            self._require_distinct_terms(trials)

    @property
    def _terms(self) -> dict[str, tuple[str, int]]:
        """The column and the lag of each weight of the history, by the weight's name."""
        columns = [name.strip() for name in (self.history or "choice").split("+")]
        lags = range(1, self.n_lags + 1)
        return {f"{name}_{lag}": (name, lag) for name in columns if name != NONE for lag in lags}

    def _column(self, task: Task, trials: Trials) -> str:
        if self.evidence:
            return self.evidence
        if signed.EVIDENCE in trials:
            return signed.EVIDENCE
        has_answers = signed.has_both_answers(trials)
        axis = task.psychometric.column if task.psychometric else None
        # An axis that says nothing of the answer, as with two intervals, cannot set the choice.
        if axis and (not has_answers or signed.points_to_answer(trials, axis)):
            return axis
        # Where choices earn rewards, the right answer has to be learned, and is no stimulus.
        return ANSWER if has_answers and not _has_rewards(task, trials) else NONE

    def _log_odds(self, predictors: dict[str, Floats]) -> Floats:
        return np.sum([getattr(self, name) * x for name, x in predictors.items()], axis=0)

    def _replace(self, **fields: Any) -> Self:
        weights = {name: fields.pop(name) for name in self._terms if name in fields}
        if weights:
            fields["_weights"] = tuple((dict(self._weights) | weights).items())
        return super()._replace(**fields)

    def _with_ranges(self, evidence: str, trials: Trials) -> Self:
        observer, offset = self, 1.0
        columns = {"slope": evidence} | {name: column for name, (column, _) in self._terms.items()}
        for name, column in columns.items():
            sd = signed.size_of(trials, column, centred=True)
            # The bias has to make up for a column that is far from 0.
            offset = max(offset, signed.size_of(trials, column) / sd)
            most = _MOST_LOG_ODDS * 10.0 ** -math.floor(math.log10(sd))
            low, high = (0.5, 2) if name == "slope" else (-0.5, 0.5)
            observer = suited(observer, name, (-most, most), (low / sd, high / sd))
        most = _MOST_LOG_ODDS * round(offset)
        reach = 0.5 if offset < 2 else 2 * offset
        return suited(observer, "bias", (-most, most), (-reach, reach))

    def _require_distinct_terms(self, trials: Trials) -> None:
        """Refuse a weight whose predictor is always 0, or follows from those before it."""
        free = [name for name, each in self.parameters().items() if each.free]
        products = np.zeros((len(free), len(free)))
        for session in trials.sessions() if free else ():
            predictors = self.predictors(session)
            design = np.array([predictors[name][session.scored] for name in free])
            products += design @ design.T
        sizes = np.sqrt(np.maximum(np.diag(products), np.finfo(float).tiny))
        products /= np.outer(sizes, sizes)
        for n, name in enumerate(free, 1):
            if np.linalg.matrix_rank(products[:n, :n], tol=1e-11) < n:
                raise YokedError(
                    f"'{self.name}' cannot estimate {name}, since its predictor never varies or "
                    f"follows from those of {', '.join(free[: n - 1]) or 'the others'}. Fix it at "
                    "0, or change the option history."
                )


def _has_rewards(task: Task, trials: Trials) -> bool:
    return "reward" in (*trials.columns, *blank_outcome(task), *getattr(task, "outcomes", ()))
