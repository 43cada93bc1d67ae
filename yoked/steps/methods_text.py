"""Methods text, from a study's own settings and its actual numbers."""

import dataclasses
import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import distributions
from typing import TYPE_CHECKING, Any

import pandas as pd

from yoked.analysis.behaviour.methods import tests_done as _tests_done
from yoked.analysis.behaviour.scores import PLANNED, named_contrasts
from yoked.analysis.behaviour.statistics import Behaviour
from yoked.analysis.fitting.fits import Fits
from yoked.core.design import example_session, response_window_s
from yoked.core.labels import summary_of
from yoked.core.observer import Observer
from yoked.core.table import is_included, is_scored
from yoked.core.task import Contrast, Task
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.lab.journal import Journal, read_journal
from yoked.lab.quality import summary
from yoked.models.networks.participants import Networks
from yoked.report.wording import counted
from yoked.steps.train import why_no_networks
from yoked.study.cohort import Cohort
from yoked.study.designs import Design, differing_fields, run_by_other_code, stated
from yoked.study.exclusions import ExclusionSettings, unapplied_rules
from yoked.study.folder import Study
from yoked.study.free_text import MARKED_IN_THE_DATA
from yoked.study.observers import study_observers

if TYPE_CHECKING:
    from yoked.eeg.group.result import EegResult

_CITED_PACKAGES = ("yoked", "numpy", "scipy", "pandas", "statsmodels", "numba")


def methods(
    cohort: Cohort,
    *,
    behaviour: Behaviour | None = None,
    fits: Fits | None = None,
    networks: Networks | None = None,
    eeg: "EegResult | None" = None,
) -> dict[str, str]:
    """Return a draft of a paper's methods. Of analyses, it describes only the results given."""
    study = cohort.study
    journals = [read_journal(f.journal) for f in cohort.session_folders if f.journal.exists()]
    sessions = [summary(journal) for journal in journals]
    paragraphs = {
        "Participants": _participants(cohort),
        "Task": _tasks(cohort),
        "Presentation": _presentation(sessions),
        "Exclusions": _exclusions_made(cohort, journals),
        "Tests": _tests_done(cohort.task, behaviour) if behaviour else "",
        "Observers": _observers_fitted(study, fits) if fits else "",
        "Networks": _networks_used(study, networks) if networks else "",
        "EEG": _eeg_analysed(cohort, eeg) if eeg else "",
        "Software": _software(sessions, has_eeg=bool(eeg and eeg.measured)),
    }
    return {heading: text for heading, text in paragraphs.items() if text}


def describe_task(task: Task) -> str:
    """Describe the design as it is set."""
    session = example_session(task)
    trials = list(session.take(session["phase"] == "main").rows())
    durations: dict[str, list[float]] = {}
    is_open_ended = set()
    for trial in trials[:: max(1, len(trials) // 200)]:
        for event in (*task.timeline(trial), *task.feedback(trial, trial["answer"])):
            durations.setdefault(event.name, []).append(1000 * event.duration)
            is_open_ended |= {event.name} if event.ends_on_response else set()
    events = (
        f"{name} ({'up to ' * (name in is_open_ended)}{_span(ms)} ms)"
        for name, ms in durations.items()
    )
    phases = pd.Series(session["phase"]).value_counts(sort=False)
    design = (f"{name} = {value}" for name, value in dataclasses.asdict(task).items())  # type: ignore[call-overload]
    return (
        f"The task was '{task.name}'. {summary_of(task)} The choices were "
        f"{_listed(task.choices)}. The design had {counted(task.n_sessions, 'session')}, the first "
        f"with {_listed(f'{n} {phase}' for phase, n in phases.items())} trials. A trial ran: "
        f"{', '.join(events)}. Responses were accepted for {response_window_s(task):g} s. "
        f"Design values: {'; '.join(design)}."
    )


def describe_exclusions(study: Study) -> str:
    """State the rules for leaving data out."""
    return _exclusions(study.settings.exclusions, [study.settings.session.anticipation_s])


def describe_tests(task: Task) -> str:
    """State the planned test, and the others."""
    return _tests(named_contrasts(task))


def describe_observers(study: Study) -> str:
    """Describe each observer's free parameters, and how they are fitted."""
    return _observers(study, study_observers(study), n_folds=study.settings.fit.n_folds)


def describe_networks(study: Study) -> str:
    """Describe the networks and their training."""
    if why_no_networks(study):
        return ""
    settings, network = study.settings.networks, study.settings.networks.network
    values = (f"{name} = {value}" for name, value in dataclasses.asdict(network).items())
    matched = " Each twin's input noise was fitted to its participant's accuracy."
    return (
        f"We trained {counted(settings.n_networks, 'network')} of the kind '{network.name}' on the "
        f"task. {summary_of(network)} Settings: {'; '.join(values)}."
        f"{matched * settings.match_accuracy}"
    )


def describe_eeg(study: Study) -> str:
    """Describe the EEG analysis as it is set."""
    return _eeg(study, eeg_contrast(study.task), has_clusters=True)


def _tasks(cohort: Cohort) -> str:
    """Describe every design that the analysed sessions had."""
    designs = cohort.designs or [Design(cohort.task, cohort.session_folders)]
    varied, texts = differing_fields(design.task for design in designs), []
    for number, design in enumerate(designs, 1):
        task, sessions = design
        n_imported = 0 if cohort.simulated else sum(not f.journal.exists() for f in sessions)
        if varied:
            had = f"{stated(task, varied)}; {counted(len(sessions), 'session')}"
            texts.append(f"Design {number} of {len(designs)} ({had}).")
        if n_imported == len(sessions):
            texts.append(_imported(task))
            continue
        n_other = len(run_by_other_code(cohort.study, design))
        is_known = n_imported + n_other < len(sessions)
        texts.append(describe_task(task) if is_known else f"The task was '{task.name}'.")
        if n_other:
            texts.append(
                f"{counted(n_other, 'session')} of {len(sessions)} ran with an earlier version of "
                "the task's code, which is not described here. The journals hold each event."
            )
        if n_imported:
            texts.append(
                f"Of {len(sessions)} sessions, {counted(n_imported, 'was', 'were')} imported, and "
                "yoked does not know their stimuli and timing."
            )
    return " ".join(texts)


def _exclusions_made(cohort: Cohort, journals: Sequence[Journal]) -> str:
    rules, present = cohort.study.settings.exclusions, set(cohort.trials["participant"])
    applied: dict[str, Any] = dict.fromkeys(unapplied_rules(cohort.trials, rules))
    applied["participants"] = {who: "" for who in rules.participants if who in present}
    limits = [journal.header["settings"]["anticipation_s"] for journal in journals]
    text = _exclusions(rules.model_copy(update=applied), limits)
    if n_marked := list(cohort.trials.get("excluded", ())).count(MARKED_IN_THE_DATA):
        text += f" The imported data marked {counted(n_marked, 'trial')} as excluded."
    return text


def _exclusions(settings: ExclusionSettings, anticipations_s: Sequence[float]) -> str:
    rules = settings.model_dump(exclude_defaults=True, exclude={"participants"})
    text = "Practice, staircase and unanswered trials were not scored. "
    if anticipations_s:
        limits = Counter(f"{1000 * limit:g} ms" for limit in anticipations_s)
        each = (f"{limit} ({counted(n, 'session')})" for limit, n in limits.items())
        within = " or ".join(each if len(limits) > 1 else limits)
        text += f"In sessions run with yoked, responses within {within} were excluded. "
    listed = "; ".join(f"{name} = {value:g}" for name, value in rules.items())
    text += f"Further rules: {listed}." if rules else "There was no further rule."
    if settings.participants:
        named = counted(len(settings.participants), "participant was", "participants were")
        text += f" {named} left out for individual reasons."
    return text


def _tests(contrasts: Mapping[str, Contrast]) -> str:
    texts = []
    if planned := contrasts.get(PLANNED):
        texts.append(
            f"The planned test was a two-sided t test across participants, at 0.05, of accuracy on "
            f"{planned} trials ({planned.column})."
        )
    if others := [name for name in contrasts if name != PLANNED]:
        texts.append(f"Further contrasts ({'; '.join(others)}) were corrected by Holm's method.")
    return " ".join(texts)


def _observers_fitted(study: Study, fits: Fits) -> str:
    counts, n_sessions = fits.table["model"].value_counts(), len(fits.sessions)
    fitted = [observer for name, observer in fits.observers.items() if name in counts]
    is_held_out = fits.table.get("held_out_log_likelihood", pd.Series()).notna().any()
    text = _observers(study, fitted, n_folds=study.settings.fit.n_folds if is_held_out else 0)
    for name, n in counts[counts < n_sessions].items():
        text += f" Only {n} of {n_sessions} sessions had responses to which to fit '{name}'."
    return text


def _observers(study: Study, observers: Sequence[Observer], *, n_folds: int) -> str:
    if not observers:
        return ""
    settings, compared = study.settings, ""
    if len({observer.fitted_to for observer in observers}) < len(observers):
        folds = f" and by {n_folds}-fold held-out likelihood" if n_folds else ""
        compared = f" Observers fitted to the same data were compared by BIC{folds}."
    return (
        f"{' '.join(map(_observer, observers))} Each was fitted to each session by maximum "
        f"likelihood from at least {counted(settings.fit.n_starts, 'start')}.{compared} Each "
        f"fitted observer then answered its participant's trials "
        f"{counted(settings.compare.n_repeats, 'time')}."
    )


def _networks_used(study: Study, networks: Networks) -> str:
    if networks[0].n_updates:
        return describe_networks(study)
    kind = study.settings.networks.network.name
    return f"{counted(len(networks), 'network')} of the kind '{kind}' took part untrained."


def _eeg_analysed(cohort: Cohort, eeg: "EegResult") -> str:
    recordings = counted(len(eeg.sessions), "recording")
    analysed = f"{len(eeg.measured)} of {recordings} could be analysed."
    if not eeg.measured:
        return analysed
    is_tested = "p" in eeg.tests and eeg.tests["p"].notna().any()
    contrast = eeg.contrast if is_tested else None
    has_clusters = any(each.clusters is not None for each in eeg.maps)
    return f"{analysed} {_eeg(cohort.study, contrast, has_clusters=has_clusters)}"


def _eeg(study: Study, contrast: Contrast | None, *, has_clusters: bool) -> str:
    eeg = study.settings.eeg
    reference = eeg.reference if isinstance(eeg.reference, str) else _listed(eeg.reference)
    eyes = {"none": "not removed", "regression": "removed by regression"}.get(
        eeg.eye_removal,
        f"removed by ICA (up to {eeg.n_components} components; regression on small caps)",
    )
    bands = (
        f"{name} ({_span(hz)} Hz, {_span(window)} s) at {_listed(channels)}"
        for name, hz, window, channels in (
            ("alpha", eeg.alpha_hz, eeg.alpha_s, eeg.alpha_channels),
            ("theta", eeg.theta_hz, eeg.theta_s, eeg.theta_channels),
        )
    )
    test = f" Each band was compared, {contrast}, by a two-sided paired t test." if contrast else ""
    clusters = f" Cluster tests used {eeg.n_permutations:,} permutations." if has_clusters else ""
    return (
        f"Data were filtered at {_span(eeg.filter_hz)} Hz (zero-phase FIR), with the {reference} "
        f"reference. Flat channels and those with a local outlier factor of "
        f"{eeg.outlier_threshold:g} or more were interpolated, and eye artefacts were {eyes}. "
        f"Epochs of {_span(eeg.epoch_s)} s were rejected above {eeg.reject_uv:g} µV peak to peak. "
        f"Power came from Morlet wavelets of {eeg.cycles_per_hz:g} cycles per hertz, in dB against "
        f"a baseline of {_span(eeg.baseline_s)} s pooled over trials: {_listed(bands)}.{test}"
        f"{clusters}"
    )


def _participants(cohort: Cohort) -> str:
    trials, study = cohort.trials, cohort.study
    scored = trials[is_scored(trials)]
    n, n_kept = trials["participant"].nunique(), scored["participant"].nunique()
    counts, sessions = (
        scored.groupby("participant").size(),
        scored.groupby("participant")["session"],
    )
    n_unanswered = int(is_included(trials).sum()) - len(scored)
    opening = f"{counted(n, 'person', 'people')} took part"
    if cohort.simulated:
        sources = _listed(trials["source"].unique())
        opening = f"{counted(n, 'participant was', 'participants were')} simulated ({sources})"
    n_sessions = sessions.nunique()
    text = (
        f"{opening}, and {n_kept} entered the analysis, each with {_span(counts)} scored trials in "
        f"{_span(n_sessions)} session{'s' * int(n_sessions.max() > 1)} ({len(scored):,} trials in "
        f"all; {n_unanswered:,} more went unanswered)."
    )
    if not cohort.simulated and not cohort.pilots and study.pilots:
        text += f" {counted(len(study.pilots), 'pilot is', 'pilots are')} not included."
    if not cohort.simulated and study.n_withdrawn:
        text += f" {study.n_withdrawn} more withdrew, and their data was deleted."
    return text


def _imported(task: Task) -> str:
    return (
        f"Trials were imported, and analysed as the task '{task.name}'. {summary_of(task)} "
        "The stimuli and timing are those of the original experiment, and yoked does not know them."
    )


def _presentation(sessions: Sequence[dict[str, Any]]) -> str:
    if not sessions:
        return ""
    timed = pd.DataFrame([each for each in sessions if each["timing_valid"]])
    if timed.empty:
        rehearsed = counted(len(sessions), "session was", "sessions were")
        return f"{rehearsed} rehearsed without valid screen timing."
    rates = sorted({f"{hz:.2f}" for rates in timed["shown_rates_hz"] for hz in rates})
    return " ".join(
        [
            f"In {counted(len(timed), 'session')}, the screen's refresh rate was measured as "
            f"{_span(timed['refresh_hz'].round(2))} Hz.",
            *([f"Stimuli were updated at {_listed(rates)} Hz."] if rates else []),
            f"Frames were dropped on {timed['n_trials_with_dropped_frames'].sum():,} of "
            f"{timed['n_trials'].sum():,} trials, by the software's time stamps.",
            *_calibration(timed),
        ]
    )


def _calibration(timed: pd.DataFrame) -> Iterator[str]:
    if len(matched := timed["luminance_calibrated"].dropna()):
        yield f"Colours were matched in luminance in {matched.sum()} of {len(matched)} sessions."
    if len(levels := timed["level_db_spl"].dropna()):
        yield f"Sound was played at {_span(levels)} dB SPL in {counted(len(levels), 'session')}."


def _software(sessions: Sequence[dict[str, Any]], *, has_eeg: bool) -> str:
    wanted = (*_CITED_PACKAGES, *(("mne",) if has_eeg else ()))
    used = [f"{name} {each.version}" for name in wanted for each in [*distributions(name=name)][:1]]
    text = f"The analysis used Python {platform.python_version()}, {_listed(used)}."
    ran = sorted({f"{name} {v}" for each in sessions for name, v in each["versions"].items() if v})
    return text + (f" Sessions ran on {_listed(ran)}." if ran else "")


def _observer(observer: Observer) -> str:
    free, fixed = [], []
    for name, each in observer.parameters().items():
        if each.free:
            shared = ", one value for all sessions" * each.shared
            free.append(f"{name} ({f'{_span(each.bounds)} {each.unit}'.strip()}{shared})")
        else:
            fixed.append(f"{name} = {getattr(observer, name):g}")
    held = f"; fixed: {_listed(fixed)}" if fixed else ""
    return f"'{observer.name}': {summary_of(observer)} Free: {_listed(free) or 'none'}{held}."


def _span(values: Iterable[float]) -> str:
    low, high = min(values := list(values)), max(values)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _listed(items: Iterable[object]) -> str:
    *others, last = [*map(str, items)] or [""]
    return f"{', '.join(others)} and {last}" if others else last
