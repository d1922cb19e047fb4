"""`Encoder`: a sentence encoder as a model knows it, with a memory of the vectors that it has lately given."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from deciban.data.arrays import Keys, Positions
from deciban.data.batch import Batch
from deciban.data.cells import Cells, Texts
from deciban.data.conversion import cells_of
from deciban.data.mixed import select_words
from deciban.data.vectors import Vectors
from deciban.display import quoted
from deciban.encoders import files
from deciban.encoders.network import Network, Singles
from deciban.errors import InputError, InputTypeError
from deciban.kernels import strings
from deciban.kernels.counting import numbered
from deciban.schema.settings import Settings

#: The bytes of vectors that a process keeps for each encoder, unless it is asked to keep more.
MEMORY = 64 << 20


class _Memory:
    """The latest vectors, under the hashes of their texts. The oldest makes way for a new one."""

    def __init__(self, width: int) -> None:
        self._vectors = np.empty((max(MEMORY // (4 * width), 1), width), np.float32)
        self._places: dict[int, int] = {}
        #: The key at each place that has been filled.
        self._keys: list[int] = []
        self._next = 0
        self._lock = threading.Lock()

    def recall(self, keys: Keys) -> tuple[Singles, Positions]:
        """The vectors of these keys, and which of them are still to be filled in."""
        with self._lock:
            places = np.fromiter(map(self._places.get, keys.tolist(), repeat(-1)), np.int64, len(keys))
            return self._vectors[places], np.flatnonzero(places < 0)

    def keep(self, keys: Keys, vectors: Singles) -> None:
        with self._lock:
            for key, vector in zip(keys.tolist(), vectors, strict=True):
                if key in self._places:
                    continue
                place = self._next % len(self._vectors)
                if place < len(self._keys):
                    del self._places[self._keys[place]]
                self._keys[place : place + 1] = [key]
                self._vectors[place], self._places[key], self._next = vector, place, place + 1

    def grow(self, more: int) -> None:
        with self._lock:
            grown = np.empty((len(self._vectors) + more, self._vectors.shape[1]), np.float32)
            self._next = len(self._keys)
            grown[: self._next] = self._vectors[: self._next]
            self._vectors = grown


@lru_cache(maxsize=2)
def _load(found: files.Files, checksum: str) -> tuple[Network, _Memory]:
    network = Network(found)
    return network, _Memory(network.width)


@dataclass(frozen=True)
class Encoder:
    """A sentence encoder, which turns each text into a vector of its meaning.

    `Classifier(encoder=...)` needs only the name. Use this class to get the vectors themselves, or to encode a
    pile of texts once. All classifiers of a process that have the same encoder share its latest vectors.

    Attributes
    ----------
    name : str
        A name on the model hub, or a folder.
    revision : str or None
        The commit on the hub.
    checksum : str
        The SHA-256 of its network and its tokeniser, end to end.

    Examples
    --------
    >>> from deciban import Classifier
    >>> Classifier().fit(["cheap", "lunch"], ["spam", "ham"]).model_.encoder is None
    True
    >>> encoder = Encoder.fetch("Xenova/all-MiniLM-L6-v2")  # doctest: +SKIP
    >>> encoder.encode(["My parcel is late"]).shape  # doctest: +SKIP
    (1, 384)
    """

    name: str
    revision: str | None
    checksum: str

    @staticmethod
    def fetch(name: str | os.PathLike[str]) -> Encoder:
        """The encoder in a folder, or on the hub as OWNER/NAME or OWNER/NAME@REVISION. It is downloaded once."""
        found, revision = files.fetch(name := os.fspath(name))
        return Encoder(name if revision else os.path.abspath(name), revision, found.find_checksum())

    @staticmethod
    def of(settings: Settings) -> Encoder | None:
        """The encoder of a model with these settings, if it has one."""
        if settings.encoder is None or settings.encoder_checksum is None:
            return None
        return Encoder(settings.encoder, settings.encoder_revision, settings.encoder_checksum)

    @cached_property
    def _loaded(self) -> tuple[Network, _Memory]:
        return _load(files.locate(self.name, self.revision, self.checksum), self.checksum)

    def __reduce__(self) -> tuple[object, ...]:
        return Encoder, (self.name, self.revision, self.checksum)

    def load(self) -> Network:
        """Read its files now, and not at their first use. Raises `FileError` if they are missing or changed."""
        return self._loaded[0]

    def encode(self, texts: Iterable[str | None], n_jobs: int | None = -1, keep: bool = False) -> Singles:
        """The vectors of some texts as [texts, width]: all NaN for a text of which it knows nothing.

        A vector's length is 1, less the share of the text's tokens that the encoder lacks, as those of another script.
        With `keep`, the process's memory of vectors first grows by as many, so that classifiers find them all there.
        """
        cells = _to_texts(texts)
        if keep:
            self.reserve(len(cells))
        found = self.encode_cells(cells, n_jobs)
        vectors = found.to_array().astype(np.float32, copy=False)
        vectors[found.missing()] = np.nan
        return vectors

    def reserve(self, texts: int) -> None:
        """Let the process's memory of vectors hold so many more."""
        self._loaded[1].grow(texts)

    def remember(self, texts: Iterable[str | None], vectors: Any) -> None:
        """Take back the vectors that `encode` once gave for these texts, so that it need not work them out again."""
        (network, memory), cells = self._loaded, _to_texts(texts)
        if (vectors := np.asarray(vectors, np.float32)).shape != (len(cells), network.width):
            raise InputError(
                f"There must be a vector of {network.width} numbers for each of {len(cells):,} texts, "
                f"but their shape is {vectors.shape}."
            )
        memory.keep(cells.hashes(), np.nan_to_num(vectors, posinf=0, neginf=0))

    def estimate_memory(self) -> int:
        """The most bytes that loading it takes, with its memory of vectors. The network is copied while it loads."""
        return MEMORY + 4 * files.locate(self.name, self.revision, self.checksum).network.stat().st_size

    def encode_cells(self, cells: Cells, threads: int | None) -> Vectors:
        """Each distinct text is encoded once. A cell that has no text is a gap."""
        (network, memory), texts = self._loaded, select_texts(cells)
        given = np.flatnonzero(~texts.missing())
        firsts, places = numbered(keys := texts.hashes()[given])
        vectors, unknown = memory.recall(keys[firsts])
        new = [texts.strings[row] or "" for row in given[firsts[unknown]].tolist()]
        vectors[unknown] = network.encode(new, threads)
        if not np.isfinite(vectors[unknown]).all():
            raise InputError(f"The encoder '{self.name}' gave a vector that is not finite.")
        memory.keep(keys[firsts[unknown]], vectors[unknown])
        which = np.full(len(texts), -1)
        which[given] = np.where(np.einsum("ij,ij->i", vectors, vectors)[places] > 0, places, -1)
        return Vectors(vectors, which)

    def encode_column(self, batch: Batch, column: str, threads: int | None) -> Vectors:
        """The batch keeps the vectors, and so do any rows that are taken from it."""
        if column not in batch.vectors:
            batch.vectors[column] = self.encode_cells(batch.columns[column], threads)
        return batch.vectors[column]


def _to_texts(texts: Iterable[str | None]) -> Texts:
    if isinstance(texts, str) or not isinstance(cells := cells_of(list(texts), "text"), Texts):
        raise InputTypeError(f"An encoder takes a sequence of strings; got {quoted(texts)}.")
    return cells


def pin_encoder(settings: Settings) -> Settings:
    """The settings of a new model, with the revision and the checksum of any encoder that they name."""
    if settings.encoder is None or settings.encoder_checksum is not None:
        return settings
    found = Encoder.fetch(settings.encoder)
    return replace(settings, encoder_revision=found.revision, encoder_checksum=found.checksum)


def select_texts(cells: Cells) -> Texts:
    """What the encoder reads of each cell. A user's own tokens are joined with spaces."""
    if isinstance(words := select_words(cells), Texts):
        return words
    ends = words.offsets.tolist()
    rows = (range(ends[row], ends[row + 1]) for row in range(len(words)))
    return Texts(strings.from_objects([" ".join(words.strings[at] or "" for at in row) for row in rows]))
