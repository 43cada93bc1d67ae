"""Single-trial power regressed on what each person's fitted observers believed."""

import numpy as np
import pandas as pd

from yoked.core.model import TwinSource
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.eeg.group.statistics import latent_slope
from yoked.eeg.settings import BANDS
from yoked.stats.group_tests import holm, paired_test


def latent_slopes(task: Task, trials: pd.DataFrame, fits: TwinSource) -> pd.DataFrame:
    """Return each participant's slope, in dB for each SD, by model, latent quantity and band.

    `trials` holds whole sessions, since observers learn from every trial, joined to their power.
    """
    bands = [band for band in BANDS if f"{band}_db" in trials]
    rows = []
    for participant, own in trials.groupby("participant"):
        every = Trials.from_table(own, task.choices)
        latents: dict[tuple[str, str], np.ndarray] = {}
        for places in every.session_rows():
            session = every.take(places)
            for model, _ in fits.twins(task, session):
                found = model.latents(session) if isinstance(model, Observer) else {}
                for name, values in found.items():
                    column = latents.setdefault((model.name, name), np.full(len(own), np.nan))
                    column[places] = values
        for (model_name, name), values in latents.items():
            for band in bands:
                slope = latent_slope(
                    every[f"{band}_db"],
                    values,
                    baseline_db=every[f"{band}_baseline_db"],
                    sessions=every["session"],
                )
                rows.append((participant, model_name, name, band, slope))
    columns = ["participant", "model", "latent", "band", "slope_db_per_sd"]
    return pd.DataFrame(rows, columns=columns).dropna()


def slope_tests(slopes: pd.DataFrame) -> pd.DataFrame:
    """Test each slope across participants, with Holm's correction over all of them."""
    key = ["model", "latent", "band"]
    rows = [
        dict(zip(key, names, strict=True)) | paired_test(group["slope_db_per_sd"])._asdict()
        for names, group in slopes.groupby(key, sort=False)
    ]
    table = pd.DataFrame(rows).rename(columns={"n": "n_participants"})
    return table.assign(p_holm=holm(table["p"])) if rows else table
