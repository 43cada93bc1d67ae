"""The draft pre-registration that goes with a frozen plan."""

import re

from yoked.report.wording import counted
from yoked.steps import methods_text as methods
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
        "Design": methods.describe_task(study.task),
        "Exclusions": methods.describe_exclusions(study),
        "Planned tests": methods.describe_tests(study.task) or "(To be written.)",
        "Observers": methods.describe_observers(study),
        "Networks": methods.describe_networks(study),
        "EEG, if it is recorded": methods.describe_eeg(study),
    }
    return as_markdown(f"Draft pre-registration: {study.settings.name}", paragraphs)


def as_markdown(title: str, paragraphs: dict[str, str]) -> str:
    """Set paragraphs under their headings, with any markup in them left as text."""
    parts = (f"## {heading}\n\n{_escaped(text)}\n" for heading, text in paragraphs.items() if text)
    return "\n".join([f"# {_escaped(title)}\n", *parts])


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, so the names of settings stay as they are."""
    return re.sub(r"([\\`*<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
