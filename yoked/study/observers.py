"""A study's observers, set up as its ``[fit]`` table asks."""

from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from yoked.core.observer import Observer
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.plans import frozen_plan
from yoked.support.errors import YokedError
from yoked.support.names import look_up, spelled_as, unknown_name

PLANNED_SHARING = "fit.share_sessions"


def study_observers(study: Study, names: Sequence[str] | None = None) -> list[Observer]:
    """Return observers with the study's options and settings of parameters applied.

    By default they are the study's `models` or, if that is unset, the task's and the study's own.
    """
    usual = study.settings.fit.models
    if usual is None:
        usual = (*study.task.observers, *study.catalog.local_observers)
    known = study.catalog.observers
    wanted = list(dict.fromkeys(spelled_as(known, name) for name in names or usual))
    try:
        with_options = {
            spelled_as(known, name): _with_options(study.catalog.observer(name), options)
            for name, options in (study.settings.fit.options or {}).items()
        }
    except YokedError as error:
        raise YokedError(f"{study.root / SETTINGS_FILE}, under [fit.options]: {error}") from error
    # Settings are checked against the usual observers too, so that --model does not trip over them.
    observers = {}
    for name in dict.fromkeys([*wanted, *(spelled_as(known, name) for name in usual)]):
        observer = with_options.get(name) or study.catalog.observer(name)
        observer = observer.for_task(study.task)
        observers[name] = observer.with_lapses() if study.settings.fit.lapses else observer
    try:
        _apply_settings(study, observers)
    except YokedError as error:
        raise YokedError(f"{study.root / SETTINGS_FILE}, under [fit]: {error}") from error
    return [observers[name] for name in wanted]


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


def _apply_settings(study: Study, observers: dict[str, Observer]) -> None:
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
        model, _, name = entry.rpartition(".")
        for each in _concerned(study, observers, model, name):
            if entry in fixed:
                observers[each] = observers[each].fixing(**{name: fixed[entry]})
            elif entry in settings.shared:
                observers[each] = observers[each].sharing(name)
            else:
                observers[each] = observers[each].freeing(name)


def _concerned(study: Study, observers: Mapping[str, Observer], model: str, name: str) -> list[str]:
    """Name the observers that an entry applies to: its `model`, or all that have the parameter."""
    is_parameter = any(name in each.parameters() for each in observers.values())
    if not is_parameter and any(name in each.options() for each in observers.values()):
        raise YokedError(f"'{name}' is not a parameter, so set it under [fit.options].")
    if model:
        model = spelled_as(study.catalog.observers, model)
        look_up("observer", model, study.catalog.observers)
        return [model] if model in observers else []
    concerned = [each for each, observer in observers.items() if name in observer.parameters()]
    if not concerned:
        known = dict.fromkeys(each for o in observers.values() for each in o.parameters())
        raise unknown_name("parameter", name, known)
    return concerned
