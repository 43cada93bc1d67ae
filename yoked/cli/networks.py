"""The command that trains a study's networks."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from yoked.cli.app import HERE, ClusterOption, JobsOption, StudyOption, app, workers
from yoked.support.errors import YokedError, YokedWarning

if TYPE_CHECKING:
    from yoked.models.networks.participants import Networks


@app.command()
def train(
    study: StudyOption = HERE, jobs: JobsOption = None, cluster: ClusterOption = None
) -> None:
    """Train the study's networks, or resume from their last checkpoints. It needs no data."""
    from yoked.steps.own_networks import FOLDER, train_own
    from yoked.steps.train import train_study, why_no_networks
    from yoked.study.folder import Study
    from yoked.study.own_networks import networks_to_train, untrained_modules

    opened, pool = Study.open(study), workers(jobs, cluster, study)
    for sentence in untrained_modules(opened):
        warnings.warn(sentence, YokedWarning, stacklevel=1)
    for module in (own := networks_to_train(opened)):
        _show(train_own(opened, module, pool), opened.results / FOLDER / module.name)
    if (networks := train_study(opened, pool)) is not None:
        _show(networks, opened.results / "networks")
    elif not own:
        raise YokedError(why_no_networks(opened))


def _show(networks: "Networks", folder: Path) -> None:
    typer.echo(networks.table.round(3).to_string(index=False))
    typer.echo(f"Wrote {folder}")
    if networks.caution:
        warnings.warn(networks.caution, YokedWarning, stacklevel=1)
