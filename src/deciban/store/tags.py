"""The part of a model's state that only a model of tags has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from deciban.data.labels import as_label, check_one_type
from deciban.statistics.base import Arrays
from deciban.tagging.labels import FORMS, TOTAL, Form, name_tag
from deciban.tagging.model import TagModel
from deciban.tagging.weights import BINS, Losses, TagWeights


def describe_tags(model: TagModel, arrays: dict[str, Any]) -> dict[str, Any]:
    """Add its arrays, and return what goes into the header."""
    own = model.tag_weights
    upper = np.triu_indices(len(own.channels))
    parts = {
        "shared": own.shared,
        "points": own.losses.points,
        "gradients": own.losses.gradients,
        "triangles": own.losses.curvatures[:, *upper].astype(np.float32),
        "outcomes": own.outcomes,
    }
    arrays.update({f"tags/{name}": array for name, array in parts.items()})
    return {"labels": list(own.labels), "channels": list(own.channels), "form": model.form}


def restore_tags(model: TagModel, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Raises `ValueError` if the parts do not hold together."""
    labels, channels = tuple(map(str, header["labels"])), tuple(map(str, header["channels"]))
    tags, width = len(labels), len(channels)
    shapes = {
        "shared": (width,),
        "points": (tags, width),
        "gradients": (tags, width),
        "triangles": (tags, width * (width + 1) // 2),
        "outcomes": (tags, 2, BINS),
    }
    if any(
        arrays[name].shape != shape or not np.isfinite(arrays[name]).all() for name, shape in shapes.items()
    ):
        raise ValueError("the weights of the tags")
    if model.tally.labels[:1] not in ((), (TOTAL,)):
        raise ValueError("the classes of the tags")
    check_one_type(map(name_tag, model.tally.labels[1:]))
    curvatures, upper = np.zeros((tags, width, width)), np.triu_indices(width)
    curvatures[:, *upper] = curvatures[:, *upper[::-1]] = arrays["triangles"]
    losses = Losses(arrays["points"], arrays["gradients"], curvatures)
    model.tag_weights = TagWeights(labels, channels, arrays["shared"], losses, arrays["outcomes"])
    if header["form"] is not None:
        kind, columns = header["form"]
        if kind not in FORMS:
            raise ValueError("the form of the tags")
        model.form = Form(kind, tuple(map(as_label, columns)))
