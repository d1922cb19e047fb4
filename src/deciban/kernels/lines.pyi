import numpy as np
from numpy.typing import NDArray

def find_lines(
    data: bytes | memoryview, separator: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], bool]: ...
