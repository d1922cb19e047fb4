from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def score(
    values: NDArray[Any],
    means: _Floats,
    inverses: _Floats,
    peaks: _Floats,
    peak_sums: _Floats,
    out: _Floats,
    shared: _Floats,
) -> int: ...
