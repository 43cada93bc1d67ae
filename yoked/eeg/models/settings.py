"""Whether and how models are compared with the EEG."""

from pydantic import Field

from yoked.eeg.measures.definitions import Names, Span
from yoked.support.settings import Settings

_USUAL_END_S = 0.8


class EegModelSettings(Settings):
    """The ``[eeg_models]`` table of ``study.toml``."""

    compare: bool = Field(False, description="Test the observers and networks against the EEG.")
    window_s: Span | None = Field(
        None, description="Times to explain. By default, as much of 0 to 0.8 s as the epoch has."
    )
    rate_hz: float = Field(32.0, ge=4, le=128, description="Points for each second.")
    covariates: Names = Field(
        (), description="Columns to control for, besides the task's stimulus and the responses."
    )
    similarity_by: Names | None = Field(
        None,
        description="Columns whose combinations are the conditions of representational similarity. "
        "By default, the task's first condition and the answer; [] for none.",
    )
    n_components: int = Field(10, ge=1, le=50, description="The most features that a model gets.")
    n_folds: int = Field(10, ge=2, description="The most folds. Each holds whole blocks.")

    def window_in(self, epoch_s: tuple[float, float]) -> tuple[float, float]:
        """Return the times to explain, given the epoch."""
        usual = max(0.0, epoch_s[0]), min(_USUAL_END_S, epoch_s[1])
        return self.window_s or (usual if usual[0] < usual[1] else epoch_s)
