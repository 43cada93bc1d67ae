"""The step that tests what other steps measured of each person, against groups and covariates."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from yoked.analysis.groups.settings import GroupSettings
from yoked.lab.journal import read_header
from yoked.report.prose import in_a_sentence, phrase, worded
from yoked.report.wording import first_of
from yoked.steps.behaviour import Behaviour
from yoked.steps.step import Step
from yoked.study.cohort import Cohort
from yoked.study.enrolment.allocation import (
    DRAWN_FIELD,
    group_studies,
    groups_run,
    require_group_as_run,
)
from yoked.study.enrolment.covariates import covariates_input
from yoked.study.enrolment.participants import PARTICIPANTS_FILE
from yoked.study.folder import Study
from yoked.study.inputs import Input
from yoked.study.observers import study_observers
from yoked.support.errors import YokedError
from yoked.support.names import did_you_mean, plain

if TYPE_CHECKING:
    from yoked.analysis.groups.effects import GroupEffects
    from yoked.analysis.groups.people import People
    from yoked.report.page import Section

_COLUMNS = f"the groups or covariates in {PARTICIPANTS_FILE}"


class Groups(Step["GroupEffects"]):
    """Contrasts, mixed ANOVAs, correlations and regressions of every step's `person_values`."""

    name = "groups"
    settings_type = GroupSettings
    rests_on = (Input.EVERYTHING, _COLUMNS)
    writes = ("groups",)

    def run(self) -> "GroupEffects | None":
        from yoked.analysis.groups.effects import group_effects

        if not self.settings.columns or isinstance(people := study_people(self.cohort), str):
            return None
        tables = [
            table
            for step in self.analysis.steps()
            if type(step).person_values is not Step.person_values and step.result is not None
            for table in step.person_values(step.result)
        ]
        result = group_effects(tables, people, self.settings.planned, self.settings.planned_columns)
        for name, table in {"tests": result.table, "means": result.means}.items():
            if len(table):
                self.write(f"groups/{name}.tsv", table.assign(simulated=self.cohort.simulated))
        return result

    def sections(self, result: "GroupEffects") -> Iterator["Section"]:
        from yoked.analysis.groups.section import section

        if len(result.table):
            is_allocated = self._n_allocated(result) == len(result.people.table)
            yield section(
                result, self.cohort.who, self._headings(result), is_allocated=is_allocated
            )

    def methods(self, result: "GroupEffects") -> dict[str, str]:
        from yoked.analysis.groups.methods import describe_effects

        label = partial(_measure_in_words, self.study)
        text = describe_effects(result, self.settings, label, n_allocated=self._n_allocated(result))
        return {"Groups and covariates": text}

    def omissions(self) -> Iterator[str]:
        if not self.settings.columns:
            return
        if (result := self.result) is None:
            yield f"Groups and covariates were not tested. {study_people(self.cohort)}"
            return
        for name in self.settings.planned:
            if plain(name) not in map(plain, result.values):
                hint = did_you_mean(name, result.values)
                yield f"'{name}' is planned under [groups], but is no measure of this study.{hint}"
        causes: dict[str, list[str]] = {}
        for measure, cause in result.untested.items():
            causes.setdefault(cause, []).append(measure)
        for cause, measures in causes.items():
            named = first_of(measures, 3, separator="; ")
            yield f"Tests between people are missing for {named}. For each, {cause}."

    @classmethod
    def preregistration(cls, study: Study) -> dict[str, str]:
        from yoked.analysis.groups.methods import describe_plan

        if not (settings := study.settings.groups).columns:
            return {"Groups and covariates": ""}
        label = partial(_measure_in_words, study)
        return {"Groups and covariates": describe_plan(settings, study.task, label)}

    @classmethod
    def plan(cls, study: Study, planned: Mapping[str, Any]) -> Mapping[str, Any]:
        group_studies(study)  # a design that the task refuses must not be frozen
        return super().plan(study, planned)

    @classmethod
    def inputs(cls, study: Study) -> dict[str, Any]:
        columns = covariates_input(study, study.settings.groups.columns)
        return {**super().inputs(study), _COLUMNS: columns}

    def _headings(self, result: "GroupEffects") -> dict[str, tuple[str, int]]:
        from yoked.analysis.behaviour.section import measure_headings

        behaviour, headings = self.analysis[Behaviour], {}
        known = measure_headings(behaviour) if behaviour else {}
        for measure in result.values:
            name, *rest = re.split("(, | by )", measure, maxsplit=1)
            label, scale = known.get(name) or (_measure_in_words(self.study, name), 1)
            headings[measure] = worded(in_a_sentence(label) + "".join(rest), self.study.task), scale
        # Two that read alike, such as two parameters with one description, keep their own names.
        counts = Counter(label for label, _ in headings.values())
        return {name: (name, 1) if counts[x[0]] > 1 else x for name, x in headings.items()}

    def _n_allocated(self, result: "GroupEffects") -> int:
        folders = [f for f in self.cohort.session_folders if f.journal.exists()]
        drawn = {f.participant for f in folders if read_header(f.journal).get(DRAWN_FIELD)}
        return int(result.people.table.index.isin(drawn).sum())


def _measure_in_words(study: Study, measure: str) -> str:
    """Name a measure such as ``vn_uv`` or ``q-learning.alpha by block`` by what it means."""
    for each in study.settings.eeg.for_task(study.task).measured.values():
        for quantity in each.quantities:
            if re.match(rf"{re.escape(quantity.column)}\b", measure):
                return measure.replace(
                    quantity.column, f"{phrase('', quantity.label)} ({quantity.unit})", 1
                )
    if not (fitted := re.fullmatch(r"([\w-]+)\.(\w+)(.*)", measure)):
        return measure
    model, name, rest = fitted.groups()
    if not (observer := next((o for o in study_observers(study) if o.name == model), None)):
        return measure
    declared = observer.unwrapped.parameters().get(name) or observer.parameters().get(name)
    return f"{phrase(name, declared.description if declared else None)}{rest} ('{model}')"


def study_people(cohort: Cohort) -> "People | str":
    """Return the groups and covariates, or why there are none to test as yet."""
    from yoked.analysis.groups.people import People, TooFew

    study, settings = cohort.study, cohort.study.settings.groups
    try:
        columns = cohort.covariates(settings.columns, labels=[settings.column])
        if settings.column:
            given = columns[settings.column].dropna()
            for person, had in groups_run(study, simulated=cohort.simulated).items():
                typed = given.get(person)
                require_group_as_run(study, person, typed, had, simulated=cohort.simulated)
        try:
            return People.of(columns, settings.column, settings.levels)
        except YokedError as error:
            if settings.allocate and isinstance(error, TooFew):
                return f"The groups are still filling up. {error}"
            raise YokedError(f"{PARTICIPANTS_FILE} does not suit [groups]. {error}") from error
    except YokedError as error:
        # The table was written for the study's people, and others may well lack its columns.
        if cohort.simulated:
            return f"Simulated participants get a group from 'yoked simulate --group'. {error}"
        if cohort.pilots:
            return str(error)
        raise
