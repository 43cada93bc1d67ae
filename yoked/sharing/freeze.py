"""``yoked freeze``: what a study means to do, fixed by a hash before its data is collected."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from yoked.report.markdown import as_markdown
from yoked.report.wording import counted
from yoked.steps.methods import joined_by_heading
from yoked.steps.plan import differences, plan_content
from yoked.study.folder import PILOT_FILE, PLANS_FOLDER, Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.known_steps import known_steps
from yoked.study.plans import FrozenPlan, content_hash, frozen_plan
from yoked.study.storage.strays import require_no_strays
from yoked.support.errors import YokedError
from yoked.support.files import write_text

_PILOT_NOTE = "A pilot: this person took part before the study's plan was frozen.\n"
_TENSE = "The design and analyses are in the past tense, as they will stand in the paper."


def freeze(study: Study) -> tuple[FrozenPlan, Path]:
    """Fix the design, models, exclusions and tests, and draft a pre-registration.

    Everybody who has taken part so far becomes a pilot. A plan can be frozen anew until somebody
    else takes part; earlier ones are kept. In a study of an existing table nobody becomes a pilot,
    and the plan says that the data came first.

    Returns
    -------
    The plan in force, and the path of its draft pre-registration.
    """
    with study.locked():
        require_no_strays(study)
        earlier, last = frozen_plan(study), max(study.plan_files, default=0)
        people = {folder.participant for folder in study.session_folders(simulated=False)}
        if earlier and not differences(study, earlier.content):
            return earlier, study.root / PLANS_FOLDER / f"preregistration-{last}.md"
        if earlier and people - study.pilots:
            raise YokedError(
                f"The plan was frozen on {earlier.frozen_at[:10]}, and people have taken part "
                "since, so it cannot be frozen again. The report lists what has changed."
            )
        content = plan_content(study)
        pilots = people if study.task.has_display else people & study.pilots
        plan = FrozenPlan(
            content=content,
            hash=content_hash(content),
            frozen_at=datetime.now(UTC).isoformat(timespec="seconds"),
            yoked_version=version("yoked"),
            n_pilots=len(pilots),
            n_seen=len(people - pilots),
            n_withdrawn=study.n_withdrawn,
        )
        folder, number = study.root / PLANS_FOLDER, last + 1
        draft = folder / f"preregistration-{number}.md"
        write_text(draft, draft_preregistration(study, plan))
        for person in pilots:
            write_text(study.participant_folder(person, simulated=False) / PILOT_FILE, _PILOT_NOTE)
        write_text(folder / f"plan-{number}.json", json.dumps(asdict(plan), indent=2) + "\n")
    set_aside_stale_results(study)
    return plan, draft


def draft_preregistration(study: Study, plan: FrozenPlan) -> str:
    """Return Markdown in which all that yoked knows is filled in, and the rest is asked for."""
    has_power = (study.results / "power" / "power.tsv").exists()
    power = " A power analysis is in results/power/report.html." if has_power else ""
    existing = "No person's data was in the study."
    if plan.n_pilots:
        pilots = counted(plan.n_pilots, "person", "people")
        existing = f"{pilots} took part as pilots, and will not enter the planned analysis."
    if plan.n_seen:
        seen = counted(plan.n_seen, "person", "people")
        existing = (
            f"The data of {seen} was already in the study, and will be analysed. (To be written: "
            "what of it you had looked at.)"
        )
    paragraphs = {
        "Plan": f"Frozen at {plan.frozen_at}. Its SHA-256 hash is {plan.hash}. {_TENSE}",
        "Hypotheses": "(To be written: what you expect, and in which direction.)",
        "Existing data": existing,
        "Sample size": f"(To be written: how many people, and the rule for stopping.){power}",
        **joined_by_heading((step.preregistration(study) for step in known_steps()), study.task),
    }
    return as_markdown(f"Draft pre-registration: {study.settings.name}", paragraphs)
