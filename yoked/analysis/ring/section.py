"""The page on decoding a moving stimulus."""

from pathlib import Path

import numpy as np

from yoked.analysis.ring.result import ADAPTING, CAUSAL, ML, NETWORK, WHOLE_PATH, Decoding
from yoked.report.page import Block, Caution, FigureBlock, Section, TableBlock, write_page
from yoked.report.wording import counted, ranged_rows
from yoked.stimuli.hill import wrapped
from yoked.support.tsv import write_tsv

_HEADINGS = {
    "decoder": "Decoder",
    "error_deg": "RMS error",
    "second_half_deg": "Second half of the steps",
    "bound_deg": "Cramer-Rao bound",
}
_DECODERS = (
    "The population vector and ML (maximum likelihood) read each step alone. The network is a "
    "double ring that is told the speed, and the static ring is the same network told nothing. The "
    "adapting network lets its input fade as evidence builds up. ML+v finds the likeliest path at "
    "the known speed: from the steps so far (causal), which is the fair match for a network, or "
    "from the whole trial."
)


def section(decoding: Decoding) -> Section:
    """Describe one decoding."""
    errors, known = decoding.errors, decoding.positions is not None
    caption = (
        "Top: the first trial's input, and the network's rates. Bottom left: the positions decoded "
        "in that trial. Bottom right: "
        + "each decoder's error over all trials and steps, with its 95% interval (black), and "
        * known
        + "the Cramer-Rao bounds (triangles), which hold for white Gaussian noise."
    )
    shown = errors.filter(_HEADINGS).round(2)
    if known:
        shown["error_deg"] = ranged_rows(errors[["error_deg", "low", "high"]], decimals=2)
    blocks: list[Block] = [
        _DECODERS,
        FigureBlock("decoding", decoding.plot(), caption, errors),
        TableBlock(
            shown.rename(columns=_HEADINGS), "Errors in degrees, with 95% intervals over trials."
        ),
    ]
    if not known:
        return Section("Decoding", blocks, ["No true positions were given, so no error is known."])
    error = errors.set_index("decoder")["error_deg"]
    finding = (
        f"The network's RMS error is {error[NETWORK]:.2f} degrees and the adapting network's "
        f"{error[ADAPTING]:.2f}, against {error[ML]:.2f} for ML and {error[CAUSAL]:.2f} for causal "
        "ML+v."
    )
    return Section("Decoding", blocks, [finding])


def caution(decoding: Decoding) -> str:
    """Say so if single steps stray from the path at the given speed by far more than noise does."""
    strays = wrapped(decoding.estimates[ML] - decoding.estimates[WHOLE_PATH])
    typical, expected = np.median(np.abs(strays)), decoding.bounds[ML][0]
    if typical <= max(2 * expected, 1.0):
        return ""
    return (
        f"Single steps typically lie {typical:.0f} degrees from the best path at the given speed, "
        f"where noise explains about {expected:.0f}. Either the speed is wrong (it is in degrees a "
        "step, positive towards higher positions), or the activity is not one clear hill."
    )


def write_decoding(decoding: Decoding, out: Path, *, source: str) -> Path:
    """Write the positions, the errors and a report, and return the report's path."""
    (out / "report.html").unlink(missing_ok=True)  # never beside another run's tables
    write_tsv(decoding.table.round(4), out / "positions.tsv")
    write_tsv(decoding.errors, out / "errors.tsv")
    (n_trials, n_steps), hill = decoding.estimates[ML].shape, decoding.hill
    page = section(decoding)
    if text := caution(decoding):
        page = Section(page.title, [Caution(text), *page.blocks], [text, *page.findings])
    return write_page(
        out / "report.html",
        title="Decoding a moving stimulus",
        provenance=f"The activity in {source}: {counted(n_trials, 'trial')} of "
        f"{counted(n_steps, 'step')}. Its hill is {hill.width_deg:.1f} degrees wide (SD) and "
        f"{hill.height:.3g} high, on a baseline of {hill.baseline:.3g}, with noise of SD "
        f"{hill.noise_sd:.3g}. The rings are simulated.",
        simulated=False,
        sections=[page],
        figures=out / "figures",
    )
