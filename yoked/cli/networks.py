"""The command that trains a study's networks."""

import warnings

import typer

from yoked.cli.app import HERE, ClusterOption, JobsOption, StudyOption, app, workers
from yoked.support.errors import YokedError, YokedWarning


@app.command()
def train(
    study: StudyOption = HERE, jobs: JobsOption = None, cluster: ClusterOption = None
) -> None:
    """Train the study's networks, or resume from their last checkpoints. It needs no data."""
    from yoked.steps.train import train_study, why_no_networks
    from yoked.study.folder import Study

    opened = Study.open(study)
    networks = train_study(opened, workers(jobs, cluster, study))
    if networks is None:
        raise YokedError(why_no_networks(opened))
    typer.echo(networks.table.round(3).to_string(index=False))
    typer.echo(f"Wrote {opened.results / 'networks'}")
    if networks.caution:
        warnings.warn(networks.caution, YokedWarning, stacklevel=1)
