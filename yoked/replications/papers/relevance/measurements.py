"""What the paper measures in each listener."""

from dataclasses import dataclass

import pandas as pd

from yoked.analysis.behaviour.balancing import balanced_curves
from yoked.analysis.behaviour.scores import detection, performance, score_trials
from yoked.analysis.fitting.maximum_likelihood import Fits, fit
from yoked.core.jobs import JobMap
from yoked.models import LearningProbabilistic, Probabilistic, RandomChoice, Signal
from yoked.replications.papers.relevance.listeners import TOWARDS_LOW, Listeners

STRATEGIES = ["probabilistic", "signal", "random-choice"]
_KEY = ["participant", "session"]


@dataclass(frozen=True)
class Measures:
    """Every number that a claim or a figure rests on."""

    sessions: pd.DataFrame
    """A row for each listener and `session_type`."""
    scored: pd.DataFrame
    curves: pd.DataFrame
    """From balanced subsamples, for each listener and `session_type`."""
    fits: Fits

    @property
    def unbiased(self) -> pd.DataFrame:
        """The unbiased session, by listener."""
        return self.sessions[self.sessions["session_type"] == "unbiased"].set_index("participant")

    @property
    def biased(self) -> pd.DataFrame:
        """The biased sessions of those who did all three, with their `best` strategy in them.

        `relevance_metric` and `accuracy` are those of the unbiased session, so that errors of
        one fit cannot make them correlate with the bias.
        """
        is_complete = self.sessions.groupby("participant")["session_type"].transform("size") == 3
        rows = self.sessions[is_complete & (self.sessions["session_type"] != "unbiased")]
        best = rows.groupby("participant")[STRATEGIES].sum().idxmin(axis=1).rename("best")
        baseline = self.unbiased[["relevance_metric", "accuracy"]].join(best)
        return rows.drop(columns=["relevance_metric", "accuracy"]).join(baseline, on="participant")

    @property
    def attentive(self) -> pd.DataFrame:
        """The biased sessions that the analysis of bias takes: those of no random chooser."""
        return self.biased[self.biased["best"] != "random-choice"]


def measure_listeners(listeners: Listeners, *, seed: int, jobs: JobMap) -> Measures:
    """Fit the three strategies to every session, and the learning observer to the biased ones."""
    task, trials = listeners.task, listeners.trials
    scored = score_trials(task, trials)

    def fitted(observers: list, rows: pd.DataFrame) -> Fits:
        return fit(
            task, observers, rows, seed=seed, interval=None, n_folds=0, warn=False, jobs=jobs
        )

    fits = fitted([Probabilistic(), Signal(), RandomChoice()], trials)
    own = fits.table[fits.table["model"] == "probabilistic"].set_index(_KEY)
    types = scored.groupby(_KEY)["session_type"].first()
    parts = [
        types,
        fits.table.pivot(index=_KEY, columns="model", values="bic"),
        own[["sigma_sensory", "p_distractor", "p_low", "relevance_metric", "internalized_bias"]],
        performance(scored, ["session"])["accuracy"],
        # The paper's bias is a session's lean in either direction.
        detection(task, scored, ["session"])["model_free_bias"].abs(),
    ]
    if "n_distractors" in scored:
        by_count = performance(scored, ["session", "n_distractors"])["accuracy"].unstack()
        parts.append(by_count.reindex(columns=[1, 2]).add_prefix("accuracy_"))
    if (types != "unbiased").any():
        biased = trials[trials["session_type"] != "unbiased"]
        learning = fitted([LearningProbabilistic()], biased).table.set_index(_KEY)
        long_term = (learning["p_low"] - 0.5) * types.map(TOWARDS_LOW)
        parts += [learning["previous_weight"], long_term.rename("long_term_shift")]
    optional = ["accuracy_1", "accuracy_2", "previous_weight", "long_term_shift"]
    table = pd.concat(parts, axis=1)
    table = table.reindex(columns=table.columns.union(optional, sort=False))
    sessions = table.groupby(["participant", "session_type"]).mean().reset_index()
    curves = balanced_curves(scored, "mean_log_hz", "high", by=["session_type"], seed=seed)
    return Measures(sessions, scored, curves, fits)
