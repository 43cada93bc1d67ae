"""A draft of a paper's methods, from the steps that ran."""

import platform
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from yoked.core.task import Task
from yoked.report.markdown import as_markdown
from yoked.report.prose import worded
from yoked.report.wording import in_words
from yoked.steps.report import Report
from yoked.steps.step import Step
from yoked.study.inputs import Input, installed_versions
from yoked.support.files import write_text

if TYPE_CHECKING:
    from yoked.report.page import Section

_CITED_PACKAGES = ("yoked", "numpy", "scipy", "pandas", "statsmodels", "numba")


class Methods(Step[dict[str, str]]):
    """Gathers every step's paragraphs, by heading."""

    name = "methods"
    rests_on = (Input.EVERYTHING,)
    writes = ("methods.md",)
    is_appendix = True

    def run(self) -> dict[str, str]:
        others = [step for step in self.analysis.steps() if not isinstance(step, Methods | Report)]
        ran = [step for step in others if step.result is not None]
        paragraphs = joined_by_heading((step.methods(step.result) for step in ran), self.study.task)
        software = _software(name for step in ran for name in step.packages)
        paragraphs["Software"] = f"{software} {paragraphs.pop('Software', '')}".strip()
        write_text(self.cohort.results / "methods.md", as_markdown("Methods (draft)", paragraphs))
        return paragraphs

    def sections(self, result: dict[str, str]) -> Iterator["Section"]:
        from yoked.report.page import Section

        yield Section("Methods", [f"{heading}. {text}" for heading, text in result.items()])


def _software(further: Iterable[str]) -> str:
    versions = installed_versions([*_CITED_PACKAGES, *further])
    used = in_words(f"{name} {version}" for name, version in versions.items())
    return f"The analysis used Python {platform.python_version()}, {used}."


def joined_by_heading(parts: Iterable[Mapping[str, str]], task: Task) -> dict[str, str]:
    """Join the steps' texts into a paragraph for each heading, with columns named by label."""
    texts: dict[str, list[str]] = {}
    for part in parts:
        for heading, text in part.items():
            if text:
                texts.setdefault(heading, []).append(text)
    return {worded(heading, task): worded(" ".join(own), task) for heading, own in texts.items()}
