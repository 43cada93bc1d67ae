"""The methods text on fitted observers."""

import re
from collections.abc import Sequence

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.likelihood import free_parameters, is_pooled
from yoked.analysis.fitting.ranking import PERSON, WINNING_EXCEEDANCE, responses_in_words
from yoked.analysis.fitting.settings import FitSettings
from yoked.core.declarations import Parameter
from yoked.core.formulas.varying import Varying
from yoked.core.labels import summary_of
from yoked.core.model import is_of_choices
from yoked.core.observer import Observer
from yoked.report.prose import phrase, stated_fields
from yoked.report.wording import counted, span

_FORMULAS = (
    " A parameter with a formula was linear in its terms, and held within its bounds on each "
    "trial. Levels and scaling were those of the whole cohort. A trial that lacked a predictor was "
    "scored by no observer. Coefficients, and differences between those that differ in one level, "
    "were tested across participants by two-sided t tests. Terms that were constant within "
    "everybody entered a regression of the participants' coefficients, with HC2 standard errors. "
    "The tests of each parameter were corrected together by Holm's method."
)


def describe_fits(fits: Fits, settings: FitSettings) -> str:
    """Describe only the fits that were made, and say where sessions could not be fitted."""
    counts, n_sessions = fits.table["model"].value_counts(), len(fits.sessions)
    fitted = [observer for name, observer in fits.observers.items() if name in counts]
    pooled = [observer.name for observer in fitted if is_pooled(observer)]
    is_shared = bool(pooled) and all(is_pooled(o) or not free_parameters(o) for o in fitted)
    is_shared |= not fits.table.duplicated(["model", "participant"]).any()
    text = describe_observers(fitted, settings, share_sessions=is_shared)
    if any(fits.estimates(name).duplicated(PERSON).any() for name in pooled):
        text += " Sessions of different designs were fitted apart."
    if n_left_out := sum(fits.left_out.values()):
        text += f" For want of a predictor, {counted(n_left_out, 'trial')} went unscored."
    for name, n in counts[counts < n_sessions].items():
        text += f" Only {n} of {n_sessions} sessions had responses to which to fit '{name}'."
    return text


def describe_observers(
    observers: Sequence[Observer], settings: FitSettings, *, share_sessions: bool
) -> str:
    """Describe each observer's parameters, and how they are fitted and compared."""
    if not observers:
        return ""
    compared = ""
    if len({observer.fitted_to for observer in observers}) < len(observers):
        compared = (
            " Observers fitted to the same data were compared by random-effects model selection "
            "(Stephan et al., 2009), with a flat prior on their frequencies and -BIC/2 as each "
            "participant's log evidence. A winner needed a protected exceedance probability "
            f"(Rigoux et al., 2014) of {WINNING_EXCEEDANCE}."
        )
    if any(isinstance(each, Varying) for each in observers):
        compared += _FORMULAS
    described = " ".join(_describe(each, share_sessions) for each in observers)
    if not any(map(free_parameters, observers)):
        return f"{described}{compared}"
    unit = "all of a participant's trials" if share_sessions else "each session"
    return (
        f"{described} Each was fitted to {unit} by maximum "
        f"likelihood from at least {counted(settings.n_starts, 'start')}.{compared}"
    )


def _describe(observer: Observer, share_sessions: bool) -> str:
    free, fixed = [], []
    declared, formulas = dict(observer.parameters()), {}
    if isinstance(observer, Varying):
        formulas, held_fixed = (
            dict(observer.formulas),
            {n: p for n, p in declared.items() if not p.free},
        )
        declared = {**observer.plain.parameters(), **held_fixed}
    for name, each in declared.items():
        named = phrase(name, each.description)
        if each.free:
            bounds = f"{span(each.bounds)} {_unit(each)}".strip()
            shared = ", one value for all sessions" if each.shared and not share_sessions else ""
            formula = f", with the formula {formulas[name]}" if name in formulas else ""
            free.append(f"{named} ({bounds}{shared}{formula})")
        else:
            fixed.append(f"{named} ({f'{getattr(observer, name):g} {_unit(each)}'.strip()})")
    options = {
        name: value
        for name, value in observer.options().items()
        if value and isinstance(value, str | int | float)
    }
    if options:
        fixed.append(stated_fields(observer.unwrapped, options))
    estimated = "It had no free parameter."
    if free:
        were = (
            "parameter, with its bounds, was"
            if len(free) == 1
            else "parameters, with their bounds, were"
        )
        estimated = f"Its free {were}: {'; '.join(free)}."
    held = f" Held fixed: {'; '.join(fixed)}." if fixed else ""
    summary = summary_of(observer)
    if not is_of_choices(observer):
        summary += f" Its likelihood is of the {responses_in_words(observer.fitted_to)}."
    return " ".join(f"The observer '{observer.name}': {summary} {estimated}{held}".split())


def _unit(declared: Parameter) -> str:
    """Some units name the scale that a value is on, and cannot follow a number as they stand."""
    if in_brackets := re.fullmatch(
        r".* \((s|ms|Hz|dB|degrees)\)", declared.unit
    ):  # an axis's label
        return in_brackets[1]
    if declared.unit in ("evidence", "reward"):
        return f"units of {declared.unit}"
    unit = declared.unit.replace("1/reward", "per unit of reward").replace("1/s", "per second")
    return f"in {unit}" if unit.startswith("the ") else unit
