"""The abbreviations and terms of art that a page explains, if it uses them."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    """A term, the pattern that finds it in a page's text, and what it means."""

    name: str
    pattern: str
    meaning: str


TERMS = (
    Term("AIC", "AIC", "Akaike's information criterion. Like BIC, with a lighter penalty."),
    Term(
        "ANOVA",
        "ANOVAs?",
        "Analysis of variance. F is its test statistic, and df its degrees of freedom.",
    ),
    Term(
        "ARI",
        "ARI",
        "The adjusted Rand index of two groupings: 1 if they are the same, and 0 by chance.",
    ),
    Term(
        "BIC",
        "BIC",
        "The Bayesian information criterion: -2 times the log-likelihood, plus a penalty for each "
        "free parameter. Lower is better, and a lead of 6 or more is usually called strong.",
    ),
    Term(
        "Chance floor",
        "chance floor",
        "The agreement that is left when a twin's choices are shuffled among trials with the same "
        "right answer. Two who are both often right agree that much for no other reason.",
    ),
    Term(
        "Cramer-Rao bound",
        "Cramer-Rao",
        "The smallest error that an unbiased decoder can reach with this much noise.",
    ),
    Term(
        "d' and criterion",
        "d'",
        "Signal detection's sensitivity and bias, in SDs of the noise. At a d' of 0 the answers "
        "cannot be told apart, and at a criterion of 0 neither is favoured.",
    ),
    Term("dB", "dB", "Decibels: 10 log10 of a ratio of powers. +3 dB is double, and -3 dB half."),
    Term("dz", "dz", "The size of an effect: the mean difference over its SD across participants."),
    Term(
        "η²",
        "η²",
        "The share of variance that an effect explains: of itself and its own error (partial), or "
        "of itself and all variation between and within participants (generalized).",
    ),
    Term(
        "Held-out",
        "[Hh]eld.out",
        "Said of choices that a model was not fitted to, so it gains nothing by fitting noise.",
    ),
    Term(
        "Protected exceedance",
        "[Pp]rotected exceedance",
        "The probability that a model is the commonest in the population, allowing for the chance "
        "that all are equally common.",
    ),
    Term(
        "Error consistency",
        "[Ee]rror consistency",
        "How often two are right or wrong on the same trials, beyond what their accuracies give by "
        "chance: 0 for no more often, and 1 for always.",
    ),
    Term(
        "Meta-d' and M-ratio",
        "[Mm]eta-d'",
        "The d' that somebody's confidence would imply, if it used their evidence ideally. The "
        "M-ratio is meta-d' over d', and is 1 for such a person.",
    ),
    Term(
        "Psychophysical kernel",
        "[Pp]sychophysical kernels?",
        "How much each of a trial's samples sways the choice.",
    ),
    Term(
        "Holm",
        "Holm",
        "A correction of p values that holds the chance of any false positive in a family of "
        "tests to their level.",
    ),
    Term(
        "ICA",
        "ICA",
        "Independent component analysis, which splits the EEG into sources so that those of the "
        "eyes can be removed.",
    ),
    Term("EOG", "[VH]?EOG", "A channel that records the eyes' movements (V, vertical ones)."),
    Term(
        "Internalized bias",
        "[Ii]nternalized.bias",
        "How far a fitted prior lies from one half, from 0 (even) to 1 (certain).",
    ),
    Term(
        "Log-likelihood",
        "[Ll]og-likelihood",
        "The log of the probability that a model gives these responses. Higher is better: a "
        "trial scores 0 if its choice was certain, and -0.693 for a guess between two.",
    ),
    Term(
        "Model-free bias",
        "[Mm]odel-free bias",
        "How much more often the second choice is made than the first, when both answers count "
        "equally: from -1 (always the first) through 0 to 1 (always the second).",
    ),
    Term(
        "Observer",
        "[Oo]bservers?",
        "A model that gives the probability of each response from a few parameters.",
    ),
    Term(
        "Outlier factor",
        "outlier factor",
        "How unlike its nearest channels a channel's signal is. About 1 is usual.",
    ),
    Term(
        "Points",
        r"percentage points|in points|\(points\)|\d points",
        "From 70% to 75% is 5 percentage points.",
    ),
    Term(
        "ppm", "ppm", "Parts per million. A clock that drifts by 100 ppm is 0.36 s off in an hour."
    ),
    Term(
        "Q",
        "Q",
        "Modularity: how much more alike the members of a module are than chance would make them. "
        "At 0 there are no modules.",
    ),
    Term(
        "Relevance metric",
        "[Rr]elevance.metric",
        "The share of a tone's sway over the choice that outlying tones have: near 0 for a "
        "listener who disregards distractors, and near 1 for one who heeds them.",
    ),
    Term(
        "R-hat",
        "R-hat",
        "How far the sampler's chains disagree. Above 1.01, the draws should not be trusted.",
    ),
    Term("RMS", "RMSE?", "Root mean square, the typical size of an error."),
    Term(
        "ROC area",
        "ROC area",
        "How well an output tells two answers apart, whatever its bias: 0.5 by chance, 1 at best.",
    ),
    Term("SD", "SDs?", "Standard deviation."),
    Term("SPL", "SPL", "Sound pressure level, against 20 µPa."),
    Term(
        "SSVEP",
        "SSVEP",
        "The steady-state visual evoked potential: the EEG's response at the rate of a flicker.",
    ),
    Term(
        "Twin",
        "[Tt]wins?",
        "A model that answered the very trials that a participant did, in the same order.",
    ),
)


def terms_in(text: str) -> list[Term]:
    """Return the terms that a text uses, in alphabetical order.

    >>> [term.name for term in terms_in("Its twins lead by 4 BIC, as ARIADNE's do.")]
    ['BIC', 'Twin']
    """
    used = (term for term in TERMS if re.search(rf"(?<!\w)(?:{term.pattern})(?!\w)", text))
    return sorted(used, key=lambda term: term.name.casefold())
