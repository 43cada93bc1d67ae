"""What ``study.toml`` holds."""

from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import Field, create_model

from yoked.lab.settings import SessionSettings
from yoked.study.exclusions import ExclusionSettings
from yoked.study.known_steps import known_steps
from yoked.support.settings import Settings

FORMAT = 1


class SlurmSettings(Settings):
    """The ``[slurm]`` table of ``study.toml``."""

    n_workers: int = Field(8, ge=1, description="Most Slurm jobs at once; each is one worker.")
    memory: str = Field("4GB", description="Memory of each.")
    walltime: str = Field("01:00:00", description="Time limit of each.")
    queue: str | None = Field(None, description="The partition.")
    account: str | None = Field(None, description="The account to charge.")
    host: str | None = Field(
        None, description="This machine's address as the nodes see it, if not its usual one."
    )
    directives: tuple[str, ...] = Field((), description='More for sbatch: ["--qos=short"].')


class StudySettings(Settings):
    """The part of ``study.toml`` that belongs to no step."""

    format: int = Field(description="Version of the folder's layout. Do not edit.")
    name: str = Field(description="Heads the report.")
    task: str = Field(description="The task that people and models do.")
    seed: int = Field(ge=0, description="Every random draw follows from this.")
    design: dict[str, Any] = Field({}, description="The task's design.")
    session: SessionSettings = Field(default_factory=SessionSettings)
    exclusions: ExclusionSettings = Field(default_factory=ExclusionSettings)

    if TYPE_CHECKING:

        def __getattr__(self, table: str) -> Any: ...


def settings_type() -> type[StudySettings]:
    """Return the type of the whole of ``study.toml``, with a table for each step that has one."""
    return _with_tables(known_steps())


@cache
def _with_tables(steps: tuple[Any, ...]) -> type[StudySettings]:
    tables: dict[str, Any] = {
        step.name: (step.settings_type, Field(default_factory=step.settings_type))
        for step in steps
        if step.settings_type
    }
    slurm = Field(default_factory=SlurmSettings, description="Used only with --cluster slurm.")
    return create_model(
        "WithTables", __base__=StudySettings, **tables, slurm=(SlurmSettings, slurm)
    )
