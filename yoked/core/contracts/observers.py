"""What every observer promises."""

import numpy as np

from yoked.core.contracts.promises import (
    MOST_STANDARD_ERRORS,
    Outcome,
    outcomes,
    require,
    short_session,
)
from yoked.core.design import response_window_s
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials

_N_SAMPLES = 200


def check_observer(observer: Observer, task: Task) -> list[Outcome]:
    """Check an observer's promises on a task."""
    checks = _ObserverChecks(observer, task)
    return outcomes(
        observer.name,
        {
            "probabilities sum to one across the bounds": checks.probabilities,
            "it reads only the current stimulus and earlier trials": checks.causality,
            "its likelihood agrees with predict": checks.likelihood,
            "its samples agree with predict": checks.samples,
            "its gradient agrees with its likelihood": checks.gradient,
        },
    )


class _ObserverChecks:
    def __init__(self, observer: Observer, task: Task) -> None:
        self.task, self.observer = task, observer.for_task(task)

    def _answered(self, seed: int = 0) -> Trials:
        trials = short_session(self.task, seed)
        rng = np.random.default_rng(seed)
        return trials.with_responses(self.observer.respond(self.task, trials, rng))

    def probabilities(self) -> None:
        trials, declared = self._answered(), self.observer.parameters()
        edges = [{name: edge} for name, each in declared.items() for edge in each.bounds]
        for values in [{}, *edges]:
            predicted = self.observer.with_values(values).predict(trials)
            where = f" with {values}" if values else ""
            shape = (len(trials), len(self.task.choices))
            require(predicted.shape == shape, f"predict must have shape (trials, choices){where}.")
            is_proper = (predicted >= -1e-9).all() and np.allclose(predicted.sum(axis=1), 1)
            require(is_proper, f"Some probabilities are negative, NaN or do not sum to one{where}.")

    def causality(self) -> None:
        trials = self._answered()
        whole, n_choices = self.observer.predict(trials), len(self.task.choices)
        for last in np.linspace(0, len(trials) - 1, 6).astype(int):
            so_far = trials.take(slice(last + 1))
            for column, indices in (
                ("answer", so_far.answer_index),
                ("choice", so_far.choice_index),
            ):
                labels = so_far[column].astype(object)
                labels[last] = self.task.choices[(indices[last] + 1) % n_choices]
                seen = self.observer.predict(so_far.with_columns(**{column: labels.astype(str)}))
                require(
                    np.allclose(seen[last], whole[last], atol=2e-3),
                    f"Trial {last + 1} depends on later trials, or on its own answer or choice.",
                )

    def likelihood(self) -> None:
        if self.observer.fitted_to != "choice":
            return self._likelihood_of_times()
        trials = self._answered()
        chosen = self.observer.predict(trials)[np.arange(len(trials)), trials.choice_index]
        expected = np.where(trials.choice_index == NO_CHOICE, 1, chosen)
        is_same = np.allclose(np.exp(self.observer.log_likelihood(trials)), expected, atol=2e-3)
        return require(is_same, "log_likelihood is not the log of predict's probability.")

    def _likelihood_of_times(self) -> None:
        """Integrating the likelihood over time must leave the probability of the choice."""
        trials, times = self._answered(), np.geomspace(0.002, response_window_s(self.task), 500)
        masses = []
        for choice in range(len(self.task.choices)):
            responses = (
                Responses(np.full(len(trials), choice), np.full(len(trials), t)) for t in times
            )
            logs = [self.observer.log_likelihood(trials.with_responses(each)) for each in responses]
            masses.append(np.trapezoid(np.exp(logs), times, axis=0))
        is_same = np.allclose(np.transpose(masses), self.observer.predict(trials), atol=0.02)
        require(is_same, "The likelihood, summed over time, is not predict's probability.")

    def samples(self) -> None:
        if type(self.observer).sample is Observer.sample:
            return
        trials, rng = short_session(self.task), np.random.default_rng(0)
        surplus, variance = np.zeros((2, len(trials), len(self.task.choices)))
        for _ in range(_N_SAMPLES):
            responses = self.observer.sample(trials, rng)
            predicted = self.observer.predict(trials.with_responses(responses))
            is_answered = (responses.choice_index != NO_CHOICE)[:, None]
            is_chosen = responses.choice_index[:, None] == np.arange(predicted.shape[1])
            surplus += is_answered * (is_chosen - predicted)
            variance += is_answered * predicted * (1 - predicted)
        is_close = np.abs(surplus) <= MOST_STANDARD_ERRORS * np.sqrt(variance) + 2
        require(is_close.all(), "sample gives choices in other shares than predict.")

    def gradient(self) -> None:
        if type(self.observer).gradient is Observer.gradient:
            return
        trials = self._answered()
        arguments = (trials, list(self.observer.parameters()), np.linspace(0, 2, len(trials)))
        own = np.hstack(self.observer.gradient(*arguments))
        numeric = np.hstack(Observer.gradient(self.observer, *arguments))
        require(
            np.allclose(own, numeric, rtol=0.02, atol=0.05), "It differs from finite differences."
        )
