"""The record of who has withdrawn, which recognises a person's ID and data and holds neither."""

import hashlib
import json
import secrets
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path

from yoked.support.errors import YokedError
from yoked.support.files import write_text

WITHDRAWALS_FILE = "withdrawals.tsv"
"""For people to read: the date of each withdrawal."""
WITHDRAWN_FILE = "withdrawn.json"


@dataclass(frozen=True)
class Withdrawal:
    """One person's entry. The salt also tells entries apart when two copies are merged."""

    date: str
    salt: str
    ids: list[str]
    """Hashes of the ID, as it is spelled and as a spreadsheet would spell it."""
    sessions: list[str]
    """Their sessions' fingerprints, which are hashes too, and tell them from a namesake."""

    @classmethod
    def today(cls) -> "Withdrawal":
        """Start an entry."""
        return cls(date.today().isoformat(), secrets.token_hex(16), [], [])

    def adding(self, ids: Iterable[str] = (), fingerprints: Iterable[str] = ()) -> "Withdrawal":
        """Return an entry that also recognises these IDs and sessions."""
        return replace(
            self,
            ids=sorted({*self.ids, *map(self._hash, ids)}),
            sessions=sorted({*self.sessions, *fingerprints}),
        )

    def without(self, participant: str) -> "Withdrawal":
        """Return an entry that leaves this ID to somebody else."""
        return replace(self, ids=[each for each in self.ids if each != self._hash(participant)])

    def has_id(self, participant: str) -> bool:
        """Say whether this was the person's ID."""
        return self._hash(participant) in self.ids

    def has_session(self, fingerprints: Iterable[str]) -> bool:
        """Say whether any of these sessions was the person's."""
        return not set(self.sessions).isdisjoint(fingerprints)

    def _hash(self, text: str) -> str:
        spelling = unicodedata.normalize("NFC", text).casefold()
        return hashlib.sha256(f"{self.salt}{spelling}".encode(errors="replace")).hexdigest()[:32]


@dataclass
class Withdrawals:
    """All of a study's withdrawals."""

    entries: list[Withdrawal]
    dates_only: list[str]
    """Those that were logged by their date alone, as yoked 0.2 did."""

    @classmethod
    def read(cls, root: Path) -> "Withdrawals":
        """Read a study's record. The log of dates may have been saved by a spreadsheet."""
        path, log = root / WITHDRAWN_FILE, root / WITHDRAWALS_FILE
        text = log.read_bytes().replace(b"\0", b"").decode("latin-1") if log.exists() else ""
        dates = [line.strip() for line in text.splitlines()[1:] if line.strip()]
        if not path.exists():
            return cls([], dates)
        try:
            stored = json.loads(path.read_bytes())
            return cls([Withdrawal(**each) for each in stored["entries"]], stored["dates_only"])
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise YokedError(
                f"{path} is damaged, so yoked cannot tell who has withdrawn. Restore it from a "
                "backup, or from another copy of the study."
            ) from error

    def __len__(self) -> int:
        return len(self.entries) + len(self.dates_only)

    def of(self, participant: str) -> Withdrawal | None:
        """Return the entry for an ID, if there is one."""
        return next((entry for entry in self.entries if entry.has_id(participant)), None)

    def of_sessions(self, fingerprints: Collection[str]) -> Withdrawal | None:
        """Return the entry of the person who did any of these sessions, if there is one."""
        return next((entry for entry in self.entries if entry.has_session(fingerprints)), None)

    def version_of(self, entry: Withdrawal) -> Withdrawal | None:
        """Return this copy's entry for a person who has one in another copy."""
        same = (each for each in self.entries if each.salt == entry.salt)
        return next(same, None) or self.of_sessions(entry.sessions)

    def add_dates(self, dates: Iterable[str]) -> None:
        """Add another copy's `dates_only`, taking equal dates for the same withdrawal."""
        self.dates_only = sorted((Counter(self.dates_only) | Counter(dates)).elements())

    def put(self, entry: Withdrawal) -> None:
        """Add an entry, or replace an earlier version of it."""
        self.entries = [
            *({each.salt: each for each in self.entries} | {entry.salt: entry}).values()
        ]

    def write(self, root: Path) -> None:
        """Write the record and the log of dates. Hold the study's lock."""
        write_text(root / WITHDRAWN_FILE, json.dumps(asdict(self), indent=2) + "\n")
        dates = sorted([*self.dates_only, *(entry.date for entry in self.entries)])
        write_text(root / WITHDRAWALS_FILE, "\n".join(["date", *dates]) + "\n")
