"""Generated rows, and a way to compare two models' counts."""

import datetime

import numpy as np
import pyarrow as pa

from deciban.store.state import state_of


def texts(rows, seed=0, classes=3):
    """Words of a Zipf-like frequency, of which some depend on the class."""
    draw = np.random.default_rng(seed)
    labels = draw.integers(0, classes, rows)
    ranks = (3000 ** draw.random((rows, 12))).astype(int) + labels[:, None] * (draw.random((rows, 12)) < 0.4)
    return pa.table(
        {"text": [" ".join(f"w{rank}" for rank in row) for row in ranks], "label": [f"c{c}" for c in labels]}
    )


def mixed(rows, seed=0):
    """A column of each kind, with gaps."""
    draw = np.random.default_rng([seed, 1])
    source = texts(rows, seed)
    codes = np.array([int(label[1:]) for label in source["label"].to_pylist()])

    def gappy(values):
        return pa.array(values, mask=draw.random(rows) < 0.05)

    days = draw.integers(0, 300, rows) + 30 * codes
    return pa.table(
        {
            "remark": source["text"],
            "colour": gappy(np.array(["red", "green", "blue", "grey"])[codes + draw.integers(0, 2, rows)]),
            "size.cm": gappy(draw.normal(codes, 2).round(2)),
            "visits": gappy(draw.poisson(2 + codes)),
            "member": gappy(draw.random(rows) < 0.3 + 0.2 * codes),
            "joined": [datetime.date(2020, 1, 1) + datetime.timedelta(int(day)) for day in days],
            "ticket": [f"t{number:x}" for number in draw.integers(0, 2**60, rows)],
            "label": source["label"],
        }
    )


def counts_of(model):
    """All that a model has counted, whatever the order in which its classes arrived."""
    model = getattr(model, "model_", model).copy()
    model.counted = model.counted.reclassed(np.argsort(model.tally.order).astype(np.int32), model.classes)
    state = state_of(model)
    names = {f"column {at}": f"column {name}" for at, name in enumerate(model.tally.columns)}
    found = {"classes": model.class_rows, "kinds": model.kinds()}
    arrays = {
        name: array for name, array in state.arrays.items() if name.startswith(("column", "combinations"))
    }
    for name, counts in state.tables.items():
        arrays |= {
            f"{name}/cell {part}": getattr(counts.whole(), part) for part in ("keys", "classes", "values")
        }
    for name, array in arrays.items():
        owner, _, part = name.partition("/")
        found[names.get(owner, owner), part] = hash(array.tobytes())
    return found


def accuracy(classifier, table):
    return np.mean(classifier.predict(table.drop_columns("label")) == table["label"].to_numpy())
