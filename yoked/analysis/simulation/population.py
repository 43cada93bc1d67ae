"""Virtual participants who differ from one another, as people do."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from yoked.core.observer import Observer
from yoked.support.errors import YokedError
from yoked.support.names import unknown_name
from yoked.support.seeds import derive_rng

AnyObserver = TypeVar("AnyObserver", bound=Observer)
MOST_PARTICIPANTS = 100_000


def draw_observers(
    observer: AnyObserver,
    n_participants: int,
    *,
    seed: int = 0,
    keep: Collection[str] = (),
    first_number: int = 1,
) -> list[AnyObserver]:
    """Give each participant free parameters drawn evenly from their plausible ranges.

    Parameters
    ----------
    observer
        Supplies the ranges, and the values that are not drawn. Some ranges depend on the task,
        so give ``observer.for_task(task)``.
    n_participants
        How many observers to return; `simulate` takes the list as it is.
    seed
        With a participant's number and a parameter's name, it fixes that value.
    keep
        Free parameters that stay as `observer` has them.
    first_number
        The number of the first participant.

    Examples
    --------
    >>> from yoked.models import Probabilistic
    >>> first, second = draw_observers(Probabilistic(), 2, seed=1, keep=["p_low"])
    >>> first.sigma_sensory == second.sigma_sensory, first.p_low == second.p_low
    (False, True)
    """
    require_participants(n_participants)
    declared = observer.parameters()
    for name in keep:
        if name not in declared:
            raise unknown_name(f"parameter of '{observer.name}'", name, declared)
    ranges = {name: p.plausible for name, p in declared.items() if p.free and name not in keep}
    return [
        observer.with_values(
            {
                name: derive_rng(seed, number, "parameters", name).uniform(*plausible)
                for name, plausible in ranges.items()
            }
        )
        for number in range(first_number, first_number + n_participants)
    ]


def require_participants(n_participants: int, *, fewest: int = 1) -> None:
    """Refuse a number of virtual participants that is too small to use, or too large to hold."""
    if not fewest <= n_participants <= MOST_PARTICIPANTS:
        raise YokedError(
            f"The number of participants must be from {fewest} to {MOST_PARTICIPANTS:,}, not "
            f"{n_participants:,}."
        )


def require_observers(given: Observer | Sequence[Observer]) -> list[Observer]:
    """Return one observer or several as a list, refusing anything else."""
    observers = list(given) if isinstance(given, list | tuple) else [given]
    if observers and all(isinstance(each, Observer) for each in observers):
        return observers  # type: ignore[return-value]
    raise YokedError(f"Give an observer such as Signal(), or a list of them, not {given!r}.")
