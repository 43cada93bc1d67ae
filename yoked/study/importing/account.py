"""The account of an import: what became of every row and column."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Account:
    """Every row that is read ends as a trial, or under one reason in `left_out`."""

    n_rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    rows_are: str = "trials"
    _counts: Counter[str] = field(default_factory=Counter)
    _files_by_note: dict[str, set[int]] = field(default_factory=dict)
    _n_files: int = 0

    def open_file(self, cells: pd.DataFrame) -> None:
        """Begin a file's account, with what its reader passed over."""
        self._n_files += 1
        self.n_rows += len(cells)
        for what, n in cells.attrs.get("left_out", {}).items():
            self.count(f"{what}, left out", n)

    def leave_out(self, table: pd.DataFrame, rows: pd.Series, reason: str) -> pd.DataFrame:
        """Return the table without these rows. Nothing else may drop a row."""
        if not rows.any():
            return table
        self.left_out[reason] += int(rows.sum())
        return table[~rows]

    def count(self, what: str, n: int) -> None:
        """Add to a count that is shown for all files together."""
        if n:
            self._counts[what] += int(n)

    def note(self, *notes: str) -> None:
        """Say how the current file is read."""
        for note in notes:
            self._files_by_note.setdefault(note, set()).add(self._n_files)

    def lines(self) -> list[str]:
        """Return the account as it is shown."""
        lines = [
            note
            if len(files) == self._n_files
            else f"{note} ({len(files)} of {self._n_files} files)"
            for note, files in self._files_by_note.items()
        ]
        if self.n_rows:
            n_trials = self.n_rows - self.left_out.total()
            lines.append(f"rows that are {self.rows_are}: {n_trials:,} of {self.n_rows:,}")
        lines += [f"rows left out, {reason}: {n:,}" for reason, n in self.left_out.items()]
        return lines + [f"{what}: {n:,}" for what, n in self._counts.items()]
