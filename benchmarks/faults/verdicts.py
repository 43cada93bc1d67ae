"""What must hold after a fault, or after two commands at once."""

import json
import os
import re
import shutil
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import yoked as yk
from benchmarks.faults.cases import Case
from benchmarks.faults.injection import STRIKES, Child, quietly
from yoked.lab.journal import journal_trials
from yoked.steps.dissect import MATRICES_FILE
from yoked.study.freshness import stale_results

FAULTS = ("kill", "interrupt", "full disk", "kill in a write")
Files = dict[str, bytes]


def _contents(path: Path) -> bytes:
    """Read a file, without what differs from run to run."""
    if path.name == "journal.jsonl":
        rows = journal_trials(path).drop(columns=["run", "onset_s"], errors="ignore")
        return rows.to_csv(header=False).encode()
    if path.name == "import.toml":
        return b"\n".join(sorted(path.read_bytes().splitlines()))
    if path.name == "withdrawn.json":  # the salt is random, and so are the hashes of IDs
        record = json.loads(path.read_bytes())
        entries = [each | {"salt": "", "ids": len(each["ids"])} for each in record["entries"]]
        return json.dumps(record | {"entries": entries}).encode()
    return re.sub(rb"\d{4}-\d\d-\d\dT[\d:+]+", b"", path.read_bytes())


def _visible(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not any(part.startswith((".", "sheet-run")) for part in path.parts):
            yield path


def stored() -> Files:
    """Return everything outside ``results``."""
    return {str(p): _contents(p) for p in _visible(Path()) if p.parts[0] != "results"}


def current() -> Files:
    """Return the results that yoked lets pass as up to date."""
    hidden = [each.path for each in stale_results(yk.Study.open())]
    hidden += [Path("results", name) for name in ("cache", "out-of-date", "made-from.json")]
    paths = (p for p in _visible(Path("results")) if not any(map(p.is_relative_to, hidden)))
    return {str(path): _contents(path) for path in paths}


def _differing(first: Files, second: Files) -> list[str]:
    return sorted(name for name in first | second if first.get(name) != second.get(name))


@dataclass(frozen=True)
class State:
    stored: Files
    current: Files

    @classmethod
    def now(cls) -> "State":
        return cls(stored(), current())


def require_unharmed(start: State, end: State) -> None:
    """Each file is as it was or as it will be, and no result outlives what it rests on."""
    now = State.now()
    for name in _differing(start.stored, now.stored):
        content, final = now.stored.get(name), end.stored.get(name)
        is_begun = (
            name.endswith(".jsonl") and content is not None and final and final.startswith(content)
        )
        assert content == final or is_begun, f"{name} is damaged"
    study = yk.Study.open()
    yk.status(study)
    has_changed = any(
        name.startswith(("data/", "simulated/")) for name in _differing(start.stored, now.stored)
    )
    for name, content in now.current.items():
        allowed = [end.current.get(name), *[start.current.get(name)] * (not has_changed)]
        assert content in allowed, f"{name} is stale, and passes as current"
    for folder in {Path(name).parent for name in now.current} & {Path("results/power")}:
        own = [
            {n: c for n, c in s.current.items() if folder in Path(n).parents}
            for s in (now, start, end)
        ]
        assert own[0] in own[1:], f"{folder} mixes two runs"


def require_every_result_tracked() -> None:
    """With no record of their inputs, all results must count as stale."""
    Path("results/made-from.json").unlink(missing_ok=True)
    untracked = [name for name in current() if not name.endswith(MATRICES_FILE)]
    assert not untracked, f"freshness.py does not list {untracked}"


class Bench:
    """A case's study, which can be put back as it was, and what an undisturbed run makes of it."""

    def __init__(self, base: Path, case: Case) -> None:
        self.case, self._source = case, base
        self.reset()
        if case.first:
            quietly(case.first)
        case.before()
        self._source = base.with_name("start")
        shutil.rmtree(self._source, ignore_errors=True)
        shutil.copytree(".", self._source)
        self.start = State.now()
        quietly(case.command)
        self.end = State.now()
        require_every_result_tracked()
        self.reset()
        self.n_operations = int(Child(case.command).wait()[1].split()[-2])

    def reset(self) -> None:
        os.chdir(self._source.parent)
        shutil.rmtree("made-up", ignore_errors=True)
        os.chdir(shutil.copytree(self._source, "made-up"))

    def moments(self, n_most: int, turn: int = 0) -> list[int]:
        """Spread moments over the command. Each fault takes its turn, and so meets other ones."""
        places = (np.arange(n_most) + (turn + 0.5) / len(FAULTS)) / n_most
        return sorted({1 + int(place * self.n_operations) for place in places})

    def strike(self, fault: str, moment: int) -> None:
        self.reset()
        status, said = Child(self.case.command, STRIKES[fault], moment).wait()
        require_unharmed(self.start, self.end)
        if fault == "read-only":
            assert status, "it claims success"
            assert "Error: " in said, said
        if status:
            is_done = stored() == self.end.stored != self.start.stored
            if not (is_done and self.case.command.startswith("simulate")):
                again = self.case.again() if self.case.again else self.case.command
                quietly(again, may_refuse=is_done)
        now = State.now()
        wrong = _differing(now.stored, self.end.stored) + _differing(now.current, self.end.current)
        assert not wrong, f"after {'another run' if status else 'success'}, these differ: {wrong}"

    def in_turn(self, *commands: str) -> State:
        self.reset()
        for command in commands:
            quietly(command, may_refuse=True)
        return State.now()

    def overlap(self, other: str, moment: int, orders: list[State]) -> None:
        """Halt the command while the other one runs, until that one ends or has to wait."""
        self.reset()
        first = Child(self.case.command, lambda: signal.raise_signal(signal.SIGSTOP), moment)
        os.waitid(os.P_PID, first.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        sleep = time.sleep
        time.sleep = lambda seconds: os.kill(first.pid, signal.SIGCONT) or sleep(seconds)
        second, time.sleep = Child(other), sleep
        try:
            second.wait()
        finally:
            os.kill(first.pid, signal.SIGCONT)
        first.wait()
        now = State.now()
        alike = [order for order in orders if order.stored == now.stored]
        assert alike, f"stored files differ: {[_differing(o.stored, now.stored) for o in orders]}"
        for name, content in now.current.items():
            assert content in [order.current.get(name) for order in alike], f"{name} is stale"
        if "withdraw p001" in f"{self.case.command} {other}":
            for path in filter(Path.is_file, Path("results").rglob("*")):
                assert b"p001" not in path.read_bytes(), f"{path} names a person who withdrew"
