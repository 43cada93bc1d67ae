"""Commands that take a study from a new idea to shared data."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from yoked.cli.app import HERE, StudyOption, app
from yoked.support.errors import YokedError


class _Kind(StrEnum):
    task = "task"
    observer = "observer"
    network = "network"


@app.command()
def new(
    kind: Annotated[_Kind, typer.Argument(help="What to write.")],
    name: Annotated[
        str | None, typer.Argument(help="What commands will call it, such as random-dots.")
    ] = None,
    study: StudyOption = HERE,
    like: Annotated[
        str | None, typer.Option(metavar="TASK", help="Copy this built-in task, such as bandit.")
    ] = None,
) -> None:
    """Write a working starter for a task, an observer or a network of your own."""
    from yoked.study.plugins.starters import new_network, new_observer, new_task

    if like is not None and kind != _Kind.task:
        raise YokedError(f"--like copies a task. Leave it out to write a starter {kind}.")
    if name is None and like is None:
        raise YokedError(f"Give it a name, as in: yoked new {kind} my-{kind}")
    if name is not None and kind != _Kind.task:
        write = new_observer if kind == _Kind.observer else new_network
        typer.echo(f"Wrote {write(study, name)}. Edit it, then run: yoked check --no-rig")
        return
    path, is_in_use = new_task(study, name, like=like)
    next_step = (
        "and the study now runs it. Edit it, then run: yoked check --no-rig"
        if is_in_use
        else "but no study runs it yet. With that file in a folder that has no study.toml, run: "
        f"yoked init FOLDER --task {path.stem.replace('_', '-')}"
    )
    typer.echo(f"Wrote {path}, {next_step}")


@app.command()
def settings(
    table: Annotated[
        str | None, typer.Argument(help="One table, such as fit or eeg. By default, all of them.")
    ] = None,
    study: StudyOption = HERE,
) -> None:
    """Print the study's settings with their meanings, even those that study.toml leaves out."""
    from yoked.study.folder import Study
    from yoked.study.settings_file import whole_settings_text

    opened = Study.open(study)
    typer.echo(whole_settings_text(opened.settings, opened.task, table), nl=False)


@app.command()
def freeze(study: StudyOption = HERE) -> None:
    """Fix the design, models, exclusions and tests by a hash, and draft a pre-registration."""
    from yoked.sharing.freeze import freeze
    from yoked.study.folder import Study

    plan, draft = freeze(Study.open(study))
    typer.echo(f"Frozen at {plan.frozen_at}, with hash {plan.hash}")
    if plan.n_seen:
        typer.echo(
            "The table's data stays in the analysis, and the report says that it came first."
        )
    if plan.n_pilots:
        typer.echo(
            f"Those who took part before it ({plan.n_pilots}) are pilots, and are kept apart."
        )
    typer.echo(f"The draft pre-registration is {draft}")


@app.command()
def export_bids(
    out: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    study: StudyOption = HERE,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Export this imported column of text as it is, though it may name somebody.",
        ),
    ] = None,
) -> None:
    """Write behaviour and EEG as a BIDS data set, with no dates or names."""
    from yoked.sharing.bids.export import export_bids
    from yoked.study.folder import Study

    typer.echo(f"Wrote {export_bids(Study.open(study), out, keep=keep or ())}")


@app.command()
def merge(
    other: Annotated[Path, typer.Argument(help="Another copy of this study. It is only read.")],
    study: StudyOption = HERE,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=NEW", help="That copy's ID is another person than this copy's."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="This ID is one person, with other sessions in each copy."),
    ] = None,
) -> None:
    """Take in the people, sessions, plans and withdrawals of another computer's copy."""
    from yoked.sharing.merging.merge import merge
    from yoked.study.folder import Study
    from yoked.support.names import listed, shown

    new_ids = {old: new for old, _, new in (each.rpartition("=") for each in rename or ())}
    if not all([*new_ids, *new_ids.values()]):
        raise YokedError("Write --rename as ID=NEW, such as --rename p001=p101")
    merged = merge(Study.open(study), other, rename=new_ids, same=same or ())
    for verb, folders in (("added", merged.added), ("brought up to date", merged.updated)):
        if people := dict.fromkeys(folder.participant for folder in folders):
            typer.echo(f"Sessions {verb}: {len(folders)}, of {listed(people)}.")
    if not merged.added and not merged.updated:
        typer.echo("That copy has no session that this one needs.")
    for old, new in merged.renamed.items():
        typer.echo(f"Its {shown(old)} is {shown(new)} here. Note that on your list of names.")
    for note in merged.notes:
        typer.echo(note)


@app.command()
def withdraw(
    participant: Annotated[str, typer.Argument(metavar="ID", help="Who withdraws.")],
    study: StudyOption = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm without being asked.")] = False,
) -> None:
    """Delete one person's data for good, with everything derived from it."""
    from yoked.sharing.withdrawing.withdraw import require_participant, withdraw
    from yoked.study.folder import StudyFolder

    participant = require_participant(opened := StudyFolder.at(study), participant)
    question = f"This deletes all of {participant}'s data and all results, for good."
    if not yes and not (sys.stdin.isatty() and typer.confirm(f"{question} Go on?")):
        raise YokedError(f"{question} Nothing was deleted. To confirm, add --yes.")
    mentions = withdraw(opened, participant)
    typer.echo(
        "Withdrawn. Run 'yoked analyze' again. Withdraw them in any other copy of the study too, "
        "and see to backups and shared exports."
    )
    if mentions:
        listed = "".join(f"\n  {path}" for path in mentions)
        typer.echo(
            "These may still hold this person's data, and others' too, so they are left to you:"
            + listed
        )
