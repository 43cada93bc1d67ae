"""The fields of a journal that yoked reads back, checked so that damage is never read past.

Fields and records that are not listed pass unseen, since a later release may add some.
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic takes typing's only from Python 3.12

Count = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[float, Field(allow_inf_nan=False)]


class _Session(TypedDict):
    at: str
    participant: str
    session: Count
    cell: Count
    source: Literal["human", "rehearsal"]
    autopilot: str | None
    fast: bool
    n_trials_asked: Count | None
    n_planned: Count
    choices: list[str]
    responses: NotRequired[dict[str, str]]
    withheld: NotRequired[str | None]
    has_answer: NotRequired[bool]
    n_rests: NotRequired[Count]
    new_design: Any
    task: str
    design: dict[str, Any]
    settings: dict[str, Any]
    seed: int
    design_hash: str
    schedule_hash: str


class _Device(TypedDict):
    delay_s: Number | None
    jitter_s: NotRequired[Number | None]


class _Rig(TypedDict):
    name: Any
    mains_hz: Literal[50, 60] | None
    screen: _Device
    sound: _Device


class _Rate(TypedDict):
    asked_hz: Number
    shown_hz: Number


class _Timing(TypedDict):
    timing_valid: bool
    refresh_hz: Number
    frame_sd_ms: Number | None
    rates: list[_Rate]


class _Luminance(TypedDict):
    calibrated: bool


class _Loudness(TypedDict):
    calibrated: bool
    level_db_spl: Number | None
    equal_loudness: bool


class _Contrast(TypedDict):
    calibrated: bool
    background_cd_m2: Number | None


class _Calibration(TypedDict):
    contrast: NotRequired[_Contrast | None]
    luminance: _Luminance | None
    sound: _Loudness | None


class _Run(TypedDict):
    versions: dict[str, Any]
    rig: _Rig
    timing: _Timing
    calibration: _Calibration
    triggers: str


class _Row(TypedDict):
    source: str
    participant: str
    session: Count
    trial: Count
    block: Any
    phase: Literal["practice", "staircase", "main"]
    choice: NotRequired[str | None]
    response_time: Number | None
    excluded: str | None
    onset_s: Number
    dropped_frames: Count
    run: Count


class _Event(TypedDict):
    flip: Count
    n_frames: Count


class _Sound(TypedDict):
    onset_s: Number
    started_s: Number | None
    n_underruns: Count | None


class _Trial(TypedDict):
    row: _Row
    events: list[_Event]
    n_timeline_events: Count
    gap_s: NotRequired[Number | None]
    sounds: list[_Sound]
    flips_us: list[Annotated[int, Field(gt=-(2**63), lt=2**63)]]


class _Rest(TypedDict):
    block: Any


class _Volume(TypedDict):
    level_dbfs: Number


class _Headphones(TypedDict):
    passed: bool


class _End(TypedDict):
    reason: Literal["finished", "aborted", "failed"]


_FIELDS: dict[str, Any] = {
    "session": _Session,
    "run": _Run,
    "trial": _Trial,
    "rest": _Rest,
    "volume": _Volume,
    "headphones": _Headphones,
    "end": _End,
}


def field_problem(record: Mapping[str, Any]) -> str | None:
    """Name the first field that a record lacks, or that holds the wrong kind of value.

    >>> field_problem({"type": "volume", "level_dbfs": "loud"})
    'its level_dbfs is missing or garbled'
    """
    if record["type"] not in _FIELDS:
        return None
    try:
        _checker(record["type"]).validate_python(record, strict=True)
    except ValidationError as error:
        return f"its {'.'.join(map(str, error.errors()[0]['loc']))} is missing or garbled"
    return None


@cache
def _checker(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_FIELDS[kind])
