"""The dissection's pages, and the collapse of sectors."""

import pandas as pd

from yoked.analysis.dissection import section as dissection
from yoked.replications.papers.populations.measurements import STREAM_COUNTS, Results
from yoked.report.page import Block, FigureBlock, Section, TableBlock
from yoked.report.style import GUIDE, PALETTE, styled_figure
from yoked.report.wording import p_value

_HEADINGS = {
    "n_streams": "Streams",
    "accuracy": "Accuracy",
    "n_sectors": "Occupied sectors",
    "n_modules": "Modules",
    "ari_selectivity": "ARI, selectivity",
    "ari_sectors": "ARI, sectors",
    "ari_rotated": "ARI, turned sectors",
}
_PANELS = {
    "Count": ("n_sectors", "n_modules"),
    "Agreement with the modules (ARI)": ("ari_sectors", "ari_selectivity", "ari_rotated"),
}


def sections(results: Results) -> list[Section]:
    """Return the report's sections."""
    table = results.collapse.reindex(columns=["network", *_HEADINGS])
    medians = table.drop(columns="network").groupby("n_streams", as_index=False).median()
    few, many = medians.iloc[0], medians.iloc[-1]
    finding = (
        f"From {few.n_streams:g} streams to {many.n_streams:g}, the occupied sectors go from "
        f"{few.n_sectors:g} to {many.n_sectors:g} and the modules from {few.n_modules:g} to "
        f"{many.n_modules:g} (medians; {p_value(results.collapse_test.p)} for the fall in modules "
        "a sector, against shuffled numbers of streams)."
    )
    blocks: list[Block] = [
        _figure(table),
        TableBlock(
            medians.round(2).rename(columns=_HEADINGS),
            "Medians across networks. Accuracy is a share.",
        ),
    ]
    return [
        *dissection.sections(results.dissection),
        Section(
            "Sectors as inputs grow", blocks, [finding] if medians.notna().all(axis=None) else []
        ),
    ]


def _figure(table: pd.DataFrame) -> FigureBlock:
    with styled_figure(7.5, 3.3) as figure:
        for axes, (label, names) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
            for shift, (name, color) in enumerate(zip(names, (*PALETTE[:2], GUIDE), strict=False)):
                medians = table.groupby("n_streams")[name].median()
                axes.plot(table["n_streams"] + 0.06 * shift, table[name], ".", color=color, ms=3)
                axes.plot(medians.index + 0.06 * shift, medians, color=color, label=_HEADINGS[name])
            axes.set(xlabel="Streams", ylabel=label, xticks=STREAM_COUNTS)
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1)
    caption = (
        "Networks trained with more streams. Dots are networks and lines are medians. With N "
        "streams the input weights have 2 to the power N sign sectors, not all of which hold an "
        "active unit. ARI is the adjusted Rand index of the modules and another grouping: by "
        "preferred answer, by sector, or by sector after a random turn of the weights."
    )
    return FigureBlock("sector-collapse", figure, caption, table)
