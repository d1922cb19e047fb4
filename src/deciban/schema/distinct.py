"""Quick looks at a column of strings: its bytes and its padding."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deciban.data.arrays import Mask

#: The bytes with which a space can start in UTF-8.
_OPENS_SPACE = np.array([byte <= 32 or byte in (0xC2, 0xE1, 0xE2, 0xE3) for byte in range(256)])


def _layout(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts, with the end of the last, and the bytes."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None or not data.size:
        return np.zeros(len(cells) + 1, np.int32), np.zeros(1, np.uint8)
    return np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset), np.frombuffer(data, np.uint8)


def has_byte(cells: pa.Array, byte: bytes) -> bool:
    offsets, data = _layout(cells)
    return bool((data[offsets[0] : offsets[-1]] == ord(byte)).any())


def mean_length(cells: pa.Array) -> float:
    """In bytes, of the cells that are not empty."""
    lengths = np.diff(_layout(cells)[0])
    return float(lengths.sum()) / max(1, int(np.count_nonzero(lengths)))


def blanks(cells: pa.Array) -> Mask:
    """Which cells are null, empty or nothing but space."""
    offsets, data = _layout(cells)
    blank = offsets[1:] == offsets[:-1]
    opens = _OPENS_SPACE.take(data.take(offsets[:-1], mode="clip"))
    rows = np.flatnonzero(opens & _may_be_space(data, offsets[1:] - 1) & ~blank)
    if len(rows):
        blank[rows] = pc.equal(pc.utf8_ltrim_whitespace(cells.take(rows)), "").fill_null(True)
    return blank


def _may_be_space(data: NDArray[np.uint8], positions: NDArray[np.int32]) -> Mask:
    # Space is ASCII up to 32, or is not ASCII, which wraps around to a negative byte.
    return data.take(positions, mode="clip").view(np.int8) <= ord(" ")


def trimmed(cells: pa.Array) -> pa.Array:
    """The cells without padding, and null where nothing is left. The text is copied only if it changes."""
    offsets, data = _layout(cells)
    edges = _may_be_space(data, offsets[:-1]) | _may_be_space(data, offsets[1:] - 1)
    if (edges & (offsets[1:] > offsets[:-1])).any():
        cells = pc.utf8_trim_whitespace(cells)
        offsets, data = _layout(cells)
    filled = offsets[1:] > offsets[:-1]
    if filled.all():
        return cells
    if cells.null_count:
        filled &= cells.is_valid().to_numpy(zero_copy_only=False)
    buffers = [np.packbits(filled, bitorder="little"), offsets, data]
    return pa.Array.from_buffers(pa.string(), len(cells), [pa.py_buffer(buffer) for buffer in buffers])
