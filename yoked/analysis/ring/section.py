"""The page on decoding a moving stimulus."""

from yoked.analysis.ring.result import ADAPTING, CAUSAL, ML, NETWORK, Decoding
from yoked.report.page import Block, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.wording import counted, ranged_rows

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
    blocks, findings = figure_blocks(decoding), [_finding(decoding)]
    shown = decoding.errors.filter(_HEADINGS).round(2)
    if decoding.positions is not None:
        shown["error_deg"] = ranged_rows(decoding.errors[["error_deg", "low", "high"]], decimals=2)
    caption = "Errors in degrees, with 95% intervals over trials."
    blocks.append(TableBlock(shown.rename(columns=_HEADINGS), caption))
    if caution := decoding.caution:
        return Section("Decoding", blocks, [Finding(caution, priority=Priority.NOTICE), *findings])
    return Section("Decoding", blocks, findings)


def figure_blocks(decoding: Decoding) -> list[Block]:
    """Explain the decoders, and show them."""
    errors = "each decoder's error over all trials and steps, with its 95% interval (black), and "
    caption = (
        "Top: the first trial's input, and the network's rates. Bottom left: the positions decoded "
        f"in that trial. Bottom right: {'' if decoding.positions is None else errors}the "
        "Cramer-Rao bounds (triangles), which hold for white Gaussian noise."
    )
    return [_DECODERS, FigureBlock("decoding", decoding.plot(), caption, decoding.errors)]


def provenance(decoding: Decoding, source: str) -> str:
    """Describe the activity that was decoded, which came from the file `source`."""
    (n_trials, n_steps), hill = decoding.estimates[ML].shape, decoding.hill
    return (
        f"The activity in {source}: {counted(n_trials, 'trial')} of {counted(n_steps, 'step')}. "
        f"Its hill is {hill.width_deg:.1f} degrees wide (SD) and {hill.height:.3g} high, on a "
        f"baseline of {hill.baseline:.3g}, with noise of SD {hill.noise_sd:.3g}. The rings are "
        "simulated."
    )


def _finding(decoding: Decoding) -> str:
    if decoding.positions is None:
        return "No true positions were given, so no error is known."
    error = decoding.errors.set_index("decoder")["error_deg"]
    return (
        f"The network's RMS error is {error[NETWORK]:.2f} degrees and the adapting network's "
        f"{error[ADAPTING]:.2f}, against {error[ML]:.2f} for ML and {error[CAUSAL]:.2f} for causal "
        "ML+v."
    )
