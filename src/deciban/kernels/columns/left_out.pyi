import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

def score(
    counts: _Floats,
    everyone: _Floats,
    which: NDArray[np.int64],
    totals: _Floats,
    unit: float,
    m: float,
    own: _Codes,
    copies: _Floats,
    candidates: _Codes | None = None,
) -> tuple[_Floats, NDArray[np.bool_]]: ...
def sum_losses(
    rows: _Floats, own: _Floats, everyone: _Floats, shares: _Floats, choices: _Floats
) -> _Floats: ...
