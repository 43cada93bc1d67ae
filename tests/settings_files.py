"""For tests that change a setting by replacing its line, which a new study.toml may not have."""

import yoked as yk
from yoked.study.settings_file import whole_settings_text


def text_with(study, wanted):
    """The study's file or, if that lacks what is wanted, the same settings written in full."""
    text = (study.root / "study.toml").read_text("utf-8")
    if wanted in text:
        return text
    study = yk.Study.open(study.root)
    text = whole_settings_text(study.settings, study.task)
    assert wanted in text
    return text
