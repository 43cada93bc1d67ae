"""The report's sections on networks: their training, their circuit and their field potential."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yoked.analysis.dissection.circuit import KINDS
from yoked.analysis.networks.circuit import study_circuit
from yoked.analysis.networks.field_potential import band_effects, eeg_windows, study_field_power
from yoked.analysis.networks.figures import (
    STAGES,
    circuit_figure,
    field_figure,
    training_figure,
)
from yoked.core.trials import Trials
from yoked.eeg.alignment.timing import eeg_contrast
from yoked.models.networks.participants import Networks, TrainedNetwork
from yoked.report.page import Block, Caution, Section, TableBlock
from yoked.report.wording import counted
from yoked.stats.intervals import mean_interval
from yoked.study.cohort import Cohort
from yoked.support.tsv import write_tsv

if TYPE_CHECKING:
    from yoked.eeg.group.result import EegResult

_EXPECTATION = {
    "tracked": "A running average of the earlier answers is an input, so they form expectations.",
    "learning": "They go on learning after every trial, so they form expectations.",
    "none": "Nothing carries over from one trial to the next, so they form no expectations.",
}
_ENTROPY = (
    "Their response times are a stand-in that grows with the entropy of their output. Its scale is "
    "arbitrary, so compare the order of the conditions and not the seconds."
)
_EXPLORATORY = (
    "This is exploratory, and no evidence about the brain. The field potential is the summed size "
    "of the synaptic currents onto excitatory units. The networks were not trained to oscillate, "
    "their trials are shortened, and outside a trial they idle with their weights frozen, so power "
    "in a band mostly reflects the broadband response to the stimulus."
)


def sections(
    cohort: Cohort, networks: Networks | None, eeg: "EegResult | None" = None
) -> list[Section]:
    """Analyse a cohort's networks, write their tables, and return the report's sections."""
    if networks is None or not networks[0].n_updates:
        return []
    sessions = _sessions(cohort)
    if not isinstance(networks[0], TrainedNetwork):  # the rest is about one pool of units
        return [_training(cohort, networks, sessions)]
    return [
        _training(cohort, networks, sessions),
        *([] if networks[0].dynamics.excitatory is None else [_circuit(cohort, networks)]),
        *_field_potential(cohort, networks, sessions, eeg),
    ]


def _sessions(cohort: Cohort) -> list[Trials]:
    every = Trials.from_table(cohort.trials, cohort.task.choices).sessions()
    return [session for session in every if session.scored.any()]


def _training(cohort: Cohort, networks: Networks, sessions: list[Trials]) -> Section:
    first, fits = networks[0], pd.DataFrame()
    if isinstance(first, TrainedNetwork):
        size = f"{first.network.n_units} units, with steps of {1000 * first.network.dt:g} ms"
        remark = _EXPECTATION[first.network.expectation]
    else:
        size = f"{first.n_weights:,} weights"
        remark = f"{_EXPECTATION['none']} {_ENTROPY}"
    blocks: list[Block] = [
        f"The study has {counted(len(networks), 'simulated network')} of {size}, trained on the "
        f"task and on nobody's answers. {remark}"
    ]
    if networks.caution:
        blocks.append(Caution(networks.caution))
    if networks.match_accuracy and sessions:
        fits = pd.concat(
            [networks.noise_fits(part.task, _sessions(part)) for part in cohort.by_design()],
            ignore_index=True,
        )
        write_tsv(fits, cohort.results / "networks" / "twins.tsv")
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


def _circuit(cohort: Cohort, networks: Networks) -> Section:
    table = study_circuit(cohort, networks)
    write_tsv(table, cohort.results / "networks" / "circuit.tsv")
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


def _field_potential(
    cohort: Cohort, networks: Networks, sessions: list[Trials], eeg: "EegResult | None"
) -> Iterator[Section]:
    title, contrast = "Network field potential (exploratory)", eeg_contrast(cohort.task)
    settings, dt = cohort.study.settings.eeg, networks[0].network.dt
    if contrast is None:
        return
    if max(band.hz[1] for band in settings.bands.values()) >= 0.5 / dt:
        yield Section(title, [f"Steps of {dt:g} s are too coarse for the bands. Lower dt."])
        return
    power = study_field_power(cohort, networks, sessions, contrast)
    if power is None or (twins := band_effects(power.windows, contrast)).empty:
        return
    write_tsv(power.windows, cohort.results / "networks" / "field_potential.tsv")
    people = band_effects(eeg_windows(eeg, contrast), contrast)
    effects = pd.concat([people, twins] if len(people) else [twins]).astype({"source": str})
    sentences = []
    for band, rows in twins.groupby("band"):
        each = rows.groupby("source")["difference_db"].mean()
        sentence = f"{str(band).capitalize()}, {contrast}: {each.mean():+.2f} dB in the networks"
        if len(each) > 1:
            sentence += f" (from {each.min():+.2f} to {each.max():+.2f} across {len(each)})"
        if len(measured := people.loc[people["band"] == band, "difference_db"]):
            which = "simulated EEG" if cohort.simulated else "EEG"
            sentence += f", and {mean_interval(measured).mean:+.2f} dB in the {which}"
        sentences.append(f"{sentence}.")
    figure = field_figure(power.courses, effects, contrast, settings)
    yield Section(title, [Caution(_EXPLORATORY), " ".join(sentences), figure])
