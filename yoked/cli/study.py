"""Commands for making, filling and analysing a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from yoked.study.importing.trials import Imported

_PREVIEWED_ROWS = 5


def _repeatable(name: str, metavar: str, help_text: str) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=f"{help_text} Repeatable.")


MapOption = Annotated[
    list[str] | None,
    _repeatable("--map", "OURS=THEIRS", "Read a column from another name, or none."),
]
WhereOption = Annotated[
    list[str] | None, _repeatable("--where", "COLUMN[!]=VALUE", "Take only these rows, or not.")
]
ValueOption = Annotated[
    list[str] | None,
    _repeatable("--value", "[COLUMN:]THEIRS=OURS", "Rename a choice, or a column's value."),
]
UnitOption = Annotated[
    list[str] | None, _repeatable("--unit", "COLUMN=UNIT", "Such as ms or percent.")
]
NumberTrialsOption = Annotated[
    bool, typer.Option("--number-trials", help="Number the trials through each session.")
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as windows-1252, if not UTF-8.")
]
ParticipantOption = Annotated[str | None, typer.Option(metavar="ID", help="Whose files.")]
SessionOption = Annotated[int | None, typer.Option(metavar="N", min=0, help="Which session.")]
SamplesOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A second table, with a row for each sample of a trial."),
]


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
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as flicker, tones, orientation.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="By default a random one.")
    ] = None,
    refresh_hz: Annotated[
        float | None, typer.Option(metavar="HZ", help="Fit the design to a screen of this rate.")
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option("--from", metavar="TABLE", help="Existing data, in place of a task."),
    ] = None,
    map_: MapOption = None,
    where: WhereOption = None,
    value: ValueOption = None,
    unit: UnitOption = None,
    number_trials: NumberTrialsOption = False,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    participant: ParticipantOption = None,
    session: SessionOption = None,
    samples: SamplesOption = None,
) -> None:
    """Make a new study: of a task, or from a table, which takes the options of import."""
    from yoked.support.errors import YokedError

    options = _meanings(map_, where, value, unit) | {
        "number_trials": number_trials,
        "sheet": sheet,
        "encoding": encoding,
        "participant": participant,
        "session": session,
        "samples": samples,
    }
    settings_file = folder / "study.toml"
    if task is not None and table is None:
        from yoked.study.creation import init

        if any(options.values()) or session is not None:
            raise YokedError("Options that read a table go with --from, or with yoked import.")
        study = init(folder, task=task, seed=seed, refresh_hz=refresh_hz)
        typer.echo(f"Made a study of {study.task.name}. Its design is in {settings_file}.")
        if refresh_hz is not None:
            from yoked.lab.screen_fit import describe_fit

            typer.echo(describe_fit(study.task, refresh_hz))
    elif table is not None and refresh_hz is not None:
        raise YokedError("A study made from a table shows nothing, so leave out --refresh-hz.")
    elif table is not None and task is None:
        from yoked.study.from_table import import_as_study

        _show(import_as_study(folder, table, seed, {}, {}, options)[1])
        typer.echo(f"Made a study of {table.name}. To change how it is read, edit {settings_file}.")
    else:
        raise YokedError(
            "Give either --task NAME for an experiment, or --from TABLE for existing data. To "
            "analyse a table as one of the tasks, make its study and then use yoked import."
        )


@app.command("import")
def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Tables, workbooks, recordings or a BIDS folder."),
    ],
    study: StudyOption = HERE,
    map_: MapOption = None,
    where: WhereOption = None,
    value: ValueOption = None,
    unit: UnitOption = None,
    keep: Annotated[
        list[str] | None, _repeatable("--keep", "COLUMN", "Store a further column.")
    ] = None,
    number_trials: NumberTrialsOption = False,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    participant: ParticipantOption = None,
    session: SessionOption = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A recording's events, if kept apart.")
    ] = None,
    samples: SamplesOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Correct stored sessions; the old are set aside.")
    ] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Show, and store nothing.")] = False,
) -> None:
    """Add people's trial tables, EEG recordings or a BIDS data set."""
    from yoked.study.folder import Study
    from yoked.study.importing.trials import import_files

    imported = import_files(
        Study.open(study),
        files,
        **_meanings(map_, where, value, unit),
        keep=keep or (),
        number_trials=number_trials,
        sheet=sheet,
        encoding=encoding,
        participant=participant,
        session=session,
        events=events,
        samples=samples,
        replace=replace,
        preview=preview,
    )
    _show(imported, replace=replace, preview=preview)


def _meanings(
    map_: list[str] | None, where: list[str] | None, value: list[str] | None, unit: list[str] | None
) -> dict[str, Any]:
    # Names are stripped of spaces, but here a space is the name of a key.
    value = [f"space{each[1:]}" if each.startswith(" =") else each for each in value or []]
    return {
        "map": pairs("--map", map_, "ours=theirs"),
        "where": pairs("--where", where, "column=value"),
        "values": pairs("--value", value, "theirs=ours"),
        "units": pairs("--unit", unit, "column=unit"),
    }


def _show(imported: "Imported", *, replace: bool = False, preview: bool = False) -> None:
    from yoked.core.table import is_answered
    from yoked.report.wording import counted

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
        _repeatable("--set", "NAME=VALUE", "Give everybody this value, or a range: 0.1:0.3."),
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Put them in this group, with its design.")
    ] = None,
    eeg: Annotated[bool, typer.Option("--eeg", help="Simulate their EEG too.")] = False,
    model_uv: Annotated[
        float, typer.Option(metavar="UV", help="With --eeg: the model drives it, at this SD.")
    ] = 0.0,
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
        group=group,
        eeg=eeg,
        model_uv=model_uv,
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
