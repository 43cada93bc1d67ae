"""A file's numbers in the units, and within the ranges, that their columns declare."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from yoked.core.ranges import USUAL_RESPONSE_TIMES, Range, are_mostly_unusual
from yoked.study.importing.account import Account
from yoked.support.columns import refuse_rows
from yoked.support.errors import YokedError
from yoked.support.names import listed, look_up, shown, unknown_name


class Unit(NamedTuple):
    """A unit, and how many of it make one of its `base`."""

    base: str
    per_base: float
    words: str


UNITS = {
    "s": Unit("s", 1, "seconds"),
    "ms": Unit("s", 1000, "milliseconds"),
    "deg": Unit("deg", 1, "degrees"),
    "rad": Unit("deg", math.pi / 180, "radians"),
    "hz": Unit("hz", 1, "hertz"),
    "khz": Unit("hz", 0.001, "kilohertz"),
    "proportion": Unit("proportion", 1, "proportions"),
    "percent": Unit("proportion", 100, "percent"),
}
_SPELLINGS = {"%": "percent", "degree": "deg", "radian": "rad"}
_SPELLINGS |= dict.fromkeys(["sec", "secs", "second"], "s")
_SPELLINGS |= dict.fromkeys(["msec", "msecs", "millisecond"], "ms")
_SPELLINGS |= {unit.words: name for name, unit in UNITS.items()}
_OTHER_UNITS = ("°", "min", "mm", "cm", "m", "px", "db", "cpd", "mg", "ma", "cm/s", "deg/s")
"""Known in a table's cells, and never converted."""
_ROUNDING_RAD, _MIN_ANGLES = 0.001, 10
_PLAINLY_SECONDS, _PLAINLY_MILLISECONDS = 20, 100


@dataclass(frozen=True)
class StatedUnits:
    """What is said of a file's units, by our names for its columns. Earlier fields win."""

    given: Mapping[str, str]
    by_file: Mapping[str, str]
    """In a BIDS sidecar, or by the habit of the program that wrote the file."""
    remembered: Mapping[str, str]


def without_unit(cells: pd.Series, account: Account) -> pd.Series:
    """Take the unit off a column whose every cell has one, as in ``5 ms``, to leave numbers."""
    parts = cells.dropna().drop_duplicates().str.extract(r"^\s*([-+]?[\d.,]+)\s*([^\d\s]+)\s*$")
    units = set(parts[1].fillna("").map(unit_name))
    if not units or not units <= {*UNITS, *_OTHER_UNITS}:
        return cells
    name = str(cells.name)
    if len(units := units | {_unit_of(name, Range(), ())} - {None}) > 1:
        raise YokedError(
            f"Column '{shown(name)}' has several units in its name and cells: "
            f"{listed(sorted(units))}. Give it one. If it holds labels, add --keep {shown(name)}."
        )
    account.note(
        f"{shown(name)} is read as numbers, in {shown(parts[1].iloc[0])}; --keep makes it labels"
    )
    return cells.str.replace(r"[^\d.,]+$", "", regex=True)


def converted(
    table: pd.DataFrame,
    ranges: Mapping[str, Range],
    stated: StatedUnits,
    account: Account,
    *,
    times: Collection[str],
    responses: Collection[str],
) -> pd.DataFrame:
    """Convert columns to their own units, and refuse values that fit none or fit two.

    `responses` and `times` are the columns of numeric responses, and of their times.
    """
    numeric = dict(table.select_dtypes("number").items())
    for name in {**stated.remembered, **stated.given}:
        look_up("numeric column", name, numeric)
    sessions = [table[key] for key in ("participant", "session") if key in table]
    for name, values in numeric.items():
        allowed = ranges.get(str(name), Range())
        ours = _unit_of(str(name), allowed, times)
        theirs, is_remembered = _stated_unit(str(name), ours, stated)
        if name in times and name not in ranges:
            theirs = _unit_of_response_times(values, theirs, sessions)
        elif name in times and theirs is None and values.median() > _PLAINLY_SECONDS:
            raise YokedError(
                f"The median response time is {values.median():g}. Give its unit with "
                f"--unit {name}=s or --unit {name}=ms."
            )
        elif theirs is not None and theirs != ours:
            _refuse_ambiguous_unit(values, allowed, theirs, ours, sessions, is_remembered)
        if theirs is not None and theirs != (target := ours or UNITS[theirs].base):
            table[name] = _convert(values, theirs, target)
            if theirs == "rad":  # a file's 3.1416 is a little over 180 degrees
                within = table[name].clip(allowed.low, allowed.high)
                is_rounded = (within - table[name]).abs() < math.degrees(_ROUNDING_RAD)
                table[name] = table[name].mask(is_rounded, within)
            words = f"from {UNITS[theirs].words} to {UNITS[target].words}"
            account.note(f"{shown(name)} is converted {words}")
        if (outside := allowed.excludes(table[name])).any():
            remedy = _remedy(values, allowed, ours, outside if name in responses else None)
            refuse_rows(values.to_frame(), str(name), outside, f"it must be {allowed}. {remedy}")
    return table


def refuse_unstated_radians(
    table: pd.DataFrame, angles: Collection[str], stated: StatedUnits
) -> None:
    """Refuse angles that may be radians, which would pass for very exact reports in degrees."""
    sessions = [table[key] for key in ("participant", "session") if key in table]
    doubtful = []
    for name in table.columns.intersection(list(angles)):
        largest = table[name].abs().groupby(sessions).max()
        is_small = largest[largest > 0] <= math.tau + _ROUNDING_RAD
        # A session of a few trials may be small by chance.
        is_long = table[name].groupby(sessions).count()[is_small.index] >= _MIN_ANGLES
        if is_small.empty or not (is_small.all() or is_small[is_long].any()):
            continue
        was_radians = unit_name(stated.remembered.get(name, "")) == "rad"
        if not (name in stated.given or name in stated.by_file or was_radians):
            doubtful.append(name)
    if doubtful:
        options = " ".join(f"--unit {shown(name)}=rad" for name in doubtful)
        raise YokedError(
            f"In some or all sessions, every value of {listed(doubtful)} is under 6.3, as if in "
            f"radians. If so, add {options}. If they are degrees, add the same with deg."
        )


def unit_name(spelling: str) -> str:
    """Return a unit's key in `UNITS`, or its spelling in lower case if it is none of those."""
    return _SPELLINGS.get(spelling.lower(), spelling.lower())


def _unit_of(name: str, allowed: Range, times: Collection[str]) -> str | None:
    if allowed.unit:
        return unit_name(allowed.unit)
    if name in times or name.endswith("_s"):
        return "s"
    return "proportion" if allowed.low >= -1 and allowed.high <= 1 else None


def _stated_unit(name: str, ours: str | None, stated: StatedUnits) -> tuple[str | None, bool]:
    """Return the file's unit for a column, and whether it is only remembered from another file."""
    by_file = stated.by_file.get(name) if ours in UNITS else None
    said = stated.given.get(name) or by_file
    if (theirs := said or stated.remembered.get(name)) is None:
        return None, False
    if (theirs := unit_name(theirs)) != ours:
        known = _units_like(ours) if ours else list(UNITS)
        if theirs not in known:
            error = unknown_name("unit", theirs, known or [str(ours)])
            raise YokedError(f"Column '{shown(name)}': {error} Give it with --unit.")
    return theirs, said is None


def _units_like(ours: str | None) -> list[str]:
    base = UNITS[ours].base if ours in UNITS else None
    return [name for name, unit in UNITS.items() if unit.base == base]


def _convert(values: pd.Series, theirs: str, ours: str) -> pd.Series:
    return values / UNITS[theirs].per_base * UNITS[ours].per_base


def _remedy(
    values: pd.Series, allowed: Range, ours: str | None, bad_responses: pd.Series | None
) -> str:
    name = shown(values.name)
    for unit in _units_like(ours):
        if not allowed.excludes(_convert(values, unit, str(ours))).any():
            return f"If the file has it in {UNITS[unit].words}, add --unit {name}={unit}"
    if bad_responses is not None:
        return (
            f"If it stands for no response, add --value {name}:{values[bad_responses].iloc[0]:g}= "
            "with nothing after it. If the file has another scale, give the task that scale"
        )
    return f"Correct it or, if the column means something else, add --map {name}= with no name"


def _refuse_ambiguous_unit(
    values: pd.Series,
    allowed: Range,
    theirs: str,
    ours: str | None,
    sessions: list[pd.Series],
    is_remembered: bool,
) -> None:
    """Refuse values that fit both units, as 0.8 fits percent and proportions, in any session."""
    if ours is None or math.isinf(allowed.high):
        return
    if theirs == "rad" and allowed.high > 4 * math.tau:
        return  # degrees that are taken for radians land far outside the range
    name, is_nonzero = shown(values.name), values.fillna(0) != 0
    is_proved = (
        allowed.excludes(values)[is_nonzero].groupby([s[is_nonzero] for s in sessions]).any()
    )
    if is_proved.all():
        return
    if is_proved.any():
        raise YokedError(
            f"Column '{name}' seems to be in {UNITS[theirs].words} for some sessions, and in "
            f"{UNITS[ours].words} for others. Import them apart with --where, each with its --unit."
        )
    if is_remembered:
        raise YokedError(
            f"An earlier file had '{name}' in {UNITS[theirs].words}, but this one may have it in "
            f"{UNITS[ours].words}. Add --unit {name}={theirs} or --unit {name}={ours}."
        )


def _unit_of_response_times(
    values: pd.Series, stated: str | None, sessions: list[pd.Series]
) -> str:
    """People take neither a minute nor a thousandth of a second, so the size tells the unit."""
    name, times = values.name, values.where(values > 0)
    medians = times.groupby(sessions).median().dropna()
    if stated is None and (medians <= _PLAINLY_SECONDS).all():
        unit = "s"
    elif stated is None and (medians >= _PLAINLY_MILLISECONDS).all():
        unit = "ms"
    else:
        unit = stated or ""
    if unit and not are_mostly_unusual(_convert(times, unit, "s"), sessions).any():
        return unit
    fitting = [
        f"--unit {name}={unit}"
        for unit in _units_like("s")
        if not are_mostly_unusual(_convert(times, unit, "s"), sessions).any()
    ]
    remedy = (
        f"Give the unit with {' or '.join(fitting)}."
        if fitting
        else f"No one unit puts most of them {USUAL_RESPONSE_TIMES}. Give the whole file one unit, "
        f"or leave the times out by --map {name}= with no name."
    )
    problem = f"cannot be {UNITS[stated].words}" if stated else "leaves their unit in doubt"
    raise YokedError(
        f"Response times run from {times.min():g} to {times.max():g}, which {problem}. {remedy}"
    )
