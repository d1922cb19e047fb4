"""The model file: one SQLite database that holds a model, and that many processes can read and teach at once."""

from deciban.store.failures import AccessError, BusyError, OverwriteError
from deciban.store.file import ModelFile
from deciban.store.saving import Stamp, check_target, initialise, is_model, load, save

__all__ = [
    "AccessError",
    "BusyError",
    "ModelFile",
    "OverwriteError",
    "Stamp",
    "check_target",
    "initialise",
    "is_model",
    "load",
    "save",
]
