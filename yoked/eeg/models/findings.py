"""What the comparison of models with the EEG shows, in sentences."""

from yoked.eeg.models.recording import CONTROL
from yoked.eeg.models.result import LOWER, UPPER, ModelResult
from yoked.eeg.models.verdict import FEWEST_PARTICIPANTS, Verdict
from yoked.report.wording import in_words, p_value

BEYOND = "beyond the stimulus, the responses and their times"


def verdict_in_words(result: ModelResult, verdict: Verdict, who: str) -> tuple[str, str]:
    """Return the finding on which model explains the EEG, and the caution that goes with it."""
    ranking = verdict.ranking.set_index("model")
    if (n := ranking["n_participants"].max()) < FEWEST_PARTICIPANTS:
        needs = f"A test takes {FEWEST_PARTICIPANTS} participants, and not {n}."
        return "The models were scored on the EEG, but cannot be told apart.", needs
    if verdict.best is None:
        text = f"In {n} {who}, no model explained the EEG {BEYOND}."
        if not result.sessions["n_features"].any():
            return text, "None could: their states follow from the trial itself, or only drift."
        return text, "That does not show that they are wrong: single trials of EEG are noisy."
    best = ranking.loc[verdict.best].to_dict()
    found = (
        f"In {best['n_participants']} {who}, '{verdict.best}' explained the EEG {BEYOND}: "
        f"{best['mean']:.2g}% of the held-out variance that those left (95% CI {best['low']:.2g} "
        f"to {best['high']:.2g}; {p_value(best['p_holm'])})."
    )
    controls = result.of_kind(CONTROL)
    caution = "A model that was not tried, with a similar use of earlier trials, may do as well."
    if verdict.tied:
        found += f" It cannot be told apart from {in_words(f'{name!r}' for name in verdict.tied)}."
    elif len(ranking) > 1:
        found += " It explained more than every other model."
    else:
        caution = "It had no rival."
    if {verdict.best, *verdict.tied} & set(controls):
        caution += " An untrained network, with its twin's prior as an input, was not beaten."
    return found, caution


def similarity_in_words(result: ModelResult) -> tuple[str, str]:
    """Return the finding on representational similarity, and its caution."""
    means = {name: each.scores.mean() for name, each in result.similarity.items()}
    lower, upper = means.pop(LOWER, None), means.pop(UPPER, None)
    best = max(means, key=means.__getitem__)
    text = (
        "The EEG's distances between conditions correlated with a model's at most at "
        f"r = {means[best]:.2f} ('{best}'), on average over the window."
    )
    if lower is not None:
        text += f" The noise ceiling was {lower:.2f} to {upper:.2f}."
    return text, "This is no test between models, and the stimulus and the response count in it."
