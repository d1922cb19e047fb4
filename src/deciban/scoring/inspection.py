"""Looking into a model: its most telling features, a word's counts, a column's distribution and weight."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Keys
from deciban.data.labels import Label
from deciban.display import listed, quoted
from deciban.encoders.encoder import Encoder
from deciban.errors import InputError
from deciban.kernels.alphabet import normalise
from deciban.likelihoods.guessed import count_guessed_rows
from deciban.likelihoods.registry import build_schema, choose_name
from deciban.schema.matching import Schema
from deciban.schema.times import spell_time
from deciban.scoring.decisions import place_of
from deciban.scoring.importances import measure_importances
from deciban.scoring.pairs import HeatMap, Pair, make_heat_map, rank_pairs
from deciban.scoring.predicting import Predicting
from deciban.statistics.counts import Counts


class Feature(NamedTuple):
    """A word or a category's value. The arrays are in the order of the model's classes."""

    column: str
    name: str
    #: The rows of each class that hold it.
    counts: Floats
    #: The smoothed share of each class's rows that hold it.
    likelihoods: Floats
    #: The log of that share over the same share among all other classes.
    log_odds: Floats
    #: All the rows that hold it.
    rows: float


class Distribution(NamedTuple):
    kind: str
    values: list[Any]
    #: [values, classes]: probabilities of a category's values, or densities over a grid of numbers.
    likelihoods: Floats


def _named_counts(model: Predicting, only: str | None = None) -> Iterator[tuple[str, Counts]]:
    for name, column in model.tally.columns.items():
        views = {
            "text": ["words"],
            "counts": ["words"],
            "category": ["values"],
            "date": ["weekday", "hour", "month"],
        }.get(model.tally.kinds.get(name, ""), [])
        if only in (None, name):
            yield from (
                (name, column.statistics[view])
                for view in views
                if view in column.statistics and column.statistics[view].whole().names
            )


def smooth_shares(own: Floats, everyone: Floats, rows: Floats, all_rows: float) -> tuple[Floats, Floats]:
    """The smoothed share of rows that hold a feature, in a class and outside it."""
    usual = (everyone + 0.5) / (all_rows + 1)
    pull = 1 / np.maximum(usual, 1 / np.maximum(np.minimum(rows, all_rows - rows), 1))
    return (own + pull * usual) / (rows + pull), (everyone - own + pull * usual) / (all_rows - rows + pull)


def _features(model: Predicting, column: str, counts: Counts, keys: Keys) -> list[Feature]:
    table, tally = counts.whole(), model.tally
    own = table.dense(keys, len(tally.labels))[:, tally.order]
    inside, outside = smooth_shares(
        own, own.sum(axis=1, keepdims=True), tally.class_rows[tally.order], tally.class_rows.sum()
    )
    assert table.names is not None
    names = [table.names.of(key) for key in keys]
    odds = np.log(inside / outside)
    return [
        Feature(column, name, own[at], inside[at], odds[at], float(own[at].sum()))
        for at, name in enumerate(names)
        if name is not None
    ]


def _plain_number(value: float) -> int | float:
    return int(value) if value.is_integer() else value


class Inspecting(Predicting):
    """What a model can say about itself."""

    @property
    def classes(self) -> list[Label]:
        return [self.tally.labels[code] for code in self.tally.order]

    @property
    def class_rows(self) -> dict[Label, float]:
        rows = self.tally.class_rows[self.tally.order].tolist()
        return dict(zip(self.classes, map(_plain_number, rows), strict=True))

    @property
    def rows(self) -> float:
        return _plain_number(float(self.tally.class_rows.sum()))

    @property
    def schema(self) -> Schema:
        return self.scorer.schema if self._is_ready() else build_schema(self.counted, self.settings)

    @property
    def encoder(self) -> Encoder | None:
        return Encoder.of(self.settings)

    @property
    def can_predict(self) -> bool:
        """Whether it has two classes. A model of tags needs one tag, beside its total."""
        return len(self.counted.labels) > 1

    @property
    def is_tuned(self) -> bool:
        """Whether its weights have been fitted."""
        return self.weights.fitted

    @property
    def log_priors(self) -> Floats:
        """Where the scores of a row without evidence stand."""
        return self.scorer.starts[0]

    def kinds(self) -> dict[str, str]:
        """The kind of each column of the input that has had a filled cell."""
        found: dict[str, str] = {}
        for name, kind in self.tally.kinds.items():
            found |= dict.fromkeys(self.tally.columns[name].spec.sources, "number") or {name: kind}
        return found

    def likelihood_for(self, column: str, kind: str) -> str:
        """The name of the likelihood that a column of this kind would get."""
        return choose_name(column, kind, self.settings)

    def summary(self) -> dict[str, Any]:
        likelihoods: dict[str, str] = {}
        features = {}
        for name in self.tally.used:
            column, kind = self.tally.columns[name], self.tally.kinds[name]
            likelihoods |= dict.fromkeys(
                column.spec.sources or [name], choose_name(name, kind, self.settings)
            )
            features[name] = sum(int(counts.features.sum()) for counts in column.tables().values())
        return {
            "rows": self.rows,
            "classes": self.class_rows,
            "columns": likelihoods,
            "kinds": self.kinds(),
            "features": sum(features.values()),
            "column_features": features,
            "plain": self.settings.plain,
            "label": self.settings.label_column,
            "id": self.settings.id_column,
            **({"guessed_rows": round(guessed)} if (guessed := count_guessed_rows(self.tally).sum()) else {}),
            **self._describe_time(),
            **({"encoder": asdict(encoder)} if (encoder := self.encoder) else {}),
        }

    def _describe_time(self) -> dict[str, Any]:
        if self.settings.half_life is None:
            return {}
        newest = self.counted.clock and spell_time(self.counted.clock.now)
        return {"half_life": self.settings.half_life, "time": self.settings.time, "newest": newest}

    def inspect(self, top: int = 10, query: str | None = None, classes: int | None = 20) -> dict[str, Any]:
        """The summary with the weights and, for the commonest `classes`, the `top` most telling features, as JSON.

        With `query`, it has the features that start so instead.
        """
        names = [label if isinstance(label, str) else json.dumps(label) for label in self.classes]

        def describe(feature: Feature) -> dict[str, Any]:
            counts = {names[c]: float(feature.counts[c]) for c in feature.counts.nonzero()[0]}
            return {"column": feature.column, "feature": feature.name, "counts": counts}

        rows, name_of = self.class_rows, dict(zip(self.classes, names, strict=True))
        found = {**self.summary(), "classes": dict(zip(names, rows.values(), strict=True))}
        if query is not None:
            return {**found, "found": [describe(feature) for feature in self.search(query, top)]}
        shown = sorted(rows, key=lambda label: -rows[label])[:classes]
        telling = self.telling(top, shown) if top and self.can_predict else {}
        return {
            **found,
            "weights": self.column_weights() if self.can_predict else {},
            "pairs": [pair.to_dict() for pair in self.pairs(top)],
            "telling": {name_of[label]: [*map(describe, features)] for label, features in telling.items()},
        }

    def column_weights(self) -> dict[str, float]:
        """Each column's weight: 1 in plain mode. For several channels, the mean of those above 0."""
        weights = {name: self.scorer.weights[self.scorer.main[name].block] for name in self.tally.used}
        return {name: float(own.sum() / max(np.count_nonzero(own), 1)) for name, own in weights.items()}

    def importances(self) -> dict[str, Floats]:
        """What each column that is used says about the class, in nats. A matrix has a number for each of its own."""
        return measure_importances(self.scorer, self.weights.copies) if len(self.classes) > 1 else {}

    def pairs(self, limit: int | None = 10) -> list[Pair]:
        """The pairs of columns that say most together, beyond what each says alone."""
        return rank_pairs(self.scorer)[:limit] if len(self.classes) > 1 else []

    def heat_map(self, first: str, second: str, limit: int = 12) -> HeatMap:
        """The counts and the evidence of a pair of columns, with at most `limit` values or ranges of each."""
        return make_heat_map(self.scorer, first, second, limit)

    def telling(
        self, limit: int = 10, classes: Sequence[Label] | None = None, column: str | None = None
    ) -> dict[Label, list[Feature]]:
        """For each class, the features that speak most for it: both strongly and often."""
        tally = self.tally
        wanted = self.classes if classes is None else list(classes)
        codes = {label: code for code, label in enumerate(tally.labels)}
        found: dict[int, list[tuple[float, Feature]]] = {
            codes[label] if label in codes else place_of(label, self.classes, "classes"): []
            for label in wanted
        }
        for name, counts in _named_counts(self, column):
            table = counts.whole()
            own, rows = table.values[:, 0], tally.class_rows[table.classes]
            inside, outside = smooth_shares(
                own, table.by_cell(table.by_feature(own)), rows, tally.class_rows.sum()
            )
            worth = np.log(inside / outside) * np.sqrt(own / rows)
            cells = np.flatnonzero(
                (worth > 0)
                & ((table.keys % 2 == 0) | (tally.kinds[name] == "category"))
                & np.isin(table.classes, list(found))
            )
            cells = cells[np.lexsort((-worth[cells], table.classes[cells]))]
            owners = table.classes[cells]
            for cell in cells[np.arange(len(cells)) - owners.searchsorted(owners) < limit].tolist():
                features = _features(self, name, counts, table.keys[cell : cell + 1])
                found[table.classes[cell]] += [(worth[cell], feature) for feature in features]
        best = {code: sorted(pairs, key=lambda pair: -pair[0])[:limit] for code, pairs in found.items()}
        return {tally.labels[code]: [feature for _, feature in pairs] for code, pairs in best.items()}

    def search(self, query: str, limit: int = 20) -> list[Feature]:
        """The features that begin with `query`: that very word first, then the commonest."""
        found, spellings = [], {query.strip(), normalise(query.strip()), query.strip().capitalize()} - {""}
        for column, counts in _named_counts(self):
            table = counts.whole()
            assert table.names is not None
            sizes = np.diff(table.names.ends, prepend=0)
            for prefix in (spelling.encode(errors="replace") for spelling in spellings):
                matches = np.flatnonzero(sizes >= len(prefix))
                for at, byte in enumerate(prefix[:255]):
                    matches = matches[
                        table.names.data[table.names.ends[matches] - sizes[matches] + at] == byte
                    ]
                keys = table.names.keys[matches]
                rows = (
                    table.by_feature(table.values[:, 0])[table.features.searchsorted(keys)]
                    if len(keys)
                    else keys
                )
                found += _features(
                    self, column, counts, keys[np.lexsort((-rows, sizes[matches] > len(prefix)))[:limit]]
                )
        unique = {(feature.column, feature.name): feature for feature in found}.values()
        return sorted(unique, key=lambda feature: (feature.name not in spellings, -feature.counts.sum()))[
            :limit
        ]

    def distribution(self, column: str, limit: int = 120) -> Distribution:
        """Empty for text and counts, and for a column that was constant."""
        scorer = self.scorer
        if column not in scorer.main:
            raise InputError(
                f"The model does not use a column {quoted(column)}; it uses {listed(scorer.main)}."
            )
        kind, profile = self.tally.kinds[column], scorer.main[column].profile(limit)
        if profile is None:
            return Distribution(kind, [], np.empty((0, len(scorer.classes))))
        return Distribution(kind, profile.values, profile.likelihoods[:, scorer.order])
