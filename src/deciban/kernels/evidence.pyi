from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from deciban.kernels.index import Index
from deciban.kernels.scan import Recipe, Rows

_Codes: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]

CHANNEL_NAMES: tuple[str, ...]

class Evidence:
    def __init__(
        self,
        recipe: Recipe,
        indexes: Sequence[Index],
        totals: _Floats,
        smoothing: float,
        even: bool,
        unit: float = 1,
    ) -> None: ...
    def scores(
        self, rows: Rows, weights: _Floats, own: _Codes | None = None, copies: _Floats | None = None
    ) -> tuple[_Floats, NDArray[np.bool_]]: ...
    def channels(
        self, rows: Rows, own: _Codes, copies: _Floats, candidates: _Codes
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
    def terms(self, rows: Rows, weights: _Floats) -> list[tuple[NDArray[np.uint64], _Floats]]: ...
