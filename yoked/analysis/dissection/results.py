"""What dissection gives back: tables over networks, and each network's arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.analysis.dissection import figures
from yoked.analysis.dissection.similarity import NO_MODULE
from yoked.core.jobs import Record
from yoked.support.errors import YokedError
from yoked.support.files import replacing
from yoked.support.results import shows
from yoked.support.tsv import write_tsv

_SUMMARY = (
    *("n_units", "n_active", "n_modules", "modularity", "ari_selectivity"),
    *("n_channels", "n_sectors", "ari_sectors", "ari_rotated", "p_same_side", "r_drive"),
    *("p_variance_in_plane", "n_fixed_points", "n_stable"),
    *("p_fixed_point_starts_converged", "p_nullcline_converged"),
)


@shows("verdicts", "summary")
@dataclass(frozen=True, repr=False)
class Dissection:
    """Networks taken apart. Tables number networks, units and modules from 1."""

    records: Mapping[int, Record]
    """Each network's arrays, by its number."""

    def __repr__(self) -> str:
        return self.verdicts.round(3).to_string(index=False, na_rep="")

    @property
    def choices(self) -> list[str]:
        """The task's choices."""
        return list(next(iter(self.records.values()))["choices"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row a network. What needs two modules is missing where there are fewer."""
        return self._table(lambda record: pd.DataFrame([record["summary"]], columns=_SUMMARY))

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Every permutation test but the lesions', with the reason if it could not be run."""
        return self._table(lambda record: pd.DataFrame(record["tests"]))

    @cached_property
    def lesions(self) -> pd.DataFrame:
        """Accuracy and ROC area: intact, with a population cut, and with random units cut."""
        table = self._table(lambda record: pd.DataFrame(record["lesions"]))
        return table.assign(p=table.get("p", np.nan))

    @cached_property
    def units(self) -> pd.DataFrame:
        """A row a unit: its module (missing if it is silent), selectivity and input weights."""
        return self._table(self._units)

    @cached_property
    def pulses(self) -> pd.DataFrame:
        """Each choice's final lead with and without its own pulse, and the choice that wins."""
        return self._table(self._pulses)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For each test, the median statistic and in how many networks p is below 0.05."""
        tests = self.tests.groupby("test", sort=False)
        return tests.agg(
            median=("observed", "median"),
            shuffled=("shuffled", "median"),
            n_significant=("p", lambda p: (p < 0.05).sum()),
            n_tested=("p", "count"),
            untestable=("untestable", lambda reasons: "; ".join(filter(None, reasons.unique()))),
        ).reset_index()

    @property
    def typical(self) -> int:
        """The number of the network whose modularity is the median."""
        ranked = self.summary.sort_values("modularity", kind="stable")["network"]
        return int(ranked.iloc[len(ranked) // 2])

    def plot(self, analysis: str = "modules", *, network: int | None = None) -> Figure:
        """Draw modules, sectors, lesions, pulses, trajectories, flow or nullclines.

        Lesions are drawn for all networks, and the rest for one: by default the `typical` one.
        """
        number = self.typical if network is None else network
        if number not in self.records:
            raise YokedError(f"There is no network {number}. Choose from {list(self.records)}.")
        return figures.plot(analysis, self.records[number], self.lesions)

    def save(self, folder: Path) -> None:
        """Write the tables, and each network's arrays."""
        for name in ("summary", "units", "lesions", "pulses", "tests"):
            write_tsv(getattr(self, name), folder / f"{name}.tsv")
        arrays = {
            f"{number}/{name}": value
            for number, record in self.records.items()
            for name, value in record.items()
            if isinstance(value, np.ndarray)
        }
        with replacing(folder / "arrays.npz") as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)

    def _table(self, rows_of: Callable[[Record], pd.DataFrame]) -> pd.DataFrame:
        tables = {number: rows_of(record) for number, record in self.records.items()}
        joined = pd.concat(tables, names=["network"]).infer_objects()
        return joined.reset_index("network").reset_index(drop=True)

    def _units(self, record: Record) -> pd.DataFrame:
        modules = pd.Series(record["modules"], dtype="Int64")
        columns = {
            "unit": 1 + np.arange(len(modules)),
            "module": 1 + modules.mask(modules == NO_MODULE),
            "sector": 1 + record["sectors"],
        }
        for name in ("selectivity", "drive"):
            columns |= {f"{name}_{c}": record[name][:, k] for k, c in enumerate(self.choices)}
        return pd.DataFrame(columns)

    def _pulses(self, record: Record) -> pd.DataFrame:
        finals = record["pulse_courses"][:, :, -1]
        rows = [
            (kind, side, choice, leads[k, k], leads[-1, k], self.choices[leads[k].argmax()])
            for (kind, side), leads in zip(record["pulse_lesions"], finals, strict=True)
            for k, choice in enumerate(self.choices)
        ]
        return pd.DataFrame(
            rows, columns=["lesion", "side", "pulse", "lead", "unpulsed", "ends_on"]
        )
