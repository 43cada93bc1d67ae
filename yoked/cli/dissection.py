"""The commands that look inside networks and populations."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.app import HERE, ClusterOption, JobsOption, StudyOption, app, workers
from yoked.support.errors import YokedError, YokedWarning

if TYPE_CHECKING:
    from yoked.report.page import Section


def _file(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=help_text)


@app.command()
def dissect(
    study: StudyOption = HERE,
    functional: Annotated[Path | None, _file("Add the imaging check of this matrix.")] = None,
    structural: Annotated[Path | None, _file("Connections between the same regions.")] = None,
    senders: Annotated[
        str | None,
        typer.Option(metavar="rows|columns", help="Which way a directed structural matrix lies."),
    ] = None,
    centres: Annotated[Path | None, _file("Regions' coordinates, to control distance.")] = None,
    regions: Annotated[Path | None, _file("Regions' names, one a line.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the imaging check alone, with no study."),
    ] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Take the study's networks apart, and add the pages to its report."""
    from yoked.analysis.dissection.imaging_files import check_imaging, read_connectome
    from yoked.analysis.dissection.imaging_section import UNCONTROLLED, section
    from yoked.study.folder import SETTINGS_FILE, Study

    if functional is None and any((structural, senders, centres, regions, out)):
        raise YokedError(
            "These options belong to the imaging check, which needs --functional FILE."
        )
    if structural and not centres:
        warnings.warn(UNCONTROLLED, YokedWarning, stacklevel=1)
    if functional and out:
        check = check_imaging(
            functional, structural, centres=centres, regions=regions, senders=senders
        )
        title = "Functional modules and structural inputs"
        provenance = "Measured on the matrices that were given."
        report = _write(out, check.save, section(check), title=title, provenance=provenance)
        typer.echo(f"{check!r}\nWrote {report}")
        return
    if functional and not (study / SETTINGS_FILE).exists():
        raise YokedError(f"{study.resolve()} is not a study. Give --out DIR, or --study DIR.")
    from yoked.steps.dissect import dissect_study
    from yoked.steps.own_twins import not_opened

    opened, connectome = Study.open(study), None
    for network in opened.catalog.networks:
        warnings.warn(not_opened(network.name), YokedWarning, stacklevel=1)
    if functional:
        connectome = read_connectome(functional, structural, centres, regions, senders)
    report = dissect_study(opened, connectome=connectome, jobs=workers(jobs, cluster, study))
    typer.echo(f"Wrote {report}")


@app.command()
def decode(
    activity: Annotated[
        Path, typer.Argument(metavar="FILE", help="(steps, units), or (trials, steps, units).")
    ],
    speed: Annotated[
        str, typer.Option(metavar="DEGREES|FILE", help="Degrees a step: one number, or one a step.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the positions and report go.")],
    positions: Annotated[
        Path | None, _file("The true positions in degrees, to get errors.")
    ] = None,
    preferred: Annotated[
        Path | None, _file("Units' preferred positions.  [default: evenly from 0 to 360]")
    ] = None,
) -> None:
    """Decode a moving stimulus from a population's activity, by double rings and by likelihood."""
    from yoked.analysis.ring.decoding import decode
    from yoked.analysis.ring.section import provenance, section

    result = decode(
        activity, _number_or_file(speed), positions_deg=positions, preferred_deg=preferred
    )
    title, source = "Decoding a moving stimulus", provenance(result, activity.name)
    report = _write(out, result.save, section(result), title=title, provenance=source)
    typer.echo(f"{result!r}\nWrote {report}")
    if result.caution:
        warnings.warn(result.caution, YokedWarning, stacklevel=1)


def _write(
    out: Path, save: Callable[[Path], None], section: "Section", *, title: str, provenance: str
) -> Path:
    """Write the tables and the page of a result that belongs to no study."""
    from yoked.report.page import write_page

    (out / "report.html").unlink(missing_ok=True)  # never beside another run's tables
    save(out)
    return write_page(
        out / "report.html",
        title=title,
        provenance=provenance,
        simulated=False,
        sections=[section],
        figures=out / "figures",
    )


def _number_or_file(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        if Path(text).is_file():
            return Path(text)
    raise YokedError(f"--speed takes a number with a decimal point, or a file, not '{text}'.")
