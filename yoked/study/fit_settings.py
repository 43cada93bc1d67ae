"""Which observers a study fits, and how."""

from pydantic import Field

from yoked.core.settings import Settings


class FitSettings(Settings):
    """The ``[fit]`` table of ``study.toml``."""

    models: tuple[str, ...] | None = Field(
        None, description="Observers to fit. Unset: the task's usual ones, and the study's own."
    )
