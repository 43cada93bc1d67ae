"""The report's sections on EEG."""

from collections.abc import Iterator

import pandas as pd

from yoked.core.labels import column_label
from yoked.core.task import Task
from yoked.eeg.group.maps import MapContrast
from yoked.eeg.group.pooling import paired_differences, pool_courses
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.definitions import (
    HEMISPHERES,
    LATERAL,
    SIDES,
    BandPower,
    Measure,
    event_name,
)
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.report.evoked import evoked_blocks, spectra_section
from yoked.eeg.report.figures import (
    LINES,
    Panel,
    curves_figure,
    differences_figure,
    factor_words,
    maps_figure,
    time_label,
)
from yoked.eeg.report.findings import peak_findings, planned_findings
from yoked.eeg.report.quality import quality_section
from yoked.eeg.settings import EegSettings
from yoked.eeg.spectra.section import section as aperiodic_section
from yoked.report.page import Block, Caution, FigureBlock, Section, TableBlock
from yoked.report.wording import in_words, p_cell, ranged, ranged_rows
from yoked.stats.intervals import mean_interval


def sections(
    task: Task, result: EegResult, settings: EegSettings, *, who: str, simulated: bool, pages: str
) -> list[Section]:
    """Return the sections on the measures, on spectra and on quality.

    `who` is what sentences call the participants, and `pages` the folder of their quality pages.
    """
    found = []
    if result.measured:
        found.append(_measures_section(task, result, who=who, simulated=simulated))
        found.append(spectra_section(result))
    if result.spectra:
        kind = "correct " if result.is_of_correct_trials else ""
        found.append(aperiodic_section(result.spectra, result.contrast, who, kind=kind))
    return [*(each for each in found if each.blocks), quality_section(result, pages)]


def _measures_section(task: Task, result: EegResult, *, who: str, simulated: bool) -> Section:
    measured = [each for each in result.measures if each not in result.unmeasured]
    if not measured:
        return Section("EEG", [])
    bands = [each for each in measured if isinstance(each, BandPower)]
    blocks: list[Block] = [_methods(result, measured, bands)]
    if simulated:
        blocks.append(
            Caution(
                "These effects were planted by the simulator. Finding them tests the analysis, "
                "and is no evidence about people."
            )
        )
    blocks += _lateralised_courses(result, bands)
    blocks += [*_time_courses(task, result, bands), *evoked_blocks(task, result)]
    if len(result.tests):
        blocks += [*_power_differences(result, bands), _tests_table(result)]
    blocks += [*_map_blocks(result), _conditions_table(task, result, measured)]
    if len(result.regression):
        blocks.append(_regression_table(result.regression))
    named = [each.label for each in measured if each.planned] or [each.label for each in measured]
    findings = [*planned_findings(result, who, simulated), *peak_findings(result)]
    return Section(f"EEG: {in_words(named)}", blocks, findings)


def _methods(result: EegResult, measures: list[Measure], bands: list[BandPower]) -> str:
    quality = [each.result.quality for each in result.measured]
    sentences = []
    for each in measures:
        used = dict.fromkeys(name for own in quality for name in own[f"{each.name}_channels"])
        sentences.append(f"{each.title} is {each.describe(result.event, tuple(used))}.")
    if bands:
        flicker = {each["baseline_in_flicker"] for each in quality if "baseline_in_flicker" in each}
        wholly = "" if all(flicker) else "not wholly "
        baselines = in_words(dict.fromkeys(band.baseline_words for band in bands))
        inside = f", which lies {wholly}inside the flicker" if flicker else ""
        sentences.append(
            "Power is averaged first, then given in dB against the baseline of all a session's "
            f"trials ({baselines}{inside})."
        )
        if not all(band.side_column for band in bands):
            sentences.append("Induced power has each condition's evoked potential removed.")
    if result.is_of_correct_trials:
        sentences.append(
            f"The contrast of {result.contrast}, its figures and its maps take correct trials "
            "only, since errors have EEG of their own and are commoner in the harder condition."
        )
        if any(each.side_column for each in measures):
            sentences.append(f"The test of {LATERAL} takes all trials.")
    return " ".join([*sentences, f"Reference: {quality[0]['reference']}."])


def _time_courses(task: Task, result: EegResult, bands: list[BandPower]) -> Iterator[FigureBlock]:
    panels = [
        Panel(
            course.label,
            decibels(curves),
            time_label(course.locked_to, result.event),
            "Contra minus ipsi (dB)" if band.side_column else "Power (dB)",
            [course.window_s],
        )
        for band in bands
        for course in band.courses[:3]
        if len(curves := result.curves(course.name))
    ]
    if not panels:
        return
    n_columns = 2 if len(panels) == 4 else min(3, len(panels))
    figure, source = curves_figure(panels, result.levels, n_columns=n_columns)
    caption = (
        f"Power by {factor_words(task, result)}, against the pooled baseline. "
        f"{LINES} Grey marks the window that is measured."
    )
    yield FigureBlock("eeg-time-courses", figure, caption, source)


def _lateralised_courses(result: EegResult, bands: list[BandPower]) -> Iterator[FigureBlock]:
    """Show what a lateralised band's planned test is of: all trials together."""
    panels = [
        Panel(
            band.title,
            decibels(curves).rename({"all": LATERAL}, level=0),
            time_label(band.locked_to, result.event),
            "Contra minus ipsi (dB)",
            [band.window_s],
        )
        for band in bands
        if band.side_column
        and len(curves := pool_courses(result.measured, band.name, "trials", band.count_column))
    ]
    if panels:
        figure, source = curves_figure(panels, [LATERAL], n_columns=min(3, len(panels)))
        caption = (
            "Power on the opposite side of the head against the same side, in all trials. "
            f"{LINES} Grey marks the window that is tested."
        )
        yield FigureBlock("eeg-lateralised", figure, caption, source)


def _power_differences(result: EegResult, bands: list[BandPower]) -> Iterator[FigureBlock]:
    if result.contrast is None:
        return
    labels = {each.column: each.label for band in bands for each in band.quantities}
    differences = paired_differences(result.participants, result.contrast, bands).filter(labels)
    differences = differences.dropna(how="all").dropna(how="all", axis="columns")
    if differences.empty:
        return
    caption = (
        "Each participant's difference (dots), and the mean (diamond) with its 95% interval. A "
        "difference in the baseline means that the conditions already differed beforehand."
    )
    figure = differences_figure(differences, labels, str(result.contrast))
    yield FigureBlock("eeg-differences", figure, caption, differences.reset_index())


def _tests_table(result: EegResult) -> TableBlock:
    tests = result.tests
    labels = {q.column: f"{q.label} ({q.unit})" for m in result.measures for q in m.quantities}
    table = _t_tests(tests, "Difference").assign(Planned=tests["planned"])
    if tests["contrast"].nunique() > 1:
        table.insert(0, "Contrast", tests["contrast"])
    table.insert(0, "Measure", tests["measure"].map(labels))
    caption = (
        f"Paired t tests, {in_words(tests['contrast'].unique())}, with 95% intervals. Only the "
        "planned ones were fixed beforehand, and no p is corrected."
    )
    if "all_trials_mean" in tests:
        beside = tests[["all_trials_mean", "all_trials_low", "all_trials_high"]]
        table["With errors included"] = ranged_rows(beside, decimals=2)
        table["Its p"] = tests["all_trials_p"].map(p_cell)
        caption += f" The test of {result.contrast} takes correct trials."
    return TableBlock(table, caption)


def _map_blocks(result: EegResult) -> Iterator[Block]:
    captions = {
        "time-frequency": "Total power in each region. An outline marks a cluster with p < 0.05.",
        "scalp": (
            "Total power in each band and window, seen from above with the nose up. Rings mark a "
            "cluster with p < 0.05."
        ),
    }
    # Bands with their own event or sides share no axes with the rest, so each has its own figures.
    bands = {each.name: each for each in result.measures if isinstance(each, BandPower)}
    figures: dict[tuple[str, str], list[MapContrast]] = {}
    for each in result.maps:
        ending = "" if bands[each.band].is_mapped else f"-{each.band}"
        figures.setdefault((ending, each.kind), []).append(each)
    for (ending, kind), maps in figures.items():
        band, caption = bands[maps[0].band], captions[kind]
        is_compared = any(each.difference_db is not None for each in maps)
        shown, contrast = result.levels[: 2 if is_compared else 4], str(result.contrast)
        if band.side_column:
            shown, contrast = list(HEMISPHERES), LATERAL
            if kind == "scalp":
                shown, contrast = list(SIDES), f"left minus right trials, by '{band.side_column}'"
        region = "" if kind == "scalp" else " region"
        titles = {name: each.title + region for name, each in bands.items()}
        figure, source = maps_figure(maps, shown, titles, event_name(band.locked_to, result.event))
        if is_compared:
            caption += f" The difference is {contrast}."
        caption += " A cluster shows that conditions differ, not where or from when."
        yield FigureBlock(f"eeg-{kind}{ending}", figure, caption, source)
    tested = [each for each in result.maps if each.clusters is not None]
    if weak := [each for each in tested if each.clusters and each.clusters.smallest_p >= 0.05]:
        yield Caution(f"With {weak[0].n_units} {weak[0].units}, no cluster can reach p < 0.05.")
    if len(clusters := result.clusters):
        headings = {
            "band": "Band",
            "map": "Map",
            "summed_t": "Summed t",
            "p": "p",
            "extent": "Extent",
        }
        heaviest = clusters.groupby(["band", "map"], sort=False).head(1).index
        table = clusters[clusters.index.isin(heaviest) | (clusters["p"] < 0.05)]
        caption = (
            "Each map's heaviest cluster, and any other with p < 0.05, from permuting "
            f"{tested[0].units}. A cluster's weight is the sum of its points' t values."
        )
        table = table.filter(headings).assign(p=table["p"].map(p_cell))
        table["band"] = table["band"].map({name: each.label for name, each in bands.items()})
        yield TableBlock(table.rename(columns=headings), caption)


def _conditions_table(task: Task, result: EegResult, measures: list[Measure]) -> TableBlock:
    labels = {each.column: f"{each.title} ({each.unit})" for each in measures}
    cells, rows = result.participants.groupby(["factor", "condition"], sort=False), []
    for (factor, condition), own in cells:
        row = {"Condition": column_label(task, str(factor)), "Level": condition}
        if result.is_of_correct_trials and factor == result.factor:
            column = str(factor).removesuffix("_correct")
            row["Condition"] = f"{column_label(task, column)}, correct trials"
        row["Trials"] = own["n_trials"].sum()
        for name, label in labels.items():
            if name in own and own[name].notna().any():
                row[label] = ranged(*mean_interval(own[name])[:3], decimals=1)
        rows.append(row)
    table = pd.DataFrame(rows).sort_values("Condition", kind="stable")
    return TableBlock(table, "Means over participants with 95% intervals.")


def _regression_table(slopes: pd.DataFrame) -> TableBlock:
    names = {"model": "Observer", "latent": "Latent quantity", "band": "Band"}
    table = slopes[list(names)].rename(columns=names).join(_t_tests(slopes, "Slope"))
    caption = (
        "Single-trial power against what each fitted observer holds on that trial, such as its "
        "prior, or its surprise at the answer. Slopes are in dB for each SD, with the trial's "
        "baseline and right answer as covariates, and have 95% intervals across participants. "
        "Surprise under a fixed prior only recodes the answer, so it has a row only if that prior "
        "differed between recordings."
    )
    table["p (Holm)"] = slopes["p_holm"].map(p_cell)
    if slopes["unique_mean"].notna().any():
        unique = slopes[["unique_mean", "unique_low", "unique_high"]]
        table["Unique slope"] = ranged_rows(unique, decimals=2)
        table["Its p (Holm)"] = slopes["unique_p_holm"].map(p_cell)
        caption += (
            " Observers' quantities are much alike, so only the unique slope, on the part that "
            "the others do not share, can favour one."
        )
    return TableBlock(table, caption)


def _t_tests(tests: pd.DataFrame, what: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Participants": tests["n_participants"],
            what: ranged_rows(tests[["mean", "low", "high"]], decimals=2),
            "t": tests["t"].round(2),
            "p": tests["p"].map(p_cell),
        }
    )
