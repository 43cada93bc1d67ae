"""The draft pre-registration that goes with a frozen plan."""

from yoked.report.markdown import as_markdown
from yoked.report.wording import counted
from yoked.steps.methods import joined_by_heading
from yoked.steps.order import STEPS
from yoked.study.folder import Study


def draft_preregistration(study: Study, plan_hash: str, frozen_at: str, n_pilots: int) -> str:
    """Return Markdown in which all that yoked knows is filled in, and the rest is asked for."""
    has_power = (study.results / "power" / "power.tsv").exists()
    power = " A power analysis is in results/power/report.html." if has_power else ""
    paragraphs = {
        "Plan": f"Frozen at {frozen_at}. Its SHA-256 hash is {plan_hash}.",
        "Hypotheses": "(To be written: what you expect, and in which direction.)",
        "Existing data": (
            f"{counted(n_pilots, 'person', 'people')} took part as pilots, and will not enter the "
            "planned analysis."
            if n_pilots
            else "No person's data was in the study."
        ),
        "Sample size": f"(To be written: how many people, and the rule for stopping.){power}",
        **joined_by_heading(step.preregistration(study) for step in STEPS),
    }
    return as_markdown(f"Draft pre-registration: {study.settings.name}", paragraphs)
