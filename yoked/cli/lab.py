"""Commands for lab sessions."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.app import HERE, StudyOption, app
from yoked.support.errors import YokedError, require_extra

if TYPE_CHECKING:
    import pandas as pd

RigOption = Annotated[
    Path | None, typer.Option("--rig", metavar="FILE", help="In place of the study's rig.toml.")
]
_HEADINGS = {
    "n_trials": "trials",
    "n_planned": "of",
    "n_unanswered": "unanswered",
    "n_trials_with_dropped_frames": "with drops",
    "design_hash": "design",
}


def _flag(name: str, meaning: str) -> typer.models.OptionInfo:
    return typer.Option(name, help=meaning)


@app.command()
def run(
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="Who.  [default: somebody new]")
    ] = None,
    session: Annotated[
        int | None, typer.Option(min=1, help="Which session.  [default: their next]")
    ] = None,
    resume: Annotated[bool, _flag("--resume", "Continue an unfinished session.")] = False,
    trials: Annotated[
        int | None,
        typer.Option(min=1, help="Shorten every block in proportion, to this many trials in all."),
    ] = None,
    rehearsal: Annotated[bool, _flag("--rehearsal", "Any screen; kept as simulated data.")] = False,
    autopilot: Annotated[
        str | None, typer.Option(metavar="OBSERVER", help="Rehearse with an observer answering.")
    ] = None,
    fast: Annotated[bool, _flag("--fast", "Rehearse on a fake clock; needs no screen.")] = False,
    consented: Annotated[bool, _flag("--consented", "The consent form is signed.")] = False,
    screened: Annotated[bool, _flag("--screened", "Photosensitivity screening passed.")] = False,
    notes: Annotated[str, typer.Option(help="Kept in the journal. No names.")] = "",
    new_design: Annotated[
        str | None, typer.Option(metavar="REASON", help="Accept a design changed in mid-study.")
    ] = None,
    rig: RigOption = None,
    study: StudyOption = HERE,
) -> None:
    """Run a lab session, keeping each trial as it ends."""
    from yoked.study.folder import Study
    from yoked.study.sessions import running

    outcome = running.run(
        Study.open(study),
        participant=participant,
        session=session,
        resume=resume,
        n_trials=trials,
        rehearsal=rehearsal,
        autopilot=autopilot,
        fast=fast,
        consented=consented,
        screened=screened,
        notes=notes,
        new_design=new_design,
        rig=rig,
        confirm=_operator(),
    )
    folder = outcome.folder
    typer.echo(f"Session {folder.session} of {folder.participant}: {folder.journal}")
    typer.echo("\n".join(map(str, outcome.sheet)))
    if outcome.stopped_by:
        raise YokedError(
            f"{outcome.stopped_by} Every finished trial is kept. To go on: yoked run --resume "
            f"--participant {folder.participant}"
        )


@app.command()
def check(
    no_rig: Annotated[
        bool, _flag("--no-rig", "Only check the task, observers and frames.")
    ] = False,
    photometer: Annotated[bool, _flag("--photometer", "Only show patches to measure.")] = False,
    reference_tone: Annotated[
        bool, _flag("--reference-tone", "Only play the tone to measure, for 10 s.")
    ] = False,
    hz: Annotated[float, typer.Option(min=20, max=20_000, help="That tone's pitch.")] = 1000,
    timing: Annotated[
        Path | None,
        typer.Option(metavar="RECORDING", help="Only measure delays, and store them in the rig."),
    ] = None,
    photodiode: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="In it, if its name does not say so.")
    ] = None,
    microphone: Annotated[str | None, typer.Option(metavar="CHANNEL", help="The same.")] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="In it, if not the task's own. Repeatable."),
    ] = None,
    rig: RigOption = None,
    study: StudyOption = HERE,
) -> None:
    """Test the task, observers, disk, triggers, sound, screen and keys."""
    from yoked.lab import calibration
    from yoked.study.folder import Study
    from yoked.study.sessions import rig_tools
    from yoked.study.sessions.running import plan_session

    if not timing and (photodiode or microphone or event):
        raise YokedError("--photodiode, --microphone and --event go with --timing RECORDING.")
    if timing and (no_rig or photometer or reference_tone):
        raise YokedError("--timing only reads a recording. Run the other checks apart from it.")
    opened = Study.open(study)
    if photometer:
        calibration.show_patches(plan_session(opened, rig=rig))
    if reference_tone:
        calibration.play_reference_tone(plan_session(opened, rig=rig), frequency_hz=hz, seconds=10)
    if photometer or reference_tone:
        return
    if timing:
        require_extra("eeg", "mne")
        from yoked.study.sessions.timing_check import check_timing

        findings = check_timing(
            opened,
            timing,
            photodiode=photodiode,
            microphone=microphone,
            events=event or (),
            rig=rig,
        )
    else:
        findings = rig_tools.check(opened, rig=rig, no_rig=no_rig, confirm=_operator())
    failed = []
    for finding in findings:
        typer.echo(finding)
        if finding.verdict == "fail":
            failed.append(finding.name)
    if failed:
        raise YokedError(f"These failed: {', '.join(failed)}. Each says above what to do.")


@app.command()
def status(
    watch: Annotated[bool, _flag("--watch", "Follow a running session, trial by trial.")] = False,
    study: StudyOption = HERE,
) -> None:
    """List each session's progress and quality."""
    from yoked.study.folder import Study
    from yoked.study.freshness import describe_stale_results
    from yoked.study.sessions import status as progress

    opened = Study.open(study)
    if watch:
        for line in progress.watch(opened):
            typer.echo(line)
        return
    table = progress.status(opened)
    if table.empty:
        typer.echo("No sessions yet. Start one with: yoked run")
    else:
        typer.echo(f"{_as_text(table)}\n{progress.overview(opened, table)}")
    for line in [*describe_stale_results(opened), *progress.folder_notes(opened)]:
        typer.echo(line)


@app.command()
def preview(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the files go.  [default: results/preview]"),
    ] = None,
    trial: Annotated[
        int | None, typer.Option(min=1, help="Which trial.  [default: the first main one]")
    ] = None,
    session: Annotated[int, typer.Option(min=1, help="Which session.")] = 1,
    rig: RigOption = None,
    study: StudyOption = HERE,
) -> None:
    """Write a trial's still frames and its sound to files."""
    from yoked.study.folder import Study
    from yoked.study.sessions import rig_tools

    for path in rig_tools.preview(Study.open(study), out, trial=trial, session=session, rig=rig):
        typer.echo(f"Wrote {path}")


def _as_text(sessions: "pd.DataFrame") -> str:
    shown = sessions.dropna(axis="columns", how="all")
    for name in shown.columns[shown.columns.str.match("n_|accuracy")]:
        form = "{:.0%}" if name == "accuracy" else "{:.0f}"
        shown[name] = shown[name].map(form.format, na_action="ignore")
    return str(shown.rename(columns=_HEADINGS).fillna("").to_string(index=False))


def _operator() -> Callable[[str], bool] | None:
    """Return a way to ask questions, where somebody is there to answer them."""
    return (lambda question: typer.confirm(question, default=None)) if sys.stdin.isatty() else None
