"""The files between a launcher and the program: the job and its tables go out, and the results come back."""

import ast
import csv
import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import _engine
from ._columns import Array, Column
from ._jobs import Outcome, Scores, Table, Work, job_text


def stage(work: Work, folder: Path) -> str:
    """Writes a subfolder with job.yaml and its tables, and returns its name, which follows from those."""
    work.parsed()
    folder.mkdir(parents=True, exist_ok=True)
    job = json.loads(job_text(work.job))
    job["run"]["threads"] = None  # n_jobs counts this machine's cores
    digest = hashlib.sha256(f"{folder.resolve()} {job_text(job)}".encode())
    with tempfile.TemporaryDirectory(dir=folder, prefix=".staging-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        files = {
            name: _write(table, draft / f"table-{index}")
            for index, (name, table) in enumerate(work.tables.items())
        }
        if work.start is not None:
            files["xgb_model"] = draft / "start.h5"
            work.start.write(files["xgb_model"])
        for file in files.values():
            with file.open("rb") as contents:
                digest.update(hashlib.file_digest(contents, "sha256").digest())
        staged = f"coppice-{digest.hexdigest()[:16]}"

        data = job["data"]
        data["train"] = [f"{staged}/{files[name].name}" for name in data["train"]]
        if work.start is not None:
            job["model"]["init_from"] = f"{staged}/start.h5"
        if "validation" in data:
            data["validation"] = f"{staged}/{files[data['validation']].name}"
        features = next(iter(work.tables.values())).features
        columns: list[Column | _engine.Column] = [*features.columns, *features.arrow_columns]
        marked = zip(_names_in(features), columns, strict=False)
        data["categorical"] = [name for name, column in marked if column.is_category]
        (draft / "job.yaml").write_text(job_text(job), "utf-8")
        if not (folder / staged).exists():  # a job may be reading it
            draft.rename(folder / staged)
    return staged


def _names_in(features: Any) -> list[str]:
    return features.names or [f"X_{index}" for index in range(features.width)]


def _write(table: Table, stem: Path) -> Path:
    try:
        if table.features.matrix is None:
            return _write_parquet(table, stem.with_suffix(".parquet"))
        return _write_hdf5(table, stem.with_suffix(".h5"))
    except ImportError as error:
        raise ImportError(
            f"a launcher needs {error.name} to write the table; pip install h5py pyarrow"
        ) from error


def _write_parquet(table: Table, path: Path) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array_of(column: Column) -> Any:
        values = pa.array(column.values, mask=column.nulls)
        return values if column.words is None else pa.array(column.words, pa.large_string()).take(values)

    features = table.features
    arrays = [array_of(column) for column in features.columns]
    if features.arrow_columns:
        arrays = pa.table(features.arrow_table).select([own.name for own in features.arrow_columns]).columns
    arrays += [array_of(column) for column in table.roles.values()]
    pq.write_table(pa.table(arrays, [*_names_in(features), *table.roles]), path, row_group_size=1 << 16)
    return path


def _write_hdf5(table: Table, path: Path) -> Path:
    import h5py

    def values_of(column: Column) -> Array:
        if column.words is not None:
            texts = np.array([*column.words, ""], h5py.string_dtype())
            return np.asarray(
                texts[column.values if column.nulls is None else np.where(column.nulls, -1, column.values)]
            )
        return column.values if column.nulls is None else np.where(column.nulls, np.nan, column.values)

    matrix, names = table.features.matrix, table.features.names
    with h5py.File(path, "w", libver=("v108", "v110"), locking=False) as file:
        if isinstance(matrix, np.ndarray):
            file["X"] = matrix
        else:
            file.update({f"X/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")})
            file["X"].attrs.update({"shape": matrix.shape, "encoding-type": "csr_matrix"})
        if names is not None:
            file["X"].attrs["feature_names"] = names
        file.update({name: values_of(column) for name, column in table.roles.items()})
    return path


def is_finished(results: Path, staged: str) -> bool:
    """Whether the folder has all results of that very job."""
    try:
        is_done = json.loads((results / "summary.json").read_text())["status"] == "done"
        return is_done and staged in (results / "job.yaml").read_text()
    except FileNotFoundError:
        return False


def read_outcome(work: Work, results: Path) -> Outcome:
    summary = json.loads((results / "summary.json").read_text())
    search = work.job["search"]
    history: dict[str, dict[str, list[float]]] = {}
    has_model = summary["model_digest"] is not None
    has_history = has_model and summary["model_type"] == "boosting" and not summary["ensemble"]
    for row in _rows_of(results / "history.csv") if has_history else ():
        del row["round"]
        for name, cell in row.items():
            side, _, metric = name.partition("_")
            history.setdefault(side, {}).setdefault(metric, []).append(float(cell or "nan"))
    return Outcome(
        candidates=[_scores_in(row, search["scoring"]) for row in _rows_of(results / "cv_results.csv")]
        if search
        else [],
        winner=summary["best_index"],
        scoring=summary["scoring"],
        best_score=summary["best_score"],
        ensemble={
            member["index"]: member["weight"] for member in (summary["ensemble"] or {}).get("members", ())
        },
        model=_engine.Model.read(results / "model.h5") if has_model else None,
        history=history,
        best_iteration=summary["best_iteration"],
        oob_score=summary["oob_score"],
        refit_seconds=summary["seconds"]["refit"],
        report=(results / "report.html").read_text("utf-8"),
        warnings=summary["warnings"],
    )


def _rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _scores_in(row: dict[str, str], scoring: str | list[str] | None) -> Scores:
    def side(which: str) -> Array:
        endings = [f"_{which}_{name}" for name in (scoring if isinstance(scoring, list) else ["score"])]
        folds = [(name, float(cell or "nan")) for name, cell in row.items() if name.startswith("split")]
        return np.array([[score for name, score in folds if name.endswith(ending)] for ending in endings])

    test = side("test")
    fit_seconds, score_seconds = (
        np.full(test.shape[1], float(row[f"mean_{part}_time"] or "nan")) for part in ("fit", "score")
    )
    return Scores(
        test, side("train"), fit_seconds, score_seconds, row.get("error", ""), ast.literal_eval(row["params"])
    )
