"""The report's section on fitted observers."""

import pandas as pd
from scipy.stats import wilcoxon

from yoked.analysis.fitting.figures import MOST_NAMED, RESPONSES
from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.likelihood import free_parameters
from yoked.report.page import Block, Caution, FigureBlock, Section, TableBlock
from yoked.report.wording import decimals_for, ranged
from yoked.stats.intervals import mean_interval

_HEADINGS = {
    "model": "Observer",
    "fitted_to": "Fitted to",
    "n_best": "Best for",
    "log_likelihood": "Log-likelihood",
    "held_out_log_likelihood": "Held out",
    "aic": "AIC",
    "bic": "BIC",
    "delta_bic": "BIC above the best",
}
_STRONG_LEAD = 6


def section(fits: Fits, who: str) -> Section:
    """Say which observer wins and by how much, and give its parameters and the fits' warnings."""
    ranking = fits.ranking()
    groups = [group for _, group in ranking.groupby("fitted_to")]
    blocks: list[Block] = []
    if any(len(group) > 1 for group in groups):
        caption = (
            "Each observer's BIC less the overall winner's, summed over sessions. Dots are "
            f"{who}, and diamonds and lines their mean and its 95% interval. A dot left of "
            "the dashed line is one whom that observer fits better."
        )
        source = fits.table[["participant", "session", "model", "fitted_to", "bic"]]
        blocks.append(FigureBlock("fit-ranking", fits.plot(), caption, source))
    shown = ranking[[name for name in _HEADINGS if name in ranking]]
    shown = shown.replace({"fitted_to": RESPONSES}).round(1).rename(columns=_HEADINGS)
    blocks.append(
        TableBlock(
            shown,
            f"Sums over all sessions. 'Best for' counts {who} by their lowest BIC. 'Held "
            "out' is the log-likelihood of trials left out of the fit. Only observers fitted to "
            "the same data can be compared.",
        )
    )
    winners = [group["model"].iloc[0] for group in groups]
    for model in winners:
        blocks += _parameter_blocks(fits, model)
    if len(summary := _parameter_summary(fits)):
        caption = (
            f"Free parameters and what follows from them, across {who}, each averaged over "
            "their sessions first. The mean has its 95% interval."
        )
        blocks.append(TableBlock(summary, caption))
    blocks += _cautions(fits, winners)
    findings = [_finding(fits, group, who) for group in groups if len(group) > 1]
    return Section("Fitted observers", blocks, findings)


def _finding(fits: Fits, group: pd.DataFrame, who: str) -> str:
    best, second = group.iloc[0], group.iloc[1]
    bic = fits.bic_by_participant(best["fitted_to"])
    leads = bic[second["model"]] - bic[best["model"]]
    # A rank test, since a few participants' leads can be many times the others'.
    is_clear = leads.min() > _STRONG_LEAD or (
        len(leads) > 5 and leads.median() > 0 and wilcoxon(leads).pvalue < 0.05
    )
    whom, lead, spread = "", "lead", ""
    if len(leads) > 1:
        whom, lead = f", for {best['n_best']} of {len(leads)} {who}", "median lead"
        spread = f" (from {leads.min():z.1f} to {leads.max():z.1f})"
    responses = RESPONSES.get(best["fitted_to"], "the responses")
    verdict = "" if is_clear else ", which is no clear lead"
    return (
        f"The {best['model']} observer explains {responses} best{whom}. Its {lead} over "
        f"{second['model']} is {leads.median():z.1f} BIC points{spread}{verdict}."
    )


def _parameter_blocks(fits: Fits, model: str) -> list[Block]:
    if not free_parameters(fits.observers[model]):
        return []
    caption = f"Estimates of the {model} observer for each session."
    if fits.interval:
        caption += (
            f" Lines are {fits.interval:.0%} profile-likelihood intervals; one that leaves its "
            "panel is cut short."
        )
    rows = fits.table[fits.table["model"] == model].dropna(axis="columns", how="all")
    if rows["participant"].nunique() > MOST_NAMED:
        caption += " Each panel puts the participants in an order of its own."
    return [FigureBlock(f"fit-parameters-{model}", fits.plot_parameters(model), caption, rows)]


def _parameter_summary(fits: Fits) -> pd.DataFrame:
    rows = []
    for model, table in fits.table.groupby("model", sort=False):
        observer = fits.observers[str(model)]
        free = {k: (v.description, v.unit) for k, v in free_parameters(observer).items()}
        derived = dict.fromkeys(observer.quantities(), ("follows from the parameters", ""))
        for name, described in (free | derived).items():
            values = table.groupby("participant")[name].mean()
            median, decimals = values.median(), decimals_for(values)
            mean = ranged(*mean_interval(values)[:3], decimals=decimals)
            rows.append(
                (model, name, *described, ranged(median, median, median, decimals=decimals), mean)
            )
    return pd.DataFrame(
        rows, columns=["Observer", "Parameter", "Meaning", "Unit", "Median", "Mean"]
    )


def _cautions(fits: Fits, winners: list[str]) -> list[Block]:
    """Set out what concerns the winners; losing observers often end on a bound, harmlessly."""
    losers = tuple(f"For '{model}'" for model in fits.observers if model not in winners)
    minor = [message for message in fits.warnings if message.startswith(losers)]
    blocks: list[Block] = [Caution(text) for text in fits.warnings if text not in minor]
    if minor:
        blocks.append(
            TableBlock(
                pd.DataFrame({"Warning": minor}), "Warnings about the observers that fit less well."
            )
        )
    return blocks
