"""The comparison of models with the EEG in words, for the methods and the pre-registration."""

from collections.abc import Sequence

from yoked.eeg.models.features import N_ORDERS
from yoked.eeg.models.linear import SHRINKAGE
from yoked.eeg.models.nuisance import TRIALS_A_DEGREE
from yoked.eeg.models.regression import LEAST_LEFT
from yoked.eeg.models.settings import EegModelSettings
from yoked.eeg.settings import EegSettings
from yoked.models.networks.activity import N_STRETCHES
from yoked.report.wording import in_words


def describe_comparison(
    settings: EegModelSettings,
    eeg: EegSettings,
    *,
    columns: Sequence[str],
    similarity_by: Sequence[str],
    has_observers: bool,
    has_networks: bool,
    is_tested: bool = True,
) -> str:
    """Describe the comparison. `columns` are those that are controlled for."""
    (start, end), (first, last) = settings.window_in(eeg.epoch_s), eeg.erp_baseline_s
    sentences = [
        "Each participant's models were tested against that participant's scored trials of EEG, "
        f"at {settings.rate_hz:g} points a second from {start:g} to {end:g} s, less each trial's "
        f"mean from {first:g} to {last:g} s. Channels were whitened, with their covariance "
        f"shrunk by {SHRINKAGE:g}."
    ]
    if has_observers:
        sentences.append(
            "An observer's features were its standardised latent quantities, less their mean on "
            f"the same trial over {N_ORDERS} random orders of the session."
        )
    if has_networks:
        sentences.append(
            f"A network's features were its units' mean activity in up to {N_STRETCHES} "
            "stretches of the trial, less that with its prior held at the session's mean. The same "
            "network before training was the control."
        )
    sentences.append(
        f"Features were reduced to at most {settings.n_components} principal components. Drift "
        f"was removed within blocks, as a polynomial of one degree for every {TRIALS_A_DEGREE} "
        f"trials. The nuisance regressors were {in_words(columns)}, as levels or cubic splines, "
        "with the leading components of their pairwise products, any choice by answer and by "
        "response time, and their values on the two neighbouring trials. Features of which these "
        f"left under {LEAST_LEFT:.0%} were dropped. The others were added by ridge regression, "
        "with each time's penalty chosen by generalised cross-validation in the training trials. "
        "The score was the share of the nuisance model's held-out squared error that they "
        f"removed, in up to {settings.n_folds} folds of whole blocks (or five stretches of trials, "
        "with no blocks), averaged over twins and sessions."
    )
    if is_tested:
        sentences.append(
            "A model was taken to win if its mean score over the window was above 0 (one-sided "
            "t test, with Holm's correction over models) and above that of every other model "
            "(two-sided paired t tests), each at p < 0.05. Time courses "
            f"were tested for clusters by up to {eeg.n_permutations:,} sign flips."
        )
    if similarity_by:
        sentences.append(
            f"Crossnobis distances between the conditions of {in_words(similarity_by)} were "
            "taken over the same folds, after removing drift alone, and correlated (Pearson) with "
            "the cross-validated distances between each model's whole states. The noise ceiling "
            "was each participant's correlation with the mean of the others, and of everybody."
        )
    return " ".join(sentences)
