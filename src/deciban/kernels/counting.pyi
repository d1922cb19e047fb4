from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deciban.kernels.scan import Recipe, Rows

def count(
    rows: Rows, recipe: Recipe, order: NDArray[np.int64], groups: NDArray[np.int32], widths: Sequence[int]
) -> tuple[
    list[tuple[NDArray[np.uint64], NDArray[np.int32], NDArray[np.float64]]],
    tuple[NDArray[np.uint64], NDArray[np.int64], NDArray[np.uint8]],
]: ...
def occurrences(numbers: NDArray[np.int32]) -> NDArray[np.int64]: ...
def numbered(keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
