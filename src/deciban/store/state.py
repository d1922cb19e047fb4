"""A model as plain data, for the store to keep, and back again with everything checked."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

import numpy as np

from deciban.data.cells import Matrix, Texts
from deciban.data.labels import as_label, check_one_type
from deciban.data.mixed import Mixed
from deciban.errors import ModelFileError
from deciban.likelihoods.base import select_cells
from deciban.likelihoods.features.text import TOKENISER
from deciban.likelihoods.registry import choose_likelihood, list_kinds_to_count
from deciban.model import Model
from deciban.schema.settings import Settings, probability
from deciban.schema.spec import ColumnSpec
from deciban.scoring.calibration import Calibration
from deciban.scoring.familiarity import Reference
from deciban.scoring.weights import Accuracy, Weights
from deciban.statistics.base import STATISTICS, Arrays
from deciban.statistics.clock import Clock
from deciban.statistics.codes import CodeSketch
from deciban.statistics.column import Column
from deciban.statistics.counts import Counts, Labelled, Storage, Sums
from deciban.statistics.joint.combinations import Combinations
from deciban.statistics.joint.plan import Plan
from deciban.statistics.joint.products import Products
from deciban.statistics.joint.scatter import PooledScatter
from deciban.statistics.moments import Moments
from deciban.statistics.sketch import Sketch
from deciban.statistics.table import Names, Table
from deciban.statistics.tally import Tally
from deciban.store import migration
from deciban.store.database import FORMAT
from deciban.store.tags import describe_tags, restore_tags
from deciban.tagging.model import TagModel, make_model

_WEIGHT_ARRAYS = {
    "point": "f8",
    "gradient": "f8",
    "triangle": "f4",
    "curved": "i8",
    "mass": "f8",
    "balance": "f8",
    "influence": "f8",
}


class State(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, Any]
    tables: dict[str, Counts]


def _pairs(mapping: Any) -> Any:
    """JSON's keys are strings, and labels need not be."""
    return [list(pair) for pair in mapping.items()] if isinstance(mapping, Mapping) else mapping


def _keep_joint(tally: Tally, arrays: dict[str, Any]) -> dict[str, Any]:
    """Add the arrays of what is counted across columns, if anything is, and describe them."""
    if tally.combinations.plan == Plan():
        return {}
    parts: dict[str, Combinations | Products] = {
        "combinations": tally.combinations,
        "products": tally.products,
    }
    for name, statistic in parts.items():
        arrays.update({f"{name}/{part}": array for part, array in statistic.to_arrays().items()})
    return {name: statistic.describe() for name, statistic in parts.items()}


def state_of(model: Model) -> State:
    accuracy = model.accuracy
    state, tally, weights = State({}, {}, {}), model.counted, model.weights

    def keep(name: str, statistic: Any) -> str:
        state.arrays.update({f"{name}/{part}": array for part, array in statistic.to_arrays().items()})
        if isinstance(statistic, Counts):
            state.tables[name] = statistic
        return next(kind for kind, its_type in STATISTICS.items() if isinstance(statistic, its_type))

    for name, statistic in {"rows": tally.rows, "ids": tally.ids, "late": tally.late}.items():
        keep(name, statistic)
    keep("sketch", Sums(weights.sketch.table))
    state.arrays.update({f"weights/{name}": getattr(weights, name) for name in _WEIGHT_ARRAYS})
    state.arrays.update(
        {f"reference/{name}": np.ravel(array) for name, array in asdict(weights.reference).items()}
    )
    state.header.update(
        format=FORMAT,
        tokeniser=TOKENISER,
        settings={
            **asdict(model.settings),
            "priors": _pairs(model.settings.priors),
            "class_weight": _pairs(model.settings.class_weight),
            "ignore": [*model.settings.ignore],
        },
        labels=list(tally.labels),
        epoch=tally.epoch,
        clock=tally.clock and list(tally.clock),
        columns=[
            {
                "spec": column.spec.to_json(),
                "statistics": {
                    part: keep(f"column {at}/{part}", found) for part, found in column.statistics.items()
                },
            }
            for at, column in enumerate(tally.columns.values())
        ],
        weights={
            "blocks": [[*block, size] for block, size in weights.blocks.items()],
            "smoothing": [[*block, *chosen] for block, chosen in weights.smoothing.items()],
            "copies": weights.copies,
            "accuracy": list(accuracy),
            "suspicion": weights.suspicion,
            "limit": str(weights.sketch.limit),
        },
        joint=_keep_joint(tally, state.arrays),
        calibration=model.calibration and model.calibration.to_json(),
        threshold=_pairs(model.threshold),
        coming_classes=list(model.coming_classes),
        input_order=list(model.input_order),
    )
    if isinstance(model, TagModel):
        state.header["tags"] = describe_tags(model, state.arrays)
    return state


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _check_smoothing(chosen: Mapping[str, Any]) -> Mapping[str, Any]:
    """Any name but these is a part of a date, with smoothing of its own."""
    for name, value in chosen.items():
        if name in ("m", "unit", "width", "unseen", "words", "growth"):
            _require(0 < value < math.inf or (name in ("width", "unseen") and value == 0), "smoothing")
        elif name == "usual":
            _require(math.isfinite(value), "smoothing")
        else:
            _check_smoothing(value)
    return chosen


def _weights_from(header: Mapping[str, Any], arrays: Arrays, sketch: Sums, classes: int) -> Weights:
    weights = Weights(
        blocks={(column, name): int(size) for column, name, size in header["blocks"]},
        sketch=Sketch(sketch.table, np.uint64(int(header["limit"]))),
        reference=Reference(),
        accuracy=Accuracy(*map(float, header["accuracy"])),
        copies=float(header["copies"]),
        suspicion=float(header["suspicion"]),
        smoothing={
            (column, name): (float(cells), _check_smoothing(chosen))
            for column, name, cells, chosen in header["smoothing"]
        },
        **{name: arrays[name] for name in _WEIGHT_ARRAYS},
    )
    size, curved = len(weights.point), weights.curved
    _require(
        all(
            arrays[n].ndim == 1 and arrays[n].dtype == t and np.isfinite(arrays[n]).all()
            for n, t in _WEIGHT_ARRAYS.items()
        ),
        "weights",
    )
    _require(
        min(weights.blocks.values(), default=1) > 0 and 0 <= size - sum(weights.blocks.values()) <= classes,
        "weights",
    )
    _require(
        len(weights.gradient) == size and len(weights.mass) <= classes and 0 < weights.copies < math.inf,
        "weights",
    )
    _require(
        len(weights.triangle) == len(curved) * (len(curved) + 1) // 2
        and ((curved >= 0) & (curved < size)).all(),
        "curvature",
    )
    _require(len(weights.balance) <= classes and 0 <= weights.suspicion < math.inf, "weights")
    _require(len(weights.influence) == len(sketch.table) and sketch.table.width == 1, "sketch")
    return weights


def _reference_from(arrays: Arrays) -> Reference:
    hashes, signs, weights = arrays["hashes"], arrays["signs"].reshape(-1, 3), arrays["weights"]
    _require(
        hashes.dtype == "u8" and signs.dtype == "f4" and hashes.shape == weights.shape == (len(signs),),
        "reference",
    )
    _require(((weights > 0) & (weights < math.inf)).all(), "reference")
    return Reference(hashes, signs, weights)


def _shape(statistic: Any) -> tuple[type, int]:
    if isinstance(statistic, Moments):
        return Moments, statistic.shape[1]
    if isinstance(statistic, CodeSketch):
        return CodeSketch, 0
    if isinstance(statistic, PooledScatter):
        return PooledScatter, 0
    return type(statistic), (statistic.recent if isinstance(statistic, Counts) else statistic.table).width


def _check_statistics(tally: Tally, settings: Settings) -> None:
    """Each column must have the statistics that counting no rows would give it."""
    _require(
        all(s.width == 1 for s in (tally.rows.table, tally.late.recent))
        and tally.ids.recent.width in (2, 4 if tally.clock else 2),
        "rows",
    )
    expected: dict[tuple[type, bool], dict[str, Any]] = {}
    for name, column in tally.columns.items():
        _require(_shape(column.statistics["cells"]) == (Sums, 1) and len(column.cells) == 7, "column")
        if "meaning" in column.statistics:
            _require(
                settings.encoder and _shape(column.statistics["meaning"]) == (PooledScatter, 0), "column"
            )
        if column.spec.role == "vector":
            _require(column.statistics["vectors"].width in (0, column.spec.width), "column")
        for kind in list_kinds_to_count(column.spec, column.seen):
            likelihood = choose_likelihood(name, kind, settings)
            if (sort := (likelihood, kind == "counts")) not in expected:
                cells = (
                    Matrix.gaps(0) if kind == "counts" else Texts.gaps(0) if kind == "text" else Mixed.gaps(0)
                )
                counted = likelihood.count(
                    select_cells(cells, kind), Labelled(np.empty(0, np.int32), None, 1), settings, name
                )
                expected[sort] = {part: _shape(statistic) for part, statistic in counted.items()}
            shapes = {
                **expected[sort],
                **({"strings": (Sums, 2)} if kind == "text" != column.spec.role else {}),
            }
            _require(
                all(_shape(column.statistics[part]) == shape for part, shape in shapes.items()), "column"
            )


def _model_from(
    header: Mapping[str, Any], arrays: Arrays, storages: Mapping[str, Storage], threads: int | None
) -> Model:
    groups: dict[str, dict[str, Any]] = {}
    for name, array in arrays.items():
        groups.setdefault(name.rpartition("/")[0], {})[name.rpartition("/")[2]] = array
    labels = tuple(as_label(label) for label in header["labels"])
    check_one_type(labels)

    def statistic(name: str, kind: str) -> Any:
        storage = [storages[name]] if kind == "counts" else []
        return STATISTICS[kind].from_arrays(groups[name], len(labels), *storage)

    columns = {}
    for at, column in enumerate(header["columns"]):
        statistics = {
            part: statistic(f"column {at}/{part}", kind) for part, kind in column["statistics"].items()
        }
        spec = ColumnSpec.from_json(column["spec"])
        columns[spec.name] = Column(spec, statistics)
    settings = dict(header["settings"])
    for name in ("priors", "class_weight"):
        if isinstance(settings.get(name), list):
            settings[name] = dict(settings[name])
    # This must come first: a model takes a name without a checksum for a user's, and fetches it.
    _require(settings.get("encoder") is None or settings.get("encoder_checksum"), "encoder")
    model = make_model(Settings(**settings), threads)
    clock = Clock.from_json(header["clock"]) if header.get("clock") else None
    _require(
        clock.half_life == model.settings.half_life if clock else not (labels and model.settings.half_life),
        "clock",
    )
    ids, late = statistic("ids", "counts"), statistic("late", "counts")
    tally = Tally(labels, statistic("rows", "sums"), columns, ids, late, int(header["epoch"]), clock=clock)
    if joint := header["joint"]:
        combinations = Combinations.from_arrays(joint["combinations"], groups["combinations"], len(labels))
        products = Products.from_arrays(joint["products"], groups["products"], len(labels))
        _require(combinations.plan.axes.keys() <= columns.keys(), "combinations")
        _require(all("moments" in columns[name].statistics for name in products.columns), "products")
        tally = replace(tally, combinations=combinations, products=products)
    _require(len(set(labels)) == len(labels) and tally.class_rows.all(), "classes")
    _require(0 <= tally.epoch < 2**20, "epoch")
    _check_statistics(tally, model.settings)
    model.counted = tally
    model.weights = _weights_from(
        header["weights"], groups["weights"], statistic("sketch", "sums"), len(labels)
    )
    if "reference" in groups:
        model.weights = replace(model.weights, reference=_reference_from(groups["reference"]))
    model.calibration = Calibration.from_json(header["calibration"]) if header["calibration"] else None
    model.threshold = header["threshold"] and {
        label: probability(p, "threshold") for label, p in header["threshold"]
    }
    model.coming_classes = tuple(map(as_label, header["coming_classes"]))
    model.input_order = tuple(map(str, header["input_order"]))
    if isinstance(model, TagModel):
        restore_tags(model, header["tags"], groups["tags"])
    return model


def model_from(
    header: Mapping[str, Any], arrays: Arrays, storages: Mapping[str, Storage], threads: int | None = -1
) -> Model:
    try:
        if header["tokeniser"] != TOKENISER:
            raise ModelFileError(
                "The model was made by a newer version of Deciban, with another tokeniser. Upgrade."
            )
        if "format" in header:
            return _model_from(header, arrays, storages, threads)
        model = _model_from(*migration.upgrade_description(header, arrays), storages, threads)
        model.counted = migration.upgrade_counts(model.counted, model.settings)
        return model
    except ModelFileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ModelFileError(
            f"The model is damaged: its description does not hold together ({error})."
        ) from error


def pack(model: Model) -> dict[str, Any]:
    """The model as nothing but a string, dicts and arrays, which any serialiser can keep."""
    state = state_of(model)

    def list_arrays(part: Any) -> dict[str, Any]:
        found = {field.name: getattr(part, field.name) for field in fields(part)}
        return {
            name: list_arrays(value) if isinstance(value, Names) else value for name, value in found.items()
        }

    tables = {name: list_arrays(counts.whole()) for name, counts in state.tables.items()}
    return {"header": json.dumps(state.header), "arrays": state.arrays, "tables": tables}


def unpack(packed: Mapping[str, Any]) -> Model:
    tables = {
        name: Table(**{**arrays, "names": arrays["names"] and Names(**arrays["names"])})
        for name, arrays in packed["tables"].items()
    }
    return model_from(json.loads(packed["header"]), packed["arrays"], tables)
