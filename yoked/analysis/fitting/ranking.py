"""Which observer is the commonest in the population, and the sentence that says so."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.report.wording import in_words
from yoked.stats.intervals import mean_interval
from yoked.stats.model_selection import select_model

PERSON = ["source", "instance", "participant"]
WINNING_EXCEEDANCE = 0.95
TIED_BIC = 0.02
"""Fits that differ by less are equal, as far as the optimiser can tell."""
_STRONG_LEAD = 6
_PLURALS = {"choice": "choices", "time": "response times", "report_deg": "reports"}
_SUMMED = ("log_likelihood", "bic", "aic", "held_out_log_likelihood")


def responses_in_words(fitted_to: str) -> str:
    """Say what an observer is fitted to.

    >>> [responses_in_words(each) for each in ("choice+time", "estimate")]
    ['choices and response times', 'estimate responses']
    """
    return in_words(_PLURALS.get(name, f"{name} responses") for name in fitted_to.split("+"))


def bic_by_participant(table: pd.DataFrame, fitted_to: str) -> pd.DataFrame:
    """Sum a table of fits over sessions: a row a participant, and the lowest total first."""
    summed = table[table["fitted_to"] == fitted_to].pivot_table("bic", PERSON, "model", "sum")
    return summed[summed.sum().sort_values(kind="stable").index]


def rank(table: pd.DataFrame) -> pd.DataFrame:
    """Rank the observers in a table of fits. `Fits.ranking` describes the columns."""
    kinds = sorted(set(table["fitted_to"]))
    ranking = pd.concat([_rank_rivals(table, kind) for kind in kinds], ignore_index=True)
    is_clear = ranking["protected_exceedance"] >= WINNING_EXCEEDANCE
    return ranking.assign(is_winner=is_clear & (is_clear.cumsum() == 1))


def _rank_rivals(table: pd.DataFrame, fitted_to: str) -> pd.DataFrame:
    bic = bic_by_participant(table, fitted_to)
    frequency = exceedance = np.full(bic.shape[1], np.nan)
    if bic.shape[1] > 1:
        selection = select_model(-bic / 2)
        frequency, exceedance = selection.frequency, selection.protected_exceedance
    is_best = bic.le(bic.min(axis=1) + TIED_BIC, axis=0)
    n_best = is_best[is_best.sum(axis=1) == 1].sum()
    totals = table.groupby("model")[[name for name in _SUMMED if name in table]].sum()
    # Rounded, so that observers which hardly anybody follows stay in order of their BIC.
    order = np.argsort(-frequency.round(2), kind="stable")
    rows = []
    for index in order:
        model = bic.columns[index]
        excess = bic[model] - bic.iloc[:, order[0]]
        mean = mean_interval(excess)
        rows.append(
            {"model": model, "fitted_to": fitted_to, "n_participants": len(bic)}
            | {"n_best": int(n_best[model])}
            | totals.loc[model].to_dict()
            | {"delta_bic": excess.sum(), "mean_delta_bic": mean.mean}
            | {"mean_delta_bic_lower": mean.low, "mean_delta_bic_upper": mean.high}
            | {"frequency": frequency[index], "protected_exceedance": exceedance[index]}
        )
    return pd.DataFrame(rows)


def verdicts(ranking: pd.DataFrame, who: str) -> Iterator[tuple[str, str]]:
    """Yield a sentence and its caution for each kind of data to which rivals were fitted."""
    for fitted_to, rivals in ranking.groupby("fitted_to"):
        if len(rivals) > 1:
            responses = responses_in_words(str(fitted_to))
            if rivals["n_participants"].iloc[0] == 1:
                yield _of_one(rivals, responses)
            else:
                yield _of_a_group(rivals, responses, who)


def rounded_down(exceedance: float) -> float:
    """Round so that it never seems to reach the threshold, or certainty, when it does not."""
    return float(np.minimum(np.floor(100 * exceedance + 1e-9), 99) / 100)


def _of_one(rivals: pd.DataFrame, responses: str) -> tuple[str, str]:
    best, second = (row for _, row in rivals.nsmallest(2, "bic").iterrows())
    lead = second["bic"] - best["bic"]
    caution = "One participant cannot show which observer is the commonest, so none is a winner."
    if lead > _STRONG_LEAD:
        return (
            f"This participant's {responses} favour {best['model']}, by {lead:.1f} BIC points "
            f"over the next observer, {second['model']}.",
            caution,
        )
    return (
        f"This participant's {responses} do not tell {best['model']} from {second['model']}: "
        f"they are {lead:.1f} BIC points apart.",
        caution,
    )


def _of_a_group(rivals: pd.DataFrame, responses: str, who: str) -> tuple[str, str]:
    first, n_people = rivals.iloc[0], rivals["n_participants"].iloc[0]
    exceedance = rivals["protected_exceedance"].max()
    shown = f"{rounded_down(exceedance):.2f}"
    if exceedance >= WINNING_EXCEEDANCE:
        return (
            f"The {first['model']} observer explains {responses} best, for {first['n_best']} of "
            f"{n_people} {who} (protected exceedance probability {shown}).",
            f"It was compared only with {in_words(rivals['model'][1:])}, and may still be wrong: "
            "BIC favours the simpler where an effect is small.",
        )
    counts = [f"{row.model} for {row.n_best}" for row in rivals.itertuples() if row.n_best]
    if n_tied := n_people - rivals["n_best"].sum():
        counts.append(f"a tie for {n_tied}")
    why = "be too few" if first["n_best"] == n_people else "differ or be too few"
    return (
        f"No observer is a clear winner on {responses}. The best fit is {in_words(counts)} "
        f"of the {n_people} {who}.",
        f"The best protected exceedance is {shown}, short of {WINNING_EXCEEDANCE}: participants "
        f"may {why}, or observers predict alike.",
    )
