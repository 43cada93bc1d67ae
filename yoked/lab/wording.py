"""Everything that a participant reads: ``instructions.toml``, over the template's English."""

import tomllib
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

from pydantic import Field

from yoked.support.errors import YokedError
from yoked.support.names import unknown_name
from yoked.support.settings import Settings, read_toml, validate

WORDING_FILE = "instructions.toml"
_EVERYWHERE = ("continue_key", "pause_key", "abort_key", "keys", "instructions")
_PROGRESS = ("n_done", "n_total", "percent_done")


class Wording(Settings):
    """The whole of ``instructions.toml``."""

    font: str = "Arial"
    script: Literal["LTR", "RTL", "Arabic"] = "LTR"
    screens: dict[str, str] = Field(default_factory=dict)
    translations: dict[str, str] = Field(default_factory=dict)

    def fill(self, screen: str, **values: object) -> str:
        """Return a screen's text, with its placeholders filled in."""
        return Template(self.screens[screen]).safe_substitute(values).strip()

    def translate(self, text: str) -> str:
        """Return a task's own words in the study's language."""
        return self.translations.get(text, text)


def read_wording(path: Path | None = None) -> Wording:
    """Read a study's wording. A screen that it leaves out keeps the template's text."""
    template = files("yoked") / "participants_template" / WORDING_FILE
    english = Wording(**tomllib.loads(template.read_text(encoding="utf-8")))
    if path is None or not path.exists():
        return english
    own = validate(Wording, read_toml(path), str(path))
    screens = {name.strip().lower(): text for name, text in own.screens.items()}
    if len(screens) < len(own.screens):
        raise YokedError(f"{path}: a screen is set twice, in different letter case.")
    for screen, text in screens.items():
        if screen not in english.screens:
            raise YokedError(f"{path}: {unknown_name('screen', screen, english.screens)}")
        offered = Template(english.screens[screen]).get_identifiers()
        known = dict.fromkeys([*offered, *_EVERYWHERE, *_PROGRESS])
        for name in Template(text).get_identifiers():
            if name not in known:
                raise YokedError(f"{path}, {screen}: {unknown_name('placeholder', name, known)}")
    return own.model_copy(update={"screens": english.screens | screens})
