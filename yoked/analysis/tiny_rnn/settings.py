"""The size of the benchmark, and what it may see."""

from pydantic import Field

from yoked.support.settings import Settings


class TinyRnnSettings(Settings):
    """The ``[tiny_rnn]`` table of ``study.toml``."""

    n_averaged: int = Field(
        3, ge=0, le=20, description="Networks averaged in each fold; 0 leaves the benchmark out."
    )
    n_gated_units: int = Field(4, ge=1, le=32, description="Gated units in each.")
    columns: tuple[str, ...] | None = Field(
        None,
        description="What a person knows of a trial before choosing. Unset: the task's stimulus "
        "columns, samples and psychometric axis, without its true prior.",
    )
    outcomes: tuple[str, ...] | None = Field(
        None,
        description="What a person is told after choosing. Unset: the task's outcomes, such as "
        "reward, or the answer if it has none.",
    )
