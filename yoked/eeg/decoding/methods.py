"""The decoding in words, for the methods and the pre-registration."""

from collections.abc import Mapping, Sequence

from yoked.eeg.decoding.settings import DecodingSettings
from yoked.eeg.settings import EegSettings
from yoked.report.wording import in_words


def describe_decoding(
    classes: Mapping[str, Sequence[str] | None],
    settings: DecodingSettings,
    eeg: EegSettings,
    *,
    is_tested: bool = True,
) -> str:
    """Describe the decoding of some columns. Empty classes mean regression; None, not known yet."""
    named = [f"{name} ({', '.join(own)})" if own else name for name, own in classes.items()]
    (start, end), (first, last) = settings.window_in(eeg.epoch_s), eeg.erp_baseline_s
    shrunk = "with no shrinkage of the covariance"
    if settings.shrinkage == "auto":
        shrunk = "with oracle approximating shrinkage of the covariance (Chen et al., 2010)"
    elif settings.shrinkage:
        shrunk = f"with the covariance shrunk by {settings.shrinkage:g} towards the identity"
    sentences = [
        f"From all cleaned EEG channels, {in_words(named)} {'was' if len(named) == 1 else 'were'} "
        f"decoded at {settings.rate_hz:g} points a second from {start:g} to {end:g} s, against "
        f"each trial's mean from {first:g} to {last:g} s."
    ]
    if any(own is None or own for own in classes.values()):
        sentences.append(
            f"Classes were told apart by linear discriminant analysis, {shrunk}, and scored by "
            "the area under the ROC curve, averaged over pairs of classes. A session was left "
            f"out if it had fewer than {settings.min_trials} trials of a class."
        )
    if not all(classes.values()):
        sentences.append(
            f"Columns of numbers were predicted by linear regression, {shrunk}, and scored by "
            "Pearson's r."
        )
    sentences.append(
        f"Each session was cross-validated in up to {settings.n_folds} folds of whole blocks (or "
        "five stretches of trials, if it had no blocks). Scores were taken within each held-out "
        "block, and averaged over blocks and sessions by their numbers of trials. A session was "
        "left out where the column followed the blocks or the order of trials."
    )
    if settings.generalisation:
        sentences.append("Each decoder was also tested at every other time.")
    if is_tested:
        sentences.append(
            "Participants' scores were compared with chance by a two-sided cluster permutation "
            "test (clusters formed at p = 0.05 and weighed by summed t; up to "
            f"{eeg.n_permutations:,} sign flips), for each column alone."
        )
    return " ".join(sentences)
