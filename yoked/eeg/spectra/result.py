"""Each person's spectra, with their sessions pooled, fitted over one range of frequencies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.core.task import Contrast
from yoked.eeg.group.pooling import SessionResult
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.result import ALL_TRIALS, REST
from yoked.eeg.settings import EegSettings
from yoked.eeg.spectra.fitting import Peak, fit_spectrum
from yoked.report.wording import first_of

VALUES = ["exponent", "offset", "individual_alpha_hz", "alpha_height_db"]
_MOST_NAMED = 12
_CELL = ["participant", "factor", "condition"]


@dataclass(frozen=True)
class Spectra:
    """Every table is by `participant`, `factor` and `condition`."""

    fits: pd.DataFrame
    """The aperiodic line and the alpha peak, or the `problem`."""
    peaks: pd.DataFrame
    """A row for each true peak."""
    curves: pd.DataFrame
    """The `power_db` and the line's `aperiodic_db` at each `frequency_hz`."""
    channels: list[str]
    settings: EegSettings

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, by the names of their files."""
        return {"aperiodic": self.fits, "peaks": self.peaks, "spectra": self.curves}

    @property
    def span_hz(self) -> tuple[float, float]:
        """The range that was fitted."""
        return self.fits["low_hz"].iloc[0], self.fits["high_hz"].iloc[0]

    @property
    def overall(self) -> dict[str, pd.DataFrame]:
        """The fits of all trials and of each kind of rest, by participant."""
        own = self.fits[self.fits["factor"].isin([REST, ALL_TRIALS[0]])]
        return {
            str(name) if factor == REST else "all trials": rows.set_index("participant")
            for (factor, name), rows in own.groupby(["factor", "condition"], sort=False)
        }

    def differences(self, contrast: Contrast | None) -> pd.DataFrame:
        """Return each participant's contrast in each value."""
        if contrast is None:
            return pd.DataFrame(columns=VALUES)
        own = self.fits[self.fits["factor"] == contrast.column].set_index("participant")
        level, versus = (
            own.loc[own["condition"] == str(each), VALUES]
            for each in (contrast.level, contrast.versus)
        )
        return level - versus

    def shortfalls(self) -> Iterator[str]:
        """Name those whose spectra could not be fitted, and those who have no alpha peak."""
        for problem, rows in self.fits.groupby("problem"):
            names = first_of(rows["participant"].unique().tolist(), _MOST_NAMED)
            yield f"Spectra of {names} have no slope and no peaks. {problem}"
        for name, rows in self.overall.items():
            is_lacking = rows["individual_alpha_hz"].isna() & rows["problem"].isna()
            if names := first_of(rows.index[is_lacking].tolist(), _MOST_NAMED):
                yield f"In {quoted(name)}, no true alpha peak was found for {names}."

    def person_values(self, contrast: Contrast | None) -> Iterator[pd.DataFrame]:
        """Yield what can be tested between people."""
        for name, rows in self.overall.items():
            yield rows[VALUES].add_suffix("" if name == "all trials" else f", {name}")
        if len(differences := self.differences(contrast)):
            yield differences.add_suffix(f", {contrast}")


def quoted(name: str) -> str:
    """Write a name of `Spectra.overall` for a sentence."""
    return name if name == "all trials" else f"'{name}'"


def fit_spectra(sessions: Sequence[SessionResult], settings: EegSettings) -> Spectra | None:
    """Fit everybody's spectra. None if they were not asked for, or no recording has any.

    A slope depends on its range, so all take the frequencies that every recording allows.
    """
    parts = [r.spectra.assign(participant=who) for who, _, r in sessions if len(r.spectra)]
    if not (settings.spectra and parts):
        return None
    table = pd.concat(parts, ignore_index=True)
    limits = [each.groupby(_CELL)["frequency_hz"] for each in parts]
    low_hz = max(each.min().max() for each in limits)
    high_hz = min(each.max().min() for each in limits)
    table["total"] = table["density"] * table["n_windows"]
    fits, peaks, curves = [], [], []
    for cell, rows in table.groupby(_CELL, sort=False):
        keys = dict(zip(_CELL, cell, strict=True))
        n_windows = int(rows.groupby("frequency_hz")["n_windows"].sum().max())
        sums = rows.groupby("frequency_hz")["total"].sum().loc[low_hz:high_hz]
        hz, density = sums.index.to_numpy(float), sums.to_numpy() / n_windows
        fit = fit_spectrum(hz, density, n_windows)
        alpha = fit.tallest(settings.peak_search_hz) or Peak(np.nan, np.nan, np.nan)
        fits.append(
            keys
            | {"n_windows": n_windows, "low_hz": low_hz, "high_hz": high_hz}
            | dict(zip(VALUES, (fit.exponent, fit.offset, *alpha[:2]), strict=True))
            | {"r_squared": fit.r_squared, "problem": fit.problem}
        )
        peaks += [keys | each._asdict() for each in fit.peaks]
        line_db = 10 * (fit.offset - fit.exponent * np.log10(hz))
        points = {"frequency_hz": hz, "power_db": decibels(density), "aperiodic_db": line_db}
        curves.append(pd.DataFrame(keys | points))
    return Spectra(
        pd.DataFrame(fits),
        pd.DataFrame(peaks, columns=[*_CELL, *Peak._fields]),
        pd.concat(curves, ignore_index=True),
        list(dict.fromkeys(name for *_, r in sessions for name in r.quality["spectra_channels"])),
        settings,
    )
