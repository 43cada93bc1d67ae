"""Single-trial power regressed on what each person's fitted observers believed."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.eeg.group.statistics import latent_slope
from yoked.eeg.settings import DEFAULTS
from yoked.stats.group_tests import holm, paired_test


def latent_slopes(
    task: Task, trials: pd.DataFrame, fits: TwinSource, bands: Iterable[str] = tuple(DEFAULTS.bands)
) -> pd.DataFrame:
    """Return each participant's slope, in dB for each SD, by model, latent quantity and band.

    `trials` holds whole sessions, since observers learn from every trial, joined to their power.
    The unique slope is on what the other observers' quantities of that name do not share.
    """
    bands = [band for band in bands if f"{band}_db" in trials]
    rows = []
    for participant, own in trials.groupby("participant"):
        every = task.as_trials(own)
        latents: dict[tuple[str, str], np.ndarray] = {}
        for places in every.session_rows():
            session = every.take(places)
            for model, _ in fits.twins(task, session):
                found = model.latents(session) if isinstance(model, Observer) else {}
                for name, values in found.items():
                    column = latents.setdefault((model.name, name), np.full(len(own), np.nan))
                    column[places] = values
        for (model_name, name), values in latents.items():
            rivals = [
                theirs
                for (other, their_name), theirs in latents.items()
                if their_name == name and other != model_name and pd.Series(theirs).std() > 1e-9
            ]
            for band in bands:
                slope = partial(
                    latent_slope,
                    every[f"{band}_db"],
                    values,
                    baseline_db=every[f"{band}_baseline_db"],
                    sessions=every["session"],
                    answers=every.answer_index if "answer" in every else None,
                )
                unique = slope(rivals=rivals) if rivals else np.nan
                rows.append((participant, model_name, name, band, slope(), unique))
    columns = ["participant", "model", "latent", "band", "slope_db_per_sd", "unique_db_per_sd"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="slope_db_per_sd")


def slope_tests(slopes: pd.DataFrame) -> pd.DataFrame:
    """Test slopes across participants, with Holm's correction over all of each kind."""
    if slopes.empty:
        return pd.DataFrame()
    unique = _tests(slopes, "unique_db_per_sd").add_prefix("unique_")
    return _tests(slopes, "slope_db_per_sd").join(unique).reset_index()


def _tests(slopes: pd.DataFrame, column: str) -> pd.DataFrame:
    groups = slopes.groupby(["model", "latent", "band"], sort=False)[column]
    table = pd.DataFrame([paired_test(each) for _, each in groups], index=groups.size().index)
    return table.rename(columns={"n": "n_participants"}).assign(p_holm=holm(table["p"]))
