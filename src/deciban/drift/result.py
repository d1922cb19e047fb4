"""What `drift` finds, and its words, which Python, the command and the report share."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from deciban.data.labels import Label
from deciban.display import format_number, percent, plural, printable

#: So many classes are shown: those whose shares have moved most.
CLASSES_SHOWN = 10


@dataclass(frozen=True)
class Change:
    """The share of the cells that have some trait, such as "over 90": as the model expects it, and as found."""

    trait: str
    expected: float
    found: float
    #: Whether the model knows only the most that it can expect.
    at_most: bool = False

    def __str__(self) -> str:
        return f"{self.trait}: {'at most ' * self.at_most}{percent(self.expected)}, now {percent(self.found)}"


@dataclass(frozen=True)
class ColumnDrift:
    shifted: bool
    kind: str
    #: The largest change that is beyond chance, as Cohen's h: 0.2 is small, 0.8 is large, and 3.14 is total.
    size: float
    #: If it has shifted, the largest changes.
    changes: list[Change]
    #: {word or value that the model does not know: its share of the rows}, commonest first.
    new: dict[str, float]
    #: For numbers, the mean in the training rows and in these.
    means: tuple[float, float] | None
    #: If it has shifted, what a chart of it shows.
    profile: list[Change] = field(repr=False)

    def describe_means(self) -> str | None:
        if self.means is None:
            return "the mean of the vectors has moved" if self.kind == "vector" and not self.changes else None
        before, now = self.means
        ratio = now / before if before else 0
        times = f" ({format_number(ratio, 3)} times)" if ratio > 0 and not 2 / 3 < ratio < 1.5 else ""
        return f"mean: {format_number(before)}, now {format_number(now)}{times}"

    def describe_new(self) -> str:
        return ", ".join(f"'{name}' {percent(share)}" for name, share in self.new.items())


@dataclass(frozen=True, repr=False)
class Drift:
    """How some rows differ from the training rows, from `Classifier.drift`. It prints as a short report.

    Attributes
    ----------
    rows : int
        How many were compared.
    columns : dict
        {name: ColumnDrift}, the most shifted first. Each says whether it has `shifted`, by what `size`, with which
        `changes`, and what is `new` in it.
    unfamiliar, usually_unfamiliar : float
        The share of the rows that are unlike the training rows, and the share to expect. If the model has no
        familiarity, those are the rows in which it knows nothing, and None.
    classes, training_classes : dict
        {class: its share}, as estimated for these rows and as it was in training.
    unfamiliar_shifted, classes_shifted : bool
        Whether those have changed.
    notes : list of str
        What limits the findings.

    Examples
    --------
    >>> from deciban import Classifier
    >>> toy = Classifier().fit({"age": range(20, 80)}, ["young"] * 30 + ["old"] * 30)
    >>> found = toy.drift({"age": [365 * age for age in range(20, 80)]})
    >>> found.shifted, str(found.columns["age"].changes[0])
    (True, 'over 79: 0.0%, now 100.0%')
    """

    rows: int
    columns: dict[str, ColumnDrift]
    unfamiliar: float
    usually_unfamiliar: float | None
    unfamiliar_shifted: bool
    classes: dict[Label, float]
    training_classes: dict[Label, float]
    classes_shifted: bool
    notes: list[str]

    @property
    def shifted_columns(self) -> dict[str, ColumnDrift]:
        return {name: column for name, column in self.columns.items() if column.shifted}

    @property
    def shifted(self) -> bool:
        """Whether anything has."""
        return bool(self.shifted_columns) or self.classes_shifted or self.unfamiliar_shifted

    def to_dict(self) -> dict[str, Any]:
        """As `deciban drift --json` prints it."""
        found = {"shifted": self.shifted, **asdict(self)}
        for column in found["columns"].values():
            column["means"] = column["means"] and list(column["means"])
            del column["profile"]
        return found

    def summarise(self) -> str:
        count, found = len(self.shifted_columns), []
        if count and len(self.columns) == 1:
            found.append(f"the column '{next(iter(self.columns))}' has shifted")
        elif count:
            found.append(
                f"{count:,} of {len(self.columns):,} columns {'has' if count == 1 else 'have'} shifted"
            )
        found += ["the shares of the classes have shifted"] * self.classes_shifted
        found += ["more are unfamiliar than usual"] * self.unfamiliar_shifted
        sentence = ", and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]])) or "nothing has shifted"
        return f"In {plural(self.rows, 'row')}, {sentence}."

    def describe_unfamiliar(self) -> str:
        if self.usually_unfamiliar is None:
            return f"The model knows nothing in {percent(self.unfamiliar)} of the rows."
        usual = f"about {self.usually_unfamiliar:.0%} is usual"
        return f"{percent(self.unfamiliar)} of the rows are unfamiliar, where {usual}."

    def compare_classes(self, limit: int | None = CLASSES_SHOWN) -> list[Change]:
        """In their order, or of too many those that have moved most."""
        changes = [Change(str(c), self.training_classes[c], share) for c, share in self.classes.items()]
        if len(changes) > CLASSES_SHOWN:
            changes.sort(key=lambda change: -abs(change.found - change.expected))
        return changes[:limit]

    def __repr__(self) -> str:
        lines = [self.summarise()]
        for name, column in self.columns.items():
            facts = [column.describe_means(), *map(str, column.changes)] if column.shifted else []
            facts += [f"new: {column.describe_new()}"] * bool(column.new)
            title = f"{name}{'' if column.shifted else ' (not shifted)'}"
            lines += [title, *(f"  {fact}" for fact in facts if fact)] if facts else []
        lines += ["Classes", *(f"  {change}" for change in self.compare_classes())]
        return "\n".join(map(printable, [*lines, self.describe_unfamiliar(), *self.notes]))
