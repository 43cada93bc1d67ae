"""``yoked power --groups``: the power of a difference between two of a study's groups."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.analysis.planning.assumptions import Assumptions, assuming, ranges_table
from yoked.core.jobs import JobMap
from yoked.report.wording import counted
from yoked.steps.power import Written, observers_to_simulate, write_planning_page
from yoked.steps.step import Step
from yoked.study.cohort import cached_jobs
from yoked.study.enrolment.allocation import for_group
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.support.errors import YokedError
from yoked.support.names import plain
from yoked.support.seeds import derive_seed

if TYPE_CHECKING:
    from yoked.report.page import Finding

_FOLDER = "group-power"


class GroupPower(Step[None]):
    """The power of a contrast between groups."""

    name = _FOLDER
    command = "power --groups"
    rests_on = ("[fit]", "[groups]", Input.OWN_OBSERVERS)
    writes = (_FOLDER,)
    needs_trials = False


def group_power_study(
    study: Study,
    *,
    model: str | None = None,
    assumptions: Assumptions | None = None,
    versus: Assumptions | None = None,
    jobs: JobMap | int = 1,
    **options: Any,
) -> Written:
    """Run `group_power` on the study's first two groups, and write ``results/group-power``.

    `assumptions` hold for both groups, except where `versus` gives the second its own.
    """
    from yoked.analysis.groups.power import group_power
    from yoked.report.page import Block, FigureBlock, Section, TableBlock

    settings, versus = study.settings.groups, versus or {}
    levels = list(settings.levels[:2]) or ["the first group", "the second"]
    studies = [for_group(study, level) for level in levels]
    if not versus and studies[0].task == studies[1].task:
        raise YokedError(
            "Say how the groups differ, as in --set alpha=0.1:0.4 --versus alpha=0.3:0.6."
        )
    fitted = observers_to_simulate(study, [model] if model else None)[0]
    own = [observers_to_simulate(each, [fitted.name])[0] for each in studies]
    first = assuming(own[:1], assumptions or {})[0]
    second = assuming(own[1:], {**(assumptions or {}), **versus})[0]
    result = group_power(
        [each.task for each in studies],
        first,
        second,
        fitted=fitted,
        seed=derive_seed(study.settings.seed, "group power"),
        jobs=cached_jobs(study, jobs),
        **options,
    )
    table, known = result.table, {plain(name): name for name in result.table["measure"]}
    wanted = [*settings.planned, *(f"{fitted.name}.{name}" for name in versus), "accuracy"]
    told = list(dict.fromkeys(known[plain(name)] for name in wanted if plain(name) in known))
    told = told or list(known.values())[:3]
    assumed = pd.concat(
        [ranges_table([first]), ranges_table([second])], keys=levels, names=["Group"]
    ).reset_index(0)
    caption = (
        f"The share of simulated studies in which Welch's test gave p < {result.alpha:g}, with the "
        "groups as assumed (top) and shifted to one mean (bottom). Bands are 95% intervals."
    )
    blocks: list[Block] = [
        FigureBlock("group-power", result.plot(told[:3]), caption, table, opens=True),
        TableBlock(assumed, "What was assumed. Each person draws evenly from a range."),
    ]
    findings = list(_findings(table, told, levels))
    if lacking := [name for name in settings.planned if plain(name) not in known]:
        findings.append(f"This simulation says nothing of the planned {'; '.join(lacking)}.")
    section = Section("Power between groups", blocks, findings)
    tables = {"power": table, "assumptions": assumed}
    return write_planning_page(study, _FOLDER, "Power between groups", tables, [section])


def _findings(
    table: pd.DataFrame, measures: list[str], levels: list[str]
) -> Iterator["Finding | str"]:
    from yoked.analysis.planning.power_grid import USUAL_POWER
    from yoked.report.page import Finding

    caution = (
        "Each test stands alone here; for several planned tests, divide --alpha by their number."
    )
    for measure in measures:
        for _, rows in table[table["measure"] == measure].groupby("n_trials"):
            enough = rows[rows["power"] >= USUAL_POWER]
            row = enough.iloc[0] if len(enough) else rows.iloc[-1]
            yield Finding(
                f"For {measure} ({levels[0]} minus {levels[1]}: {row['effect']:z.3g}), "
                f"{'' if len(enough) else 'even '}{row['n_per_group']} people in each group, with "
                f"{counted(row['n_trials'], 'trial')} each, give {row['power']:.0%} power (95% "
                f"interval {row['power_low']:.0%} to {row['power_high']:.0%}).",
                caution,
            )
            caution = ""
