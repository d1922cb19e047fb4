from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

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
        spares: _Floats,
        method: Mapping[str, Any],
        biases: _Floats | None = None,
    ) -> None: ...
    def scores(
        self, rows: Rows, weights: _Floats, own: _Codes | None = None, copies: _Floats | None = None
    ) -> tuple[_Floats, NDArray[np.bool_]]: ...
    def expect_held(self, view: int, copies: _Floats) -> None: ...
    def channels(
        self, rows: Rows, own: _Codes, copies: _Floats, candidates: _Codes
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
    def terms(
        self, rows: Rows, weights: _Floats, most: int
    ) -> tuple[list[tuple[list[int], _Floats]], _Floats]: ...
    def cover(
        self,
        rows: Rows,
        best: _Codes,
        all_rows: float,
        most: int,
        growth: float,
        own: _Codes | None = None,
        copies: _Floats | None = None,
    ) -> _Floats: ...
    def count_cells(
        self, rows: Rows, view: int, classes: _Codes, most: int
    ) -> tuple[NDArray[np.uint64], _Floats, _Floats, NDArray[np.int64]]: ...
