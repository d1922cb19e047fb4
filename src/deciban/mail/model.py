"""The filter's model: its classes, its settings and where it is kept."""

from __future__ import annotations

import os
import sys

from deciban.core.model import Model
from deciban.core.settings import Settings
from deciban.errors import InputError
from deciban.readers.mail import MAIL_KINDS

HAM, SPAM = "ham", "spam"

# People teach a filter one class at a time, and in proportions that say nothing of their incoming mail.
# So there is no prior and nothing is fitted: a score depends on the counts alone. The body has about a
# third of the weight, so that padding it with good words cannot outvote the other columns.
SETTINGS = Settings(
    characters=False,
    priors="uniform",
    alpha=0.25,
    fixed={
        "body": 0.7,
        "subject": 0.2,
        "links": 0.2,
        "from": 0.3,
        "to": 0.2,
        "headers": 0.3,
        "structure": 0.1,
    },
)


def default_path() -> str:
    """The model in the user's data folder."""
    if sys.platform == "win32":
        folder = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    elif not os.path.isabs(folder := os.environ.get("XDG_DATA_HOME", "")):
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        folder = os.path.expanduser(usual)
    return os.path.join(folder, "deciban", "mail.model")


def require_filter(model: Model, path: str) -> None:
    """Raise unless `model` is one of spam and ham in mail."""
    if not (set(model.classes) <= {HAM, SPAM} and set(model.kinds()) <= set(MAIL_KINDS)):
        raise InputError(
            f"{path} is a model, but not one of '{SPAM}' and '{HAM}' in mail. "
            "Name another file with --model; 'deciban mail learn' creates it."
        )
