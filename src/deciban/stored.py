"""A classifier or a tagger that works on a model file itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

from deciban import store
from deciban.classifier import Classifier, Path
from deciban.classifier.estimator import Estimator
from deciban.classifier.tagger import Tagger
from deciban.model import Model


class _Stored(Estimator):
    """Each call sees the file as it is then, and each update is one durable transaction.

    Any number of processes and threads may use the same file at once.
    """

    _file: store.ModelFile

    @property
    def model_(self) -> Model:  # type: ignore[override]
        return self._file.snapshot().copy()

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Estimator:
        return (Tagger if isinstance(self, Tagger) else Classifier)(**self.get_params())

    def __reduce__(self) -> tuple[Any, ...]:
        return open, (self._file.path,)

    def _reading(self) -> AbstractContextManager[Model]:
        return self._file.reading()

    @contextmanager
    def _updating(self, learning: bool = False) -> Iterator[Model]:
        with self._file.updating() as model:
            yield model

    def _start_from(self, model: Model) -> None:
        try:
            store.save(model, self._file.path)
        except store.OverwriteError:
            raise store.OverwriteError(
                f"fit would discard the rows that {self._file.path} has learnt since it was trained. Use "
                "partial_fit, or fit a new one and save it there with replace=True."
            ) from None

    def close(self) -> None:
        """Let go of the file. Every update is on the disk already."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class StoredClassifier(_Stored, Classifier):
    """A `Classifier` that works on a model file itself."""


class StoredTagger(_Stored, Tagger):
    """A `Tagger` that works on a model file itself."""


def open(path: Path) -> StoredClassifier | StoredTagger:
    """The model in a file, to query and update in place.

    Each call reads only what it needs, and each update is one durable transaction. Many processes may share the file.

    Parameters
    ----------
    path : str or path
        A model file. `Classifier().save(path)` makes an empty one.

    Returns
    -------
    StoredClassifier or StoredTagger
        A `Classifier` or a `Tagger`, whichever the file holds. It also has `close` and can head a `with` block.

    Examples
    --------
    >>> import deciban
    >>> deciban.Classifier().save("inbox.model")
    >>> with deciban.open("inbox.model") as inbox:
    ...     inbox.partial_fit(["cheap", "lunch"], ["spam", "ham"]).predict(["cheap"]).tolist()
    ['spam']
    """
    file = store.ModelFile(path)
    with file.reading() as model:
        estimator = StoredTagger() if model.settings.tags else StoredClassifier()
        estimator._file = file
        return estimator._set_from(model.settings)
