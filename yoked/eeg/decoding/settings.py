"""What is decoded from the EEG, and how."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from yoked.core.labels import level_label
from yoked.eeg.measures.definitions import Names, Span
from yoked.support.errors import YokedError
from yoked.support.settings import Settings

_USUAL_WINDOW_S = (-0.2, 1.0)
_Level = Annotated[str, BeforeValidator(level_label)]


class DecodingSettings(Settings):
    """The ``[decoding]`` table of ``study.toml``."""

    columns: Names = Field((), description="Columns of the trial table to decode from the EEG.")
    classes: dict[str, tuple[_Level, ...]] = Field(
        {},
        description='The values to tell apart, as in { cue = ["left", "right"] }. By default, all '
        "of them; but a column of more than two numbers is predicted by regression.",
    )
    window_s: Span | None = Field(
        None, description="Times to decode. By default, as much of -0.2 to 1 s as the epoch has."
    )
    rate_hz: float = Field(128.0, ge=4, le=512, description="Decoders for each second.")
    generalisation: bool = Field(False, description="Also test each decoder at every other time.")
    n_folds: int = Field(10, ge=2, description="The most folds. Each holds whole blocks.")
    shrinkage: Literal["auto"] | Annotated[float, Field(ge=0, le=1)] = Field(
        "auto", description='Of the covariance: "auto", or from 0 (none) to 1 (to the identity).'
    )
    min_trials: int = Field(10, ge=4, description="A session needs so many trials of each class.")

    def window_in(self, epoch_s: tuple[float, float]) -> tuple[float, float]:
        """Return the times to decode, given the epoch."""
        usual = max(_USUAL_WINDOW_S[0], epoch_s[0]), min(_USUAL_WINDOW_S[1], epoch_s[1])
        return self.window_s or (usual if usual[0] < usual[1] else epoch_s)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len(set(self.columns)) < len(self.columns):
            raise YokedError("columns names a column twice.")
        for column, classes in self.classes.items():
            if column not in self.columns:
                raise YokedError(f"classes has '{column}', which columns does not list.")
            if len(classes) < 2 or len(set(classes)) < len(classes):
                raise YokedError(f"classes.{column} needs two or more values, each once.")
        return self
