"""The twins that are made from a study's own networks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from yoked.models.networks.twins.fits import TwinFits
from yoked.steps.own_networks import FOLDER, OwnNetworks
from yoked.steps.step import Step
from yoked.steps.twins import Twins, fit_cohort
from yoked.study.own_networks import networks_to_train

if TYPE_CHECKING:
    from yoked.report.page import Section


class OwnTwins(Step[dict[str, TwinFits]]):
    """Each module's twins, by its name. They are fitted and scored as the built-in ones are."""

    name = "own-twins"
    rests_on = (*Twins.rests_on, *OwnNetworks.rests_on)
    writes = (f"{FOLDER}/*/twins.tsv",)

    def run(self) -> dict[str, TwinFits] | None:
        settings, found = self.study.settings.networks, {}
        for trained in self.analysis[OwnNetworks] or ():
            name = trained[0].name
            fitted = replace(
                trained, match_accuracy=settings.match_accuracy, n_twins=settings.n_twins
            )
            found[name] = fit_cohort(self.cohort, fitted)
            if len(found[name].table):
                self.write(f"{FOLDER}/{name}/twins.tsv", found[name].table)
        return found or None

    def scores(self) -> pd.DataFrame | None:
        every = (fits.scores for fits in (self.result or {}).values())
        tables = [table for table in every if table is not None]
        return pd.concat(tables, ignore_index=True) if tables else None

    def sections(self, result: dict[str, TwinFits]) -> Iterator["Section"]:
        from yoked.analysis.networks.section import training_section
        from yoked.report.page import FigureBlock

        for networks in self.analysis[OwnNetworks] or ():
            name = networks[0].name
            section = training_section(networks, result[name].table)
            blocks = [
                replace(each, name=f"{each.name}-{name}") if isinstance(each, FigureBlock) else each
                for each in section.blocks
            ]
            blocks.append(not_opened(name))
            yield replace(section, title=f"Your network '{name}'", blocks=blocks)

    def methods(self, result: dict[str, TwinFits]) -> Mapping[str, str]:
        from yoked.analysis.networks.section import twin_methods

        return {f"Twins of '{name}'": twin_methods(fits.table) for name, fits in result.items()}

    def omissions(self) -> Iterator[str]:
        if (self.study.results / "dissection").is_dir():  # it has been asked for
            yield from (not_opened(each.name) for each in networks_to_train(self.study))


def not_opened(name: str) -> str:
    """Say which analyses a user's network lacks."""
    return (
        f"There is no dissection, circuit or field potential for '{name}'. They need one pool of "
        "units whose equations yoked knows."
    )
