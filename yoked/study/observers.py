"""A study's observers, set up as its ``[fit]`` table asks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from yoked.core.formulas.parsing import formula_columns
from yoked.core.observer import Observer
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.plans import frozen_plan
from yoked.support.errors import YokedError
from yoked.support.names import look_up, shown, spelled_as, unknown_name

PLANNED_SHARING = "fit.share_sessions"


def study_observers(study: Study, names: Sequence[str] | None = None) -> list[Observer]:
    """Return observers with the study's options and settings of parameters applied.

    By default they are the study's `models` or, if that is unset, the task's and the study's own.
    """
    formulas, known = _formulas(study), observer_names(study)
    usual = study.settings.fit.models
    if usual is None:
        usual = (*study.task.observers, *study.catalog.local_observers, *formulas.by_observer)
    usual = (*usual, *formulas.variants)
    wanted = list(dict.fromkeys(spelled_as(known, name) for name in names or usual))
    with _under(study, "[fit.options]"):
        with_options = {
            spelled_as(known, name): _with_options(study.catalog.observer(name), options)
            for name, options in (study.settings.fit.options or {}).items()
        }
    # Settings are checked against the usual observers too, so that --model does not trip over them.
    observers = {}
    for name in dict.fromkeys([*wanted, *(spelled_as(known, name) for name in usual)]):
        plain = formulas.variants.get(name, name)
        observer = with_options.get(plain) or study.catalog.observer(plain)
        observer = (observer if plain == name else observer.named(name)).for_task(study.task)
        observers[name] = observer.with_lapses() if study.settings.fit.lapses else observer
    with _under(study, "[fit]"):
        _apply_settings(study, observers, formulas.variants, of_coefficients=False)
    with _under(study, "[fit.formulas]"):
        _apply_formulas(study, observers, formulas)
    with _under(study, "[fit]"):
        _apply_settings(study, observers, formulas.variants, of_coefficients=True)
    return [observers[name] for name in wanted]


def observer_names(study: Study) -> list[str]:
    """Name every observer that a study knows, with the variants under ``[fit.formulas]``."""
    return [*study.catalog.observers, *_formulas(study).variants]


def formula_predictors(study: Study) -> list[str]:
    """Name the columns that any of a study's formulas reads."""
    formulas = _formulas(study)
    every = [
        text for own in (formulas.general, *formulas.by_observer.values()) for text in own.values()
    ]
    with _under(study, "[fit.formulas]"):
        return list(dict.fromkeys(name for text in every for name in formula_columns(text)))


class _Formulas(NamedTuple):
    """The ``[fit.formulas]`` table."""

    general: dict[str, str]
    """By parameter, for every observer that has it."""
    by_observer: dict[str, dict[str, str]]
    variants: dict[str, str]
    """By the name of each variant, the observer that it is made from."""


def _formulas(study: Study) -> _Formulas:
    found, known = _Formulas({}, {}, {}), study.catalog.observers
    with _under(study, "[fit.formulas]"):
        for key, entry in (study.settings.fit.formulas or {}).items():
            if isinstance(entry, str):
                model, _, parameter = key.rpartition(".")
                if not model:
                    found.general[key] = entry
                    continue
                key, entry = model, {parameter: entry}
            name, own = spelled_as(known, key), dict(entry)
            if plain := own.pop("observer", None):
                if name in known or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
                    raise YokedError(
                        f"A variant needs a new name of letters and digits, not '{shown(key)}'."
                    )
                found.variants[name] = plain = spelled_as(known, plain)
                look_up("observer", plain, known)
            elif name not in known:
                raise YokedError(
                    f"{unknown_name('observer', key, known)} To make a variant of one, add "
                    'observer = "NAME" to it.'
                )
            found.by_observer.setdefault(name, {}).update(own)
    return found


def _apply_formulas(study: Study, observers: dict[str, Observer], formulas: _Formulas) -> None:
    general: dict[str, dict[str, str]] = {name: {} for name in observers}
    for parameter, formula in formulas.general.items():
        for name in _concerned(study, observers, {}, "", parameter):
            general[name][parameter] = formula
    for name, observer in observers.items():
        if own := general[name] | formulas.by_observer.get(name, {}):
            # A variant may free what is fixed in the plain observer.
            fixed = [x for x, each in observer.parameters().items() if each.given and x in own]
            if fixed and name not in formulas.variants:
                raise YokedError(f"'{fixed[0]}' is fixed, so it cannot also have a formula.")
            observers[name] = observer.varying(**own)


@contextmanager
def _under(study: Study, table: str) -> Iterator[None]:
    try:
        yield
    except YokedError as error:
        raise YokedError(f"{study.root / SETTINGS_FILE}, under {table}: {error}") from error


def _with_options(observer: Observer, options: Mapping[str, Any]) -> Observer:
    values = {}
    for name, value in options.items():
        if name in observer.parameters():
            raise YokedError(f"'{name}' is a parameter, so give its value as fixed under [fit].")
        if name not in observer.options():
            raise unknown_name(f"option of '{observer.name}'", name, observer.options())
        try:
            kind = get_type_hints(type(observer))[name]
            values[name] = TypeAdapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Input ")
            raise YokedError(f"{observer.name}.{name} {problem}, not {value!r}.") from error
    return observer.with_options(**values)


def shares_sessions(study: Study) -> bool:
    """Tell whether a participant's sessions share all their parameters in this study's fits."""
    settings = study.settings.fit
    if settings.share_sessions is not None:
        return settings.share_sessions
    if settings.shared:
        return False
    if plan := frozen_plan(study):
        # A plan that does not say was frozen when every session was fitted apart.
        return bool(plan.content.get(PLANNED_SHARING))
    return not study.task.sessions_differ


def _apply_settings(
    study: Study,
    observers: dict[str, Observer],
    variants: Mapping[str, str],
    *,
    of_coefficients: bool,
) -> None:
    settings = study.settings.fit
    fixed: dict[str, float] = {}
    for key, value in settings.fixed.items():
        if isinstance(value, Mapping):  # TOML reads signal.sigma = 0.2 as a table
            fixed |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            fixed[key] = value
    if clashes := [name for name in fixed if name in (*settings.free, *settings.shared)]:
        raise YokedError(f"'{clashes[0]}' is fixed, so it cannot also be free or shared.")
    # Entries such as signal.sigma are applied last, so that they override those for all observers.
    for entry in sorted([*settings.free, *settings.shared, *fixed], key=lambda entry: "." in entry):
        start, bracket, term = entry.partition("[")
        if bool(bracket) != of_coefficients:
            continue
        model, _, parameter = start.rpartition(".")
        name, concerned = (
            parameter + bracket + term,
            _concerned(study, observers, variants, model, parameter),
        )
        if of_coefficients:
            concerned = [
                x for x in concerned if parameter in dict(getattr(observers[x], "formulas", ()))
            ]
            if not concerned and not model:
                raise YokedError(
                    f"'{shown(name)}' is a coefficient, but {parameter} has no formula."
                )
        for each in concerned:
            if entry in fixed:
                observers[each] = observers[each].fixing(**{name: fixed[entry]})
            elif entry in settings.shared:
                observers[each] = observers[each].sharing(name)
            else:
                observers[each] = observers[each].freeing(name)


def _concerned(
    study: Study,
    observers: Mapping[str, Observer],
    variants: Mapping[str, str],
    model: str,
    name: str,
) -> list[str]:
    """Name those that an entry applies to: its `model` with its variants, or all that it suits."""
    is_parameter = any(name in each.parameters() for each in observers.values())
    if not is_parameter and any(name in each.options() for each in observers.values()):
        raise YokedError(f"'{name}' is not a parameter, so set it under [fit.options].")
    if model:
        model = spelled_as(known_names := observer_names(study), model)
        look_up("observer", model, dict.fromkeys(known_names))
        return [each for each in observers if model in (each, variants.get(each))]
    concerned = [each for each, observer in observers.items() if name in observer.parameters()]
    if not concerned:
        known = dict.fromkeys(each for o in observers.values() for each in o.parameters())
        raise unknown_name("parameter", name, known)
    return concerned
