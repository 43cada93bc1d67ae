"""The command that fits observers."""

from typing import Annotated

import typer

from yoked.cli.app import (
    HERE,
    ClusterOption,
    JobsOption,
    SimulatedOption,
    StudyOption,
    app,
    open_cohort,
)


@app.command()
def fit(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An observer; repeat for more.  [default: the study's]"),
    ] = None,
    study: StudyOption = HERE,
    simulated: SimulatedOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Fit observers to each session, and rank them."""
    from yoked.study.fitting import FITS_FILE, fit_study

    cohort = open_cohort(study, simulated, jobs, cluster)
    fits = fit_study(cohort, models=model)
    ranking = fits.ranking().filter(regex="^(?!mean_|n_participants)")
    typer.echo(ranking.to_string(index=False, float_format="{:.1f}".format))
    for message in fits.warnings:
        typer.echo(f"Warning: {message}", err=True)
    typer.echo(f"Wrote {cohort.results / FITS_FILE}")
