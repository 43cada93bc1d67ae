"""Fitting each person's twins, scoring them on held-out responses, and keeping the results."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.folds import session_folds
from yoked.core.jobs import JobMap, Record
from yoked.core.model import Twin
from yoked.core.task import Task
from yoked.core.trials import NO_CHOICE, Trials
from yoked.models.networks.responses import CONFIDENCE, first_response, rates_confidence, taught
from yoked.models.networks.twins.confidence import Criteria
from yoked.models.networks.twins.probe import FAR, Array, Probe, probe
from yoked.models.networks.twins.report_fits import fit_first_report, fit_later_reports
from yoked.models.networks.twins.reports import Scatter
from yoked.models.networks.twins.twin import (
    Network,
    NetworkTwin,
    ReportTwin,
    UnfittedTwin,
    choice_probabilities,
    draw_leads,
)

FEWEST_TRIALS = 20
TOO_FEW = f"fewer than {FEWEST_TRIALS} scored trials"
DEAF = "the network cannot tell apart the stimuli that the participant can"


@dataclass(frozen=True, repr=False)
class TwinFits:
    """Each session's network twins. Like observers' fits, it can be given to `replay`."""

    table: pd.DataFrame
    """A row for each session and network. Sessions that were fitted together repeat its values."""
    by_session: dict[tuple[str, int], list[Twin]]

    def twins(self, task: Task, session: Trials) -> Iterable[Twin]:
        """Return the twins that were made for this participant's session."""
        return self.by_session.get((session.key.participant, session.key.session), [])

    @classmethod
    def joined(cls, parts: Sequence["TwinFits"]) -> "TwinFits":
        """Put together the fits of different sessions."""
        table = pd.concat([part.table for part in parts], ignore_index=True)
        return cls(table, {key: own for part in parts for key, own in part.by_session.items()})

    @property
    def scores(self) -> pd.DataFrame | None:
        """Each person's held-out log-likelihood, averaged over their twins; None with no folds."""
        names = ["n_trials", "held_out_log_likelihood"]
        scored = self.table.reindex(columns=["participant", "model", "session", *names]).dropna()
        sessions = scored.groupby(["participant", "model", "session"]).mean()
        people = sessions.groupby(["participant", "model"]).sum().reset_index()
        return people.astype({"n_trials": int}) if len(people) else None


def fit_twins(
    task: Task,
    networks: Sequence[Network],
    sessions: Sequence[Trials],
    *,
    jobs: JobMap,
    n_twins: int | None = None,
    n_folds: int = 0,
    seed: int = 0,
    share_sessions: bool | None = None,
) -> TwinFits:
    """Fit `n_twins` of the networks, or all, to each person. `seed` is that of the folds.

    By default a person's sessions share their parameters, unless the task's `sessions_differ`.
    """
    if share_sessions is None:
        share_sessions = not task.sessions_differ
    groups: dict[tuple[Any, ...], list[Trials]] = {}
    for session in sessions:
        who = session.key
        together = (who.participant,) if share_sessions else (who.participant, who.session)
        groups.setdefault(together, []).append(_without_timing(task, session))
    items = [
        (task, network, own, n_folds, seed)
        for (participant, *_), own in groups.items()
        for network in networks_of(participant, networks, n_twins)
    ]
    records = jobs(_fit, items, label="Fitting networks to people")
    rows, by_session = [], {}  # type: ignore[var-annotated]
    for (_, network, own, *_), record in zip(items, records, strict=True):
        twins = _twins(task, network, record)
        for session, measures in zip(own, record["sessions"], strict=True):
            _, _, participant, number = session.key
            by_session.setdefault((participant, number), []).extend(twins)
            named = {"participant": participant, "session": number, "model": network.name}
            named |= {"network": network.number, "matched": not record["problem"]}
            rows.append(named | record["parameters"] | measures | {"problem": record["problem"]})
    return TwinFits(pd.DataFrame(rows), by_session)


def unfitted_twins(task: Task, networks: Sequence[Network]) -> list[Twin]:
    """Return the networks as they were trained, but with no expectations if the task has none."""
    gain = 0 if task.prior is None else 1
    return [Twin(UnfittedTwin(each.with_prior(gain)), each.number) for each in networks]


def networks_of(participant: str, networks: Sequence[Network], n: int | None) -> list[Network]:
    """Return a person's networks. Numbered IDs take them in turn, whoever else takes part."""
    first, n = sum(participant.encode()), min(n or len(networks), len(networks))
    return [networks[i] for i in sorted((first + step) % len(networks) for step in range(n))]


def _twins(task: Task, network: Network, record: Record) -> list[Twin]:
    if record["problem"]:
        return unfitted_twins(task, [network]) if record["problem"] == TOO_FEW else []
    values = record["parameters"]
    fitted = network.with_noise(values["input_noise"])
    fitted = fitted.with_prior(values.get("prior_gain", 0.0), values.get("prior_rate"))
    scatters = {
        name: Scatter(values[f"{name}_noise"], values[f"{name}_p_lapse"])
        for name in taught(task)
        if f"{name}_noise" in values
    }
    if not task.choices:
        scatters = {first_response(task)[0]: Scatter(values["noise"], values["p_lapse"])} | scatters
        return [Twin(ReportTwin(fitted, scatters), network.number)]
    criteria = Criteria(**record["criteria"]) if "criteria" in record else None
    bias = (0.0, *(values[f"bias_{choice}"] for choice in task.choices[1:]))
    twin = NetworkTwin(fitted, values["noise"], bias, values["p_lapse"], scatters, criteria)
    return [Twin(twin, network.number)]


def _without_timing(task: Task, session: Trials) -> Trials:
    """Leave out what a replay leaves out, so that it and a report share one cached fit."""
    names = sorted(session.columns.keys() - {"onset_s", "dropped_frames"})
    return Trials({name: session[name] for name in names}, task.choices, task.responses)


def _fit(item: tuple[Task, Network, list[Trials], int, int]) -> Record:
    task, network, sessions, n_folds, seed = item
    first, _ = first_response(task)
    counts = [int(session.scored.sum()) if first in session else 0 for session in sessions]
    measures: list[dict[str, Any]] = [{"n_trials": count} for count in counts]
    if sum(counts) < FEWEST_TRIALS:
        return {"parameters": {}, "sessions": measures, "problem": TOO_FEW}
    input_noise = _noise_that_was_shown(task, network, sessions[0])
    network, folds = network.with_noise(input_noise), None
    if n_folds:
        folds = np.concatenate([session_folds(s, n_folds, seed)[s.scored] for s in sessions])
    ends = np.cumsum(counts)
    parts = list(map(np.arange, ends - counts, ends))
    fit = _fit_choices if task.choices else fit_first_report
    record = fit(task, network, sessions, parts, folds)
    later = fit_later_reports(task, network, sessions, FEWEST_TRIALS)
    record["parameters"] = {"input_noise": input_noise} | record["parameters"] | later
    record["sessions"] = [a | b for a, b in zip(measures, record["sessions"], strict=True)]
    record["problem"] = DEAF if record.pop("is_deaf") else ""
    return record


def _fit_choices(
    task: Task,
    network: Network,
    sessions: Sequence[Trials],
    parts: Sequence[NDArray[np.intp]],
    folds: NDArray[np.intp] | None,
) -> Record:
    """Fit the scored trials, of which `parts` has each session's rows."""
    from yoked.models.networks.twins.likelihood import best_parameters

    probed = probe(task, network, sessions)
    choices = np.concatenate([session.choice_index[session.scored] for session in sessions])
    best = best_parameters(probed, choices, np.ones(len(choices), bool))
    if probed.is_outrun(best.prior_gain, best.prior_rate):
        probed = probe(task, probed.network, sessions, FAR)
        best = best_parameters(probed, choices, np.ones(len(choices), bool))
    evidence, *_ = probed.estimate(best.prior_gain, best.prior_rate)
    p = choice_probabilities(evidence.T, best.noise, best.bias, best.p_lapse)
    answers = np.concatenate([_answers(session)[session.scored] for session in sessions])
    held_out = None if folds is None else _held_out(probed, choices, folds)
    measures: list[dict[str, float]] = [{} for _ in parts]
    for own, rows in zip(measures, parts, strict=True):
        if len(known := rows[answers[rows] != NO_CHOICE]):
            own["person_accuracy"] = float(np.mean(choices[known] == answers[known]))
            own["twin_accuracy"] = float(p[known, answers[known]].mean())
        if held_out is not None:
            own["held_out_log_likelihood"] = float(held_out[rows].sum())
    parameters = {"noise": best.noise}
    parameters |= {name: getattr(best, name) for name in probed.names}
    parameters |= {f"bias_{c}": b for c, b in zip(task.choices[1:], best.bias[1:], strict=True)}
    parameters["p_lapse"] = best.p_lapse
    record: Record = {"parameters": parameters, "sessions": measures}
    if rates_confidence(task) and len(ratings := _ratings(sessions)):
        leads = draw_leads(evidence.T, best.noise, best.bias, best.p_lapse)
        record["criteria"] = Criteria.matching(ratings, leads)._asdict()
        parameters["n_ratings"] = len(ratings)
    return record | {"is_deaf": _is_deaf(p, choices, answers)}


def _ratings(sessions: Sequence[Trials]) -> Array:
    given = np.concatenate([[], *(s[CONFIDENCE][s.scored] for s in sessions if CONFIDENCE in s)])
    return given[~np.isnan(given)]


def _held_out(probed: Probe, choices: NDArray[np.intp], folds: NDArray[np.intp]) -> Array:
    """Return each choice's log-likelihood under the twin that was fitted to the other folds."""
    from yoked.models.networks.twins.likelihood import best_parameters

    fits = [best_parameters(probed, choices, folds != fold) for fold in range(folds.max() + 1)]
    gains, rates = np.array([(fit.prior_gain, fit.prior_rate) for fit in fits]).T
    evidence, logs = probed.exact(gains, rates, folds).T, np.empty(len(choices))
    for fold, fit in enumerate(fits):
        own = folds == fold
        p = choice_probabilities(evidence[own], fit.noise, fit.bias, fit.p_lapse)
        logs[own] = np.log(p[np.arange(len(p)), choices[own]])
    return logs


def _answers(session: Trials) -> NDArray[np.intp]:
    return session.answer_index if "answer" in session else np.full(len(session), NO_CHOICE)


def _noise_that_was_shown(task: Task, network: Network, session: Trials) -> float:
    """Return 1 if the task's noise is part of a known stimulus, and 0 if it is the senses' own."""
    rows = np.tile(np.arange(len(session))[-10:], 2)
    noisy, trials = network.with_noise(1), session.unanswered().take(rows)
    name, _ = first_response(task)
    run = noisy.evidence(task, trials) if task.choices else noisy.report_outputs(task, trials)[name]
    first, second = np.split(run, 2)
    return float(np.allclose(first, second, rtol=0, atol=1e-5))


def _is_deaf(p: Array, choices: NDArray[np.intp], answers: NDArray[np.intp]) -> bool:
    """Say whether a twin has under half of a clear lead that its person has over guessing."""
    kinds = [answers == each for each in np.unique(answers[answers != NO_CHOICE])]
    if len(kinds) < 2:
        return False
    person = np.mean([np.mean(choices[kind] == answers[kind]) for kind in kinds])
    twin = np.mean([p[kind, answers[kind]].mean() for kind in kinds])
    chance, error = 1 / len(kinds), math.sqrt(sum(0.25 / kind.sum() for kind in kinds)) / len(kinds)
    return bool(person - twin > max(3 * error, (person - chance) / 2))
