"""Commands for making, filling and analysing a study."""

from pathlib import Path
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
    pairs,
    workers,
)

_PREVIEWED_ROWS = 5


def _repeatable(name: str, metavar: str, help_text: str) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=f"{help_text} Repeatable.")


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where it goes.")] = Path(
        "yoked-demo"
    ),
    jobs: JobsOption = None,
) -> None:
    """Simulate and analyse a small study of both main tasks, and write DIR/report.html."""
    from yoked.virtual.demo import demo

    typer.echo(f"Wrote {demo(folder, jobs=workers(jobs, None))}")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
    task: Annotated[str, typer.Option(metavar="NAME", help="Such as flicker, tones, orientation.")],
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="By default a random one.")
    ] = None,
) -> None:
    """Make a new study."""
    from yoked.study.creation import init

    study = init(folder, task=task, seed=seed)
    typer.echo(f"Made a study of {study.task.name}. Its design is in {folder / 'study.toml'}.")


@app.command("import")
def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Tables, workbooks, recordings or a BIDS folder."),
    ],
    study: StudyOption = HERE,
    map_: Annotated[
        list[str] | None,
        _repeatable("--map", "OURS=THEIRS", "Read a column from another name, or none."),
    ] = None,
    where: Annotated[
        list[str] | None, _repeatable("--where", "COLUMN[!]=VALUE", "Take only these rows, or not.")
    ] = None,
    value: Annotated[
        list[str] | None,
        _repeatable("--value", "[COLUMN:]THEIRS=OURS", "Rename a choice, or a column's value."),
    ] = None,
    unit: Annotated[
        list[str] | None, _repeatable("--unit", "COLUMN=UNIT", "Such as ms or percent.")
    ] = None,
    keep: Annotated[
        list[str] | None, _repeatable("--keep", "COLUMN", "Store a further column.")
    ] = None,
    number_trials: Annotated[
        bool, typer.Option("--number-trials", help="Number the trials through each session.")
    ] = False,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as windows-1252, if not UTF-8.")
    ] = None,
    participant: Annotated[str | None, typer.Option(metavar="ID", help="Whose files.")] = None,
    session: Annotated[int | None, typer.Option(metavar="N", min=0, help="Which session.")] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A recording's events, if kept apart.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Correct stored sessions; the old are set aside.")
    ] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Show, and store nothing.")] = False,
) -> None:
    """Add people's trial tables, EEG recordings or a BIDS data set."""
    from yoked.core.table import is_answered
    from yoked.report.wording import counted
    from yoked.study.folder import Study
    from yoked.study.importing.trials import import_files

    # Names are stripped of spaces, but here a space is the name of a key.
    value = [f"space{each[1:]}" if each.startswith(" =") else each for each in value or []]
    imported = import_files(
        Study.open(study),
        files,
        map=pairs("--map", map_, "ours=theirs"),
        where=pairs("--where", where, "column=value"),
        values=pairs("--value", value, "theirs=ours"),
        units=pairs("--unit", unit, "column=unit"),
        keep=keep or (),
        number_trials=number_trials,
        sheet=sheet,
        encoding=encoding,
        participant=participant,
        session=session,
        events=events,
        replace=replace,
        preview=preview,
    )
    for note in imported.notes:
        typer.echo(f"- {note}")
    if len(trials := imported.trials):
        shown = trials.drop(columns=["source", "instance"]).head(_PREVIEWED_ROWS)
        typer.echo(shown.to_string(index=False, line_width=100, na_rep=""))
        stored = f"Stored {imported.n_added:,}." if replace else f"Added {imported.n_added:,} new."
        typer.echo(
            f"Read {counted(len(trials), 'trial')} of "
            f"{counted(trials['participant'].nunique(), 'participant')}, "
            f"{(~is_answered(trials)).sum():,} of them unanswered. "
            + ("Nothing was stored." if preview else stored)
        )
    for source, folder, is_new in imported.recordings:
        state = "is now" if is_new else "was already"
        typer.echo(f"{source} {state} in session {folder.session} of {folder.participant}.")


@app.command()
def simulate(
    model: Annotated[str, typer.Option(metavar="NAME", help="An observer, or rate-network.")],
    participants: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="How many to add.")
    ],
    study: StudyOption = HERE,
    set_: Annotated[
        list[str] | None,
        _repeatable("--set", "NAME=VALUE", "Give everybody this value; others vary."),
    ] = None,
    eeg: Annotated[bool, typer.Option("--eeg", help="Simulate their EEG too.")] = False,
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Shorten each session.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="By default the study's.")
    ] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Add virtual participants, kept apart from people."""
    from yoked.study.folder import Study
    from yoked.virtual.participants import add_virtual_participants

    table = add_virtual_participants(
        Study.open(study),
        model,
        n_participants=participants,
        values=pairs("--set", set_),
        eeg=eeg,
        n_trials=trials,
        seed=seed,
        jobs=workers(jobs, cluster, study),
    )
    first, last = table["participant"].iloc[[0, -1]]
    typer.echo(f"Simulated {len(table):,} trials: participants {first} to {last}.")


@app.command()
def compare(
    study: StudyOption = HERE,
    simulated: SimulatedOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Let each person's fitted observers and the networks answer that person's trials."""
    from yoked.steps.compare import Compare
    from yoked.steps.step import Analysis
    from yoked.support.errors import YokedError

    analysis = Analysis(open_cohort(study, simulated, jobs, cluster))
    if (comparison := analysis[Compare]) is None:
        raise YokedError("This study has neither observers nor networks to compare people with.")
    typer.echo(comparison.overview().to_string(float_format="{:.3f}".format, na_rep=""))
    typer.echo(f"Wrote {analysis.cohort.results / 'comparison.tsv'}")


@app.command()
def analyze(
    study: StudyOption = HERE,
    pilots: Annotated[bool, typer.Option("--pilots", help="Take the pilots alone.")] = False,
    simulated: SimulatedOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Run every step that is out of date, and write results/report.html."""
    from yoked.steps.report import current_report, update_report
    from yoked.study.folder import Study

    job_map, opened = workers(jobs, cluster, study), Study.open(study)
    if path := current_report(opened, simulated=simulated, pilots=pilots):
        typer.echo(f"Nothing has changed, so {path} is up to date.")
    else:
        path = update_report(opened, simulated=simulated, pilots=pilots, jobs=job_map)
        typer.echo(f"Wrote {path}")
