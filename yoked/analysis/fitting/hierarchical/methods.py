"""The methods text on hierarchical fits."""

from collections.abc import Mapping

from yoked.analysis.fitting.hierarchical.results import HierarchicalFit
from yoked.analysis.fitting.settings import FitSettings
from yoked.report.wording import in_words

_MODEL = (
    "Each free parameter, or coefficient of a formula, was normal across participants and "
    "independent of the others, on the logit between its bounds, scaled so that its plausible "
    "range ran from -1 to 1. Population means had Normal(0, 1) priors, and SDs half-normal(1)."
)
_SESSIONS = " A participant's sessions were normal about that participant, with such an SD too."
_PREDICTORS = (
    " Groups and covariates shifted the means on that scale and left the SDs alike. Their columns "
    "were centred, made uncorrelated and scaled to an SD of 1, with a Normal(0, 1) prior on each."
)
_EFFECTS = (
    " Effects are posterior medians in each parameter's own unit, with equal-tailed intervals that "
    "are not corrected for their number."
)


def describe_hierarchical(fits: Mapping[str, HierarchicalFit], settings: FitSettings) -> str:
    """Describe the model, the sampler, and how well each fit converged."""
    text = f"A hierarchical model was fitted for {in_words(map(repr, fits))}. {_MODEL}"
    if any((fit.population["statistic"] == "session_sd").any() for fit in fits.values()):
        text += _SESSIONS
    if any(fit.diagnostics["predictors"] for fit in fits.values()):
        text += _PREDICTORS
    if any(len(fit.effects) for fit in fits.values()):
        text += _EFFECTS
    text += (
        f" The No-U-Turn sampler of nutpie ran {settings.n_chains} chains of {settings.n_tune:,} "
        f"warm-up and {settings.n_draws:,} kept draws."
    )
    for name, fit in fits.items():
        found, n_people = fit.diagnostics, fit.estimates["participant"].nunique()
        by = f", by {in_words(found['predictors'])}" if found["predictors"] else ""
        text += (
            f" For '{name}' ({n_people} participants{by}), the worst R-hat was "
            f"{found['max_r_hat']:.3f}, and {found['n_divergent']} draws diverged."
        )
    return text
