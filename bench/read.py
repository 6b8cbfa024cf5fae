"""Measures the time and memory of reading and binning, and exits 1 if a target is missed.

The peer reads the same Parquet folder with pyarrow, and bins it with XGBoost's QuantileDMatrix on the same
number of threads. Both find the files in the page cache.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pyarrow
import pyarrow.parquet
import xgboost

from launch import PROGRAM, Json, run_job

MB = 1e6
LEAST_SPEEDUP = 2
MOST_GROWTH = 11  # of time and memory, for ten times the rows
MOST_SHARD_BYTES = 600 * MB  # on each of 4 ranks, for 10M rows of 100 features
MOST_FINGERPRINT_BYTES = 800 * MB  # for 2M of them


def generate(shape: str, rows: int, path: Path, *flags: str) -> Path:
    command = [str(PROGRAM), "generate", shape, "--rows", str(rows), "--output", str(path), "--quiet"]
    subprocess.run([*command, *flags], check=True)
    return path


def dense_parts(rows: int, scratch: Path) -> Path:
    folder = scratch / f"dense-{rows}"
    if not folder.exists():
        generate("dense", rows, folder, "--features", "100", "--format", "parquet")
    return folder


def train(path: Path, ranks: int = 1, threads: int | None = None, **data: object) -> Json:
    job = {"data": {"train": str(path), **data}, "model": {"params": {"n_estimators": 5, "max_depth": 8}}}
    return run_job(job, ranks=ranks, threads=threads).summary


def loading_seconds(summary: Json) -> float:
    return float(summary["seconds"]["read"] + summary["seconds"]["bin"])


def peer_seconds(folder: Path, threads: int) -> float:
    """The faster of two ways to hand XGBoost the table."""
    pyarrow.set_cpu_count(threads)
    times = []
    for as_array in (False, True):
        start = time.perf_counter()
        table = pyarrow.parquet.read_table(folder)
        features = table.drop_columns("y")
        x = np.ascontiguousarray(features.to_pandas()) if as_array else features
        xgboost.QuantileDMatrix(x, table["y"].to_numpy(), nthread=threads)
        times.append(time.perf_counter() - start)
    return min(times)


def verdict(line: str, is_met: bool) -> bool:
    print(line + ("" if is_met else "  MISSED"), flush=True)
    return is_met


def measure_speed(rows: int, threads: int, scratch: Path) -> bool:
    """On files as pyarrow writes them by default, which is what most users have."""
    folder = scratch / "by-pyarrow"
    folder.mkdir()
    for part in dense_parts(rows, scratch).glob("*.parquet"):
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(part), folder / part.name)
    ours = min(loading_seconds(train(folder, threads=threads)) for _ in range(2))
    theirs = peer_seconds(folder, threads)
    shutil.rmtree(folder)
    times = f"coppice {ours:.2f} s, pyarrow and QuantileDMatrix {theirs:.2f} s, ratio {theirs / ours:.1f}"
    return verdict(f"Reading and binning {rows:,} x 100: {times}", theirs >= LEAST_SPEEDUP * ours)


def measure_growth(rows: int, threads: int, scratch: Path) -> bool:
    small, large = (train(dense_parts(count, scratch), threads=threads) for count in (rows // 10, rows))
    slower = loading_seconds(large) / loading_seconds(small)
    larger = max(large["peak_memory_bytes"]) / max(small["peak_memory_bytes"])
    line = f"From {rows // 10:,} to {rows:,} rows: {slower:.1f} times the time, {larger:.1f} times the memory"
    return verdict(line, max(slower, larger) <= MOST_GROWTH)


def measure_shards(rows: int, scratch: Path) -> bool:
    peaks = train(dense_parts(rows, scratch), ranks=4)["peak_memory_bytes"]
    shown = ", ".join(f"{peak / MB:.0f}" for peak in peaks)
    return verdict(f"{rows:,} x 100 on 4 ranks: peaks of {shown} MB", max(peaks) < MOST_SHARD_BYTES)


def measure_fingerprints(rows: int, scratch: Path) -> bool:
    path = generate("fingerprints", rows, scratch / "fingerprints.h5")
    peak = max(train(path, unpack_bits=True)["peak_memory_bytes"])
    return verdict(f"{rows:,} fingerprints: a peak of {peak / MB:.0f} MB", peak < MOST_FINGERPRINT_BYTES)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--rows",
        type=int,
        default=10_000_000,
        help="of the largest folder, at 400 bytes each; the race has a tenth, and the fingerprints a fifth",
    )
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant")
    parser.add_argument("--scratch", help="where the data goes, if not among the temporary files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder)
        verdicts = [
            measure_speed(options.rows // 10, options.threads, scratch),
            measure_growth(options.rows, options.threads, scratch),
            measure_shards(options.rows, scratch),
            measure_fingerprints(options.rows // 5, scratch),
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
