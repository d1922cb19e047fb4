"""`SparkClassifier` and its model. Spark schedules and moves the work; the arithmetic is the core's."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml import Model as Transformer
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame, functions, types

from deciban.data.labels import Label
from deciban.display import listed
from deciban.errors import DataWarning, InputError
from deciban.model import Model
from deciban.spark import columns, pieces, tasks, vectors
from deciban.spark.columns import column
from deciban.spark.params import ClassifierParams
from deciban.spark.saving import Reader, Writer
from deciban.spark.shipping import Shipment

if TYPE_CHECKING:
    from deciban.classifier import Classifier

#: The counts of this many partitions are added up in one task, and those sums in a last one.
FAN_IN = 64

_VECTORS = ("rawPrediction", "probability")


class SparkClassifier(Estimator, ClassifierParams, MLReadable, MLWritable):
    """`deciban.Classifier` for Spark DataFrames, with the same counts however the rows are partitioned.

    Parameters
    ----------
    labelCol : the column of labels: strings, numbers or booleans.
    inputCols : the columns to learn from. None is every other column.
    **settings : those of `deciban.Classifier`; `weightCol`; `max_memory`, in bytes for each Python worker;
        `minFamiliarity`; and the names of the output columns: `predictionCol`, `probabilityCol`, `rawPredictionCol`,
        `statusCol` and `familiarityCol`.
    """

    def __init__(self, labelCol: str = "label", inputCols: list[str] | None = None, **settings: Any) -> None:
        super().__init__()
        self.setParams(labelCol=labelCol, inputCols=inputCols, **settings)

    def setLabelCol(self, value: str) -> Self:
        return self.setParams(labelCol=value)

    def setInputCols(self, value: list[str] | None) -> Self:
        return self.setParams(inputCols=value)

    def setWeightCol(self, value: str | None) -> Self:
        return self.setParams(weightCol=value)

    def _features(self, dataset: DataFrame, roles: list[str]) -> list[str]:
        settings, given = self._settings(), self.getInputCols()
        named = list(settings.likelihood) if isinstance(settings.likelihood, dict) else []
        for asker, names in {
            "labelCol": roles[:1],
            "weightCol": roles[1:],
            "inputCols": given or [],
            "ignore": settings.ignore,
            "time": settings.set_aside,
            "likelihood": named,
        }.items():
            columns.check_present(dataset, names, f"{asker} names")
        if both := [name for name in given or [] if name in roles]:
            raise InputError(f"inputCols has {listed(both)}, which is labelCol or weightCol. Leave it out.")
        left_out = {*roles, *settings.set_aside}
        features = [
            name
            for name in dict.fromkeys(dataset.columns if given is None else given)
            if name not in left_out
        ]
        if not features:
            raise InputError(
                "There is no column to learn from: the data has only labels and ignored columns."
            )
        columns.check_present(dataset, features, "inputCols names")
        columns.check_features(dataset, features)
        return features

    def _fit(self, dataset: DataFrame) -> SparkClassifierModel:
        label, weight = self.getLabelCol(), self.getWeightCol() or None
        roles = [label] if weight is None else [label, weight]
        features = self._features(dataset, roles)
        roles += [] if (time := self._settings().time) is None else [time]
        blank = Model(self._settings(), self.getOrDefault("n_jobs"))
        job = tasks.Job(blank, label, weight, self.getOrDefault("max_memory"))
        parts = columns.map_in_arrow(
            dataset.select(*map(column, [*features, *roles])), job.count, pieces.SCHEMA
        )
        groups = parts.repartition(functions.floor(functions.col("part") / FAN_IN))
        sums = groups.sortWithinPartitions("part", "piece").mapInArrow(job.combine, pieces.SCHEMA)
        total = (
            sums.repartition(1).sortWithinPartitions("part", "piece").mapInArrow(job.finish, pieces.SCHEMA)
        )
        data = pieces.collect(total.toArrow())
        # Spark runs no task on no rows, and then the error is that of a training on none.
        if data is None:
            blank.train(blank.trainer())
        model, notes = tasks.unpickle_result(data or b"")
        model.threads = -1
        model.name_columns(label)
        for note in notes:
            warnings.warn(note, DataWarning, stacklevel=3)
        return self._copyValues(SparkClassifierModel(model)._resetUid(self.uid))

    def write(self) -> Writer:
        return Writer(self, None)

    @classmethod
    def read(cls) -> Reader:
        return Reader(cls, fitted=False)


class SparkClassifierModel(Transformer, ClassifierParams, MLReadable, MLWritable):
    """Adds `prediction`, and the vectors `probability` and `rawPrediction` (log odds), laid out by `positions`.

    Give it a fitted `deciban.Classifier` to score DataFrames with a model that was trained elsewhere.
    """

    def __init__(self, model: Classifier | Model) -> None:
        super().__init__()
        self._model = (model if isinstance(model, Model) else model._whole()).copy()
        self._shipped: tuple[Any, Shipment] | None = None

    @property
    def classes(self) -> list[Label]:
        return self._model.classes

    @property
    def positions(self) -> dict[Label, int]:
        """Each class's place in the vectors: its own value if the labels are small whole numbers."""
        return dict(zip(self.classes, vectors.place_classes(self.classes), strict=True))

    def to_local(self) -> Classifier:
        """The ordinary classifier, as a copy that needs no Spark."""
        from deciban.classifier import Classifier

        return Classifier.of(self._model.copy())

    def _shipment(self, session: Any) -> Shipment:
        if self._shipped is None or self._shipped[0] is not session:
            self._shipped = session, Shipment.of(self._model, session)
        return self._shipped[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_shipped": None}

    def _outputs(self, dataset: DataFrame) -> dict[str, str]:
        """As in Spark's own models, an empty name leaves a column out."""
        roles = (*_VECTORS, "prediction", "status", "familiarity")
        outputs = {role: name for role in roles if (name := self.getOrDefault(f"{role}Col"))}
        taken = [name.lower() for name in dataset.columns]
        for role, name in outputs.items():
            if name.lower() in taken:
                raise InputError(f"There is already a column '{name}'. Give {role}Col another name.")
            taken.append(name.lower())
        return outputs

    def _transform(self, dataset: DataFrame) -> DataFrame:
        outputs, shipment = self._outputs(dataset), self._shipment(dataset.sparkSession)
        columns.check_present(dataset, shipment.columns, "The model uses")
        columns.check_features(dataset, shipment.columns)
        labels, label_type = _convert_labels(self.classes)
        kinds = {"prediction": label_type, "status": types.StringType(), "familiarity": types.DoubleType()}
        added = [
            types.StructField(name, kinds.get(role, types.ArrayType(types.DoubleType())))
            for role, name in outputs.items()
        ]
        scoring = tasks.Scoring(
            shipment, outputs, labels, list(self.positions.values()), self.getOrDefault("minFamiliarity")
        )
        scored = columns.map_in_arrow(
            dataset, scoring.score, types.StructType([*dataset.schema.fields, *added])
        )
        for name in (outputs[role] for role in _VECTORS if role in outputs):
            scored = scored.withColumn(
                name, functions.when(column(name).isNotNull(), array_to_vector(column(name)))
            )
        return scored

    def write(self) -> Writer:
        return Writer(self, self._model)

    @classmethod
    def read(cls) -> Reader:
        return Reader(cls, fitted=True)


def _convert_labels(classes: list[Label]) -> tuple[pa.Array, Any]:
    """The classes, and their type in Spark. Its evaluators need numbers as doubles, where that loses nothing."""
    if isinstance(classes[0], str):
        return pa.array(classes), types.StringType()
    if all(isinstance(label, bool) for label in classes):
        return pa.array(classes), types.BooleanType()
    if all(float(label) == label for label in classes):
        return pa.array([float(label) for label in classes]), types.DoubleType()
    return pa.array(classes, pa.int64()), types.LongType()
