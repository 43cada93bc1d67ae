"""Finding the trial tables and recordings in a BIDS data set."""

import re
from dataclasses import dataclass
from pathlib import Path

from yoked.core.errors import YokedError

_RECORDINGS = (".vhdr", ".edf", ".bdf", ".set")


@dataclass(frozen=True)
class BidsFile:
    """A file, and what its name says."""

    path: Path

    def entity(self, key: str) -> str | None:
        """Return the label that follows ``key-`` in the name."""
        found = re.search(rf"(?:^|_){key}-([^_]+)_", self.path.name)
        return found[1] if found else None

    @property
    def participant(self) -> str:
        """The subject's label."""
        return self.entity("sub") or ""

    @property
    def session(self) -> str:
        """The session's label."""
        return self.entity("ses") or "1"

    @property
    def order(self) -> tuple[str, str, int]:
        """Puts a session's runs in the order that they ran."""
        return self.participant, self.session, int(self.entity("run") or 0)


def bids_files(root: Path, task: str | None) -> tuple[list[BidsFile], list[BidsFile]]:
    """Return one task's tables and recordings. A ``_beh.tsv`` is preferred to the events."""
    if not (root / "dataset_description.json").is_file():
        raise YokedError(
            f"{root} is a folder, but no BIDS data set: it has no dataset_description.json. "
            "Name the files in it instead."
        )
    files = sorted(map(BidsFile, root.glob("sub-*/**/sub-*_*.*")), key=lambda f: f.order)
    tasks = sorted({label for file in files if (label := file.entity("task"))})
    if task not in tasks and len(tasks) > 1:
        raise YokedError(f"{root} holds the tasks {', '.join(tasks)}. Add --where task=NAME.")
    files = [file for file in files if len(tasks) == 1 or file.entity("task") == task]
    tables = [file for file in files if file.path.name.endswith("_beh.tsv")]
    covered = {file.order[:2] for file in tables}
    tables += [
        f for f in files if f.path.name.endswith("_events.tsv") and f.order[:2] not in covered
    ]
    if not tables:
        raise YokedError(f"{root} has no _beh.tsv or _events.tsv files to read trials from.")
    recordings = [f for f in files if f.path.stem.endswith("_eeg") and f.path.suffix in _RECORDINGS]
    return tables, recordings
