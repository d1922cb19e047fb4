"""Where an encoder's files are. Only `fetch` may use the network, and only for a name that a user has given."""

from __future__ import annotations

import os
import re
import shlex
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from deciban.display import quoted
from deciban.errors import FileError, MissingFileError, require_extra

#: The network may lie in either place.
NETWORKS, TOKENISER = ("onnx/model.onnx", "model.onnx"), "tokenizer.json"
#: Names a folder in which to look first for the encoder of a model that exists.
VARIABLE = "DECIBAN_ENCODER"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)


class Files(NamedTuple):
    network: Path
    tokeniser: Path

    @staticmethod
    def in_folder(folder: str | Path) -> Files | None:
        for network in NETWORKS:
            if all(map(os.path.isfile, found := Files(Path(folder, network), Path(folder, TOKENISER)))):
                return found
        return None

    def find_checksum(self) -> str:
        """The SHA-256 of the two files end to end. They are read again only if they have changed."""
        try:
            stamps = tuple((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, self))
            return _digest(self, stamps)
        except OSError as error:
            raise FileError(
                f"The encoder's file {error.filename} cannot be read: {error.strerror}."
            ) from None


@lru_cache(maxsize=16)
def _digest(files: Files, stamps: object) -> str:
    import hashlib  # It would slow the start of every command.

    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def require_libraries() -> None:
    require_extra("embed", "onnxruntime", "tokenizers", "huggingface_hub")


def _find_cached(repository: str, revision: str | None) -> Files | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, TOKENISER, revision=revision)
    return Files.in_folder(Path(path).parent) if isinstance(path, str) else None


def _download(repository: str, revision: str | None) -> Files:
    from huggingface_hub import errors, hf_hub_download

    try:
        tokeniser = Path(hf_hub_download(repository, TOKENISER, revision=revision))
        # The hub's cache names each folder for its commit.
        commit = tokeniser.parent.name
        try:
            network = hf_hub_download(repository, NETWORKS[0], revision=commit)
        except errors.EntryNotFoundError:
            network = hf_hub_download(repository, NETWORKS[1], revision=commit)
    except Exception as error:  # The hub's client has errors of several libraries, which share no base.
        cause = str(error).strip().partition("\n")[0]
        raise FileError(
            f"The encoder {quoted(repository)} is no folder, and could not be fetched from the model hub, "
            f"where it needs {NETWORKS[0]} and {TOKENISER}: {cause}"
        ) from None
    return Files(Path(network), tokeniser)


def fetch(name: str) -> tuple[Files, str | None]:
    """The files of the encoder that a user has named, and their commit on the hub. Those in its cache will do."""
    require_libraries()
    if os.path.isdir(name) or not HUB_NAME.fullmatch(name):
        if found := Files.in_folder(name):
            return found, None
        raise MissingFileError(
            f"The encoder '{name}' is neither a name on the model hub, such as Xenova/all-MiniLM-L6-v2, "
            f"nor a folder with {TOKENISER} and {' or '.join(NETWORKS)}."
        )
    repository, _, revision = name.partition("@")
    found = _find_cached(repository, revision or None) or _download(repository, revision or None)
    return found, found.tokeniser.parent.name


def locate(name: str, revision: str | None, checksum: str) -> Files:
    """The files that a model was trained with, from this machine alone."""
    require_libraries()
    repository, folder = name.partition("@")[0], os.environ.get(VARIABLE)
    given = Files.in_folder(folder) if folder else None
    if given and given.find_checksum() == checksum:
        return given
    revision = revision if HUB_NAME.fullmatch(name) else None
    usual = _find_cached(repository, revision) if revision else Files.in_folder(name)
    if usual and usual.find_checksum() == checksum:
        return usual
    fault = "has changed since the model was trained" if usual else "is not on this machine"
    remedy = f"Put its files back, or set {VARIABLE} to a folder that has them."
    if folder:
        remedy = f"Nor does {VARIABLE} name a folder that has its files."
    if revision:
        words = ["hf", "download", repository, "--revision", revision, *["--force-download"] * bool(usual)]
        words += [word for part in (*NETWORKS, TOKENISER) for word in ("--include", part)]
        remedy = f"{remedy if folder else ''} Fetch it with: {shlex.join(words)}".strip()
    raise (FileError if usual else MissingFileError)(f"The model's encoder '{name}' {fault}. {remedy}")
