"""Observers: models that give the probability of each choice, and so can be fitted."""

import dataclasses
import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.contracts.observers import require_promises
from yoked.core.contracts.results import check_results
from yoked.core.declarations import Parameter
from yoked.core.guards import guard_methods, overrides
from yoked.core.joint import draw_responses, log_likelihoods, predicted_kinds, predictions
from yoked.core.model import is_of_choices, predicted_responses
from yoked.core.order import require_order
from yoked.core.outcomes import Earnings, blank_outcome, to_answer, with_outcomes
from yoked.core.predictions import draw_choices, numeric_gradient
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.table import require_columns
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Responses, Trials
from yoked.support.errors import YokedError
from yoked.support.names import kebab_case, unknown_name
from yoked.support.results import public

Probabilities = NDArray[np.float64]
"""Shape (trials, choices); each row sums to one."""

_GUARDED = (
    *("predict", "log_likelihood", "gradient", "trial_gradient", "sample", "draw"),
    *("latents", "quantities", "for_task", "for_data", "check_fits", "diagnose"),
)


class _Parameters:
    """Lets ``parameters()`` be asked of a class, or of an observer with some of them adjusted."""

    def __get__(
        self, observer: "Observer | None", kind: "type[Observer]"
    ) -> Callable[[], Mapping[str, Parameter]]:
        declared = vars(observer).get("_redeclared") if observer is not None else None
        return lambda: declared or _declared_by(kind)


@functools.cache
def _declared_by(kind: type) -> Mapping[str, Parameter]:
    fields = getattr(kind, "__dataclass_fields__", {}).values()
    return {f.name: f.metadata["parameter"] for f in fields if "parameter" in f.metadata}


@functools.cache
def _init_fields(kind: type) -> tuple[str, ...]:
    if not dataclasses.is_dataclass(kind):
        raise YokedError(f"Put @dataclass(frozen=True) above class {kind.__name__}.")
    return tuple(field.name for field in dataclasses.fields(kind) if field.init)


class Observer(ABC):
    """A frozen dataclass whose fields are its parameters, and which writes `predict`.

    `log_likelihood`, `sample` and `gradient` follow from `predict`, and may be overridden for
    response times or for speed. Each method sees one session in the order that it ran, so learning
    restarts with each session. Callers may hand `predict` and `log_likelihood` a DataFrame of any
    number of sessions, and get its rows back in their order.
    """

    name: ClassVar[str]
    """Taken from the class name, as in ``learned-prior``."""
    requires: ClassVar[tuple[str, ...]] = ()
    """The columns that it reads; ``answer`` and ``choice`` too, if it learns from earlier ones."""
    choices: ClassVar[tuple[str, ...]] = ()
    """The choices that it is written for, if it serves only those."""
    fitted_to: ClassVar[str] = "choice"
    """What its likelihood is of: ``choice``, ``choice+time``, or responses by name, as in
    ``choice+confidence`` or ``report_deg``. Each is ranked separately."""
    folded: ClassVar[tuple[str, ...]] = ()
    """The `quantities` that drop a sign. Noise alone lifts their mean, so reports give none."""
    remedies: ClassVar[Mapping[str, str]] = {}
    """What to do about each cause that `diagnose` can name."""
    per_trial: ClassVar[tuple[str, ...]] = ()
    """The parameters that may be arrays with one value a trial, as a formula makes them. The value
    of one that drives learning applies to the update after its trial."""
    momentary: ClassVar[tuple[str, ...]] = ()
    """The parameters that cannot be arrays, but act on the current trial alone."""
    parameters = _Parameters()
    """Called, it returns the declaration of each parameter, by name."""

    def __init_subclass__(cls) -> None:
        if "name" not in cls.__dict__:
            cls.name = kebab_case(cls.__name__)
        if not issubclass(next(c for c in cls.__mro__ if "predict" in vars(c)), Observer):
            cls.predict = cls.predict  # type: ignore[method-assign]  # a mixin's is checked too
        check_results(cls)
        guard_methods(cls, "observer", *_GUARDED)
        for method in ("predict", "log_likelihood"):
            if method in cls.__dict__:
                setattr(cls, method, _accepting_tables(cls.__dict__[method]))

    def __post_init__(self) -> None:
        for name, declared in self.parameters().items():
            value = getattr(self, name)
            if isinstance(value, float) and declared.bounds[0] <= value <= declared.bounds[1]:
                continue  # a fit makes thousands of copies
            ends = (*declared.bounds, *type(self).parameters().get(name, declared).bounds)
            low, high = min(ends), max(ends)
            if not isinstance(value, int | float | np.number) or not low <= value <= high:
                raise YokedError(
                    f"{name} of '{self.name}' must be a number from {low:g} to {high:g}, "
                    f"not {value!r}."
                )

    def with_values(self, values: Mapping[str, float]) -> Self:
        """Return a copy with some parameters changed."""
        self._require_parameters(values)
        return self._replace(**values)

    def with_trial_values(self, values: Mapping[str, Any]) -> Self:
        """Return a copy for one session, in which these parameters have one value a trial."""
        copy = self._replace()
        vars(copy).update(values)
        return copy

    @public
    def freeing(self, *names: str) -> Self:
        """Return a copy whose fits estimate these parameters too.

        >>> from yoked.models import Probabilistic
        >>> observer = Probabilistic().freeing("sigma").fixing(p_low=0.5)
        >>> [name for name, declared in observer.parameters().items() if declared.free]
        ['sigma', 'sigma_sensory', 'p_distractor']
        """
        return self.redeclaring(*names, free=True)

    @public
    def fixing(self, **values: float) -> Self:
        """Return a copy whose fits hold these parameters at these values."""
        return self.with_values(values).redeclaring(*values, free=False, shared=False, given=True)

    @public
    def sharing(self, *names: str) -> Self:
        """Return a copy whose fits give these parameters one value for all a person's sessions."""
        return self.redeclaring(*names, free=True, shared=True)

    def redeclaring(self, *names: str, **changes: Any) -> Self:
        """Return a copy in which these parameters have another `plausible` range, say."""
        self._require_parameters(names)
        declared = self.parameters()
        changed = {}
        for name in names:
            chosen = {*declared[name].chosen, *changes} & {"bounds", "plausible"}
            fields: dict[str, Any] = {"chosen": tuple(sorted(chosen)), **changes}
            changed[name] = dataclasses.replace(declared[name], **fields)
        copy = self._replace()
        vars(copy)["_redeclared"] = {**declared, **changed}
        return copy

    def options(self) -> dict[str, Any]:
        """Return the fields that are not parameters, such as a curve's `axis`."""
        fields: Sequence[Any] = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        shown = (field.name for field in fields if field.init and field.repr)
        return {name: getattr(self, name) for name in shown if name not in self.parameters()}

    def with_options(self, **options: Any) -> Self:
        """Return a copy with some of its `options` changed."""
        for name in options:
            if name not in self.options():
                raise unknown_name(f"option of '{self.name}'", name, self.options())
        return self._replace(**options)

    @public
    def named(self, name: str) -> Self:
        """Return a copy under another name, so that variants can be fitted side by side."""
        copy = self._replace()
        vars(copy)["name"] = name
        return copy

    @public
    def with_lapses(self) -> "Observer":
        """Return an observer that sometimes guesses instead, with a free parameter `p_lapse`."""
        if "p_lapse" in self.parameters():
            return self.freeing("p_lapse")
        return _built_on_observers("lapsing").Lapsing.of(self)

    @public
    def varying(self, **formulas: str) -> "Observer":
        """Return an observer in which these parameters follow formulas of the trials' columns.

        Its fits estimate the formulas' coefficients, which have names such as ``drift[stim=LL]``.

        >>> from yoked.models import Diffusion
        >>> Diffusion().varying(drift="0 + stim", boundary="theta:conf").predictors
        ('stim', 'theta', 'conf')
        """
        return _built_on_observers("formulas.varying").Varying.of(self, formulas)

    @property
    def unwrapped(self) -> "Observer":
        """The observer as it was written, with no added lapses or formulas."""
        return self

    def for_task(self, task: Task) -> Self:
        """Return a copy that knows what it needs of the design; fits and `respond` call this."""
        return self

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Return a copy that suits all the trials of a fit, where the design was no guide."""
        return self

    def diagnose(self, session: Trials) -> str:
        """Name a key of `remedies` if no values of the parameters could fit this session."""
        return ""

    def _require_parameters(self, names: Iterable[str]) -> None:
        declared = self.parameters()
        for name in names:
            if name not in declared:
                raise unknown_name(f"parameter of '{self.name}'", name, declared)

    def _replace(self, **fields: Any) -> Self:
        kind, own = type(self), self.__dict__
        for name in _init_fields(kind):
            if name not in fields:
                fields[name] = getattr(self, name)
        # The adjustments come first, so that values are checked against redeclared bounds.
        copy = object.__new__(kind)
        for adjustment in ("name", "_redeclared"):
            if adjustment in own:
                copy.__dict__[adjustment] = own[adjustment]
        kind.__init__(copy, **fields)
        return copy

    def check_fits(self, task: Task, trials: Trials) -> None:
        """Raise unless this observer can answer these trials of this task."""
        if self.choices and self.choices != task.choices:
            raise YokedError(
                f"'{self.name}' chooses between {', '.join(self.choices)}, but the choices of "
                f"'{task.name}' are {', '.join(task.choices)}."
            )
        if task.responses or not is_of_choices(self):
            predicted_kinds(self, Trials({}, task.choices, task.responses))
        require_columns(trials.columns, self.requires, f"The observer '{self.name}'")

    @abstractmethod
    def predict(self, trials: Trials) -> Any:
        """Return the probability of each choice on each trial.

        With a rating, return joint probabilities (trials, choices, levels). For a report, return
        a function that gives its density. For any other mixture, return a dict of predictions.
        """

    def p_choices(self, trials: Trials) -> Probabilities:
        """Return the probability of each choice, whatever else the observer predicts."""
        if is_of_choices(self):
            return self.predict(trials)
        if "choice" not in predicted_responses(self):
            raise YokedError(f"'{self.name}' predicts {self.fitted_to}, and no choice.")
        return predictions(self, trials)["choice"]

    def first_log_likelihood(self, trials: Trials) -> NDArray[np.float64]:
        """Return the log-likelihood of the first response alone, on which all models compare."""
        if is_of_choices(self):
            return _choice_log_likelihood(self, trials)
        return next(iter(log_likelihoods(self, trials).values()))

    def log_likelihood(self, trials: Trials) -> NDArray[np.float64]:
        """Return the log probability of each trial's response; 0 where there was none."""
        if is_of_choices(self):
            return _choice_log_likelihood(self, trials)
        return _joint_log_likelihood(self, trials)

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        """Return ``weights @ log_likelihood(trials)`` and its gradient in the named parameters."""
        if overrides(self, "trial_gradient"):
            total, by_trial = self.trial_gradient(trials, names, weights)
            return total, by_trial.sum(axis=1)
        return numeric_gradient(self, trials, names, weights)

    def trial_gradient(
        self, trials: Trials, names: Sequence[str], weights: NDArray[np.float64]
    ) -> tuple[float, NDArray[np.float64]]:
        """Return the same total, and its derivatives by parameter and by trial, if overridden.

        Each is with respect to the parameter's value on that trial. With `per_trial`, they give
        formulas an exact gradient. Of any other parameter, only the sum over trials is used.
        """
        raise NotImplementedError

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        """Draw a response to each trial."""
        if is_of_choices(self):
            return draw_choices(self, trials, rng)
        return draw_responses(self, trials, rng)

    @property
    def samples_from_predict(self) -> bool:
        """Whether its responses follow from `predict` alone."""
        return not overrides(self, "sample")

    def draw(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Draw a session's responses with the outcomes that they earn, once `checked`."""
        if not (read := blank_outcome(task).keys() & set(self.requires)):
            return with_outcomes(task, trials, self.sample(trials, rng))
        if not self.samples_from_predict:
            raise YokedError(
                f"'{self.name}' learns from {min(read)}, which its own sample cannot earn. Remove "
                "sample, or override draw instead."
            )
        return draw_responses(self, trials, rng, earnings=Earnings(task, trials))

    def latents(self, trials: Trials) -> Mapping[str, NDArray[np.float64]]:
        """Return inner quantities for each trial, such as the prior, for EEG regression."""
        return {}

    def quantities(self) -> Mapping[str, float]:
        """Return measures that follow from the parameters; a table of fits has a column of each."""
        return {}

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Answer one session."""
        if task.responses or blank_outcome(task):
            trials = to_answer(task, trials)
        return self.checked(task, trials).draw(task, trials, rng)

    def checked(self, task: Task, trials: Trials) -> Self:
        """Return `for_task`, once this observer is known to keep its promises on these trials."""
        observer = self.for_task(task)
        if not isinstance(observer, Observer):
            raise YokedError(f"for_task of '{self.name}' must return the observer, or a copy.")
        observer = observer.for_data(task, trials)
        observer.check_fits(task, trials)
        require_promises(observer.unwrapped, task, trials)
        require_order(observer, trials)
        return observer


def _built_on_observers(module: str) -> Any:
    """Look up a module of `core` that imports this one."""
    return importlib.import_module(f"yoked.core.{module}")


def _accepting_tables(method: Callable[[Any, Trials], NDArray[Any]]) -> Callable[..., NDArray[Any]]:
    @functools.wraps(method)
    def by_session(observer: Observer, trials: Trials | pd.DataFrame) -> NDArray[Any]:
        if isinstance(trials, Trials):
            return method(observer, trials)
        require_columns(trials.columns, observer.requires, f"The observer '{observer.name}'")
        if method.__name__ == "predict" and not is_of_choices(observer):
            return method(observer, _one_session(observer, trials))
        every = Trials.from_table(trials, observer.choices)
        sessions = every.session_rows()
        results = np.concatenate([method(observer, every.take(rows)) for rows in sessions])
        return results[np.argsort(np.concatenate(sessions))]

    return by_session


def _one_session(observer: Observer, table: pd.DataFrame) -> Trials:
    """Densities cannot be joined, as the probabilities of several sessions can."""
    trials = Trials.from_table(table, observer.choices)
    if len(rows := trials.session_rows()) > 1 or (np.diff(rows[0]) < 0).any():
        raise YokedError(f"predict of '{observer.name}' takes one session at a time, in order.")
    return trials


@_accepting_tables
def _choice_log_likelihood(observer: Observer, trials: Trials) -> NDArray[np.float64]:
    chosen = observer.predict(trials)[np.arange(len(trials)), trials.choice_index]
    logs = np.log(np.maximum(chosen, SMALLEST_PROBABILITY))
    return np.where(trials.choice_index == NO_CHOICE, 0.0, logs)


@_accepting_tables
def _joint_log_likelihood(observer: Observer, trials: Trials) -> NDArray[np.float64]:
    return np.sum(list(log_likelihoods(observer, trials).values()), axis=0)
