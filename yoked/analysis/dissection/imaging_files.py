"""The imaging check on a user's own matrices: reading them, and keeping them for a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from yoked.analysis.dissection.imaging import Connectome, examine_connectome
from yoked.analysis.dissection.imaging_result import ImagingCheck
from yoked.stats.permutation import Array
from yoked.support.errors import YokedError
from yoked.support.files import read_text, replacing
from yoked.support.readers.arrays import Source, is_file, read_array

FEWEST_REGIONS, MOST_REGIONS = 4, 1000
_ROUNDING = 1e-3
"""Halves of a matrix that differ by less than this share of its largest weight count as equal."""


def check_imaging(
    functional: Source,
    structural: Source | None = None,
    *,
    centres: Source | None = None,
    regions: str | Path | Sequence[str] | None = None,
    senders: str | None = None,
    seed: int = 0,
) -> ImagingCheck:
    """Find modules of functional connectivity, and test whether they share structural inputs.

    Parameters
    ----------
    functional
        A symmetric matrix, as an array or a file. Its diagonal is ignored.
    structural
        Connection strengths between the same regions. Without it, only the modules are found.
    centres
        Each region's two or three coordinates, in one unit. With them, distance is controlled.
    regions
        The names, or a file with one a line, if the matrix has none.
    senders
        Whether a directed structural matrix has the sending regions as ``rows`` or ``columns``.
    seed
        Fixes the search for modules, and the shuffles.

    Examples
    --------
    >>> blocks = np.kron(np.eye(2), np.ones((6, 6)))
    >>> check = check_imaging(blocks - 0.1, blocks)
    >>> check.sizes, bool(check.tests["p"].max() < 0.01)
    ([6, 6], True)
    """
    connectome = read_connectome(functional, structural, centres, regions, senders)
    return ImagingCheck(examine_connectome((connectome, seed)))


def read_connectome(
    functional: Source,
    structural: Source | None,
    centres: Source | None,
    regions: str | Path | Sequence[str] | None,
    senders: str | None,
) -> Connectome:
    """Read and check the matrices. Where all are labelled, they are put in one order."""
    if senders not in (None, "rows", "columns"):
        raise YokedError(f"senders must be 'rows' or 'columns', not '{senders}'.")
    if structural is None and (centres is not None or senders):
        raise YokedError("Centres and senders are of use only with a structural matrix.")
    name = _name(functional, "The functional matrix")
    function, names = _square(functional, name)
    if not _is_symmetric(function):
        raise YokedError(f"{name} is not symmetric. Give the whole matrix, not one triangle.")
    if regions is not None:
        listed = _region_names(regions, len(function))
        order = _order(name, names, listed, len(function))
        function, names = function[np.ix_(order, order)], listed
    return Connectome(
        names or tuple(str(n + 1) for n in range(len(function))),
        (function + function.T) / 2,
        None if structural is None else _structure(structural, senders, names, len(function)),
        None if centres is None else _centres(centres, names, len(function)),
    )


def save_connectome(connectome: Connectome, path: Path) -> None:
    """Keep the matrices as they were read."""
    parts: dict[str, Any] = {k: v for k, v in connectome._asdict().items() if v is not None}
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **parts)


def load_connectome(path: Path) -> Connectome:
    """Read what `save_connectome` kept."""
    with np.load(path, allow_pickle=False) as stored:
        regions = tuple(stored["regions"].tolist())
        return Connectome(regions, *(stored.get(name) for name in Connectome._fields[1:]))


def _name(source: Source, otherwise: str) -> str:
    return str(source) if is_file(source) else otherwise


def _square(source: Source, name: str) -> tuple[Array, tuple[str, ...]]:
    values, rows, columns = read_array(source)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise YokedError(
            f"{name} is not square: its numbers have shape {values.shape}. It needs a row and a "
            "column for each region."
        )
    if not FEWEST_REGIONS <= len(values) <= MOST_REGIONS:
        raise YokedError(
            f"{name} must have {FEWEST_REGIONS} to {MOST_REGIONS:,} regions, not {len(values):,}."
        )
    # R rewrites the names of columns, so only the same names in another order are put right.
    if rows != columns and sorted(rows) == sorted(columns):
        values, rows = values[_order(name, rows, columns, len(rows))], columns
    np.fill_diagonal(values, 0)
    if len(gaps := np.argwhere(~np.isfinite(values))):
        row, column = 1 + gaps[0]
        raise YokedError(
            f"{name} has no finite number at row {row}, column {column} ({len(gaps):,} gaps in "
            "all). Fill the gaps, or leave those regions out of every file."
        )
    if not values.any():
        raise YokedError(f"{name} is zero everywhere off its diagonal.")
    return values, rows or columns


def _is_symmetric(matrix: Array) -> bool:
    return bool(np.abs(matrix - matrix.T).max() <= _ROUNDING * np.abs(matrix).max())


def _structure(source: Source, senders: str | None, names: tuple[str, ...], n: int) -> Array:
    name = _name(source, "The structural matrix")
    matrix, own_names = _square(source, name)
    if not (np.triu(matrix).any() and np.tril(matrix).any()):
        raise YokedError(f"{name} holds only one triangle. Give the whole matrix.")
    if senders is None and not _is_symmetric(matrix):
        raise YokedError(
            f"{name} is directed. Say where the sending regions are: --senders rows, or "
            "--senders columns."
        )
    order = _order(name, own_names, names, len(matrix), n)
    by_receiver = (matrix.T if senders == "rows" else matrix)[np.ix_(order, order)]
    if by_receiver.any(axis=1).sum() < FEWEST_REGIONS:
        raise YokedError(f"In {name}, fewer than {FEWEST_REGIONS} regions receive any input.")
    return by_receiver


def _centres(source: Source, names: tuple[str, ...], n: int) -> Array:
    name = _name(source, "The array of centres")
    values, own_names, _ = read_array(source)
    if values.ndim != 2 or values.shape[1] not in (2, 3) or not np.isfinite(values).all():
        raise YokedError(
            f"{name} needs a row for each region, with 2 or 3 coordinates and no gaps."
        )
    if np.linalg.matrix_rank(values - values.mean(axis=0)) < 2:
        raise YokedError(f"In {name}, the regions lie on one line.")
    return values[_order(name, own_names, names, len(values), n)]


def _region_names(given: str | Path | Sequence[str], n: int) -> tuple[str, ...]:
    lines = (
        read_text(Path(given), max_mb=1).splitlines() if isinstance(given, str | Path) else given
    )
    names = tuple(name for line in lines if (name := str(line).strip()))
    if len(names) != n:
        raise YokedError(
            f"There are {len(names)} names for {n} regions. Give one name a line, with no title "
            "or header."
        )
    return names


def _order(
    name: str, own: tuple[str, ...], wanted: tuple[str, ...], n_own: int, n_wanted: int = 0
) -> list[int]:
    """Return where each wanted region lies among a file's own."""
    if n_wanted and n_own != n_wanted:
        raise YokedError(f"{name} has {n_own} regions, and the functional matrix {n_wanted}.")
    if not own or not wanted or own == wanted:
        return list(range(n_own))
    if sorted(own) != sorted(set(wanted)):
        odd = sorted(set(own) ^ set(wanted)) or ["a name that occurs twice"]
        raise YokedError(f"{name} names other regions than the rest do, such as {odd[0]}.")
    return [own.index(region) for region in wanted]
