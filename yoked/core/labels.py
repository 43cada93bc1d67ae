"""What readers are shown in place of a column's name, a level's value or a class."""

import inspect
import re

import pandas as pd

from yoked.core.task import Contrast, Task

_UNITS = {"s": "s", "ms": "ms", "hz": "Hz", "deg": "degrees", "db": "dB"}
_LENGTHS = ("mm", "cm", "m", "deg", "px")


def column_label(task: Task, column: str) -> str:
    """Return the task's own label for a column, or else its name in words.

    >>> from yoked.experiments import Orientation
    >>> [column_label(Orientation(), name) for name in ("p_a", "mean_gap_ms", "n_dots", "answer")]
    ['P(A)', 'Mean gap (ms)', 'Number of dots', 'Right answer']
    """
    axes = {axis.column: axis.label for axis in (task.prior, task.psychometric) if axis}
    if label := {"answer": "Right answer", **axes, **task.column_labels}.get(column):
        return label
    return name_in_words(column)


def name_in_words(column: str) -> str:
    """Return a column's name as a label, with any unit that it ends in."""
    words = column.split("_")
    if len(words) > 1 and words[0] == "n":
        words[0] = "number of"
    if len(words) > 2 and words[-1] == "s" and words[-2] in _LENGTHS:
        words[-2:] = [f"({words[-2]}/s)"]
    elif len(words) > 1 and words[-1] in _UNITS:
        words[-1] = f"({_UNITS[words[-1]]})"
    return capitalised(" ".join(words))


def level_label(level: object) -> str:
    """Spell one value of a condition.

    >>> level_label(50.0), level_label(1 / 3), level_label("rare")
    ('50', '0.333333', 'rare')
    """
    return f"{level:g}" if isinstance(level, float) else str(level)


def level_labels(column: pd.Series) -> pd.Series:
    """Spell each value of a condition. Gaps stay gaps."""
    return column.map({level: level_label(level) for level in column.dropna().unique().tolist()})


def sides_of(contrast: Contrast) -> tuple[str, str]:
    """Name a contrast's levels for a sentence. One that is no word needs its column's name.

    >>> sides_of(Contrast("set_size", 6, 2)), sides_of(Contrast("masked", True, False))
    (('set size 6', 'set size 2'), ('masked', 'not masked'))
    """
    name = name_in_words(contrast.column.removesuffix("_correct")).lower()  # as EEG names it

    def side(level: str) -> str:
        if level in ("True", "False"):
            return name if level == "True" else f"not {name}"
        return level if any(map(str.isalpha, level)) else f"{name} {level}"

    return side(level_label(contrast.level)), side(level_label(contrast.versus))


def capitalised(text: str) -> str:
    """Raise the first letter, and leave the others as they are."""
    return text[:1].upper() + text[1:]


def shortened(text: str, n_letters: int = 24) -> str:
    """Fit a name into a figure. Its middle goes, since long names tend to differ at an end.

    >>> shortened("site-north-participant-0017", 16)
    'site-nor…nt-0017'
    """
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    if len(text) <= n_letters:
        return text
    return f"{text[: n_letters // 2]}…{text[-((n_letters - 1) // 2) :]}"


def summary_of(documented: object) -> str:
    """Return the opening paragraph of a task's or a model's docstring."""
    documented = getattr(documented, "unwrapped", documented)  # not that of lapses or formulas
    text = inspect.cleandoc(type(documented).__doc__ or "").partition("\n\n")[0]
    text = re.sub("`+", "'", text)
    # A dataclass with no docstring is given its signature as one.
    return "" if text.startswith(f"{type(documented).__name__}(") else " ".join(text.split())
