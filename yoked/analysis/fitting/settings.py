"""Which observers a study fits, and how."""

from pydantic import Field, field_validator

from yoked.support.settings import Settings


class FitSettings(Settings):
    """The ``[fit]`` table of ``study.toml``."""

    models: tuple[str, ...] | None = Field(
        None, description="Observers to fit. Unset: the task's usual ones, and the study's own."
    )
    free: tuple[str, ...] = Field(
        (),
        description='Further parameters to estimate: "sigma" in every observer that has it, or '
        '"signal.sigma" in one.',
    )
    fixed: dict[str, float | dict[str, float]] = Field(
        {}, description="Parameters to hold at a value, as in { p_low = 0.5, signal.sigma = 0.2 }."
    )
    share_sessions: bool | None = Field(
        None,
        description="Whether a participant's sessions share all their parameters. Unset: yes, "
        "unless the task's sessions differ by design, shared names some, or the frozen plan has "
        "them apart.",
    )
    shared: tuple[str, ...] = Field(
        (), description="Where sessions are fitted apart, the parameters that they still share."
    )
    options: dict[str, dict[str, bool | int | float | str]] | None = Field(
        None,
        description="Observers' fields that are not parameters, as in "
        "{ psychometric.of_accuracy = true }.",
    )
    formulas: dict[str, str | dict[str, str]] | None = Field(
        None,
        description='Parameters that vary with columns: { drift = "0 + stim" }, or for one '
        'observer { diffusion.drift = "stim" }. To rank a variant beside the plain observer, name '
        'it: { by-stim = { observer = "diffusion", drift = "stim" } }.',
    )
    lapses: bool = Field(False, description="Give every observer a fitted share of guesses.")
    n_starts: int = Field(3, ge=1, le=1000, description="Fewest starting points for each fit.")
    interval: float = Field(0.95, gt=0, lt=1, description="Level of the parameters' intervals.")
    n_folds: int = Field(
        5, ge=0, le=1000, description="Folds of the held-out likelihood; 0 leaves it out."
    )
    n_chains: int = Field(4, ge=2, le=64, description="Chains of a hierarchical fit.")
    n_tune: int = Field(400, ge=20, le=100_000, description="Its warm-up draws in each chain.")
    n_draws: int = Field(1000, ge=20, le=100_000, description="Its kept draws in each chain.")
    tabulate: bool = Field(
        True, description="Sample from tested splines of the likelihood; false is far slower."
    )

    @field_validator("n_folds")
    @classmethod
    def _not_one_fold(cls, n_folds: int) -> int:
        if n_folds == 1:
            raise ValueError("it must be 0 or at least 2.")
        return n_folds
