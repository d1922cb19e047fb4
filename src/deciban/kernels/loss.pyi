import numpy as np
from numpy.typing import NDArray

def expansion(
    channels: NDArray[np.float32],
    candidates: NDArray[np.int32],
    offsets: NDArray[np.float64],
    row_weights: NDArray[np.float64],
    point: NDArray[np.float64],
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]: ...
