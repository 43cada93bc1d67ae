"""Settings files as people type and save them."""

from dataclasses import dataclass
from typing import Literal

import pytest

from yoked import YokedError
from yoked.support.settings import Settings, read_toml, validate


class Screen(Settings):
    corner: Literal["top-left", "none"] | None = None
    measured: str = ""
    mains_hz: Literal[50, 60] = 60


@dataclass(frozen=True)
class Design:
    n_trials: int = 1
    n_samples: int = 441_000
    p_low: float = 0.5
    waits_s: tuple[float, ...] = ()
    name: str = ""


class Whole(Settings):
    design: Design = Design()
    screen: Screen = Screen()


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", newline="\n"):
        (path := tmp_path / "a.toml").write_text(text, encoding, newline=newline)
        return validate(Whole, read_toml(path), "a.toml")

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_case_spaces_and_the_way_of_saving_make_no_difference(read, encoding, newline):
    text = '''
        [Screen]
        Corner = " Top-Left"
        measured = 2026-01-31
        mains_hz = "50"

        [DESIGN]
        "N trials" = "12"
        p-low = "0,75"
        n_samples = 441000
        name = """Zoë

"""
    '''
    assert read(text, encoding, newline) == Whole(
        design=Design(n_trials=12, p_low=0.75, name="Zoë\n\n"),
        screen=Screen(corner="top-left", measured="2026-01-31", mains_hz=50),
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("p_low = 0,7", "line 2.*p_low = 0,7\n.*decimal point"),
        ('p_low = "1,234"', "p_low is '1,234'"),
        ("p_low = 0.5\nP_LOW = 0.6", "set twice"),
        ("n_trials = 1_000_000_000", "design.n_trials is past the limit of 100,000"),
        ("waits_s = [1, 1e9]", "past the limit of 86,400 seconds"),
        ("n_trials = " + "9" * 5000, "not valid TOML"),
        ("name = " + "[" * 40 + "]" * 40, "limit of 30 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_doubtful_or_absurd_is_refused_with_the_cause(read, line, message):
    with pytest.raises(YokedError, match=message):
        read(f"[design]\n{line}\n")


def test_a_task_s_own_field_cannot_be_nan():
    with pytest.raises(YokedError, match="p_low must be a number"):
        validate(Design, {"p_low": float("nan")}, "design")
