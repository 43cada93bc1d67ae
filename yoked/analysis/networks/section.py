"""The report's sections on networks: their training, their circuit and their field potential."""

import numpy as np
import pandas as pd

from yoked.analysis.dissection.circuit import KINDS
from yoked.analysis.networks.field_potential import FieldPower, band_effects, eeg_windows
from yoked.analysis.networks.figures import STAGES, circuit_figure, field_figure, training_figure
from yoked.eeg.settings import EegSettings
from yoked.models.networks.participants import Networks
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import counted
from yoked.stats.intervals import mean_interval

_EXPLORATORY = (
    "This is exploratory, and no evidence about the brain. The field potential is the summed size "
    "of the synaptic currents onto excitatory units. The networks were not trained to oscillate, "
    "their trials are shortened, and outside a trial they idle with their weights frozen, so power "
    "in a band mostly reflects the broadband response to the stimulus."
)


def training_section(networks: Networks, fits: pd.DataFrame) -> Section:
    """Show how the networks learned, and the noise that was fitted to their twins, if any was."""
    blocks: list[Block] = [
        f"The study has {counted(len(networks), 'simulated network')} of {networks[0].size_note}, "
        f"trained on the task and on nobody's answers. {networks[0].behaviour_note}"
    ]
    if networks.caution:
        blocks.append(Caution(networks.caution))
    if len(fits):
        blocks.append(
            "Each twin's input noise is fitted to its participant's overall accuracy in that "
            "session, so that much agreement is built in. Nothing else is fitted."
        )
        if n_unmatched := (~fits["matched"]).sum():
            blocks.append(
                Caution(
                    f"{n_unmatched} of {len(fits)} twins could not be matched: the participant was "
                    "more accurate than the network with no input noise, less accurate than it is "
                    "when guessing, or has too few trials with a known answer. "
                    "See networks/twins.tsv."
                )
            )
        fits = fits.dropna()
    table = networks.table.drop(columns="model").assign(accuracy=lambda t: 100 * t["accuracy"])
    table.columns = ["Network", "Updates", "Met the stop rule", "Loss", "Accuracy (%)"]
    caption = "How training ended. Loss and accuracy are over the last 100 updates."
    blocks += [training_figure(networks, fits), TableBlock(table, caption)]
    return Section("Networks", blocks, [networks.caution] if networks.caution else [])


def circuit_section(table: pd.DataFrame) -> Section:
    """Compare the weights within clusters with those across, from `circuit_table`."""
    indices = table.groupby(["kind", "stage", "network"], as_index=False)["index"].mean()
    totals = table.dropna().groupby(["kind", "stage"])[["within", "across"]].sum()
    means = (totals["within"] / totals["across"]).reindex(
        pd.MultiIndex.from_product([KINDS, STAGES])
    )
    sizes = [
        f"{kind} is {means[kind, 'trained']:.2f} times as strong within a cluster as across "
        f"({means[kind, 'untrained']:.2f} before training)"
        for kind in KINDS
        if np.isfinite(means[kind]).all()
    ]
    if not sizes:
        return Section("Network circuit", ["The units did not fall into two or more clusters."])
    finding = (
        f"In the networks, with units clustered by the answer they prefer, {' and '.join(sizes)}."
    )
    return Section("Network circuit", [circuit_figure(indices)], [finding])


def field_section(
    power: FieldPower | str, eeg: pd.DataFrame | None, settings: EegSettings, *, eeg_name: str
) -> Section:
    """Set the twins' band power beside that in `eeg`, the EEG's table of participants."""
    title = "Network field potential (exploratory)"
    if isinstance(power, str):
        return Section(title, [power])
    contrast = power.contrast
    twins = band_effects(power.windows, contrast)
    people = band_effects(eeg_windows(eeg, contrast), contrast)
    effects = pd.concat([people, twins] if len(people) else [twins]).astype({"source": str})
    sentences = []
    for band, rows in twins.groupby("band"):
        each = rows.groupby("source")["difference_db"].mean()
        sentence = f"{str(band).capitalize()}, {contrast}: {each.mean():+.2f} dB in the networks"
        if len(each) > 1:
            sentence += f" (from {each.min():+.2f} to {each.max():+.2f} across {len(each)})"
        if len(measured := people.loc[people["band"] == band, "difference_db"]):
            sentence += f", and {mean_interval(measured).mean:+.2f} dB in the {eeg_name}"
        sentences.append(f"{sentence}.")
    figure = field_figure(power.courses, effects, contrast, settings)
    return Section(title, [Caution(_EXPLORATORY), " ".join(sentences), figure])
