"""The arguments of an estimator's `fit`, checked and ready for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import _check_sample_weight

from ._columns import Array, Column, readable
from ._features import read_features
from ._jobs import Rows
from ._labels import Classes, read_labels


@dataclass(frozen=True)
class FitData:
    classes: Classes | None
    train: Rows
    eval_sets: list[Rows]  # one that is the training rows is `train` itself

    @property
    def validation(self) -> Rows | None:
        """As in XGBoost, early stopping watches the last."""
        return self.eval_sets[-1] if self.eval_sets else None

    def more_rows(self, X: Any, y: Any, weights: Any) -> Rows:
        first = self.train.features
        features = read_features(X).like_training(first.names, first.width, "the fit")
        labels = read_labels(y, features.rows, self.classes is not None)
        return Rows(features, _label_column(labels, self.classes), _read_weights(weights, labels))


def read_fit_data(
    has_classes: bool,
    X: Any,
    y: Any,
    classes: Classes | None = None,
    *,
    sample_weight: Any = None,
    eval_set: Sequence[tuple[Any, Any]] | None = None,
    sample_weight_eval_set: Sequence[Any] | None = None,
    verbose: object = None,
) -> FitData:
    """Takes all arguments of `fit`, so that a search can pass its own on."""
    features = read_features(X)
    labels = read_labels(y, features.rows, has_classes)
    if has_classes and classes is None:
        classes = Classes.of(labels)
    data = FitData(
        classes, Rows(features, _label_column(labels, classes), _read_weights(sample_weight, labels)), []
    )

    pairs = list(eval_set or ())
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError("eval_set must be a list of (X, y) pairs")
    all_weights = sample_weight_eval_set or [None] * len(pairs)
    if len(all_weights) != len(pairs):
        raise ValueError("sample_weight_eval_set must have an entry for each pair of eval_set")
    for (rows, targets), weights in zip(pairs, all_weights, strict=True):
        is_train = rows is X and targets is y and weights is sample_weight
        data.eval_sets.append(data.train if is_train else data.more_rows(rows, targets, weights))
    return data


def _label_column(labels: Array, classes: Classes | None) -> Column:
    return Column(labels) if classes is None else classes.column(labels)


def _read_weights(weights: Any, labels: Array) -> Array | None:
    return None if weights is None else readable(_check_sample_weight(weights, labels, dtype=np.float64))
