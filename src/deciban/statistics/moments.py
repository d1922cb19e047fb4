"""The weight, sum and sum of squares of numeric columns in each class, with no rounding at all.

Any order and batching of rows therefore gives the same bytes, forgetting an outlier restores the rest, and
the variance of timestamps is right.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deciban.data.arrays import Floats
from deciban.data.parallel import mapped
from deciban.errors import InputError, ModelFileError
from deciban.kernels import moments as kernel
from deciban.statistics.base import register
from deciban.statistics.clock import Scale
from deciban.statistics.fixed_point import Addend, Wide, total
from deciban.statistics.table import ShortfallError

#: For each of the three sums, a bound on |exponent| in limbs that no sum of floats passes.
_REACH = {"weights": 20, "sums": 37, "squares": 54}
#: The (class, column) cells that are summed together, so that their sums stay in the processor's cache.
_TILE = 8192
#: The values that make a thread worth starting.
_TASK = 200_000
#: Once halving has rounded the weights, the sums keep so many limbs below the point, and the squares twice as many.
_KEPT = 3


@register("moments")
@dataclass(frozen=True, eq=False)
class Moments:
    """Immutable and additive. Its arrays are [classes, columns]; missing values have no part in them."""

    _blocks: tuple[Wide, ...]

    @classmethod
    def empty(cls, columns: int = 1, classes: int = 0) -> Moments:
        return cls((Wide.zeros(classes, columns),) * 3)

    @classmethod
    def of(
        cls,
        values: NDArray[Any],
        codes: ArrayLike,
        classes: int,
        weights: ArrayLike | None = None,
        threads: int = 1,
        names: Sequence[object] | None = None,
    ) -> Moments:
        """Count `values` ([rows] or [rows, columns]), whose rows belong to the classes `codes`.

        Weights must be finite and not negative. `names` are for the error that an infinite value raises.
        """
        block = as_block(values)
        rows, columns = block.shape
        row_codes = np.ascontiguousarray(codes, np.int32)
        row_weights = None if weights is None else np.ascontiguousarray(weights, np.float64)
        bins = [0] if row_weights is None else kernel.weight_bins(row_weights)
        if not (rows and columns and bins):
            return cls.empty(columns, classes)

        width = max(_TILE // min(classes, rows), 8)
        if abs(block.strides[1]) > abs(block.strides[0]) and rows > 4096:
            width = 8  # where columns lie apart in memory, the processor reads ahead in only a few
        shares = max(1, min(threads // -(-columns // width), rows * min(width, columns) // _TASK))
        height = -(-rows // shares)

        def count_tile(task: tuple[int, int, int]) -> list[Addend]:
            top, left, weight_bin = task
            span = slice(top, top + height)
            tile = block[span, left : left + width]
            own_weights = None if row_weights is None else row_weights[span]
            sums = kernel.accumulate(tile, row_codes[span], classes, own_weights, weight_bin)
            if sums is None:
                column = left + int(np.isinf(tile).any(axis=0).argmax())
                raise infinite(column if names is None else names[column])
            return [Addend(Wide(*one), column=left) for one in sums]

        tasks = [(t, c, b) for t in range(0, rows, height) for c in range(0, columns, width) for b in bins]
        tiles = mapped(count_tile, tasks, threads if block.size >= 2 * _TASK else 1)
        if len(tiles) == 1:
            return cls(tuple(addend.block.trim() for addend in tiles[0]))
        return cls(tuple(total(addends, classes, columns) for addends in zip(*tiles, strict=True)))

    @property
    def shape(self) -> tuple[int, int]:
        classes, columns, _ = self._blocks[0].limbs.shape
        return classes, columns

    def plus(self, other: Moments) -> Moments:
        """Class c of one is class c of the other. The one with fewer classes has no rows in the rest."""
        return self._combine(other, subtract=False)

    def minus(self, other: Moments) -> Moments:
        left = self._combine(other, subtract=True)
        if not left.possible:
            raise ShortfallError
        return left

    def _combine(self, other: Moments, subtract: bool) -> Moments:
        if self.shape[1] != other.shape[1]:
            raise InputError(f"Expected {self.shape[1]} numeric columns, but got {other.shape[1]}.")
        shape = max(self.shape, other.shape)
        pairs = zip(self._blocks, other._blocks, strict=True)
        return Moments(tuple(total([Addend(a), Addend(b, subtract=subtract)], *shape) for a, b in pairs))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Moments):
            return NotImplemented
        classes = max(self.shape[0], other.shape[0])
        pairs = zip(self.resized(classes)._blocks, other.resized(classes)._blocks, strict=True)
        return all(a.low == b.low and np.array_equal(a.limbs, b.limbs) for a, b in pairs)

    def reclassed(self, codes: ArrayLike) -> Moments:
        """Class c becomes codes[c], or is dropped if that is -1. Classes may meet."""
        targets = np.ascontiguousarray(codes, np.int32)
        return self._move_classes(targets[: self.shape[0]], int(targets.max(initial=-1)) + 1)

    def scaled(self, by: Scale) -> Moments:
        """A halving is exact until rows have all but faded. So that the sums do not grow ever wider, it then rounds
        each weight up to a whole number, and keeps the mean and the variance."""
        weights, sums, squares = (block.times(1 / by.divisor) for block in self._blocks)
        if not by.is_halving or weights.low >= 0:
            return Moments((weights, sums, squares))
        rounded = weights.cut(0, up=True)
        old, new = np.maximum(weights.to_whole(), 1), rounded.to_whole() << 64 * (rounded.low - weights.low)

        def follow(block: Wide, low: int, up: bool) -> Wide:
            # The sums round down and the squares up, so that no variance becomes negative.
            more = max(block.low - low, 0) + 1
            whole = (block.to_whole() << 64 * more) * new
            sizes = -(-whole // old) if up else abs(whole) // old
            return Wide.of(np.where(whole < 0, -sizes, sizes), 64 * (block.low - more)).cut(low, up)

        return Moments((rounded, follow(sums, -_KEPT, False), follow(squares, -2 * _KEPT, True)))

    def resized(self, classes: int) -> Moments:
        """With room for exactly so many classes."""
        return (
            self
            if classes == self.shape[0]
            else self._move_classes(np.arange(self.shape[0], dtype=np.int32), classes)
        )

    def _move_classes(self, targets: NDArray[np.int32], classes: int) -> Moments:
        return Moments(
            tuple(total([Addend(block, targets)], classes, self.shape[1]) for block in self._blocks)
        )

    def column(self, index: int) -> Moments:
        sliced = (Wide(np.ascontiguousarray(limbs[:, [index]]), low) for limbs, low in self._blocks)
        return Moments(tuple(block.trim() for block in sliced))

    @cached_property
    def pooled(self) -> Moments:
        """All the classes as one."""
        return self._move_classes(np.zeros(self.shape[0], np.int32), 1)

    @cached_property
    def _summary(self) -> tuple[Floats, bool]:
        out = np.empty((4, *self.shape))
        weights, sums, squares = self._blocks
        possible = kernel.describe(*weights, *sums, *squares, out)
        out.flags.writeable = False
        return out, possible

    @property
    def possible(self) -> bool:
        """Whether real rows could give these sums: no weight or variance is negative."""
        return self._summary[1]

    @property
    def weights(self) -> Floats:
        return self._summary[0][0]

    @property
    def means(self) -> Floats:
        """NaN where the weight is zero, as are the variances and deviations."""
        return self._summary[0][1]

    @property
    def variances(self) -> Floats:
        """The mean squared distance from the mean. Exactly zero where all values are equal."""
        return self._summary[0][2]

    @property
    def deviations(self) -> Floats:
        """The square roots of the variances, and right even where those overflow or underflow."""
        return self._summary[0][3]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {n: b.limbs for n, b in zip(_REACH, self._blocks, strict=True)}
        return arrays | {"lows": np.array([block.low for block in self._blocks], np.int64)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], classes: int) -> Moments:
        """The inverse of `to_arrays`, for arrays that may have been damaged."""
        damaged = ModelFileError("The model is damaged: the sums of a numeric column are not valid.")
        lows = arrays.get("lows")
        if lows is None or lows.shape != (3,) or lows.dtype != np.int64:
            raise damaged
        blocks = []
        for (name, reach), low in zip(_REACH.items(), lows.tolist(), strict=True):
            limbs = arrays.get(name)
            if limbs is None or limbs.dtype != np.uint64 or limbs.ndim != 3:
                raise damaged
            if (
                limbs.shape[:2] != arrays["weights"].shape[:2]
                or not -reach <= low < low + limbs.shape[2] <= reach
            ):
                raise damaged
            blocks.append(Wide(np.require(limbs, requirements=["C", "A"]), low).trim())
        moments = cls(tuple(blocks))
        if not moments.possible or moments.weights[classes:].any():
            raise damaged
        return moments

    def __reduce__(self) -> tuple[type[Moments], tuple[tuple[Wide, ...]]]:
        return Moments, (self._blocks,)


def as_block(values: NDArray[Any]) -> NDArray[Any]:
    """[rows, columns] of float32 or float64, with no copy where `values` are already those."""
    block = values[:, None] if values.ndim == 1 else values
    return block if block.dtype in (np.float32, np.float64) else block.astype(np.float64)


def infinite(column: object) -> InputError:
    return InputError(
        f"Column {column!r} contains infinity. Numbers must be finite; leave a missing one empty, or NaN."
    )
