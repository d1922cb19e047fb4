from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Keys: TypeAlias = NDArray[np.uint64]
_Codes: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]

def summed(
    keys: _Keys,
    classes: _Codes,
    values: _Floats,
    residues: _Floats | None = None,
    factors: _Floats | None = None,
) -> tuple[_Keys, _Codes, _Floats, _Floats | None]: ...
def first_of_each(keys: _Keys) -> NDArray[np.int64]: ...
def combined(first: Any, second: Any, sign: float, first_epoch: int = 0, second_epoch: int = 0) -> Any: ...
def totals(table: Any, classes: int) -> tuple[_Floats, _Floats]: ...
def features(keys: _Keys) -> NDArray[np.int64]: ...
def union(first: _Keys, second: _Keys) -> NDArray[np.int64]: ...
def taken_bytes(
    data: NDArray[np.uint8], ends: NDArray[np.int64], which: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...
