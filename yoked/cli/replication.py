"""The command that measures a paper's claims again."""

from pathlib import Path
from typing import Annotated

import typer

from yoked.cli.app import ClusterOption, JobsOption, app, workers


@app.command()
def replicate(
    name: Annotated[str, typer.Argument(help="The paper, such as expectation or relevance.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report and claims go.")],
    quick: Annotated[bool, typer.Option("--quick", help="A small run of the whole path.")] = False,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Test the claims about people on this study.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Fixes every random draw.")] = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Measure a paper's claims again, and give each a verdict."""
    from yoked.replications import replicate

    job_map = workers(jobs, cluster, study or Path())
    claims = replicate(name, out, quick=quick, study=study, seed=seed, jobs=job_map)
    for claim in claims.itertuples():
        typer.echo(f"{claim.verdict:<15} {claim.claim}")
    typer.echo(f"Wrote {out / 'report.html'} and {out / 'claims.tsv'}")
