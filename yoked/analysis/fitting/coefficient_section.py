"""The report's section on the coefficients of formulas."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.fitting.fits import Fits
from yoked.report.page import Block, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted, p_cell, p_value, ranged, ranged_rows

_MOST_FINDINGS = 3
_LEVEL = 0.05


def section(fits: Fits, who: str) -> Section:
    """Say which parameters vary with what, and give every coefficient and test."""
    table, tests = fits.coefficients(), fits.coefficient_tests()
    blocks: list[Block] = []
    for model, rows in table.groupby("model", sort=False):
        caption = (
            f"The coefficients of the {model} observer, in each parameter's own unit. Dots are "
            f"{who}, and diamonds and lines their mean and its 95% interval."
        )
        figure = fits.plot_coefficients(str(model))
        blocks.append(FigureBlock(f"fit-coefficients-{model}", figure, caption, rows))
    caption = (
        f"Means across {who} with 95% intervals, and two-sided t tests. A value is the parameter's "
        "own where every number in its formula is 0, and an effect is a change in it. The "
        "corrected p allows for all the tests of that parameter, by Holm's method."
    )
    blocks.append(TableBlock(readable(tests), caption))
    return Section("Conditions and covariates", blocks, list(findings(tests)))


def readable(tests: pd.DataFrame) -> pd.DataFrame:
    """Lay `Fits.coefficient_tests` out for readers."""
    statistics = ["" if pd.isna(row["t"]) else _t(row) for _, row in tests.iterrows()]
    names = {"model": "Observer", "parameter": "Parameter", "kind": "Kind", "term": "Term"}
    return (
        tests[list(names)]
        .rename(columns=names)
        .assign(
            **{
                "Estimate": ranged_rows(tests[["estimate", "low", "high"]]),
                "Test": statistics,
                "p": tests["p"].map(p_cell),
                "Corrected p": tests["p_holm"].map(p_cell),
            }
        )
    )


def findings(tests: pd.DataFrame) -> Iterator[Finding]:
    """Give each parameter's clearest effects, or say that none was found."""
    if tests["n"].max() < 2:
        text = "With one participant, no coefficient can be tested across people."
        yield Finding(text, "Each has its interval in coefficients.tsv.", Priority.DETAIL)
    tested = tests.dropna(subset="p").sort_values("p", kind="stable")
    families = tests[["model", "parameter"]].drop_duplicates()
    for model, parameter in families.itertuples(index=False):
        rows = tested[(tested["model"] == model) & (tested["parameter"] == parameter)]
        found = rows[rows["p_holm"] < _LEVEL]
        for place, (_, row) in enumerate(found.head(_MOST_FINDINGS).iterrows()):
            caution = ""
            if len(rows) > 1:
                caution = (
                    f"Corrected for {len(rows)} tests of {parameter}, {p_value(row['p_holm'])}."
                )
            # A formula is the user's own question, so its answer opens the report.
            priority = Priority.DETAIL if place else Priority.VERDICT
            yield Finding(f"For '{model}', {_statement(row)}.", caution, priority)
        if len(rows) and found.empty:
            yield Finding(
                f"For '{model}', no effect on {parameter} was found in "
                f"{counted(len(rows), 'test')} (best corrected {p_value(rows['p_holm'].min())}).",
                "That does not show that there is none; see the intervals.",
                Priority.VERDICT,
            )


def _statement(row: pd.Series) -> str:
    what = f"the effect of {row['term']} on {row['parameter']}"
    if row["kind"] == "difference":
        what = f"the difference {row['term']} in {row['parameter']}"
    size = ranged(row["estimate"], row["low"], row["high"])
    return f"{what} is {size}, {_t(row)}, {p_value(row['p'])}"


def _t(row: pd.Series) -> str:
    return f"t({round(row['df'], 1):g}) = {row['t']:.2f}"
