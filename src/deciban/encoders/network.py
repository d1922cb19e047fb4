"""Runs an encoder: its tokeniser, and its network under ONNX Runtime. Neither file can hold code."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Positions
from deciban.data.parallel import mapped
from deciban.data.vectors import WIDEST
from deciban.encoders.files import Files
from deciban.encoders.progress import announce
from deciban.errors import FileError

Singles = NDArray[np.float32]

#: A text is read up to as many tokens as its tokeniser says, or else the usual number, and never beyond the most.
USUAL_TOKENS, MOST_TOKENS = 256, 512
#: No more characters are looked at than so many for each of those tokens.
CHARACTERS_A_TOKEN = 32
#: What tokenisers give for letters that they lack.
UNKNOWN_MARKS = ("[UNK]", "<unk>")
#: A batch has about so many tokens, which keeps its work in the processor's cache.
BATCH_TOKENS = 512
#: So many texts are tokenised, and sorted into batches, at a time.
TEXTS_AT_ONCE = 16_384


def _start_session(network: bytes) -> Any:
    """From bytes, so that the network can name no other file to read."""
    # Otherwise ONNX Runtime reports its use to its makers, over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Whole batches go to our own threads, which wait for nothing and survive a fork.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


class Network:
    """A text's vector is the mean of its tokens' vectors. Its length is the share of them that the tokeniser knows."""

    def __init__(self, files: Files) -> None:
        from tokenizers import Tokenizer, Truncation

        try:
            tokeniser = Tokenizer.from_file(str(files.tokeniser))
            stated = tokeniser.truncation.max_length if tokeniser.truncation else USUAL_TOKENS
            self.most_tokens = min(stated, MOST_TOKENS)
            tokeniser.truncation, tokeniser.padding = Truncation(self.most_tokens), None
            self._tokeniser = tokeniser.compile()
            self._unknown = [
                at for mark in UNKNOWN_MARKS if (at := self._tokeniser.token_to_id(mark)) is not None
            ]
            self._marks = len(self._tokeniser.encode(""))
            self._session = _start_session(network := files.network.read_bytes())
            self._inputs = [each.name for each in self._session.get_inputs()]
            self._outputs = [each.name for each in self._session.get_outputs()[:1]]
            shape = self._run(ids := np.array([self._tokenise("A first text.")])).shape
            if len(shape) != 3 or shape[:2] != ids.shape or shape[2] > WIDEST:
                raise ValueError("its first output is not a vector for each token")
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise FileError(
                f"The files in {files.tokeniser.parent} cannot be used as a sentence encoder: {error}"
            ) from None
        self.width: int = shape[2]
        # Such a network rounds by the range of a whole batch, so a text's vector would depend on its neighbours.
        self._batch_tokens = 1 if b"DynamicQuantize" in network else BATCH_TOKENS

    def _cut(self, text: str) -> str:
        return text[: CHARACTERS_A_TOKEN * self.most_tokens].encode(errors="replace").decode()

    def _tokenise(self, text: str) -> list[int]:
        return self._tokeniser.encode(self._cut(text)).ids or [0]

    def _run(self, ids: Positions) -> Singles:
        """For texts of equally many tokens, as [texts, tokens, width]."""
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        given = {name: known[name] for name in self._inputs if name in known}
        return self._session.run(self._outputs, given)[0].astype(np.float32, copy=False)

    def _find_scales(self, ids: Positions, sums: Singles) -> Singles:
        """What turns the sum of each text's tokens into its vector, as [texts, 1]."""
        known = 1 - np.isin(ids, self._unknown).sum(axis=1) / max(ids.shape[1] - self._marks, 1)
        return (known / np.linalg.norm(sums, axis=1).clip(1e-30))[:, None].astype(np.float32)

    def encode(self, texts: Sequence[str | None], threads: int | None) -> Singles:
        """As [texts, width]. A batch holds texts of one length, so no work goes into padding."""
        vectors, done, counting = np.empty((len(texts), self.width), np.float32), 0, threading.Lock()
        tokens: dict[int, list[int]] = {}

        def fill(rows: Positions) -> None:
            nonlocal done
            sums = self._run(ids := np.array([tokens[row] for row in rows.tolist()])).sum(axis=1)
            sums *= self._find_scales(ids, sums)
            # Products of the tiny numbers in a network's unused places would underflow, which is slow.
            vectors[rows] = sums * (np.abs(sums) > 1e-15)
            with counting:
                announce(done := done + len(rows), len(texts))

        for start in range(0, len(texts), TEXTS_AT_ONCE):
            rows = range(start, min(start + TEXTS_AT_ONCE, len(texts)))
            tokens = {row: self._tokenise(texts[row] or "") for row in rows}
            lengths, batches = np.array([*map(len, tokens.values())]), []
            for length in np.unique(lengths).tolist():
                alike = start + np.flatnonzero(lengths == length)
                batches += np.array_split(
                    alike, min(len(alike) * length // self._batch_tokens + 1, len(alike))
                )
            # Short and long texts come mixed, so that the share that is done tells the time that is left.
            mapped(fill, [batches[at] for at in np.random.default_rng(0).permutation(len(batches))], threads)
        return vectors

    def split(self, text: str, spans: Sequence[tuple[int, int]]) -> tuple[Singles, Positions]:
        """A text's vector as a sum of one part for each token, and the place in `spans` of each one's word.

        That is -1 for a token of no word, such as the marks for the start and the end.
        """
        ids, text = self._tokenise(text), self._cut(text)
        parts = self._run(np.array([ids]))[0]

        def count_tokens(end: int) -> int:
            return len(self._tokeniser.encode(text[:end].rstrip(), add_special_tokens=False))

        # The tokeniser gives no offsets, so a word's tokens are those that it adds to the text before it.
        bare = self._tokeniser.encode(text, add_special_tokens=False).ids
        first = ids.index(bare[0]) if bare and bare[0] in ids else 0
        words = np.full(len(ids), -1)
        own = words[first : first + min(len(bare), self.most_tokens - self._marks)]
        for at, (start, end) in enumerate(spans):
            if (before := count_tokens(start)) >= len(own):
                break
            own[before : count_tokens(end)] = at
        return parts * self._find_scales(np.array([ids]), parts.sum(axis=0)[None]), words
