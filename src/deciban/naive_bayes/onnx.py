"""Converters for skl2onnx, with the inputs, outputs and options of those for scikit-learn's own classes.

Those cannot be borrowed: they would not skip NaN or an unknown code, and in 32-bit floats they lose the
probabilities of a long text. These add in 64 bits, whatever the input's type.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from deciban.naive_bayes.categorical import CategoricalNB
from deciban.naive_bayes.counts import BernoulliNB, ComplementNB, MultinomialNB
from deciban.naive_bayes.gaussian import GaussianNB

#: ONNX's numbers for types of tensor.
FLOAT, INT64, STRING, DOUBLE = 1, 7, 8, 11
#: Stands for an infinite log, which would give NaN when multiplied by a count of 0.
ENDLESS = 1e30
OPTIONS = {"zipmap": [True, False, "columns"], "nocl": [True, False], "output_class_labels": [False, True]}


class _Graph:
    """Adds nodes to skl2onnx's graph. An input is the name of a result, or else a constant."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name, array = self._scope.get_unique_variable_name("constant"), np.asarray(value)
        sort = {"f": DOUBLE, "i": INT64, "S": STRING}[array.dtype.kind]
        array = np.nan_to_num(array, posinf=ENDLESS, neginf=-ENDLESS) if sort == DOUBLE else array
        self._container.add_initializer(name, sort, array.shape, array.ravel().tolist())
        return name

    def add(self, operation: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        output = output or self._scope.get_unique_variable_name(operation.lower())
        name = self._scope.get_unique_operator_name(operation)
        self._container.add_node(operation, [*map(self._name, inputs)], output, name=name, **attributes)
        return output

    def skip_gaps(self, X: str, terms: str) -> str:
        """The terms, with 0 wherever X has NaN."""
        return self.add("Where", self.add("IsNaN", X), 0.0, terms)


def _score_counts(graph: _Graph, model: Any, X: str) -> str:
    return graph.add("MatMul", graph.skip_gaps(X, X), model.feature_log_prob_.T)


def _score_presence(graph: _Graph, model: Any, X: str) -> str:
    there = X
    if model.binarize is not None:
        there = graph.add("Cast", graph.add("Greater", X, float(model.binarize)), to=DOUBLE)
    with np.errstate(divide="ignore"):
        absent_logs = np.log(-np.expm1(model.feature_log_prob_.T))
    present = graph.add("MatMul", graph.skip_gaps(X, there), model.feature_log_prob_.T)
    absent = graph.add("MatMul", graph.skip_gaps(X, graph.add("Sub", 1.0, there)), absent_logs)
    return graph.add("Add", present, absent)


def _score_numbers(graph: _Graph, model: Any, X: str) -> str:
    """The terms are [rows, classes, features]."""
    X = graph.add("Reshape", X, [-1, 1, model.n_features_in_])
    distances = graph.add("Div", graph.add("Sub", X, model.theta_), np.sqrt(model.var_))
    terms = graph.add("Add", graph.add("Mul", distances, distances), np.log(model.var_))
    # A column that all classes share says nothing, and a far value in it would drown the others.
    differs = (np.ptp(model.theta_, axis=0) > 0) | (np.ptp(model.var_, axis=0) > 0)
    return graph.add("MatMul", graph.skip_gaps(X, terms), -0.5 * differs)


def _score_categories(graph: _Graph, model: Any, X: str) -> str:
    """One table has the logs of every column's codes, and last a row of zeros for gaps and unknown codes."""
    sizes = model.n_categories_.astype(float)
    table = np.vstack([*(logs.T for logs in model.feature_log_prob_), np.zeros(len(model.classes_))])
    is_known = graph.add("And", graph.add("Greater", X, -1.0), graph.add("Less", X, sizes))
    places = graph.add("Where", is_known, graph.add("Add", X, sizes.cumsum() - sizes), sizes.sum())
    terms = graph.add("Gather", table, graph.add("Cast", places, to=INT64))
    return graph.add("MatMul", np.ones(len(sizes)), terms)


_SCORERS: dict[type, Callable[[_Graph, Any, str], str]] = {
    BernoulliNB: _score_presence,
    CategoricalNB: _score_categories,
    ComplementNB: _score_counts,
    GaussianNB: _score_numbers,
    MultinomialNB: _score_counts,
}


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph, model = _Graph(scope, container), operator.raw_operator
    label, probabilities = (output.full_name for output in operator.outputs)
    X = graph.add("Cast", operator.inputs[0].full_name, to=DOUBLE)
    scores = graph.add("Add", _SCORERS[type(model)](graph, model, X), model._log_priors())

    classes = (
        np.arange(len(model.classes_))
        if container.get_options(model, {"nocl": False})["nocl"]
        else model.classes_
    )
    classes = (
        classes.astype(np.int64) if classes.dtype.kind in "biuf" else np.char.encode(classes.astype(str))
    )
    graph.add("Gather", classes, graph.add("ArgMax", scores, axis=1, keepdims=0), output=label)
    is_double = operator.inputs[0].type.to_onnx_type().tensor_type.elem_type == DOUBLE
    graph.add(
        "Cast", graph.add("Softmax", scores, axis=1), to=DOUBLE if is_double else FLOAT, output=probabilities
    )


def register() -> None:
    """Tell skl2onnx about the five classes."""
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as find_shapes

    for sort in _SCORERS:
        update_registered_converter(sort, f"Deciban{sort.__name__}", find_shapes, _convert, options=OPTIONS)
