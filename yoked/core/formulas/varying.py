"""The observer that `Observer.varying` makes."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from yoked.core.declarations import Parameter
from yoked.core.formulas.design import Floats
from yoked.core.formulas.effects import Effects
from yoked.core.formulas.evaluation import Evaluation, merged
from yoked.core.formulas.parsing import formula_columns
from yoked.core.model import is_of_choices, is_timed
from yoked.core.observer import Observer
from yoked.core.outcomes import blank_outcome, to_answer
from yoked.core.predictions import numeric_gradient
from yoked.core.schedule import draw_schedule
from yoked.core.table import ANSWERED, require_columns
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.support.errors import YokedError
from yoked.support.names import shown, unknown_name

AnyModel = TypeVar("AnyModel")
_MOST_CELLS = 24
_NEAR = 0.1
"""In plausible ranges."""
_N_EXAMPLE_PARTICIPANTS = (4, 24)
_examples: dict[tuple[type, str], Trials] = {}


@dataclasses.dataclass(frozen=True)
class Varying(Observer):
    """An observer with formulas. Once it is set up, their coefficients are its parameters.

    `for_data` sets it up, which fixes the levels and the scaling for good. Until then, values and
    declarations of coefficients are kept, and their names are checked when it happens.
    """

    plain: Observer
    formulas: tuple[tuple[str, str], ...]
    """Each parameter that varies, with its formula."""
    effects: tuple[Effects, ...] = dataclasses.field(default=(), repr=False)
    """Empty until it is set up."""
    evaluation: Evaluation = dataclasses.field(default=Evaluation(), repr=False)
    coefficients: tuple[tuple[str, float], ...] = ()
    declarations: tuple[tuple[str, Parameter], ...] = dataclasses.field(default=(), repr=False)
    pending: tuple[tuple[str, tuple[Any, ...]], ...] = dataclasses.field(default=(), repr=False)
    """What `redeclaring` was told of coefficients that do not exist yet."""
    carried: Trials | None = dataclasses.field(default=None, repr=False)
    """For a twin, the numbers of its session's trials and the predictors that they lack."""

    @classmethod
    def of(cls, plain: Observer, formulas: Mapping[str, str]) -> "Varying":
        """Give an observer formulas, or further ones."""
        name = plain.name
        if isinstance(plain, Varying):
            if plain.effects or plain.coefficients or plain.pending:
                raise YokedError(f"Give '{name}' all its formulas before any coefficient or fit.")
            formulas = dict(plain.formulas) | dict(formulas)
            plain = plain.plain
        if not formulas:
            raise YokedError('varying needs a formula, as in varying(drift="0 + stim").')
        plain._require_parameters(formulas)
        for parameter, formula in formulas.items():
            if not isinstance(formula, str):
                raise YokedError(f"The formula of {parameter} must be text, not {formula!r}.")
            plain = plain.redeclaring(parameter, free=True, predictors=(*formula_columns(formula),))
        return cls(plain, tuple(formulas.items())).named(name)

    def __post_init__(self) -> None:
        own, varied = vars(self), dict(self.formulas)
        for name in ("choices", "fitted_to", "remedies"):
            own[name] = getattr(self.plain, name)
        read = [x for each in self.effects for x in each.reads] if self.effects else self.predictors
        read = [name for name in read if self.carried is None or name not in self.carried]
        own["requires"] = tuple(dict.fromkeys([*self.plain.requires, *read]))
        declared = self.plain.parameters()
        if self.effects:
            kept = {name: each for name, each in declared.items() if name not in varied}
            declared = dict(self.declarations) | kept
        own["_redeclared"] = declared
        own.update(self.coefficients)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "plain":
            raise AttributeError(name)
        return getattr(self.plain, name)

    @property
    def unwrapped(self) -> Observer:
        return self.plain.unwrapped

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that the formulas name."""
        return _predictors(self.formulas)

    def with_values(self, values: Mapping[str, float]) -> Self:
        own = {name: values[name] for name in self._coefficients_among(values)}
        for name, value in own.items():
            low, high = self.parameters()[name].bounds if self.effects else (-np.inf, np.inf)
            if not isinstance(value, int | float | np.number) or not low <= value <= high:
                raise YokedError(
                    f"{name} of '{self.name}' must be a number from {low:g} to {high:g}, "
                    f"not {value!r}."
                )
        others = {name: value for name, value in values.items() if name not in own}
        return self._replace(
            plain=self.plain.with_values(others) if others else self.plain,
            coefficients=tuple((dict(self.coefficients) | own).items()),
        )

    def redeclaring(self, *names: str, **changes: Any) -> Self:
        own = self._coefficients_among(names)
        others = [name for name in names if name not in own]
        if changes.get("free") is False and (both := set(others) & dict(self.formulas).keys()):
            raise YokedError(f"{min(both)} of '{self.name}' has a formula, so it cannot be fixed.")
        copy = self._replace(plain=self.plain.redeclaring(*others, **changes))
        if not self.effects:
            pending = ((name, tuple(changes.items())) for name in own)
            return copy._replace(pending=(*self.pending, *pending))
        declarations = (
            (name, dataclasses.replace(each, **changes) if name in own else each)
            for name, each in self.declarations
        )
        return copy._replace(declarations=tuple(declarations))

    def options(self) -> dict[str, Any]:
        return self.plain.options()

    def with_options(self, **options: Any) -> Self:
        return self._replace(plain=self.plain.with_options(**options))

    def with_lapses(self) -> Observer:
        if "p_lapse" in dict(self.formulas):
            return self
        if self.effects:
            raise YokedError(f"Add lapses to '{self.name}' before it is fitted.")
        return self._replace(plain=self.plain.with_lapses())

    def for_task(self, task: Task) -> Self:
        return self._replace(plain=self.plain.for_task(task))

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Set the formulas up on everybody's responses or, before there are any, on the design."""
        if self.effects:
            return self._replace(plain=self.plain.for_data(task, trials))
        if any(name in trials for name in ("choice", ANSWERED)) and trials.scored.any():
            return self.set_up(task, trials, by_person=True)
        example = _example_cohort(task)
        is_designed = all(name in example for name in self.predictors)
        return self.set_up(task, example if is_designed else trials, by_person=False)

    def set_up(self, task: Task, trials: Trials, *, by_person: bool) -> Self:
        """Fix the levels and scaling on these trials, and make the coefficients.

        If each is fitted alone (`by_person`), what is constant within everybody has no coefficient.
        """
        self._require_predictors(task, trials)
        plain = self.plain.for_data(task, trials)
        plain.check_fits(task, trials)
        effects = tuple(
            Effects.of(name, formula, plain.parameters()[name], trials, by_person=by_person)
            for name, formula in self.formulas
        )
        made = [x for e in effects for x in e.declarations(getattr(plain, e.parameter)).items()]
        observer = self._replace(
            plain=plain,
            effects=effects,
            evaluation=Evaluation.of(plain, list(dict(self.formulas)), task, trials),
            coefficients=tuple((name, value) for name, (_, value) in made),
            declarations=tuple((name, declared) for name, (declared, _) in made),
            pending=(),
        )
        for name, changes in self.pending:
            observer = observer.redeclaring(name, **dict(changes))
        return observer.with_values(dict(self.coefficients))

    def check_fits(self, task: Task, trials: Trials) -> None:
        self.plain.check_fits(task, trials)
        if not self.effects:
            self._require_predictors(task, trials)
        require_columns(trials.columns, self.requires, f"The observer '{self.name}'")
        for each in self.effects:
            each.require_known_values(self._with_carried(trials))

    def carrying(self, predictors: Trials) -> Self:
        """Return a copy for one session, which takes these columns with it, by `trial`."""
        return self._replace(carried=predictors)

    def diagnose(self, session: Trials) -> str:
        # A formula can turn an effect round, so what the plain observer cannot fit, it may.
        return ""

    def values(self, trials: Trials) -> dict[str, Floats]:
        """Return the value of each parameter that has a formula, on each trial of a session."""
        return {each.parameter: each.bounded(sums)[0] for each, sums in self._sums(trials)}

    def unsettled(self) -> Self:
        """Return a copy whose coefficients all differ, which shows what they can change."""
        ranges = [(name, each.plausible) for name, each in self.declarations]
        shares = np.random.default_rng(0).uniform(0.4, 0.9, len(ranges))
        pairs = zip(ranges, shares, strict=True)
        return self.with_values({name: low + x * (high - low) for (name, (low, high)), x in pairs})

    def on_bounds(self, session: Trials) -> list[str]:
        """Name the parameters that a bound holds back on some scored trial."""
        slopes = {each.parameter: each.bounded(sums)[1] for each, sums in self._sums(session)}
        return [name for name, slope in slopes.items() if (session.scored & (slope < 1)).any()]

    def n_near_bounds(self, session: Trials) -> list[int]:
        """Count, for each formula, the scored trials on which it comes near a bound."""
        counts = []
        for each, sums in self._sums(session):
            room = np.minimum(sums - each.declared.bounds[0], each.declared.bounds[1] - sums)
            counts.append(int((session.scored & (room < _NEAR * each.width)).sum()))
        return counts

    def predict(self, trials: Trials) -> Any:
        values = self.values(trials)
        return self.evaluation.by_trial(
            "predict", self.plain, values, trials, cut=is_of_choices(self)
        )

    def log_likelihood(self, trials: Trials) -> Floats:
        return self.evaluation.by_trial("log_likelihood", self.plain, self.values(trials), trials)

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        if not self.evaluation.is_exact:
            return numeric_gradient(self, trials, names, weights)
        trials = self._with_carried(trials)
        bounded = {each.parameter: each.bounded(sums) for each, sums in self._sums(trials)}
        asked = [*bounded, *(name for name in names if name in self.plain.parameters())]
        observer = self.plain.with_trial_values({name: each[0] for name, each in bounded.items()})
        total, by_trial = observer.trial_gradient(trials, asked, weights)
        partials = dict(zip(asked, by_trial.sum(axis=1), strict=True))
        for each, row in zip(self.effects, by_trial, strict=False):
            chained = (row * bounded[each.parameter][1]) @ each.matrix(trials)
            partials |= zip(each.names, chained, strict=True)
        return total, np.array([partials[name] for name in names])

    def penalty(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        """Return a cost of the sums that lie past a bound, and its gradient.

        The likelihood is flat there, so without it a fit could end on any larger coefficient.
        """
        total, partials = 0.0, dict.fromkeys(names, 0.0)
        for each, sums in self._sums(trials):
            if (excess := each.excess(sums)).any():
                total += float(weights @ excess**2)
                slopes = 2 * (weights * excess) @ each.matrix(trials) / each.width
                partials |= zip(each.names, slopes, strict=True)
        return total, np.array([partials[name] for name in names])

    @property
    def samples_from_predict(self) -> bool:
        return not is_timed(self) or self.plain.samples_from_predict

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        if self.samples_from_predict:
            return super().sample(trials, rng)
        parts = self._declared_parts(trials)
        if len(parts) > 1 and {"choice", "response_time"} & set(self.plain.requires):
            raise YokedError(
                f"'{self.name}' learns from its own responses, so it can draw them only if "
                "per_trial lists each parameter that has a formula."
            )
        drawn, rows = [part.sample(trials, rng) for part, _ in parts], [own for _, own in parts]
        choices, times = (merged(each, rows) for each in zip(*drawn, strict=True))
        return Responses(choices, times, merged([each.columns for each in drawn], rows))

    def latents(self, trials: Trials) -> Mapping[str, Floats]:
        if self.carried is not None:
            return {}  # they would follow from the very EEG that is regressed on them
        parts = self._declared_parts(trials)
        return merged([part.latents(trials) for part, _ in parts], [rows for _, rows in parts])

    def quantities(self) -> Mapping[str, float]:
        """Give the quantities at each combination of levels, with numbers at their mean."""
        return {
            f"{name}[{cell_label(cell)}]" if cell else name: value
            for cell, found in self.by_cell()
            for name, value in found.items()
        }

    def by_cell(self) -> Iterator[tuple[dict[str, str], dict[str, float]]]:
        """Yield each combination of levels, by column, with the quantities that it has."""
        codings = [coding for each in self.effects for coding in each.design.codings]
        levels = {coding.factor.column: coding.levels for coding in codings if coding.levels}
        if not self.plain.quantities() or np.prod([len(x) for x in levels.values()]) > _MOST_CELLS:
            return
        for combination in itertools.product(*levels.values()):
            cell, values = dict(zip(levels, combination, strict=True)), {}
            for each in self.effects:
                total = each.design.at(cell) @ [getattr(self, name) for name in each.names]
                values[each.parameter] = float(each.bounded(np.array([total]))[0][0])
            found = self.plain.with_values(values).quantities()
            yield cell, {name: x for name, x in found.items() if name not in self.plain.folded}

    def _sums(self, trials: Trials) -> list[tuple[Effects, Floats]]:
        if not self.effects:
            raise YokedError(
                f"The formulas of '{self.name}' have no coefficients yet. Fit it, or call "
                "observer.checked(task, task.as_trials(table)) first."
            )
        own, trials = vars(self), self._with_carried(trials)
        return [(e, e.matrix(trials) @ [own[name] for name in e.names]) for e in self.effects]

    def _with_carried(self, trials: Trials) -> Trials:
        if self.carried is None or all(name in trials for name in self.carried.columns):
            return trials
        rows = np.searchsorted(self.carried["trial"], trials["trial"])
        return trials.with_columns(**self.carried.take(rows).columns)

    def _declared_parts(self, trials: Trials) -> list[tuple[Observer, Any]]:
        """Use arrays only where they are promised, for the methods that were never tried."""
        arrays = [name for name in self.evaluation.as_arrays if name in self.plain.per_trial]
        values = self.values(trials)
        return list(self.evaluation.parts(self.plain, values, len(trials), arrays, cut=False))

    def _coefficients_among(self, names: Sequence[str] | Mapping[str, float]) -> list[str]:
        if self.effects:
            for name in names:
                if name not in self.parameters():
                    raise unknown_name(f"parameter of '{self.name}'", name, self.parameters())
            return [name for name in names if name not in self.plain.parameters()]
        starts = tuple(f"{parameter}[" for parameter, _ in self.formulas)
        return [name for name in names if name.startswith(starts)]

    def _require_predictors(self, task: Task, trials: Trials) -> None:
        for parameter, formula in self.formulas:
            columns, subject = formula_columns(formula), f"{parameter} ~ {shown(formula)}"
            if late := [name for name in columns if name in _given(task)]:
                raise YokedError(
                    f"{subject} reads '{late[0]}', which follows from the very response that it is "
                    "to predict. For the trial before's, give the table a column of its own."
                )
            require_columns(trials.columns, columns, f"The formula {subject}")


def set_up(
    model: AnyModel, task: Task, trials: Trials | None = None, *, by_person: bool = False
) -> AnyModel:
    """Set a model's formulas up, if it has any: on these trials, or else on the design."""
    if not isinstance(model, Varying) or model.effects:
        return model
    trials = _example_cohort(task) if trials is None else trials
    return model.for_task(task).set_up(task, trials, by_person=by_person)


def cell_label(cell: Mapping[str, str]) -> str:
    """Name a combination of levels, which are given by column."""
    return ":".join(f"{column}={level}" for column, level in cell.items())


def _given(task: Task) -> set[str]:
    """Name the columns that a trial has only once it is answered."""
    times = {"response_time", *task.time_columns.values()}
    outcomes = {*blank_outcome(task), *getattr(task, "outcomes", ())}
    return {"choice", "correct", ANSWERED, *times, *task.all_responses, *outcomes}


@functools.cache
def _predictors(formulas: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(name for _, formula in formulas for name in formula_columns(formula))
    )


def _example_cohort(task: Task) -> Trials:
    """Draw the sessions of a few participants, since one may not meet every level."""
    if (key := (type(task), repr(task))) not in _examples:
        schedules = [
            draw_schedule(task, seed=0, participant=f"example{n}", session=s, cell=n % task.n_cells)
            for n in range(np.clip(task.n_cells, *_N_EXAMPLE_PARTICIPANTS))
            for s in range(1, task.n_sessions + 1)
        ]
        _examples[key] = to_answer(task, task.as_trials(pd.concat(schedules, ignore_index=True)))
    return _examples[key]
