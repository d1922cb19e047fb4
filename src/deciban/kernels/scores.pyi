import numpy as np
from numpy.typing import NDArray

def joint(
    evidence: NDArray[np.float64],
    known: NDArray[np.bool_],
    starts: NDArray[np.float64],
    order: NDArray[np.int64],
) -> NDArray[np.float64]: ...
def normalise(scores: NDArray[np.float64], logs: bool) -> int: ...
def leaders(
    scores: NDArray[np.float64],
    starts: NDArray[np.float64],
    order: NDArray[np.int64],
    skipped: NDArray[np.int64],
    count: int,
) -> NDArray[np.int64]: ...
