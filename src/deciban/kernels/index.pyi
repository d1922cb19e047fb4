import numpy as np
from numpy.typing import NDArray

class Index:
    def __init__(
        self, keys: NDArray[np.uint64], owners: NDArray[np.int32], values: NDArray[np.float64]
    ) -> None: ...
