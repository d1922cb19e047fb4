from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Positions = NDArray[np.int64]
_Keys = NDArray[np.uint64]
_Slots = NDArray[np.uint8]

class Digits:
    spaces: _Positions
    def __init__(self, members: _Codes, radices: _Codes) -> None: ...

def count(
    digits: Digits, first: int, stop: int, slots: _Slots, codes: _Codes, classes: int, weights: _Floats | None
) -> tuple[_Keys, _Codes, _Floats, _Floats | None]: ...
def recode(
    keys: _Keys, old: Digits, new: Digits, targets: _Positions, moves: _Slots
) -> tuple[_Keys, NDArray[np.bool_]]: ...

class Evidence:
    def scores(
        self, slots: _Slots, weights: _Floats, codes: _Codes | None = None, copies: _Floats | None = None
    ) -> _Floats: ...
    def channels(
        self,
        slots: _Slots,
        candidates: _Codes,
        scale: float,
        codes: _Codes | None = None,
        copies: _Floats | None = None,
    ) -> NDArray[np.float32]: ...

class Conjunctions(Evidence):
    def __init__(
        self,
        digits: Digits,
        chosen: _Positions,
        table: Any,
        class_rows: _Floats,
        unit: float,
        m: float,
        pull: float,
        singles: _Floats,
    ) -> None: ...

class Pairs(Evidence):
    def __init__(
        self,
        digits: Digits,
        chosen: _Positions,
        table: Any,
        classes: int,
        unit: float,
        m: float,
        pull: float,
        ranks: _Floats,
    ) -> None: ...
