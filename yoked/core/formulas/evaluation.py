"""How an observer can be given one value a trial, which is found out by trying.

The definition is slow: a trial's prediction is the observer's with that trial's values throughout.
That is wrong for a parameter that drives learning, and what an observer keeps cannot be seen from
outside. So arrays are used where they prove to give the same, and the definition where the observer
proves to keep nothing or calls the parameter `momentary`. Anything else is refused.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.formulas.design import Floats
from yoked.core.formulas.effects import counted
from yoked.core.guards import is_built_in, overrides
from yoked.core.observer import Observer
from yoked.core.outcomes import to_answer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError

Values = Mapping[str, Floats]
"""By parameter, its value on each trial of a session."""
Rows = NDArray[np.bool_]
_MOST_PROBED_TRIALS = 1000


@dataclass(frozen=True)
class Evaluation:
    """What an observer has proved able to do."""

    as_arrays: tuple[str, ...] = ()
    one_by_one: tuple[str, ...] = ()
    """The parameters for which it is evaluated at each distinct value."""
    has_memory: bool = True
    is_exact: bool = False
    """Whether its `trial_gradient` can be used."""

    @classmethod
    def of(
        cls, observer: Observer, names: Sequence[str], task: Task, trials: Trials
    ) -> "Evaluation":
        """Try an observer on the fullest of these sessions, unless it is ours and says it can."""
        own_gradient = overrides(observer, "trial_gradient")
        if is_built_in(observer.unwrapped) and set(names) <= set(observer.per_trial):
            return cls(tuple(names), is_exact=own_gradient)
        with np.errstate(all="ignore"):
            probe = _Probe(observer, names, task, trials)
            arrays = tuple(name for name in names if probe.takes_arrays(name))
            has_memory = probe.has_memory()
            is_exact = own_gradient and len(arrays) == len(names) and probe.is_exact()
        others = [name for name in names if name not in arrays]
        slow = tuple(name for name in others if not has_memory or name in observer.momentary)
        return cls(arrays, slow, has_memory, is_exact)

    def require(self, observer: Observer, values: Values) -> None:
        """Refuse a parameter that changes within a session, and cannot."""
        for name, each in values.items():
            if name not in (*self.as_arrays, *self.one_by_one) and np.ptp(each, axis=0).any():
                remedy = ""
                if not is_built_in(observer.unwrapped):
                    remedy = (
                        f' If it acts on the current trial alone, write momentary = ("{name}",) in '
                        "the class. If it does drive learning, let it be an array with one value "
                        f'a trial, and write per_trial = ("{name}",).'
                    )
                raise YokedError(
                    f"{name} of '{observer.name}' cannot change within a session, since the "
                    "observer learns, and that parameter may drive its learning. Give it a formula "
                    f"of columns that hold throughout each session.{remedy}"
                )

    def parts(
        self, observer: Observer, values: Values, n_trials: int, arrays: Sequence[str], cut: bool
    ) -> Iterator[tuple[Observer, Rows]]:
        """Yield observers with the rows that each answers for. If `cut`, it sees only those."""
        self.require(observer, values)
        varied = {name: values[name] for name in arrays}
        others = [name for name in values if name not in varied]
        if not others:
            yield observer.with_trial_values(varied), np.ones(n_trials, bool)
            return
        table = np.column_stack([values[name] for name in others])
        distinct, index = np.unique(table, axis=0, return_inverse=True)
        for number, row in enumerate(distinct.tolist()):
            rows = index.ravel() == number
            part = observer.with_values(dict(zip(others, row, strict=True)))
            if varied:
                part = part.with_trial_values({k: v[rows] if cut else v for k, v in varied.items()})
            yield part, rows

    def by_trial(
        self, method: str, observer: Observer, values: Values, trials: Trials, *, cut: bool = True
    ) -> Any:
        """Return what a method such as ``predict`` gives each trial with that trial's values."""
        cut = cut and not self.has_memory and bool(self.one_by_one)
        parts = list(self.parts(observer, values, len(trials), self.as_arrays, cut))
        if len(parts) == 1:
            return getattr(parts[0][0], method)(trials)
        found = [
            getattr(part, method)(trials.take(rows) if cut else trials) for part, rows in parts
        ]
        return merged(found, [rows for _, rows in parts], cut=cut)


def merged(results: Sequence[Any], rows: Sequence[Rows], *, cut: bool = False) -> Any:
    """Join arrays, densities or dicts of them, taking each one's own rows."""
    first = results[0]
    if isinstance(first, Mapping):
        return {key: merged([each[key] for each in results], rows, cut=cut) for key in first}
    if callable(first):
        return lambda x: merged([density(x).T for density in results], rows).T
    whole = np.empty((len(rows[0]), *first.shape[1:]), np.result_type(*{r.dtype for r in results}))
    for result, own in zip(results, rows, strict=True):
        whole[own] = result if cut else result[own]
    return whole


class _Probe:
    def __init__(
        self, observer: Observer, names: Sequence[str], task: Task, trials: Trials
    ) -> None:
        declared, counts = observer.parameters(), counted(trials)
        self.names = names
        self.ranges = {n: p.plausible for n, p in declared.items() if p.free or n in names}
        # A default of 0 can switch learning off, so every free parameter is moved from its own.
        self.observer = observer.with_values({n: self._value(n, 0.618) for n in self.ranges})
        rows = max(trials.session_rows(), key=lambda rows: counts[rows].sum())
        session = trials.take(rows[:_MOST_PROBED_TRIALS])
        rng = np.random.default_rng(0)
        if not any(name in session for name in ("choice", "answered")) or not session.scored.any():
            session = to_answer(task, session)
            session = session.with_responses(self.observer.draw(task, session, rng))
        self.trials, self.is_high = session, rng.random(len(session)) < 0.5

    def takes_arrays(self, name: str) -> bool:
        low, high = self._value(name, 0.25), self._value(name, 0.75)
        at_low, at_high = (self._measure(self.observer.with_values({name: x})) for x in (low, high))

        def given(is_high: Rows) -> Floats:
            return self._measure(
                self.observer.with_trial_values({name: np.where(is_high, high, low)})
            )

        if name in self.observer.per_trial:
            # It may drive learning, so only the trials before a change can be compared.
            is_late = np.arange(len(self.trials)) >= len(self.trials) // 2
            return _holds(lambda: given(is_late)[~is_late], at_low[~is_late]) and _holds(
                lambda: given(np.ones_like(is_late)), at_high
            )
        has_effect = not _holds(lambda: at_low, at_high)
        expected = np.where(self.is_high[:, None], at_high, at_low)
        return has_effect and _holds(lambda: given(self.is_high), expected)

    def has_memory(self) -> bool:
        some, whole = self.trials.take(self.is_high), self._measure(self.observer)
        return not _holds(lambda: self._measure(self.observer, some), whole[self.is_high])

    def is_exact(self) -> bool:
        weights = np.ones(len(self.trials))
        values = {name: getattr(self.observer, name) * weights for name in self.names}
        start = self.observer.with_trial_values(values)
        changes = []
        for name, each in values.items():
            step = 1e-6 * (self._value(name, 1) - self._value(name, 0))
            moved = self.observer.with_trial_values(values | {name: each + step * self.is_high})
            change = moved.log_likelihood(self.trials) - start.log_likelihood(self.trials)
            changes.append(change.sum() / step)
        return _holds(
            lambda: start.trial_gradient(self.trials, self.names, weights)[1] @ self.is_high,
            np.array(changes),
            tolerance=0.01,
        )

    def _value(self, name: str, share: float) -> float:
        low, high = self.ranges[name]
        return low + share * (high - low)

    def _measure(self, observer: Observer, trials: Trials | None = None) -> Floats:
        trials = self.trials if trials is None else trials
        return np.column_stack(
            [observer.log_likelihood(trials), observer.first_log_likelihood(trials)]
        )


def _holds(compute: Callable[[], Floats], expected: Floats, tolerance: float = 1e-9) -> bool:
    try:
        found = compute()
    except Exception:  # whatever an observer raises, it cannot do what was tried
        return False
    return found.shape == expected.shape and np.allclose(
        found, expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )
