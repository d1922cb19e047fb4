import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

def sum_products(
    terms: _Floats, codes: _Codes, classes: int, weights: _Floats
) -> tuple[NDArray[np.uint64], int]: ...
def distances(values: _Floats, means: _Floats, covariances: _Floats, codes: _Codes) -> _Floats: ...
