"""Joining two versions of one person's folder: the later state of each thing is taken."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from yoked.lab.journal import read_journal
from yoked.sharing.merging.changes import Changes, is_same_file
from yoked.sharing.merging.renaming import renamed
from yoked.study.folder import DESIGN_FILE, PILOT_FILE, SessionFolder
from yoked.study.storage.corrections import REPLACED_FOLDER, current
from yoked.study.storage.records import FORMER_ID_FILE, fingerprint, first_id, is_record, records_in
from yoked.support.files import copy_file, remove, replacing_folder, write_bytes, write_text
from yoked.support.folders import entries, files_in
from yoked.support.names import shown


def join_own_files(ours: Path, theirs: Path, new: str, old: str, changes: Changes) -> None:
    """Take what lies in a person's folder beside their sessions."""
    if (first := first_id(theirs, old)) != first_id(ours, new):
        changes.do(write_text, ours / FORMER_ID_FILE, json.dumps({"participant": first}) + "\n")
    for path in entries(theirs):
        is_session = path.is_dir() and path.name[:4] == "ses-" and path.name[4:].isdecimal()
        if not is_session and path.name not in (PILOT_FILE, FORMER_ID_FILE):
            _join_plain(ours / path.name, path, changes)


@dataclass
class SessionPair:
    """One session, here and there. Here it need not exist yet."""

    ours: SessionFolder
    theirs: SessionFolder
    changes: Changes
    withdrawn: set[str]
    """Fingerprints of withdrawn people's tables, which may once have been filed under this ID."""

    def join(self) -> None:
        """Add the steps that bring this copy's session up to date, or a conflict."""
        for side in self._sides:
            if current(side) != side:
                self.changes.conflicts.append(
                    f"An import into {side.path} was interrupted. Run it again first."
                )
                return
        not_run = [side for side in self._sides if not side.journal.exists()]
        if len(not_run) == 1 and not_run[0].tables:
            self._conflict("was run in one copy and imported in the other")
            return
        self._join_replaced()
        self._join_journal()
        self._join_tables()
        self._join_recordings()
        joined = {self.theirs.journal.name, DESIGN_FILE, REPLACED_FOLDER, "eeg"}
        for path in entries(self.theirs.path):
            if path.name not in joined and not is_record(path):
                _join_plain(self.ours.path / path.name, path, self.changes)

    def _join_journal(self) -> None:
        if not self.theirs.journal.exists():
            return
        content = self._renamed(self.theirs.journal)
        here = self.ours.journal.read_bytes() if self.ours.journal.exists() else b""
        ours, theirs = (each.replace(b"\r\n", b"\n") for each in (here, content))
        if ours.startswith(theirs):
            return
        read_journal(self.theirs.journal)  # a damaged one is refused
        if theirs.startswith(ours):
            self.changes.do(self._copy, self.theirs.journal, self.ours.journal)
        else:
            self._conflict("was run or continued in both copies")

    def _join_tables(self) -> None:
        tables = [{fingerprint(path) for path in side.tables} for side in self._sides]
        earlier = [
            {fingerprint(path) for path in records_in(side.path / REPLACED_FOLDER)}
            for side in self._sides
        ]
        designs = [_designs(side.path.glob(DESIGN_FILE)) for side in self._sides]
        earlier_designs = [
            _designs(side.path.glob(f"{REPLACED_FOLDER}/*/{DESIGN_FILE}")) for side in self._sides
        ]
        if self._theirs_is_later(designs, earlier_designs, "has another design in each copy"):
            self.changes.do(copy_file, self.theirs.path / DESIGN_FILE, self.ours.path / DESIGN_FILE)
        if self._theirs_is_later(tables, earlier, "has other trials in each copy"):
            for path in self.ours.tables:
                self.changes.do(remove, path)
            for path in self.theirs.tables:
                self.changes.do(self._copy, path, self.ours.path / path.name)

    def _theirs_is_later(self, now: list[set[str]], earlier: list[set[str]], problem: str) -> bool:
        """A version is the later if it has, or has replaced, all that the other has."""
        ours, theirs = now
        if ours == theirs or not theirs:
            return False
        may_take, may_keep = ours <= theirs | earlier[1], theirs <= ours | earlier[0]
        if not may_take and not may_keep:
            self._conflict(problem)
        return may_take and not (may_keep and self._ours_has_replaced_more)

    def _join_replaced(self) -> None:
        home = self.ours.path / REPLACED_FOLDER
        places = (home / str(number) for number in count(1) if not (home / str(number)).exists())
        for kept in _by_number(self.theirs.path / REPLACED_FOLDER):
            if any(fingerprint(path) in self.withdrawn for path in records_in(kept)):
                continue
            if not any(_is_same_tree(kept, each) for each in entries(home)):
                self.changes.do(self._copy_whole, kept, next(places))

    def _join_recordings(self) -> None:
        eeg = self.ours.path / "eeg"
        ours, theirs = (_by_number(side.path / "eeg") for side in self._sides)
        our_old, their_old = ([*s.path.glob(f"{REPLACED_FOLDER}/*/eeg/*")] for s in self._sides)
        if self._ours_has_replaced_more or not their_old:
            theirs = [part for part in theirs if not _is_among(part, our_old)]
        else:
            for part in [p for p in ours if _is_among(p, their_old) and not _is_among(p, theirs)]:
                self.changes.do(remove, part)
                ours.remove(part)
        last = max((int(p.name[5:]) for p in ours if p.name[5:].isdecimal()), default=0)
        places = (eeg / f"part-{number}" for number in count(last + 1))
        for part in theirs:
            if _is_among(part, ours):
                continue
            is_numbered = part.is_dir() and part.name.startswith("part-")
            if any(_has_same_samples(part, each) for each in ours) or (
                not is_numbered and eeg / part.name in ours
            ):
                self._conflict("has one recording, with other events or files in each copy")
            else:
                target = next(places) if is_numbered else eeg / part.name
                self.changes.do(self._copy_whole, part, target)

    @property
    def _sides(self) -> tuple[SessionFolder, SessionFolder]:
        return self.ours, self.theirs

    @property
    def _ours_has_replaced_more(self) -> bool:
        n_ours, n_theirs = (len(entries(side.path / REPLACED_FOLDER)) for side in self._sides)
        return n_ours > n_theirs

    def _renamed(self, path: Path) -> bytes:
        return renamed(path, self.theirs.participant, self.ours.participant)

    def _copy(self, source: Path, target: Path) -> None:
        if is_record(source):
            write_bytes(target, self._renamed(source))
        else:
            copy_file(source, target)

    def _copy_whole(self, source: Path, target: Path) -> None:
        if source.is_file():
            self._copy(source, target)
            return
        with replacing_folder(target) as scratch:
            for file in files_in(source):
                self._copy(file, scratch / file.relative_to(source))

    def _conflict(self, problem: str) -> None:
        self.changes.conflicts.append(
            f"Session {self.ours.session} of {shown(self.ours.participant)} {problem}. Move the "
            f"one that you do not want out of its study: {self.ours.path} or {self.theirs.path}"
        )


def _join_plain(ours: Path, theirs: Path, changes: Changes) -> None:
    for file in files_in(theirs):
        target = ours / file.relative_to(theirs)
        if not target.exists():
            changes.do(copy_file, file, target)
        elif not is_same_file(file, target):
            changes.notes.append(f"Not merged, since the file here differs: {file}")


def _designs(paths: Iterator[Path]) -> set[str]:
    return {"".join(path.read_text(encoding="utf-8", errors="replace").split()) for path in paths}


def _by_number(folder: Path) -> list[Path]:
    return sorted(entries(folder), key=lambda path: (len(path.name), path.name))


def _is_among(tree: Path, others: list[Path]) -> bool:
    return any(_is_same_tree(tree, each) for each in others)


def _is_same_tree(first: Path, second: Path) -> bool:
    ours, theirs = ({f.relative_to(top): f for f in files_in(top)} for top in (first, second))
    return ours.keys() == theirs.keys() and all(
        fingerprint(file) == fingerprint(theirs[name])
        if is_record(file)
        else is_same_file(file, theirs[name])
        for name, file in ours.items()
    )


def _has_same_samples(first: Path, second: Path) -> bool:
    largest = [
        max(files_in(part), key=lambda file: file.stat().st_size, default=part)
        for part in (first, second)
    ]
    return is_same_file(*largest)
