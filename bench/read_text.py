"""Times reading and binning CSV and LIBSVM against the usual route into XGBoost's QuantileDMatrix.

That route is pyarrow for CSV, and scikit-learn for LIBSVM. Each side reads a file that is in the page cache.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pyarrow as pa
import pyarrow.csv
import xgboost
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import synthetic
from launch import run_job


def write_csv(table: synthetic.Table, path: Path) -> None:
    columns = {f"c{index}": column for index, column in enumerate(table.x.T)} | {"y": table.y}
    with pa.output_stream(path) as stream:  # compressed if the name says so
        pyarrow.csv.write_csv(pa.table(columns), stream)


def read_csv(path: Path) -> tuple[Any, Any]:
    table = pyarrow.csv.read_csv(path)
    return table.drop_columns("y"), table["y"].to_numpy()


def compare(path: Path, read: Callable[[Path], tuple[Any, Any]], rows: int, threads: int) -> None:
    job = {"data": {"train": str(path)}, "model": {"params": {"n_estimators": 1, "max_depth": 1}}}
    summary = run_job(job, threads=threads).summary
    ours = summary["seconds"]["read"] + summary["seconds"]["bin"]

    start = time.perf_counter()
    matrix = xgboost.QuantileDMatrix(*read(path), nthread=threads)
    theirs = time.perf_counter() - start

    if (summary["rows"]["train"], summary["n_features"]) != (rows, matrix.num_col()):
        raise SystemExit(f"{path.name}: the two read tables of different shapes")
    megabytes = path.stat().st_size / 1e6
    print(f"{path.name:16}{megabytes:8.0f}{ours:12.2f}{theirs:10.2f}{theirs / ours:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=500_000, help="of CSV; LIBSVM has a fifth as many")
    parser.add_argument("--features", type=int, default=50, help="of CSV")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant")
    options = parser.parse_args()
    pa.set_cpu_count(options.threads)

    print(f"{'file':16}{'MB':>8}{'coppice s':>12}{'peer s':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        dense = synthetic.dense(options.rows, options.features)
        for suffix in ("", ".zst", ".gz"):
            path = Path(scratch, f"dense.csv{suffix}")
            write_csv(dense, path)
            compare(path, read_csv, options.rows, options.threads)

        bits, path = synthetic.fingerprints(options.rows // 5, 2048), Path(scratch, "bits.libsvm")
        dump_svmlight_file(sparse.csr_matrix(bits.x, dtype=np.float32), bits.y, str(path))
        compare(
            path,
            lambda file: load_svmlight_file(file, dtype=np.float32, zero_based=True),
            len(bits.y),
            options.threads,
        )


if __name__ == "__main__":
    main()
