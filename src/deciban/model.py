"""The model that every front end uses: a tally of counts, and the weights fitted on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deciban.data.conversion import spelled
from deciban.data.labels import Label, as_label, check_one_type, codes_in, is_missing
from deciban.display import quoted
from deciban.encoders.encoder import pin_encoder
from deciban.errors import InputError, UnsuitedError
from deciban.likelihoods.registry import SUITS, check_names, make_plain
from deciban.origin import Origin
from deciban.schema.settings import Settings
from deciban.scoring.calibration import Calibration
from deciban.scoring.decisions import place_of
from deciban.scoring.inspection import Inspecting
from deciban.scoring.priors import Priors, check_priors
from deciban.scoring.weights import Accuracy, Weights
from deciban.statistics.tally import Tally
from deciban.training import examples, leave_one_out, notes, pruning, row_ids, times, tuning, updates
from deciban.training.few_labels.guesses import Guessing, prune_guesses
from deciban.training.memory import Budget
from deciban.training.sample import VARIANT_BITS, Sample, hash_rows
from deciban.training.trainer import Trainer
from deciban.training.updates import State

__all__ = ["LIKELIHOODS", "Budget", "Guessing", "Learnt", "Model", "Trainer", "fit"]

#: The kinds of column that each likelihood suits.
LIKELIHOODS: Mapping[str, tuple[str, ...]] = SUITS


class Learnt(NamedTuple):
    """How many rows were new, changed class, were already there under their id, and had no label."""

    added: int
    moved: int
    repeated: int
    unlabelled: int
    #: What a user should hear about the rows and their columns.
    notes: list[str]


class Model(Inspecting):
    """Its parts are immutable, so a change that fails leaves it as it was, and a copy costs nothing.

    Front ends use its methods. `tally` and `weights` are for the store and for the layers below.
    """

    def __init__(self, settings: Settings | None = None, threads: int | None = -1) -> None:
        check_names(settings := settings or Settings())
        super().__init__(Tally(), pin_encoder(settings), Weights(), threads)
        #: The classes that were announced and have no rows yet, and the input's columns in their first order.
        self.coming_classes: tuple[Label, ...] = ()
        self.input_order: tuple[str, ...] = ()
        #: For the store: the files that it came from, and whether it was taught since.
        self.origin = Origin()
        # Plain mode has no other use for leave-one-out scores, so it works out its accuracy only when asked.
        self._estimate: Callable[[], Accuracy] | None = None

    def __getstate__(self) -> dict[str, Any]:
        _ = self.accuracy
        return super().__getstate__()

    def copy(self) -> Model:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    @property
    def accuracy(self) -> Accuracy:
        """How it does on training rows that are left out in turn."""
        if (estimate := self._estimate) is not None:
            self.weights, self._estimate = replace(self.weights, accuracy=estimate()), None
        return self.weights.accuracy

    @property
    def _labels(self) -> Sequence[Label]:
        """The classes, in any order."""
        return self.tally.labels

    def require_one_label(self, what: str) -> None:
        """Refuse something, such as "Pruning", that does not suit a model of tags."""
        if self.settings.tags:
            raise UnsuitedError(f"{what} needs a model of one label a row, and this is a model of tags.")

    def parse_label(self, text: str) -> Label:
        """The label that a file or a command line means by `text`: the classes may be numbers or booleans."""
        labels = self._labels
        if not labels or isinstance(labels[0], str):
            return text
        for label in labels:
            if text.lower() in (spelled(label), str(label).lower()):
                return label
        try:
            return int(text) if text.lstrip("-").isdigit() else as_label(float(text))
        except ValueError:
            return text

    def labels_of(self, ids: Any) -> list[Label | None]:
        codes = row_ids.look_up([self.tally], examples.parse_ids(ids).hashes()).codes
        return [None if code < 0 else self.tally.labels[code] for code in codes.tolist()]

    def leave_one_out(self, X: Any, y: Any, weights: Any = None) -> Any:
        """Log probabilities of labelled rows that have been learnt, each as if it and its copies had not been."""
        rows = examples.parse_learnt(self.schema, self.tally.labels, X, y, weights)
        rows = times.weigh_now(rows, self.counted.clock)
        left, which = leave_one_out.gather_copies(self.scorer, self.weights.sketch, rows, self.schema)
        return self._probabilities(self.scorer, left.batch, True, left.held)[0].logs[which]

    def group_copies(self, X: Any, y: Any) -> Any:
        """For labelled rows that have been learnt: a number that each shares with its copies and near copies."""
        rows = examples.parse_learnt(self.schema, self.tally.labels, X, y, None)
        left, which = leave_one_out.gather_copies(self.scorer, self.weights.sketch, rows, self.schema)
        return np.unique(left.groups, return_inverse=True)[1][which]

    def share_seen(self, X: Any) -> float | None:
        """The share of these rows that are training rows or near copies of them, if the sketch can tell."""
        sketch, hashes = self.weights.sketch, hash_rows(self.schema.parse_to_score(X), self.schema)
        within, near = (
            hashes[hashes <= sketch.limit],
            VARIANT_BITS * np.uint64("text" in self.tally.kinds.values()),
        )
        return (
            float(np.isin(within >> near, sketch.table.keys >> near).mean())
            if len(sketch.table) and len(within)
            else None
        )

    def share_repeated(self) -> float:
        """The share of the training rows that have an equal, as far as the sketch tells."""
        sketch = self.weights.sketch.table
        copies = sketch.by_feature(sketch.values[:, 0])
        return float(copies[copies > 1].sum() / copies.sum()) if len(sketch) else 0.0

    def suggest(self, X: Any, n: int = 20, probabilities: Any = None, skip: Any = ()) -> Any:
        """The positions of up to `n` rows that are most worth labelling, in the order in which to label them.

        `probabilities`, as `proba(X)` gave them now or a few labels ago, save scoring the rows. The positions in
        `skip` are passed over with their copies, as learnt rows are.
        """
        from deciban.training.few_labels.suggesting import suggest  # SciPy is slow to import.

        return suggest(self, X, n, probabilities, skip)

    # Changes in place

    @property
    def _state(self) -> State:
        return State(self.counted, self.weights)

    def _become(self, state: State) -> None:
        if set(state.tally.labels) != set(self.counted.labels):
            self.calibration = self.threshold = None
            self.coming_classes = tuple(c for c in self.coming_classes if c not in state.tally.labels)
        self.counted, self.weights = state

    def name_columns(self, label: str | None, ids: str | None = None) -> None:
        """Note which columns hold the labels and the ids, unless that is known. They never become evidence."""
        settings = self.settings
        self.settings = replace(
            settings, label_column=settings.label_column or label, id_column=settings.id_column or ids
        )

    def trainer(self, max_memory: float | Budget | None = None, tuning: bool = False) -> Trainer:
        """Counts batches for `commit` or `train`, or with `tuning` for `retune`. It does not change the model.

        `max_memory`, in bytes, is for the whole process: the rarest features are pruned to stay within it.
        """
        budget = max_memory if isinstance(max_memory, Budget) else Budget(max_memory)
        limit = Weights().sketch.limit if tuning else self.weights.sketch.limit
        return Trainer(self.counted, self.schema, self.threads, budget, limit, tuning)

    def _take_rows(self, trainer: Trainer) -> tuple[Learnt, Callable[[], Sample]]:
        before, was_calibrated = self.counted, self.calibration or self.threshold
        state, get_sample = updates.learn(self._state, trainer, self.settings, self.threads)
        self._become(state)
        if not before.labels:
            self._plan_estimate(get_sample)
        found = [*trainer.notes.sentences(), *notes.review_update(before, self.counted, trainer)]
        if was_calibrated and not (self.calibration or self.threshold):
            found.append(notes.CALIBRATION_DROPPED)
        added = trainer.rows_read - trainer.unlabelled - trainer.repeated - trainer.moved
        return Learnt(added, trainer.moved, trainer.repeated, trainer.unlabelled, found), get_sample

    def _plan_estimate(self, get_sample: Callable[[], Sample]) -> None:
        if self.settings.plain and len(self.tally.labels) > 1:
            self._estimate = partial(leave_one_out.estimate_accuracy, self.scorer, get_sample)

    def commit(self, trainer: Trainer) -> Learnt:
        """Learn all that a trainer has counted."""
        learnt = self._take_rows(trainer)[0]
        if learnt.added or learnt.moved:
            self.origin = self.origin.teach()
        return learnt

    def train(self, trainer: Trainer, distinct_labels: bool = False) -> Learnt:
        """`commit`, for a first set of rows. It must be enough to predict from, and gets a closer look."""
        found = notes.check_training(trainer, distinct_labels)
        learnt, get_sample = self._take_rows(trainer)
        self.origin = Origin(trained=True)
        if trainer.samples_all and not self.settings.fits_weights:
            sketch = get_sample().sketch
            self.weights = replace(self.weights, sketch=sketch, influence=np.zeros(len(sketch.table)))
        return learnt._replace(notes=learnt.notes + found + notes.review_columns(self.scorer, get_sample))

    def guess(self, trainer: Trainer, unlabelled: Iterable[Any]) -> Guessing:
        """Also learn from some batches of rows without labels, just after `train` with this trainer."""
        from deciban.training.few_labels.guessing import learn_unlabelled  # SciPy is slow to import.

        sample = trainer.plan_sample(self.counted)()
        state, outcome = learn_unlabelled(self._state, self.settings, sample, unlabelled, self.threads)
        self._become(state)
        return outcome

    def learn(self, X: Any, y: Any, weights: Any = None, ids: Any = None, day: int | None = None) -> Learnt:
        """One batch. With `day`, in days since 1970, the rows' features are marked as seen then."""
        trainer = self.trainer()
        trainer.add(X, y, weights, ids, day, complete=True)
        return self.commit(trainer)

    def forget(self, X: Any, y: Any, weights: Any = None, ids: Any = None, reweigh: bool = True) -> int:
        """Without `reweigh` the weights stay as they are, which saves time before a `tune`."""
        if len(rows := examples.parse_learnt(self.schema, self.tally.labels, X, y, weights, ids)):
            learnt = row_ids.recall(self.counted, rows, self.schema)
            self._become(
                updates.subtract(self._state, learnt, self.settings, self.threads, reweigh).tidy(self.counted)
            )
            self.origin = self.origin.teach()
        return len(rows)

    def retune(self, trainer: Trainer) -> None:
        """Fit the weights afresh, on the rows that a trainer has counted, which must have been learnt."""
        state, get_sample = updates.tune(self._state, trainer, self.settings, self.threads)
        self._become(state)
        if self.counted.clock is None:
            self._plan_estimate(get_sample)

    def tune(self, X: Any, y: Any, weights: Any = None) -> None:
        trainer = self.trainer(tuning=True)
        trainer.add(X, y, weights)
        self.retune(trainer)

    def expire(self, seen_since: int, spare: float = np.inf) -> None:
        """Drop the features that were last learnt before this day, unless `spare` rows hold them."""
        self.counted = pruning.prune(self.counted, 0, seen_since=seen_since, spare=spare)

    def _reclass(self, labels: list[Label], new: list[Label] | tuple[Label, ...]) -> State:
        codes = codes_in(labels, new)
        return State(self.counted.reclassed(codes, labels), self.weights.reclassed(codes, len(labels))).tidy(
            self.counted
        )

    def relabel(self, mapping: Mapping[Any, Any]) -> None:
        """Rename classes. Those that get the same name become one."""
        if not isinstance(mapping, Mapping):
            raise InputError(f"relabel takes {{old label: new label}}; got {quoted(mapping)}.")
        renamed = list(self.tally.labels)
        for old, new in mapping.items():
            if is_missing(new) or as_label(new) == "":
                raise InputError(f"The new label for {quoted(old)} is empty.")
            renamed[place_of(old, self.tally.labels, "relabel")] = as_label(new)
        check_one_type(renamed)
        names = dict(zip(self.tally.labels, renamed, strict=True))
        self.counted, self.weights = self._reclass(list(dict.fromkeys(renamed)), renamed)
        if self.calibration:
            self.calibration = self.calibration.relabelled(names)
            self.threshold = self.threshold if self.calibration else None
        self.threshold = self.threshold and {names[label]: least for label, least in self.threshold.items()}
        self.expect_classes(())
        if isinstance(self.settings.priors, Mapping):
            priors: dict[Label, float] = {}
            for label, prior in self.settings.priors.items():
                priors[names.get(label, label)] = priors.get(names.get(label, label), 0) + prior
            self.settings = replace(self.settings, priors=priors)
        if isinstance(weights := self.settings.class_weight, Mapping):
            self.set_class_weight({names.get(label, label): weight for label, weight in weights.items()})

    def drop_class(self, label: Any) -> None:
        gone = place_of(label, self.tally.labels, "drop_class")
        labels = [kept for code, kept in enumerate(self.tally.labels) if code != gone]
        self._become(self._reclass(labels, self.tally.labels))
        self.origin = self.origin.teach()
        if isinstance(priors := self.settings.priors, Mapping) and label in priors:
            rest = {
                kept: prior / (1 - priors[label]) for kept, prior in priors.items() if kept != label and prior
            }
            self.settings = replace(self.settings, priors=rest or None)

    def set_smoothing(self, alpha: float | None, priors: Priors) -> None:
        """Another alpha and other priors, where None is the default. A calibration holds only for its own alpha."""
        settings = replace(self.settings, alpha=alpha, priors=priors)
        if settings.smoothing != self.settings.smoothing:
            self.calibration = self.threshold = None
        self.settings = self.settings if settings == self.settings else settings

    def set_class_weight(self, weights: Priors) -> None:
        settings = replace(self.settings, class_weight=weights)
        self.settings = self.settings if settings == self.settings else settings

    def expect_classes(self, classes: Any) -> None:
        """Note classes that have no rows yet."""
        coming = {*self.coming_classes, *classes} - set(self.tally.labels)
        is_alike = len({isinstance(label, str) for label in (*coming, *self.tally.labels)}) == 1
        self.coming_classes = tuple(sorted(coming)) if is_alike else ()

    # New models

    def _derive(self, state: State, settings: Settings, calibration: Calibration | None) -> Model:
        """Thresholds were picked for the calibration, and go with it."""
        model = self.copy()
        model._become(state)
        model.settings, model.calibration = settings, calibration
        model.threshold = model.threshold if calibration is self.calibration else None
        return model

    def merged(self, *others: Model) -> Model:
        """As if trained on the rows of all. A calibration is dropped, since it was for other counts."""
        if any(other.settings.tags != self.settings.tags for other in others):
            raise InputError("The models cannot be merged: one is a model of tags, and another is not.")
        state, settings = updates.merge([(m._state, m.settings) for m in (self, *others)], self.threads)
        model = self._derive(state, settings, None)
        model._estimate, model.origin = None, self.origin.join(*(other.origin for other in others))
        for other in others:
            model.expect_classes(other.coming_classes)
            model.name_columns(other.settings.label_column, other.settings.id_column)
        return model

    def review_merge(self, *parts: Model) -> list[str]:
        """What a user should hear about this model, which was merged from `parts`."""
        return notes.review_codes(self.tally, *(part.tally for part in parts))

    def pruned(self, min_count: float = 2, max_features: int | None = None) -> Model:
        tally = pruning.prune(self.counted, min_count, max_features)
        weights = tuning.after_pruning(self.weights, self.tally, tally.present, self.settings)
        tally = prune_guesses(tally, min_count, max_features)
        return self._derive(State(tally, weights), self.settings, self.calibration)

    def adjusted(self, alpha: float | None = None, priors: Priors = None) -> Model:
        """The same counts under another alpha or other priors. None leaves a setting as it is."""
        model, own = self.copy(), self.settings
        model.set_smoothing(own.alpha if alpha is None else alpha, own.priors if priors is None else priors)
        if priors is not None:
            check_priors(model.settings.priors, self.classes)
        return model

    def textbook(self, likelihood: str | None = None) -> Model:
        """A plain model on the same counts, with `likelihood` for its text."""
        tally, settings = make_plain(self.counted, self.settings, likelihood)
        model = self._derive(State(tally, Weights()), settings, None)
        model.threshold = model._estimate = None
        return model


def fit(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    weights: Any = None,
    ids: Any = None,
    threads: int | None = -1,
) -> Model:
    """A new model of one batch."""
    model = Model(settings, threads)
    trainer = model.trainer()
    trainer.add(X, y, weights, ids)
    model.train(trainer)
    return model
