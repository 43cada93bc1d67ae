"""A sparse matrix laid out so that its product with one vector uses whole vector registers.

With one trial an update, training is a chain of matrix-vector products. A dense matrix is too big
for the fastest cache, and the usual sparse layouts take one weight at a time. Here rows go in
groups of `N_LANES`. A group is a list of *slabs*; a slab holds at most one weight of each row, all
from one *window* of neighbouring columns. So a slab costs a load, a shuffle and a multiply-add, and
an empty place in it holds a zero. Without x86's shuffle, a window is a single column.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.rate.kernel.lanes import (
    N_LANES,
    WINDOW,
    aligned_zeros,
    compiled,
    inlined,
    load,
    pick,
    store,
    zeros,
)


class SparseMatrix(NamedTuple):
    """A square matrix whose width is a whole number of vectors."""

    first_slabs: NDArray[np.intp]
    """Where each group's slabs start, and where the last group's end."""
    windows: NDArray[np.uint32]
    """The first column of each slab's window."""
    picks: NDArray[np.uint8]
    """Each weight's column, counted within its window; `N_LANES` for each slab."""
    values: FloatArray
    """The weights; `N_LANES` for each slab."""
    places: NDArray[np.uint32]
    """Where in `values` each of the given weights lies."""

    @classmethod
    def of(cls, rows: NDArray[Any], columns: NDArray[Any], width: int) -> "SparseMatrix":
        """Lay out room for weights at these rows and columns, with every value zero."""
        order = np.argsort(rows.astype(np.int64) * width + columns, kind="stable")
        row_starts = np.searchsorted(rows[order], np.arange(width + 1))
        first_slabs = np.zeros(width // N_LANES + 1, np.intp)
        windows = np.zeros(len(rows) + width, np.uint32)
        places, sorted_places = np.zeros((2, len(rows)), np.uint32)
        waiting, ends = row_starts[:-1].copy(), row_starts[1:]
        _deal(waiting, ends, columns[order].astype(np.intp), first_slabs, windows, sorted_places)
        places[order] = sorted_places
        picks = np.zeros(first_slabs[-1] * N_LANES, np.uint8)
        picks[places] = columns - windows[places // N_LANES]
        return cls(
            first_slabs, windows[: first_slabs[-1]], picks, aligned_zeros(len(picks)), places
        )


@compiled
def _deal(
    waiting: Any, ends: Any, columns: Any, first_slabs: Any, windows: Any, places: Any
) -> None:
    """Open each slab at the lowest column still waiting, and take what its window reaches."""
    width, slab = len(ends), 0
    for group in range(width // N_LANES):
        top = group * N_LANES
        while True:
            lowest = width
            for row in range(top, top + N_LANES):
                if waiting[row] < ends[row] and columns[waiting[row]] < lowest:
                    lowest = columns[waiting[row]]
            if lowest == width:
                break
            window = windows[slab] = lowest if lowest < width - WINDOW else width - WINDOW
            for row in range(top, top + N_LANES):
                if waiting[row] < ends[row] and columns[waiting[row]] < window + WINDOW:
                    places[waiting[row]] = slab * N_LANES + row - top
                    waiting[row] += 1
            slab += 1
        slab += slab % 2  # the products take slabs in pairs
        first_slabs[group + 1] = slab


@inlined
def product(matrix: SparseMatrix, group: int, vectors: FloatArray, start: int) -> Any:
    """Return one group of rows of the matrix, times the vector at ``vectors.flat[start]``."""
    first_slabs, windows, picks, values, _ = matrix
    even, odd = zeros(), zeros()  # two sums, so that neither waits for the other
    for pair in range(first_slabs[group] >> 1, first_slabs[group + 1] >> 1):
        slab, at = np.uintp(2 * pair), 2 * pair * N_LANES  # unsigned, to skip a test for < 0
        even += load(values, at) * pick(vectors, start + windows[slab], picks, at)
        slab, at = slab + np.uintp(1), at + N_LANES
        odd += load(values, at) * pick(vectors, start + windows[slab], picks, at)
    return even + odd


@inlined
def add_outer_products(
    matrix: SparseMatrix, left: FloatArray, right: FloatArray, n_steps: int, sums: FloatArray
) -> None:
    """Add ``left[:n_steps].T @ right[:n_steps]`` to `sums`, laid out as the matrix's values."""
    first_slabs, windows, picks, _, _ = matrix
    width = left.shape[1]
    for group in range(len(first_slabs) - 1):
        for pair in range(first_slabs[group] >> 1, first_slabs[group + 1] >> 1):
            at, next_at = 2 * pair * N_LANES, (2 * pair + 1) * N_LANES
            window, next_window = windows[2 * pair], windows[2 * pair + 1]
            even, odd = load(sums, at), load(sums, next_at)
            for step in range(n_steps):
                factors = load(left, step * width + group * N_LANES)
                even += factors * pick(right, step * width + window, picks, at)
                odd += factors * pick(right, step * width + next_window, picks, next_at)
            store(sums, at, even)
            store(sums, next_at, odd)
