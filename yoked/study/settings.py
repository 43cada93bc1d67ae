"""What ``study.toml`` holds."""

from typing import Any

from pydantic import Field

from yoked.analysis.fitting.settings import FitSettings
from yoked.eeg.settings import EegSettings
from yoked.lab.settings import SessionSettings
from yoked.models.networks.settings import NetworkSettings
from yoked.study.exclusions import ExclusionSettings
from yoked.support.settings import Settings

FORMAT = 1


class CompareSettings(Settings):
    """The ``[compare]`` table of ``study.toml``."""

    n_repeats: int = Field(
        5, ge=1, le=1000, description="How often each fitted observer answers each session."
    )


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
    """The whole of ``study.toml``."""

    format: int = Field(description="Version of the folder's layout. Do not edit.")
    name: str = Field(description="Heads the report.")
    task: str = Field(description="The task that people and models do.")
    seed: int = Field(ge=0, description="Every random draw follows from this.")
    design: dict[str, Any] = Field({}, description="The task's design.")
    session: SessionSettings = Field(default_factory=SessionSettings)
    exclusions: ExclusionSettings = Field(default_factory=ExclusionSettings)
    fit: FitSettings = Field(default_factory=FitSettings)
    networks: NetworkSettings = Field(default_factory=NetworkSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    eeg: EegSettings = Field(default_factory=EegSettings)
    slurm: SlurmSettings = Field(
        default_factory=SlurmSettings, description="Used only with --cluster slurm."
    )
