"""Any list of splits, as a few columns of fold numbers. The engine takes one column at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._columns import Array

Split = tuple[Array, Array]


@dataclass
class FoldColumn:
    """Splits that use the same rows and score different ones. Each trains on all that it does not score."""

    splits: list[int]  # their numbers, by fold
    used: Array | None = None  # none: the one split has a row twice, so its rows must be copied
    folds: Array | None = None


def checked_splits(pairs: Iterable[tuple[Any, Any]], rows: int) -> list[Split]:
    positions = np.arange(rows)
    splits = [(positions[train], positions[test]) for train, test in pairs]
    if not splits or any(len(side) == 0 for split in splits for side in split):
        raise ValueError("cv must give at least one split, and each needs rows to train on and rows to score")
    return splits


def fold_columns(splits: list[Split], rows: int) -> list[FoldColumn]:
    columns: list[FoldColumn] = []
    for number, (train, test) in enumerate(splits):
        used = np.zeros(rows, bool)
        used[train] = used[test] = True
        if np.count_nonzero(used) < len(train) + len(test):
            columns.append(FoldColumn([number]))
            continue
        last = columns[-1] if columns else FoldColumn([])
        if (
            last.folds is None
            or last.used is None
            or (last.folds[test] >= 0).any()
            or not np.array_equal(last.used, used)
        ):
            columns.append(last := FoldColumn([], used, np.full(rows, -1, np.int32)))
        assert last.folds is not None
        last.folds[test] = len(last.splits)
        last.splits.append(number)
    return columns
