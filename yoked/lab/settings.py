"""How a study's sessions are run."""

from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from yoked.support.settings import Settings

Key = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True), Field(coerce_numbers_to_str=True)
]
_KEYS_EXAMPLE = '{ f = "left", j = "right" }'


class SessionSettings(Settings):
    """The ``[session]`` table of ``study.toml``."""

    consent_version: str = Field(
        "1",
        min_length=1,
        coerce_numbers_to_str=True,
        description="Version of the consent form in use. After a change, people consent anew.",
    )
    anticipation_s: float = Field(
        0.15, ge=0, le=10, description="A response faster than this is marked as excluded."
    )
    break_s: float = Field(
        10.0, ge=0, le=3600, description="The shortest break between two blocks."
    )
    level_db_spl: float = Field(
        65.0,
        ge=20,
        le=85,
        description="Level of a 1 kHz tone, on a calibrated rig. Otherwise the listener sets it.",
    )
    equal_loudness: bool = Field(
        False, description="Make all pitches as loud as 1 kHz, by the contours of ISO 226:2003."
    )
    headphone_check: bool = Field(
        True, description="Start a session that has sound with a test that needs headphones."
    )
    keys: dict[Key, Annotated[Key, Field(min_length=1)]] = Field(
        {},
        description=f"Keys to press in place of the task's own, as in {_KEYS_EXAMPLE}.",
    )
    abort_key: Key = Field("escape", description="Blanks the screen and stops the session at once.")
    pause_key: Key = Field(
        "",
        description="Pauses the session when the trial has ended. If empty, P or, where that lies "
        "next to a response key, another letter.",
    )
    warning_key: Key = Field(
        "",
        description="Accepts the seizure warning, and does nothing else. If empty, X or another "
        "free letter.",
    )
    continue_key: Key = Field("space", description="Leaves instructions, breaks and pauses.")

    @field_validator("keys", mode="before")
    @classmethod
    def _paired(cls, keys: object) -> object:
        if not isinstance(keys, dict):
            raise ValueError(f"give each of the task's keys its new one, as in {_KEYS_EXAMPLE}.")
        return keys
