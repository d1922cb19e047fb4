"""What every statistic does. Each registers itself here, so that a model file can name it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self, TypeVar

from numpy.typing import NDArray

from deciban.data.arrays import Codes
from deciban.statistics.clock import Scale

Arrays = Mapping[str, NDArray[Any]]
Statistics = Mapping[str, Any]
#: The class of each statistic, under the name that it has in a file.
STATISTICS: dict[str, Any] = {}


class Statistic(Protocol):
    """Something counted per class. It is immutable, and need not know of classes that it has never seen."""

    def plus(self, other: Self) -> Self: ...

    def minus(self, other: Self) -> Self:
        """Raises `ShortfallError` if `other` cannot be part of this."""

    def reclassed(self, codes: Codes) -> Self:
        """Class c becomes codes[c], or is dropped if that is -1. Classes may meet."""

    def scaled(self, by: Scale) -> Self:
        """As if every row's weight were divided by some number."""

    def to_arrays(self) -> Arrays: ...

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int) -> Self:
        """Raises `ValueError` or `KeyError` if the arrays are not those of a statistic on so many classes."""


Registered = TypeVar("Registered", bound=type[Statistic])


def register(name: str) -> Callable[[Registered], Registered]:
    def add(statistic: Registered) -> Registered:
        STATISTICS[name] = statistic
        return statistic

    return add
