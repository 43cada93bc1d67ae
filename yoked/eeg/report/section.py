"""The report's sections on EEG."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.core.labels import column_label
from yoked.core.task import Task
from yoked.eeg.group.pooling import paired_differences
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.report.evoked import evoked_section
from yoked.eeg.report.figures import (
    FROM_RESPONSE,
    FROM_TARGET,
    LINES,
    Panel,
    curves_figure,
    differences_figure,
    maps_figure,
)
from yoked.eeg.report.quality import quality_section
from yoked.eeg.settings import BANDS, EegSettings
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import p_cell, p_value, ranged, ranged_rows, with_interval
from yoked.stats.intervals import Interval, mean_interval

_VARIANTS = {
    "": "",
    "_induced": ", induced",
    "_response": " at the response",
    "_response_induced": " at the response, induced",
    "_baseline": " in the baseline",
}
_POWER_LABELS = {
    f"{band}{ending}_db": band.capitalize() + words
    for band in BANDS
    for ending, words in _VARIANTS.items()
}
_EVOKED_LABELS = {
    "vn_uv": "Visual negativity",
    "cpp_uv": "Centro-parietal positivity",
    "cpp_slope_uv_per_s": "Slope of the positivity",
}
_UNITS = dict.fromkeys(_POWER_LABELS, "dB") | {
    "vn_uv": "µV",
    "cpp_uv": "µV",
    "cpp_slope_uv_per_s": "µV/s",
}


def sections(
    task: Task, result: EegResult, settings: EegSettings, *, who: str, simulated: bool, pages: str
) -> list[Section]:
    """Return the sections on power, on evoked responses and on quality.

    `who` is what sentences call the participants, and `pages` the folder of their quality pages.
    """
    found = []
    if result.measured:
        found.append(_power_section(task, result, settings, who=who, simulated=simulated))
        found.append(evoked_section(task, result, settings))
    return [*(each for each in found if each.blocks), quality_section(result, pages)]


def _power_section(
    task: Task, result: EegResult, settings: EegSettings, *, who: str, simulated: bool
) -> Section:
    if not result.maps:
        return Section("EEG: alpha and theta", [])
    blocks: list[Block] = [_methods(result, settings)]
    if simulated:
        blocks.append(
            Caution(
                "These effects were planted by the simulator. Finding them tests the analysis, "
                "and is no evidence about people."
            )
        )
    blocks += _time_courses(task, result, settings)
    if len(result.tests):
        blocks += _contrast_blocks(result)
    blocks += [*_map_blocks(result), _conditions_table(task, result)]
    if len(result.regression):
        blocks.append(_regression_table(result.regression))
    return Section("EEG: alpha and theta", blocks, planned_findings(result, who, simulated))


def _methods(result: EegResult, settings: EegSettings) -> str:
    quality = [each.result.quality for each in result.measured]
    bands = [
        f"{name.capitalize()} is {band.hz[0]:g} to {band.hz[1]:g} Hz at {_channels(result, name)}, "
        f"{band.window_s[0]:g} to {band.window_s[1]:g} s after the target."
        for name, band in settings.bands.items()
        if _channels(result, name)
    ]
    flicker = {each["baseline_in_flicker"] for each in quality if "baseline_in_flicker" in each}
    wholly = "" if all(flicker) else "not wholly "
    inside = f", which lies {wholly}inside the flicker" if flicker else ""
    return (
        f"{' '.join(bands)} Power is averaged first, then given in dB against the baseline of all "
        f"a session's trials ({settings.baseline_s[0]:g} to {settings.baseline_s[1]:g} s{inside}). "
        "Induced power has each condition's evoked potential removed. "
        f"Reference: {quality[0]['reference']}."
    )


def _channels(result: EegResult, band: str) -> str:
    used = (name for each in result.measured for name in each.result.quality[f"{band}_channels"])
    return " ".join(dict.fromkeys(used))


def planned_findings(result: EegResult, who: str, simulated: bool) -> list[Finding]:
    """Give the planned tests of power in one sentence, or say that there were none."""
    if (sides := result.contrast) is None:
        return []
    tests = result.tests.set_index("measure") if len(result.tests) else pd.DataFrame()
    if tests.empty or not tests["planned"].any():
        text = (
            f"The planned EEG test, {sides}, was not done: no participant has recorded trials on "
            "both sides of the planned contrast."
        )
        return [Finding(text, priority=Priority.NOTICE)]
    planned = tests[tests["planned"]]
    claims = [_claim(result, str(measure), test) for measure, test in planned.iterrows()]
    text = f"On {sides.level} trials against {sides.versus} ones, {', and '.join(claims)}."
    n = planned["n_participants"].max()
    n_blocks = result.within["n_blocks"].max() if len(result.within) else "the"
    cautions = [f"Over {n} {who}" if n > 1 else f"Over {n_blocks} blocks of one participant"]
    if len(planned) > 1:
        cautions.append("p is not corrected for the two tests")
    baselines = tests["p"].reindex(planned.index.str.replace("_db", "_baseline_db"))
    if (baselines < 0.05).any():
        cautions.append("power already differed before the target")
    if simulated:
        cautions.append("the simulator plants such effects")
    if not result.is_complete:
        cautions.append(f"{len(result.measured)} of {len(result.quality)} sessions have EEG")
    return [Finding(text, "; ".join(cautions) + ".", Priority.EFFECT)]


def _claim(result: EegResult, measure: str, test: pd.Series) -> str:
    size = with_interval(Interval(test["mean"], test["low"], test["high"], 0), " dB", signed=True)
    name, p = _POWER_LABELS[measure].lower(), test["p"]
    if test["n_participants"] == 1:
        own = (each for each in result.within.itertuples() if each.measure == measure)
        if (within := next(own, None)) and within.smallest_p < 0.05:
            p = within.p
    if np.isnan(p):
        return f"{name} power had too little data for a test, at {size}"
    direction = "was higher" if test["mean"] > 0 else "was lower"
    claim = direction if p < 0.05 else "did not clearly differ"
    return f"{name} power {claim}, at {size}, {p_value(p)}"


def _time_courses(task: Task, result: EegResult, settings: EegSettings) -> Iterator[FigureBlock]:
    panels = [
        Panel(
            _POWER_LABELS[f"{name}{ending}_db"],
            decibels(curves),
            FROM_RESPONSE if ending == "_response" else FROM_TARGET,
            "Power (dB)",
            [settings.response_s if ending == "_response" else band.window_s],
        )
        for name, band in settings.bands.items()
        for ending in ("", "_induced", "_response")
        if len(curves := result.curves(name + ending))
    ]
    n_columns = sum(panel.title.startswith(panels[0].title) for panel in panels)
    figure, source = curves_figure(panels, result.levels, n_columns=n_columns)
    caption = (
        f"Power by '{column_label(task, str(result.factor))}', against the pooled baseline. "
        f"{LINES} Grey marks the window that is measured."
    )
    yield FigureBlock("eeg-time-courses", figure, caption, source)


def _contrast_blocks(result: EegResult) -> Iterator[Block]:
    assert result.contrast is not None
    differences = paired_differences(result.participants, result.contrast).filter(_POWER_LABELS)
    differences = differences.dropna(how="all").dropna(how="all", axis="columns")
    caption = (
        "Each participant's difference (dots), and the mean (diamond) with its 95% interval. A "
        "difference in the baseline means that the conditions already differed before the target."
    )
    figure = differences_figure(differences, _POWER_LABELS, str(result.contrast))
    yield FigureBlock("eeg-differences", figure, caption, differences.reset_index())
    labels = _POWER_LABELS | _EVOKED_LABELS
    table = _t_tests(result.tests, "Difference")
    table.insert(
        0, "Measure", [f"{labels[name]} ({_UNITS[name]})" for name in result.tests["measure"]]
    )
    caption = (
        f"Paired t tests, {result.contrast}, with 95% intervals. Only the planned ones were fixed "
        "beforehand, and no p is corrected."
    )
    yield TableBlock(table.assign(Planned=result.tests["planned"]), caption)


def _map_blocks(result: EegResult) -> Iterator[Block]:
    captions = {
        "time-frequency": "Total power in each region. An outline marks a cluster with p < 0.05.",
        "scalp": (
            "Total power in each band and window, seen from above with the nose up. Rings mark a "
            "cluster with p < 0.05."
        ),
    }
    shown = result.levels[: 2 if len(result.tests) else 4]
    for kind, caption in captions.items():
        if maps := [each for each in result.maps if each.kind == kind]:
            region = "" if kind == "scalp" else " region"
            titles = {band: band.capitalize() + region for band in BANDS}
            figure, source = maps_figure(maps, shown, titles)
            if len(result.tests):
                caption += f" The difference is {result.contrast}."
            caption += " A cluster shows that conditions differ, not where or from when."
            yield FigureBlock(f"eeg-{kind}", figure, caption, source)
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
        yield TableBlock(table.rename(columns=headings), caption)


def _conditions_table(task: Task, result: EegResult) -> TableBlock:
    labels = {f"{band}_db": band.capitalize() for band in BANDS} | {"vn_uv": "VN", "cpp_uv": "CPP"}
    cells, rows = result.participants.groupby(["factor", "condition"], sort=False), []
    for (factor, condition), own in cells:
        row = {"Condition": column_label(task, str(factor)), "Level": condition}
        row["Trials"] = own["n_trials"].sum()
        for name, label in labels.items():
            if name in own and own[name].notna().any():
                row[f"{label} ({_UNITS[name]})"] = ranged(*mean_interval(own[name])[:3], decimals=1)
        rows.append(row)
    table = pd.DataFrame(rows).sort_values("Condition", kind="stable")
    caption = (
        "Means over participants with 95% intervals. VN is the visual negativity, and CPP the "
        "centro-parietal positivity."
    )
    return TableBlock(table, caption)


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
