"""The ``[groups]`` table of ``study.toml``."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from yoked.support.covariates import is_blank
from yoked.support.names import column_key, plain, shown, unknown_name
from yoked.support.settings import Settings


class GroupSettings(Settings):
    """The ``[groups]`` table of ``study.toml``."""

    column: str | None = Field(
        None, description='The column of participants.tsv that holds each person\'s group: "group".'
    )
    levels: tuple[str, ...] = Field(
        (),
        description="The groups. Differences are an earlier one minus a later one. By default, "
        "those in the column, in alphabetical order.",
    )
    covariates: tuple[str, ...] = Field(
        (), description='Columns of participants.tsv to correlate with and adjust for: ["age"].'
    )
    planned: tuple[str, ...] = Field(
        (),
        description='The measures that the hypothesis is about: ["accuracy", "q-learning.alpha"]. '
        "All others are tested too, as exploratory.",
    )
    planned_column: str | None = Field(
        None,
        description="The covariate that the hypothesis is about, if it is not about the groups.",
    )
    allocate: bool = Field(
        False, description="Whether yoked run draws a group for each new person, in balance."
    )
    n_per_block: int = Field(
        2, ge=1, description="How many places each group has in a block of the allocation."
    )
    design: dict[str, dict[str, Any]] | None = Field(
        None, description="What a group has in place of [design], as a table [groups.design.LEVEL]."
    )

    @field_validator("levels", "covariates", "planned", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> Any:
        items = given if isinstance(given, list | tuple) else [given]
        return [
            str(each).strip() if isinstance(each, str | int | float) else each for each in items
        ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        levels = [plain(level) for level in self.levels]
        if (self.levels or self.allocate or self.design) and not self.column:
            raise ValueError('name the column that holds the groups, as in column = "group".')
        if self.planned and not self.columns:
            raise ValueError("planned needs a column of groups, or covariates.")
        if len(levels) == 1 or len(set(levels)) < len(levels):
            raise ValueError("levels needs two groups or more, each named once.")
        if (self.allocate or self.design) and not levels:
            raise ValueError('name the groups, as in levels = ["drug", "placebo"].')
        if blank := [level for level in self.levels if is_blank(level)]:
            raise ValueError(
                f"'{shown(blank[0])}' reads as an empty cell, so it cannot be a level."
            )
        if unknown := [level for level in self.design or () if plain(level) not in levels]:
            raise ValueError(str(unknown_name("level", unknown[0], self.levels)))
        if len(set(map(column_key, self.columns))) < len(self.columns):
            raise ValueError("name each column once, either as the groups or as a covariate.")
        keys = list(map(column_key, self.columns))
        if self.planned_column and column_key(self.planned_column) not in keys:
            raise ValueError(str(unknown_name("covariate", self.planned_column, self.covariates)))
        return self

    @property
    def planned_columns(self) -> list[str]:
        """The columns whose effects are planned: by default the groups, or else every covariate."""
        wanted = column_key(self.planned_column or self.column or "")
        return [name for name in self.columns if wanted in ("", column_key(name))]

    @property
    def columns(self) -> list[str]:
        """The columns of ``participants.tsv`` that are read."""
        return [*filter(None, [self.column]), *self.covariates]

    def design_of(self, level: str) -> dict[str, Any]:
        """Return the design values that one group has of its own."""
        own = {plain(name): values for name, values in (self.design or {}).items()}
        return own.get(plain(level), {})
