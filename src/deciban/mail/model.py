"""The filter's model: its classes, its settings and where it is kept.

NumPy loads only when a model is opened, so that workers can be reading messages meanwhile.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from deciban.errors import FileError, InputError, MissingFileError
from deciban.readers.mail import MAIL_KINDS

if TYPE_CHECKING:
    from deciban.model import Model
    from deciban.schema.settings import Settings
    from deciban.store import ModelFile

HAM, SPAM = "ham", "spam"

#: The body has about a third of the weight, so that padding it with good words cannot outvote the rest.
WEIGHTS = {
    "subject": 0.2,
    "body": 0.7,
    "links": 0.2,
    "from": 0.3,
    "to": 0.2,
    "headers": 0.3,
    "structure": 0.1,
}


def filter_settings() -> Settings:
    """People teach a filter one class at a time, in proportions that say nothing of their incoming mail.

    So there is no prior and nothing is fitted: a score depends on the counts alone.
    """
    from deciban.schema.settings import Settings

    return Settings(characters=False, priors="uniform", alpha=0.25, fixed=WEIGHTS)


def default_path() -> str:
    """The model in the user's data folder."""
    if sys.platform == "win32":
        folder = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    elif not os.path.isabs(folder := os.environ.get("XDG_DATA_HOME", "")):
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        folder = os.path.expanduser(usual)
    return os.path.join(folder, "deciban", "mail.model")


def open_model(path: str, **options: Any) -> ModelFile:
    """The model at `path`, which must exist."""
    from deciban.store import ModelFile

    try:
        return ModelFile(path, **options)
    except MissingFileError:
        raise MissingFileError(
            f"There is no model at {path}. Name another with --model, or run 'deciban mail learn'."
        ) from None


def create_model(path: str) -> ModelFile:
    """The model at `path`, made with its folder if it is absent."""
    from deciban.store import ModelFile

    folder = os.path.dirname(os.path.abspath(os.path.expanduser(path)))
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot make the folder {folder} for the model: {error.strerror}.") from error
    return ModelFile(path, create=filter_settings())


def describe_path(path: str) -> str:
    """The path with the file's owner: admins often teach one user's model and filter with another's."""
    from deciban.store.failures import owner

    return path + owner(path)


def require_filter(model: Model, path: str) -> None:
    """Raise unless `model` is one of spam and ham in mail."""
    if model.settings.tags or not (
        set(model.classes) <= {HAM, SPAM} and set(model.kinds()) <= set(MAIL_KINDS)
    ):
        raise InputError(
            f"{describe_path(path)} is a model, but not one of '{SPAM}' and '{HAM}' in mail. "
            "Name another file with --model; 'deciban mail learn' creates it."
        )
