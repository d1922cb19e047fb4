"""The parameters of the estimator and its model."""

from __future__ import annotations

from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import (
    HasInputCols,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasWeightCol,
)

from deciban.display import listed, quoted
from deciban.errors import InputError, InputTypeError
from deciban.schema.settings import PARAMETERS, Settings
from deciban.scoring.decisions import MIN_FAMILIARITY

_BY_CLASS = ("priors", "class_weight")


def _param(name: str, doc: str, converter: Any = None) -> Any:
    return Param(Params._dummy(), name, doc, converter)


class ClassifierParams(
    HasLabelCol, HasInputCols, HasWeightCol, HasPredictionCol, HasProbabilityCol, HasRawPredictionCol
):
    plain = _param("plain", "the textbook model, with no tuning and no calibration")
    likelihood = _param("likelihood", "a name for every column that it suits, or {column: name}")
    ignore = _param("ignore", "columns to leave out")
    alpha = _param("alpha", "the smoothing; None is 1 in plain mode and tuned otherwise")
    priors = _param("priors", "{class: probability}, or 'uniform'")
    ngrams = _param("ngrams", "the longest run of words; None is 1 in plain mode and 2 otherwise")
    interactions = _param("interactions", "in the default mode, also weigh columns in combination")
    half_life = _param("half_life", "the days after which a row counts half")
    time = _param("time", "the column of each row's time; None is the moment of learning")
    class_weight = _param("class_weight", "{class: weight}, or 'balanced'")
    encoder = _param(
        "encoder", "a sentence encoder that every executor has: a name on the model hub, or a folder"
    )
    n_jobs = _param(
        "n_jobs", "threads for counting in each task; None is spark.task.cpus", TypeConverters.toInt
    )
    max_memory = _param("max_memory", "bytes for each Python worker, kept by pruning", TypeConverters.toFloat)
    familiarityCol = _param(
        "familiarityCol", "a name for the column of familiarities; empty for none", TypeConverters.toString
    )
    minFamiliarity = _param(
        "minFamiliarity", "the familiarity below which a status is unfamiliar", TypeConverters.toFloat
    )
    statusCol = _param(
        "statusCol", "a name for the column of statuses; empty for none", TypeConverters.toString
    )

    def __init__(self) -> None:
        super().__init__()
        unset = (
            "likelihood",
            "alpha",
            "priors",
            "ngrams",
            "encoder",
            "n_jobs",
            "max_memory",
            "inputCols",
            "weightCol",
        )
        self._setDefault(
            plain=False,
            interactions=True,
            ignore=[],
            statusCol="",
            familiarityCol="",
            minFamiliarity=MIN_FAMILIARITY,
            **dict.fromkeys([*unset, "half_life", "time", "class_weight"]),
        )

    def setParams(self, **params: Any) -> Self:
        names = [param.name for param in self.params]
        if unknown := [name for name in params if name not in names]:
            raise InputTypeError(
                f"There is no parameter {listed(unknown)}. Choose from {listed(names, len(names))}."
            )
        for name, value in params.items():
            try:
                self._set(**{name: value})
            except TypeError:
                raise InputTypeError(
                    f"{name} cannot be {quoted(value)}: {self.explainParam(name)}."
                ) from None
        if self.getOrDefault("n_jobs") == 0:
            raise InputError("n_jobs must be a number of threads, or -1 for one a core; got 0.")
        self._settings()
        return self

    def setPredictionCol(self, value: str) -> Self:
        return self.setParams(predictionCol=value)

    def setProbabilityCol(self, value: str) -> Self:
        return self.setParams(probabilityCol=value)

    def setRawPredictionCol(self, value: str) -> Self:
        return self.setParams(rawPredictionCol=value)

    def _settings(self) -> Settings:
        return Settings(**{name: self.getOrDefault(name) for name in PARAMETERS})

    def _to_json(self) -> dict[str, Any]:
        """The parameters that were set. Priors become pairs, as JSON's keys are strings and labels need not be."""
        checked = self._settings()
        found = {
            param.name: getattr(checked, param.name) if param.name in PARAMETERS else value
            for param, value in self._paramMap.items()
        }
        for name in _BY_CLASS:
            if isinstance(found.get(name), dict):
                found[name] = list(found[name].items())
        return found

    def _from_json(self, found: dict[str, Any]) -> Self:
        by_class = {name: dict(found[name]) for name in _BY_CLASS if isinstance(found.get(name), list)}
        return self.setParams(**{**found, **by_class})
