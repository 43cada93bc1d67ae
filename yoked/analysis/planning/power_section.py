"""The page of a power analysis."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from yoked.analysis.behaviour.scores import PLANNED, named_contrasts
from yoked.analysis.planning.assumptions import ranges_table
from yoked.analysis.planning.eeg_power import Recorded
from yoked.analysis.planning.power import require_contrast
from yoked.analysis.planning.power_grid import USUAL_POWER, Power
from yoked.core.labels import capitalised
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.eeg.measures.definitions import LATERAL
from yoked.eeg.settings import EegSettings
from yoked.report.page import Block, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import in_words, with_interval
from yoked.stats.intervals import Interval
from yoked.stats.t_test_power import N_STUDIES


class Assumed(NamedTuple):
    """What a power analysis took for granted, in words and numbers."""

    text: str
    values: pd.DataFrame
    unit: str
    scale: float
    """Turns an effect into that unit."""
    planned: tuple[str, ...]
    """The contrasts that the findings are about."""
    decimals: int = 1
    units: Mapping[str, str] | None = None
    """Each contrast's unit, where they may differ."""

    def unit_of(self, contrast: object) -> str:
        """Return one contrast's unit."""
        return (self.units or {}).get(str(contrast), self.unit)


def assumed_of_behaviour(task: Task, observers: Sequence[Observer]) -> Assumed:
    """Describe the observer with the effect and, if a second is given, the one without it."""
    affected, *unaffected = observers
    compared = "; ".join(f"{name}: {each}" for name, each in named_contrasts(task).items())
    measure = require_contrast(task)
    text = (
        f"{capitalised(measure.noun)} is compared ({compared}). With the effect, participants are "
        f"'{affected.name}'."
    )
    if unaffected:
        text += f" With none, they are '{unaffected[0].name}'."
    else:
        text += (
            " No observer without the effect was named, so the null is the same differences "
            "shifted to a mean of zero. That checks the test, but cannot reveal a confounded "
            "design."
        )
    unit = f" {measure.difference_unit}".rstrip()
    return Assumed(text, ranges_table(observers), unit, measure.scale, (PLANNED,), measure.decimals)


def assumed_of_eeg(task: Task, settings: EegSettings, changes: Mapping[str, float]) -> Assumed:
    """Describe the simulated EEG measures, with these changes to their usual values."""
    recorded = Recorded.assuming(task, settings, changes)
    compared = (
        f"{each.label} ({LATERAL if each.side_column else eeg_contrast(task)}, in {each.unit})"
        for each in recorded.measures
    )
    text = (
        f"Simulated single trials give {in_words(compared)}. With no effect, the mean is zero, "
        "but people still differ and power still wanders from block to block. The default sizes "
        "suit yoked's simulated recordings, and are not those of people: set your own from a "
        "pilot, or from the smallest effect that would matter."
    )
    table = pd.DataFrame(recorded.assumptions().items(), columns=["Name", "Value"])
    units = {each.name: f" {each.unit}" for each in recorded.measures}
    unit = " or".join(dict.fromkeys(units.values()))
    return Assumed(text, table, unit, 1, tuple(units), units=units)


def sections(result: Power, assumed: Assumed) -> list[Section]:
    """Say how many participants the planned test needs, and what that rests on."""
    planned = result.table[result.table["contrast"].isin(assumed.planned)]
    caption = (
        "Above, the share of simulated studies that find the effect; below, the share that find "
        "one where there is none. Colours are numbers of trials, and bands are 95% intervals of "
        f"the simulation's own error. Dashed lines mark {USUAL_POWER:.0%} and the test's level, "
        f"{100 * result.grid.alpha:g}%."
    )
    cautions = [
        Finding(text, priority=Priority.NOTICE) for text in _cautions(planned, result, assumed)
    ]
    blocks: list[Block] = [
        FigureBlock("power", result.plot(), caption, result.table),
        TableBlock(
            _summary(result, assumed),
            "Each contrast at each number of trials. Only the sizes in the figure were tried.",
        ),
    ]
    method = (
        f"Each point is the share of {N_STUDIES:,} studies, drawn from a pool of "
        f"{result.grid.pool_size:,} virtual participants, in which a two-sided t test across "
        "participants was significant. Counts are of participants who are left after exclusions."
    )
    values = TableBlock(assumed.values, "The values that were assumed.")
    return [
        Section("Power", blocks, [*_findings(planned, result, assumed), *cautions]),
        Section("Assumptions", [assumed.text, method, values]),
    ]


def _findings(planned: pd.DataFrame, result: Power, assumed: Assumed) -> Iterator[Finding]:
    n_trials = min(planned["n_trials"], key=lambda n: abs(n - result.n_design_trials), default=0)
    for name, rows in planned[planned["n_trials"] == n_trials].groupby("contrast", sort=False):
        enough = rows[rows["power"] >= USUAL_POWER]
        row = enough.iloc[0] if len(enough) else rows.iloc[-1]
        effect = f"{assumed.scale * row['effect']:+.{assumed.decimals}f}{assumed.unit_of(name)}"
        reach = "reach a power of" if len(enough) else "reach a power of only"
        yield Finding(
            f"With {n_trials:,} trials each, the {name} contrast averages {effect}, and "
            f"{row['n_participants']} participants {reach} {_estimate(row, 'power')}.",
            f"Their false-positive rate is {_estimate(row, 'false_positive_rate')}.",
        )


def _cautions(planned: pd.DataFrame, result: Power, assumed: Assumed) -> Iterator[str]:
    if planned.empty:
        yield "This design gives no participant both levels of the planned contrast."
    for name, rows in planned.groupby("contrast", sort=False):
        if ((rows["effect_low"] < 0) & (rows["effect_high"] > 0)).all():
            yield (
                f"These virtual participants show no clear effect in the {name} contrast, so this "
                "is no guide to a study's size. Give them one with --set; an observer may first "
                "need a formula that lets a parameter differ between the conditions."
            )
    # Bradley's liberal bound: a true rate above one and a half times the level is not acceptable.
    inflated = planned[planned["false_positive_rate_low"] > 1.5 * result.grid.alpha]
    for name, rows in inflated.groupby("contrast", sort=False):
        row = rows.loc[rows["false_positive_rate"].idxmax()]
        null = _estimate(row, "null_effect", assumed.unit_of(name), assumed.scale, signed=True)
        yield (
            f"False positives in the {name} contrast reach {row['false_positive_rate']:.0%} "
            f"({row['n_participants']} participants, {row['n_trials']:,} trials), where "
            f"participants with no effect differ by {null}. If that is not zero, balance the "
            "design; if it is, plan more trials or participants."
        )


def _summary(result: Power, assumed: Assumed) -> pd.DataFrame:
    smallest = result.smallest_studies().set_index(["contrast", "n_trials"])["n_participants"]
    effect = f"Effect ({assumed.unit.strip()})" if assumed.unit else "Effect"
    beyond = f"over {max(result.grid.n_participants)}"
    return pd.DataFrame(
        {
            "Contrast": name,
            "Trials": n_trials,
            effect: round(assumed.scale * rows["effect"].iloc[0], 2),
            "Among those with no effect": round(assumed.scale * rows["null_effect"].iloc[0], 2),
            f"Participants for {USUAL_POWER:.0%} power": str(
                smallest.get((name, n_trials), beyond)
            ),
            "Highest false-positive rate (%)": round(100 * rows["false_positive_rate"].max(), 1),
        }
        for (name, n_trials), rows in result.table.groupby(["contrast", "n_trials"], sort=False)
    )


def _estimate(
    row: pd.Series, name: str, unit: str = "%", scale: float = 100, *, signed: bool = False
) -> str:
    interval = Interval(row[name], row[f"{name}_low"], row[f"{name}_high"], None)
    return with_interval(interval, unit, scale=scale, signed=signed)
