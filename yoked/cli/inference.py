"""The command that fits observers."""

from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.app import (
    HERE,
    ClusterOption,
    JobsOption,
    ModelsOption,
    SimulatedOption,
    StudyOption,
    app,
    open_cohort,
)
from yoked.support.errors import require_extra

if TYPE_CHECKING:
    import pandas as pd

    from yoked.study.cohort import Cohort


@app.command()
def fit(
    model: ModelsOption = None,
    hierarchical: Annotated[
        bool, typer.Option("--hierarchical", help="Also fit a population model of each.")
    ] = False,
    study: StudyOption = HERE,
    simulated: SimulatedOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Fit observers to each participant, and rank them."""
    from yoked.analysis.fitting.coefficient_section import findings, readable
    from yoked.analysis.fitting.ranking import verdicts
    from yoked.steps.fit import COEFFICIENTS_FILE, FITS_FILE, RANKING_FILE, TESTS_FILE, fit_study
    from yoked.support.tsv import read_tsv

    if hierarchical:
        require_extra("bayes", "nutpie", "arviz")
    cohort = open_cohort(study, simulated, jobs, cluster)
    fits = fit_study(cohort, models=model)
    typer.echo(f"Fits to the {cohort.who}, summed over sessions:")
    ranking = read_tsv(cohort.results / RANKING_FILE)
    shown = ranking.filter(regex="^(?!mean_|n_participants|log_|aic|delta_|is_)")
    _show(shown.round({"bic": 1, "held_out_log_likelihood": 1}).round(3), "{:.10g}", fits.warnings)
    for sentence, caution in verdicts(ranking, cohort.who):
        typer.echo(f"{sentence} {caution}")
    typer.echo(f"Wrote {cohort.results / FITS_FILE} and {RANKING_FILE}")
    if fits.has_formulas:
        tests = fits.coefficient_tests()
        for name, rows in readable(tests).groupby("Observer", sort=False):
            typer.echo(f"\nThe coefficients of '{name}', across the {cohort.who}:")
            _show(rows.drop(columns=["Observer", "Kind"]), "{:g}", [])
        for finding in findings(tests):
            typer.echo(finding)
        typer.echo(f"Wrote {cohort.results / COEFFICIENTS_FILE} and {TESTS_FILE}")
    if hierarchical:
        _fit_hierarchical(cohort, model, jobs)


def _fit_hierarchical(cohort: "Cohort", models: list[str] | None, jobs: int | None) -> None:
    import joblib

    from yoked.analysis.fitting.hierarchical.results import loo_ranking
    from yoked.analysis.fitting.hierarchical.section import effect_findings, readable_effects
    from yoked.steps.hierarchical import FOLDER, fit_study_hierarchical

    fits = fit_study_hierarchical(cohort, models=models, jobs=jobs or joblib.cpu_count())
    for name, each in fits.items():
        typer.echo(f"\nThe population of '{name}':")
        _show(each.population, "{:.4g}", each.warnings)
        if len(each.effects):
            typer.echo(
                f"\nIts effects, with {each.diagnostics['interval']:.0%} credible intervals:"
            )
            _show(readable_effects(each.effects), "{:g}", [])
        for finding in effect_findings(name, each):
            typer.echo(finding)
    typer.echo("\nLeave-one-trial-out prediction, and the samplers' diagnostics:")
    _show(loo_ranking(fits), "{:.6g}", [])
    typer.echo(f"Wrote {cohort.results / FOLDER}")


def _show(table: "pd.DataFrame", number_format: str, warnings: list[str]) -> None:
    typer.echo(table.to_string(index=False, float_format=number_format.format))
    for message in warnings:
        typer.echo(f"Warning: {message}", err=True)
