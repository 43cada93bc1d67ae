"""The report's section on hierarchical fits, where ``yoked fit --hierarchical`` has stored some."""

from collections.abc import Iterator, Mapping

import pandas as pd

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.hierarchical.effects import is_clear
from yoked.analysis.fitting.hierarchical.figures import plot_checks, plot_estimates
from yoked.analysis.fitting.hierarchical.predictive import is_one_step_ahead
from yoked.analysis.fitting.hierarchical.results import MOST_R_HAT, HierarchicalFit, loo_ranking
from yoked.analysis.fitting.ranking import responses_in_words
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.prose import in_a_sentence
from yoked.report.wording import in_words, ranged_rows

_HEADINGS = {
    "model": "Observer",
    "fitted_to": "Fitted to",
    "elpd_loo": "LOO",
    "delta_elpd": "Below the first",
    "delta_elpd_se": "Its standard error",
    "max_r_hat": "Worst R-hat",
    "min_ess_bulk": "Fewest effective draws",
    "n_divergent": "Divergent draws",
}
_TITLE = "Population model"
_STATISTICS = {
    "median": "Median",
    "sd": "SD between participants",
    "session_sd": "SD between sessions",
}


def section(
    stored: Mapping[str, HierarchicalFit | None],
    observers: Mapping[str, Observer],
    separate: Fits | None,
    task: Task,
    who: str,
) -> Section:
    """Rank the fits by LOO, and show the first one's estimates and predictive checks.

    A fit that is out of date is None. `separate` holds the sessions' maximum-likelihood fits.
    """
    current = {name: fit for name, fit in stored.items() if fit is not None}
    findings = [
        Finding(
            f"The hierarchical fit of {name} is out of date, and is left out.",
            "Run 'yoked fit --hierarchical' again.",
            Priority.NOTICE,
        )
        for name in stored
        if name not in current
    ]
    if not current:
        return Section(_TITLE, [], findings)
    ranking = loo_ranking(current)
    blocks: list[Block] = [Caution(text) for fit in current.values() for text in fit.warnings]
    shown = ranking.assign(max_r_hat=ranking["max_r_hat"].map("{:.3f}".format))
    shown = shown.assign(fitted_to=shown["fitted_to"].map(responses_in_words))
    shown = shown.round({"min_ess_bulk": 0})
    caption = (
        "LOO is the expected log-likelihood of each trial when that trial is left out; higher is "
        "better. The standard error of the difference is across participants, and a difference "
        "of under two of them is no evidence. The last three columns "
        "judge the sampler, which should give 400 effective draws and no divergent one."
    )
    blocks.append(TableBlock(shown.rename(columns=_HEADINGS), caption))
    for name in ranking.groupby("fitted_to")["model"].first():
        blocks += _blocks_of(current[name], observers[name], separate, task, who)
        findings.append(checks_finding(name, current[name]))
    for name, fit in current.items():
        if len(fit.effects):
            blocks.append(TableBlock(readable_effects(fit.effects), _effects_caption(name, fit)))
            findings += effect_findings(name, fit)
    return Section(_TITLE, blocks, findings)


def effect_findings(name: str, fit: HierarchicalFit) -> Iterator[Finding]:
    """Give a sentence for each effect, and for each difference whose interval leaves out 0.

    None opens the report, since the intervals are not corrected for their number.
    """
    effects, cautions = fit.effects, []
    if len(effects) > 1:
        cautions.append(f"It is one of {len(effects)} intervals, none corrected.")
    if not fit.diagnostics["max_population_r_hat"] <= MOST_R_HAT:
        cautions.append("The chains disagree, so it may be wrong.")
    for text, kind, clear in zip(fit.sentences(), effects["kind"], is_clear(effects), strict=True):
        if clear or kind != "difference":
            caution = " ".join(cautions) if clear else ""
            yield Finding(f"For '{name}', {in_a_sentence(text)}", caution, Priority.DETAIL)


def readable_effects(effects: pd.DataFrame) -> pd.DataFrame:
    """Lay `HierarchicalFit.effects` out for readers."""
    return pd.DataFrame(
        {
            "Parameter": effects["parameter"],
            "Term": effects["term"],
            "Estimate": ranged_rows(effects[["estimate", "lower", "upper"]]),
            "Unit": effects["unit"].fillna(""),
            "P(above 0)": effects["p_positive"].map("{:.3f}".format),
        }
    )


def _effects_caption(name: str, fit: HierarchicalFit) -> str:
    caption = (
        f"Effects in the population of {name}, with {fit.diagnostics['interval']:.0%} credible "
        "intervals. One that includes 0 does not show that there is no effect."
    )
    if (fit.effects["kind"] == "difference").any():
        caption += (
            " Coefficients are taken to vary independently, so the interval of a difference is "
            "too wide where people who are high in one are high in the other."
        )
    return caption


def checks_finding(name: str, fit: HierarchicalFit) -> Finding:
    """Say how many of the predictive checks the model passes. It names no winner."""
    inside = fit.checks["inside"]
    caution = "About one in twenty falls outside by chance."
    if fit.warnings:
        caution = "This fit gave warnings, so its ranges may be wrong: see its section."
    return Finding(
        f"In the population model of {name}, {inside.sum()} of {len(inside)} summaries of the "
        "responses lie within the range that it predicts.",
        caution,
    )


def _blocks_of(
    fit: HierarchicalFit, observer: Observer, separate: Fits | None, task: Task, who: str
) -> list[Block]:
    name, alone = observer.name, None
    if separate and name in separate.observers:
        alone = separate.table[separate.table["model"] == name]
    level = f"{fit.diagnostics['interval']:.0%}"
    pooling = ""
    if task.sessions_differ and fit.estimates["session"].nunique() > 1:
        pooling = " It spans sessions that differ by design, whose opposite biases cancel."
    if predictors := fit.diagnostics["predictors"]:
        pooling += f" Medians are for the average of {in_words(predictors)}, and SDs what remains."
    history = ""
    if is_one_step_ahead(task, observer):
        history = " Each trial is drawn after the participant's own responses and outcomes."
    return [
        FigureBlock(
            f"population-{name}",
            plot_estimates(fit, observer, alone),
            f"The {name} observer. Dots and lines are each session's posterior median and {level} "
            "credible interval; crosses are its maximum-likelihood fit. The grey line and band are "
            "the population's median and its interval.",
            fit.estimates,
        ),
        TableBlock(
            _population_table(fit.population),
            f"The population of {name}, with {level} credible intervals. Medians are in each "
            "parameter's unit. SDs are on a logit scale, on which the parameter's plausible range "
            f"is 2 wide.{pooling}",
        ),
        FigureBlock(
            f"predictive-checks-{name}",
            plot_checks(fit, task),
            f"Posterior predictive checks of {name}, pooled over {who}: shares of trials, "
            "means or seconds, less what the model predicts. Bars hold 95% of its replicates of "
            "the experiment. A dot outside its bar is something that the model does not capture; "
            f"about one in twenty is expected by chance.{history}",
            fit.checks,
        ),
    ]


def _population_table(population: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Parameter": population["parameter"],
            "Statistic": population["statistic"].replace(_STATISTICS),
            "Estimate": ranged_rows(population[["estimate", "lower", "upper"]]),
        }
    )
