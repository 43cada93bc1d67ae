"""The application, and the options that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.stages import ByStage
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    from yoked.core.jobs import JobMap
    from yoked.study.cohort import Cohort

app = typer.Typer(
    cls=ByStage,
    help="Define a task once; run it on people, Bayesian observers and recurrent networks.\n\n"
    "To see what it does, run 'yoked demo'. 'yoked COMMAND --help' explains one command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
JobsOption = Annotated[
    int | None,
    typer.Option(
        "--jobs", metavar="N", min=1, max=1024, help="Processes to use.  [default: up to 8 cores]"
    ),
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler's address, or 'slurm'."),
]
ModelsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="An observer; repeat for more.  [default: the study's]"),
]
SimulatedOption = Annotated[
    bool, typer.Option("--simulated", help="Take the simulated participants, not the people.")
]
HERE = Path()


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"yoked {version('yoked')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def workers(jobs: int | None, cluster: str | None, study: Path = HERE) -> "JobMap":
    """Return the job map that ``--jobs`` and ``--cluster`` ask for."""
    from yoked.study.cluster.workers import choose_workers

    return choose_workers(jobs, cluster, study)


def open_cohort(study: Path, simulated: bool, jobs: int | None, cluster: str | None) -> "Cohort":
    """Open what an analysis command works on."""
    from yoked.study.cohort import Cohort
    from yoked.study.folder import Study

    job_map = workers(jobs, cluster, study)
    return Cohort.load(Study.open(study), simulated=simulated, jobs=job_map)


def pairs(option: str, given: list[str] | None, form: str = "name=value") -> dict[str, str]:
    """Split the values of a repeatable option such as ``--set name=value``."""
    found: dict[str, str] = {}
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if name.count("[") > name.count("]") and "]" in value:  # as in drift[stim=LL]=0.5
            name, equals, value = (part.strip() for part in text.rpartition("="))
        if not name or not equals:
            raise YokedError(f"{option} takes {form}, not '{text}'.")
        if found.setdefault(name, value) != value:
            raise YokedError(f"{option} gives '{name}' twice.")
    return found
