"""Scores candidates on splits, in as few calls of the engine as can be."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params, _num_samples

from . import _engine
from ._columns import Array
from ._fit_data import FitData, read_fit_data
from ._grids import grid_of
from ._jobs import Outcome, Params, Rows, Work
from ._labels import Classes, read_labels
from ._pipelines import Prepared, Setting, refused_by_original
from ._scoring import Scoring
from ._splits import Split, checked_splits, fold_columns

Cell = dict[str, Any]  # one candidate on one split, as scikit-learn's searches collect it


@dataclass(frozen=True)
class Batch:
    """One call of the engine: the candidates of a setting, on some of the splits."""

    setting: Setting
    splits: Sequence[int]  # by fold
    prepared: Prepared
    data: FitData
    parts: list[Rows]

    def refusals(self) -> dict[int, str]:
        """By candidate, why the searched estimator itself refuses it."""

        def is_taken(*candidates: Params) -> bool:
            search = {"grid": grid_of(list(candidates), self.data.classes)}
            try:
                self.setting.trees._work(self.data, self.parts, search).parsed()
            except ValueError:
                return False
            return True

        if is_taken(*self.setting.candidates.values()):
            return {}
        return refused_by_original(self.setting, is_taken, self.data.train.features.width)


@dataclass
class CrossValidation:
    X: Any
    y: Any
    fit_arguments: Params
    split_arguments: Params
    scoring: Scoring
    with_train_scores: bool
    n_jobs: int | None
    run: Callable[[Work, str], Outcome]  # and a name for the step, which is empty if it is all the search
    # Of a call that was the whole search, and so refitted the winner too.
    whole: tuple[Outcome, FitData] | None = field(default=None, init=False)

    def evaluate(
        self, settings: list[Setting], cv: Any, folds: int | None, may_refit: bool
    ) -> list[list[Cell]]:
        """By candidate and split. `folds` is the count that the user gave, if `cv` came from that."""
        self._cv, self._splits = cv, None
        cells: dict[tuple[int, int], Cell] = {}
        for index, setting in enumerate(settings):
            reasons: dict[int, str] | None = None
            for batch, is_all in self._batches(setting, folds):
                first, last = batch.splits[0] + 1, batch.splits[-1] + 1
                step = f"Split {first}" if first == last else f"Splits {first} to {last}"
                step = (
                    step if len(settings) == 1 else f"Setting {index + 1} of {len(settings)}, {step.lower()}"
                )
                reasons = batch.refusals() if reasons is None else reasons
                cells |= self._score_valid(batch, reasons, step, may_refit and is_all)
        candidates, splits = (1 + max(side) for side in zip(*cells, strict=True))
        return [[cells[candidate, split] for split in range(splits)] for candidate in range(candidates)]

    @property
    def splits(self) -> list[Split]:
        if self._splits is None:
            pairs = self._cv.split(self.X, self.y, **self.split_arguments)
            self._splits = checked_splits(pairs, _num_samples(self.X))
        return self._splits

    _splits: list[Split] | None = field(default=None, init=False)

    # ---- The rows of each call

    def _batches(self, setting: Setting, folds: int | None) -> Iterator[tuple[Batch, bool]]:
        """Each with whether it has all splits and all rows."""
        if setting.has_steps:
            yield from ((self._copied(setting, number), False) for number in range(len(self.splits)))
            return
        prepared = setting.prepare(self.X, self.y, self.fit_arguments)
        data = read_fit_data(is_classifier(setting.trees), self.X, self.y, **self.fit_arguments)
        if folds is not None:  # the engine's own folds are scikit-learn's
            yield Batch(setting, range(folds), prepared, data, [data.train]), True
            return
        columns = fold_columns(self.splits, data.train.features.rows)
        for column in columns:
            if column.used is None:
                yield self._copied(setting, column.splits[0]), False
                continue
            has_all_rows = bool(column.used.all())
            rows = replace(data.train if has_all_rows else data.train.only(column.used), folds=column.folds)
            yield Batch(setting, column.splits, prepared, data, [rows]), has_all_rows and len(columns) == 1

    def _copied(self, setting: Setting, number: int) -> Batch:
        train, test = self.splits[number]
        has_classes = is_classifier(setting.trees)
        classes = Classes.of(read_labels(self.y, _num_samples(self.X), True)) if has_classes else None
        prepared = setting.prepare(*self._take(train, self.fit_arguments))
        data = read_fit_data(has_classes, prepared.X, prepared.y, classes, **prepared.arguments)
        X, y, arguments = self._take(test, self.scoring.arguments)
        roles = {
            name.rpartition("__")[2]: value for name, value in self._take(test, self.fit_arguments)[2].items()
        }
        held_out = data.more_rows(
            prepared.transform(X), y, roles | {"sample_weight": arguments.get("sample_weight")}
        )
        parts = [
            replace(rows, folds=np.full(rows.features.rows, fold, np.int8))
            for rows, fold in ((data.train, -1), (held_out, 0))
        ]
        return Batch(setting, [number], prepared, data, parts)

    def _take(self, rows: Array, arguments: Params) -> tuple[Any, Any, Params]:
        whole = {name: value for name, value in arguments.items() if name.endswith(("eval_set", "eval_qid"))}
        sliced = _check_method_params(self.X, {k: v for k, v in arguments.items() if k not in whole}, rows)
        return _safe_indexing(self.X, rows), _safe_indexing(self.y, rows), sliced | whole

    # ---- Scoring

    def _engine_names(self, batch: Batch) -> dict[str, str] | None:
        weights = self.fit_arguments.get("sample_weight")
        if batch.setting.has_steps and self.with_train_scores:
            # A step may have drawn other rows or given other weights than those that are to be scored.
            is_resampled = batch.data.train.features.rows != len(self.splits[batch.splits[0]][0])
            if is_resampled or batch.data.train.weights is not None:
                return None
        return self.scoring.engine_names(batch.data.classes, weights)

    def _score_valid(
        self, batch: Batch, reasons: dict[int, str], step: str, may_refit: bool
    ) -> dict[tuple[int, int], Cell]:
        """As in scikit-learn, a candidate that is refused for one of these reasons only lacks scores."""
        setting = batch.setting
        if not reasons:
            return self._score(batch, step, may_refit)
        rest = {number: each for number, each in setting.candidates.items() if number not in reasons}
        failed = self.scoring.failed()
        cell = {"fit_time": 0, "score_time": 0, "test_scores": failed, "train_scores": failed}
        return self._score(replace(batch, setting=replace(setting, candidates=rest)), step, False) | {
            (number, split): cell | {"fit_error": reasons[number]}
            for number in reasons
            for split in batch.splits
        }

    def _score(self, batch: Batch, step: str, may_refit: bool) -> dict[tuple[int, int], Cell]:
        names = self._engine_names(batch)
        by_python: dict[tuple[int, int], Cell] = {}
        is_whole = may_refit and names is not None
        search = {
            "grid": grid_of(list(batch.setting.candidates.values()), batch.data.classes),
            "cv": len(batch.splits),
            "refit": is_whole,
        }
        scorers = []
        if names is not None:
            deciding = [names[self.scoring.deciding]] if self.scoring.deciding in names else []
            scorers = list(dict.fromkeys([*deciding, *names.values()]))
            search |= {"scoring": scorers if len(scorers) > 1 else scorers[0]}
            search |= {"return_train_score": self.with_train_scores}
        elif batch.data.classes is None:
            by_role = {"group": "ndcg", "event": "concordance"}
            unused = next((by_role[key] for key in by_role if key in batch.data.train.roles), None)
            search |= {"scoring": unused or "neg_mean_squared_error"}  # not used, but defined on any rows
        else:
            search |= {"scoring": "neg_log_loss"}
        work = batch.setting.trees._work(batch.data, batch.parts, search, self.n_jobs)
        if names is None:
            work = replace(work, receiver=self._receiver(batch, by_python))
        outcome = self.run(work, "" if is_whole else step)
        if is_whole:
            self.whole = (outcome, batch.data)

        def scores_in(values: Array) -> Any:
            assert names is not None
            own = {key: float(values[scorers.index(name)]) for key, name in names.items()}
            return own["score"] if self.scoring.asked is None or isinstance(self.scoring.asked, str) else own

        cells = {}
        for index, (candidate, scores) in enumerate(
            zip(batch.setting.candidates, outcome.candidates, strict=True)
        ):
            for fold, split in enumerate(batch.splits):
                cell = {"fit_time": scores.fit_seconds[fold], "score_time": scores.score_seconds[fold]}
                cell["fit_error"] = None
                if (index, fold) in by_python:
                    cell |= by_python[index, fold]
                elif names is None or (scores.failure and np.isnan(scores.test[0, fold])):
                    failed = self.scoring.failed()
                    cell |= {"test_scores": failed, "train_scores": failed, "fit_error": scores.failure}
                else:
                    cell["test_scores"] = scores_in(scores.test[:, fold])
                    cell["train_scores"] = (
                        scores_in(scores.train[:, fold]) if self.with_train_scores else None
                    )
                cells[candidate, split] = cell
        return cells

    def _receiver(
        self, batch: Batch, cells: dict[tuple[int, int], Cell]
    ) -> Callable[[int, list[_engine.Model]], None]:
        candidates = list(batch.setting.candidates.values())
        is_bare = self.scoring.only_predicts
        transformed: dict[tuple[int, int], tuple[Any, Any, Params]] = {}

        def rows_of(split: int, side: int) -> tuple[Any, Any, Params]:
            if (split, side) in transformed:
                return transformed[split, side]
            X, y, arguments = self._take(self.splits[split][side], self.scoring.arguments)
            rows = (batch.prepared.transform(X) if is_bare else X, y, arguments)
            if batch.setting.has_steps:  # without any, keeping each fold's rows would copy the table
                transformed[split, side] = rows
            return rows

        def receive(index: int, models: list[_engine.Model]) -> None:
            for fold, (split, model) in enumerate(zip(batch.splits, models, strict=True)):
                trees = clone(batch.setting.trees).set_params(**candidates[index])
                trees._take_model(model, batch.data.classes, batch.data.train.features.has_text_names)
                estimator = trees if is_bare else batch.prepared.ending_in(trees)
                started = time.perf_counter()
                cell = {"test_scores": self.scoring.score(estimator, *rows_of(split, 1))}
                cell["score_time"] = time.perf_counter() - started
                if self.with_train_scores:
                    cell["train_scores"] = self.scoring.score(estimator, *rows_of(split, 0))
                cells[index, fold] = cell

        return receive
