"""The settings of a comparison."""

from pydantic import Field

from yoked.support.settings import Settings


class CompareSettings(Settings):
    """The ``[compare]`` table of ``study.toml``."""

    n_repeats: int = Field(
        5,
        ge=1,
        le=1000,
        description="Draws of each session for an observer's response times, and for the choices "
        "of one that reads its own. Other measures are exact.",
    )
