"""The report's section on fitted observers."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.fitting.figures import MOST_NAMED
from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.likelihood import free_parameters, is_pooled
from yoked.analysis.fitting.parameter_summary import parameter_summary
from yoked.analysis.fitting.ranking import (
    WINNING_EXCEEDANCE,
    responses_in_words,
    rounded_down,
    verdicts,
)
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import in_words

_MOST_STATED = 4
_HEADINGS = {
    "model": "Observer",
    "fitted_to": "Fitted to",
    "n_best": "Best for",
    "frequency": "Frequency",
    "protected_exceedance": "Protected exceedance",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "delta_bic": "BIC above the first",
}


def section(
    fits: Fits, who: str, *, kinds: pd.Series | None = None, plans_summed_bic: bool = False
) -> Section:
    """Say whether an observer wins, and give the leader's parameters and the fits' warnings."""
    ranking = fits.ranking()
    groups = [group for _, group in ranking.groupby("fitted_to")]
    blocks: list[Block] = []
    if has_rivals := any(len(group) > 1 for group in groups):
        caption = (
            "Each observer's BIC less that of the first in rank, summed over sessions. Dots are "
            f"{who}, and diamonds and lines their mean and its 95% interval. A dot left of "
            "the dashed line is one whom that observer fits better."
        )
        source = fits.table[["participant", "session", "model", "fitted_to", "bic"]]
        blocks.append(FigureBlock("fit-ranking", fits.plot(), caption, source))
    blocks.append(_ranking_table(ranking, who, has_rivals=has_rivals))
    leaders = [group["model"].iloc[0] for group in groups]
    for model in leaders:
        blocks += _parameter_blocks(fits, model)
    if len(summary := parameter_summary(fits, kinds)):
        caption = (
            f"Free parameters and what follows from them, across {who}, each averaged over "
            "their sessions of one kind first. The mean has its 95% interval, which stops at a "
            "parameter's bounds."
        )
        blocks.append(TableBlock(summary, caption))
    blocks += _cautions(fits, leaders)
    # Only the first verdict, on choices where there is one, may open the report.
    findings = [
        Finding(text, caution, Priority.DETAIL if index else Priority.VERDICT)
        for index, (text, caution) in enumerate(verdicts(ranking, who))
    ]
    if len(summary):
        findings += _estimates(fits, summary, groups[0])
    if plans_summed_bic:
        findings += [_planned_finding(group) for group in groups if len(group) > 1]
    return Section("Fitted observers", blocks, findings)


def _ranking_table(ranking: pd.DataFrame, who: str, *, has_rivals: bool) -> TableBlock:
    shown = ranking[[name for name in _HEADINGS if name in ranking]].assign(
        fitted_to=ranking["fitted_to"].map(responses_in_words),
        protected_exceedance=ranking["protected_exceedance"].map(rounded_down),
    )
    shown = shown.round(dict.fromkeys(_HEADINGS, 1) | {"frequency": 2, "protected_exceedance": 2})
    if has_rivals:
        caption = (
            f"'Best for' counts {who} by their lowest BIC, leaving out ties. 'Frequency' is an "
            "observer's estimated share of the population, and 'Protected exceedance' the "
            f"probability that it is the commonest, rounded down; a winner needs "
            f"{WINNING_EXCEEDANCE}. The rest are sums over all sessions. Only observers fitted to "
            "the same data can be compared."
        )
    else:
        shown = shown.drop(columns=["n_best", "delta_bic"])
        caption = (
            "Sums over all sessions. No observer has a rival that was fitted to the same data."
        )
    return TableBlock(shown.rename(columns=_HEADINGS), caption)


def _estimates(fits: Fits, summary: pd.DataFrame, rivals: pd.DataFrame) -> Iterator[Finding]:
    """State the few parameters of an observer that won, or had no rival. The table has the rest."""
    model, is_winner = rivals.iloc[0][["model", "is_winner"]]
    free = list(free_parameters(fits.observers[model]))
    own = summary[(summary["Observer"] == model) & summary["Parameter"].isin(free)]
    # With more rows than parameters, they differ between kinds of session.
    if (is_winner or len(rivals) == 1) and 0 < len(own) == len(free) <= _MOST_STATED:
        doubtful = _doubtful(fits.estimates(model), free)
        medians = [
            f"{name} {median}"
            for name, median in zip(own["Parameter"], own["Median"], strict=True)
            if name not in doubtful
        ]
        caution = "The table of parameters gives units, meanings and spread."
        if doubtful:
            caution += f" Half or more of the fits warn of {in_words(doubtful)}, left out here."
        elif any(each.startswith(f"For '{model}'") for each in fits.warnings):
            caution += " Some of these fits have warnings."
        if medians:
            noun = "estimates were" if len(medians) > 1 else "estimate was"
            yield Finding(f"The {model} observer's median {noun} {in_words(medians)}.", caution)


def _doubtful(estimates: pd.DataFrame, names: list[str]) -> list[str]:
    """Name the parameters that so many fits warn of that even their median is no measurement."""
    warned = [
        {name for problem in text.split("; ") for name in problem.partition(": ")[2].split(", ")}
        for text in estimates["warnings"]
    ]
    return [name for name in names if 2 * sum(name in each for each in warned) >= len(warned)]


def _planned_finding(rivals: pd.DataFrame) -> Finding:
    """Give the comparison that a plan names. It opens the report unless the verdict agrees."""
    best, second = (row for _, row in rivals.nsmallest(2, "bic").iterrows())
    lead = second["bic"] - best["bic"]
    return Finding(
        f"The frozen plan compares observers by summed BIC, which is {lead:.1f} lower for "
        f"{best['model']} than for the next, {second['model']}.",
        "One participant can decide a sum, so that alone makes no winner.",
        Priority.DETAIL if best["protected_exceedance"] >= WINNING_EXCEEDANCE else Priority.NOTICE,
    )


def _parameter_blocks(fits: Fits, model: str) -> list[Block]:
    if not free_parameters(fits.observers[model]):
        return []
    unit = "participant, from all their sessions" if is_pooled(fits.observers[model]) else "session"
    caption = f"Estimates of the {model} observer for each {unit}."
    if fits.interval:
        caption += (
            f" Lines are {fits.interval:.0%} profile-likelihood intervals; one that leaves its "
            "panel is cut short."
        )
    rows = fits.estimates(model).dropna(axis="columns", how="all")
    if rows["participant"].nunique() > MOST_NAMED:
        caption += " Each panel puts the participants in an order of its own."
    return [FigureBlock(f"fit-parameters-{model}", fits.plot_parameters(model), caption, rows)]


def _cautions(fits: Fits, leaders: list[str]) -> list[Block]:
    """Set out what concerns the first in rank; other observers often end on a bound, harmlessly."""
    losers = tuple(f"For '{model}'" for model in fits.observers if model not in leaders)
    minor = [message for message in fits.warnings if message.startswith(losers)]
    blocks: list[Block] = [Caution(text) for text in fits.warnings if text not in minor]
    if minor:
        blocks.append(
            TableBlock(pd.DataFrame({"Warning": minor}), "Warnings about the other observers.")
        )
    return blocks
