"""The command that analyses EEG, in a study or in bare files."""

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
from yoked.support.errors import YokedError, require_extra

if TYPE_CHECKING:
    import pandas as pd

    from yoked.core.jobs import JobMap
    from yoked.eeg.decoding.result import DecodingResult
    from yoked.eeg.files import FileResults
    from yoked.eeg.result import RecordingResult
    from yoked.eeg.spectra.result import Spectra


@app.command()
def eeg(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Recordings to analyse with no study."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where their tables go.")] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE",
            help="A trigger number or an annotation's text, as a condition. Repeatable. With none, "
            "the files are resting data. The second is subtracted from the first.",
        ),
    ] = None,
    events_file: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Events to use in place of a recording's own triggers. One for each recording, "
            "in the same order.",
        ),
    ] = None,
    mains: Annotated[int | None, typer.Option(metavar="HZ", help="Mains frequency.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Any [eeg] setting, for bare files. decoding.columns=condition decodes events.",
        ),
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Also draw quality.html, for bare files.")
    ] = False,
    epochs: Annotated[
        bool, typer.Option("--epochs", help="Also write the cleaned epochs, as FIF files.")
    ] = False,
    study: StudyOption = HERE,
    simulated: SimulatedOption = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Measure band power and potentials, in a study or in bare recordings."""
    require_extra("eeg", "mne")
    if not files:
        if out or event or events_file or mains or changes:
            raise YokedError(
                "--out, --event, --events-file, --mains and --set go with files. In a study, "
                "events follow from the task, and settings from [eeg] in study.toml."
            )
        return _in_study(study, simulated, jobs, cluster, epochs=epochs)
    if out is None:
        raise YokedError("Say where the tables go, with --out DIR.")
    values = _nested(pairs("--set", changes))
    values |= {} if mains is None else {"mains_hz": mains}
    # Starting a worker costs as much as analysing a few hundred megabytes does.
    is_small = len(files) <= 4 and sum(f.stat().st_size for f in files if f.is_file()) < 5e7
    job_map = workers(jobs or (1 if is_small else None), cluster)
    return _in_files(
        files, out, event or [], events_file or [], values, job_map, report=report, epochs=epochs
    )


def _in_files(
    files: list[Path],
    out: Path,
    events: list[str],
    events_files: list[Path],
    values: dict[str, Any],
    jobs: "JobMap",
    *,
    report: bool,
    epochs: bool,
) -> None:
    from yoked.eeg.decoding.files import checked_decoding, decode_files, write_decoding
    from yoked.eeg.files import QUALITY_PAGE, analyze_files, require_no_foreign_tables, writing_to
    from yoked.eeg.settings import EegSettings
    from yoked.support.settings import validate

    asked = values.pop("decoding", None)
    settings = validate(EegSettings, values, "The options")
    decoding = None if asked is None else checked_decoding(asked, events, settings)
    if epochs and not events:
        raise YokedError("Epochs are cut around events. Name one or more, each with --event.")
    require_no_foreign_tables(out)
    given: dict[str, Any] = {"events": events, "events_files": events_files, "settings": settings}
    results, decoded = analyze_files(files, **given, jobs=jobs), None
    recordings = results.recordings
    made_up = any(each.quality.get("simulated") for each in recordings)
    # A cap with none of the measures' channels can still be decoded, and cut into epochs.
    unmeasured = [r for r in recordings if (epochs or decoding) and r.lacks_channels]
    if not unmeasured and all(each.problem for each in recordings):
        typer.echo(f"Nothing was written. Any tables in {out} are from an earlier run.", err=True)
        return _report_problems(recordings)
    with writing_to(out):
        results.write(out)
        if report:
            from yoked.eeg.report.quality import write_quality_page
            from yoked.eeg.spectra.section import section

            first = [section(results.spectra, results.contrast)] if results.spectra else []
            write_quality_page(
                out / QUALITY_PAGE, "EEG quality", recordings, simulated=made_up, first=first
            )
        _show_measures(results, out)
        if epochs:
            from yoked.eeg.epoch_files import write_file_epochs

            _show_epochs(write_file_epochs(files, out, **given, jobs=jobs))
        if decoding:
            decoded = decode_files(files, **given, decoding=decoding, jobs=jobs)
            write_decoding(decoded, out, simulated=made_up)
            if decoding.files == "runs" and len(recordings) > 1:
                typer.echo(
                    "Decoding takes the files as runs of one person. If each is a person's, add "
                    "--set decoding.files=people."
                )
            _show_decoding(decoded, "people", out)
    for each in unmeasured:
        typer.echo(f"Warning: nothing was measured in {each.problem}", err=True)
    skipped = {each.name for each in unmeasured}
    return _report_problems([each for each in recordings if each.name not in skipped], decoded)


def _show_measures(results: "FileResults", out: Path) -> None:
    if len(results.conditions):
        _show(results.conditions[["recording", "condition", "n_trials", *results.planned]])
    tables = "trials.tsv, conditions.tsv and quality.tsv"
    if len(sizes := results.differences.sizes):
        _show(sizes[sizes["measure"].isin(results.planned)].dropna(axis=1, how="all"))
        tables = f"differences.tsv, {tables}"
    if results.spectra:
        shown = ["recording", "condition", "exponent", "offset", "individual_alpha_hz", "r_squared"]
        _show(results.spectra_tables["aperiodic"][shown])
        _warn_of_spectra(results.spectra)
        tables = f"aperiodic.tsv, peaks.tsv, spectra.tsv, {tables}"
    typer.echo(f"Wrote {tables} in {out}")


def _warn_of_spectra(spectra: "Spectra") -> None:
    for text in spectra.shortfalls():
        typer.echo(f"Warning: {text}", err=True)


def _show_epochs(files: list[Path]) -> None:
    if files:
        typer.echo(f"Wrote the cleaned epochs in {files[0].parent}")


def _in_study(
    study: Path, simulated: bool, jobs: int | None, cluster: str | None, *, epochs: bool
) -> None:
    from yoked.steps.decoding import decode_cohort
    from yoked.steps.eeg import update_eeg
    from yoked.steps.epochs import write_epochs

    cohort = open_cohort(study, simulated, jobs, cluster)
    result = update_eeg(cohort)
    if len(result.tests):
        planned = result.tests[result.tests["planned"]]
        shown = ["measure", "contrast", "n_participants", "mean", "low", "high", "p"]
        _show(planned.filter([*shown, "all_trials_mean", "all_trials_p"]))
        if result.is_of_correct_trials:
            typer.echo("The planned contrast is of correct trials.")
    if result.spectra:
        _warn_of_spectra(result.spectra)
    typer.echo(f"Wrote the tables and quality pages in {cohort.results / 'eeg'}")
    if epochs:
        _show_epochs(write_epochs(cohort))
    if decoded := decode_cohort(cohort) if cohort.study.settings.decoding.columns else None:
        _show_decoding(decoded, cohort.who, cohort.results)
    _report_problems([each.result for each in result.sessions], decoded)


def _show_decoding(result: "DecodingResult", who: str, results: Path) -> None:
    from yoked.eeg.decoding.findings import verdict

    if not result.columns:
        return
    for each in result.columns:
        typer.echo(" ".join(verdict(each, who)))
    for omission in result.omissions:
        typer.echo(f"Warning: {omission}", err=True)
    typer.echo(f"Wrote the decoding in {results / 'decoding'}")


def _nested(changes: dict[str, str]) -> dict[str, Any]:
    """Turn ``measures.p3.channels`` into a table within a table, as ``study.toml`` would."""
    values: dict[str, Any] = {}
    for name, text in changes.items():
        *tables, last = name.split(".", 2)
        table = values
        for each in tables:
            if not isinstance(table := table.setdefault(each, {}), dict):
                raise YokedError(f"--set {name} contradicts an earlier --set.")
        if last in table:
            raise YokedError(f"--set {name} contradicts an earlier --set.")
        table[last] = _toml_value(text)
    return values


def _toml_value(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        words = [word.strip() for word in text.strip("[]").split(",")]
        return [word for word in words if word] if "," in text or text.startswith("[") else text


def _show(table: "pd.DataFrame") -> None:
    typer.echo(table.to_string(index=False, na_rep="", float_format=lambda x: f"{x:.3f}"))


def _report_problems(
    results: "list[RecordingResult]", decoded: "DecodingResult | None" = None
) -> None:
    for each in results:
        for note in each.notes:
            typer.echo(f"Warning: {each.name}: {note}", err=True)
    if problems := [each.problem for each in results if each.problem and not each.is_excluded]:
        count = f"{len(problems)} of {len(results)} recordings could not be analysed."
        raise YokedError("\n".join(problems if len(results) == 1 else [count, *problems]))
    if decoded and not decoded.columns:
        raise YokedError("\n".join(decoded.omissions))
