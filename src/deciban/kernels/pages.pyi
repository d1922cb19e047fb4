from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def encode(
    firsts: NDArray[np.uint64],
    keys: NDArray[np.uint64],
    classes: NDArray[np.int32],
    values: NDArray[np.float64],
    residues: NDArray[np.float64] | None,
    marks: NDArray[np.int32] | None,
    name_keys: NDArray[np.uint64],
    name_ends: NDArray[np.int64],
    name_data: NDArray[np.uint8],
) -> list[bytes]:
    """One page for each of the sorted `firsts`, holding the cells from that key up to the next page's."""

def decode(
    pages: Iterable[bytes],
    firsts: NDArray[np.uint64],
    lasts: NDArray[np.uint64],
    width: int,
    class_count: int,
) -> tuple[
    NDArray[np.uint64],
    NDArray[np.int32],
    NDArray[np.float64],
    NDArray[np.float64] | None,
    NDArray[np.int32] | None,
    NDArray[np.uint64],
    NDArray[np.int64],
    NDArray[np.uint8],
]:
    """The columns that `encode` took, from pages in key order. Raises ValueError for a malformed page."""
