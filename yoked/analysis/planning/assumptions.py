"""The values that a user assumes for the parameters of virtual participants."""

from collections.abc import Mapping, Sequence

import pandas as pd

from yoked.core.observer import Observer
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name

Assumptions = Mapping[str, float | tuple[float, float]]
"""For a parameter, one value for everybody, or a range to draw from."""


def assumed(name: str, given: float | str) -> float | tuple[float, float]:
    """Read what ``--set`` gives a parameter.

    >>> assumed("alpha", "0.1"), assumed("alpha", "0.1:0.3")
    (0.1, (0.1, 0.3))
    """
    low, colon, high = str(given).partition(":")
    try:
        return (float(low), float(high)) if colon else float(low)
    except ValueError:
        raise YokedError(
            f"{name} takes a number with a decimal point, or a range such as 0.1:0.3, not "
            f"'{given}'."
        ) from None


def assuming(observers: Sequence[Observer], assumptions: Assumptions) -> list[Observer]:
    """Apply each assumption to every observer that has its parameter."""
    known = dict.fromkeys(name for observer in observers for name in observer.parameters())
    for name, value in assumptions.items():
        if name not in known:
            raise unknown_name("parameter", name, known)
        observers = [_with(o, name, value) if name in o.parameters() else o for o in observers]
    return list(observers)


def single_values(assumptions: Assumptions) -> dict[str, float]:
    """Return assumptions that may not be ranges."""
    values = {}
    for name, value in assumptions.items():
        if isinstance(value, tuple):
            raise YokedError(f"{name} takes one value, not a range.")
        values[name] = value
    return values


def ranges_table(observers: Sequence[Observer]) -> pd.DataFrame:
    """List the range that each parameter is drawn from, or its fixed value."""
    rows = [
        (
            observer.name,
            name,
            "{:g} to {:g}".format(*each.plausible) if each.free else f"{getattr(observer, name):g}",
            each.unit,
        )
        for observer in observers
        for name, each in observer.parameters().items()
    ]
    return pd.DataFrame(rows, columns=["Observer", "Parameter", "Values", "Unit"])


def _with(observer: Observer, name: str, value: float | tuple[float, float]) -> Observer:
    if not isinstance(value, tuple):
        return observer.fixing(**{name: value})
    low, high = observer.parameters()[name].bounds
    if not low <= value[0] < value[1] <= high:
        raise YokedError(
            f"The range of {name} must run upwards within {low:g} to {high:g}, not from "
            f"{value[0]:g} to {value[1]:g}."
        )
    return observer.redeclaring(name, plausible=value, free=True)
