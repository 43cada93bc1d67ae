"""What the methods of a user's observer must return, checked on every call.

A fault can show only on one person's trials, or at values that only a fit reaches.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.guards import is_built_in
from yoked.core.model import is_of_choices
from yoked.core.trials import NO_CHOICE, Responses, Trials
from yoked.support.errors import YokedError

NAN_FAULT = "predict gives NaN, a value that is not a number"
_SUM_TOLERANCE = 1e-5
_LOWEST_PROBABILITY = -1e-9


def check_results(cls: type) -> None:
    """Make the methods that a class defines check what they return for a user's observer."""
    for name in _CHECKS:
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, _checking(method, name))


def _checking(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def checked(observer: Any, trials: Trials, *arguments: Any, **options: Any) -> Any:
        if is_built_in(observer):
            return method(observer, trials, *arguments, **options)
        try:
            result = method(observer, trials, *arguments, **options)
        except KeyError as error:
            if not _is_absent_column(error):
                raise
            raise YokedError(
                f"The observer '{observer.name}' reads the column {error}, which it was not given. "
                "Check the spelling, and list every column that it reads in requires."
            ) from error
        # What a parent class returns to super() may be unfinished, and is not checked.
        is_final = inspect.unwrap(getattr(type(observer), name)) is inspect.unwrap(method)
        return _CHECKS[name](observer, trials, result) if is_final else result

    return checked


def _is_absent_column(error: KeyError) -> bool:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    return bool(frame and frame.tb_frame.f_code is Trials.__getitem__.__code__)


def refuse_trial(observer: Any, trials: Trials, row: int, fault: str) -> NoReturn:
    """Name the observer, its fault, and the trial and parameter values at which it shows."""
    number = trials["trial"][row] if "trial" in trials else row + 1
    who = f" for participant {trials['participant'][row]}" if "participant" in trials else ""
    values = ", ".join(f"{name} = {getattr(observer, name):.4g}" for name in observer.parameters())
    gaps = [
        name
        for name in observer.requires
        if name in trials
        and trials[name].dtype.kind == "f"
        and np.isnan(trials[name][: row + 1]).any()
    ]
    remedy = "Correct its code, or narrow its bounds."
    if gaps and "NaN" in fault:
        remedy = f"It must allow for the gaps in {', '.join(gaps)}."
    raise YokedError(
        f"The observer '{observer.name}' is broken: {fault}{who} on trial {number}"
        f"{f', with {values}' if values else ''}. {remedy}"
    )


def _numbers(observer: Any, result: Any, shape: tuple[int, ...], rule: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(result, float)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.shape != shape:
        has_shape = numbers is not None and numbers.ndim
        found = (
            f"has shape {np.shape(result)}" if has_shape else f"is of type {type(result).__name__}"
        )
        raise YokedError(
            f"The observer '{observer.name}' is broken: {rule}, so an array of shape {shape}, but "
            f"its result {found}."
        )
    return numbers


def _probabilities(observer: Any, trials: Trials, result: Any) -> Any:
    if not is_of_choices(observer):
        return result  # each kind of response checks its own part
    if isinstance(result, pd.DataFrame) and set(result) == set(trials.choices):
        result = result[list(trials.choices)]
    n_choices = len(trials.choices) or np.shape(result)[-1]
    rule = "predict must give a row a trial and a column a choice"
    numbers = _numbers(observer, result, (len(trials), n_choices), rule)
    sums = numbers @ np.ones(n_choices)
    if not len(sums) or (
        np.abs(sums - 1).max() <= _SUM_TOLERANCE and numbers.min() >= _LOWEST_PROBABILITY
    ):
        return numbers
    is_nan = np.isnan(sums)
    if "choice" in trials and (is_answered := trials["choice"] != "").any():
        is_nan &= is_answered  # what a missed trial lacks is never scored
    for is_faulty, fault in (
        (is_nan, NAN_FAULT),
        (np.abs(sums - 1) > _SUM_TOLERANCE, "its probabilities sum to {:.6g}, not 1,"),
        ((numbers < _LOWEST_PROBABILITY).any(axis=1), "predict gives a negative probability"),
    ):
        if is_faulty.any():
            row = int(is_faulty.argmax())
            refuse_trial(observer, trials, row, fault.format(sums[row]))
    return numbers


def _log_likelihoods(observer: Any, trials: Trials, result: Any) -> NDArray[np.float64]:
    numbers = _numbers(observer, result, (len(trials),), "log_likelihood must give a value a trial")
    if (is_faulty := ~(numbers < np.inf)).any():
        row = int(is_faulty.argmax())
        value = "NaN" if np.isnan(numbers[row]) else "infinity"
        refuse_trial(observer, trials, row, f"log_likelihood gives {value}")
    return numbers


def _responses(observer: Any, trials: Trials, result: Any) -> Responses:
    rule = "sample must give Responses, with a choice and a time for each trial"
    choices, times = _numbers(observer, result, (2, len(trials)), rule)
    is_faulty = ~np.isin(choices, range(NO_CHOICE, len(trials.choices)))
    if trials.choices and is_faulty.any():
        row = int(is_faulty.argmax())
        refuse_trial(observer, trials, row, f"sample gives {choices[row]:g}, which is no choice,")
    if (is_faulty := (times < 0) | np.isinf(times)).any():
        row = int(is_faulty.argmax())
        refuse_trial(observer, trials, row, f"sample gives a response time of {times[row]:g} s")
    further = getattr(result, "columns", {})
    if any(np.shape(values) != (len(trials),) for values in further.values()):
        raise YokedError(f"The observer '{observer.name}' must sample one value a trial.")
    responses = Responses(choices.astype(np.intp), times, further)
    if trials.choices:
        observer.predict(trials.with_responses(responses))  # refuses choices drawn from NaN
    return responses


def _latents(observer: Any, trials: Trials, result: Any) -> Mapping[str, NDArray[np.float64]]:
    if not isinstance(result, Mapping):
        raise YokedError(f"The observer '{observer.name}' is broken: latents must give a dict.")
    rule = "latents must give a value a trial"
    return {name: _numbers(observer, each, (len(trials),), rule) for name, each in result.items()}


_CHECKS: dict[str, Callable[[Any, Trials, Any], Any]] = {
    "predict": _probabilities,
    "log_likelihood": _log_likelihoods,
    "sample": _responses,
    "latents": _latents,
}
