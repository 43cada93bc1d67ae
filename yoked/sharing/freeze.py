"""``yoked freeze``: what a study means to do, fixed by a hash before its data is collected."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from yoked.analysis.behaviour.scores import named_contrasts
from yoked.core.observer import Observer
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.lab.design import describe_design
from yoked.sharing.preregistration import draft_preregistration
from yoked.study.folder import PILOT_FILE, PLANS_FOLDER, Study, StudyFolder
from yoked.study.freshness import set_aside_stale_results
from yoked.study.observers import study_observers
from yoked.study.settings import FORMAT, settings_type
from yoked.study.storage.strays import require_no_strays
from yoked.support.errors import YokedError
from yoked.support.files import read_text, write_text
from yoked.support.stored_fields import is_default, stored_fields

_TABLES = {"exclusions", "fit", "networks", "eeg"}
# Stored plans hold these. Never add to them: a later field enters where it is set.
_PARAMETER_FIELDS = ("bounds", "plausible", "unit", "free", "shared", "given")
_PILOT_NOTE = "A pilot: this person took part before the study's plan was frozen.\n"
MERGED_PILOT_NOTE = "A pilot: this person took part in another copy before the plan was frozen.\n"
"""Marks a pilot whom the plan could not count."""


@dataclass(frozen=True)
class Plan:
    """A frozen plan, as ``plans/plan-N.json`` holds it."""

    content: dict[str, Any]
    hash: str
    frozen_at: str
    yoked_version: str
    n_pilots: int
    n_withdrawn: int


def freeze(study: Study) -> tuple[Plan, Path]:
    """Fix the design, models, exclusions and tests, and draft a pre-registration.

    Everybody who has taken part so far becomes a pilot. A plan can be frozen anew until somebody
    else takes part; earlier ones are kept.

    Returns
    -------
    The plan in force, and the path of its draft pre-registration.
    """
    with study.locked():
        require_no_strays(study)
        earlier, last = frozen_plan(study), max(study.plan_files, default=0)
        people = {folder.participant for folder in study.session_folders(simulated=False)}
        if earlier and not _differences(study, earlier.content):
            return earlier, study.root / PLANS_FOLDER / f"preregistration-{last}.md"
        if earlier and people - study.pilots:
            raise YokedError(
                f"The plan was frozen on {earlier.frozen_at[:10]}, and people have taken part "
                "since, so it cannot be frozen again. The report lists what has changed."
            )
        content = plan_content(study)
        plan = Plan(
            content=content,
            hash=_hash(content),
            frozen_at=datetime.now(UTC).isoformat(timespec="seconds"),
            yoked_version=version("yoked"),
            n_pilots=len(people),
            n_withdrawn=study.n_withdrawn,
        )
        folder, number = study.root / PLANS_FOLDER, last + 1
        draft = folder / f"preregistration-{number}.md"
        write_text(draft, draft_preregistration(study, plan.hash, plan.frozen_at, len(people)))
        for person in people:
            write_text(study.participant_folder(person, simulated=False) / PILOT_FILE, _PILOT_NOTE)
        write_text(folder / f"plan-{number}.json", json.dumps(asdict(plan), indent=2) + "\n")
    set_aside_stale_results(study)
    return plan, draft


def frozen_plan(study: StudyFolder) -> Plan | None:
    """Return the plan in force, if there is one."""
    for path in list(study.plan_files.values())[-1:]:
        try:
            return Plan(**json.loads(read_text(path, max_mb=10)))
        except (json.JSONDecodeError, TypeError, RecursionError) as error:
            raise YokedError(f"{path} is damaged ({error}). Restore it from a backup.") from error
    return None


def plan_content(study: Study, planned: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return all that a plan fixes, by dotted name. It names no participant.

    Given an earlier plan's content, it leaves out the fields that the task and observers have
    gained since, as long as they are fixed at their defaults.
    """
    settings, task = study.settings, study.task
    began_with = None if planned is None else _names_under("design", planned)
    design = describe_design(task, settings.session, settings.seed, began_with=began_with)
    tables = settings.model_dump(mode="json", include=_TABLES)
    # Decisions about single people are counted, so that a withdrawal leaves no trace in a plan.
    tables["exclusions"]["participants"] = len(settings.exclusions.participants or ())
    tables["eeg"]["overrides"] = len(settings.eeg.overrides or ())
    content = tables | {
        "task": task.name,
        "seed": settings.seed,
        "design": design["design"] | {"trials_and_events": design["probe_hash"]},
        "session": design["settings"],
        "observers": {each.name: _parameters(each, planned) for each in study_observers(study)},
        "code": {
            path.name: _hash(path.read_bytes().decode("latin-1").splitlines())
            for path in sorted(study.root.glob("*.py"))
            if path in study.catalog.files or f"code.{path.name}" in (planned or {})
        },
        "tests": {
            **{name: f"{c.column}: {c}" for name, c in named_contrasts(task).items()},
            "eeg": (c := eeg_contrast(task)) and f"{c.column}: {c}",
            "anovas": [list(factors) for factors in task.anovas],
        },
    }
    flat = dict(_flattened(json.loads(json.dumps(content))))
    return {name: value for name, value in flat.items() if not name.endswith(".description")}


def deviations(study: Study, plan: Plan) -> list[tuple[str, Any, Any]]:
    """Return each name, planned value and present value that differ."""
    planned = plan.content
    found = _differences(study, planned)
    if _hash(planned) != plan.hash:
        found.append(("the plan's own file was edited: hash", plan.hash, _hash(planned)))
    marks = [study.participant_folder(each, simulated=False) / PILOT_FILE for each in study.pilots]
    n_pilots = sum(
        mark.read_bytes().strip() != MERGED_PILOT_NOTE.encode().strip() for mark in marks
    )
    n_gone = study.n_withdrawn - plan.n_withdrawn
    if not plan.n_pilots - n_gone <= n_pilots <= plan.n_pilots:
        found.append(("number of pilots", plan.n_pilots, n_pilots))
    return found


def _parameters(observer: Observer, planned: Mapping[str, Any] | None) -> dict[str, Any]:
    declarations = observer.parameters()
    known = _names_under(f"observers.{observer.name}", planned or {}) or declarations
    return {
        name: stored_fields(declared, _PARAMETER_FIELDS) | {"value": getattr(observer, name)}
        for name, declared in declarations.items()
        if name in known or declared.free or not is_default(observer, name)
    }


def _names_under(table: str, content: Mapping[str, Any]) -> set[str]:
    inside = (name.removeprefix(f"{table}.") for name in content if name.startswith(f"{table}."))
    return {name.partition(".")[0] for name in inside}


def _differences(study: Study, planned: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    """A setting that came with a later release counts as planned at its default."""
    now = plan_content(study, planned)
    unset = settings_type()(format=FORMAT, name="", task="", seed=0)
    defaults = unset.model_dump(mode="json", include=_TABLES)
    then = {name: value for name, value in _flattened(defaults) if name in now} | planned
    return [(n, then.get(n), now.get(n)) for n in planned | now if then.get(n) != now.get(n)]


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
