import numpy as np
from numpy.typing import NDArray

from deciban.kernels.index import Index
from deciban.kernels.scan import Recipe, Rows

CHANNEL_NAMES: tuple[str, ...]

def channels(
    rows: Rows,
    recipe: Recipe,
    indexes: tuple[Index, ...],
    totals: NDArray[np.float64],
    spares: NDArray[np.float64],
    m: float,
    left: NDArray[np.float64] | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
