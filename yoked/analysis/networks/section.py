"""The report's sections on networks: their training, their circuit and their field potential."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.dissection.circuit import KINDS
from yoked.analysis.networks.field_potential import FieldPower, band_effects, eeg_windows
from yoked.analysis.networks.figures import (
    MEASURES,
    STAGES,
    circuit_figure,
    field_figure,
    training_figure,
)
from yoked.eeg.settings import EegSettings
from yoked.models.networks.participants import Networks
from yoked.models.networks.twins.fits import TOO_FEW
from yoked.report.page import Block, Caution, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted
from yoked.stats.intervals import mean_interval

_MOST_NAMED = 5
_CONFIDENCE = (
    "A twin's confidence is the lead of its own choice, with criteria set so that it gives each "
    "rating as often as its participant did."
)
_REPORTS = (
    "was drawn round the network's last outputs, averaged over any random draws of its inputs, by "
    "a Gaussian of the distance from the outputs that stand for each value, or else guessed"
)
_EXPLORATORY = (
    "This is exploratory, and no evidence about the brain. The field potential is the summed size "
    "of the synaptic currents onto excitatory units. The networks were not trained to oscillate, "
    "their trials are shortened, and outside a trial they idle with their weights frozen, so power "
    "in a band mostly reflects the broadband response to the stimulus."
)


def training_section(networks: Networks, fits: pd.DataFrame) -> Section:
    """Show how the networks learned, and what was fitted to their twins, if anything was."""
    blocks: list[Block] = [
        f"The study has {counted(len(networks), 'simulated network')} of {networks[0].size_note}, "
        f"trained on the task and on nobody's answers. {networks[0].behaviour_note}"
    ]
    measure = networks[0].measure
    factor, name, unit = MEASURES[measure]
    findings = list(_unfitted(networks[0].name, fits))
    if networks.caution:
        failure, _, advice = networks.caution.partition(". ")
        findings.append(Finding(f"{failure}.", advice, Priority.NOTICE))
    if len(fits := fits[fits["matched"]] if len(fits) else fits):
        blocks.append(
            f"Each twin's {_fitted(fits)} were fitted to its participant's {_responses(fits)}, and "
            f"its weights were left as trained. So agreement in {name}, and in whatever else these "
            "can take up, is built in. Response times were not fitted."
        )
        if _responses(fits) == "reports":
            blocks.append(
                "A twin's noise is added to its network's own errors, which are not the "
                "participant's. So it errs somewhat more than they do, and that lowers its score."
            )
        if "n_ratings" in fits:
            blocks.append(
                f"{_CONFIDENCE} How it differs between right and wrong choices is not fitted."
            )
    table = networks.table.drop(columns="model")
    table[measure] *= factor
    table.columns = [
        "Network",
        "Updates",
        "Met the stop rule",
        "Loss",
        f"{name.capitalize()}{unit}",
    ]
    if networks[0].stop_accuracy is None and not networks.caution:  # it only trains for so long
        table = table.drop(columns="Met the stop rule")
    caption = f"How training ended. Loss and {name} are over the last 100 updates."
    blocks += [training_figure(networks, fits), TableBlock(table, caption)]
    return Section("Networks", blocks, findings)


def twin_methods(fits: pd.DataFrame) -> str:
    """Describe how the twins in this table were fitted; empty if none was."""
    if fits.empty or not fits["matched"].any():
        return ""
    n_each = fits.groupby("participant")["network"].nunique().max()
    text = (
        f"Each participant had {counted(n_each, 'twin')} of the kind '{fits['model'].iloc[0]}', "
        "with the weights left as trained. The network faced the stimuli with no noise of its own, "
    )
    if _responses(fits) == "choices":
        text += (
            "and its evidence for each choice was averaged over the response window. "
            "The twin chose by a softmax of that evidence and a bias, or lapsed and guessed. "
        )
    else:
        text += f"and the twin's report {_REPORTS}. "
    text += (
        f"Its {_fitted(fits)} were fitted by maximising the likelihood of the participant's "
        f"{_responses(fits)}, under weak priors. Response times were not fitted."
    )
    if any(str(name).endswith("_p_lapse") for name in fits):
        text += f" Each later response with a target {_REPORTS}, with noise and lapses of its own."
    if "n_ratings" in fits:
        text += f" {_CONFIDENCE}"
    if "prior_rate" in fits:
        text += (
            " During the search, evidence was interpolated between runs with an even prior and "
            "with each choice favoured. For scores and replays, the network itself was run."
        )
    return text if "prior_gain" in fits else f"{text} The twins formed no expectations."


def _responses(fits: pd.DataFrame) -> str:
    return "choices" if any(str(name).startswith("bias_") for name in fits) else "reports"


def _fitted(fits: pd.DataFrame) -> str:
    if _responses(fits) == "reports":
        return "noise and lapses"
    priors = [name.replace("_", " ") for name in ("prior_gain", "prior_rate") if name in fits]
    return f"{', '.join(['noise', *priors, 'bias'])} and lapses"


def _unfitted(name: str, fits: pd.DataFrame) -> Iterator[Finding]:
    if fits.empty:
        return
    for problem, rows in fits[~fits["matched"]].groupby("problem"):
        who, n_all = sorted(set(rows["participant"])), fits["participant"].nunique()
        named = ", ".join(who[:_MOST_NAMED])
        if len(who) > _MOST_NAMED:
            named += " and others"
        outcome = "take part as trained" if problem == TOO_FEW else "are left out of the comparison"
        yield Finding(
            f"A '{name}' twin could not be fitted to {len(who)} of {counted(n_all, 'participant')} "
            f"({named}): {problem}.",
            f"These twins {outcome}. The table twins.tsv lists them.",
            Priority.NOTICE,
        )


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
    finding = Finding(
        f"In the networks, with units clustered by the answer they prefer, {' and '.join(sizes)}.",
        "This describes these few networks, with no test, and is no evidence about the brain.",
        Priority.DETAIL,
    )
    return Section("Network circuit", [circuit_figure(indices)], [finding])


def field_section(
    power: FieldPower, eeg: pd.DataFrame | None, settings: EegSettings, *, eeg_name: str
) -> Section:
    """Set the twins' band power beside that in `eeg`, the EEG's table of participants."""
    title = "Network field potential (exploratory)"
    contrast = power.contrast
    twins = band_effects(power.windows, contrast)
    people = band_effects(eeg_windows(eeg, contrast, list(settings.mapped_bands)), contrast)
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
