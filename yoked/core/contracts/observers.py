"""What every observer promises, and the checks that users' observers pass before use."""

import dataclasses
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from yoked.core.contracts import joint
from yoked.core.contracts.promises import (
    MOST_STANDARD_ERRORS,
    N_SHORT_TRIALS,
    Checks,
    Outcome,
    outcomes,
    require,
    require_all,
    short_session,
)
from yoked.core.design import response_window_s
from yoked.core.guards import is_built_in, overrides
from yoked.core.joint import predicted_kinds
from yoked.core.model import Predictor, is_of_choices
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.predictions import numeric_gradient
from yoked.core.table import ANSWERED, is_answered
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials, to_table
from yoked.support.errors import YokedError

_N_SAMPLES = 200
_N_CUTS = 12
_MOST_TRIALS = 2000
_TOLERANCE = 2e-3
_LONGEST_RESPONSE_S = 100
_LOOK_AHEAD_REMEDIES = {
    "choice": "Use the choices up to the trial before.",
    "response_time": "Use the times up to the trial before.",
    "answer": "Use the answers up to the trial before. If the answer stands for the stimulus, "
    "give the stimulus a column of its own in the task's derive, such as 'evidence'.",
}

_n_trials_passed: dict[tuple[object, ...], int] = {}
"""By version of an observer: a study's edited file gives new classes."""


def check_observer(
    observer: Predictor, task: Task, trials: pd.DataFrame | Trials | None = None
) -> list[Outcome]:
    """Check an observer's promises on a task: on a drawn session, or on the trials given."""
    if isinstance(trials, pd.DataFrame):
        trials = task.as_trials(task.prepare(trials))
    return outcomes(observer.name, _ObserverChecks(observer, task, trials, is_set_up=False).all())


def require_promises(observer: Predictor, task: Task, trials: Trials) -> None:
    """Refuse a user's observer that breaks a promise on the trials that it is about to be given.

    Each version is checked once for a task and a kind of table.
    """
    if is_built_in(observer) or not len(trials):
        return
    has_responses = bool(_n_answered(trials))
    declared = observer.parameters()
    free = [name for name, each in declared.items() if each.free]
    fields = getattr(observer, "__dataclass_fields__", ())
    held = repr([getattr(observer, name) for name in fields if name not in free])
    design = (type(task), repr(task), has_responses, *trials.columns)
    version = (type(observer), repr(declared), held, *design)
    # A staircase begins by asking about a trial or two, which prove little.
    n_passed = _n_trials_passed.get(version, 0)
    if n_passed < N_SHORT_TRIALS and len(trials) >= 2 * n_passed:
        checks = _ObserverChecks(observer, task, trials)
        require_all(f"The observer '{observer.name}'", checks.all())
        _n_trials_passed[version] = len(trials)


def _n_answered(trials: Trials) -> int:
    has_responses = "choice" in trials or ANSWERED in trials
    return int(is_answered(trials.columns).sum()) if has_responses else 0


def _most_answered_session(trials: Trials) -> Trials:
    def fullness(rows: np.ndarray) -> tuple[int, int]:
        return _n_answered(trials.take(rows)), len(rows)

    return trials.take(max(trials.session_rows(), key=fullness)[:_MOST_TRIALS])


def _copy(trials: Trials) -> Trials:
    return trials.take(np.arange(len(trials)))


class _ObserverChecks:
    def __init__(
        self, observer: Predictor, task: Task, trials: Trials | None, *, is_set_up: bool = True
    ) -> None:
        self.task, self._given, self._trials = task, observer, trials
        self._is_set_up = is_set_up

    def all(self) -> Checks:
        return {
            "probabilities sum to one across the bounds": self.probabilities,
            "the same trials give the same prediction": self.repeatability,
            "it reads only the current stimulus and earlier trials": self.causality,
            "its likelihood agrees with predict": self.likelihood,
            "its samples agree with predict": self.samples,
            "its gradient agrees with its likelihood": self.gradient,
        }

    @cached_property
    def observer(self) -> Predictor:
        kind = type(self._given)
        is_undecorated = any(isinstance(each, dataclasses.Field) for each in vars(kind).values())
        require(not is_undecorated, f"Put @dataclass(frozen=True) above class {kind.__name__}.")
        require(
            not isinstance(self._given.requires, str),
            f'requires must be a tuple, with a comma: ("{self._given.requires}",).',
        )
        if self.task.responses:
            predicted_kinds(self._given, Trials({}, self.task.choices, self.task.responses))
        else:
            require(is_of_choices(self._given), 'fitted_to must be "choice" or "choice+time".')
        observer = self._given.for_task(self.task)
        if self._is_set_up:
            return observer
        trials = short_session(self.task) if self._trials is None else self._trials
        return observer.for_data(self.task, trials)

    @cached_property
    def _session(self) -> Trials:
        """One session, answered by the observer unless it has answers already."""
        trials = (
            short_session(self.task)
            if self._trials is None
            else _most_answered_session(self._trials)
        )
        trials = Trials(trials.columns, trials.choices, self.task.responses)
        if not _n_answered(trials):
            trials = to_answer(self.task, trials)
            self.observer.check_fits(self.task, trials)
            trials = trials.with_responses(
                self.observer.draw(self.task, _copy(trials), np.random.default_rng(0))
            )
        self.observer.check_fits(self.task, trials)
        return trials

    def _answered(self) -> Trials:
        """A few trials, for the checks that ask many times."""
        return _copy(self._session.take(slice(N_SHORT_TRIALS)))

    def _predict(self, trials: Trials) -> np.ndarray:
        return self.observer.predict(_copy(trials))

    def probabilities(self) -> None:
        if not is_of_choices(self.observer):
            joint.check_totals(self.observer, self._answered())
            return
        trials, declared = self._session, self.observer.parameters()
        edges = [{name: edge} for name, each in declared.items() for edge in each.bounds]
        edges = [edge for edge in edges if np.isfinite(list(edge.values())).all()]
        is_answered = trials.choice_index != NO_CHOICE
        for values in [{}, *edges]:
            predicted = self.observer.with_values(values).predict(_copy(trials))
            where = f" with {values}" if values else ""
            shape = (len(trials), len(self.task.choices))
            require(predicted.shape == shape, f"predict must have shape (trials, choices){where}.")
            predicted = predicted[is_answered]
            is_proper = (predicted >= -1e-9).all() and np.allclose(predicted.sum(axis=1), 1)
            require(is_proper, f"Some probabilities are negative, NaN or do not sum to one{where}.")

    def repeatability(self) -> None:
        if not is_of_choices(self.observer):
            joint.check_repeatable(self.observer, self._answered())
            return
        trials = _copy(self._session)
        first = self.observer.predict(trials).copy()
        for name, values in self._session.columns.items():
            require(
                np.array_equal(trials[name], values, equal_nan=values.dtype.kind == "f"),
                f"predict changes the column '{name}'. Work on a copy of it.",
            )
        require(
            np.allclose(first, self._predict(self._session), rtol=0, atol=1e-9, equal_nan=True),
            "predict must draw no random numbers, and keep nothing from one call to the next.",
        )

    def causality(self) -> None:
        """A default of 0 can switch a faulty term off, so other values are tried too."""
        self._reads_only_the_past()
        plausible = {k: p.plausible for k, p in self.observer.parameters().items() if p.free}
        values = {name: low + 0.618 * (high - low) for name, (low, high) in plausible.items()}
        if values and np.isfinite(list(values.values())).all():
            with suppress(YokedError):  # another kind of fault, which is refused where it is met
                moved = self.observer.with_values(values)
                _ObserverChecks(moved, self.task, self._session)._reads_only_the_past()

    def _reads_only_the_past(self) -> None:
        if self.task.responses or blank_outcome(self.task):
            joint.check_causal(self.observer, self._answered(), blank_outcome(self.task))
        if not is_of_choices(self.observer):
            return
        trials = self._session
        whole = self._predict(trials)
        answered = np.flatnonzero(trials.choice_index != NO_CHOICE)
        places = np.linspace(0, len(answered) - 1, min(_N_CUTS, len(answered))).astype(int)
        may_read_answer = self._answer_is_the_stimulus(whole)
        for last in answered[places]:
            so_far = trials.take(slice(last + 1))
            require(
                np.allclose(self._predict(so_far)[last], whole[last], atol=_TOLERANCE),
                f"Its prediction for trial {last + 1} depends on later trials. Take no mean, "
                "range or count over the session; for_task can read such values from the design.",
            )
            for column, changed in self._other_outcomes(so_far).items():
                if column == "answer" and may_read_answer:
                    continue
                seen = self._predict(so_far.with_columns(**changed))
                require(
                    np.allclose(seen[last], whole[last], atol=_TOLERANCE),
                    f"Its prediction for trial {last + 1} depends on that trial's own {column}. "
                    + _LOOK_AHEAD_REMEDIES[column],
                )
        if "choice" not in self.observer.requires and not overrides(self.observer, "sample"):
            other = (trials.choice_index + 1) % len(self.task.choices)
            labels = np.where(trials["choice"] == "", "", np.take(self.task.choices, other))
            seen = self._predict(trials.with_columns(choice=labels))
            require(
                np.allclose(seen[answered], whole[answered], atol=_TOLERANCE),
                'It learns from earlier choices, so add "choice" to requires. Otherwise it is '
                "simulated without them.",
            )

    def _answer_is_the_stimulus(self, whole: np.ndarray) -> bool:
        """With no stimulus columns, the answer says what was shown, as in signal detection.

        To an observer that learns from earlier answers it is feedback, which comes too late. To a
        curve of accuracy it says which choice is right, whatever the stimulus columns.
        """
        trials, is_of_accuracy = self._session, getattr(self.observer, "of_accuracy", False)
        if (self.task.stimulus_columns and not is_of_accuracy) or "answer" not in trials:
            return False
        other = np.take(self.task.choices, trials.answer_index + 1, mode="wrap")
        is_odd = np.arange(len(trials)) % 2 == 1
        seen = self._predict(trials.with_columns(answer=np.where(is_odd, trials["answer"], other)))
        return np.allclose(seen[is_odd], whole[is_odd], atol=_TOLERANCE, equal_nan=True)

    def _other_outcomes(self, trials: Trials) -> dict[str, dict[str, np.ndarray]]:
        """Return the columns that change if the last trial turns out otherwise, by the cause."""
        changed, choices = {}, self.task.choices
        is_last = np.arange(len(trials)) == len(trials) - 1
        for column in ("answer", "choice"):
            if column in trials and (label := trials[column][-1]) in choices:
                other = choices[(choices.index(label) + 1) % len(choices)]
                changed[column] = np.where(is_last, other, trials[column])
        if "response_time" in trials and np.isfinite(trials["response_time"][-1]):
            changed["response_time"] = trials["response_time"] * np.where(is_last, 1.5, 1)
        found = {column: {column: values} for column, values in changed.items()}
        if "choice" in found and not is_built_in(self.task):
            found["choice"] |= self._following_from(trials, found["choice"])
        return found

    def _following_from(
        self, trials: Trials, changed: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Return the derived columns, such as being correct, that change with these."""
        tables = (to_table([each]) for each in (trials, trials.with_columns(**changed)))
        try:
            old, new = (pd.DataFrame(dict(self.task.derive(t)), t.index) for t in tables)
        except YokedError:  # a fit leaves out the labels that no observer reads
            return {}
        names = [name for name in new if name in trials and not new[name].equals(old[name])]
        return Trials.from_table(new[names]).columns

    def likelihood(self) -> None:
        if not is_of_choices(self.observer):
            return joint.check_likelihood(self.observer, self._answered())
        if self.observer.fitted_to != "choice":
            return self._likelihood_of_times()
        trials = self._answered()
        chosen = self.observer.predict(trials)[np.arange(len(trials)), trials.choice_index]
        is_close = np.isclose(np.exp(self.observer.log_likelihood(trials)), chosen, atol=_TOLERANCE)
        is_same = is_close[trials.choice_index != NO_CHOICE].all()
        return require(is_same, "log_likelihood is not the log of predict's probability.")

    def _likelihood_of_times(self) -> None:
        """Integrating the likelihood over time must leave the probability of the choice."""
        trials = self._answered()
        varied = trials.choice_index != NO_CHOICE
        if {"choice", "response_time"} & set(self.observer.requires):
            # It may read earlier responses, which must then stay as they are.
            varied &= varied.cumsum() == varied.sum()
        predicted = self.observer.predict(trials)[varied]
        # A model may know of the deadline, or let responses come after it.
        limits = {min(response_window_s(self.task), _LONGEST_RESPONSE_S), _LONGEST_RESPONSE_S}
        masses = (self._masses(trials, varied, limit) for limit in limits)
        is_same = any(np.allclose(each, predicted, atol=0.02) for each in masses)
        require(is_same, "The likelihood, summed over time, is not predict's probability.")

    def _masses(self, trials: Trials, varied: np.ndarray, limit_s: float) -> np.ndarray:
        times, masses = np.geomspace(0.002, limit_s, 500), []
        for choice in range(len(self.task.choices)):
            choices = np.where(varied, choice, trials.choice_index)
            responses = (
                Responses(choices, np.where(varied, t, trials["response_time"])) for t in times
            )
            logs = [self.observer.log_likelihood(trials.with_responses(each)) for each in responses]
            masses.append(np.trapezoid(np.exp(logs), times, axis=0)[varied])
        return np.transpose(masses)

    def samples(self) -> None:
        if not overrides(self.observer, "sample"):
            return
        if not is_of_choices(self.observer):
            joint.check_samples(self.observer, self._answered())
            return
        trials, rng = self._answered().unanswered(), np.random.default_rng(0)
        residuals, variance = np.zeros((2, len(trials), len(self.task.choices)))
        for _ in range(_N_SAMPLES):
            responses = self.observer.sample(trials, rng)
            predicted = self.observer.predict(trials.with_responses(responses))
            is_answered = (responses.choice_index != NO_CHOICE)[:, None]
            is_chosen = responses.choice_index[:, None] == np.arange(predicted.shape[1])
            residuals += np.where(is_answered, is_chosen - predicted, 0)
            variance += np.where(is_answered, predicted * (1 - predicted), 0)
        is_close = np.abs(residuals) <= MOST_STANDARD_ERRORS * np.sqrt(variance) + 2
        require(is_close.all(), "sample gives choices in other shares than predict.")

    def gradient(self) -> None:
        if not any(overrides(self.observer, name) for name in ("gradient", "trial_gradient")):
            return
        trials = self._answered()
        arguments = (trials, list(self.observer.parameters()), np.linspace(0, 2, len(trials)))
        own = np.hstack(self.observer.gradient(*arguments))
        numeric = np.hstack(numeric_gradient(self.observer, *arguments))
        require(
            np.allclose(own, numeric, rtol=0.02, atol=0.05), "It differs from finite differences."
        )
