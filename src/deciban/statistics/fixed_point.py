"""Arrays of binary fixed-point numbers that are as wide as they need to be, so that sums never round."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.kernels import moments as kernel


class Wide(NamedTuple):
    """One number for each class and column, worth `limbs` (two's complement, low limb first) x 2^(64 low)."""

    limbs: NDArray[np.uint64]
    low: int

    @classmethod
    def zeros(cls, classes: int, columns: int) -> Wide:
        return cls(np.zeros((classes, columns, 1), np.uint64), 0)

    @staticmethod
    def of(whole: NDArray[Any], exponent: int) -> Wide:
        """The numbers whole x 2^exponent, from an array of Python's integers."""
        low, shift = divmod(exponent, 64)
        numbers = (whole << shift).ravel().tolist()
        size = max((number.bit_length() for number in numbers), default=0) // 64 + 1
        data = bytearray().join(number.to_bytes(8 * size, "little", signed=True) for number in numbers)
        return Wide(np.frombuffer(data, np.uint64).reshape(*whole.shape, size), low).trim()

    def to_whole(self) -> NDArray[Any]:
        """As Python's integers, in units of 2^(64 low)."""
        numbers = np.ascontiguousarray(self.limbs).view(f"V{8 * self.limbs.shape[2]}").ravel().tolist()
        whole = [int.from_bytes(number, "little", signed=True) for number in numbers]
        return np.array(whole, object).reshape(self.limbs.shape[:2])

    def times(self, factor: float) -> Wide:
        above, below = factor.as_integer_ratio()
        return Wide.of(self.to_whole() * above, 64 * self.low + 1 - below.bit_length())

    def cut(self, low: int, up: bool = False) -> Wide:
        """Without the limbs below `low`: rounded towards zero, or else `up` and away from it."""
        if low <= self.low:
            return self
        whole, bits = self.to_whole(), 64 * (low - self.low)
        sizes: Any = abs(whole)
        sizes = -(-sizes >> bits) if up else sizes >> bits
        return Wide.of(np.where(whole < 0, -sizes, sizes), 64 * low)

    def trim(self) -> Wide:
        """The same numbers in the fewest limbs, so that equal numbers have equal bytes."""
        start, stop = kernel.span(self.limbs)
        if stop == 0:
            return Wide.zeros(*self.limbs.shape[:2])
        if stop - start == self.limbs.shape[2]:
            return self
        # NumPy copies whole numbers faster than their limbs one by one.
        numbers = self.limbs[:, :, start:stop].view(f"V{8 * (stop - start)}")
        return Wide(numbers.copy().view(np.uint64), self.low + start)


class Addend(NamedTuple):
    """Where a block goes in a total: its class c to `targets[c]` (nowhere if negative), from `column` on."""

    block: Wide
    targets: NDArray[np.int32] | None = None
    column: int = 0
    subtract: bool = False


def total(addends: Sequence[Addend], classes: int, columns: int) -> Wide:
    low = min(block.low for block, *_ in addends)
    # One more limb takes the carries.
    high = max(block.low + block.limbs.shape[2] for block, *_ in addends) + 1
    limbs = np.zeros((classes, columns, high - low), np.uint64)
    for block, targets, column, subtract in addends:
        kernel.add(limbs, block.limbs, block.low - low, targets, column, subtract)
    return Wide(limbs, low).trim()
