"""The commands in the order of a study, as ``yoked --help`` and the manual list them."""

from typing import Any

from typer.core import TyperGroup

STAGES = {
    "Start": ("demo", "init", "new", "settings"),
    "Plan": ("preview", "simulate", "recover", "power", "freeze"),
    "Collect": ("check", "run", "status", "import", "merge"),
    "Analyse": ("analyze", "fit", "compare", "eeg"),
    "Study networks": ("train", "dissect", "decode", "replicate"),
    "Share": ("export-bids", "withdraw"),
}


class ByStage(TyperGroup):
    """Lists the commands under a heading for each stage."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for stage, names in STAGES.items():
            with formatter.section(stage):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return " ".join((self.commands[name].help or "").partition("\n\n")[0].split())
