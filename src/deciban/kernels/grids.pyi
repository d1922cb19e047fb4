from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

def add_dense(
    values: NDArray[Any], codes: _Codes, weights: _Floats | None, grid: _Floats, first: int
) -> None: ...
def add_sparse(
    starts: NDArray[Any],
    columns: NDArray[Any],
    values: NDArray[Any],
    codes: _Codes,
    weights: _Floats | None,
    grid: _Floats,
    first: int,
) -> bool: ...
def dot_sparse(
    starts: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], grid: _Floats, out: _Floats
) -> bool: ...
def repeating_logs(numbers: _Floats, out: _Floats) -> None: ...
