"""Dataclass fields that describe themselves: a task's settings and an observer's parameters."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Parameter:
    """What fitting, recovery and methods text know about one parameter of an observer."""

    bounds: tuple[float, float]
    plausible: tuple[float, float]
    unit: str
    free: bool
    description: str
    shared: bool = False
    """Whether one value serves all of a participant's sessions."""
    given: bool = False
    """Whether the user has fixed its value, which nothing may then replace."""
    chosen: tuple[str, ...] = ()
    """Which of `bounds` and `plausible` the user has set, so that no design rescales them."""
    predictors: tuple[str, ...] = ()
    """The columns that its formula reads, if it has one."""


def parameter(
    default: float,
    *,
    bounds: tuple[float, float],
    plausible: tuple[float, float] | None = None,
    unit: str = "",
    free: bool = True,
    description: str = "",
) -> Any:
    """Declare a parameter of an observer.

    Parameters
    ----------
    default
        The value used when none is given, and when the parameter is not fitted.
    bounds
        Values outside are refused, and no fit leaves them.
    plausible
        Where people are expected to lie. Fits start here, and recovery draws from here.
    unit, description
        Shown in tables and methods text.
    free
        Whether a fit estimates it unless told otherwise.
    """
    plausible = plausible or bounds
    if not bounds[0] <= plausible[0] < plausible[1] <= bounds[1]:
        raise ValueError(f"The plausible range {plausible} must lie inside the bounds {bounds}.")
    declared = Parameter(bounds, plausible, unit, free, description)
    return field(default=default, metadata={"parameter": declared})


def lapse_parameter(*, free: bool = True) -> Any:
    """Declare `p_lapse`, so that it means the same in every observer."""
    return parameter(
        0.02,
        bounds=(0, 0.5),
        plausible=(0.005, 0.08),
        free=free,
        description="share of trials answered by a guess",
    )


def setting(default: T, description: str) -> T:
    """Declare a design field, with the comment that it gets in ``study.toml``."""
    return field(default=default, metadata={"description": description})
