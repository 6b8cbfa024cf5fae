"""The compiled engine. Wrong input is a ValueError. Whatever takes long releases the GIL."""

import enum
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from numpy.typing import NDArray

version: str

def depends_on_positive_class(scorer: str, /) -> bool | None: ...  # None if there is no such scorer

class StopToken:
    def request(self) -> None: ...

class Quantity(enum.Enum):
    date = 1
    duration = 3

class TimeUnit(enum.Enum):
    D = 0
    s = 1
    ms = 2
    us = 3
    ns = 4

class Measure:
    def __init__(self, quantity: Quantity, unit: TimeUnit, /) -> None: ...

class Column:
    name: str
    rows: int
    is_category: bool
    def __init__(
        self,
        name: str,
        values: NDArray[Any],
        nulls: NDArray[Any] | None,
        words: Sequence[str] | None,
        measure: Measure | None,
        is_category: bool,
    ) -> None: ...

def arrow_columns(stream: object, /) -> list[Column]: ...

class Table:
    def __init__(self, columns: Sequence[Column], /) -> None: ...
    @staticmethod
    def dense(values: NDArray[Any], /) -> Table: ...
    @staticmethod
    def sparse(starts: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], width: int, /) -> Table: ...
    def name_columns(self, names: Sequence[str] | None) -> None: ...
    def append(self, column: Column, /) -> None: ...

# Fills the array, with so many threads or else all cores, and returns the warnings.
_Filling = Callable[[Table, NDArray[Any], int | None, StopToken | None], list[str]]

class Model:
    type: str
    task: str
    offset: tuple[str, bool] | None  # its column, and whether that is an exposure
    outputs: int
    threshold: float
    is_from_sql: bool
    feature_names: list[str]
    inputs: int  # the first features; the others are category statistics
    statistic_sources: list[list[int]]  # the inputs behind each of those
    numbered_columns: int
    classes: list[str]
    positive_class: int
    predict: _Filling
    margins: _Filling
    explain: _Filling
    encode: _Filling
    @staticmethod
    def read(path: str | PathLike[str], /) -> Model: ...
    @staticmethod
    def parse(contents: bytes, /) -> Model: ...
    def write(self, path: str | PathLike[str], /) -> None: ...
    def digest(self) -> str: ...
    def feature_use(self) -> list[tuple[float, int, float]]: ...  # gain, splits and cover
    def gain_shares(self) -> list[float]: ...
    def xgboost_json(self, uncalibrated: bool, /) -> bytes: ...
    def score(
        self,
        job: Job,
        margins: NDArray[Any],
        labels: NDArray[Any],
        weights: NDArray[Any],
        queries: NDArray[Any],
        /,
    ) -> float: ...
    def job_json(self) -> str: ...

class Job:
    def __init__(self, text: str, start: Model | None) -> None: ...

class CandidateScores:
    test: list[list[float]]  # by scorer and fold
    train: list[list[float]]
    fit_seconds: list[float]
    score_seconds: list[float]
    params: dict[str, str]  # as JSON
    failure: str

class History:
    metrics: list[str]
    train: list[list[float]]  # by round and metric
    validation: list[list[float]]

class Result:
    candidates: list[CandidateScores]
    winner: int | None
    scoring: str
    best_score: float | None
    ensemble: list[tuple[int, float]]  # candidates and their weights
    model: Model | None
    history: History
    best_iteration: int | None
    oob_score: float | None
    refit_seconds: float
    failure: str
    report: str
    warnings: list[str]

class Run:
    def run(
        self,
        job: Job,
        tables: dict[str, Table],
        title: str | None,
        output: str | PathLike[str] | None,
        receiver: Callable[[int, list[Model]], None] | None,
        stop: StopToken,
    ) -> Result: ...
    def progress(self) -> tuple[str, float, float | None]: ...  # the stage, its fraction, the best score
