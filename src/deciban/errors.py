"""Every error that input can cause. Each is also the built-in error that a caller would expect."""

from __future__ import annotations

import importlib.util


class DecibanError(Exception):
    """The base of all of Deciban's errors. The message names the cause and, where there is one, the remedy."""


class InputError(DecibanError, ValueError):
    """Data or settings that cannot be used as given."""


class InputTypeError(InputError, TypeError):
    """Data of a type that cannot be used."""


class UnsuitedError(InputError):
    """Something that a model of tags cannot do."""


class FileError(DecibanError, OSError):
    """A file that cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file that does not exist."""


class ModelFileError(FileError, ValueError):
    """A file that is not a model, is damaged, or comes from a newer version."""


class MemoryLimitError(DecibanError, MemoryError):
    """A model that has outgrown the machine."""


class MissingExtraError(DecibanError, ImportError):
    """An optional part of Deciban whose dependencies are not installed."""


class DataWarning(UserWarning):
    """Something in the training data that deserves a look, such as a column that gives the label away."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless all of `modules` can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"This needs {module}, which comes with the '{extra}' extra. "
                f'In a clone of Deciban, run: pip install ".[{extra}]"'
            )
