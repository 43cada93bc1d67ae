"""A frozen plan, as a study stores it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from yoked.study.folder import StudyFolder
from yoked.support.errors import YokedError
from yoked.support.files import read_text
from yoked.support.results import shows

MERGED_PILOT_NOTE = "A pilot: this person took part in another copy before the plan was frozen.\n"
"""Marks a pilot whom the plan could not count."""


@shows("hash", "frozen_at", "yoked_version", "n_pilots", "n_withdrawn", "n_seen")
@dataclass(frozen=True)
class FrozenPlan:
    """What ``plans/plan-N.json`` holds."""

    content: dict[str, Any]
    hash: str
    frozen_at: str
    yoked_version: str
    n_pilots: int
    n_withdrawn: int
    n_seen: int = 0
    """How many people's data was there already and stays in the analysis, as a table's does."""


def frozen_plan(study: StudyFolder) -> FrozenPlan | None:
    """Return the plan in force, if there is one."""
    if not (paths := study.plan_files):
        return None
    path = paths[max(paths)]
    try:
        return FrozenPlan(**json.loads(read_text(path, max_mb=10)))
    except (json.JSONDecodeError, TypeError, RecursionError) as error:
        raise YokedError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def content_hash(value: Any) -> str:
    """Hash JSON values as stored plans do."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
