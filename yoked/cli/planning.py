"""Commands for planning a study: recovery and power."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from yoked.cli.app import (
    HERE,
    ClusterOption,
    JobsOption,
    ModelsOption,
    StudyOption,
    app,
    pairs,
    workers,
)
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    from yoked.analysis.planning.assumptions import Assumptions
    from yoked.steps.power import Written

SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Give everybody one value, or draw from a range: alpha=0.1, alpha=0.02:0.2.",
    ),
]


@app.command()
def recover(
    model: ModelsOption = None,
    participants: Annotated[int, typer.Option(help="How many to simulate from each.")] = 50,
    trials: Annotated[
        int | None, typer.Option(help="Main trials for each participant.  [default: the design's]")
    ] = None,
    assume: SetOption = None,
    study: StudyOption = HERE,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Check that fits can find the parameters, and the observer, that made the data."""
    from yoked.steps.recover import recover_study
    from yoked.study.folder import Study

    written = recover_study(
        Study.open(study),
        models=model,
        assumptions=_assumptions(assume),
        n_participants=participants,
        n_trials=trials,
        jobs=workers(jobs, cluster, study),
    )
    _show(written)


@app.command()
def power(
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The observer with the effect.  [default: the task's]"),
    ] = None,
    null: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The observer without it.  [default: the task's]"),
    ] = None,
    eeg: Annotated[
        bool, typer.Option("--eeg", help="Plan the EEG contrast: --set alpha.effect_db=-0.5.")
    ] = False,
    groups: Annotated[
        bool, typer.Option("--groups", help="Plan a difference between two groups.")
    ] = False,
    versus: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="As --set, for the second group. It implies --groups."
        ),
    ] = None,
    coefficient: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Plan the test of a formula's coefficient, as --set."),
    ] = None,
    participants: Annotated[
        list[str] | None,
        typer.Option(metavar="N,N...", help="Sizes of study.  [default: ten, from 4 to 50]"),
    ] = None,
    trials: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,N...",
            help="Main trials for each participant.  [default: 1/4, 1/2 and all of the design's]",
        ),
    ] = None,
    assume: SetOption = None,
    alpha: Annotated[float, typer.Option(help="The level of the two-sided test.")] = 0.05,
    virtual: Annotated[
        int | None,
        typer.Option(help="The pool that studies are drawn from.  [default: 200 or more]"),
    ] = None,
    study: StudyOption = HERE,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Estimate power and false-positive rate over numbers of participants and trials."""
    from yoked.steps.coefficient_power import coefficient_power_study
    from yoked.steps.group_power import group_power_study
    from yoked.steps.power import eeg_power_study, power_study
    from yoked.study.folder import Study

    if eeg and (model or null):
        raise YokedError(
            "--eeg simulates EEG power, not choices, so it takes no --model or --null."
        )
    if (groups or versus) and (eeg or null):
        raise YokedError("A difference between groups is planned without --eeg and --null.")
    if coefficient and (groups or versus or eeg or null):
        raise YokedError("A coefficient is planned without --groups, --eeg and --null.")
    opened = Study.open(study)
    options: dict[str, Any] = {
        "assumptions": _assumptions(assume),
        "n_participants": _counts("--participants", participants),
        "n_trials": _counts("--trials", trials),
        "alpha": alpha,
        "n_virtual": virtual,
        "jobs": workers(jobs, cluster, study),
    }
    if groups or versus:
        _show(group_power_study(opened, model=model, versus=_assumptions(versus), **options))
    elif coefficient:
        _show(coefficient_power_study(opened, coefficient, model=model, **options))
    elif eeg:
        _show(eeg_power_study(opened, **options))
    else:
        _show(power_study(opened, model=model, null=null, **options))


def _assumptions(given: list[str] | None) -> "Assumptions":
    from yoked.analysis.planning.assumptions import assumed

    return {name: assumed(name, text) for name, text in pairs("--set", given).items()}


def _counts(option: str, given: list[str] | None) -> list[int] | None:
    try:
        return [int(part) for text in given for part in text.split(",")] if given else None
    except ValueError as error:
        raise YokedError(
            f"{option} takes whole numbers such as 10,20, not '{','.join(given or [])}'."
        ) from error


def _show(written: "Written") -> None:
    typer.echo("\n".join([*written.findings, f"Wrote {written.page}"]))
