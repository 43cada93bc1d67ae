"""The imaging check's tables and figure."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.dissection.drawing import draw_matrix, draw_nothing
from yoked.core.jobs import Record
from yoked.report.style import GUIDE, PALETTE, styled_figure
from yoked.stats.permutation import Outcome
from yoked.support.results import shows
from yoked.support.tsv import write_tsv


@shows("modularity", "tests", "regions")
@dataclass(frozen=True, repr=False)
class ImagingCheck:
    """Modules of functional connectivity, against the similarity of structural inputs."""

    record: Record

    def __repr__(self) -> str:
        tests = self.tests.round(4).to_string(index=False, na_rep="") if len(self.tests) else ""
        return f"Modules of {self.sizes} regions, Q = {self.modularity:.3f}\n{tests}".strip()

    @property
    def modularity(self) -> float:
        """The signed modularity Q of the best partition found."""
        return self.record["modularity"]

    @property
    def sizes(self) -> list[int]:
        """How many regions each module has."""
        return np.bincount(self.record["modules"]).tolist()

    @property
    def regions(self) -> pd.DataFrame:
        """Each region's module, from 1, and whether it has any structural input."""
        record = self.record
        table = pd.DataFrame({"region": record["regions"], "module": 1 + record["modules"]})
        if "similarity" in record:
            table["has_inputs"] = np.isfinite(np.diagonal(record["similarity"]))
        return table

    @property
    def tests(self) -> pd.DataFrame:
        """Both tests with no control and, given centres, with distance controlled."""
        return pd.DataFrame(self.record["tests"], columns=["test", "control", *Outcome._fields])

    def save(self, folder: Path) -> None:
        """Write the two tables."""
        write_tsv(self.regions, folder / "imaging_regions.tsv")
        write_tsv(self.tests, folder / "imaging_tests.tsv")

    def plot(self) -> Figure:
        """Draw the matrices by module, and input similarity against function and distance."""
        record, labels = self.record, {"item": "Region", "modules": self.record["modules"]}
        has_structure = "similarity" in record
        n_across, inches = (2, (7.5, 5.8)) if has_structure else (1, (4.5, 3.6))
        with styled_figure(*inches) as figure:
            rows = figure.subfigures(n_across, squeeze=False)[:, 0]
            top = rows[0].subplots(1, n_across, squeeze=False)[0]
            draw_matrix(
                top[0], record["functional"], title="Function", unit="Connectivity", **labels
            )
            if has_structure:
                similarity = record["similarity"]
                draw_matrix(top[1], similarity, title="Structural inputs", unit="Cosine", **labels)
                self._draw_pairs(rows[1])
        return figure

    def _draw_pairs(self, row: Figure) -> None:
        record, modules = self.record, self.record["modules"]
        pairs, is_same = np.triu(np.isfinite(record["similarity"]), 1), modules == modules[:, None]
        kinds = (("between modules", ~is_same, GUIDE), ("within a module", is_same, PALETTE[5]))
        names = {"functional": "Functional connectivity", "distances": "Distance (centres' unit)"}
        for axes, (name, xlabel) in zip(row.subplots(1, 2), names.items(), strict=True):
            if name not in record:
                draw_nothing(axes, "No centres were given")
                continue
            for label, marked, color in kinds:
                x, y = (record[each][pairs & marked] for each in (name, "similarity"))
                axes.plot(x, y, ".", color=color, ms=2, alpha=0.6, label=label, rasterized=True)
            axes.set(xlabel=xlabel, ylabel="Cosine of structural inputs")
        row.axes[0].legend(fontsize=7, markerscale=3)
